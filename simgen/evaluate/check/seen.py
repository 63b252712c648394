"""One frame's images, decoded once and cut down to where each object is."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.evaluate.check.findings import Scope
from simgen.formats.readers.files import (
    DepthFile,
    LabelMask,
    MaskFile,
    read_colour,
    read_pixels,
    reading,
)
from simgen.formats.readers.stored import Box, StoredFrame, StoredObject
from simgen.geometry import NOWHERE, Window


@dataclass(frozen=True, eq=False)
class Patch:
    """The pixels in a window of an image that is 0 elsewhere."""

    pixels: np.ndarray
    window: Window

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def box(self) -> Box | None:
        """Inclusive, round the pixels that are not 0."""
        if not self.pixels.any():
            return None
        x, y, width, height = cv2.boundingRect((self.pixels != 0).view(np.uint8))
        x, y = x + self.window[1].start, y + self.window[0].start
        return x, y, x + width - 1, y + height - 1

    def on(self, window: Window) -> np.ndarray:
        """The image's pixels in another window."""
        pixels = np.zeros([span.stop - span.start for span in window], self.pixels.dtype)
        source, target = [], []
        for own, other in zip(self.window, window, strict=True):
            start = max(own.start, other.start)
            stop = max(min(own.stop, other.stop), start)
            source.append(slice(start - own.start, stop - own.start))
            target.append(slice(start - other.start, stop - other.start))
        pixels[tuple(target)] = self.pixels[tuple(source)]
        return pixels

    def same_as(self, other: "Patch") -> bool:
        return self.count == other.count and np.array_equal(self.pixels, other.on(self.window))


EMPTY = Patch(np.zeros((0, 0), bool), NOWHERE)


class Decoded:
    """The images of one frame, in any format. A file with several names is decoded once."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def _once(self, path: Path, use: Hashable, decode: Callable[[], Any]) -> Any:
        with reading(path):
            status = path.stat()
        key = (status.st_dev, status.st_ino or path, use)
        if key not in self._results:
            self._results[key] = decode()
        return self._results[key]

    def colour(self, path: Path, shape: tuple[int, int] | None) -> np.ndarray:
        return _sized(self._once(path, "colour", lambda: read_colour(path)), path, shape)

    def pixels(self, path: Path, shape: tuple[int, int] | None) -> np.ndarray:
        return _sized(self._once(path, "pixels", lambda: read_pixels(path)), path, shape)

    def depth(self, file: DepthFile, shape: tuple[int, int] | None) -> np.ndarray:
        return _sized(self._once(file.path, file.step, file), file.path, shape)

    def labels(self, path: Path, shape: tuple[int, int] | None) -> Mapping[int, Patch]:
        """Where each number but 0 is."""

        def split() -> dict[int, Patch]:
            image = self.pixels(path, shape)
            with reading(path):
                image = image if image.ndim == 2 else image[..., 0]
                windows = enumerate(ndimage.find_objects(image), 1)
            return {value: Patch(image[w] == value, w) for value, w in windows if w is not None}

        return self._once(path, "labels", split)

    def mask(self, file: MaskFile | LabelMask, shape: tuple[int, int] | None) -> Patch:
        if isinstance(file, LabelMask):
            return self.labels(file.labels.path, shape).get(file.value, EMPTY)

        def cut() -> Patch:
            mask = _sized(file(), file.path, shape)
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            window = np.s_[y : y + height, x : x + width]
            return Patch(mask[window].copy(), window)

        return self._once(file.path, "mask", cut)


def _sized(image: np.ndarray, path: Path, shape: tuple[int, int] | None) -> np.ndarray:
    if shape and image.shape[:2] != shape:
        raise SimgenError(
            f"{path} is not {shape[1]}×{shape[0]} pixels, the size of its camera. "
            "Copy or render it again."
        )
    return image


@dataclass(eq=False)
class Seen:
    """A frame in one format, with whatever of it could be read."""

    frame: StoredFrame
    scope: Scope
    decoded: Decoded
    shape: tuple[int, int] | None
    colour: np.ndarray | None = None
    depth: np.ndarray | None = None
    clean: np.ndarray | None = None
    visible: dict[StoredObject, Patch] = field(default_factory=dict)
    whole: dict[StoredObject, Patch] = field(default_factory=dict)
    alone: dict[StoredObject, Patch] = field(default_factory=dict)
    """Each model's depth at its pose."""
    models: dict[StoredObject, Model] = field(default_factory=dict)


def look(frame: StoredFrame, scope: Scope, decoded: Decoded, models: Mapping[int, Model]) -> Seen:
    """Decode every image of a frame, and cast the depth of those objects that have a model."""
    camera = frame.stated_intrinsics
    seen = Seen(frame, scope, decoded, (camera.height, camera.width) if camera else None)
    with scope.guard():
        seen.colour = decoded.colour(frame.colour_file, seen.shape)
    with scope.guard():
        if frame.depth_file and frame.depth_file.step is None:
            decoded.pixels(frame.depth_file.path, seen.shape)
            scope.note("The depth's unit is not stated, so it was only decoded.")
        elif frame.depth_file:
            seen.depth = decoded.depth(frame.depth_file, seen.shape)
    with scope.guard():
        if frame.clean_depth_file:
            seen.clean = decoded.depth(frame.clean_depth_file, seen.shape)
    for each in frame.objects:
        for file, patches in ((each.mask, seen.visible), (each.whole_mask, seen.whole)):
            with scope.guard():
                if file:
                    patches[each] = decoded.mask(file, seen.shape)
        if camera and each.obj_id in models:
            # Here, so that a dataset without models is checked without the ray caster.
            from simgen.render.model_depth import model_depth_crop

            seen.models[each] = models[each.obj_id]
            crop = model_depth_crop(models[each.obj_id], each.T_camera_object, camera)
            seen.alone[each] = Patch(*crop)
    return seen


def called(each: StoredObject) -> str:
    return f"object {each.instance} ({each.name})"


def nearest(depths: Mapping[StoredObject, Patch], shape: tuple[int, int]) -> np.ndarray:
    """(H, W) least of the depths that are not 0; infinite where there is none."""
    least = np.full(shape, np.inf, np.float32)
    for patch in depths.values():
        inside = least[patch.window]
        np.minimum(inside, patch.pixels, out=inside, where=patch.pixels > 0)
    return least


def check_rotations(seen: Seen, tolerance: float) -> None:
    for each in seen.frame.objects:
        rotation = each.T_camera_object[:3, :3]
        skew = np.abs(rotation @ rotation.T - np.eye(3)).max()
        if skew > tolerance or np.linalg.det(rotation) < 0:
            seen.scope.fault("pose", f"the pose of {called(each)} is not a rigid motion.")


def check_counts(seen: Seen) -> None:
    """A layout that states a mask's size states it exactly, whoever wrote it."""
    for each, mask in seen.visible.items():
        if each.visible_pixels not in (None, mask.count):
            seen.scope.fault(
                "mask",
                f"the mask of {called(each)} has {mask.count:,} pixels, and its label "
                f"says {each.visible_pixels:,}.",
            )
