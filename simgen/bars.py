"""Progress bars, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(title: str, unit: str, shown: bool, **extent: Any) -> tqdm:
    """For long work: it stays when it is done, and shows in a log too."""
    # In a job's log, each redrawing is another line.
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(
        desc=title, unit=unit, smoothing=0.02, mininterval=interval, disable=not shown, **extent
    )


def passing_bar(unit: str, shown: bool = True, **options: Any) -> tqdm:
    """One that only a terminal shows, and that makes way for the result."""
    return tqdm(unit=unit, leave=False, disable=None if shown else True, **options)
