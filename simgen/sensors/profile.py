"""Camera profiles: the numbers that describe one camera, read from YAML."""

from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    InstanceOf,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from simgen.errors import SimgenError, unknown_name
from simgen.geometry import rigid
from simgen.sensors.binning import Binnable
from simgen.sensors.depth_sensor import MIN_SIZE_PX, DepthSensor, UsableIntrinsics
from simgen.sensors.stereo_settings import Stereo
from simgen.setting_types import Share
from simgen.settings_file import Section, read_settings, validate
from simgen.storage import CAMERA_PROFILES, expand_home

MAX_DEPTH_COUNT = 65535  # cameras send depth as 16-bit counts of their unit

# Imported when a profile asks for one, since they bring their compiled kernels with them.
_SENSORS = {
    "active_stereo": "simgen.sensors.active_stereo:ActiveStereo",
    "structured_light": "simgen.sensors.structured_light:StructuredLight",
    "time_of_flight": "simgen.sensors.time_of_flight:TimeOfFlight",
}
TECHNOLOGIES = ("passive_stereo", *_SENSORS)
_COLOUR_KEYS = {"intrinsics", "imager", "exposure", "colour"}

CameraName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
Response = Annotated[float, Field(gt=0, le=1)]


class Imager(Binnable):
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


class AutoExposure(Section):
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


class ColourProcessing(Section):
    """What the camera does to turn a mosaic into a picture."""

    gamma: Annotated[float, Field(gt=1, le=4)]
    toe: Annotated[float, Field(gt=0, le=0.2)]
    denoising: Share
    sharpening: NonNegativeFloat


class CameraProfile(Section):
    """What every camera has, and all that one without colour has. See docs/camera-profiles.md."""

    name: CameraName
    """Also names folders of the output."""
    description: str
    technology: Literal["passive_stereo", "active_stereo", "structured_light", "time_of_flight"]
    intrinsics: UsableIntrinsics
    """Of the written images: the colour camera's, or else the sensor's."""
    depth_unit: Annotated[float, Field(gt=0, le=0.1)]
    """Metres."""
    rated_range: tuple[PositiveFloat, PositiveFloat]
    """The nearest and farthest z that the maker recommends, in metres. Not a cut-off."""
    frame_rate: Annotated[float, Field(gt=0, le=1000)] = 30
    """Frames a second, at which it records `ur5_trajectory`."""
    sensor: InstanceOf[DepthSensor] | None = None
    """The section that the file names after its technology. Passive stereo has none."""

    @field_validator("rated_range")
    @classmethod
    def _ordered(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if limits[0] >= limits[1]:
            raise ValueError("give the nearest distance, then the farthest")
        return limits

    @property
    def eyes(self) -> tuple[np.ndarray, ...]:
        """`T_camera_eye` of each eye that sees the room's light. They share `intrinsics`."""
        return ()

    @property
    def T_camera_sensor(self) -> np.ndarray:
        """Where depth is measured, before it is registered."""
        return rigid(translation=self.sensor.offset) if self.sensor else rigid()

    @property
    def limits(self) -> tuple[float, float]:
        """The nearest and farthest z of the sensor, in metres, at which it really gives depth."""
        assert self.sensor
        near, far = self.sensor.limits
        return near, min(far, MAX_DEPTH_COUNT * self.depth_unit)

    def as_written(self) -> dict[str, Any]:
        """Every number of it, under the keys of a profile file."""
        section = {self.technology: self.sensor.model_dump(mode="json")} if self.sensor else {}
        derived = {"sensor"} if self.eyes else {"sensor", "intrinsics"}
        return self.model_dump(mode="json", exclude=derived) | section

    def at_resolution(self, width: int, height: int) -> Self:
        """With fewer pixels. Another shape is cut from the middle, as real cameras do."""
        k = self.intrinsics
        if not (MIN_SIZE_PX <= width <= k.width and MIN_SIZE_PX <= height <= k.height):
            raise SimgenError(
                f"the {self.name} cannot give {width}×{height} pixels. Choose a size from "
                f"{MIN_SIZE_PX}×{MIN_SIZE_PX} to {k.width}×{k.height}"
            )
        if (width, height) == (k.width, k.height):
            return self
        return self.model_copy(update=self._shrunk(width, height))

    def _shrunk(self, width: int, height: int) -> dict[str, Any]:
        assert self.sensor
        sensor = self.sensor.at_resolution(width, height)
        return {"intrinsics": sensor.intrinsics, "sensor": sensor}


class ColourCamera(CameraProfile):
    """A camera whose images are those of its colour imager."""

    imager: Imager
    exposure: AutoExposure
    colour: ColourProcessing
    imager_size: tuple[PositiveInt, PositiveInt] | None = None
    """Width and height of the whole imager, if `intrinsics` shows only its middle."""

    @property
    def eyes(self) -> tuple[np.ndarray, ...]:
        return (rigid(),)

    def _shrunk(self, width: int, height: int) -> dict[str, Any]:
        k = self.intrinsics
        whole = self.imager_size or (k.width, k.height)
        scale = max(width / whole[0], height / whole[1])
        # Light falls off with the square of the distance from the axis, and the corners have moved.
        corner = (width**2 + height**2) / (scale**2 * (k.width**2 + k.height**2))
        imager = self.imager.model_copy(update={"vignetting": self.imager.vignetting * corner})
        changes: dict[str, Any] = {
            "intrinsics": k.zoomed(scale, width, height),
            "imager": imager.binned(scale**-2),
            "imager_size": self.imager_size and tuple(round(side * scale) for side in whole),
        }
        if self.sensor:
            own = self.sensor.intrinsics
            size = own.width * scale, own.height * scale
            changes["sensor"] = self.sensor.at_resolution(
                *(max(round(side), MIN_SIZE_PX) for side in size)
            )
        return changes


class PassiveStereo(ColourCamera):
    """Two colour imagers, rectified to `intrinsics`. The left one gives the picture."""

    stereo: Stereo

    @property
    def eyes(self) -> tuple[np.ndarray, ...]:
        return rigid(), rigid(translation=(self.stereo.baseline, 0, 0))

    @property
    def min_distance(self) -> float:
        return self.stereo.nearest(self.intrinsics)

    @property
    def limits(self) -> tuple[float, float]:
        return self.min_distance, MAX_DEPTH_COUNT * self.depth_unit


def bundled_profiles() -> list[str]:
    """The names of the cameras that come with simgen."""
    return sorted(path.stem for path in CAMERA_PROFILES.glob("*.yaml"))


def load_profile(name_or_path: str) -> CameraProfile:
    """The bundled camera of this name, or the one in this YAML file."""
    path = expand_home(name_or_path)
    if name_or_path in bundled_profiles():
        path = CAMERA_PROFILES / f"{name_or_path}.yaml"
    elif not path.suffix and not path.is_file():
        message = unknown_name("camera", name_or_path, bundled_profiles())
        raise SimgenError(f"{message}, or give the path of a profile")
    content, origin = read_settings(path), f"the camera profile {path}"
    technology = _technology(content, origin)
    if technology == "passive_stereo":
        return validate(PassiveStereo, content, origin)
    kind = resolve_name(_SENSORS[technology])
    sensor = validate(kind, content.pop(technology), origin, within=technology)
    # Of the three, only a time-of-flight sensor gives a picture that can stand in for colour.
    if technology != "time_of_flight" or _COLOUR_KEYS & content.keys():
        return validate(ColourCamera, content | {"sensor": sensor}, origin)
    if any(sensor.offset):
        raise SimgenError(
            f"{origin}: {technology}.offset is measured from the colour camera, and there is none. "
            f"Leave it out, or add {', '.join(sorted(_COLOUR_KEYS))}"
        )
    content |= {"sensor": sensor, "intrinsics": sensor.intrinsics}
    return validate(CameraProfile, content, origin)


def _technology(content: Any, origin: str) -> str:
    """The file's technology, once it is clear that the file has that section and no other."""
    if not isinstance(content, dict):
        raise SimgenError(f"{origin} should hold lines of `key: value`")
    if "technology" not in content:
        raise SimgenError(
            f"{origin}: technology is missing. Choose from: {', '.join(TECHNOLOGIES)}"
        )
    technology = str(content["technology"])
    if technology not in TECHNOLOGIES:
        raise SimgenError(f"{origin}: {unknown_name('technology', technology, TECHNOLOGIES)}")
    own = "stereo" if technology == "passive_stereo" else technology
    found = sorted(content.keys() & {"sensor", "stereo", *_SENSORS})
    if found != [own]:
        raise SimgenError(
            f"{origin}: the technology {technology} takes its settings from the one section "
            f"`{own}:`, and the file has {', '.join(f'`{key}:`' for key in found) or 'none'}"
        )
    return technology
