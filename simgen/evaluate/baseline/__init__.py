"""Methods that need no training and no GPU, to have something to score."""

from simgen.evaluate.baseline.run import BaselineSummary, baseline, segment_dataset, track_dataset

__all__ = ["BaselineSummary", "baseline", "segment_dataset", "track_dataset"]
