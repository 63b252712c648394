"""Images that kernels look up."""

import cv2
import drjit as dr
import numpy as np

from simgen.render.rays import Float, Int, Lanes, Records, UInt, Vector, uniform


def nearest_level(texels: Lanes, top_level: Lanes) -> Lanes:
    """Of an image's halvings, the one whose texels are nearest to this many of the first's."""
    exponent = dr.reinterpret_array(Int, texels * 2**0.5) >> 23
    return UInt(dr.clip(exponent - 127, 0, Int(top_level)))


class FactorMap:
    """A repeating uint8 map that holds half a factor, filtered to the size of a footprint."""

    def __init__(self, image: np.ndarray) -> None:
        self._size = len(image)
        self._top_level = self._size.bit_length() - 1
        levels = []
        for level in range(self._top_level + 1):
            size = self._size >> level
            texels = cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)
            # A word holds the four texels that one bilinear look-up blends.
            square = [np.roll(texels, (-y, -x), (0, 1)) for y in (0, 1) for x in (0, 1)]
            levels.append(np.dstack(square).view(np.uint32).ravel())
        self._starts = UInt(np.cumsum([0, *map(len, levels)]).astype(np.uint32))
        self._squares = UInt(np.concatenate(levels))

    def blur(self, width: Lanes) -> tuple[Lanes, Lanes]:
        """The level, for `at`, whose texels are nearest to `width` tiles across."""
        level = nearest_level(width * self._size, self._top_level)
        return dr.gather(UInt, self._starts, level), UInt(self._size) >> level

    def at(self, u: Lanes, v: Lanes, level: tuple[Lanes, Lanes]) -> Lanes:
        start, size = level
        x, y = dr.fma(u, Float(size), -0.5), dr.fma(v, Float(size), -0.5)
        left, top = dr.floor(x), dr.floor(y)
        index = (UInt(Int(top)) & (size - 1)) * size + (UInt(Int(left)) & (size - 1))
        square = dr.gather(UInt, self._squares, start + index)
        a, b, c, d = (Float(Int((square >> shift) & 255)) for shift in (0, 8, 16, 24))
        return dr.lerp(dr.lerp(a, b, x - left), dr.lerp(c, d, x - left), y - top) * (2 / 255)


class ColourMap:
    """An (H, W, 3) float image, blended bilinearly, with its border carried on outwards."""

    def __init__(self, image: np.ndarray) -> None:
        self._height, self._width = uniform(image.shape[:2])
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")
        self._texels = Records(padded.reshape(-1, 3))

    def at(self, u: Lanes, v: Lanes, active: Lanes = True) -> Lanes:
        """u runs from 0 to 1 along the columns, and v along the rows."""
        x = dr.fma(dr.clip(u, 0, 1), self._width, 0.5)
        y = dr.fma(dr.clip(v, 0, 1), self._height, 0.5)
        left, top = dr.floor(x), dr.floor(y)
        stride = UInt(self._width) + 2
        index = UInt(top) * stride + UInt(left)
        a, b, c, d = (
            Vector(*self._texels.fetch(index + step, active)) for step in (0, 1, stride, stride + 1)
        )
        return dr.lerp(dr.lerp(a, b, x - left), dr.lerp(c, d, x - left), y - top)


class DrJitOperations:
    """The `Operations` of a shading formula, on Dr.Jit arrays."""

    sqrt, floor = staticmethod(dr.sqrt), staticmethod(dr.floor)
    dot, normalize = staticmethod(dr.dot), staticmethod(dr.normalize)

    def __init__(self) -> None:
        self._uploaded: dict[int, tuple[np.ndarray, Lanes]] = {}

    def texel(self, image: np.ndarray, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        if id(image) not in self._uploaded:
            words = np.dstack([image, image[..., 0]]).view(np.uint32)
            self._uploaded[id(image)] = image, UInt(words.ravel())
        size = len(image)
        x, y = (UInt(Int(dr.floor(c * size))) % size for c in (u, v))
        word = dr.gather(UInt, self._uploaded[id(image)][1], y * size + x)
        red, green, blue = (Float(Int((word >> shift) & 255)) / 255 for shift in (0, 8, 16))
        return red, green, blue
