"""Colour images as albedo: reading users' files, sRGB, and keeping textures small."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from simgen.assets.model import Texture
from simgen.errors import SimgenError
from simgen.scene.table import Picture
from simgen.srgb import linear_from_srgb

DARKEST = 0.005
"""The albedo of a black texel. No print is darker, and the fast engine divides by albedo."""

_MOST_TEXELS = 2048**2  # in one image
_MOST_TEXELS_A_SCENE = 4 * _MOST_TEXELS
_SMALL_ENOUGH = 1024**2  # holds the swatches of any coarse mesh's vertex colours
_ATLAS_TEXELS_A_FACE = 16  # with no more, neighbouring texels belong to unrelated faces
_BEHIND_ALPHA = "white"


_TO_LINEAR = np.rint(65535 * linear_from_srgb(np.arange(256) / 255)).astype(np.uint16)
_TO_SRGB = np.rint(np.interp(np.arange(65536), _TO_LINEAR, np.arange(256))).astype(np.uint8)


def shrink(image: np.ndarray, factor: float) -> np.ndarray:
    """A uint8 sRGB image with its sides divided by `factor`, averaged in linear light."""
    if factor <= 1:
        return image
    size = [max(round(side / factor), 1) for side in image.shape[1::-1]]
    linear = cv2.resize(cv2.LUT(image, _TO_LINEAR), size, interpolation=cv2.INTER_AREA)
    return _TO_SRGB[np.asarray(linear, np.uint16)]


def fit_textures(textures: Sequence[Texture]) -> list[np.ndarray]:
    """The images that a scene with these textures is rendered from, halved to fit in memory."""
    most = np.clip(_MOST_TEXELS_A_SCENE // max(len(textures), 1), _SMALL_ENOUGH, _MOST_TEXELS)
    images = []
    for texture in textures:
        texels, halvings = texture.image.size // 3, 0
        if texels > _ATLAS_TEXELS_A_FACE * len(texture.corner_uv):
            while texels > most * 4**halvings:
                halvings += 1
        images.append(_halved(texture, halvings))
    return images


@lru_cache(maxsize=48)
def _halved(texture: Texture, times: int) -> np.ndarray:
    return shrink(texture.image, 2**times)


def load_picture(path: Path, width: float) -> Picture:
    """An image file, upright, as a picture `width` metres across. What is transparent is white."""
    if not 0 < width < np.inf:
        raise SimgenError(f"{path}: a picture cannot be {width} m wide. Give a width above 0.")
    if not path.is_file():
        raise SimgenError(f"{path}: there is no such image file. Check the path.")
    return Picture(_read(path.resolve(), path.stat().st_mtime_ns), width)


@lru_cache(maxsize=16)
def _read(path: Path, _modified: int) -> np.ndarray:
    try:
        with Image.open(path, formats=["PNG", "JPEG", "WEBP", "TIFF", "BMP"]) as file:
            image = ImageOps.exif_transpose(file)
        if image.mode in ("I", "F"):
            raise ValueError("it has 32 bits a channel")
        if image.mode.startswith("I;16"):  # Pillow's own conversion clips these
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        if image.has_transparency_data:
            backing = Image.new("RGBA", image.size, _BEHIND_ALPHA)
            image = Image.alpha_composite(backing, image.convert("RGBA"))
        texels = np.array(image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "it is not one" if isinstance(error, Image.UnidentifiedImageError) else error
        raise SimgenError(
            f"{path}: cannot be read as an image ({reason}). Save it as a PNG or JPEG."
        ) from None
    return shrink(texels, (texels.size / 3 / _MOST_TEXELS) ** 0.5)
