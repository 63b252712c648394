"""What is asked of a comparison beyond its scenes: distances, sweeps and the depth tolerance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from simgen.errors import SimgenError, unknown_name
from simgen.motion.paths import MAX_DISTANCE
from simgen.scene.materials import FINISHES
from simgen.setting_types import Count, Listed, Number, Unique, one_of
from simgen.settings_file import Section, validate

USUAL_SWEEPS: dict[str, tuple[Any, ...]] = {
    "distance": (0.3, 0.5, 0.9, 1.4),
    "finish": ("painted", "blasted", "ground", "polished"),
    "light": (50, 500, 5000),
}
MOST_SWEPT_VALUES = 20

_Distance = Annotated[Number, Field(gt=0, le=MAX_DISTANCE)]
_Lux = Annotated[Number, Field(ge=0.01, le=200_000)]
_Finish = Annotated[str, one_of("finish", [name for name in FINISHES if name != "textured"])]
_Few = Field(max_length=MOST_SWEPT_VALUES)


class Sweeps(Section):
    distance: Annotated[tuple[_Distance, ...], _Few, Listed, Unique] = ()
    finish: Annotated[tuple[_Finish, ...], _Few, Listed, Unique] = ()
    light: Annotated[tuple[_Lux, ...], _Few, Listed, Unique] = ()


@dataclass(frozen=True, eq=False)
class Condition:
    """The scenes as they are, or with one thing changed."""

    distances: Mapping[str, float] = field(default_factory=dict)
    """By camera, where it is fixed."""
    sweep: str | None = None
    value: Any = None


class Question(Section):
    distance: dict[str, _Distance]
    """By camera."""
    sweep: Sweeps
    sweep_scenes: Count
    tolerance_mm: Annotated[Number, Field(ge=0.01, le=1000)]

    def conditions(self, cameras: Sequence[str]) -> list[Condition]:
        """First the scenes as they are."""
        sweep, fixed = self.sweep, self.distance
        return [
            Condition(fixed),
            *(Condition(dict.fromkeys(cameras, d), "distance", d) for d in sorted(sweep.distance)),
            *(Condition(fixed, "finish", finish) for finish in sweep.finish),
            *(Condition(fixed, "light", lux) for lux in sorted(sweep.light)),
        ]


def read_question(
    cameras: Sequence[str],
    for_all: float | None,
    own: Mapping[str, Any],
    sweep: Mapping[str, Any] | Sequence[str] | str,
    sweep_scenes: int,
    tolerance_mm: float,
) -> Question:
    """Distances are `for_all` cameras, or a camera's `own`. A sweep of None takes usual values."""
    if len(cameras) < 2:
        raise SimgenError(
            "a comparison needs two cameras or more, as in --camera d405 --camera xtion. "
            "`simgen list cameras` shows them."
        )
    if strangers := [name for name in own if name not in cameras]:
        raise SimgenError(f"distance: {unknown_name('camera', strangers[0], cameras)}")
    if not isinstance(sweep, Mapping):
        sweep = dict.fromkeys([sweep] if isinstance(sweep, str) else sweep)
    given = {
        "distance": (dict.fromkeys(cameras, for_all) if for_all else {}) | dict(own),
        "sweep": {name: _values(name, values) for name, values in sweep.items()},
        "sweep_scenes": sweep_scenes,
        "tolerance_mm": tolerance_mm,
    }
    return validate(Question, given, "in the options")


def _values(name: str, given: Any) -> Any:
    return USUAL_SWEEPS.get(name) if given is None else np.atleast_1d(given).tolist()
