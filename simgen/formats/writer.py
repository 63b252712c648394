"""What a format provides."""

from typing import Protocol

from simgen.formats.images import FrameImages
from simgen.frame import Video


class VideoSink(Protocol):
    def write(self, images: FrameImages) -> None:
        """Store one frame. Called once for each, from several threads and in any order."""

    def close(self) -> None:
        """Called after the last frame."""


class FormatWriter(Protocol):
    def video(self, video: Video) -> VideoSink: ...

    def close(self) -> None:
        """Called after the last video is closed."""
