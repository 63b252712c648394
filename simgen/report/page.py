"""Pages that are one file each and work offline, from one set of templates."""

import base64
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from simgen.formats import files
from simgen.report.document import Report, cell_text
from simgen.report.pictures import encoded
from simgen.report.plots import to_svg
from simgen.storage import write_atomically


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_uri(image: np.ndarray) -> str:
    """A uint8 image, (H, W) or (H, W, 3), as a PNG inside an address."""
    return data_uri(encoded(Image.fromarray(image), "PNG"), "image/png")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("simgen.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        cell=cell_text,
        image_uri=image_uri,
        plot_uri=lambda figure: data_uri(to_svg(figure), "image/svg+xml"),
        kind=lambda block: type(block).__name__,
    )
    return templates


def render_page(report: Report, template: str = "report.html", **context: Any) -> str:
    """The page's HTML. Another `template` extends report.html, and is given `context` too."""
    page = _templates().get_template(template)
    return page.render(report=report, version=version("simgen"), **context)


def write_page(path: Path, report: Report, template: str = "report.html", **context: Any) -> Path:
    write_atomically(path, render_page(report, template, **context).encode(errors="replace"))
    return path


def write_report(folder: Path, report: Report, figures: Any) -> Path:
    """Save the page, whose path is returned, and beside it the `figures` that `--json` prints."""
    files.write_json(folder / "report.json", figures)
    return write_page(folder / "report.html", report)
