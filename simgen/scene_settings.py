"""The sections of a scene file that say what stands on which table, in which room."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from simgen.scene.materials import FINISHES, METALS
from simgen.setting_types import (
    Count,
    Integer,
    Listed,
    ListedOrNone,
    Name,
    NameOrPath,
    Number,
    Range,
    Share,
    one_of,
    within,
)
from simgen.settings_file import Section

LAYOUTS = {
    "single": "one part",
    "similar": "a group of similar shapes",
    "random": "about five parts, chosen at random",
    "clutter": "every part, in a heap",
    "fixed": "parts at the poses that the scene file gives",
}
MAX_PARTS = 2000
"""In one scene."""

Metals = Annotated[tuple[Annotated[str, one_of("metal", METALS)], ...], Listed]
Finishes = Annotated[tuple[Annotated[str, one_of("finish", FINISHES)], ...], Listed]
Paths = Annotated[tuple[NameOrPath, ...], ListedOrNone]
_Place = Annotated[Number, Field(ge=-5, le=5)]


class MaterialConfig(Section):
    metal: Metals | None = None
    finish: Finishes | None = None


class PoseConfig(Section):
    """Where one object's frame lies in the world."""

    object: Name
    position: tuple[_Place, _Place, _Place]
    rotation_deg: tuple[Number, Number, Number] | None = None
    """About the world's x, then y, then z."""
    quaternion_xyzw: tuple[Number, Number, Number, Number] | None = None
    frame: Annotated[str, one_of("frame", ("model", "file"))] = "model"

    @model_validator(mode="after")
    def _one_rotation(self) -> Self:
        if self.quaternion_xyzw and self.rotation_deg:
            raise ValueError("give rotation_deg or quaternion_xyzw, not both")
        length = sum(q * q for q in self.quaternion_xyzw or (1,)) ** 0.5
        if abs(length - 1) > 0.01:
            raise ValueError(f"quaternion_xyzw must have a length of 1, not {length:.3g}")
        return self


class LayoutConfig(Section):
    layout: Annotated[str, one_of("layout", LAYOUTS)]
    scenes: Count = 1
    parts: Annotated[Range, within(1, MAX_PARTS, whole=True)] | None = None
    mean_parts: Number | None = None
    copies: Annotated[Range, within(1, MAX_PARTS, whole=True)] | None = None
    fill: Annotated[Number, Field(gt=0, le=1)] | None = None
    upright: Share = 0.0
    poses: Annotated[tuple[PoseConfig, ...], ListedOrNone, Field(max_length=MAX_PARTS)] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"layout": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _keys_suit_the_layout(self) -> Self:
        if self.layout == "single" and {self.parts, self.copies} - {None, (1, 1)}:
            raise ValueError("the layout single has one part; use random for more")
        if (self.layout == "fixed") != bool(self.poses):
            raise ValueError(
                "the layout fixed, and no other, takes poses, as in "
                "{layout: fixed, poses: [{object: hex_nut, position: [0, 0, 0.02]}]}"
            )
        if self.poses and (self.parts or self.copies or self.fill or self.upright):
            raise ValueError("the layout fixed takes only poses and scenes")
        low, high = self.parts or (0, 0)
        if self.mean_parts is not None and not low < self.mean_parts < high:
            raise ValueError("mean_parts must lie between the ends of parts: [low, high]")
        return self


class DistractorConfig(Section):
    count: Annotated[Range, within(0, MAX_PARTS, whole=True)] = Range(0, 0)
    size: Annotated[Range, within(0.1, 10)] = Range(0.5, 1.2)
    """Of generated shapes, against the median diameter of the scene's parts."""
    objects: Paths = ()


class TableConfig(Section):
    length: Annotated[Number, Field(ge=0.1, le=10)] = 2.0
    width: Annotated[Number, Field(ge=0.1, le=10)] = 1.4
    albedo: Annotated[Range, within(0.02, 0.6)] = Range(0.2, 0.2)
    saturation: Annotated[Range, within(0, 0.9)] = Range(0.0, 0.0)
    hue_deg: Annotated[Range, within(-360, 360)] = Range(0.0, 360.0)
    textures: Paths = ()
    texture_share: Share = 1.0
    texture_width: Annotated[Range, within(0.01, 10)] = Range(0.5, 0.5)
    markers: bool = False
    work_radius: Annotated[Number, Field(gt=0)] = 0.25

    @model_validator(mode="after")
    def _holds_work_area(self) -> Self:
        if 2 * self.work_radius > min(self.length, self.width):
            raise ValueError(
                f"a work_radius of {self.work_radius} m does not fit on a table of "
                f"{self.length} × {self.width} m. Raise table.length and table.width"
            )
        return self


class RoomConfig(Section):
    count: Annotated[Integer, Field(ge=1, le=1000)] = 1
    illuminance_lux: Annotated[Range, within(0.01, 200_000)] = Range(500.0, 500.0)
    warmth: Annotated[Range, within(-1, 1)] = Range(0.0, 0.0)
    """Red against blue in the light, in stops."""
    lamps: Share = 0.0
    hdr: Paths = ()
    hdr_share: Share = 1.0
    hdr_turn_deg: Annotated[Range, within(-360, 360)] = Range(0.0, 360.0)
