"""Published curves of depth noise. Each takes z in metres and an angle in radians, and gives mm.

All were read at second hand, in code and notes that quote the papers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Curve:
    source: str
    noise_mm: Callable[[float, float], float]
    distances: tuple[float, float]
    """Where it is said to hold."""
    has_angle: bool = False


def _slant(angle: float) -> float:
    return (angle / (math.pi / 2 - angle)) ** 2


NGUYEN = Curve(
    "Nguyen 2012, Kinect v1",
    lambda z, angle: 1.2 + 1.9 * (z - 0.4) ** 2 + 0.1 * _slant(angle) / z**0.5,
    (0.35, 3),
    has_angle=True,
)
KHOSHELHAM = Curve("Khoshelham 2012, Kinect v1", lambda z, _: 1.425 * z**2, (0.5, 5))
FANKHAUSER = Curve(
    "Fankhauser 2015",
    lambda z, angle: 1.5 - 0.5 * z + 0.3 * z**2 + 0.1 * z**1.5 * _slant(angle),
    (0.7, 3.1),
    has_angle=True,
)
CAI = Curve(
    "Cai 2024, flexx2",
    lambda z, angle: 2.362 - 1.041 * z + 0.753 * z**2 + 0.185 * z**2.7 * _slant(angle),
    (0.1, 2.4),
    has_angle=True,
)
# These two are 0.08 px of disparity, over the focal length times the baseline.
KESELMAN = Curve("Keselman 2017, 0.08 px", lambda z, _: 80 * z**2 / (560 * 0.07), (0.72, 4))
INTEL = Curve("Intel, 0.08 px", lambda z, _: 80 * z**2 / (647.52 * 0.018079), (0.1, 0.5))
D405_USER = Curve("A user's fit, on wood", lambda z, _: 22.8 * z**2, (0.1, 0.5))
# Its term for the angle was set by hand, and is left out.
AHN = Curve("Ahn 2019", lambda z, _: 1.063 + 0.7278 * z + 3.949 * z**2, (0.4, 2.1))

CURVES = {
    "d405": (INTEL, D405_USER),
    "d435": (AHN,),
    "r200": (KESELMAN,),
    "xtion": (NGUYEN, KHOSHELHAM),
    "astra": (NGUYEN, KHOSHELHAM),
    "kinect2": (FANKHAUSER,),
    "pico_flexx": (CAI,),
}
"""By the name in a camera's profile."""
