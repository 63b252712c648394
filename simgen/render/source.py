"""What a camera with its own light asks of the scene, and what comes back."""

from dataclasses import dataclass

import numpy as np

from simgen.geometry import Intrinsics


@dataclass(frozen=True, eq=False)
class Source:
    """A point of light that throws a slide, as a projector or a flood lamp does."""

    T_sensor_source: np.ndarray
    """It shines along its own z."""
    wavelength_nm: float
    """From 450 to 940."""
    slide: np.ndarray
    """(N, N) uint8, with N a power of two: the intensity in each direction, 255 for full.

    A direction (x, y, 1) goes through column N (1 + x / half_size[0]) / 2 − 0.5, and likewise for
    rows. Directly lit matte surfaces look it up once a pixel, so blur it to a pixel's size.
    """
    half_size: tuple[float, float]
    """The tangents of half its field of view, across and down. Beyond that it is dark."""


@dataclass(frozen=True, eq=False)
class Responses:
    """How C measurements each weigh light by the time that it took, as a ToF pixel's do."""

    weights: np.ndarray
    """(bins, C) float32 with C at most 6, at ranges evenly spread from 0 to `max_range` inclusive.

    A range is half the length of a path from source to eye. Values are blended linearly.
    """
    max_range: float
    """Metres. Light from further away is dropped."""


@dataclass(frozen=True, eq=False)
class ActiveView:
    """One eye looking at the light of one source. Keep it: its maps are uploaded once."""

    intrinsics: Intrinsics
    T_sensor_eye: np.ndarray
    source: Source
    responses: Responses | None = None
    grid: int = 1
    """The table and room are sampled on a grid of this side in each pixel; parts always finely."""


@dataclass(frozen=True, eq=False)
class ActiveImage:
    """The source's light at one eye, after any number of bounces and without any sensor's noise."""

    signal: np.ndarray
    """(H, W) float32 radiance: 1 is a white matte wall, face-on at 1 m, under a full slide."""
    responses: np.ndarray
    """(H, W, C) float32: the signal, with each path weighed by the view's `Responses`, if any."""
    albedo: np.ndarray
    """(H, W) float32, of the first surface. Times the room's light, it estimates ambient light."""
