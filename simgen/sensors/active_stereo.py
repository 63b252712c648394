"""Active stereo: two monochrome eyes match the dots that a projector throws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from simgen.geometry import rigid
from simgen.render.source import ActiveImage, ActiveView, Source
from simgen.seeds import draw_seed, stream
from simgen.sensors.depth_sensor import DepthSensor, Measurement
from simgen.sensors.infrared import MonoImager
from simgen.sensors.profile import AutoExposure
from simgen.sensors.speckle import dot_slide
from simgen.sensors.stereo import depth_table, disparity_steps
from simgen.sensors.stereo_settings import ShiftedStereo
from simgen.settings_file import Section

_SLIDE_TEXELS = 1024
_METERED_ROWS = 120
_METERED_PERCENT = 98  # brighter pixels count as no brighter, so that glints do not dim the rest

FieldDegrees = Annotated[float, Field(ge=1, le=150)]
Cells = Annotated[int, Field(ge=8, le=_SLIDE_TEXELS // 2)]


class Projector(Section):
    """A fixed pattern: a grid of cells, some of them lit. It faces the way that the eyes do."""

    position: tuple[float, float, float]
    """In the left eye's frame, in metres."""
    wavelength_nm: Annotated[float, Field(ge=450, le=940)]
    field_deg: tuple[FieldDegrees, FieldDegrees]
    cells: tuple[Cells, Cells]
    lit_share: Annotated[float, Field(gt=0, lt=1)]
    blur_cells: Annotated[float, Field(ge=0, le=2)]
    """Standard deviation."""
    leak: Annotated[float, Field(ge=0, lt=1)]
    """The light between the dots, as a share of the brightest dot's."""

    def source(self, fx: float, fy: float, rng: np.random.Generator) -> Source:
        """With its slide averaged over a pixel of an eye that has these focal lengths."""
        across, down = np.tan(np.radians(self.field_deg) / 2).tolist()
        dots = dot_slide(rng, _SLIDE_TEXELS, self.cells, self.lit_share, self.blur_cells)
        sigma = _SLIDE_TEXELS / 2 / 12**0.5  # of a box as wide as half the slide
        dots = cv2.GaussianBlur(dots, (0, 0), sigma / (across * fx), sigmaY=sigma / (down * fy))
        slide = cv2.convertScaleAbs(dots, alpha=1 - self.leak, beta=255 * self.leak)
        return Source(rigid(translation=self.position), self.wavelength_nm, slide, (across, down))


class ActiveStereo(DepthSensor):
    """The sensor's frame is the rectified left eye's. See docs/camera-profiles.md."""

    projector: Projector
    imager: MonoImager
    exposure: AutoExposure
    stereo: ShiftedStereo

    @model_validator(mode="after")
    def _matchable(self) -> Self:
        if self.imager.bits > 12:
            raise ValueError("the matcher takes imager.bits of at most 12")
        near, far = self.limits
        if near >= far:
            raise ValueError(
                f"stereo.published_nearest gives {near:.3f} m, but the search ends at {far:.3f} m"
            )
        return self

    @property
    def limits(self) -> tuple[float, float]:
        return self.stereo.nearest(self.intrinsics), self.stereo.farthest(self.intrinsics)

    def at_resolution(self, width: int, height: int) -> Self:
        stereo = self.stereo.scaled(width / self.intrinsics.width)
        return self._resized(width, height, self.imager, stereo=stereo)

    def views(self, unit_seed: int) -> tuple[ActiveView, ...]:
        return _views(self, unit_seed)

    def measure(
        self,
        images: Sequence[ActiveImage],
        illuminance_lux: float,
        rng: np.random.Generator,
        unit_seed: int,
    ) -> Measurement:
        time_ms, gain = self._meter(images[0], illuminance_lux)
        raw = {
            eye: self.imager.expose(
                view.intrinsics,
                image,
                illuminance_lux,
                time_ms,
                rng,
                draw_seed(unit_seed, eye),
                gain,
            )
            for eye, view, image in zip(
                ("left", "right"), self.views(unit_seed), images, strict=True
            )
        }
        depths = depth_table(self.stereo, self.intrinsics).astype(np.float32)
        return Measurement(depths.take(disparity_steps(self.stereo, **raw)), raw, time_ms)

    def _meter(self, image: ActiveImage, illuminance_lux: float) -> tuple[float, float]:
        """The time in ms, and then the gain, that bring the mean count to the target."""
        imager, limits = self.imager, self.exposure
        grid = (slice(None, None, max(len(image.signal) // _METERED_ROWS, 1)),) * 2
        per_ms = imager.sensitivity * image.signal[grid].astype(float)
        per_ms += imager.ambient_sensitivity * illuminance_lux * image.albedo[grid]
        level = np.minimum(per_ms, np.percentile(per_ms, _METERED_PERCENT)).mean()
        wanted = limits.target * imager.full_well / level if level > 0 else np.inf
        amount = float(np.clip(wanted, limits.min_ms, limits.max_ms * limits.max_gain))
        time_ms = min(amount, limits.max_ms)
        return time_ms, amount / time_ms


@cache
def _views(sensor: ActiveStereo, unit_seed: int) -> tuple[ActiveView, ...]:
    k, stereo = sensor.intrinsics, sensor.stereo
    source = sensor.projector.source(k.fx, k.fy, stream(unit_seed, "dots"))
    right = replace(k, cx=k.cx + stereo.principal_shift_px)
    return (
        ActiveView(k, rigid(), source),
        ActiveView(right, rigid(translation=(stereo.baseline, 0, 0)), source),
    )
