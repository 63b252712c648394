"""One picture and one depth map from the light that reaches a camera. Safe to call from threads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from simgen.frame import RawImage
from simgen.render.source import ActiveImage
from simgen.seeds import stream
from simgen.sensors.colour import develop, ideal_colour, ideal_grey
from simgen.sensors.depth_sensor import Measurement
from simgen.sensors.exposure import Exposure, choose_exposure
from simgen.sensors.imager import expose
from simgen.sensors.motion_blur import Motion, smear
from simgen.sensors.profile import MAX_DEPTH_COUNT, CameraProfile, ColourCamera, PassiveStereo
from simgen.sensors.registration import register
from simgen.sensors.stereo import stereo_depth

IDEAL_DEPTH_UNIT = 1e-4


@dataclass(frozen=True, eq=False)
class Capture:
    colour: np.ndarray
    """(H, W, 3) uint8 RGB; the channels are equal for a camera without colour."""
    depth: np.ndarray
    """(H, W) float32: z in metres, aligned with `colour`, in whole depth units; 0 for holes."""
    exposure_ms: float | None
    """Of `colour`. The ideal picture of a camera without colour has none."""
    raw: Mapping[str, RawImage] = field(default_factory=dict)


def capture(
    profile: CameraProfile,
    radiance: Sequence[np.ndarray],
    rng: np.random.Generator,
    unit_seed: int,
    exposure_ms: float | None = None,
    *,
    exposure_bias: float = 0,
    active: Sequence[ActiveImage] = (),
    illuminance_lux: float = 0,
    motion: Motion | None = None,
    keep_raw: bool = False,
) -> Capture:
    """What the camera gives for one (H, W, 3) float32 linear sRGB image an eye, in cd/m².

    A depth sensor also needs an `active` image for each of its views, and the room's light.
    `rng` draws this frame's noise, and `unit_seed` the fixed patterns of one physical camera.
    The colour's exposure is automatic unless `exposure_ms` is given, and `exposure_bias` stops
    brighter than the meter says.
    """
    if len(radiance) != len(profile.eyes):
        raise ValueError(f"the {profile.name} has {len(profile.eyes)} eyes, not {len(radiance)}")
    if isinstance(profile, ColourCamera):
        for light in radiance:
            _check(profile, light)
        exposure = choose_exposure(profile, radiance[0], exposure_ms, exposure_bias)
        mosaics = _photograph(profile, radiance, rng, unit_seed, exposure, motion)
        colour, exposure_ms = develop(profile, mosaics[0], exposure), exposure.time_ms
    if isinstance(profile, PassiveStereo):
        pair = [colour, develop(profile, mosaics[1], exposure)] if keep_raw else []
        images = (
            RawImage(p, profile.intrinsics, T) for p, T in zip(pair, profile.eyes, strict=False)
        )
        raw = dict(zip(("left", "right"), images, strict=False))
        return Capture(colour, stereo_depth(profile, *mosaics), exposure_ms, raw)

    assert profile.sensor
    measured = profile.sensor.measure(active, illuminance_lux, rng, unit_seed)
    if not isinstance(profile, ColourCamera):
        assert measured.intensity is not None
        colour = cv2.cvtColor(measured.intensity, cv2.COLOR_GRAY2RGB)
        exposure_ms = measured.exposure_ms
    raw = _raw_images(profile, measured, unit_seed) if keep_raw else {}
    return Capture(colour, _reported_depth(profile, measured), exposure_ms, raw)


def ideal_capture(
    profile: CameraProfile,
    radiance: np.ndarray,
    exact_depth: np.ndarray,
    exposure_ms: float | None = None,
    exposure_bias: float = 0,
) -> Capture:
    """A picture without noise or blur from the camera's radiance, and depth in 0.1 mm steps."""
    _check(profile, radiance)
    counts = np.rint(exact_depth * np.float32(1 / IDEAL_DEPTH_UNIT))  # as clean depth is stored
    depth = (counts.astype(float) * IDEAL_DEPTH_UNIT).astype(np.float32)
    if not isinstance(profile, ColourCamera):
        return Capture(ideal_grey(radiance), depth, None)
    exposure = choose_exposure(profile, radiance, exposure_ms, exposure_bias)
    return Capture(ideal_colour(profile, radiance, exposure), depth, exposure.time_ms)


def _photograph(
    profile: ColourCamera,
    radiance: Sequence[np.ndarray],
    rng: np.random.Generator,
    unit_seed: int,
    exposure: Exposure,
    motion: Motion | None,
) -> list[np.ndarray]:
    """Each eye's mosaic."""
    k, mosaics = profile.intrinsics, []
    for eye, (light, T_camera_eye) in enumerate(zip(radiance, profile.eyes, strict=True)):
        if motion:
            light = smear(light, k, motion, exposure.time_ms, baseline=T_camera_eye[0, 3])
        mosaics.append(
            expose(profile.imager, k, light, exposure, rng, stream(unit_seed, "eye", eye))
        )
    return mosaics


def _reported_depth(profile: CameraProfile, measured: Measurement) -> np.ndarray:
    sensor, unit = profile.sensor, profile.depth_unit
    assert sensor
    depth = register(measured.depth, sensor.intrinsics, sensor.offset, profile.intrinsics)
    counts = np.rint(depth * np.float32(1 / unit))
    counts[counts > MAX_DEPTH_COUNT] = 0
    return counts * np.float32(unit)


def _raw_images(
    profile: CameraProfile, measured: Measurement, unit_seed: int
) -> dict[str, RawImage]:
    assert profile.sensor
    views = profile.sensor.views(unit_seed)
    if len(views) == 1:
        views *= len(measured.raw)
    return {
        name: RawImage(
            pixels,
            view.intrinsics.resized(*pixels.shape[::-1]),
            profile.T_camera_sensor @ view.T_sensor_eye,
        )
        for (name, pixels), view in zip(measured.raw.items(), views, strict=True)
    }


def _check(profile: CameraProfile, radiance: np.ndarray) -> None:
    """The kernels check no bounds, and would turn a NaN into a plausible pixel."""
    shape = (profile.intrinsics.height, profile.intrinsics.width, 3)
    if radiance.shape != shape or radiance.dtype != np.float32:
        raise ValueError(f"radiance must be {shape} float32, not {radiance.shape} {radiance.dtype}")
    if not np.isfinite(radiance).all():
        raise ValueError("radiance must be finite")
