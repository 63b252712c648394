"""The numbers of a camera profile that a fit may change, and the search over them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from simgen.sensors.profile import CameraProfile, ColourCamera

_RESTRAINT = 0.005  # the cost of one whole step, so that a number without effect stays
_MOST_STEPS = 3


@dataclass(frozen=True)
class Knob:
    path: str
    """In the profile object, where `sensor` stands for its technology's section."""
    step: float
    """A factor."""
    least: float
    most: float

    def value(self, profile: CameraProfile) -> float:
        return reduce(getattr, self.path.split("."), profile)  # type: ignore[return-value]

    def key(self, profile: CameraProfile) -> str:
        """As a profile's file has it."""
        return self.path.replace("sensor.", f"{profile.technology}.")

    def turned(self, profile: CameraProfile, steps: float) -> float:
        old = self.value(profile)
        new = min(max(old * self.step**steps, min(self.least, old)), max(self.most, old))
        return old if not steps else round(new) if isinstance(old, int) else float(f"{new:.3g}")


_SPECKLE = Knob("sensor.imager.speckle", 1.4, 0.001, 0.8)
_DEPTH = {
    "structured_light": (Knob("sensor.correlator.min_correlation", 1.12, 0.2, 0.9), _SPECKLE),
    "active_stereo": (Knob("sensor.stereo.min_correlation", 1.25, 0.05, 0.9), _SPECKLE),
    "time_of_flight": (Knob("sensor.confidence.min_amplitude", 2, 0.01, 1e4), _SPECKLE),
    "passive_stereo": (
        Knob("stereo.min_correlation", 1.25, 0.05, 0.9),
        Knob("stereo.uniqueness", 1.3, 1, 100),
    ),
}
_COLOUR = (
    Knob("exposure.target", 1.4, 0.02, 0.8),
    Knob("imager.full_well", 2, 300, 1e6),
    Knob("colour.sharpening", 1.8, 0.05, 4),
)


def knobs_of(profile: CameraProfile) -> tuple[Knob, ...]:
    return (*(_COLOUR if isinstance(profile, ColourCamera) else ()), *_DEPTH[profile.technology])


def tuned(profile: CameraProfile, steps: Mapping[Knob, float]) -> CameraProfile:
    changed = profile
    for knob, count in steps.items():
        changed = _with(changed, knob.path.split("."), knob.turned(profile, count))
    return changed


def _with(section: Any, path: list[str], value: float) -> Any:
    key, *rest = path
    inner = _with(getattr(section, key), rest, value) if rest else value
    return section.model_copy(update={key: inner})


def search(profile: CameraProfile, cost: Callable[[CameraProfile], float]) -> CameraProfile:
    """Turn one number at a time for as long as that helps: by whole steps, and then by halves."""

    def restrained(steps: Mapping[Knob, float]) -> float:
        return cost(tuned(profile, steps)) + _RESTRAINT * math.fsum(n * n for n in steps.values())

    best = dict.fromkeys(knobs_of(profile), 0.0)
    least = restrained(best)
    for stride in (1, 0.5):
        for knob in knobs_of(profile):
            start = best[knob]
            for sign in (1, -1):
                for _ in range(_MOST_STEPS):
                    trial = best | {knob: best[knob] + sign * stride}
                    if (found := restrained(trial)) >= least:
                        break
                    best, least = trial, found
                if best[knob] != start:
                    break
    return tuned(profile, best)
