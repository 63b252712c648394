"""Automatic exposure, metered from one frame alone."""

from dataclasses import dataclass

import numpy as np

from simgen.errors import SimgenError
from simgen.sensors.profile import ColourCamera

_METERED_ROWS = 120  # with as many columns in proportion: enough that a glint moves nothing
_TOLERANCE = 1e-4
_MAX_STEPS = 100


@dataclass(frozen=True)
class Exposure:
    time_ms: float
    gain: float


def choose_exposure(
    profile: ColourCamera, radiance: np.ndarray, exposure_ms: float | None = None, bias: float = 0
) -> Exposure:
    """The exposure for (H, W, 3) radiance in cd/m². A time that is given is used with no gain.

    The meter brings the mean of the clipped green signal to the target. That is continuous in the
    light, so a video does not flicker, and a glint counts for no more than a white patch. `bias`
    then lengthens the exposure by so many stops.
    """
    if exposure_ms is not None:
        if not 0 < exposure_ms < np.inf:
            raise SimgenError(
                f"exposure_ms is {exposure_ms}. Give a positive time, or leave it out"
            )
        return Exposure(float(exposure_ms), 1.0)
    limits, imager = profile.exposure, profile.imager
    stride = max(len(radiance) // _METERED_ROWS, 1)
    green = radiance[stride // 2 :: stride, stride // 2 :: stride, 1]
    level_per_ms = np.maximum(green, 0, dtype=float) * (imager.sensitivity / imager.full_well)
    longest = limits.max_ms * limits.max_gain
    amount = limits.min_ms  # time × gain; it only rises from here, since clipping only hides light
    for _ in range(_MAX_STEPS):
        level = float(np.minimum(level_per_ms * amount, 1).mean())
        if level >= limits.target * (1 - _TOLERANCE) or amount == longest:
            break
        amount = min(amount * limits.target / level, longest) if level > 0 else longest
    amount = min(max(amount * 2**bias, limits.min_ms), longest)
    time_ms = min(amount, limits.max_ms)
    return Exposure(time_ms, amount / time_ms)
