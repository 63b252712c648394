"""The one typed description of a run, as a scene file gives it. docs/scenes.md has the keys."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from simgen.assets.catalogue import is_name
from simgen.errors import SimgenError, unknown_name
from simgen.formats.dataset import FORMATS
from simgen.motion.paths import MAX_DISTANCE
from simgen.motion.shell import Shell
from simgen.motion.trajectory import TRAJECTORIES
from simgen.render.device import DEVICES
from simgen.render.engine import MAX_SAMPLES
from simgen.scene_settings import (
    LAYOUTS,
    DistractorConfig,
    Finishes,
    LayoutConfig,
    MaterialConfig,
    Metals,
    RoomConfig,
    TableConfig,
)
from simgen.seeds import draw_seed
from simgen.sensors.profile import CameraName, bundled_profiles
from simgen.setting_types import (
    Count,
    Integer,
    Listed,
    ListedOrNone,
    Name,
    NameOrPath,
    Number,
    Range,
    Unique,
    one_of,
    within,
)
from simgen.settings_file import Section, read_settings, validate
from simgen.storage import SCENES, expand_home

Offset = Annotated[Number, Field(ge=-1, le=1)]


class CameraConfig(Section):
    camera: NameOrPath
    name: CameraName | None = None
    mount: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)
    resolution: tuple[Integer, Integer] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"camera": value} if isinstance(value, str | Path) else value


class Config(Section):
    seed: Annotated[Integer, Field(ge=0)] = 0
    objects: Annotated[tuple[NameOrPath, ...], Listed] = ("parts",)
    unit: Annotated[str, one_of("unit", ("mm", "cm", "m", "in"))] | None = None
    exclude: Annotated[tuple[Name, ...], ListedOrNone] = ()
    metal: Metals | None = None
    finish: Finishes | None = None
    materials: dict[Name, MaterialConfig] = Field(default_factory=dict)
    layouts: Annotated[tuple[LayoutConfig, ...], Listed] = tuple(
        LayoutConfig(layout=name) for name in LAYOUTS if name != "fixed"
    )
    scenes: Count | None = None
    distractors: DistractorConfig = DistractorConfig()
    table: TableConfig = TableConfig()
    room: RoomConfig = RoomConfig()
    trajectories: Annotated[
        tuple[Annotated[str, one_of("trajectory", TRAJECTORIES)], ...], Listed, Unique
    ] = ("top_down", "orbit_45")
    frames: Count | None = None
    distance: Annotated[Number, Field(gt=0, le=MAX_DISTANCE)] | None = None
    robot: Annotated[str, one_of("robot", ("auto", "none"))] = "auto"
    shell: Shell = Shell()
    cameras: Annotated[tuple[CameraConfig, ...], Listed, Unique] = (CameraConfig(camera="d405"),)
    resolution: tuple[Integer, Integer] | None = None
    sensor: Annotated[str, one_of("sensor", ("real", "ideal"))] = "real"
    exposure_ms: Annotated[Range, within(0.001, 10_000)] | None = None
    exposure_bias: Annotated[Range, within(-5, 5)] = Range(0.0, 0.0)
    raw: bool = False
    engine: Annotated[str, one_of("engine", ("fast", "blenderproc"))] = "fast"
    samples: Annotated[Integer, Field(ge=1, le=MAX_SAMPLES)] | None = None
    device: Annotated[str, one_of("device", DEVICES)] = "auto"
    formats: Annotated[tuple[Annotated[str, one_of("format", FORMATS)], ...], Listed, Unique] = (
        "imd",
    )
    split: Annotated[str, one_of("split", ("train", "val", "test"))] = "test"
    validation_share: Annotated[Number, Field(ge=0, lt=1)] = 0.1
    fat_depth_gate: bool = False

    @property
    def scene_seed(self) -> int:
        """Each split has scenes of its own, so that a test set never repeats a training set."""
        return self.seed if self.split == "test" else draw_seed(self.seed, self.split)


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SCENES.glob("*.yaml"))}


def load_config(scene: str | Path = "demo", overrides: Mapping[str, Any] | None = None) -> Config:
    """A preset or a scene file, with some keys replaced.

    `table.albedo` reaches into a section, and `layouts.parts` into every entry of a list.
    """
    path = presets().get(str(scene), Path(scene))
    if not path.suffix and not path.is_file():
        raise SimgenError(f"{unknown_name('preset', str(scene), presets())}, or give a YAML file")
    settings = _located(validate(Config, read_settings(path), str(path)), path.parent)
    for key, value in (overrides or {}).items():
        if key in ("layouts", "cameras"):
            settings[key] = _picked(settings[key], key[:-1], value)
        else:
            settings = _replaced(settings, key.split("."), value, key)
    settings = _located(validate(Config, settings, "in the options"), Path())
    config = Config.model_validate(settings)
    if config.raw and "imd" not in config.formats:
        raise SimgenError("raw images are stored only in the format imd. Add it, or set raw=false")
    if config.raw and config.sensor == "ideal":
        raise SimgenError("the ideal sensor has no raw images. Use the real one, or set raw=false")
    return config


def _replaced(old: Any, steps: Sequence[str], value: Any, key: str) -> Any:
    """`old`, with `value` at the end of `steps`. A section keeps the keys that are not given."""
    if not steps:
        return old | value if isinstance(old, dict) and isinstance(value, dict) else value
    step, *rest = steps
    if isinstance(old, dict | None):
        return {**(old or {}), step: _replaced((old or {}).get(step), rest, value, key)}
    if isinstance(old, list | tuple) and old and all(isinstance(entry, dict) for entry in old):
        return [_replaced(entry, steps, value, key) for entry in old]
    raise SimgenError(f"cannot set {key}: what comes before {step!r} has no keys of its own")


def _located(config: Config, folder: Path) -> dict[str, Any]:
    """The config's keys, with every path made absolute from `folder`."""
    settings = config.model_dump()
    for section in (settings, settings["distractors"]):
        section["objects"] = [_name_or_path(folder, name) for name in section["objects"]]
    for entry in settings["cameras"]:
        entry["camera"] = _name_or_path(folder, entry["camera"])
    for section, key in ((settings["table"], "textures"), (settings["room"], "hdr")):
        section[key] = [str(folder.absolute() / expand_home(name)) for name in section[key]]
    return settings


def _name_or_path(folder: Path, name: str) -> str:
    """A bare word is a bundled name if it is one. An object's path may end in `:unit`."""
    if is_name(name) or name in ("", *bundled_profiles()):
        return name
    path = folder.absolute() / expand_home(name)
    return str(path) if os.path.lexists(path) or set(name) & set("./:") else name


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
