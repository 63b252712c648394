"""Everything that a run will render, settled and checked before the first frame."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simgen.assets.catalogue import ObjectSource
from simgen.config import CameraConfig, Config, LayoutConfig
from simgen.errors import SimgenError
from simgen.geometry import convex_corners
from simgen.scene.layouts import Stock
from simgen.scene.room import Room, make_room
from simgen.scene.scene import Scene
from simgen.scene.table import Table
from simgen.seeds import stream
from simgen.sensors.profile import CameraProfile, load_profile
from simgen.takes import RigCamera, Take, plan_takes


@dataclass(frozen=True, eq=False)
class ScenePlan:
    number: int
    layout: str
    scene: Scene
    hull: np.ndarray
    """(N, 3) world corners of the convex hull of all the parts."""
    takes: tuple[Take, ...] = ()
    """Path after path, and within each, camera after camera."""

    @property
    def name(self) -> str:
        return _scene_name(self.number, self.layout)


def plan_room(config: Config) -> tuple[Table, Room]:
    """All of a run's scenes stand on one table in one room."""
    table = Table(config.table.length, config.table.width, config.table.albedo, config.seed)
    rng, room = stream(config.seed, "room"), config.room
    return table, make_room(rng, table, room.illuminance_lux, room.lamps, config.distance or 0)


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


def scene_layouts(config: Config) -> list[LayoutConfig]:
    """Each scene's layout. They take turns, so that the first few scenes show them all."""
    rounds = range(max(entry.scenes for entry in config.layouts))
    once = [entry for turn in rounds for entry in config.layouts if turn < entry.scenes]
    return list(itertools.islice(itertools.cycle(once), config.scenes or len(once)))


def plan_scenes(
    config: Config, sources: Sequence[ObjectSource], cameras: Sequence[RigCamera]
) -> Iterator[ScenePlan]:
    stock = Stock(sources, config.seed, config.metal, config.finish)
    table, room = plan_room(config)
    occurrences: Counter[str] = Counter()
    for number, entry in enumerate(scene_layouts(config)):
        layout = entry.layout
        try:
            parts = stock.arrange(
                layout, occurrences[layout], entry.parts, config.table.work_radius
            )
            scene = Scene(parts, table, room)
            plan = ScenePlan(number, layout, scene, convex_corners(scene.outline))
            plan = replace(plan, takes=tuple(plan_takes(config, plan, cameras)))
        except SimgenError as error:
            raise SimgenError(f"scene {_scene_name(number, layout)}: {error}") from error
        occurrences[layout] += 1
        yield plan


def replan(config: Config, plan: ScenePlan, cameras: Sequence[RigCamera]) -> ScenePlan:
    """The same parts, with the room, paths and cameras of another config."""
    plan = replace(plan, scene=replace(plan.scene, room=plan_room(config)[1]))
    return replace(plan, takes=tuple(plan_takes(config, plan, cameras)))


def _scene_name(number: int, layout: str) -> str:
    return f"{number:06d}_{layout}"
