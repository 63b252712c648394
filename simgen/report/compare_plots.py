"""The pictures and plots of a comparison of cameras."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cv2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simgen.evaluate.compare.measures import RANKED, Measure
from simgen.frame import Frame
from simgen.geometry import invert, transform
from simgen.report.document import Figures, Plot
from simgen.report.plots import COLOURS, legend, new_figure
from simgen.takes import Take

SWEEP_LABELS = {"distance": "Distance, m", "finish": "Finish", "light": "Light on the table, lux"}
_SHORT_NAMES = {"smallest_part_px": "smallest part", "median_error_mm": "median error"}
_PICTURE_PX = (400, 300)
_ABREAST = 4


def heading(measure: Measure) -> str:
    return f"{_SHORT_NAMES.get(measure.key, measure.name).capitalize()}, {measure.unit}"


def _title(axes: Axes, measure: Measure) -> None:
    better = "more" if measure.more_is_better else "less"
    axes.set_title(f"{heading(measure)} ({better} is better)", fontsize=9)


def _scale(axes: Axes, axis: str, measure: Measure) -> None:
    """From 0, or by whole powers of ten."""
    low, high = getattr(axes.dataLim, f"interval{axis}")
    high = high if 0 < high < np.inf else 1
    if measure.geometric:
        limits = 10 ** np.floor(np.log10([max(min(low, high), 1), 10 * max(high, 1)]))
    else:
        limits = np.array([0, 104 if measure.unit == "%" else 1.08 * high])
    axes.set(**{f"{axis}scale": "log" if measure.geometric else "linear", f"{axis}lim": limits})


def _bars(found: Sequence[Figures]) -> tuple[np.ndarray, np.ndarray]:
    """Means (N,), and how far their intervals reach down and up (2, N). NaN where there is none."""
    mean, low, high = np.array([[f.get(k) for f in found] for k in ("mean", "low", "high")], float)
    return mean, np.abs([mean - low, high - mean])


def ranking_plot(cameras: Sequence[Figures]) -> Plot:
    figure, panels = new_figure(len(RANKED), height=1 + 0.4 * len(cameras))
    for axes, measure in zip(panels, RANKED, strict=True):
        for row, camera in enumerate(cameras):
            found, colour = camera["measures"][measure.key], COLOURS[row % len(COLOURS)]
            scenes = np.array(found["by_scene"], float)
            axes.scatter(scenes, np.full(len(scenes), row + 0.22), 8, colour, alpha=0.4, lw=0)
            mean, reach = _bars([found])
            axes.errorbar(mean, row, xerr=reach, fmt="o", color=colour)
        names = [camera["camera"] if axes is panels[0] else "" for camera in cameras]
        axes.set_yticks(range(len(cameras)), names)
        axes.set_ylim(len(cameras) - 0.4, -0.5)
        _scale(axes, "x", measure)
        _title(axes, measure)
    return Plot(figure, "Means with 95% intervals. Each small dot is a scene.")


def sweep_plot(name: str, points: Sequence[Figures], cameras: Sequence[str]) -> Plot:
    figure, panels = new_figure(2, 2, height=2.8)
    values = [point["value"] for point in points]
    x = np.array(values if name == "distance" else range(len(values)), float)
    # Side by side, so that one camera's bar does not hide another's.
    shifts = (np.arange(len(cameras)) - (len(cameras) - 1) / 2) * 0.008 * np.ptp(x)
    by_camera = [{c["camera"]: c["measures"] or {} for c in point["cameras"]} for point in points]
    for axes, measure in zip(panels, RANKED, strict=True):
        for index, camera in enumerate(cameras):
            mean, reach = _bars([each[camera].get(measure.key, {}) for each in by_camera])
            colour, where = COLOURS[index % len(COLOURS)], x + shifts[index]
            axes.plot(where, mean, "o-", color=colour, label=camera, markersize=4)
            axes.vlines(where, mean - reach[0], mean + reach[1], colour, alpha=0.5)
        axes.set_xticks(x, [v if isinstance(v, str) else f"{v:g}" for v in values])
        axes.set_xlabel(SWEEP_LABELS[name])
        _scale(axes, "y", measure)
        _title(axes, measure)
    legend(panels[0])
    return Plot(figure, "Bars are 95% intervals. A camera has no point where it cannot measure.")


def pictures(samples: Mapping[str, tuple[Take, Frame]], tolerance_mm: float) -> Iterator[Plot]:
    """Each camera's picture, depth and error, cropped to the parts."""
    names = list(samples)
    caption = "The first frame of the first scene, cropped to the parts. Black is a hole."
    for start in range(0, len(names), _ABREAST):
        shown = names[start : start + _ABREAST]
        columns = max(len(shown), 3)
        figure = Figure(figsize=(10, 0.4 + 20.5 / columns), layout="constrained")
        grid = figure.subplots(3, columns, squeeze=False)
        for axes in grid.flat:
            axes.set_axis_off()
        for column, name in zip(grid.T, shown, strict=False):
            take, frame = samples[name]
            column[0].set_title(f"{name}, {take.trajectory.distance:.2f} m", fontsize=10)
            span_mm = _span_mm(*samples[names[0]])
            images = _draw(column, take, frame, span_mm, tolerance_mm)
        labels = ("Depth less the middle's, mm", "Error on parts, mm")
        for image, row, label in zip(images, grid[1:], labels, strict=True):
            bar = figure.colorbar(image, ax=row[: len(shown)].tolist(), pad=0.01, shrink=0.9)
            bar.set_label(label, fontsize=8)
            bar.ax.tick_params(labelsize=8)
        yield Plot(figure, caption)


def _corners(take: Take, frame: Frame) -> np.ndarray:
    """(N, 3) of the parts' hulls, in the camera's frame."""
    T_camera_world = invert(frame.T_world_camera)
    return np.concatenate(
        [transform(T_camera_world @ p.T_world_object, p.model.hull) for p in take.video.parts]
    )


def _span_mm(take: Take, frame: Frame) -> float:
    return float(650 * np.ptp(_corners(take, frame)[:, 2]) + 5)


def _draw(
    panels: Sequence[Axes], take: Take, frame: Frame, span_mm: float, tolerance_mm: float
) -> list[Any]:
    corners = _corners(take, frame)
    pixels = take.profile.intrinsics.project(np.maximum(corners, (-np.inf, -np.inf, 0.01)))
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    scale = 1.1 * ((high - low) / _PICTURE_PX).max()
    warp = np.column_stack([scale * np.eye(2), (low + high - scale * np.array(_PICTURE_PX)) / 2])

    def crop(image: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, warp, _PICTURE_PX, flags=flags)

    depth = crop(np.where(frame.depth > 0, frame.depth, np.float32(np.nan)))
    depth[depth == 0] = np.nan  # beyond the image
    middle = (corners[:, 2].min() + corners[:, 2].max()) / 2
    on_parts = crop(frame.labels.instances) > 0
    errors_mm = 1000 * (depth - crop(frame.labels.depth))
    panels[0].imshow(crop(frame.colour), interpolation="none")
    layers = (
        (
            1000 * (depth - middle),
            span_mm,
            matplotlib.colormaps["turbo"](np.linspace(0.9, 0.1, 64)),
        ),
        (errors_mm, tolerance_mm, matplotlib.colormaps["RdBu"](np.linspace(0.1, 0.9, 63))),
    )
    images = [
        axes.imshow(
            values,
            matplotlib.colors.ListedColormap(colours).with_extremes(bad="black"),
            vmin=-limit,
            vmax=limit,
            interpolation="none",
        )
        for axes, (values, limit, colours) in zip(panels[1:], layers, strict=True)
    ]
    grey = np.dstack([np.full((*on_parts.shape, 3), 0.65), ~on_parts])
    panels[2].imshow(grey, interpolation="none")
    return images
