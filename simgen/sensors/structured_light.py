"""Structured light: one infrared image of a fixed pattern of dots, matched to a stored one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from simgen.geometry import rigid
from simgen.render.source import ActiveImage, ActiveView, Source
from simgen.seeds import stream
from simgen.sensors.depth_sensor import Baseline, DepthSensor, Measurement
from simgen.sensors.infrared import MonoImager
from simgen.sensors.speckle import dot_slide
from simgen.settings_file import Section

MAX_DISPARITY = 250
_SLIDE_SIZE = 2048
_DOT_BLUR_PX = 0.4  # a pixel's own footprint, which the tracer leaves to the slide
_REFERENCE_LEVEL = 0.5  # of the full well, for the brightest dot when the reference is recorded


class DotProjector(Section):
    """A laser behind a diffractive element. Its axes are the imager's."""

    baseline: Baseline
    """Metres to the right of the imager."""
    wavelength_nm: Annotated[float, Field(ge=450, le=940)]
    field_deg: tuple[Annotated[float, Field(gt=1, lt=120)], Annotated[float, Field(gt=1, lt=120)]]
    """Across and down."""
    lit_share: Annotated[float, Field(gt=0, le=0.5)]
    """Dots for each pixel of the imager."""


class Correlator(Section):
    """The search, and the tests that a match must pass."""

    cut_off: tuple[PositiveFloat, PositiveFloat]
    """The nearest and farthest z that it searches, in metres."""
    subpixel_steps: Annotated[int, Field(ge=1, le=64)]
    reference_margin_px: Annotated[int, Field(ge=0, le=MAX_DISPARITY)]
    """The reference holds what the image's left edge sees up to this disparity, and no more."""
    min_correlation: Annotated[float, Field(gt=0, lt=1)]
    min_region_px: NonNegativeInt
    """An island of depth must be larger than this."""


class StructuredLight(DepthSensor):
    """The sensor's frame is the imager's. See docs/camera-profiles.md."""

    exposure_ms: PositiveFloat
    projector: DotProjector
    imager: MonoImager
    correlator: Correlator

    @model_validator(mode="after")
    def _searchable(self) -> Self:
        near, far = self.limits
        if near >= far:
            raise ValueError("correlator.cut_off: give the nearest distance, then the farthest")
        if self.focal_baseline / near > MAX_DISPARITY or self.focal_baseline / far < 1:
            raise ValueError(
                f"correlator.cut_off must lie between {self.focal_baseline / MAX_DISPARITY:.3g} "
                f"and {self.focal_baseline:.3g} m, which are disparities of {MAX_DISPARITY} and 1"
            )
        return self

    @property
    def focal_baseline(self) -> float:
        """z times its disparity, in metres times pixels."""
        return self.intrinsics.fx * self.projector.baseline

    @property
    def limits(self) -> tuple[float, float]:
        return self.correlator.cut_off

    def at_resolution(self, width: int, height: int) -> "StructuredLight":
        """The dots and the steps grow with the pixels; the limits stay."""
        margin = round(self.correlator.reference_margin_px * width / self.intrinsics.width)
        correlator = self.correlator.model_copy(update={"reference_margin_px": margin})
        return self._resized(width, height, self.imager, correlator=correlator)

    def views(self, unit_seed: int) -> tuple[ActiveView, ...]:
        return (_view(self, unit_seed),)

    def measure(
        self,
        images: Sequence[ActiveImage],
        illuminance_lux: float,
        rng: np.random.Generator,
        unit_seed: int,
    ) -> Measurement:
        # Imported here, so that reading a profile does not load Numba and OpenCV.
        from simgen.sensors.structured_light_matching import match_reference

        (image,) = images
        raw = self.imager.expose(
            self.intrinsics, image, illuminance_lux, self.exposure_ms, rng, unit_seed
        )
        near, far = self.limits
        search = (self.focal_baseline / far, self.focal_baseline / near)
        steps = match_reference(raw, _reference(self, unit_seed), search, self.correlator)
        per_step = np.float32(self.focal_baseline * self.correlator.subpixel_steps)
        depth = np.divide(per_step, steps, out=np.zeros(raw.shape, np.float32), where=steps > 0)
        return Measurement(depth, {"infrared": raw}, self.exposure_ms)


@lru_cache(maxsize=16)
def _view(sensor: StructuredLight, unit_seed: int) -> ActiveView:
    k, projector = sensor.intrinsics, sensor.projector
    across, down = np.tan(np.radians(projector.field_deg) / 2).tolist()
    cells = (round(2 * across * k.fx), round(2 * down * k.fy))
    rng = stream(unit_seed, "dots")
    slide = dot_slide(rng, _SLIDE_SIZE, cells, projector.lit_share, _DOT_BLUR_PX)
    T_sensor_source = rigid(translation=(projector.baseline, 0, 0))
    source = Source(T_sensor_source, projector.wavelength_nm, slide, (across, down))
    return ActiveView(k, rigid(), source)


@lru_cache(maxsize=16)
def _reference(sensor: StructuredLight, unit_seed: int) -> np.ndarray:
    """(H, margin + W) uint16: the imager's picture of a wall, shifted to a disparity of zero.

    It has a picture's noise, which is why some of a wall's error stays from frame to frame.
    """
    import cv2

    k, margin = sensor.intrinsics, sensor.correlator.reference_margin_px
    wide = replace(k, width=k.width + margin, cx=k.cx + margin)
    source = _view(sensor, unit_seed).source
    (across, down), half = source.half_size, _SLIDE_SIZE / 2
    to_slide = np.array([[half / across, 0, half - 0.5], [0, half / down, half - 0.5]])
    lit = cv2.warpAffine(
        source.slide / np.float32(255),
        to_slide @ np.linalg.inv(wide.matrix),
        (wide.width, wide.height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    wall = ActiveImage(lit, np.empty((*lit.shape, 0), np.float32), np.ones_like(lit))
    exposure_ms = _REFERENCE_LEVEL * sensor.imager.full_well / sensor.imager.sensitivity
    return sensor.imager.expose(wide, wall, 0, exposure_ms, stream(unit_seed, "wall"), unit_seed)
