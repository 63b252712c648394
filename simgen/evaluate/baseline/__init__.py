"""Methods that need no training, to have something to score."""

from simgen.evaluate.baseline.run import track_dataset

__all__ = ["track_dataset"]
