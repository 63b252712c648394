"""The YCB-M paper's findings on which cameras give the smoothest depth of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

from simgen.evaluate.bench import Bench

DISTANCE = 1.0
VIEWS = {
    "written, 0°": (0, True),
    "written, 45°": (45, True),
    "own, 0°": (0, False),
    "own, 45°": (45, False),
}
"""The camera's tilt from straight down, and whether depth is registered to colour."""

_YCB_M = ("astra", "basler_tof", "ensenso", "kinect2", "pico_flexx", "r200", "xtion")
# Each finding, with the pairs (smoother, rougher) that it stands for.
_FINDINGS = {
    "Ensenso is the smoothest": [("ensenso", c) for c in _YCB_M if c != "ensenso"],
    "Basler is the roughest": [(c, "basler_tof") for c in _YCB_M if c != "basler_tof"],
    "R200 is rougher than Xtion": [("xtion", "r200")],
    "Kinect2 is rougher than Xtion": [("xtion", "kinect2")],
}


@dataclass(frozen=True)
class Finding:
    claim: str
    holds: dict[str, bool]
    """By view."""


def table_roughness_mm(bench: Bench) -> dict[str, float]:
    """By view; NaN for a camera that does not see the table from there."""
    return {name: 1000 * bench.table_roughness(DISTANCE, *view) for name, view in VIEWS.items()}


def findings(roughness: Mapping[str, Mapping[str, float]]) -> list[Finding]:
    """Those whose cameras are all in `roughness`, which is by camera and then by view."""
    return [
        Finding(claim, {v: all(roughness[a][v] < roughness[b][v] for a, b in pairs) for v in VIEWS})
        for claim, pairs in _FINDINGS.items()
        if all(camera in roughness for pair in pairs for camera in pair)
    ]
