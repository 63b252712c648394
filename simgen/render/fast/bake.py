"""Trace the light on the table, once a scene: shadows, and what the parts throw back."""

import drjit as dr
import numpy as np

from simgen.render.fast.backdrop import Backdrop
from simgen.render.fast.denoise import denoise
from simgen.render.fast.paths import Parts, Path
from simgen.render.fast.table_light import Focus, TableLight
from simgen.render.part_surfaces import LIFT
from simgen.render.rays import Float, Lanes, Vector, uniform
from simgen.render.sampling import Sampler, average

_FINEST_TEXEL = 0.0007  # m
_LARGEST_MAP = 768
_SAMPLES_A_TEXEL = 4  # for each sample a pixel
_MOST_SAMPLES = 256


def bake_table_light(
    parts: Parts, backdrop: Backdrop, outline: np.ndarray, samples: int, seed: int
) -> TableLight:
    """`outline` is (N, 3) world points round the parts; `samples` is the engine's, a pixel."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    scale = 0.8 * (high - low)[:2].max() + 0.5 * high[2] + 0.03
    focus = Focus.on((low + high)[:2] / 2, scale)
    size = min(16 * int(np.ceil(2 * scale / _FINEST_TEXEL / 16)), _LARGEST_MAP)
    samples = min(_SAMPLES_A_TEXEL * samples, _MOST_SAMPLES)
    # Paths end on the table, so each pass needs the one before. Light that goes round again has
    # lost the table's albedo, and a rough map of it is enough.
    light = TableLight(focus, np.tile(backdrop.sky.table_light, (2, 2, 1)))
    for side in (size // 8, size // 4, size):
        image = _trace(parts, backdrop, light, focus, side, samples, seed + side)
        if side == size:
            image = denoise(image)
        light = TableLight(focus, image * backdrop.sky.table_light)
    return light


def _trace(
    parts: Parts,
    backdrop: Backdrop,
    light: TableLight,
    focus: Focus,
    side: int,
    samples: int,
    seed: int,
) -> np.ndarray:
    """(side, side, 3): the light on each texel, as a share of that on an empty table."""
    (texel,) = uniform(1 / side)

    def sample_texel(column: Lanes, row: Lanes, sampler: Sampler) -> list[Lanes]:
        u, v = sampler.pair(1)
        x, y = focus.to_table((column + u) * texel, (row + v) * texel)
        direction, unblocked, density = backdrop.sky.sample_upwards(*sampler.pair(0))
        path = parts.follow(Path.along(Vector(x, y, LIFT), direction), sampler, coherent=True)
        reflected = backdrop.path_radiance(path, light, Float(0.004))
        found = dr.select(path.bounces > 0, reflected, unblocked)
        return [*(found / density), *(unblocked / density)]

    means = average(sample_texel, np.indices((side, side)).reshape(2, -1), samples, seed)
    # As a ratio, the estimate is free of noise both in the open and in full shadow.
    return (means[:, :3] / np.maximum(means[:, 3:], 1e-12)).reshape(side, side, 3)
