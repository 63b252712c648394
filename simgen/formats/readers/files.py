"""Reads the files that datasets are made of. A faulty one is an error that names it."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from PIL import Image, UnidentifiedImageError

from simgen.array_files import read_npy
from simgen.errors import SimgenError
from simgen.formats.readers import png

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_MOST_PIXELS = 10**8
_MALFORMED: tuple[Any, ...] = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RecursionError,
    SyntaxError,  # Pillow's, for a broken chunk
    TypeError,
    ValueError,
    isal_zlib.error,
    Image.DecompressionBombError,
)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames `path` for whatever goes wrong while it is read and taken apart."""
    try:
        yield
    except FileNotFoundError:
        raise SimgenError(f"{path} is missing. Copy or render it again.") from None
    except KeyError as error:
        raise SimgenError(f"{path} lacks the key {error}. Copy or render it again.") from None
    except _MALFORMED as error:
        raise SimgenError(f"{path} cannot be read ({error}). Copy or render it again.") from None


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


def names_in(folder: Path) -> list[str]:
    """A folder's entries in order, without hidden ones; none if there is no such folder."""
    if not folder.is_dir():
        return []
    names = os.listdir(folder)  # noqa: PTH208
    return sorted(name for name in names if not name.startswith(".") and name != "__MACOSX")


def folders_in(folder: Path) -> list[Path]:
    return [folder / name for name in names_in(folder) if (folder / name).is_dir()]


def inside(folder: Path, name: str) -> Path:
    """`folder / name`, for a name that comes from a file and so may point anywhere."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"{name!r} leads out of the dataset")
    return folder / name


def finite(values: Any, *shape: int) -> np.ndarray:
    """Numbers from a file as a float64 array of this shape."""
    array = np.array(values, float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("it holds a value that is not a number")
    return array


def stated_size(entry: Any) -> tuple[int, int]:
    """The `width` and `height` of a camera in a file."""
    width, height = int(entry["width"]), int(entry["height"])
    if min(width, height) < 1 or width * height > _MOST_PIXELS:
        raise ValueError(f"no camera has {width}×{height} pixels")
    return width, height


def stated_lens(entry: Any) -> list[float]:
    """Its `fx`, `fy`, `cx` and `cy`."""
    lens = finite([entry[key] for key in ("fx", "fy", "cx", "cy")], 4).tolist()
    if min(lens[:2]) <= 0:
        raise ValueError("a focal length is not positive")
    return lens


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with reading(path):
        if path.suffix.lower() == ".npy":
            height, width = read_npy(path, mapped=True).shape[:2]
            return width, height
        with Image.open(path) as image:
            return image.size


def read_pixels(path: Path) -> np.ndarray:
    """An image or a NumPy array as it is stored. A palette image gives its indices."""
    with reading(path):
        if path.suffix.lower() == ".npy":
            return read_npy(path)
        content = path.read_bytes()
        pixels = png.decode(content)
        return np.array(_open_image(content)) if pixels is None else pixels


def _open_image(content: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(content))
    except UnidentifiedImageError:
        raise ValueError("it is not an image") from None


def read_colour(path: Path) -> np.ndarray:
    """(H, W, 3) uint8 RGB. A NumPy file is taken to be in OpenCV's order, blue first."""
    with reading(path):
        if path.suffix.lower() == ".npy":
            pixels = read_pixels(path)
            if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
                raise ValueError("colour must be uint8, height × width × 3")
            return pixels[..., ::-1].copy()
        content = path.read_bytes()
        if (plain := png.decode(content)) is not None and plain.ndim == 3:
            return plain
        image = _open_image(content)
        if image.mode.startswith("I;16"):
            return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        return np.array(image.convert("RGB"))


@dataclass(frozen=True)
class DepthFile:
    path: Path
    step: float | None
    """Metres to one count; None where nothing states it."""

    def __call__(self) -> np.ndarray:
        """(H, W) float32 z, 0 where there is none."""
        if self.step is None:
            raise SimgenError(
                f"nothing states the unit of {self.path}. Give the depth unit: the metres in "
                "one count, such as 0.001 for millimetres."
            )
        with reading(self.path):
            counts = read_pixels(self.path)
            if counts.ndim != 2:
                raise ValueError("a depth image has one channel")
            depth = counts.astype(np.float32) * np.float32(self.step)
            if counts.dtype.kind != "u":
                depth[~(np.isfinite(depth) & (depth > 0))] = 0
            return depth


@dataclass(frozen=True)
class MaskFile:
    """An image that is not 0 on one object."""

    path: Path

    def __call__(self) -> np.ndarray:
        pixels = read_pixels(self.path)
        return (pixels if pixels.ndim == 2 else pixels[..., :3].max(axis=2)) != 0


@dataclass(frozen=True)
class LabelFile:
    """An image of numbers, which the objects of a frame share and which is decoded once."""

    path: Path

    @cached_property
    def pixels(self) -> np.ndarray:
        pixels = read_pixels(self.path)
        return pixels if pixels.ndim == 2 else pixels[..., 0]


@dataclass(frozen=True)
class LabelMask:
    """The pixels that have one number."""

    labels: LabelFile
    value: int

    def __call__(self) -> np.ndarray:
        return self.labels.pixels == self.value
