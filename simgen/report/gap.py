"""The gap between a capture and its twin, as a report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simgen.evaluate.gap import Gap
from simgen.evaluate.gap.figures import EDGE_PX
from simgen.report import gap_plots
from simgen.report.document import Block, Figures, Report, Section, Table, cell_text
from simgen.report.gap_plots import LABELS
from simgen.report.page import write_page

_DEPTH = {
    "holes": "Holes, %",
    "hole_iou": "Hole overlap",
    "bias_mm": "Bias, mm",
    "mad_mm": "MAD, mm",
    "noise_mm": "Noise, mm",
    "correlation_px": "Correlation, px",
    "outliers": "Outliers, %",
}
_EDGES = {
    "holes_in_interior": "Holes in interior, %",
    "holes_inside_edge": "Just inside, %",
    "holes_outside_edge": "Just outside, %",
    "fattened": "Fattened, %",
    "flying": "Flying, %",
}
_COLOUR = {
    "lightness": "Lightness",
    "contrast": "Contrast",
    "a": "a*",
    "b": "b*",
    "chroma": "Chroma",
    "detail": "Detail",
    "black": "Black, %",
    "white": "White, %",
}
_SCORES = {
    "targets": "Targets",
    "missing": "Missing",
    "te_mm": "Translation, mm",
    "re_sym_deg": "Rotation, °",
    "add_mm": "ADD, mm",
    "adds_mm": "ADD-S, mm",
    "add_pass_2cm": "ADD < 2 cm, %",
    "ar": "Average recall",
    "iou_mean": "Mean IoU",
    "iou_recall": "Recall",
}
_FIT = {key: (_DEPTH | _COLOUR)[key] for key in ("holes", "hole_iou", "mad_mm", "noise_mm")}
_FIT |= {"outliers": "Outliers, %", "lightness": "Lightness", "detail": "Detail"}
_FIT |= {"distance": "Distance"}


def write_gap_page(gap: Gap) -> Path:
    return write_page(gap.out / "report.html", gap_report(gap, plots=True))


def gap_report(gap: Gap, plots: bool = False) -> Report:
    figures, posed = gap.figures, gap.figures["posed"]
    subject = figures["objects" if posed else "plane"]
    pictures = [block for f in gap.pictured if plots for block in gap_plots.pictures(f, posed)]
    sections = [
        Section("Side by side", pictures),
        Section("Depth", list(_depth(figures, plots))),
        Section("Edges", list(_edges(figures, plots))),
        Section("Colour", list(_colour(figures, plots))),
        Section("Methods on both", list(_methods(figures))),
        Section("Fit", list(_fit(figures["fit"])) if "fit" in figures else []),
        Section("Notes", [*figures["notes"], _frames(figures)]),
    ]
    headline = {}
    for key, label, unit in (("holes", "Holes", "%"), ("mad_mm", "MAD", " mm")):
        for source in ("real", "twin"):
            headline[f"{label}, {source}"] = _said(subject[source][key], unit)
    for source, label in (("twin", "twin"), ("blenderproc", "BlenderProc")):
        headline[f"Hole overlap, {label}"] = _said(subject[source]["hole_iou"], "")
    about = {"Capture": figures["capture"], "Camera": figures["camera"]}
    return Report(
        f"Sim-to-real gap: {figures['capture']}, simulated as the {figures['camera']}",
        _summary(figures, subject),
        [section for section in sections if section.blocks],
        headline,
        figures["warnings"],
        about | {f"Twin's {name}": made_of for name, made_of in figures["materials"].items()},
    )


def _said(value: float | None, unit: str) -> str:
    return "–" if value is None else f"{value:.1%}" if unit == "%" else f"{value:.2f}{unit}"


def _summary(figures: Figures, subject: Figures) -> str:
    real, twin, other = (subject[source] for source in ("real", "twin", "blenderproc"))
    count, place = figures["frames_compared"], "objects" if figures["posed"] else "plane"
    text = (
        f"On the {place}, {figures['distance']:.2f} m away in {count:,} frame{'s' * (count > 1)}, "
        f"the real depth has {_said(real['holes'], '%')} holes and the twin's "
        f"{_said(twin['holes'], '%')}. Their median absolute deviations (MAD) are "
        f"{_said(real['mad_mm'], ' mm')} and {_said(twin['mad_mm'], ' mm')}. For scale, "
        f"BlenderProc's noise gives {_said(other['holes'], '%')} and "
        f"{_said(other['mad_mm'], ' mm')}."
    )
    if figures["posed"]:
        return text
    return f"{text} Without poses, the twin is the capture's largest plane, bare and grey."


def _cells(values: Mapping[str, Any], headings: Mapping[str, str]) -> dict[str, object]:
    """Shares become percentages."""
    return {
        heading: 100 * values[key] if "%" in heading and values[key] is not None else values[key]
        for key, heading in headings.items()
        if key in values
    }


def _by_source(
    group: Figures, headings: Mapping[str, str], title: str = "Depth", **first: object
) -> list[dict[str, object]]:
    return [
        {**first, title: label} | _cells(group[source], headings)
        for source, label in LABELS.items()
        if source in group
    ]


def _noisy(rows: Sequence[dict[str, object]], *left_out: str) -> list[dict[str, object]]:
    return [row for row in rows if row["Depth"] not in ("Clean", *left_out)]


def _depth(figures: Figures, plots: bool) -> Iterator[Block]:
    if figures["posed"]:
        yield Table(_by_source(figures["objects"], _DEPTH), "On the objects")
    if figures["plane"]["pixels"]:
        yield Table(_by_source(figures["plane"], _DEPTH), "On the bare plane")
    yield (
        "Hole overlap is the IoU with the real holes. Bias is the median error, MAD the median "
        "distance from that, and outliers are over 10 mm from it. Noise is the robust deviation "
        "left once a ramp is taken from each surface; it is half correlated at the stated distance."
    )
    if plots:
        yield gap_plots.noise_plot(figures)
    rows = [
        row
        for each in figures.get("by_object", ())
        for row in _by_source(each, _DEPTH, Object=each["object"])
    ]
    brief = [{k: v for k, v in row.items() if k != "Correlation, px"} for row in rows]
    yield Table(_noisy(brief, "BlenderProc"), "By object", folded=len(rows) > 40)
    yield Table(_noisy(rows), "By object, in full", folded=True)
    rows = [
        row
        for frame in figures["frames"]
        for row in _by_source(frame, _DEPTH, Video=frame["video"], Frame=str(frame["frame"]))
    ]
    if len({row["Video"] for row in rows}) == 1:
        rows = [{key: value for key, value in row.items() if key != "Video"} for row in rows]
    if len(figures["frames"]) > 1:
        yield Table(_noisy(rows), "By frame", folded=len(figures["frames"]) > 4)
    if plots:
        yield gap_plots.incidence_plot(figures)
    rows = [
        row
        for band in figures["by_incidence"]
        for row in _by_source(
            band, _DEPTH, Incidence=f"{band['from_deg']}–{band['to_deg']}°", Pixels=band["pixels"]
        )
    ]
    yield Table(_noisy(rows, "BlenderProc"), "By angle of incidence", folded=plots)


def _edges(figures: Figures, plots: bool) -> Iterator[Block]:
    if figures["posed"]:
        yield Table(_by_source(figures["edges"], _EDGES), f"Within {EDGE_PX} px of an edge")
        yield (
            "Of the pixels with depth just outside a raised object, fattened ones have the "
            "object's depth, and flying ones lie between it and the background."
        )
        if plots:
            yield gap_plots.edge_plot(figures)


def _colour(figures: Figures, plots: bool) -> Iterator[Block]:
    regions = {name: figures["colour"].get(name) for name in ("objects", "plane")}
    regions = {name: own for name, own in regions.items() if own}
    rows = [
        row for name, own in regions.items() for row in _by_source(own, _COLOUR, "Image", On=name)
    ]
    yield Table(rows, "In CIELAB")
    for name, own in list(regions.items())[:1]:
        yield (
            f"On the {name}, pixels differ by a mean ΔE of {own['delta_e']:.1f}, and the "
            f"histograms of lightness by {own['lightness_distance']:.1f}. The twin has a room and "
            "a table of its own, so this is the scene's gap as well as the camera's."
        )
        if plots:
            yield gap_plots.lightness_plot(own)
    rows = [
        row
        for each in figures.get("by_object", ())
        for row in _by_source(each["colour"], _COLOUR, "Image", Object=each["object"])
    ]
    yield Table(rows, "By object", folded=True)


def _methods(figures: Figures) -> Iterator[Block]:
    for each in figures["methods"]:
        caption = f"{each['method']} ({each['protocol']})"
        yield Table(_by_source(each, _SCORES, "On"), caption)


def _fit(fit: Figures) -> Iterator[Block]:
    rows = [{"Key": c["key"], "Before": c["before"], "After": c["after"]} for c in fit["changes"]]
    yield Table(rows, "The camera's numbers")
    if fit["finish"]:
        ranked = sorted(fit["finish_distances"].items(), key=lambda pair: pair[1])
        listed = ", ".join(f"{name} {cell_text(distance)}" for name, distance in ranked)
        yield f"The finish is {fit['finish']}. Distances with the given profile: {listed}."
    for name, title in (("held_out", "Held out"), ("fitted", "Fitted")):
        own = fit[name]
        frames = ", ".join(f"{frame['video']} {frame['frame']}" for frame in own["frames"])
        what = ", ".join(own["objects"]) if fit["split_by"] == "objects" else frames
        rows = [{"": key.title()} | _cells(own[key], _FIT) for key in ("real", "before", "after")]
        yield Table(rows, f"{title}: {what}")
    yield (
        "Distance is the RMS of the gaps in holes, noise, outliers, lightness and detail, each in "
        "its own tolerance. The other sections are before the fit. To use it, give "
        f"`simgen render` the scene file {fit['scene']}"
    )


def _frames(figures: Figures) -> Table:
    rows = [
        {
            "Real video": frame["video"],
            "Frame": str(frame["frame"]),
            "Twin's scene": str(frame["twin_scene_id"]),
            "Twin's frame": str(frame["twin_frame"]),
            "Height over plane, m": frame["plane_distance"],
            "Lowest point, mm": frame["lowest_point_mm"],
            "Holes in whole image: real, %": 100 * frame["image_holes"]["real"],
            "Twin, %": 100 * frame["image_holes"]["twin"],
        }
        for frame in figures["frames"]
    ]
    return Table(rows, "The frames that were compared", folded=True)
