"""The ABB GoFa CRB 15000-5/0.95, and its inverse kinematics for a flange that points down.

Dimensions, limits and speeds are those of ros-industrial/abb_experimental (20b9cf86).
"""

import numpy as np

from simgen.geometry import rigid
from simgen.motion.arm import Arm, Infeasible

_ORIGINS = np.array(
    [(0, 0, 0.265), (0, 0, 0), (0, 0, 0.444), (0, 0, 0.110), (0.470, 0, 0), (0.101, 0, 0.080)]
)
ARM = Arm(
    name="abb_gofa_crb15000_5_95",
    origins=np.array([rigid(None, origin) for origin in _ORIGINS]),
    axes=np.eye(3)[[2, 1, 1, 0, 1, 0]],
    limits=np.radians([[-180, -180, -225, -180, -180, -180], [180, 180, 85, 180, 180, 180]]),
    top_speeds=np.radians([125, 125, 140, 200, 200, 200]),
    spine=tuple(
        (link, (0, 0, 0), radius) for link, radius in enumerate((0.10, 0.08, 0.08, 0.07, 0.06), 1)
    ),
    wrist_capsules=1,
)

_SHOULDER_HEIGHT = _ORIGINS[0, 2]
_UPPER_ARM = _ORIGINS[2, 2]
_FOREARM = np.hypot(_ORIGINS[4, 0], _ORIGINS[3, 2])
_FOREARM_TILT = np.arctan2(_ORIGINS[4, 0], _ORIGINS[3, 2])  # from the upper arm, at joint 3 = 0
_HAND_DROP, _, _HAND_OFFSET = _ORIGINS[5]

# Shoulder to wrist. The straight arm, at 0.927 m, is singular; these leave the elbow bent by
# 28° and by 14°.
_EASY_STRETCH = 0.90
_MAX_STRETCH = 0.92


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
