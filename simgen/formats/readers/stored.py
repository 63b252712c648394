"""What every reader gives. Metres and OpenCV's camera axes, whatever the layout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from simgen.assets.model import Model
from simgen.geometry import Intrinsics


@dataclass(frozen=True, eq=False)
class StoredObject:
    """One labelled instance in one frame."""

    obj_id: int
    name: str
    instance: int
    """Tells it from the other objects of its video, and is the same in every frame."""
    T_camera_object: np.ndarray
    """Of the dataset's `models[obj_id]`, whatever frame the layout's own files refer to."""
    visibility: float | None
    mask: Callable[[], np.ndarray] | None
    """Reads the (H, W) bool image of where it is visible."""


class StoredFrame(Protocol):
    """Labels are at hand; images are read when asked for."""

    video: str
    number: int
    """As in its file names."""
    intrinsics: Intrinsics
    objects: tuple[StoredObject, ...]
    T_world_camera: np.ndarray | None
    colour_file: Path

    @property
    def colour(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""

    @property
    def depth(self) -> np.ndarray:
        """(H, W) float32 z as sensed, 0 where there is none."""

    @property
    def clean_depth(self) -> np.ndarray | None:
        """The exact depth, where the layout stores it."""


@dataclass(frozen=True, eq=False)
class StoredVideo:
    name: str
    """Unique in its dataset."""
    frames: Sequence[StoredFrame]
    folder: Path
    camera: str | None = None
    trajectory: str | None = None
    scene_id: int | None = None
    """As in BOP's results."""


@dataclass(frozen=True, eq=False)
class StoredDataset:
    """Also a sequence of all its frames, video after video."""

    root: Path
    layout: str
    videos: tuple[StoredVideo, ...]
    models: Mapping[int, Model]
    """By `obj_id`, each read when first asked for. It may lack some, or all."""
