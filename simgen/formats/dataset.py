"""Writes a run's videos in every chosen format, and then the manifest."""

import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simgen.assets.model import Model
from simgen.errors import SimgenError, unknown_name
from simgen.formats import models
from simgen.formats.bop import BopWriter
from simgen.formats.files import describe_video, to_json
from simgen.formats.images import FrameImages
from simgen.formats.imd import ImdWriter
from simgen.formats.writer import FormatWriter, VideoSink
from simgen.frame import Frame, Video
from simgen.storage import write_atomically

FORMAT_VERSION = 1

_WRITERS: dict[str, Callable[[Path, Mapping[int, Model]], FormatWriter]] = {
    "imd": ImdWriter,
    "bop": BopWriter,
}
FORMATS = tuple(_WRITERS)


class VideoWriter:
    """Takes one video's frames, from several threads and in any order."""

    def __init__(self, video: Video, sinks: Sequence[VideoSink], done: Callable[[], None]) -> None:
        self._video, self._sinks, self._done = video, sinks, done
        self._written = bytearray(video.frame_count)

    def write(self, frame: Frame) -> None:
        video = self._video
        if not 0 <= frame.index < video.frame_count or self._written[frame.index]:
            raise ValueError(f"frame {frame.index} is not one that {video.scene} still lacks")
        size = (video.intrinsics.height, video.intrinsics.width)
        if frame.depth.shape != size or len(frame.labels.objects) != len(video.parts):
            raise ValueError(f"frame {frame.index} differs from {video.scene} in size or parts")
        images = FrameImages(frame)
        for sink in self._sinks:
            sink.write(images)
        self._written[frame.index] = True

    def close(self) -> None:
        """Finish the video, once every `write` has returned."""
        if not all(self._written):
            raise ValueError(f"frame {self._written.index(0)} of {self._video.scene} is missing")
        for sink in self._sinks:
            sink.close()
        self._done()


class Dataset:
    """A dataset being written under `root`, which is empty or absent.

    `objects` maps each `obj_id` that the run uses to its model; `config` and `cameras`, their
    profiles, go into the manifest.
    """

    def __init__(
        self,
        root: Path,
        formats: Sequence[str],
        objects: Mapping[int, Model],
        config: dict[str, Any],
        cameras: Sequence[dict[str, Any]] = (),
    ) -> None:
        for name in formats:
            if name not in _WRITERS:
                raise SimgenError(unknown_name("format", name, FORMATS))
        self._root, self._objects, self._config = root, objects, config
        self._cameras = list(cameras)
        self._writers = {
            name: writer(root / name, objects)
            for name, writer in _WRITERS.items()
            if name in formats
        }
        self._videos: list[dict[str, Any]] = []
        self._open: set[Video] = set()
        self._lock = threading.Lock()

    def video(self, video: Video) -> VideoWriter:
        """Start a video. Several may be open at once."""
        with self._lock:
            sinks = [writer.video(video) for writer in self._writers.values()]
            self._videos.append(describe_video(video))
            self._open.add(video)
        return VideoWriter(video, sinks, done=lambda: self._open.remove(video))

    def close(self) -> None:
        """Finish the dataset. The manifest comes last, so that it marks a whole one."""
        if self._open:
            raise ValueError(f"{len(self._open)} of the videos were not closed")
        for writer in self._writers.values():
            writer.close()
        manifest = {
            "format_version": FORMAT_VERSION,
            "simgen_version": version("simgen"),
            "formats": list(self._writers),
            "config": self._config,
            "cameras": self._cameras,
            "objects": [models.describe(*item) for item in sorted(self._objects.items())],
            "videos": sorted(self._videos, key=lambda video: (video["camera"], video["number"])),
        }
        write_atomically(self._root / "manifest.json", f"{to_json(manifest, indent=1)}\n".encode())
