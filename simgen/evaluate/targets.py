"""The published figures that each camera must meet, and how each is measured. All are in mm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from simgen.errors import SimgenError
from simgen.evaluate.bench import Bench
from simgen.evaluate.published import D405_USER, INTEL, KHOSHELHAM, NGUYEN, Curve

Role = Literal["fitted", "given", "check"]
"""A number was tuned to meet it; it follows from a published setting; or it was not used."""

NOISE_TOLERANCE = 0.3
LIMIT_TOLERANCE = 0.1


@dataclass(frozen=True)
class Goal:
    published: str
    tolerance: str
    low: float
    high: float


@dataclass(frozen=True)
class Target:
    scene: str
    quantity: str
    measure: Callable[[Bench], float]
    goal: Goal
    role: Role
    source: str


def _within(published: float, share: float) -> Goal:
    return Goal(f"{published:g}", f"±{share:.0%}", published * (1 - share), published * (1 + share))


def _wall(z: float, angle_deg: float = 0) -> str:
    return f"wall {z:g} m" + (f", {angle_deg:g}°" if angle_deg else "")


def _rms(z: float, angle_deg: float, published: float, role: Role, source: str) -> Target:
    return Target(
        _wall(z, angle_deg),
        "plane-fit RMS",
        lambda bench: bench.wall(z, angle_deg).plane_fit_rms_mm,
        _within(published, NOISE_TOLERANCE),
        role,
        source,
    )


def _between(z: float, lower: Curve, upper: Curve, source: str) -> Target:
    """Where two sources differ by more than the tolerance."""
    low, high = lower.noise_mm(z, 0), upper.noise_mm(z, 0)
    goal = Goal(f"{low:.3g}, {high:.3g}", "between", low, high)
    return Target(
        _wall(z), "plane-fit RMS", lambda b: b.wall(z).plane_fit_rms_mm, goal, "check", source
    )


def _accuracy(z: float, most: float) -> Target:
    return Target(
        _wall(z),
        "mean absolute error",
        lambda bench: bench.wall(z).absolute_error_mm,
        Goal(f"{most:g}", "at most", 0, most),
        "check",
        "Intel's datasheets",
    )


def _nearest(published: float, role: Role, source: str) -> Target:
    goal = _within(published, LIMIT_TOLERANCE)
    return Target(
        "nearing wall", "nearest depth", lambda b: 1000 * b.nearest_distance(), goal, role, source
    )


def _step(z: float, published: float) -> Target:
    goal = _within(published, LIMIT_TOLERANCE)
    return Target(
        _wall(z), "depth step", lambda b: 1000 * b.depth_step(z), goal, "given", "Khoshelham 2012"
    )


def _disparity_pixel(z: float, published: float) -> Target:
    def measure(bench: Bench) -> float:
        # The calibrated unit searched nearer than the rated range, which the profile searches.
        nearer = _in_mode(bench, stereo={"first_disparity": -100})
        sensor: Any = nearer.profile.sensor
        return 1000 * nearer.depth_step(z) * sensor.stereo.subpixel_steps

    goal = _within(published, LIMIT_TOLERANCE)
    return Target(_wall(z), "depth a disparity", measure, goal, "given", "one unit's calibration")


def _fast_mode_wrap(bench: Bench) -> float:
    wave, shutter = {"frequencies_mhz": (60.24,)}, {"max_ms": 0.5}
    return 1000 * _in_mode(bench, continuous_wave=wave, shutter=shutter).wrap_distance(3)


def _in_mode(bench: Bench, **changes: Mapping[str, Any]) -> Bench:
    """A bench for the same camera, with some keys in sections of its sensor changed."""
    profile, sections = bench.profile, {}
    for name, values in changes.items():
        section = getattr(profile.sensor, name, None)
        if not isinstance(section, BaseModel):
            raise SimgenError(
                f"the {profile.name}'s targets need a `{name}:` section, which this profile "
                "lacks. If it is another camera, give it another name"
            )
        sections[name] = section.model_copy(update=values)
    assert profile.sensor
    return Bench(profile.model_copy(update={"sensor": profile.sensor.model_copy(update=sections)}))


_STRUCTURED_LIGHT = (
    _rms(1, 45, 2.0, "check", "Nguyen 2012"),
    _rms(2.8, 10, 12, "fitted", "Nguyen 2012"),
    _between(0.5, KHOSHELHAM, NGUYEN, "Khoshelham, Nguyen"),
    _between(1, KHOSHELHAM, NGUYEN, "Khoshelham, Nguyen"),
    _step(1, 2.85),
    _step(2, 11.4),
)


TARGETS: dict[str, tuple[Target, ...]] = {
    "d405": (
        _accuracy(0.2, 2.8),
        _accuracy(0.5, 10),
        _rms(0.2, 0, 0.27, "check", "Intel, 0.08 px"),
        _rms(0.3, 0, 0.62, "fitted", "Intel, 0.08 px"),
        _rms(0.5, 0, 1.71, "check", "Intel, 0.08 px"),
        _between(0.15, INTEL, D405_USER, "Intel, a user on wood"),
        _nearest(100, "given", "DigiKey's forum"),
    ),
    "r200": (
        _rms(1, 0, 2.0, "fitted", "Keselman 2017"),
        _rms(2, 0, 8.1, "fitted", "Keselman 2017"),
        _nearest(720, "given", "librealsense"),
    ),
    "ensenso": (_disparity_pixel(0.292, 0.830), _disparity_pixel(0.53, 2.732)),
    "xtion": _STRUCTURED_LIGHT,
    "astra": _STRUCTURED_LIGHT,
    "kinect2": (
        _rms(1, 0, 1.3, "fitted", "Fankhauser 2015"),
        _rms(2, 0, 1.7, "fitted", "Fankhauser 2015"),
        _rms(3, 0, 2.7, "fitted", "Fankhauser 2015"),
        _rms(1, 75, 3.8, "fitted", "Fankhauser 2015"),
        Target(
            "edge 1 m",
            "lateral RMS",
            lambda bench: 1000 * bench.lateral_noise(1),
            _within(1.6, NOISE_TOLERANCE),
            "check",
            "Fankhauser 2015",
        ),
    ),
    "pico_flexx": (
        _rms(0.5, 0, 2.0, "fitted", "Cai 2024, flexx2"),
        _rms(1, 0, 2.1, "check", "Cai 2024, flexx2"),
        _rms(2, 0, 3.3, "fitted", "Cai 2024, flexx2"),
        Target(
            "wall 3 m, 45 fps",
            "wrap distance",
            _fast_mode_wrap,
            _within(2490, LIMIT_TOLERANCE),
            "given",
            "pmd's Royale",
        ),
    ),
}
"""By the name in a camera's profile. Nothing that can be trusted was found for the Basler."""

STAND_INS = {"xtion": "the first Kinect", "astra": "the first Kinect", "pico_flexx": "the flexx2"}
"""The camera on which the published noise was measured, where it is another."""

NOT_CHECKED = (
    "The camera models were validated on flat, matte targets at most. Their holes and errors on "
    "metal follow from the simulated light, and have not been checked against real frames."
)
