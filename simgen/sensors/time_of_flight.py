"""A time-of-flight camera, as a profile describes it. See docs/camera-profiles.md."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from simgen.geometry import rigid
from simgen.render.source import ActiveImage, ActiveView, Responses, Source
from simgen.sensors.depth_sensor import DepthSensor, Measurement
from simgen.sensors.infrared import MonoImager
from simgen.sensors.time_of_flight_modulation import ContinuousWave, Modulation, Pulsed
from simgen.setting_types import Share
from simgen.settings_file import Section

MAX_RANGE = 30.0
"""Metres. Light from further away is not traced."""
RANGE_BINS = 8192
SLIDE_SIDE = 256
SLIDE_MARGIN = 1.3
"""How much wider the beam is than the view, so that it covers the view from beside the lens."""
FINE_WIDTH = 512
"""Narrower images sample the table several times a pixel, so that its edges are mixed too."""


def _ascending(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if not points or any(a[0] >= b[0] for a, b in pairwise(points)):
        raise ValueError("give one or more [x, y] points, in order of rising x")
    return points


Curve = Annotated[tuple[tuple[NonNegativeFloat, PositiveFloat], ...], AfterValidator(_ascending)]
"""Points joined by straight lines, and level beyond the first and last."""


class Emitter(Section):
    wavelength_nm: Annotated[float, Field(ge=450, le=940)]
    position: tuple[float, float, float]
    """In the sensor's frame, in metres."""
    falloff: Annotated[float, Field(ge=0, le=12)]
    """The beam's intensity is the cosine of the angle off its axis, to this power."""


class Shutter(Section):
    """The exposure of each raw sample. Equal limits fix it."""

    min_ms: PositiveFloat
    max_ms: PositiveFloat
    highlights: Annotated[float, Field(gt=0, le=1)] = 0.7
    """The share of the full well that the brightest fiftieth of the pixels should reach."""
    shadows: Share = 0
    """The share that all but the darkest fifth should reach. To that end the highlights may rise,
    nearly to the full well."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_ms > self.max_ms:
            raise ValueError("min_ms must not be above max_ms")
        return self


class Smoothing(Section):
    """A 3×3 bilateral filter on each shot's pair.

    Two pixels differ by (1 − cos) / 2 of the angle between their pairs.
    """

    sharpness: NonNegativeFloat
    """A neighbour's weight is exp(−sharpness × difference)."""
    max_difference: PositiveFloat = 8
    """A pixel whose eight differences add up to more is dropped."""


class Confidence(Section):
    """What a pixel must pass to have depth. Amplitudes are in counts."""

    min_amplitude: PositiveFloat
    """In every shot."""
    min_total_amplitude: NonNegativeFloat = 0
    max_amplitude_mismatch: Share = 1
    """By how much the weakest shot may fall short of the strongest."""
    max_phase_mismatch: Curve = ((0, 10),)
    """By amplitude: how far, in radians, the shots' phases may lie from those of one range."""


class EdgeFilter(Section):
    """Drops a pixel that exceeds all four limits among its eight neighbours. In metres."""

    nearer: NonNegativeFloat
    """The gap to the nearest of them."""
    farther: NonNegativeFloat
    """The gap to the farthest."""
    either: NonNegativeFloat
    """The larger of those two."""
    contrast: NonNegativeFloat = 0
    """The standard deviation of their amplitudes, over the mean."""
    scale: Curve = ((0, 1),)
    """By z: a factor on the three gaps."""


class TimeOfFlight(DepthSensor):
    continuous_wave: ContinuousWave | None = None
    pulsed: Pulsed | None = None
    emitter: Emitter
    imager: MonoImager
    shutter: Shutter
    lateral_noise_px: Annotated[float, Field(ge=0, le=2)]
    """The standard deviation of where a pixel looks, along each axis."""
    calibration: Share
    """How much of the waveform's range error the factory's table removes."""
    smoothing: Smoothing
    confidence: Confidence
    edge_filter: EdgeFilter
    cut_off: tuple[PositiveFloat, PositiveFloat]
    """The nearest and farthest z, in metres, that the decoder lets through."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.continuous_wave is None) == (self.pulsed is None):
            raise ValueError("give either continuous_wave or pulsed")
        if self.limits[0] >= self.limits[1]:
            raise ValueError(
                "cut_off must start before it ends, and before the range wraps at "
                f"{self.modulation.span:.3g} m"
            )
        if np.linalg.norm(self.emitter.position) >= self.cut_off[0]:
            raise ValueError("emitter.position, in metres, must be nearer than cut_off")
        return self

    @property
    def modulation(self) -> Modulation:
        modulation = self.continuous_wave or self.pulsed
        assert modulation is not None
        return modulation

    @property
    def limits(self) -> tuple[float, float]:
        return self.cut_off[0], min(self.cut_off[1], self.modulation.span, MAX_RANGE)

    def at_resolution(self, width: int, height: int) -> "TimeOfFlight":
        lateral = self.lateral_noise_px * width / self.intrinsics.width
        return self._resized(width, height, self.imager, lateral_noise_px=lateral)

    def views(self, unit_seed: int) -> tuple[ActiveView, ...]:
        return (_view(self),)

    def measure(
        self,
        images: Sequence[ActiveImage],
        illuminance_lux: float,
        rng: np.random.Generator,
        unit_seed: int,
    ) -> Measurement:
        # Here, so that reading a profile needs neither OpenCV nor Numba.
        from simgen.sensors.time_of_flight_capture import capture
        from simgen.sensors.time_of_flight_decoding import decode

        (image,) = images
        return decode(self, capture(self, image, illuminance_lux, rng, unit_seed))


@cache
def _view(sensor: TimeOfFlight) -> ActiveView:
    k, emitter, modulation = sensor.intrinsics, sensor.emitter, sensor.modulation
    half_x = SLIDE_MARGIN * max(k.cx, k.width - k.cx) / k.fx
    half_y = SLIDE_MARGIN * max(k.cy, k.height - k.cy) / k.fy
    across = (np.arange(SLIDE_SIDE) + 0.5) * 2 / SLIDE_SIDE - 1
    cosine = (1 + (half_x * across) ** 2 + (half_y * across[:, None]) ** 2) ** -0.5
    slide = np.rint(255 * cosine**emitter.falloff).astype(np.uint8)
    source = Source(
        rigid(translation=emitter.position), emitter.wavelength_nm, slide, (half_x, half_y)
    )
    ranges = np.linspace(0, MAX_RANGE, RANGE_BINS)
    pairs = np.concatenate([modulation.pair(ranges / span) for span in modulation.spans])
    responses = Responses(np.ascontiguousarray(pairs.T, np.float32), MAX_RANGE)
    return ActiveView(k, rigid(), source, responses, grid=1 + (k.width < FINE_WIDTH))
