"""The table: a matte grey conveyor belt. Its top is the plane z = 0, centred on the origin."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from simgen.scene.noise import tiling_noise, tiling_strokes, to_bytes
from simgen.seeds import stream

GRAIN_TILE = 0.256
"""The side of the grain map in metres; longer than the stretch that a stereo search covers."""
WEAR_TILE = 1.4
PICTURE_GRAIN = 0.35
"""The share of the grain that a cover or board keeps, as real paper gives stereo a little."""
_TEXELS = 1024


@dataclass(frozen=True, eq=False)
class Picture:
    """A matte image that lies on the table, centred on the origin, with its top towards +y."""

    image: np.ndarray
    """(H, W, 3) uint8: the albedo, in sRGB."""
    width: float
    """Along x, in metres. Its texels are square."""

    @property
    def height(self) -> float:
        """Along y, in metres."""
        return self.width * self.image.shape[0] / self.image.shape[1]


@dataclass(frozen=True)
class Table:
    """The belt's albedo is `colour` times both maps, which repeat and hold half the factor."""

    length: float
    """Along x, the way that the belt runs."""
    width: float
    albedo: float
    seed: int
    tint: tuple[float, float, float] = (0.99, 1.0, 1.01)
    cover: Picture | None = None
    """Repeats over the whole top, in place of the belt."""
    board: Picture | None = None
    """Lies on top, once."""

    @property
    def colour(self) -> np.ndarray:
        """(3,) the mean albedo in linear RGB."""
        return self.albedo * np.array(self.tint)

    @property
    def shift(self) -> np.ndarray:
        """(2,) metres to add to a point before looking it up in the maps, which tables share."""
        # Steps of Roberts' R2 sequence, so that no two seeds fall close together.
        steps = [int(self.seed) * step % 2**32 for step in (3242174889, 2447445414)]
        return WEAR_TILE * np.array(steps) / 2**32


@cache
def grain_map() -> np.ndarray:
    """(N, N) uint8, rows along y: the imprint of the belt's fabric, with specks of dust."""
    rng = stream(0, "table grain")
    phase = 2 * np.pi * np.arange(_TEXELS, dtype=np.float32) * 160 / _TEXELS
    wander = tiling_noise(rng, _TEXELS, (1.3, 14, 14))
    weave = np.sin(phase[None] + wander) * np.sin(phase[:, None] + wander.T)
    fibres = tiling_noise(
        rng, _TEXELS, (0.075, 0.9, 0.9), (0.035, 2.6, 2.6), (0.016, 8, 8), (0.02, 14, 1.2)
    )
    dust = np.maximum(tiling_noise(rng, _TEXELS, (1.0, 1.1, 1.1)) - 3.3, 0)
    return to_bytes((1 + 0.05 * weave + fibres + 0.8 * dust) / 2)


@cache
def wear_map() -> np.ndarray:
    """(N, N) uint8, rows along y: tracks along the belt, stains and scuffs."""
    rng = stream(0, "table wear")
    tracks = tiling_noise(
        rng, _TEXELS, (0.014, 120, 1), (0.018, 200, 7), (0.022, 22, 14), (0.014, 4, 3)
    )
    stains = np.clip(tiling_noise(rng, _TEXELS, (1, 18, 11), (0.4, 3, 3)) - 1.7, 0, 0.7)
    scuffs = tiling_strokes(rng, _TEXELS, count=700, length=22, spread=0.5)
    return to_bytes((1 + tracks - 0.13 * stains + 0.14 * scuffs) / 2)
