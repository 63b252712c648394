"""One lens and Bayer sensor: from light to raw counts, with the noise of EMVA 1288.

The mosaic is RGGB, so the colour of pixel (x, y) is channel x % 2 + y % 2.
"""

import numpy as np
from numba.extending import register_jitable

from simgen.geometry import Intrinsics
from simgen.sensors.exposure import Exposure
from simgen.sensors.kernel import kernel
from simgen.sensors.profile import Imager

f32, u32 = np.float32, np.uint32


def expose(
    imager: Imager,
    k: Intrinsics,
    radiance: np.ndarray,
    exposure: Exposure,
    rng: np.random.Generator,
    unit: np.random.Generator,
) -> np.ndarray:
    """(H, W) uint16 counts from (H, W, 3) float32 linear sRGB radiance in cd/m².

    `rng` gives this frame's noise, and `unit` the patterns that are fixed for one sensor.
    """
    raw = np.empty((k.height, k.width), np.uint16)
    x, y = (np.arange(k.width) - k.cx) / k.fx, (np.arange(k.height) - k.cy) / k.fy
    loss = imager.vignetting / (np.max(x**2) + np.max(y**2))
    electrons = np.multiply(imager.channel_response, imager.sensitivity * exposure.time_ms)
    row_keys = np.column_stack(
        [rng.integers(2**32, size=k.height), unit.integers(2**32, size=(k.height, 2))]
    )
    white = 2**imager.bits - 1
    _expose(
        radiance.reshape(k.height, -1),
        f32(imager.blur_px**2 / 2),
        (loss * x**2).astype(f32),
        (loss * y**2).astype(f32),
        electrons.astype(f32),
        (f32(imager.read_noise**2), f32(imager.gain_pattern), f32(imager.dark_pattern)),
        row_keys.astype(u32),
        (f32(exposure.gain * white / imager.full_well), f32(white)),
        raw,
    )
    return raw


@register_jitable
def _normal(key: np.uint32, x: int) -> np.float32:
    """A nearly normal number for one pixel of the row with this key: four hashed bytes, summed.

    A hash, unlike a generator, vectorises. This one is the finaliser of MurmurHash3.
    """
    h = u32(u32(u32(x) * u32(0x9E3779B1)) ^ key)
    h = u32(u32(h ^ (h >> u32(16))) * u32(0x85EBCA6B))
    h = u32(u32(h ^ (h >> u32(13))) * u32(0xC2B2AE35))
    h = u32(h ^ (h >> u32(16)))
    pairs = u32((h & u32(0x00FF00FF)) + ((h >> u32(8)) & u32(0x00FF00FF)))
    total = np.int32((pairs & u32(0xFFFF)) + (pairs >> u32(16)))
    return (f32(total) - f32(510)) * f32((3 / 65535) ** 0.5)


@kernel
def _expose(
    light: np.ndarray,
    spill: np.float32,
    loss_x: np.ndarray,
    loss_y: np.ndarray,
    electrons: np.ndarray,
    noise: tuple[np.float32, np.float32, np.float32],
    row_keys: np.ndarray,
    converter: tuple[np.float32, np.float32],
    raw: np.ndarray,
) -> None:
    """`spill` is the share of a pixel's light that the lens puts on each side of it."""
    height, width = raw.shape
    read_variance, gain_pattern, dark_pattern = noise
    counts_per_electron, white = converter
    kept = f32(1) - f32(2) * spill
    line, charge = np.empty(3 * width + 6, np.float32), np.empty(width, np.float32)
    for y in range(height):
        above, row, below = light[max(y - 1, 0)], light[y], light[min(y + 1, height - 1)]
        for i in range(3 * width):
            line[i + 3] = kept * row[i] + spill * (above[i] + below[i])
        for i in range(3):
            line[i], line[3 * width + 3 + i] = line[i + 3], line[3 * width + i]
        for x in range(width):
            channel = np.uintp((x & 1) + (y & 1))
            at = np.uintp(3 * x) + channel
            sides = line[at] + line[at + np.uintp(6)]
            charge[x] = (kept * line[at + np.uintp(3)] + spill * sides) * electrons[channel]
        frame_key, gain_key, dark_key = row_keys[y, 0], row_keys[y, 1], row_keys[y, 2]
        lit, out = f32(1) - loss_y[y], raw[y]
        for x in range(width):
            mean = max(charge[x], f32(0)) * (lit - loss_x[x])
            mean *= f32(1) + gain_pattern * _normal(gain_key, x)
            signal = mean + np.sqrt(abs(mean) + read_variance) * _normal(frame_key, x)
            counts = (signal + dark_pattern * _normal(dark_key, x)) * counts_per_electron
            out[x] = np.int32(min(max(counts, f32(0)), white) + f32(0.5))
