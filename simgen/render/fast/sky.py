"""The room's probe, as paths see it when they leave the table."""

import cv2
import drjit as dr
import numpy as np

from simgen.render.maps import ColourMap
from simgen.render.probe import direction, irradiance, row_weights
from simgen.render.rays import Lanes, Records, UInt, Vector

_WIDTH, _HEIGHT = 384, 192
_GRID = 128
_DIM = 0.5  # of a white table's radiance


class Sky:
    def __init__(self, probe: np.ndarray) -> None:
        self.table_light = irradiance(probe) / np.pi
        """The radiance of a white surface that faces up with nothing on it."""
        self._sharp = ColourMap(probe)
        small = cv2.resize(probe, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
        brightness = small.mean(axis=2)
        solid_angles = -np.diff(np.cos(np.linspace(0, np.pi, _HEIGHT + 1))) * 2 * np.pi / _WIDTH
        # Reflected rays find the dim directions well enough by themselves.
        bright = np.maximum(brightness - _DIM * self.table_light.mean(), 1e-9)
        density = _density(bright, solid_angles)
        self._texels = Records(np.dstack([small, density]).reshape(-1, 4))
        self._anywhere = Records(_tabulate(small, density, solid_angles))

        # Half follow the room's light. The rest find what parts reflect where the room is dim.
        cosines = row_weights(_HEIGHT) / _WIDTH
        density = _density(brightness + self.table_light.mean(), cosines)
        self._upwards = Records(_tabulate(small, density, cosines))

    def sharp(self, towards: Lanes) -> Lanes:
        """The radiance towards a unit vector, at the probe's full resolution."""
        return self._sharp.at(*_coordinates(towards))

    def seen(self, towards: Lanes, active: Lanes) -> tuple[Lanes, Lanes]:
        """The radiance towards a unit vector, and the density of `sample` there."""
        u, v = _coordinates(towards)
        x, y = dr.clip(u * _WIDTH, 0, _WIDTH - 1), dr.clip(v * _HEIGHT, 0, _HEIGHT - 1)
        *radiance, density = self._texels.fetch(UInt(y) * _WIDTH + UInt(x), active)
        return Vector(*radiance), density

    def sample(self, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """A direction, more often a bright one; the radiance there; its density per steradian."""
        return _draw(self._anywhere, u, v)

    def sample_upwards(self, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """A direction above the table, the radiance there, and its density over cosine's."""
        return _draw(self._upwards, u, v)


def _coordinates(towards: Lanes) -> tuple[Lanes, Lanes]:
    return 0.5 - dr.atan2(towards.y, towards.x) / (2 * dr.pi), dr.safe_acos(towards.z) / dr.pi


def _density(preference: np.ndarray, measure: np.ndarray) -> np.ndarray:
    """(H, W) `preference`, scaled to integrate to 1 where each row's texels have this measure."""
    return preference / (preference * measure[:, None]).sum()


def _tabulate(radiance: np.ndarray, density: np.ndarray, measure: np.ndarray) -> np.ndarray:
    """Rows of (direction, radiance, density), drawn with `density` for a grid of random numbers."""
    chance = density * measure[:, None]
    steps = (np.arange(_GRID) + 0.5) / _GRID

    def invert(chances: np.ndarray) -> np.ndarray:
        total = np.append(0, np.cumsum(chances))
        return np.interp(steps * total[-1], total, np.arange(len(total)))

    y = invert(chance.sum(axis=1))[:, None]
    x = np.array([invert(chance[int(row)]) for row in y[:, 0]])
    texel = y.astype(int), x.astype(int)
    columns = [direction(x / _WIDTH, y / _HEIGHT), radiance[texel], density[texel]]
    return np.dstack(columns).reshape(-1, 7)


def _draw(table: Records, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    x, y, z, *radiance, density = table.fetch(UInt(v * _GRID) * _GRID + UInt(u * _GRID))
    return Vector(x, y, z), Vector(*radiance), density
