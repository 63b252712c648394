"""Everything that a run will render, settled and checked before the first frame."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simgen.assets.catalogue import ObjectSource
from simgen.config import Config, LayoutConfig
from simgen.errors import SimgenError
from simgen.frame import Video
from simgen.motion.trajectory import Trajectory, plan_trajectory
from simgen.scene.layouts import Stock
from simgen.scene.room import Room, make_room
from simgen.scene.scene import Scene
from simgen.scene.table import Table
from simgen.seeds import stream
from simgen.sensors.profile import CameraProfile, load_profile


@dataclass(frozen=True)
class Take:
    """A video, and what it takes to record it."""

    video: Video
    trajectory: Trajectory
    profile: CameraProfile


@dataclass(frozen=True)
class ScenePlan:
    name: str
    scene: Scene
    takes: tuple[Take, ...]


def plan_room(config: Config) -> tuple[Table, Room]:
    """All of a run's scenes stand on one table in one room."""
    table = Table(config.table.length, config.table.width, config.table.albedo, config.seed)
    rng = stream(config.seed, "room")
    return table, make_room(rng, table, config.room.illuminance_lux, config.room.lamps)


def plan_cameras(config: Config) -> list[CameraProfile]:
    profiles = [load_profile(camera) for camera in config.cameras]
    name, uses = Counter(profile.name.lower() for profile in profiles).most_common(1)[0]
    if uses > 1:
        raise SimgenError(f"{uses} cameras are called {name!r}. Give each profile its own name.")
    if config.resolution:
        return [profile.at_resolution(*config.resolution) for profile in profiles]
    return profiles


def scene_layouts(config: Config) -> list[LayoutConfig]:
    """Each scene's layout. They take turns, so that the first few scenes show them all."""
    rounds = range(max(entry.scenes for entry in config.layouts))
    once = [entry for turn in rounds for entry in config.layouts if turn < entry.scenes]
    return list(itertools.islice(itertools.cycle(once), config.scenes or len(once)))


def plan_scenes(
    config: Config, sources: Sequence[ObjectSource], profiles: Sequence[CameraProfile]
) -> Iterator[ScenePlan]:
    stock = Stock(sources, config.seed, config.metal, config.finish)
    table, room = plan_room(config)
    occurrences: Counter[str] = Counter()
    for number, entry in enumerate(scene_layouts(config)):
        layout, name = entry.layout, f"{number:06d}_{entry.layout}"
        try:
            parts = stock.arrange(
                layout, occurrences[layout], entry.parts, config.table.work_radius
            )
            scene = Scene(parts, table, room)
            takes = tuple(
                take
                for profile in profiles
                for take in _takes(config, scene, number, name, layout, profile)
            )
        except SimgenError as error:
            raise SimgenError(f"scene {name}: {error}") from error
        occurrences[layout] += 1
        yield ScenePlan(name, scene, takes)


def _takes(
    config: Config, scene: Scene, number: int, name: str, layout: str, profile: CameraProfile
) -> Iterator[Take]:
    for index, path in enumerate(config.trajectories):
        trajectory = plan_trajectory(
            path, scene.outline, profile.intrinsics, profile.eyes, config.frames, config.distance
        )
        video = Video(
            number=number * len(config.trajectories) + index,
            scene=name,
            layout=layout,
            parts=scene.parts,
            trajectory=path,
            camera=profile.name,
            intrinsics=profile.intrinsics,
            robot=trajectory.robot,
            T_world_base=trajectory.T_world_base,
            T_flange_camera=trajectory.T_flange_camera,
            frame_count=len(trajectory.times_s),
        )
        yield Take(video, trajectory, profile)
