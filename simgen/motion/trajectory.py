"""A camera's motion, and the planning of IMD's two paths and of the GoFa that follows them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.errors import SimgenError, unknown_name
from simgen.geometry import Intrinsics, invert, rigid
from simgen.motion import gofa
from simgen.motion.arm import Infeasible
from simgen.motion.clearance import WorkArea, camera_collision, check_arm
from simgen.motion.framing import frame_points
from simgen.motion.paths import PAPER_FRAMES, PATHS, CameraPath

TRAJECTORIES = (*PATHS, "ur5_snapshots", "ur5_trajectory", "shell")
STILL_PATHS = ("shell", "ur5_snapshots")
"""Their views are too far apart to track."""
Poses = Callable[[np.ndarray], np.ndarray]
"""From times (F,) to `T_world_camera` (F, 4, 4)."""

_CHECKED_POSES = 401  # the same whatever the frames; includes the square's corners
_STANDOFF = (0.45, 0.60)  # least and most, from the parts' centre to the base's axis
_BASE_FACING_Y = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
_INSTANT_S = 1e-5  # velocity is the path's own, taken over this time either side of a frame


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A camera's motion. `robot` and the three after it are None where none carries it."""

    name: str
    distance: float
    """The least that the path keeps, along the rig's z. Another one moves every view alike."""
    times_s: np.ndarray
    """(F,) from 0."""
    T_world_camera: np.ndarray
    """(F, 4, 4)."""
    velocities: np.ndarray
    """(F, 6) in m/s, then rad/s, along the camera's own axes."""
    robot: str | None = None
    joints: np.ndarray | None = None
    """(F, 6) radians."""
    T_world_base: np.ndarray | None = None
    T_flange_camera: np.ndarray | None = None

    @property
    def keeps_parts_in_view(self) -> bool:
        """Whether it is meant to. The other paths let the image's border cut parts."""
        return self.name in PATHS

    def mounted(self, offset: tuple[float, float, float]) -> "Trajectory":
        """The motion of a parallel camera that is fixed at `offset` in this one's frame."""
        T_rig_camera, on_flange = rigid(None, offset), self.T_flange_camera
        linear, angular = np.hsplit(self.velocities, 2)
        return replace(
            self,
            T_world_camera=self.T_world_camera @ T_rig_camera,
            velocities=np.hstack([linear + np.cross(angular, offset), angular]),
            T_flange_camera=None if on_flange is None else on_flange @ T_rig_camera,
        )


def plan_trajectory(
    name: str,
    points_world: np.ndarray,
    intrinsics: Intrinsics,
    eyes: Sequence[np.ndarray],
    frames: int | None,
    distance: float | None = None,
    with_robot: bool = True,
    distractors: Sequence[WorkArea] = (),
) -> Trajectory:
    """The path `name` round the parts whose hull vertices are `points_world` (N, 3).

    `eyes` holds each `T_camera_eye`; the camera's own frame always counts as one. `frames`
    (200 if None) are spread evenly in time over the whole loop. `distance` replaces the nearest
    one that keeps every point in every eye. The robot changes no pose.
    """
    if name not in PATHS:
        raise SimgenError(unknown_name("trajectory", name, PATHS))
    frames = PAPER_FRAMES if frames is None else frames
    if frames < 1:
        raise SimgenError(f"a trajectory needs at least 1 frame, not {frames}")
    if distance is not None and not 0 < distance < np.inf:
        raise SimgenError(f"the distance must be a positive number of metres, not {distance}")
    path, area = PATHS[name], WorkArea.around(points_world)
    pivots = path.pivots(_checked_times(path))
    pivot_in_camera = frame_points(points_world - area.centre, pivots, intrinsics, eyes, distance)
    distance = float(pivot_in_camera[2])

    def poses(times_s: np.ndarray) -> np.ndarray:
        return rigid(None, area.centre) @ path.pivots(times_s) @ rigid(None, -pivot_in_camera)

    where = f"{name} at a distance of {distance:.3f} m"
    if obstacle := camera_collision(poses(_checked_times(path))[:, :3, 3], [area]):
        raise SimgenError(f"on {where}, the camera would hit {obstacle}. Use a greater distance")
    times_s = np.arange(frames) * PAPER_FRAMES / frames * path.interval_s
    trajectory = Trajectory(name, distance, times_s, poses(times_s), velocities(poses, times_s))
    try:
        return _carried(trajectory, poses, area, distractors) if with_robot else trajectory
    except Infeasible as reason:
        raise SimgenError(
            f"the GoFa cannot follow {where}: {reason}. Use --set robot=none, or a distance of "
            "0.25 to 0.7 m and parts that fit in a circle 0.5 m across"
        ) from None


def _checked_times(path: CameraPath) -> np.ndarray:
    return np.linspace(0, path.duration_s, _CHECKED_POSES)


def velocities(poses: Poses, times_s: np.ndarray) -> np.ndarray:
    """(F, 6), as in `Trajectory`."""
    from_now = np.linalg.inv(poses(times_s))
    before, after = (from_now @ poses(times_s + step) for step in (-_INSTANT_S, _INSTANT_S))
    turn = Rotation.from_matrix(after[:, :3, :3] @ before[:, :3, :3].transpose(0, 2, 1))
    return np.hstack([(after - before)[:, :3, 3], turn.as_rotvec()]) / (2 * _INSTANT_S)


def _carried(
    trajectory: Trajectory, poses: Poses, area: WorkArea, distractors: Sequence[WorkArea]
) -> Trajectory:
    """The same motion, with the GoFa's base and joints."""
    path = PATHS[trajectory.name]
    checked_s = _checked_times(path)
    # Solved together, so that the frames inherit the turn of joint 6 from the whole path.
    times_s, where = np.unique(np.concatenate([checked_s, trajectory.times_s]), return_inverse=True)
    checked, recorded = where[:_CHECKED_POSES], where[_CHECKED_POSES:]
    cameras = poses(times_s)
    flanges = cameras @ invert(path.T_flange_camera)
    T_world_base = _place_base(flanges[checked, :3, 3], area)
    joints = gofa.ARM.within_limits(gofa.solve_flange_down(invert(T_world_base) @ flanges))
    gofa.ARM.check_motion(joints[checked], checked_s)
    places = cameras[checked, :3, 3]
    check_arm(gofa.ARM, joints[checked], T_world_base, places, [area, *distractors])
    return replace(
        trajectory,
        robot=gofa.ARM.name,
        joints=joints[recorded],
        T_world_base=T_world_base,
        T_flange_camera=path.T_flange_camera.copy(),
    )


def _place_base(flanges: np.ndarray, area: WorkArea) -> np.ndarray:
    """`T_world_base`: on the table, as far towards −y as lets the arm reach `flanges` (F, 3).

    It lines up with the first of them, so that an orbit takes joint 6 from limit to limit.
    """
    x = flanges[0, 0]
    ahead = np.sqrt(np.maximum(gofa.easy_reach(flanges[:, 2]) ** 2 - (flanges[:, 0] - x) ** 2, 0))
    standoff = np.clip((ahead - flanges[:, 1]).min() + area.centre[1], *_STANDOFF)
    return rigid(_BASE_FACING_Y, (x, area.centre[1] - standoff, 0))
