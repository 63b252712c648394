"""What a run renders. Any scene can be planned by itself, in any order and any process."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simgen.assets.model import Model
from simgen.config import CameraConfig, Config
from simgen.errors import SimgenError
from simgen.geometry import convex_corners
from simgen.scene.distractors import Distractors
from simgen.scene.layouts import arrange
from simgen.scene.picture import load_picture
from simgen.scene.room import Room
from simgen.scene.scene import Scene
from simgen.scene.setting import Setting
from simgen.scene.stock import Stock
from simgen.scene_settings import LayoutConfig, PoseConfig
from simgen.seeds import stream
from simgen.sensors.profile import CameraProfile, load_profile
from simgen.takes import RigCamera, Take, plan_takes

_UR5_PATH_DEPTH = 0.53  # from its nearest point to its farthest


@dataclass(frozen=True, eq=False)
class ScenePlan:
    number: int
    layout: str
    scene: Scene
    hull: np.ndarray
    """(N, 3) world corners of the convex hull of the labelled parts."""
    takes: tuple[Take, ...] = ()
    """Path after path, and within each, camera after camera."""
    exposure_ms: float | None = None
    """Of the colour imagers, if it is not automatic."""
    exposure_bias: float = 0.0
    """Stops by which automatic exposure aims brighter."""

    @property
    def name(self) -> str:
        return _scene_name(self.number, self.layout)


class Planner:
    """A scene depends on its layout and on how many of that layout come before it, nothing else."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._stock = Stock(config)
        self.distractors = Distractors(self._stock, config)
        self.setting = Setting(config.table, config.room, config.scene_seed)
        self.sources = self._stock.sources
        """The labelled objects."""
        self.cameras = plan_cameras(config)
        self._cycle = _cycle(config.layouts)
        self._uses = Counter(entry.layout for entry, _ in self._cycle)
        self.scene_count = config.scenes or len(self._cycle)

    def model(self, obj_id: int) -> Model:
        return self._stock.model(obj_id)

    def check_inputs(self) -> None:
        """Read every file that any scene may draw, so that a bad one stops a run at its start."""
        for source in self.sources:
            self._stock.material(source)
        self.distractors.check()
        for file in self.setting.textures:
            load_picture(file, 1.0)
        for file in self.setting.panoramas:
            from simgen.render.probe import room_probe  # starts LLVM, so only when it is needed

            room_probe(Room((), 1.0, hdr=file))

    def layout(self, number: int) -> str:
        """That of `scene(number)`, without dropping anything; as are `name` and `room`."""
        return self._place(number)[0].layout

    def poses(self, number: int) -> tuple[PoseConfig, ...]:
        """Those that the scene file fixes for this scene, if any."""
        return self._place(number)[0].poses

    def name(self, number: int) -> str:
        return _scene_name(number, self.layout(number))

    def room(self, number: int) -> Room:
        return self._room(number, self.config)

    def scene(self, number: int) -> ScenePlan:
        config = self.config
        entry, occurrence = self._place(number)
        key = entry.layout, occurrence
        rng = stream(config.scene_seed, "exposure", *key)
        bias = config.exposure_bias.draw(rng)
        exposure_ms = config.exposure_ms.draw_ratio(rng) if config.exposure_ms else None
        try:
            parts = arrange(self._stock, self.distractors, entry, occurrence, config)
            scene = Scene(parts, self.setting.table(*key), self.room(number))
            hull = convex_corners(replace(scene, parts=scene.labelled).outline)
            plan = ScenePlan(number, entry.layout, scene, hull, (), exposure_ms, bias)
            return replace(plan, takes=tuple(plan_takes(config, plan, self.cameras)))
        except SimgenError as error:
            raise SimgenError(f"scene {self.name(number)}: {error}") from error

    def replan(self, plan: ScenePlan, cameras: Sequence[RigCamera], **changes: Any) -> ScenePlan:
        """The same parts, seen by these cameras, with some of the paths' settings changed."""
        config = self.config.model_copy(update=changes)
        plan = replace(plan, scene=replace(plan.scene, room=self._room(plan.number, config)))
        return replace(plan, takes=tuple(plan_takes(config, plan, cameras)))

    def _room(self, number: int, config: Config) -> Room:
        entry, occurrence = self._place(number)
        return self.setting.room(_reach(config), entry.layout, occurrence)

    def _place(self, number: int) -> tuple[LayoutConfig, int]:
        """A scene's layout, and how many scenes of that name come before it."""
        laps, index = divmod(number, len(self._cycle))
        entry, before = self._cycle[index]
        return entry, laps * self._uses[entry.layout] + before


def _cycle(layouts: Sequence[LayoutConfig]) -> list[tuple[LayoutConfig, int]]:
    """One lap of the layouts. They take turns, so that the first few scenes show them all."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    rounds = range(max(entry.scenes for entry in layouts))
    return [(e, next(counters[e.layout])) for turn in rounds for e in layouts if turn < e.scenes]


def _reach(config: Config) -> float:
    """The farthest from the parts that the scene file puts a camera."""
    nearest, paths = config.distance or 0, config.trajectories
    return max(
        config.shell.farthest(config.distance) if "shell" in paths else 0,
        nearest + _UR5_PATH_DEPTH * any(path.startswith("ur5_") for path in paths),
    )


def _scene_name(number: int, layout: str) -> str:
    return f"{number:06d}_{layout}"


def plan_cameras(config: Config) -> list[RigCamera]:
    cameras = [_camera(entry, config) for entry in config.cameras]
    name, uses = Counter(camera.profile.name.lower() for camera in cameras).most_common(1)[0]
    if uses > 1:
        raise SimgenError(f"{uses} cameras are called {name!r}. Give each its own `name`.")
    return cameras


def _camera(entry: CameraConfig, config: Config) -> RigCamera:
    profile = load_profile(entry.camera)
    if entry.name:
        profile = profile.model_copy(update={"name": entry.name})
    if resolution := entry.resolution or config.resolution:
        profile = profile.at_resolution(*resolution)
    return RigCamera(profile, entry.mount)


def visible_eyes(config: Config, profile: CameraProfile) -> tuple[np.ndarray, ...]:
    """`T_camera_eye` of each image that an engine must render in the room's light."""
    return profile.eyes if config.sensor == "real" else (np.eye(4),)
