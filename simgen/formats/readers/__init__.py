"""Reads datasets, ours and other people's, as one frame type."""

from simgen.formats.readers.opening import open_dataset

open = open_dataset  # as `simgen.open`

__all__ = ["open", "open_dataset"]
