"""The second eye and the matcher of a stereo camera, passive or active."""

from typing import Annotated

from pydantic import Field, PositiveFloat, field_validator

from simgen.geometry import Intrinsics
from simgen.sensors.depth_sensor import Section

MatchCost = Annotated[int, Field(ge=0, le=100)]
WindowSide = Annotated[int, Field(ge=3, le=31)]


class Stereo(Section):
    """docs/stereo.md explains the keys."""

    baseline: PositiveFloat
    disparities: Annotated[int, Field(ge=8, le=128)]
    subpixel_steps: Annotated[int, Field(ge=1, le=256)]
    step_penalty: MatchCost
    jump_penalty: MatchCost
    uniqueness: MatchCost
    left_right_px: Annotated[int, Field(ge=0, le=128)]
    min_correlation: Annotated[float, Field(gt=0, lt=1)]
    window_px: tuple[WindowSide, WindowSide]

    @field_validator("window_px")
    @classmethod
    def _centred(cls, sides: tuple[int, int]) -> tuple[int, int]:
        if not all(side % 2 for side in sides):
            raise ValueError("both sides must be odd")
        return sides

    def nearest(self, k: Intrinsics) -> float:
        """The z, in metres, where the search ends for a left eye with these intrinsics."""
        return k.fx * self.baseline / (self.disparities - 2)
