"""How a time-of-flight camera codes range into raw samples.

Every modulation is a list of shots. A shot's samples reduce, linearly, to a pair of numbers, so
only that pair is traced for it, and the pair gives an amplitude and a share of the shot's span.
"""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from simgen.settings_file import Section

LIGHT_SPEED = 299_792_458.0
MAX_WRAPS = 64


class ContinuousWave(Section):
    """Light that flickers at up to three frequencies, each sampled at evenly spaced phases."""

    frequencies_mhz: Annotated[
        tuple[Annotated[float, Field(ge=1, le=400)], ...], Field(min_length=1, max_length=3)
    ]
    phase_steps: Annotated[int, Field(ge=3, le=8)]
    contrast: Annotated[float, Field(gt=0, le=1)]
    """A sample's swing about its mean, as a share of that mean."""
    harmonics: Annotated[
        tuple[Annotated[float, Field(ge=-0.12, le=0.12)], ...], Field(max_length=8)
    ]
    """Of the correlation of light and shutter, from the second up, relative to the first."""

    @field_validator("frequencies_mhz")
    @classmethod
    def _commensurate(cls, frequencies: tuple[float, ...]) -> tuple[float, ...]:
        if max(frequencies) / _common_mhz(frequencies) > MAX_WRAPS:
            raise ValueError(
                f"they must be whole multiples, at most {MAX_WRAPS}, of one frequency, "
                "as 80.32 and 60.24 are of 20.08"
            )
        return frequencies

    @model_validator(mode="after")
    def _readable(self) -> Self:
        turns = np.unwrap(self.read(*self.pair(np.linspace(0, 1, 512))), period=1)
        if np.diff(turns).min() <= 0:
            raise ValueError("with these harmonics two ranges give one phase. Make them smaller")
        return self

    @property
    def spans(self) -> np.ndarray:
        """(shots,) the range, in metres, at which each shot wraps."""
        return LIGHT_SPEED / 2e6 / np.array(self.frequencies_mhz)

    @property
    def span(self) -> float:
        """The range at which all wrap together."""
        return LIGHT_SPEED / 2e6 / _common_mhz(self.frequencies_mhz)

    @property
    def mixing(self) -> np.ndarray:
        """(samples, 3): the light of each sample, from all the light and the shot's pair."""
        swing = self.contrast * self._steps.T
        return np.column_stack([np.ones(self.phase_steps), swing]) / 2

    @property
    def unmixing(self) -> np.ndarray:
        """(2, samples): the pair from the samples. Ambient light cancels."""
        return self._steps * 2 / self.phase_steps

    @property
    def _steps(self) -> np.ndarray:
        delays = 2 * np.pi * np.arange(self.phase_steps) / self.phase_steps
        return np.array([np.cos(delays), np.sin(delays)])

    def pair(self, share: np.ndarray) -> np.ndarray:
        """(2, n) for unit light from these shares of a span. Harmonics alias into it."""
        lag = 2 * np.pi * (share - np.arange(self.phase_steps)[:, None] / self.phase_steps)
        terms = enumerate((1, *self.harmonics), start=1)
        return self.unmixing @ sum(size * np.cos(order * lag) for order, size in terms)

    @staticmethod
    def read(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The share of the span, from 0 to 1, that an ideal camera reads from a pair."""
        turns = np.arctan2(b, a) / (2 * math.pi)
        return turns - np.floor(turns)

    @staticmethod
    def amplitude(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.sqrt(a * a + b * b)


class Pulsed(Section):
    """A pulse whose echo is split between two gates, and a third exposure without the pulse."""

    pulse_ns: Annotated[float, Field(ge=5, le=1000)]
    """The length of the pulse and of each gate."""
    edge: Annotated[float, Field(gt=0, le=0.5)]
    """The time that the pulse takes to rise or fall, as a share of its length."""

    @property
    def spans(self) -> np.ndarray:
        return np.array([self.span])

    @property
    def span(self) -> float:
        """The range, in metres, at which the echo leaves the first gate."""
        return LIGHT_SPEED * self.pulse_ns * 1e-9 / 2

    @property
    def mixing(self) -> np.ndarray:
        return np.array([[0.0, 1, 0], [0, 0, 1], [0, 0, 0]])

    @property
    def unmixing(self) -> np.ndarray:
        return np.array([[1.0, 0, -1], [0, 1, -1]])

    def pair(self, share: np.ndarray) -> np.ndarray:
        """(2, n): how much of an echo from these shares of the span falls in each gate."""
        lag = share[:, None] + self.edge * np.linspace(-0.5, 0.5, 65)
        return np.array([np.maximum(1 - abs(lag - gate), 0).mean(axis=1) for gate in (0, 1)])

    @staticmethod
    def read(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (b / np.maximum(a + b, 1e-9)).clip(0, 1)

    @staticmethod
    def amplitude(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.maximum(a + b, 0)


Modulation = ContinuousWave | Pulsed


def _common_mhz(frequencies: tuple[float, ...]) -> float:
    """The highest frequency that divides them all, to 1 Hz."""
    return math.gcd(*(round(f * 1e6) for f in frequencies)) / 1e6
