"""Runs a baseline on a dataset."""

from collections.abc import Iterator

import numpy as np

from simgen.evaluate.baseline.tracker import Start, track
from simgen.evaluate.predictions import Key, Poses
from simgen.evaluate.truth import is_seen
from simgen.formats.readers.stored import StoredDataset, StoredObject, StoredVideo


def track_dataset(dataset: StoredDataset, protocol: str = "tracking") -> Poses:
    """The depth tracker's poses in every video, for `evaluate_predictions`."""
    poses = dict(pair for video in dataset.videos for pair in _tracked(dataset, video, protocol))
    return Poses.tracked(poses, protocol=protocol, method="simgen's depth tracker")


def _given(video: StoredVideo) -> list[StoredObject]:
    """The only labels that a baseline gets."""
    return [label for label in video.frames[0].objects if is_seen(label)]


def _tracked(
    dataset: StoredDataset, video: StoredVideo, protocol: str
) -> Iterator[tuple[Key, np.ndarray]]:
    starts = {
        label.instance: Start(
            label.T_camera_object,
            label.mask() if label.mask else None,
            dataset.models.get(label.obj_id),
        )
        for label in _given(video)
    }
    if starts:
        tracked = track(video.frames, starts, protocol)
        for number, poses in zip(video.frames.numbers, tracked, strict=True):
            yield from (((video.name, number, i), pose) for i, pose in poses.items())
