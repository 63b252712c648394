"""Figures in one style, with labels that are never read as mathematics."""

import io
import warnings
from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, MaxNLocator, NullFormatter

from simgen.report.document import cell_text

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b8a800")


def new_figure(columns: int = 1, rows: int = 1, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, and its panels row by row, each `height` inches tall."""
    figure = Figure(figsize=(10, height * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e9ed", linewidth=0.8)
        axes.set_axisbelow(True)
    return figure, panels


def legend(axes: Axes, location: str = "best") -> None:
    """Name the lines. Unlike matplotlib's own, it keeps a name that starts with `_`."""
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    names = [str(line.get_label()) for line in lines]
    axes.legend(lines, names, loc=location, edgecolor="none", framealpha=0.9, fontsize=9)  # type: ignore[call-overload]


def histograms(
    axes: Axes, groups: Mapping[str, np.ndarray], span: tuple[float, float] | None = None
) -> None:
    """Each group's finite values as bars, with a dashed line at their mean."""
    finite = {name: values[np.isfinite(values)] for name, values in groups.items()}
    finite = {name: values for name, values in finite.items() if len(values)}
    if not finite:
        return
    span = span or (0, max(1.05 * max(values.max() for values in finite.values()), 0.01))
    for index, (name, values) in enumerate(finite.items()):
        colour = COLOURS[index % len(COLOURS)]
        axes.hist(values, 25, range=span, color=colour, alpha=0.6, edgecolor="white")
        label = f"{name}: mean {cell_text(values.mean())}"
        axes.axvline(values.mean(), color=colour, linestyle="--", label=label)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.margins(y=0.1 + 0.1 * len(finite))
    legend(axes)


def to_svg(figure: Figure) -> bytes:
    """The same bytes every time. Text stays text, so the browser finds a font for any script."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):  # it writes mathematics
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())
    buffer = io.BytesIO()
    plain = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "simgen"}
    with matplotlib.rc_context(plain), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for text in figure.findobj(Text):
            text.set_parse_math(False)
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    # XML forbids these control characters.
    return buffer.getvalue().translate(None, bytes({*range(32)} - {9, 10, 13}))
