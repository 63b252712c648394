"""The room's probe, as paths see it when they leave the table."""

import cv2
import drjit as dr
import numpy as np
from scipy import fft, ndimage

from simgen.render.fast.maps import ColourMap
from simgen.render.probe import LUMINANCE, direction, irradiance, row_weights
from simgen.render.rays import Float, Lanes, Records, UInt, Vector

_WIDTH, _HEIGHT = 384, 192
_FINEST_BLUR = 0.008  # radians; each further level is √2 wider
_LEVELS = 12
_DIRECTIONS = 256


class Sky:
    def __init__(self, probe: np.ndarray) -> None:
        self.probe = probe
        self.table_light = irradiance(probe) / np.pi
        """The radiance of a white surface that faces up with nothing on it."""
        self._sharp = ColourMap(probe)
        small = cv2.resize(probe, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
        levels = [small] + [_blur(small, _FINEST_BLUR * 2 ** (i / 2)) for i in range(1, _LEVELS)]
        self._blurred = Records(np.reshape(levels, (-1, 3)))
        self._directions = Records(_light_directions(small))

    def sharp(self, towards: Lanes, active: Lanes = True) -> Lanes:
        """The radiance towards a unit vector."""
        return self._sharp.at(*_coordinates(towards), active)

    def blurred(self, towards: Lanes, variance: Lanes, active: Lanes = True) -> Lanes:
        """The same, averaged over a Gaussian with this variance in square radians."""
        u, v = _coordinates(towards)
        level = dr.clip(dr.log2(variance / _FINEST_BLUR**2) + 0.5, 0, _LEVELS - 1)
        x, y = dr.clip(u * _WIDTH, 0, _WIDTH - 1), dr.clip(v * _HEIGHT, 0, _HEIGHT - 1)
        index = (UInt(level) * _HEIGHT + UInt(y)) * _WIDTH + UInt(x)
        return Vector(*self._blurred.fetch(index, active))

    def sample_upwards(self, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """A direction above the table, more often a bright one: it, its weight and its radiance."""
        index = UInt(v * Float(_DIRECTIONS)) * _DIRECTIONS + UInt(u * Float(_DIRECTIONS))
        x, y, z, weight, *radiance = self._directions.fetch(index)
        return Vector(x, y, z), weight, Vector(*radiance)


def _coordinates(towards: Lanes) -> tuple[Lanes, Lanes]:
    return 0.5 - dr.atan2(towards.y, towards.x) / (2 * dr.pi), dr.safe_acos(towards.z) / dr.pi


def _blur(probe: np.ndarray, angle: float) -> np.ndarray:
    """A Gaussian blur of about `angle` radians everywhere on the sphere, which keeps the energy."""
    height, width = probe.shape[:2]
    sine = np.sin((np.arange(height, dtype=np.float32) + 0.5) * np.pi / height)[:, None, None]
    waves = np.arange(width // 2 + 1, dtype=np.float32)[:, None]
    spectrum = fft.rfft(probe, axis=1) * np.exp(-0.5 * (waves * angle / sine) ** 2)
    down_columns = ndimage.gaussian_filter1d(np.eye(height), angle * height / np.pi) * sine[:, 0].T
    down_columns /= down_columns.sum(axis=1, keepdims=True)
    along_rows = fft.irfft(spectrum, width, axis=1)
    return np.maximum(np.tensordot(down_columns.astype(np.float32), along_rows, 1), 0)


def _light_directions(probe: np.ndarray) -> np.ndarray:
    """Rows of (direction, weight, radiance) for a square grid of random numbers.

    Half of them follow the room's light. The rest follow the cosine alone, and find what the
    parts reflect from directions in which the room is dim.
    """
    height, width = probe.shape[:2]
    upper = probe[: height // 2]
    cosine = row_weights(height)[: height // 2, None] / width
    brightness = upper @ LUMINANCE
    preference = 0.5 + 0.5 * brightness / (brightness * cosine).sum()
    chance = preference * cosine
    steps = (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS

    def invert(chances: np.ndarray) -> np.ndarray:
        total = np.cumsum([0, *chances])
        return np.interp(steps * total[-1], total, np.arange(len(total)))

    y = invert(chance.sum(axis=1))[:, None]
    x = np.array([invert(chance[int(row)]) for row in y[:, 0]])
    texel = y.astype(int), x.astype(int)
    columns = [direction(x / width, y / height), 1 / preference[texel], upper[texel]]
    return np.dstack(columns).reshape(-1, 7)
