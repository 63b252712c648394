"""Colour images as kernels look them up: the parts' textures, and pictures on the table."""

from collections.abc import Sequence

import cv2
import drjit as dr
import numpy as np

from simgen.render.rays import Float, Int, Lanes, Records, UInt, Vector, uniform, upload
from simgen.scene.materials import RGB_NM
from simgen.scene.picture import DARKEST, shrink

_INFRARED_NM = 780


class AlbedoImages:
    """Numbered (H, W, 3) uint8 sRGB images of any sizes, blended bilinearly as Cycles does it."""

    def __init__(self, images: Sequence[np.ndarray], wrap: bool = False) -> None:
        border = cv2.BORDER_WRAP if wrap else cv2.BORDER_REPLICATE
        words = [
            cv2.copyMakeBorder(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA), 1, 1, 1, 1, border)
            .view(np.uint32)
            .ravel()
            for image in images
        ]
        self._starts = upload(np.cumsum([0, *map(len, words)]), UInt)
        self._sizes = Records(np.array([image.shape[:2] for image in images]))
        self._words = upload(np.concatenate(words), UInt)

    def at(self, number: Lanes, u: Lanes, v: Lanes) -> Lanes:
        """The linear albedo at shares u across and v down an image, each from 0 to 1."""
        height, width = self._sizes.fetch(number)
        x, y = dr.fma(dr.clip(u, 0, 1), width, 0.5), dr.fma(dr.clip(v, 0, 1), height, 0.5)
        left, top, stride = dr.floor(x), dr.floor(y), UInt(width) + 2
        index = dr.gather(UInt, self._starts, number) + UInt(top) * stride + UInt(left)
        a, b, c, d = (self._texel(index + step) for step in (0, 1, stride, stride + 1))
        srgb = dr.lerp(dr.lerp(a, b, x - left), dr.lerp(c, d, x - left), y - top) / 255
        curve = dr.exp2(2.4 * dr.log2((srgb + 0.055) / 1.055))
        return dr.lerp(DARKEST, 1, dr.select(srgb > 0.04045, curve, srgb / 12.92))

    def _texel(self, index: Lanes) -> Lanes:
        word = dr.gather(UInt, self._words, index)
        return Vector(*(Float(Int((word >> shift) & 255)) for shift in (0, 8, 16)))


def pyramid(image: np.ndarray) -> list[np.ndarray]:
    """An sRGB image and its halvings, down to one texel."""
    levels = [image]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(shrink(levels[-1], 2))
    return levels


class Band:
    """The albedo at one wavelength of a surface of which only the colour is known.

    In the near infrared the brightest channel stands in: dyes and coloured inks are nearly clear
    there, while carbon black stays dark.
    """

    def __init__(self, wavelength_nm: float) -> None:
        knots = (*RGB_NM[::-1], _INFRARED_NM)
        self._weights = uniform([np.interp(wavelength_nm, knots, one) for one in np.eye(4)])

    def albedo(self, colour: Lanes) -> Lanes:
        blue, green, red, infrared = self._weights
        return dr.dot(colour, Vector(red, green, blue)) + infrared * dr.max(colour)
