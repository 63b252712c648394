"""What a command found, as one value that prints in a terminal and saves as a page.

Every string is plain text, wherever it comes from: none is read as HTML, markup or mathematics.
"""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = Mapping[str, Any]
"""What a command's `--json` prints."""

_WIDTH = 100
_NUMBER = re.compile(r"[-+−±<>]?[\d.,]+( ?(%|°|mm|px|±.*|\(.*))?|–|∞")


def cell_text(value: object) -> str:
    """A figure to three decimals up to 1, two below 100 and one above. None and NaN are a dash."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            return "–" if np.isnan(value) else "∞"
        size = abs(float(value))
        return f"{value:,.{3 if size <= 1 else 2 if size < 100 else 1}f}"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return "–" if value is None else str(value)


@dataclass(frozen=True)
class Table:
    rows: Sequence[Mapping[str, object]]
    """Each maps a column's heading, with its unit, to a value. A row may lack some."""
    caption: str = ""
    folded: bool = False
    """For a long table: it starts closed on the page, and is left out in the terminal."""

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for row in self.rows for heading in row))

    @property
    def cells(self) -> list[list[str]]:
        headings = self.headings
        return [[cell_text(row.get(heading)) for heading in headings] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold figures, and so are set flush right."""
        return [all(map(_NUMBER.fullmatch, column)) for column in zip(*self.cells, strict=True)]


@dataclass(frozen=True, eq=False)
class Plot:
    figure: "Figure"
    """Best made by `simgen.report.plots.new_figure`."""
    caption: str


@dataclass(frozen=True, eq=False)
class Images:
    """Pictures side by side."""

    images: Mapping[str, np.ndarray]
    """By label: (H, W, 3) RGB or (H, W) grey, uint8."""
    caption: str = ""


Block = str | Table | Plot | Images
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    summary: str
    """The finding, in a few plain sentences."""
    sections: Sequence[Section] = ()
    headline: Mapping[str, object] | None = None
    """Up to six figures by label, shown large on the page. The tables should hold them too."""
    warnings: Sequence[str] = ()
    """What the reader must know before trusting the figures."""
    about: Mapping[str, object] | None = None
    """The inputs, such as the dataset and the camera."""

    def to_text(self) -> str:
        """For a terminal: everything but plots, images and folded tables."""
        parts = [self.title, _paragraph(self.summary)]
        parts += [_paragraph(f"Warning: {warning}") for warning in self.warnings]
        for section in self.sections:
            blocks = [text for text in map(_block_text, section.blocks) if text]
            if blocks:
                parts.append(f"{section.title}\n{'-' * len(section.title)}\n" + "\n\n".join(blocks))
        # A name from a file could hold the codes that steer a terminal.
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n\n".join(parts))


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _block_text(block: Block) -> str:
    if isinstance(block, str):
        return _paragraph(block)
    if not isinstance(block, Table) or block.folded or not block.rows:
        return ""
    grid = [block.headings, *block.cells]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    setters = [str.rjust if numeric else str.ljust for numeric in block.numeric]
    lines = [
        "  ".join(put(cell, n) for put, cell, n in zip(setters, row, widths, strict=True)).rstrip()
        for row in grid
    ]
    return "\n".join([_paragraph(block.caption), *lines]).lstrip("\n")
