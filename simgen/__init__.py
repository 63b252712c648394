"""Synthetic RGB-D datasets with exact 6-DoF labels for shiny industrial parts."""

import importlib
from typing import TYPE_CHECKING, Any

from simgen.errors import SimgenError

if TYPE_CHECKING:
    from simgen.evaluate.baseline import baseline
    from simgen.evaluate.check import check
    from simgen.evaluate.gap import Gap, measure_gap
    from simgen.evaluate.scores import Scores, evaluate_predictions
    from simgen.formats.readers import open_dataset as open
    from simgen.report.compare import Comparison, compare
    from simgen.report.view import view
    from simgen.run import Summary, generate

_HOMES = {
    "baseline": "simgen.evaluate.baseline",
    "check": "simgen.evaluate.check",
    "Comparison": "simgen.report.compare",
    "compare": "simgen.report.compare",
    "Gap": "simgen.evaluate.gap",
    "measure_gap": "simgen.evaluate.gap",
    "Scores": "simgen.evaluate.scores",
    "evaluate_predictions": "simgen.evaluate.scores",
    "Summary": "simgen.run",
    "generate": "simgen.run",
    "open": "simgen.formats.readers",
    "view": "simgen.report.view",
}
__all__ = [
    "Comparison",
    "Gap",
    "Scores",
    "SimgenError",
    "Summary",
    "baseline",
    "check",
    "compare",
    "evaluate_predictions",
    "generate",
    "measure_gap",
    "open",
    "view",
]


def __getattr__(name: str) -> Any:
    """Loads the pipeline on first use, so that importing simgen costs nothing."""
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'simgen' has no attribute {name!r}")
