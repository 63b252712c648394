"""Draw each camera's noise against distance and angle, beside the published curves."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from PIL import Image

from simgen.evaluate.bench import WallNoise
from simgen.evaluate.published import CURVES

_WALL_STYLES: dict[str, dict[str, Any]] = {
    "Plane-fit RMS, wall": {"color": "#0b63b6", "marker": "o", "markersize": 4, "zorder": 4},
    "Temporal deviation, wall": {"color": "#1a9e77", "linestyle": "--", "zorder": 5},
    "Size of the bias, wall": {"color": "#9a9a9a", "linestyle": ":", "marker": ".", "zorder": 3},
}
_TABLE_STYLE: dict[str, Any] = {"color": "#33373d", "linewidth": 0.9, "zorder": 3}
_PUBLISHED_COLOURS = ("#f29a4a", "#d9a5d3")


@dataclass(frozen=True)
class Sweep:
    camera: str
    technology: str
    wall: list[WallNoise]
    """Face-on, by distance."""
    table: list[WallNoise]
    """Face-on, by distance."""
    turned: list[WallNoise]
    """The wall at one distance, by angle."""


def plot_sweeps(sweeps: Sequence[Sweep]) -> bytes:
    """A PNG with two panels a camera."""
    columns = min(len(sweeps), 2)
    rows = math.ceil(len(sweeps) / columns)
    figure = Figure(figsize=(7.2 * columns, 2.9 * rows + 0.7), layout="constrained")
    cells = figure.subfigures(rows, columns, squeeze=False, wspace=0.04, hspace=0.03)
    for cell, sweep in zip(cells.flat, sweeps, strict=False):
        _draw_camera(cell, sweep)
    figure.legend(
        [Line2D([], [], **style) for style in (*_WALL_STYLES.values(), _TABLE_STYLE)],
        [*_WALL_STYLES, "Plane-fit RMS, dark table"],
        title="Simulated depth noise. The broad lines are published curves",
        title_fontproperties={"weight": "bold", "size": 12},
        loc="outside upper center",
        ncols=2 * columns,
        frameon=False,
    )
    drawn, png = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", dpi=110)
    # A palette makes the file a third of the size.
    Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(png, "png")
    return png.getvalue()


def _draw_camera(cell: SubFigure, sweep: Sweep) -> None:
    by_distance, by_angle = cell.subplots(1, 2, width_ratios=(3, 2))
    distances = [point.distance_m for point in sweep.wall]
    angles, middle = [point.angle_deg for point in sweep.turned], sweep.turned[0].distance_m
    _draw_points(by_distance, distances, sweep.wall)
    _draw_points(by_angle, angles, sweep.turned)
    curves = CURVES.get(sweep.camera, ())
    for curve, colour in zip(curves, _PUBLISHED_COLOURS, strict=False):
        style: dict[str, Any] = {"color": colour, "linewidth": 5, "alpha": 0.7}
        z = np.unique(np.linspace(distances[0], distances[-1]).clip(*curve.distances))
        by_distance.plot(z, [curve.noise_mm(at, 0) for at in z], label=curve.source, **style)
        turns = np.linspace(0, angles[-1]) if curve.has_angle else np.array([0, 3])
        by_angle.plot(turns, [curve.noise_mm(middle, at) for at in np.radians(turns)], **style)
    # A dark table can be so much noisier that it would flatten the rest, so it sets no limits.
    by_distance.set_ylim(0, 1.25 * by_distance.get_ylim()[1])
    by_angle.set_ylim(bottom=0)
    by_distance.plot(distances, [point.plane_fit_rms_mm for point in sweep.table], **_TABLE_STYLE)
    if curves:
        by_distance.legend(loc="upper left", frameon=False, fontsize=9)
    else:
        note = "No published curve"
        by_distance.text(0.04, 0.9, note, transform=by_distance.transAxes, color="#666", size=9)
    title = f"{sweep.camera}: {sweep.technology.replace('_', ' ')}"
    by_distance.set_title(title, loc="left", weight="bold", size=11)
    by_distance.set(xlabel="Distance (m)", ylabel="mm")
    by_angle.set(xlabel=f"Angle at {middle:g} m (°)", xticks=range(0, 76, 15))
    for axes in (by_distance, by_angle):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#ececec")
        axes.set_axisbelow(True)


def _draw_points(axes: Axes, x: Sequence[float], wall: Sequence[WallNoise]) -> None:
    series = (
        [point.plane_fit_rms_mm for point in wall],
        [point.temporal_deviation_mm for point in wall],
        [abs(point.bias_mm) for point in wall],
    )
    for values, style in zip(series, _WALL_STYLES.values(), strict=True):
        axes.plot(x, values, **style)
