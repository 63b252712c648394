"""What a format provides.

A writer keeps nothing between calls: any of them may come from another process or machine, and may
be repeated after a stop. What a later call needs from an earlier one travels as a note, which is
anything that `files.to_json` takes, and comes back as `json.loads` gives it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from simgen.assets.model import Model
from simgen.formats.images import FrameImages
from simgen.frame import Video

Note = Any


@dataclass(frozen=True, eq=False)
class Labelling:
    """What the formats need to know about the whole run."""

    names: Mapping[int, str]
    """Of every object that the run may use, by `obj_id`."""
    models: Mapping[int, Model]
    """The same objects, each read when first asked for."""
    split: str = "test"
    """BOP's."""
    validation_share: float = 0.2
    """Of the scenes, in COCO and YOLO."""
    fat_depth_gate: bool = False


class FormatWriter(Protocol):
    """Made as `Writer(folder, labelling)`, which touches no file."""

    def write_frame(self, video: Video, images: FrameImages) -> Note:
        """Called from several threads, in any order."""

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        """Called once all its frames are written, with their notes in order."""

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        """Called last, and again when a dataset has grown.

        Each video is its `files.describe_video` and its note, read when asked for.
        """
