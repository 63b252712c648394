"""From traced light to a time-of-flight camera's raw samples."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from simgen.render.source import ActiveImage
from simgen.sensors.time_of_flight import TimeOfFlight

f32 = np.float32

HIGHLIGHT_QUANTILE = 0.98
SHADOW_QUANTILE = 0.2
HIGHLIGHT_CEILING = 0.9
METERING_STRIDE = 4
DARK_CHARGE = 6
"""In units of the read noise, which would else be clipped at zero and bias a dim pixel's range."""
WANDER_CELL_PX = 6
"""Pixels this close look the same way, so the 3×3 smoothing does not average the error away."""


@dataclass(frozen=True, eq=False)
class Capture:
    samples: np.ndarray
    """(shots, samples, H, W) uint16 counts."""
    exposure_ms: float


def capture(
    sensor: TimeOfFlight,
    image: ActiveImage,
    illuminance_lux: float,
    rng: np.random.Generator,
    unit_seed: int,
) -> Capture:
    k, modulation = sensor.intrinsics, sensor.modulation
    planes = [image.signal, *cv2.split(image.responses)]
    if sensor.lateral_noise_px:
        planes = _wander(planes, sensor.lateral_noise_px, rng)
    signal, *pairs = planes
    # Python's floats keep the products in float32.
    mixing = modulation.mixing.tolist()
    light = [
        whole * signal + first * a + second * b
        for a, b in zip(pairs[::2], pairs[1::2], strict=True)
        for whole, first, second in mixing
    ]
    time = _meter(sensor, light, image.albedo, illuminance_lux)
    dark = DARK_CHARGE * sensor.imager.read_noise / (sensor.imager.sensitivity * time)
    for one in light:
        one += dark
    samples = [
        sensor.imager.expose(k, replace(image, signal=one), illuminance_lux, time, rng, unit_seed)
        for one in light
    ]
    return Capture(np.reshape(samples, (-1, len(mixing), k.height, k.width)), time)


def _wander(
    planes: list[np.ndarray], sigma_px: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """The planes, all displaced by one smooth random field."""
    height, width = planes[0].shape
    cells = rng.standard_normal((height // WANDER_CELL_PX + 2, width // WANDER_CELL_PX + 2, 2), f32)
    field = cv2.resize(cells, (width, height), interpolation=cv2.INTER_LINEAR)
    field = field * f32(1.5 * sigma_px)  # blending keeps 2/3 of the standard deviation
    x = field[..., 0] + np.arange(width, dtype=f32)
    y = field[..., 1] + np.arange(height, dtype=f32)[:, None]
    maps = cv2.convertMaps(x, y, cv2.CV_16SC2)
    return [cv2.remap(p, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for p in planes]


def _meter(
    sensor: TimeOfFlight, light: list[np.ndarray], albedo: np.ndarray, illuminance_lux: float
) -> float:
    """The exposure, in ms, that brings the highlights to their level, and the shadows if it can."""
    imager, shutter = sensor.imager, sensor.shutter
    metered = np.s_[::METERING_STRIDE, ::METERING_STRIDE]
    rate = np.max([one[metered] for one in light], axis=0) * imager.sensitivity
    rate += albedo[metered] * imager.ambient_sensitivity * illuminance_lux
    dark, bright = np.quantile(rate, [SHADOW_QUANTILE, HIGHLIGHT_QUANTILE]).tolist()
    lifted = min(shutter.shadows * bright / max(dark, 1e-9), HIGHLIGHT_CEILING)
    level = max(shutter.highlights, lifted) * imager.full_well
    brightest = max(bright, level / shutter.max_ms)
    return max(level / brightest, shutter.min_ms)
