"""The videos of one scene: each path, as each of the rig's cameras travels it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from simgen.config import Config
from simgen.frame import Video
from simgen.motion.clearance import check_sight
from simgen.motion.trajectory import Trajectory, plan_trajectory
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
    framed_for = _paper_camera().intrinsics, _paper_camera().eyes
    for index, path in enumerate(config.trajectories):
        rig = plan_trajectory(
            path, plan.hull, *framed_for, config.frames, config.distance, config.robot != "none"
        )
        for camera in cameras:
            trajectory, profile = rig.mounted(camera.mount), camera.profile
            eyes = np.array([*profile.eyes, profile.T_camera_sensor])
            places = (trajectory.T_world_camera[:, None] @ eyes)[..., :3, 3].reshape(-1, 3)
            check_sight(f"the {profile.name} on {path}", places, plan.hull, plan.scene.room)
            video = Video(
                number=plan.number * len(config.trajectories) + index,
                scene=plan.name,
                layout=plan.layout,
                parts=plan.scene.parts,
                trajectory=path,
                camera=profile.name,
                intrinsics=profile.intrinsics,
                robot=trajectory.robot,
                T_world_base=trajectory.T_world_base,
                T_flange_camera=trajectory.T_flange_camera,
                frame_count=len(trajectory.times_s),
            )
            yield Take(video, trajectory, camera)
