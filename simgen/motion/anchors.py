"""YCB-M's path: nine anchors round the marker board, and the UR5 that visits them.

The paper lists no anchors. Ours are the nine corners of the Kinect2's path in one real scene,
rounded. docs/paths.md says where they depart from it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.interpolate import PchipInterpolator

from simgen.errors import SimgenError
from simgen.geometry import invert, look_at, rigid
from simgen.motion import ur5
from simgen.motion.arm import Infeasible
from simgen.motion.clearance import WorkArea, check_arm
from simgen.motion.framing import aimed
from simgen.motion.trajectory import Poses, Trajectory, velocities

# Multiples of 0.2 s, so that each bundled camera has a frame at each anchor.
ANCHOR_TIMES_S = np.array([0, 0.6, 1.2, 1.6, 2.8, 3.8, 4.4, 5.4, 6.6])
DURATION_S = 8.6  # the real path's 259 frames, at 30 a second
_ANCHORS = np.array(
    [  # x and y of the table point in view; bearing, elevation and roll in degrees; distance
        (0.03, 0.00, 79, 55, -16, 0.93),
        (0.02, -0.03, 96, 55, 7, 1.03),
        (-0.01, -0.01, 112, 53, 24, 1.01),
        (-0.03, 0.04, 120, 49, 36, 0.84),
        (0.00, 0.00, 92, 33, -2, 0.92),
        (0.03, 0.08, 72, 52, -22, 0.67),
        (0.04, 0.13, 75, 44, -19, 0.50),
        (-0.01, 0.10, 91, 29, 0, 0.60),
        (-0.02, 0.00, 121, 22, 15, 0.89),
    ]
)
_NEAREST = float(_ANCHORS[:, 5].min())
# It never overshoots an anchor, and the repeats at both ends make it start and finish at rest.
_CURVE = PchipInterpolator(
    [-1, *ANCHOR_TIMES_S, DURATION_S, DURATION_S + 1], _ANCHORS[[0, *range(9), 0, 0]]
)
_SNAPSHOT_INTERVAL_S = 4.0  # the longest leg takes 2 s
_CHECKED_S = np.linspace(0, DURATION_S, 431)  # every 20 ms, whatever the frames

_RIG_CENTRE, _RIG_RADIUS = (0, 0, 0.10), 0.14  # a sphere for the seven cameras, on the flange
# They look 45° below the flange's axis, which keeps the wrist low enough to reach the top row.
_T_FLANGE_RIG = look_at(_RIG_CENTRE, (0, 1, 1.10), up=(0, -1, 0)) @ rigid(None, (0, 0.05, 0))
_BRANCH = (1, 1, -1)  # elbow up
_BASE_OFFSET = (0, 0.55, -0.40)  # from the flange's mean place; it stands on a pedestal


def plan_anchors(
    name: str,
    areas: Sequence[WorkArea],
    frame_rate: float,
    frames: int | None = None,
    distance: float | None = None,
    with_robot: bool = True,
) -> Trajectory:
    """`ur5_snapshots` or `ur5_trajectory`, with the arm clear of the objects in `areas`.

    `frames` are spread over the nine anchors, which they cannot outnumber, or over the loop in
    place of the `frame_rate`. `distance` replaces the nearest one. The robot changes no pose.
    """
    distance = distance or _NEAREST
    poses = partial(_poses, distance)
    if name == "ur5_snapshots":
        count = min(frames or len(_ANCHORS), len(_ANCHORS))
        stops = np.arange(count) * len(_ANCHORS) // count
        along_s, times_s = ANCHOR_TIMES_S[stops], stops * _SNAPSHOT_INTERVAL_S
        speeds = np.zeros((count, 6))
    else:
        own_s = np.arange(int(DURATION_S * frame_rate + 1e-9) + 1) / frame_rate
        along_s = times_s = np.arange(frames) * DURATION_S / frames if frames else own_s
        speeds = velocities(poses, times_s)
    trajectory = Trajectory(name, distance, times_s, poses(along_s), speeds)
    try:
        return _carried(trajectory, poses, along_s, areas) if with_robot else trajectory
    except Infeasible as reason:
        raise SimgenError(
            f"the UR5 cannot follow {name} at a distance of {distance:.3f} m: {reason}. Use "
            "--set robot=none, or the path's own distance and objects within 0.3 m of the centre"
        ) from None


def _poses(nearest: float, times_s: np.ndarray) -> np.ndarray:
    values = _CURVE(times_s)
    aim = np.pad(values[:, :2], ((0, 0), (0, 1))) * min(nearest / _NEAREST, 1)
    return aimed(aim, values[:, 2:5], values[:, 5] + nearest - _NEAREST)


def _carried(
    trajectory: Trajectory, poses: Poses, along_s: np.ndarray, areas: Sequence[WorkArea]
) -> Trajectory:
    """The same motion, with the UR5's base and joints. Its frames lie at `along_s` on the loop."""
    # Solved together, so that the frames inherit each joint's turn from the whole path.
    times_s, where = np.unique(np.concatenate([_CHECKED_S, along_s]), return_inverse=True)
    checked, recorded = np.split(where, [len(_CHECKED_S)])
    flanges = poses(times_s) @ invert(_T_FLANGE_RIG)
    x, y, z = np.round(flanges[checked, :3, 3].mean(axis=0) + _BASE_OFFSET, 2)
    T_world_base = rigid(None, (x, y, max(z, 0)))
    joints = ur5.follow(invert(T_world_base) @ flanges, _BRANCH)
    ur5.ARM.check_motion(joints[checked], _CHECKED_S)
    rig = flanges[checked, :3] @ (*_RIG_CENTRE, 1)
    check_arm(ur5.ARM, joints[checked], T_world_base, rig, areas, _RIG_RADIUS)
    return replace(
        trajectory,
        robot=ur5.ARM.name,
        joints=joints[recorded],
        T_world_base=T_world_base,
        T_flange_camera=_T_FLANGE_RIG.copy(),
    )
