"""The second eye and the matcher of a stereo camera, passive or active."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator, model_validator

from simgen.geometry import Intrinsics
from simgen.sensors.depth_sensor import Baseline
from simgen.settings_file import Section

MatchCost = Annotated[int, Field(ge=0, le=100)]
WindowSide = Annotated[int, Field(ge=3, le=31)]


class Stereo(Section):
    """See docs/camera-profiles.md."""

    baseline: Baseline
    disparities: Annotated[int, Field(ge=8, le=256)]
    published_nearest: tuple[tuple[PositiveFloat, PositiveFloat], ...] = ()
    """Pairs of a mode's focal length in pixels and the maker's nearest z for it, in metres."""
    subpixel_steps: Annotated[int, Field(ge=1, le=128)]
    step_penalty: MatchCost
    jump_penalty: MatchCost
    uniqueness: MatchCost
    left_right_px: Annotated[int, Field(ge=0, le=128)]
    min_correlation: Annotated[float, Field(gt=0, lt=1)]
    window_px: tuple[WindowSide, WindowSide]
    min_region_px: NonNegativeInt = 0
    """Islands of depth with no more pixels than this are removed."""

    @field_validator("window_px")
    @classmethod
    def _centred(cls, sides: tuple[int, int]) -> tuple[int, int]:
        if not all(side % 2 for side in sides):
            raise ValueError("both sides must be odd")
        return sides

    @property
    def start_px(self) -> int:
        """The left eye's column less the right eye's, where the search starts."""
        return 0

    @property
    def first_parallax_px(self) -> float:
        """f·baseline/z there."""
        return 0

    def nearest(self, k: Intrinsics) -> float:
        """The least z, in metres, for a left eye with these intrinsics.

        That is where the search ends, as a match at the last disparity is no peak, or the maker's
        figure if that is farther. Between modes, its ratio to the focal length is interpolated.
        """
        searched = k.fx * self.baseline / (self.first_parallax_px + self.disparities - 2)
        if not self.published_nearest:
            return searched
        focal_px, z = np.transpose(sorted(self.published_nearest))
        return max(searched, k.fx * float(np.interp(k.fx, focal_px, z / focal_px)))

    def farthest(self, k: Intrinsics) -> float:
        """The greatest z, in metres. Unless it is at infinity, the first disparity is no peak."""
        if self.first_parallax_px <= 0:
            return math.inf
        return k.fx * self.baseline / (self.first_parallax_px + 1)


class ShiftedStereo(Stereo):
    """For eyes that may turn inwards, and a search that need not start at infinity.

    A disparity is the left eye's column less the right eye's: f·baseline/z − `principal_shift_px`.
    """

    principal_shift_px: Annotated[float, Field(ge=0, le=4096)] = 0
    """How much greater the right eye's cx is. Rectifying eyes that turn inwards leaves this."""
    first_disparity: Annotated[int, Field(ge=-4096, le=4096)] = 0

    @model_validator(mode="after")
    def _in_front(self) -> Self:
        if self.first_parallax_px <= -1:
            raise ValueError(
                "the search starts beyond infinity: first_disparity must be at least "
                f"{math.floor(-self.principal_shift_px)}"
            )
        return self

    @property
    def start_px(self) -> int:
        return self.first_disparity

    @property
    def first_parallax_px(self) -> float:
        return self.first_disparity + self.principal_shift_px

    def scaled(self, factor: float) -> Self:
        """For images that are `factor` times as wide. The search starts no nearer than it did."""
        shift_px = self.principal_shift_px * factor
        first_parallax_px = max((self.first_parallax_px + 1) * factor - 1, 0)
        changes = {
            "principal_shift_px": shift_px,
            "first_disparity": math.floor(round(first_parallax_px - shift_px, 6)),
            "min_region_px": round(self.min_region_px * factor**2),
        }
        return self.model_copy(update=changes)
