"""Plans a camera path round a scene, and the arm's motion that carries it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from simgen.errors import SimgenError, unknown_name
from simgen.geometry import Intrinsics, invert, rigid, transform
from simgen.motion import gofa
from simgen.motion.framing import frame_points
from simgen.motion.paths import PAPER_FRAMES, PATHS, CameraPath

TRAJECTORIES = tuple(PATHS)

_CHECKED_POSES = 401  # the same whatever the frames; includes the square's corners
_STANDOFF = (0.45, 0.60)  # least and most, from the parts' centre to the base's axis
_BASE_FACING_Y = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
_CAMERA_RADIUS = 0.04  # a sphere round the left eye that holds the D405's 42 mm body


@dataclass(frozen=True, eq=False)
class Trajectory:
    name: str
    robot: str
    distance: float
    """The depth of the parts' centre in the camera's frame, which is the same in every frame."""
    times_s: np.ndarray
    """(F,) from 0."""
    T_world_camera: np.ndarray
    """(F, 4, 4)."""
    joints: np.ndarray
    """(F, 6) radians."""
    T_world_base: np.ndarray
    T_flange_camera: np.ndarray


@dataclass(frozen=True, eq=False)
class _WorkArea:
    """The smallest upright cylinder round the parts."""

    centre: np.ndarray
    radius: float
    top: float

    @classmethod
    def around(cls, points: np.ndarray) -> "_WorkArea":
        # In millimetres, since OpenCV's tolerances are made for pixels.
        (x_mm, y_mm), radius_mm = cv2.minEnclosingCircle((points[:, :2] * 1000).astype(np.float32))
        bottom, top = points[:, 2].min(), points[:, 2].max()
        return cls(np.array([x_mm / 1000, y_mm / 1000, (bottom + top) / 2]), radius_mm / 1000, top)

    def gap(self, points: np.ndarray) -> np.ndarray:
        """The distance to the cylinder from each world point (..., 3)."""
        beside = np.linalg.norm(points[..., :2] - self.centre[:2], axis=-1) - self.radius
        return np.hypot(np.maximum(beside, 0), np.maximum(points[..., 2] - self.top, 0))


def plan_trajectory(
    name: str,
    points_world: np.ndarray,
    intrinsics: Intrinsics,
    eyes: Sequence[np.ndarray],
    frames: int | None,
    distance: float | None = None,
) -> Trajectory:
    """The GoFa's path `name` round the parts whose hull vertices are `points_world` (N, 3).

    `eyes` holds each `T_camera_eye`; the camera's own frame always counts as one. `frames`
    (200 if None) are spread evenly in time over the whole loop. `distance` replaces the nearest
    one that keeps every point in every eye.
    """
    if name not in PATHS:
        raise SimgenError(unknown_name("trajectory", name, PATHS))
    frames = PAPER_FRAMES if frames is None else frames
    if frames < 1:
        raise SimgenError(f"a trajectory needs at least 1 frame, not {frames}")
    if distance is not None and not 0 < distance < np.inf:
        raise SimgenError(f"the distance must be a positive number of metres, not {distance}")
    path = PATHS[name]
    hull = points_world[ConvexHull(points_world, qhull_options="QJ").vertices]
    area = _WorkArea.around(hull)

    checked_s = np.linspace(0, path.duration_s, _CHECKED_POSES)
    frames_s = np.arange(frames) * PAPER_FRAMES / frames * path.interval_s
    # Solved together, so that the frames inherit the turn of joint 6 from the whole path.
    times_s, where = np.unique(np.concatenate([checked_s, frames_s]), return_inverse=True)
    checked, recorded = where[:_CHECKED_POSES], where[_CHECKED_POSES:]
    pivots = path.pivots(times_s)
    pivot_in_camera = frame_points(hull - area.centre, pivots[checked], intrinsics, eyes, distance)
    distance = float(pivot_in_camera[2])
    cameras = rigid(None, area.centre) @ pivots @ rigid(None, -pivot_in_camera)
    flanges = cameras @ invert(path.T_flange_camera)
    T_world_base = _place_base(flanges[checked, :3, 3], area)
    try:
        joints = gofa.within_limits(gofa.solve_flange_down(invert(T_world_base) @ flanges))
        gofa.check_motion(joints[checked], checked_s)
        _check_clearance(joints[checked], T_world_base, path, area)
    except gofa.Infeasible as reason:
        raise SimgenError(
            f"the GoFa cannot follow {name} at a distance of {distance:.3f} m: {reason}. Use a "
            "distance of 0.25 to 0.7 m, and parts that fit in a circle 0.5 m across"
        ) from None
    return Trajectory(
        name=name,
        robot=gofa.NAME,
        distance=distance,
        times_s=frames_s,
        T_world_camera=cameras[recorded],
        joints=joints[recorded],
        T_world_base=T_world_base,
        T_flange_camera=path.T_flange_camera.copy(),
    )


def _place_base(flanges: np.ndarray, area: _WorkArea) -> np.ndarray:
    """`T_world_base`: on the table, as far towards −y as lets the arm reach `flanges` (F, 3).

    It lines up with the first of them, so that an orbit takes joint 6 from limit to limit.
    """
    x = flanges[0, 0]
    ahead = np.sqrt(np.maximum(gofa.easy_reach(flanges[:, 2]) ** 2 - (flanges[:, 0] - x) ** 2, 0))
    standoff = np.clip((ahead - flanges[:, 1]).min() + area.centre[1], *_STANDOFF)
    return rigid(_BASE_FACING_Y, (x, area.centre[1] - standoff, 0))


def _check_clearance(
    joints: np.ndarray, T_world_base: np.ndarray, path: CameraPath, area: _WorkArea
) -> None:
    centres, radii = gofa.envelope(joints)
    links = transform(T_world_base, centres)
    camera = (T_world_base @ gofa.flange_poses(joints) @ path.T_flange_camera)[:, :3, 3]
    to_camera = np.linalg.norm(links - camera[:, None, None], axis=-1)
    gaps = {
        "the camera would hit the table": camera[:, 2] - _CAMERA_RADIUS,
        "the camera would hit the parts": area.gap(camera) - _CAMERA_RADIUS,
        "the arm would hit the table": (links[..., 2] - radii)[:, 1:],  # the base stands on it
        "the arm would hit the parts": area.gap(links) - radii,
        "the camera would hit the arm": (to_camera - radii)[:, :-1] - _CAMERA_RADIUS,
    }
    for collision, gap in gaps.items():
        if gap.min() < 0:
            raise gofa.Infeasible(collision)
