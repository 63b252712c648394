"""A frame's image files. Each is encoded and stored once, however many formats hold it."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from simgen.formats import png
from simgen.formats.files import SharedFiles
from simgen.frame import Frame
from simgen.geometry import NOWHERE, Crop
from simgen.storage import write_atomically

FINE_DEPTH_STEP_MM = 0.1
_JPEG_QUALITY = 95


class FrameImages:
    """Each `save_` method writes one image to `path`. For one thread."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._files = SharedFiles()
        self._masks = png.MaskEncoder(*frame.depth.shape)

    def save_colour(self, path: Path) -> None:
        self._files.save("colour", path, lambda: png.encode(self.frame.colour))

    def save_jpeg(self, path: Path) -> None:
        self._files.save("jpeg", path, lambda: _jpeg(self.frame.colour))

    def save_depth(self, path: Path, step_mm: float) -> None:
        self._save_depth("sensed", self.frame.depth, path, step_mm)

    def save_clean_depth(self, path: Path, step_mm: float) -> None:
        self._save_depth("clean", self.frame.labels.depth, path, step_mm)

    def save_instances(self, path: Path) -> None:
        write_atomically(path, png.encode(self.frame.labels.instances))

    def save_raw(self, path: Path, name: str) -> None:
        pixels = self.frame.raw[name].pixels
        if pixels is self.frame.colour:
            self.save_colour(path)
        else:
            write_atomically(path, png.encode(pixels))

    def save_visible_mask(self, path: Path, part: int) -> None:
        self._save_mask(self.visible_crop, path, part)

    def save_whole_mask(self, path: Path, part: int) -> None:
        self._save_mask(self.whole_crop, path, part)

    def visible_crop(self, part: int) -> Crop:
        box = self.frame.labels.objects[part].visible_box
        window = NOWHERE if box is None else (slice(box[1], box[3] + 1), slice(box[0], box[2] + 1))
        return self.frame.labels.instances[window] == part + 1, window

    def whole_crop(self, part: int) -> Crop:
        """The part's silhouette, as far as it lies in the image."""
        label = self.frame.labels.objects[part]
        if label.box is not None:
            height, width = self.frame.depth.shape
            x0, y0, x1, y1 = label.box
            top, bottom, left, right = (
                max(y0, 0),
                min(y1 + 1, height),
                max(x0, 0),
                min(x1 + 1, width),
            )
            if top < bottom and left < right:
                crop = label.silhouette[top - y0 : bottom - y0, left - x0 : right - x0]
                return crop, (slice(top, bottom), slice(left, right))
        return np.zeros((0, 0), bool), NOWHERE

    def whole_box(self, part: int) -> tuple[int, int, int, int]:
        """The inclusive box of `whole_crop`, for a part that reaches into the image."""
        crop, (rows, columns) = self.whole_crop(part)
        x, y, width, height = cv2.boundingRect(crop.astype(np.uint8))
        x, y = x + columns.start, y + rows.start
        return x, y, x + width - 1, y + height - 1

    def _save_depth(self, kind: str, depth: np.ndarray, path: Path, step_mm: float) -> None:
        self._files.save((kind, step_mm), path, lambda: png.encode(depth_steps(depth, step_mm)))

    def _save_mask(self, crop: Callable[[int], Crop], path: Path, part: int) -> None:
        self._files.save((crop.__name__, part), path, lambda: self._masks.encode(*crop(part)))


def _jpeg(colour: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(colour, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def depth_steps(depth: np.ndarray, step_mm: float) -> np.ndarray:
    """Metres as uint16 steps, rounded. What 16 bits cannot hold is 0, like a missing depth."""
    steps = depth * np.float32(1000 / step_mm)
    np.rint(steps, out=steps)
    steps[~((steps >= 0) & (steps <= 65535))] = 0
    return steps.astype(np.uint16)
