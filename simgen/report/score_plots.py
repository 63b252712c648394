"""Plots of scores, like IMD's figures 4 and 5 and YCB-M's figure 4."""

from collections.abc import Mapping

import numpy as np

from simgen.evaluate import metrics
from simgen.evaluate.scores import Scores
from simgen.evaluate.summaries import GRASP_MM, with_misses
from simgen.evaluate.truth import DETECTION
from simgen.report.document import Block, Plot
from simgen.report.plots import histograms, legend, new_figure

_ERRORS = {
    "te_mm": "Translation error, mm",
    "re_deg": "Rotation error, °",
    "re_sym_deg": "Symmetric rotation error, °",
}


def score_plots(scores: Scores) -> dict[str, list[Block]]:
    """By the title of the section that they belong to."""
    if scores.figures["kind"] == "masks":
        spread = _spread(scores, {"iou_mean": "Mean IoU"}, (0, 1))
        return {"Masks": [spread, _course(scores, {"iou": "Mean IoU"})]}
    errors: list[Block] = [_spread(scores, _ERRORS)]
    if scores.figures["protocol"] not in DETECTION:
        errors.append(_course(scores, _ERRORS))
    found = scores.rows["found"].any()
    return {"Mean errors": errors if found else [], "Pass rates": [_pass_rates(scores)]}


def _groups(scores: Scores, key: str) -> dict[str, np.ndarray]:
    """For each view or camera, which object sequences are its."""
    names = np.array([each[key] or "all" for each in scores.figures["by_sequence"]])
    return {name: names == name for name in np.unique(names).tolist()}


def _spread(
    scores: Scores, labels: Mapping[str, str], span: tuple[float, float] | None = None
) -> Plot:
    figure, panels = new_figure(len(labels))
    views = _groups(scores, "view")
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        means = np.array([each[key] for each in scores.figures["by_sequence"]], float)
        histograms(axes, {view: means[own] for view, own in views.items()}, span)
        axes.set_xlabel(label)
    panels[0].set_ylabel("Object sequences")
    return Plot(figure, "How the object sequences' means are spread. Dashed: the mean of those.")


def _course(scores: Scores, labels: Mapping[str, str]) -> Plot:
    figure, panels = new_figure(len(labels), height=2.8)
    rows, views = scores.rows, _groups(scores, "view")
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        for view, own in views.items():
            counted = own[rows["sequence"]] & ~np.isnan(rows[key])
            frames, place = np.unique(rows["frame"][counted], return_inverse=True)
            means = np.bincount(place, rows[key][counted]) / np.bincount(place)
            axes.plot(frames, means, marker="." if len(frames) < 30 else None, label=view)
        axes.set(xlabel="Frame", ylabel=label, ylim=(0, 1.1 * max(axes.get_ylim()[1], 0.01)))
        axes.locator_params("x", integer=True)
    legend(panels[0])
    return Plot(figure, "The mean in each frame, over the videos.")


def _pass_rates(scores: Scores) -> Plot:
    figure, panels = new_figure(2, height=3.6)
    thresholds = np.linspace(0, metrics.AREA_LIMIT, 501)
    for axes, key, label in zip(panels, ("add_mm", "adds_mm"), ("ADD", "ADD-S"), strict=True):
        for camera, own in _groups(scores, "camera").items():
            errors = with_misses(scores.rows[key][own[scores.rows["sequence"]]])
            area = metrics.ycbm_areas(errors).mean() / metrics.AREA_LIMIT
            rates = 100 * metrics.pass_rate(errors, thresholds)
            axes.plot(100 * thresholds, rates, label=f"{camera}: area {area:.1%}")
        axes.axvline(GRASP_MM / 10, color="#555555", linestyle=":")
        axes.set(xlabel=f"{label} threshold, cm", xlim=(0, 10), ylim=(0, 102))
        legend(axes, "lower right")
    panels[0].set_ylabel("Targets that pass, %")
    return Plot(
        figure, "Pass rates by camera, misses included. Dotted: the 2 cm that a grasp needs."
    )
