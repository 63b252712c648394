"""The videos of one scene: each path, as each of the rig's cameras travels it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from simgen.config import Config
from simgen.frame import Video
from simgen.geometry import transform
from simgen.motion.anchors import plan_anchors
from simgen.motion.clearance import WorkArea, check_sight
from simgen.motion.paths import PATHS
from simgen.motion.shell import plan_shell
from simgen.motion.trajectory import Trajectory, plan_trajectory
from simgen.seeds import stream
from simgen.sensors.profile import CameraProfile, load_profile

if TYPE_CHECKING:
    from simgen.plan import ScenePlan


@dataclass(frozen=True, eq=False)
class RigCamera:
    """One of the rig's cameras."""

    profile: CameraProfile
    mount: tuple[float, float, float]
    """Its place in the rig's frame, whose axes it shares."""


@dataclass(frozen=True)
class Take:
    """A video, and what it takes to record it."""

    video: Video
    trajectory: Trajectory
    camera: RigCamera

    @property
    def profile(self) -> CameraProfile:
        return self.camera.profile


@cache
def _paper_camera() -> CameraProfile:
    """Paths are framed for it whatever the rig holds, so that no camera changes another's."""
    return load_profile("d405")


def plan_takes(config: Config, plan: "ScenePlan", cameras: Sequence[RigCamera]) -> Iterator[Take]:
    """Path after path, and within each, camera after camera."""
    distractors = (part for part in plan.scene.parts if not part.obj_id)
    outlines = (transform(part.T_world_object, part.model.hull) for part in distractors)
    areas = [WorkArea.around(points) for points in (plan.hull, *outlines)]
    for index, path in enumerate(config.trajectories):
        rigs: dict[float, Trajectory] = {}
        for camera in cameras:
            profile = camera.profile
            rate = profile.frame_rate if path == "ur5_trajectory" else 0
            if rate not in rigs:
                rigs[rate] = _rig(config, plan, path, areas, rate)
            trajectory = rigs[rate].mounted(camera.mount)
            eyes = np.array([*profile.eyes, profile.T_camera_sensor])
            places = (trajectory.T_world_camera[:, None] @ eyes)[..., :3, 3].reshape(-1, 3)
            check_sight(f"the {profile.name} on {path}", places, plan.hull, areas, plan.scene.room)
            video = Video(
                number=plan.number * len(config.trajectories) + index,
                scene=plan.name,
                layout=plan.layout,
                parts=plan.scene.labelled,
                trajectory=path,
                camera=profile.name,
                intrinsics=profile.intrinsics,
                robot=trajectory.robot,
                T_world_base=trajectory.T_world_base,
                T_flange_camera=trajectory.T_flange_camera,
                frame_count=len(trajectory.times_s),
            )
            yield Take(video, trajectory, camera)


def _rig(
    config: Config, plan: "ScenePlan", path: str, areas: Sequence[WorkArea], frame_rate: float
) -> Trajectory:
    """The motion of the rig's origin. `areas` are the parts', then each distractor's."""
    hull, frames, distance = plan.hull, config.frames, config.distance
    with_robot = config.robot != "none"
    if path == "shell":
        streams = partial(stream, config.scene_seed, "shell", plan.name)
        return plan_shell(config.shell, hull, areas, plan.scene.room, streams, frames, distance)
    if path in PATHS:
        framed_for = _paper_camera().intrinsics, _paper_camera().eyes
        return plan_trajectory(path, hull, *framed_for, frames, distance, with_robot, areas[1:])
    return plan_anchors(path, areas, frame_rate, frames, distance, with_robot)
