"""Frames to files: every chosen format, and then the manifest."""

import json
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simgen.errors import SimgenError, unknown_name
from simgen.formats import FORMAT_VERSION, MANIFEST, models
from simgen.formats.bop import BopWriter
from simgen.formats.coco import CocoWriter
from simgen.formats.fat import FatWriter
from simgen.formats.files import describe_video, to_json
from simgen.formats.images import FrameImages
from simgen.formats.imd import ImdWriter
from simgen.formats.writer import FormatWriter, Labelling, Note
from simgen.formats.yolo import YoloWriter
from simgen.frame import Frame, Video
from simgen.lazy import LazySequence
from simgen.storage import write_atomically

_WRITERS: dict[str, Callable[[Path, Labelling], FormatWriter]] = {
    "imd": ImdWriter,
    "fat": FatWriter,
    "bop": BopWriter,
    "coco": CocoWriter,
    "yolo": YoloWriter,
}
FORMATS = tuple(_WRITERS)


class Dataset:
    """A `FormatWriter` for several formats at once, each in its own folder under `root`.

    `config`, `cameras` (their profiles) and any `marker_board` go into the manifest.
    """

    def __init__(
        self,
        root: Path,
        formats: Sequence[str],
        labelling: Labelling,
        config: dict[str, Any],
        cameras: Sequence[dict[str, Any]] = (),
        marker_board: dict[str, Any] | None = None,
    ) -> None:
        for name in formats:
            if name not in _WRITERS:
                raise SimgenError(unknown_name("format", name, FORMATS))
        self._root, self._models = root, labelling.models
        self._about = {"config": config, "cameras": list(cameras)}
        if marker_board:
            self._about["marker_board"] = marker_board
        self._writers = {
            name: writer(root / name, labelling)
            for name, writer in _WRITERS.items()
            if name in formats
        }

    def write(self, videos: Iterable[tuple[Video, Iterable[Frame]]]) -> None:
        """Write a whole dataset in one go, from each video's frames in order."""
        self.finish(
            [
                self.finish_video(video, [self.write_frame(video, frame) for frame in frames])
                for video, frames in videos
            ]
        )

    def write_frame(self, video: Video, frame: Frame) -> Note:
        """Called from any thread or process, in any order."""
        if not 0 <= frame.index < video.frame_count:
            raise ValueError(f"{video.scene} has no frame {frame.index}")
        size = (video.intrinsics.height, video.intrinsics.width)
        if frame.depth.shape != size or len(frame.labels.objects) != len(video.parts):
            raise ValueError(f"frame {frame.index} differs from {video.scene} in size or parts")
        images = FrameImages(frame)
        notes = {name: writer.write_frame(video, images) for name, writer in self._writers.items()}
        return _as_stored({"index": frame.index, **notes})

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        if [note["index"] for note in frame_notes] != list(range(video.frame_count)):
            raise ValueError(f"frames of {video.scene} are missing or out of order")
        notes = {
            name: writer.finish_video(video, _of_format(frame_notes, name))
            for name, writer in self._writers.items()
        }
        return _as_stored({"video": describe_video(video), **notes})

    def finish(
        self, video_notes: Sequence[Note], before_manifest: Callable[[], None] = lambda: None
    ) -> None:
        """The manifest comes last, so that it marks a whole dataset."""
        videos = [note["video"] for note in video_notes]
        for name, writer in self._writers.items():
            writer.finish(_with_videos(videos, _of_format(video_notes, name)))
        used = sorted({obj_id for video in videos for obj_id in video["obj_ids"]})
        manifest = {
            "format_version": FORMAT_VERSION,
            "simgen_version": version("simgen"),
            "formats": list(self._writers),
            **self._about,
            "objects": [models.describe(obj_id, self._models[obj_id]) for obj_id in used],
            "videos": sorted(videos, key=lambda video: (video["camera"], video["number"])),
        }
        before_manifest()
        content = f"{to_json(manifest, indent=1)}\n".encode()
        write_atomically(self._root / MANIFEST, content, durable=True)


def _as_stored(note: Note) -> Note:
    return json.loads(to_json(note))


def _of_format(notes: Sequence[Note], name: str) -> Sequence[Note]:
    return LazySequence(len(notes), lambda index: notes[index][name])


def _with_videos(
    videos: Sequence[dict[str, Any]], notes: Sequence[Note]
) -> Sequence[tuple[dict[str, Any], Note]]:
    return LazySequence(len(videos), lambda index: (videos[index], notes[index]))
