"""What every reader gives. Metres and OpenCV's camera axes, whatever the layout."""

import bisect
import itertools
import operator
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np

from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.formats.readers.files import DepthFile, LabelMask, MaskFile, read_colour
from simgen.geometry import Intrinsics

Box = tuple[int, int, int, int]
"""Inclusive x_min, y_min, x_max, y_max."""


@dataclass(frozen=True, eq=False)
class StoredObject:
    """One labelled instance in one frame. What its layout does not store is None."""

    obj_id: int
    name: str
    instance: int
    """Tells it from the other objects of its video, and is the same in every frame."""
    T_camera_object: np.ndarray
    """Of the dataset's `models[obj_id]`, whatever frame the layout's own files refer to."""
    visibility: float | None = None
    mask: MaskFile | LabelMask | None = None
    """Call it for the (H, W) bool image of where the object is visible."""
    whole_mask: MaskFile | None = None
    """Likewise, where it would be seen if it were alone."""
    class_mask: LabelMask | None = None
    """Likewise, of all its copies together, in layouts that label classes. Copies lack `mask`."""
    box: Box | None = None
    """Of the whole silhouette."""
    visible_box: Box | None = None
    visible_pixels: int | None = None
    T_object_stored: np.ndarray | None = None
    """Where the files' own poses refer to another frame: takes that frame to the model's."""


@dataclass(frozen=True, eq=False)
class StoredFrame:
    """Labels are at hand; images are read each time that they are asked for."""

    video: str
    number: int
    """As in its file names."""
    stated_intrinsics: Intrinsics | None
    objects: tuple[StoredObject, ...]
    T_world_camera: np.ndarray | None
    colour_file: Path
    depth_file: DepthFile | None
    clean_depth_file: DepthFile | None = None

    @property
    def intrinsics(self) -> Intrinsics:
        if self.stated_intrinsics is None:
            raise SimgenError(
                f"nothing in {self.colour_file.parent} states the camera's intrinsics. "
                "Give them, for images of this size."
            )
        return self.stated_intrinsics

    @property
    def colour(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        return read_colour(self.colour_file)

    @property
    def depth(self) -> np.ndarray:
        """(H, W) float32 z as sensed, 0 where there is none."""
        if self.depth_file is None:
            raise SimgenError(f"{self.video} has no depth images. Use a dataset that has them.")
        return self.depth_file()

    @property
    def clean_depth(self) -> np.ndarray | None:
        """The exact depth, where the layout stores it."""
        return None if self.clean_depth_file is None else self.clean_depth_file()


class Frames(Sequence[StoredFrame]):
    """Frames that are read one at a time, when asked for."""

    @abstractmethod
    def read(self, index: int) -> StoredFrame:
        """`index` is in range and not negative."""

    @overload
    def __getitem__(self, index: int) -> StoredFrame: ...
    @overload
    def __getitem__(self, index: slice) -> list[StoredFrame]: ...
    def __getitem__(self, index: int | slice) -> StoredFrame | list[StoredFrame]:
        if isinstance(index, slice):
            return [self.read(i) for i in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no frame {index} among {len(self)}")
        return self.read(operator.index(index) % len(self))

    def __iter__(self) -> Iterator[StoredFrame]:
        return map(self.read, range(len(self)))


class VideoFrames(Frames):
    @property
    @abstractmethod
    def numbers(self) -> Sequence[int]:
        """Each frame's number, known without reading the frame."""

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True, eq=False)
class StoredVideo:
    name: str
    """Unique in its dataset."""
    frames: VideoFrames
    folder: Path
    camera: str | None = None
    trajectory: str | None = None
    scene_id: int | None = None
    """As in BOP's results. Each camera and split counts its own."""
    split: str | None = None
    description: Mapping[str, Any] = field(default_factory=dict)
    """Its entry in the manifest, if simgen wrote it."""


@dataclass(frozen=True, eq=False, repr=False)
class StoredDataset(Frames):
    """Also a sequence of all its frames, video after video."""

    root: Path
    """The folder of its format."""
    layout: str
    """`imd`, `bop`, `fat`, `ycb_video` or `capture`."""
    videos: tuple[StoredVideo, ...]
    models: Mapping[int, Model]
    """By `obj_id`, each read when first asked for. It may lack some, or all."""
    eval_models: Mapping[int, Model]
    """The same, but evenly meshed: BOP's `models_eval`, or their like for any run of ours."""
    notes: tuple[str, ...] = ()
    """What the reader had to work out, for the user to see."""

    @property
    def name(self) -> str:
        """The end of its path, for reports that are passed on."""
        return "/".join(self.root.parts[1:][-2:])

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(video.frames) for video in self.videos)]

    def __len__(self) -> int:
        return self._starts[-1]

    def read(self, index: int) -> StoredFrame:
        video = bisect.bisect_right(self._starts, index) - 1
        return self.videos[video].frames.read(index - self._starts[video])

    def __repr__(self) -> str:
        return f"<{self.layout} dataset of {len(self.videos)} videos in {self.root}>"
