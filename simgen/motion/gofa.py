"""The ABB GoFa CRB 15000-5/0.95: its kinematics, its limits and the room that it takes up.

Dimensions, limits and speeds are those of ros-industrial/abb_experimental (20b9cf86).
"""

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.geometry import rigid

NAME = "abb_gofa_crb15000_5_95"

_ORIGINS = np.array(
    [(0, 0, 0.265), (0, 0, 0), (0, 0, 0.444), (0, 0, 0.110), (0.470, 0, 0), (0.101, 0, 0.080)]
)
_AXES = np.eye(3)[[2, 1, 1, 0, 1, 0]]
_T_LINK6_FLANGE = rigid([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
_LOWER = np.radians([-180, -180, -225, -180, -180, -180])
_UPPER = np.radians([180, 180, 85, 180, 180, 180])
_TOP_SPEED = np.radians([125, 125, 140, 200, 200, 200])

_SHOULDER_HEIGHT = _ORIGINS[0, 2]
_UPPER_ARM = _ORIGINS[2, 2]
_FOREARM = np.hypot(_ORIGINS[4, 0], _ORIGINS[3, 2])
_FOREARM_TILT = np.arctan2(_ORIGINS[4, 0], _ORIGINS[3, 2])  # from the upper arm, at joint 3 = 0
_HAND_DROP, _, _HAND_OFFSET = _ORIGINS[5]

# Shoulder to wrist. The straight arm, at 0.927 m, is singular; these leave the elbow bent by
# 28° and by 14°.
_EASY_STRETCH = 0.90
_MAX_STRETCH = 0.92
_MIN_WRIST_BEND = np.radians(10)  # joint 5 = 0 is singular

# Our own rough envelope of the castings: a capsule round each link, from the base to the flange.
_LINK_RADII = np.array([0.10, 0.08, 0.08, 0.07, 0.06])
_SPHERES_PER_LINK = 12


class Infeasible(Exception):
    """The arm cannot make a motion. The message says what stops it."""


def link_poses(joints: np.ndarray) -> np.ndarray:
    """`T_base_link` (F, 6, 4, 4) for joint angles (F, 6)."""
    poses = np.tile(np.eye(4), (len(joints), 6, 1, 1))
    for i, (origin, axis) in enumerate(zip(_ORIGINS, _AXES, strict=True)):
        poses[:, i, :3, :3] = Rotation.from_rotvec(joints[:, i, None] * axis).as_matrix()
        poses[:, i, :3, 3] = origin
        if i:
            poses[:, i] = poses[:, i - 1] @ poses[:, i]
    return poses


def flange_poses(joints: np.ndarray) -> np.ndarray:
    """`T_base_flange` (F, 4, 4) for joint angles (F, 6). The flange's z points out of it."""
    return link_poses(joints)[:, 5] @ _T_LINK6_FLANGE


def easy_reach(flange_height: np.ndarray) -> np.ndarray:
    """How far from joint 1's axis a downward flange gets with the elbow still well bent."""
    rise = flange_height + _HAND_DROP - _SHOULDER_HEIGHT
    return np.sqrt(np.maximum(_EASY_STRETCH**2 - rise**2, 0)) + _HAND_OFFSET


def solve_flange_down(T_base_flange: np.ndarray) -> np.ndarray:
    """Joint angles (F, 6), elbow up, along a finely sampled motion (F, 4, 4) of a downward flange.

    With joint 4 at zero the arm lies in one vertical plane, which gives a closed form although
    the GoFa's wrist axes do not meet.
    """
    if not np.allclose(T_base_flange[:, :3, 2], (0, 0, -1), rtol=0, atol=1e-12):
        raise ValueError("the flange must point straight down")
    x, y, z = T_base_flange[:, :3, 3].T
    out, up = np.hypot(x, y) - _HAND_OFFSET, z + _HAND_DROP - _SHOULDER_HEIGHT
    stretch = np.hypot(out, up)
    if stretch.max() > _MAX_STRETCH:
        raise Infeasible(f"it is {(stretch.max() - _MAX_STRETCH) * 1000:.0f} mm out of reach")
    cosine = (stretch**2 - _UPPER_ARM**2 - _FOREARM**2) / (2 * _UPPER_ARM * _FOREARM)
    if cosine.min() < -1:
        raise Infeasible("the wrist would pass through the shoulder")
    bend = np.arccos(cosine)
    q1 = np.unwrap(np.arctan2(y, x))
    q2 = np.arctan2(out, up) - np.arctan2(_FOREARM * np.sin(bend), _UPPER_ARM + _FOREARM * cosine)
    q3 = bend - _FOREARM_TILT
    q6 = np.unwrap(q1 - np.arctan2(-T_base_flange[:, 1, 0], -T_base_flange[:, 0, 0]))
    q6 -= 2 * np.pi * np.round((q6.min() + q6.max()) / (4 * np.pi))
    return np.column_stack([q1, q2, q3, np.zeros_like(q1), np.pi / 2 - q2 - q3, q6])


def within_limits(joints: np.ndarray) -> np.ndarray:
    """The same angles (F, 6), without the rounding error that carries a full turn past a limit."""
    clipped = np.clip(joints, _LOWER, _UPPER)
    excess = np.abs(joints - clipped).max(axis=0)
    if excess.max() > 1e-12:
        joint, degrees = excess.argmax() + 1, np.degrees(excess.max())
        raise Infeasible(f"joint {joint} would pass its limit by {degrees:.1f}°")
    return clipped


def check_motion(joints: np.ndarray, times_s: np.ndarray) -> None:
    """Raise `Infeasible` if a finely sampled motion is too fast or comes near a singularity."""
    speeds = np.abs(np.diff(joints, axis=0) / np.diff(times_s)[:, None]).max(axis=0)
    worst = (speeds / _TOP_SPEED).argmax()
    if speeds[worst] > _TOP_SPEED[worst]:
        raise Infeasible(
            f"joint {worst + 1} would have to turn at {np.degrees(speeds[worst]):.0f}°/s, "
            f"and its top speed is {np.degrees(_TOP_SPEED[worst]):.0f}°/s"
        )
    if np.abs(joints[:, 4]).min() < _MIN_WRIST_BEND:
        raise Infeasible("the wrist would straighten into a singularity")


def envelope(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spheres along the arm: base-frame centres (F, 5, S, 3) and radii (5, 1).

    The five links are the base, upper arm, elbow, forearm and hand.
    """
    corners = link_poses(joints)[:, :, :3, 3]
    corners[:, 0] = 0  # joints 1 and 2 share an origin, which frees a place for the base's foot
    along = np.linspace(0, 1, _SPHERES_PER_LINK)[:, None]
    centres = corners[:, :-1, None] + along * np.diff(corners, axis=1)[:, :, None]
    return centres, _LINK_RADII[:, None]
