"""Whether each camera can see and measure the parts, and from what distance it could."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from simgen.config import Config
from simgen.errors import SimgenError
from simgen.formats.coco import split_of
from simgen.formats.images import FINE_DEPTH_STEP_MM
from simgen.geometry import Intrinsics
from simgen.motion.paths import MAX_DISTANCE
from simgen.plan import Planner, ScenePlan
from simgen.takes import RigCamera, Take

CHECKED_SCENES = 4
"""Of a long run, only the first so many are checked, so that it starts at once."""
_STEP = 0.05  # of a suggested distance
INSIDE = 1.05  # depth thins out at a limit, so a suggestion keeps this factor from it
_FINE_DEPTH_LIMIT = (2**16 - 1) * FINE_DEPTH_STEP_MM / 1000


def check_coverage(planner: Planner, plans: Sequence[ScenePlan]) -> list[str]:
    """Warnings about parts that a camera will miss. One that could measure none is refused."""
    warnings, passing = [], []
    for camera in dict.fromkeys(take.camera for take in plans[0].takes):
        name, takes = camera.profile.name, list(_takes(plans, camera))
        spans = np.concatenate([depth_spans(plan, take) for plan, take in takes])
        near, far = camera.profile.limits
        facts = (
            f"the {name} measures from {near:.2f} to {far:.2f} m, "
            f"and the parts lie at {spans.min():.2f} to {spans.max():.2f} m"
        )
        if planner.config.sensor == "real" and (spans.min() < near or spans.max() > far):
            if not ((spans[..., 1] >= near) & (spans[..., 0] <= far)).any():
                advice = _range_advice(planner, plans, camera)
                raise SimgenError(f"{facts}, so it would give no depth on any. {advice}")
            if _is_ycbm_path(planner.config):
                passing.append(name)
            else:
                advice = _range_advice(planner, plans, camera)
                warnings.append(f"{facts}, so some will have no depth. {advice}")
        if cut := sum(not _in_view(plan, take) for plan, take in takes):
            warnings.append(
                f"parts leave the view of the {name} in {cut} of its {len(takes)} videos. "
                + _view_advice(planner, plans, camera)
            )
        if spans.max() > _FINE_DEPTH_LIMIT:
            warnings.append(
                f"the {name} has parts beyond {_FINE_DEPTH_LIMIT:.2f} m, where only imd's depth/ "
                "can hold their depth: the images in 0.1 mm steps will show 0"
            )
    if passing:
        warnings.append(
            "as on YCB-M's real rig, the path takes some objects out of range in some frames, "
            f"where they have no depth. This applies to: {', '.join(passing)}"
        )
    return warnings


def check_splits(planner: Planner, scenes: int) -> list[str]:
    """A warning if one arrangement would be both trained and validated on."""
    config, splits = planner.config, dict[int, set[str]]()
    for number in range(scenes) if {"coco", "yolo"} & set(config.formats) else ():
        if poses := planner.poses(number):
            splits.setdefault(id(poses), set()).add(split_of(number, config.validation_share))
    if all(len(used) == 1 for used in splits.values()):
        return []
    return [
        "scenes with the same fixed poses are in both train and val, so validation will flatter. "
        "Validate on other scenes, and set validation_share=0 here."
    ]


def _is_ycbm_path(config: Config) -> bool:
    """Whether the run keeps to the paper's path, which any advice on distance would leave."""
    return config.distance is None and all(path.startswith("ur5_") for path in config.trajectories)


def _takes(plans: Sequence[ScenePlan], camera: RigCamera) -> Iterator[tuple[ScenePlan, Take]]:
    return ((plan, take) for plan in plans for take in plan.takes if take.camera is camera)


def _least(plan: ScenePlan, take: Take, T_camera_eye: np.ndarray, axes: ArrayLike) -> np.ndarray:
    """(F, A): in each frame, the parts' least coordinate along each of the eye's `axes` (A, 3)."""
    planes = axes @ np.linalg.inv(take.trajectory.T_world_camera @ T_camera_eye)[:, :3]
    blocks = np.array_split(planes[..., :3], len(planes) // 256 + 1)
    return np.concatenate([(block @ plan.hull.T).min(axis=-1) for block in blocks]) + planes[..., 3]


def depth_spans(plan: ScenePlan, take: Take) -> np.ndarray:
    """(F, 2): the parts' least and greatest z in the depth sensor's frame."""
    return _least(plan, take, take.profile.T_camera_sensor, [(0, 0, 1), (0, 0, -1)]) * (1, -1)


def _in_view(plan: ScenePlan, take: Take) -> bool:
    """Whether every part is whole in every frame, to the colour imagers and the depth sensor."""
    # Some paths cut the parts by design.
    return not take.trajectory.keeps_parts_in_view or setback(plan, take) <= 0


def setback(plan: ScenePlan, take: Take) -> float:
    """How far back the camera must move to see every part whole. Negative if it has room."""
    profile = take.profile
    eyes = [(profile.intrinsics, T_camera_eye) for T_camera_eye in profile.eyes]
    if profile.sensor:
        eyes.append((profile.sensor.intrinsics, profile.T_camera_sensor))
    return max(float(-_least(plan, take, T, _sides(k)).min()) for k, T in eyes)


def _sides(k: Intrinsics) -> np.ndarray:
    """(4, 3): inward normals of the planes through the image's borders, scaled to a z of 1."""
    u, v, w = k.matrix
    sides = np.array([u + w / 2, v + w / 2, (k.width - 0.5) * w - u, (k.height - 0.5) * w - v])
    return sides / np.abs(sides[:, 2:])


def _range_advice(planner: Planner, plans: Sequence[ScenePlan], camera: RigCamera) -> str:
    """A distance at which `camera` measures the parts, as do the others if there is one."""
    cameras = list(dict.fromkeys(take.camera for take in plans[0].takes))
    windows = {other: _distances(plans, other) for other in cameras}
    low, high = windows[camera]
    left_out = []
    for other, (other_low, other_high) in windows.items():
        if max(low, other_low) + _STEP <= min(high, other_high):
            low, high = max(low, other_low), min(high, other_high)
        elif other is not camera:
            left_out.append(other)
    rest = [other for other in cameras if other not in left_out]
    if low + _STEP > high:  # the scene is deeper than the camera's range
        distance = round((low + high) / 2, 2)
    else:
        framed = _framing_distance(planner, plans, rest, low) or low
        distance = min(_round_up(framed), _round_up(high - _STEP))
    advice = f"Use {_options(planner, plans, rest, distance)}"
    if left_out:
        names = " and the ".join(other.profile.name for other in left_out)
        advice += f", and render the {names} in another run"
    return advice


def _view_advice(planner: Planner, plans: Sequence[ScenePlan], camera: RigCamera) -> str:
    start = min(take.trajectory.distance for _, take in _takes(plans, camera))
    distance = _framing_distance(planner, plans, [camera], start)
    if distance is None:
        return f"No distance up to {MAX_DISTANCE} m keeps them in"
    advice = f"To keep them in, use {_options(planner, plans, [camera], distance)}"
    if planner.config.sensor == "real" and distance > _distances(plans, camera)[1]:
        advice += f", though its depth ends at {camera.profile.limits[1]:.2f} m"
    return advice


def _distances(plans: Sequence[ScenePlan], camera: RigCamera) -> tuple[float, float]:
    """The least and greatest distance of a path at which every part is well within the limits."""
    offsets = np.concatenate(
        [depth_spans(plan, t) - t.trajectory.distance for plan, t in _takes(plans, camera)]
    )
    near, far = camera.profile.limits
    return near * INSIDE - np.min(offsets), min(far / INSIDE - np.max(offsets), MAX_DISTANCE)


def _framing_distance(
    planner: Planner, plans: Sequence[ScenePlan], cameras: Sequence[RigCamera], start: float
) -> float | None:
    """The first round distance from `start` at which these cameras see every part."""
    distance, done = _round_up(start), 0
    while done < len(plans) and distance <= MAX_DISTANCE:
        moved = _moved(planner, plans[done], cameras, distance, "none")
        if moved and all(_in_view(moved, take) for take in moved.takes):
            done += 1
        else:
            distance = round(distance + _STEP, 2)
    return distance if done == len(plans) else None


def _options(
    planner: Planner, plans: Sequence[ScenePlan], cameras: Sequence[RigCamera], distance: float
) -> str:
    reached = planner.config.robot == "none" or all(
        _moved(planner, plan, cameras, distance, planner.config.robot) for plan in plans
    )
    return f"--set distance={distance:g}" + ("" if reached else " --set robot=none")


def _moved(
    planner: Planner, plan: ScenePlan, cameras: Sequence[RigCamera], distance: float, robot: str
) -> ScenePlan | None:
    """The plan at another distance, or None if that is impossible."""
    try:
        return planner.replan(plan, cameras, distance=distance, robot=robot)
    except SimgenError:
        return None


def _round_up(distance: float) -> float:
    return round(math.ceil(distance / _STEP - 1e-6) * _STEP, 2)
