"""A monochrome imager behind a band-pass filter: from a source's and the room's light to counts."""

from functools import lru_cache
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from simgen.geometry import Intrinsics
from simgen.render.source import ActiveImage
from simgen.seeds import stream
from simgen.sensors.binning import Binnable

f32 = np.float32


class MonoImager(Binnable):
    """A lens and a sensor, with the noise of EMVA 1288. Charges are in electrons."""

    sensitivity: PositiveFloat
    """Electrons per ms from a white wall at 1 m under a full slide: it holds the source's power."""
    ambient_sensitivity: NonNegativeFloat
    """Electrons per ms from a white wall, for each lux of the room's light."""
    blur_px: Annotated[float, Field(ge=0, le=5)]
    """Standard deviation of the lens's blur."""
    vignetting: Annotated[float, Field(ge=0, lt=1)]
    """Share of the light that is lost in the corners."""
    speckle: Annotated[float, Field(ge=0, le=1)]
    """Contrast of a laser's interference speckle, which differs from eye to eye; 0 for an LED."""
    full_well: PositiveFloat
    read_noise: NonNegativeFloat
    gain_pattern: Annotated[float, Field(ge=0, le=0.1)]
    """Fixed spread of the pixels' gains."""
    bits: Annotated[int, Field(ge=8, le=16)]

    @property
    def white(self) -> int:
        """The count of a saturated pixel."""
        return 2**self.bits - 1

    def expose(
        self,
        k: Intrinsics,
        image: ActiveImage,
        illuminance_lux: float,
        exposure_ms: float,
        rng: np.random.Generator,
        unit_seed: int,
        gain: float = 1.0,
    ) -> np.ndarray:
        """(H, W) uint16 counts, from 0 to `white`.

        `rng` draws this frame's noise, and `unit_seed` the fixed pattern: give each eye its own.
        """
        if image.signal.shape != (k.height, k.width) or not np.isfinite(image.signal).all():
            raise ValueError(f"the signal must be finite and of shape {k.height, k.width}")
        response = _response(k, self.vignetting, self.gain_pattern, unit_seed)
        own = image.signal * f32(self.sensitivity * exposure_ms)
        if self.blur_px:
            own = cv2.GaussianBlur(own, (0, 0), self.blur_px)
        own *= response
        charge = image.albedo * f32(self.ambient_sensitivity * illuminance_lux * exposure_ms)
        charge *= response
        charge += own
        # Speckle cannot darken a glint, many times brighter than the well, back into range.
        spread = np.minimum(own, f32(self.full_well), out=own)
        spread *= f32(self.speckle)
        spread *= spread
        spread += np.abs(charge)
        spread += f32(self.read_noise**2)
        charge += np.sqrt(spread, out=spread) * rng.standard_normal(charge.shape, f32)
        charge *= f32(gain * self.white / self.full_well)
        return np.rint(charge.clip(0, self.white, out=charge), out=charge).astype(np.uint16)


@lru_cache(maxsize=8)
def _response(k: Intrinsics, vignetting: float, gain_pattern: float, unit_seed: int) -> np.ndarray:
    """(H, W) float32: the share of the light that each pixel counts."""
    y, x = np.ogrid[: k.height, : k.width]
    off_axis = ((x - k.cx) / k.fx) ** 2 + ((y - k.cy) / k.fy) ** 2
    gains = stream(unit_seed, "pixel gains").normal(1, gain_pattern, off_axis.shape)
    return ((1 - vignetting * off_axis / off_axis.max()) * gains).astype(f32)
