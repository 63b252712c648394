"""Where each camera stands in a scene, and which frames of its paths it records."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from simgen.config import Config
from simgen.coverage import INSIDE, depth_spans, setback
from simgen.errors import SimgenError
from simgen.geometry import invert, transform
from simgen.motion.paths import MAX_DISTANCE
from simgen.plan import Planner, ScenePlan
from simgen.scene.room import Room
from simgen.seeds import stream
from simgen.takes import RigCamera, Take, plan_takes

STEPS = 72
"""Of a whole path: 5° each on the orbit."""


@dataclass(frozen=True)
class Stand:
    """One camera at one distance in one scene."""

    distance: float
    obstacle: str | None = None
    """Why it cannot stand there."""
    in_range: float = 0
    """The share of the parts, over the views, whose centre lies within its real limits."""
    whole_in_range: bool = False
    rated: bool = False
    """Whether every centre lies in the range that its maker advises."""
    in_view: bool = False
    traced_pixels: float = 0
    """About how many pixels on parts one frame has, over all its eyes. Time goes by this."""


class Placer:
    """Plans scenes once, and then any camera in them at any distance. No robot limits its reach."""

    def __init__(self, config: Config) -> None:
        self._paths = config.trajectories
        self._config = config.model_copy(update={"robot": "none", "distance": None})
        self.planner = Planner(self._config.model_copy(update={"trajectories": ()}))

    def stand(self, plan: ScenePlan, camera: RigCamera, distance: float | None) -> Stand:
        """Without a `distance`: the nearest that keeps the parts in view and in the rated range."""
        distance = distance or self._fitted(plan, camera)
        try:
            takes = self._whole_paths(plan, camera, distance)
        except SimgenError as error:
            return Stand(distance, obstacle=str(error).partition(". ")[0])
        profile = camera.profile
        (near, far), (low, high) = profile.limits, profile.rated_range
        spans = np.concatenate([depth_spans(plan, take) for take in takes])
        centres = np.concatenate([_centre_depths(take) for take in takes])
        return Stand(
            distance,
            in_range=float(np.mean((centres >= near) & (centres <= far))),
            whole_in_range=bool(spans.min() >= near and spans.max() <= far),
            rated=bool(centres.min() >= low and centres.max() <= high),
            in_view=all(setback(plan, take) <= 0 for take in takes),
            traced_pixels=sum(map(_traced_pixels, takes)),
        )

    def room(self, plan: ScenePlan, farthest: float) -> Room:
        """The scene's room, with space for every camera."""
        moved = self.planner.replan(plan, (), distance=farthest, trajectories=self._paths)
        return moved.scene.room

    def clips(self, plan: ScenePlan, camera: RigCamera, distance: float, frames: int) -> list[Take]:
        """Successive frames of each path, from a place on it that all cameras share."""
        changes = {"distance": distance, "frames": max(STEPS, frames)}
        clips = []
        for take in plan_takes(self._config.model_copy(update=changes), plan, [camera]):
            count, path = take.video.frame_count, take.video.trajectory
            start = stream(self._config.seed, "clip", plan.name, path).integers(count)
            clips.append(_cut(take, (start + np.arange(min(frames, count))) % count))
        return clips

    def _whole_paths(self, plan: ScenePlan, camera: RigCamera, distance: float) -> Sequence[Take]:
        return self.planner.replan(
            plan, [camera], distance=distance, trajectories=self._paths, frames=STEPS
        ).takes

    def _fitted(self, plan: ScenePlan, camera: RigCamera) -> float:
        """In whole centimetres."""
        profile = camera.profile
        nearest = max(profile.rated_range[0], INSIDE * profile.limits[0])

        def far_enough(centimetres: int) -> bool:
            try:
                takes = self._whole_paths(plan, camera, centimetres / 100)
            except SimgenError:  # it would touch the table or the parts
                return False
            return all(
                setback(plan, take) <= 0 and depth_spans(plan, take).min() >= nearest
                for take in takes
            )

        most = next(filter(far_enough, (100, 200, 400)), 100 * MAX_DISTANCE)
        return bisect_left(range(most), True, lo=1, key=far_enough) / 100


def _cut(take: Take, kept: np.ndarray) -> Take:
    path = take.trajectory
    clip = replace(
        path,
        times_s=path.times_s[kept],
        T_world_camera=path.T_world_camera[kept],
        velocities=path.velocities[kept],
    )
    return Take(replace(take.video, frame_count=len(kept)), clip, take.camera)


def _centre_depths(take: Take) -> np.ndarray:
    """(F, parts): z in the depth sensor's frame."""
    T_sensor_world = np.linalg.inv(take.trajectory.T_world_camera @ take.profile.T_camera_sensor)
    return T_sensor_world[:, 2] @ np.array([p.T_world_object[:, 3] for p in take.video.parts]).T


def _traced_pixels(take: Take) -> float:
    """From the parts' convex outlines in the first view."""
    profile, T_camera_world = take.profile, invert(take.trajectory.T_world_camera[0])
    area = 0.0
    for part in take.video.parts:
        points = transform(T_camera_world @ part.T_world_object, part.model.hull)
        outline = points[:, :2] / np.maximum(points[:, 2:], 0.01)
        area += cv2.contourArea(cv2.convexHull(outline.astype(np.float32)))
    eyes = [profile.intrinsics] * len(profile.eyes)
    eyes += [profile.sensor.intrinsics] if profile.sensor else []
    return sum(min(area * k.fx * k.fy, k.width * k.height) for k in eyes)
