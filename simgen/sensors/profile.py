"""Camera profiles: the numbers that describe one camera, read from YAML."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_validator,
    model_validator,
)

from simgen.errors import SimgenError, unknown_name
from simgen.geometry import Intrinsics, rigid
from simgen.settings_file import parse_yaml, validate
from simgen.storage import CAMERA_PROFILES

MIN_SIZE_PX = 16

Share = Annotated[float, Field(ge=0, le=1)]
Response = Annotated[float, Field(gt=0, le=1)]
MatchCost = Annotated[int, Field(ge=0, le=100)]
WindowSide = Annotated[int, Field(ge=3, le=31)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Imager(_Section):
    """A lens and a Bayer sensor. Charges are in electrons."""

    blur_px: Annotated[float, Field(ge=0, le=0.8)]
    vignetting: Annotated[float, Field(ge=0, lt=1)]
    sensitivity: PositiveFloat
    channel_response: tuple[Response, Response, Response]
    full_well: PositiveFloat
    read_noise: NonNegativeFloat
    gain_pattern: Share
    dark_pattern: NonNegativeFloat
    bits: Annotated[int, Field(ge=8, le=12)]

    def binned(self, pixels: float) -> "Imager":
        """The imager whose every pixel is the sum of this many of ours."""
        return self.model_copy(
            update={
                "sensitivity": self.sensitivity * pixels,
                "full_well": self.full_well * pixels,
                "read_noise": self.read_noise * pixels**0.5,
                "dark_pattern": self.dark_pattern * pixels**0.5,
                "gain_pattern": self.gain_pattern / pixels**0.5,
            }
        )


class AutoExposure(_Section):
    """What the exposure control aims for, and its limits."""

    target: Annotated[float, Field(gt=0, lt=1)]
    min_ms: PositiveFloat
    max_ms: PositiveFloat
    max_gain: Annotated[float, Field(ge=1)]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_ms > self.max_ms:
            raise ValueError("min_ms must not be above max_ms")
        return self


class ColourProcessing(_Section):
    """What the camera does to turn a mosaic into a picture."""

    gamma: Annotated[float, Field(gt=1, le=4)]
    toe: Annotated[float, Field(gt=0, le=0.2)]
    denoising: Share
    sharpening: NonNegativeFloat


class Stereo(_Section):
    """The second eye and the matcher."""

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


class CameraProfile(_Section):
    """One camera. docs/cameras.md explains the keys."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
    """Also names folders of the output."""
    description: str
    technology: Literal["passive_stereo"]
    intrinsics: Intrinsics
    """Of the left eye, which is also the colour camera. Both eyes are rectified to it."""
    depth_unit: PositiveFloat
    """Metres."""
    rated_range: tuple[PositiveFloat, PositiveFloat]
    """The nearest and farthest z that the maker recommends, in metres. Not a cut-off."""
    imager: Imager
    exposure: AutoExposure
    colour: ColourProcessing
    stereo: Stereo

    @field_validator("intrinsics")
    @classmethod
    def _usable(cls, k: Intrinsics) -> Intrinsics:
        if min(k.width, k.height) < MIN_SIZE_PX:
            raise ValueError(f"width and height must be at least {MIN_SIZE_PX}")
        if min(k.fx, k.fy) <= 0 or not np.isfinite(astuple(k)).all():
            raise ValueError("fx and fy must be positive, and every number finite")
        return k

    @field_validator("rated_range")
    @classmethod
    def _ordered(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if limits[0] >= limits[1]:
            raise ValueError("give the nearest distance, then the farthest")
        return limits

    @property
    def eyes(self) -> tuple[np.ndarray, ...]:
        """`T_camera_eye` of each eye, left first."""
        return rigid(), rigid(translation=(self.stereo.baseline, 0, 0))

    @property
    def min_distance(self) -> float:
        """The z, in metres, where the search ends. A match at the last disparity is no peak."""
        return self.intrinsics.fx * self.stereo.baseline / (self.stereo.disparities - 2)

    def at_resolution(self, width: int, height: int) -> "CameraProfile":
        """The same view with fewer pixels, each of which gathers more light."""
        k = self.intrinsics
        if not (MIN_SIZE_PX <= width <= k.width and MIN_SIZE_PX <= height <= k.height):
            raise SimgenError(
                f"the {self.name} cannot give {width}×{height} pixels. Choose a size from "
                f"{MIN_SIZE_PX}×{MIN_SIZE_PX} to {k.width}×{k.height}"
            )
        imager = self.imager.binned(k.width * k.height / (width * height))
        return self.model_copy(update={"intrinsics": k.resized(width, height), "imager": imager})


def bundled_profiles() -> list[str]:
    """The names of the cameras that come with simgen."""
    return sorted(path.stem for path in CAMERA_PROFILES.glob("*.yaml"))


def load_profile(name_or_path: str) -> CameraProfile:
    """The bundled camera of this name, or the one in this YAML file."""
    path = Path(name_or_path)
    if name_or_path in bundled_profiles():
        path = CAMERA_PROFILES / f"{name_or_path}.yaml"
    elif not path.suffix and not path.is_file():
        message = unknown_name("camera", name_or_path, bundled_profiles())
        raise SimgenError(f"{message}, or give the path of a profile")
    return validate(CameraProfile, parse_yaml(path), f"the camera profile {path}")
