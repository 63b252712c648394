"""Predictions in memory, as the files' readers and the baselines hand them over."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Key = tuple[str, int, int]
"""A video's name, a frame's number and an object's instance."""


@dataclass(frozen=True, eq=False)
class Poses:
    """One entry in each array for each prediction. Give `instance` or `obj_id`."""

    videos: Sequence[str]
    video: np.ndarray
    """Its video's place in `videos`."""
    frame: np.ndarray
    """The frame's number."""
    T_camera_object: np.ndarray
    """(N, 4, 4) in metres, of the dataset's models."""
    instance: np.ndarray | None = None
    """From a tracker, which knows which object it follows."""
    obj_id: np.ndarray | None = None
    """From a detector, which knows only the class."""
    score: np.ndarray | None = None
    protocol: str = "tracking"
    """Used unless another is asked for."""
    method: str = "predictions"
    source: Callable[[int], str] = "prediction {}".format
    """Names a prediction's file or line, for messages."""
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def tracked(cls, poses: Mapping[Key, np.ndarray], **fields: Any) -> "Poses":
        """From a tracker's 4×4 matrices. Leave out the frames where it was lost."""
        keys = list(poses)
        videos, video = np.unique([key[0] for key in keys], return_inverse=True)
        frame, instance = np.array([key[1:] for key in keys], int).reshape(-1, 2).T
        matrices = np.array(list(poses.values()), float).reshape(len(keys), 4, 4)
        fields.setdefault("source", lambda i: "{} frame {} object {}".format(*keys[i]))
        return cls(videos.tolist(), video, frame, matrices, instance, **fields)


class PaletteMask(NamedTuple):
    """One of the objects in a file that numbers them from 1."""

    path: Path
    number: int
    objects: int
    """How many it may hold."""


Mask = np.ndarray | Callable[[], np.ndarray] | PaletteMask


@dataclass(frozen=True, eq=False)
class Masks:
    masks: Mapping[Key, Mask]
    """Each an (H, W) image that is not 0 on the object, or a function that gives one."""
    protocol: str = "tracking"
    method: str = "predictions"
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
