"""The shapes, timing and camera mounts of IMD's two paths.

The paper gives the shapes, the frame intervals and the 45°. All the sizes are ours.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.geometry import look_at, rigid

PAPER_FRAMES = 200
MAX_DISTANCE = 10
_SQUARE_SIDE = 0.10
_RAMP_S = 0.2  # from rest to full speed, and back


@dataclass(frozen=True, eq=False)
class CameraPath:
    """A closed loop that starts and ends at rest."""

    interval_s: float
    """Between two of the paper's 200 frames."""
    legs: int
    """The arm stops after each."""
    T_flange_camera: np.ndarray
    shape: Callable[[np.ndarray], np.ndarray]
    """From the share of the loop done (F,) to `T_centre_pivot` (F, 4, 4).

    The centre frame has the world's axes and lies amid the parts. The pivot has the camera's
    axes, and the camera stands back from it by the path's distance.
    """

    @property
    def duration_s(self) -> float:
        return PAPER_FRAMES * self.interval_s

    def pivots(self, times_s: np.ndarray) -> np.ndarray:
        """`T_centre_pivot` (F, 4, 4) at these times, with a trapezoid of speed on each leg."""
        leg_s = self.duration_s / self.legs
        leg, t = np.divmod(times_s, leg_s)
        lost_starting = _RAMP_S / 2 - np.maximum(_RAMP_S - t, 0) ** 2 / (2 * _RAMP_S)
        lost_stopping = np.maximum(t - (leg_s - _RAMP_S), 0) ** 2 / (2 * _RAMP_S)
        done = (t - lost_starting - lost_stopping) / (leg_s - _RAMP_S)
        return self.shape((leg + done) / self.legs)


def _square(done: np.ndarray) -> np.ndarray:
    corners = _SQUARE_SIDE / 2 * np.array([(-1, 1, 1, -1, -1), (-1, -1, 1, 1, -1)])
    poses = np.tile(rigid(np.diag([1, -1, -1])), (len(done), 1, 1))
    for axis in (0, 1):
        poses[:, axis, 3] = np.interp(4 * done, range(5), corners[axis])
    return poses


def _circle(done: np.ndarray) -> np.ndarray:
    turns = Rotation.from_rotvec(2 * np.pi * done[:, None] * (0, 0, 1)).as_matrix()
    poses = np.tile(np.eye(4), (len(done), 1, 1))
    poses[:, :3, :3] = turns @ look_at((0, -1, 1), (0, 0, 0))[:3, :3]
    return poses


_STRAIGHT_MOUNT = look_at((0, 0, 0.05), (0, 0, 1), up=(-1, 0, 0))
# The bracket holds the camera outside the flange's circle, which leaves the arm less to reach.
_BRACKET_MOUNT = look_at((-0.15, 0, 0.06), (0.85, 0, 1.06), up=(0, 0, -1))

PATHS = {
    "top_down": CameraPath(0.03, 4, _STRAIGHT_MOUNT, _square),
    "orbit_45": CameraPath(0.05, 1, _BRACKET_MOUNT, _circle),
}
