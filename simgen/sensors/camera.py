"""One picture and one depth map from the light at a camera's eyes. Safe to call from threads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simgen.seeds import stream
from simgen.sensors.colour import develop, ideal_colour
from simgen.sensors.exposure import choose_exposure
from simgen.sensors.imager import expose
from simgen.sensors.profile import CameraProfile
from simgen.sensors.stereo import stereo_depth

IDEAL_DEPTH_UNIT = 1e-4


@dataclass(frozen=True, eq=False)
class Capture:
    colour: np.ndarray
    """(H, W, 3) uint8 RGB."""
    depth: np.ndarray
    """(H, W) float32: z in metres, rounded to the depth unit; 0 for holes."""
    exposure_ms: float


def capture(
    profile: CameraProfile,
    radiance: Sequence[np.ndarray],
    rng: np.random.Generator,
    unit_seed: int,
    exposure_ms: float | None = None,
) -> Capture:
    """What the camera gives for one (H, W, 3) float32 linear sRGB image an eye, in cd/m².

    `rng` draws this frame's noise, and `unit_seed` the fixed patterns of one physical camera.
    Exposure is automatic unless `exposure_ms` is given.
    """
    if len(radiance) != len(profile.eyes):
        raise ValueError(f"the {profile.name} has {len(profile.eyes)} eyes, not {len(radiance)}")
    for image in radiance:
        _check(profile, image)
    exposure = choose_exposure(profile, radiance[0], exposure_ms)
    left, right = (
        expose(
            profile.imager, profile.intrinsics, image, exposure, rng, stream(unit_seed, "eye", i)
        )
        for i, image in enumerate(radiance)
    )
    colour = develop(profile, left, exposure)
    return Capture(colour, stereo_depth(profile, left, right), exposure.time_ms)


def ideal_capture(
    profile: CameraProfile,
    radiance: np.ndarray,
    exact_depth: np.ndarray,
    exposure_ms: float | None = None,
) -> Capture:
    """Colour without noise or blur from the left eye's radiance, and depth in 0.1 mm steps."""
    _check(profile, radiance)
    exposure = choose_exposure(profile, radiance, exposure_ms)
    counts = np.rint(exact_depth * np.float32(1 / IDEAL_DEPTH_UNIT))  # as clean depth is stored
    depth = (counts.astype(float) * IDEAL_DEPTH_UNIT).astype(np.float32)
    return Capture(ideal_colour(profile, radiance, exposure), depth, exposure.time_ms)


def _check(profile: CameraProfile, radiance: np.ndarray) -> None:
    """The kernels check no bounds, and would turn a NaN into a plausible pixel."""
    shape = (profile.intrinsics.height, profile.intrinsics.width, 3)
    if radiance.shape != shape or radiance.dtype != np.float32:
        raise ValueError(f"radiance must be {shape} float32, not {radiance.shape} {radiance.dtype}")
    if not np.isfinite(radiance).all():
        raise ValueError("radiance must be finite")
