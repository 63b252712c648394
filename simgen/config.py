"""The one typed description of a run, as a scene file gives it. docs/scenes.md has the keys."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from simgen.assets.catalogue import entries
from simgen.errors import SimgenError, unknown_name
from simgen.formats.dataset import FORMATS
from simgen.motion.paths import MAX_DISTANCE
from simgen.motion.trajectory import TRAJECTORIES
from simgen.render.engine import MAX_SAMPLES
from simgen.scene.layouts import LAYOUTS
from simgen.scene.materials import FINISHES, METALS
from simgen.sensors.profile import CameraName, bundled_profiles
from simgen.settings_file import Section, parse_yaml, validate
from simgen.storage import SCENES, expand_home


def _one_of(kind: str, choices: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(unknown_name(kind, name, choices))
        return name

    return AfterValidator(check)


def _listed(value: Any) -> Any:
    """Lets one item stand for a list of one, and refuses a list of none."""
    if value in ([], ()):
        raise ValueError("give at least one")
    return [value] if isinstance(value, str | Path | dict) else value


def _no_yes_or_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


_Listed = BeforeValidator(_listed)
_Unique = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
Integer = Annotated[int, BeforeValidator(_no_yes_or_no)]
Number = Annotated[float, BeforeValidator(_no_yes_or_no)]
Count = Annotated[Integer, Field(ge=1, le=100_000)]
Offset = Annotated[Number, Field(ge=-1, le=1)]
NameOrPath = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)]


class LayoutConfig(Section):
    layout: Annotated[str, _one_of("layout", LAYOUTS)]
    scenes: Count = 1
    parts: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"layout": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _single_is_single(self) -> "LayoutConfig":
        if self.layout == "single" and self.parts not in (None, 1):
            raise ValueError("the layout single has one part; use random for more")
        return self


class CameraConfig(Section):
    camera: NameOrPath
    name: CameraName | None = None
    mount: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)
    resolution: tuple[Integer, Integer] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"camera": value} if isinstance(value, str | Path) else value


class TableConfig(Section):
    length: Annotated[Number, Field(ge=0.1, le=10)] = 2.0
    width: Annotated[Number, Field(ge=0.1, le=10)] = 1.4
    albedo: Annotated[Number, Field(ge=0.02, le=0.6)] = 0.2
    work_radius: Annotated[Number, Field(gt=0)] = 0.25

    @model_validator(mode="after")
    def _holds_work_area(self) -> "TableConfig":
        if 2 * self.work_radius > min(self.length, self.width):
            raise ValueError(
                f"a work_radius of {self.work_radius} m does not fit on a table of "
                f"{self.length} × {self.width} m"
            )
        return self


class RoomConfig(Section):
    illuminance_lux: Annotated[Number, Field(gt=0, le=200_000)] = 500
    lamps: bool = False


class Config(Section):
    seed: Annotated[Integer, Field(ge=0)] = 0
    objects: Annotated[tuple[NameOrPath, ...], _Listed] = ("parts",)
    metal: Annotated[str, _one_of("metal", METALS)] | None = None
    finish: Annotated[str, _one_of("finish", FINISHES)] | None = None
    layouts: Annotated[tuple[LayoutConfig, ...], _Listed] = tuple(
        LayoutConfig(layout=name) for name in LAYOUTS
    )
    scenes: Count | None = None
    table: TableConfig = TableConfig()
    room: RoomConfig = RoomConfig()
    trajectories: Annotated[
        tuple[Annotated[str, _one_of("trajectory", TRAJECTORIES)], ...], _Listed, _Unique
    ] = ("top_down", "orbit_45")
    frames: Count | None = None
    distance: Annotated[Number, Field(gt=0, le=MAX_DISTANCE)] | None = None
    robot: Annotated[str, _one_of("robot", ("gofa", "none"))] = "gofa"
    cameras: Annotated[tuple[CameraConfig, ...], _Listed, _Unique] = (CameraConfig(camera="d405"),)
    resolution: tuple[Integer, Integer] | None = None
    sensor: Annotated[str, _one_of("sensor", ("real", "ideal"))] = "real"
    exposure_ms: Annotated[Number, Field(gt=0, le=10_000)] | None = None
    raw: bool = False
    engine: Annotated[str, _one_of("engine", ("fast", "blenderproc"))] = "fast"
    samples: Annotated[Integer, Field(ge=1, le=MAX_SAMPLES)] | None = None
    device: Annotated[str, _one_of("device", ("auto", "cpu"))] = "auto"
    formats: Annotated[tuple[Annotated[str, _one_of("format", FORMATS)], ...], _Listed, _Unique] = (
        "imd",
    )


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SCENES.glob("*.yaml"))}


def load_config(scene: str | Path = "demo", overrides: Mapping[str, Any] | None = None) -> Config:
    """A preset or a scene file, with some keys replaced. `table.albedo` reaches into a section."""
    path = presets().get(str(scene), Path(scene))
    if not path.suffix and not path.is_file():
        raise SimgenError(f"{unknown_name('preset', str(scene), presets())}, or give a YAML file")
    content = parse_yaml(path)
    settings = validate(Config, content, str(path)).model_dump()
    settings["objects"] = [_beside(path, name) for name in settings["objects"]]
    for entry in settings["cameras"]:
        entry["camera"] = _beside(path, entry["camera"])
    for key, value in (overrides or {}).items():
        section, _, inner = key.partition(".")
        if not inner and isinstance(value, dict) and isinstance(settings.get(key), dict):
            settings[key] = {**settings[key], **value}
        elif not inner:
            named = key in ("layouts", "cameras")
            settings[key] = _picked(settings[key], key[:-1], value) if named else value
        elif isinstance(settings.get(section), dict):
            settings[section] = {**settings[section], inner: value}
        else:
            raise SimgenError(f"cannot set {key}: only table and room have keys of their own")
    config = validate(Config, settings, "in the options")
    if config.raw and "imd" not in config.formats:
        raise SimgenError("raw images are stored only in the format imd. Add it, or set raw=false")
    if config.raw and config.sensor == "ideal":
        raise SimgenError("the ideal sensor has no raw images. Use the real one, or set raw=false")
    return config


def _beside(scene_file: Path, name: str) -> str:
    """A path in a scene file starts at that file. A bare word is a bundled name if it is one."""
    bundled = {"parts", *(entry.name for entry in entries()), *bundled_profiles()}
    path = scene_file.parent / expand_home(name)
    is_path = name not in bundled and (path.exists() or path.suffix or "/" in name)
    return str(path.absolute()) if is_path else name


def _picked(stated: Sequence[dict[str, Any]], kind: str, chosen: Any) -> Any:
    """Layouts and cameras that are chosen by name keep what the scene file says about them."""
    names = [chosen] if isinstance(chosen, str) else chosen
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return chosen

    def is_called(entry: dict[str, Any], name: str) -> bool:
        same_file = Path(entry[kind]).resolve() == expand_home(name).resolve()
        return same_file or name == entry.get("name")

    return [
        entry
        for name in dict.fromkeys(names)
        for entry in [e for e in stated if is_called(e, name)] or [name]
    ]
