"""The Universal Robots UR5 (CB3), and its inverse kinematics for any pose.

Dimensions, limits and speeds are those of UniversalRobots/Universal_Robots_ROS2_Description
(2221ec0f). The base frame is the controller's, and the flange frame is that of link 6.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.geometry import rigid
from simgen.motion.arm import Arm, Infeasible

_UPPER_ARM, _FOREARM = 0.425, 0.39225
_WRIST_SIDEWAYS, _HAND = 0.10915, 0.0823
_JOINTS = (  # origin; roll, pitch and yaw in degrees
    ((0, 0, 0.089159), (0, 0, 0)),
    ((0, 0, 0), (90, 0, 0)),
    ((-_UPPER_ARM, 0, 0), (0, 0, 0)),
    ((-_FOREARM, 0, _WRIST_SIDEWAYS), (0, 0, 0)),
    ((0, -0.09465, 0), (90, 0, 0)),
    ((0, _HAND, 0), (90, 180, 180)),
)
_TRAVEL = np.radians([360, 360, 180, 360, 360, 360])
_MIN_ELBOW_BEND = np.radians(14)  # the straight arm is singular

ARM = Arm(
    name="universal_robots_ur5_cb3",
    origins=np.array(
        [rigid(Rotation.from_euler("xyz", rpy, True).as_matrix(), xyz) for xyz, rpy in _JOINTS]
    ),
    axes=np.eye(3)[[2] * 6],
    limits=np.array([-_TRAVEL, _TRAVEL]),
    top_speeds=np.full(6, np.pi),
    spine=(  # the upper arm runs 136 mm to the side of the base's axis, and the forearm 16 mm
        (0, (0, 0, 0), 0.075),
        (1, (0, 0, 0.136), 0.06),
        (2, (0, 0, 0.136), 0.06),
        (2, (0, 0, 0.016), 0.06),
        (2, (-_FOREARM, 0, 0.016), 0.045),
        (3, (0, 0, 0), 0.045),
        (4, (0, 0, 0), 0.045),
        (5, (0, 0, 0), 0.045),
    ),
    wrist_capsules=3,
)

Branch = tuple[int, int, int]
"""+1 or −1 for the shoulder, the elbow and the wrist: the eight ways to reach one pose."""


def solve(T_base_flange: np.ndarray, branch: Branch) -> np.ndarray:
    """Joint angles (F, 6) within ±180° for flange poses (F, 4, 4); NaN where it is out of reach.

    Joints 2 to 4 are parallel. The wrist's fixed offset along their axis gives joint 1, that
    axis as the flange sees it gives joints 5 and 6, and what is left is a planar arm.
    """
    shoulder, elbow, wrist = branch
    x, y, _ = (T_base_flange[:, :3] @ (0, 0, -_HAND, 1)).T
    sideways = _WRIST_SIDEWAYS / np.maximum(np.hypot(x, y), 1e-12)
    q1 = np.arctan2(y, x) + np.pi / 2 + shoulder * np.arccos(np.minimum(sideways, 1))
    T_base_plane = ARM.step(0, q1) @ ARM.origins[1]
    T_plane_flange = np.linalg.inv(T_base_plane) @ T_base_flange
    axis = T_plane_flange[:, 2, :3]
    q5 = wrist * np.arctan2(np.hypot(axis[:, 0], axis[:, 1]), axis[:, 2])
    q6 = np.arctan2(-wrist * axis[:, 1], wrist * axis[:, 0])

    T_plane_link4 = T_plane_flange @ np.linalg.inv(ARM.step(4, q5) @ ARM.step(5, q6))
    u, v = -T_plane_link4[:, :2, 3].T  # the links run along −x
    cosine = (u**2 + v**2 - _UPPER_ARM**2 - _FOREARM**2) / (2 * _UPPER_ARM * _FOREARM)
    q3 = elbow * np.arccos(np.clip(cosine, -1, 1))
    q2 = np.arctan2(v, u) - np.arctan2(_FOREARM * np.sin(q3), _UPPER_ARM + _FOREARM * cosine)
    q4 = np.arctan2(T_plane_link4[:, 1, 0], T_plane_link4[:, 0, 0]) - q2 - q3
    joints = (np.column_stack([q1, q2, q3, q4, q5, q6]) + np.pi) % (2 * np.pi) - np.pi
    joints[(sideways > 1) | (np.abs(cosine) > 1)] = np.nan
    return joints


def follow(T_base_flange: np.ndarray, branch: Branch) -> np.ndarray:
    """Continuous joint angles (F, 6), on one branch, along a finely sampled motion (F, 4, 4)."""
    joints = solve(T_base_flange, branch)
    if np.isnan(joints).any() or np.abs(joints[:, 2]).min() < _MIN_ELBOW_BEND:
        raise Infeasible("it is out of reach")
    return ARM.within_limits(np.unwrap(joints, axis=0))
