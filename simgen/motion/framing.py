"""How far back a camera must stand, and where it must aim, to see everything along a path."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.geometry import Intrinsics

MIN_DISTANCE = 0.25
_MARGIN_PX = 4


def aimed(aim: np.ndarray, angles_deg: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """`T_world_camera` (F, 4, 4) of cameras that look at the points `aim` (F, 3) from `distance`.

    `angles_deg` (F, 3) are the camera's bearing from that point, anticlockwise from +x; its
    elevation; and its roll about its own z, which is clockwise from behind.
    """
    bearing, elevation, roll = angles_deg.T
    turns = np.column_stack([bearing + 90, -90 - elevation, roll])
    poses = np.tile(np.eye(4), (len(aim), 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("ZXZ", turns, degrees=True).as_matrix()
    poses[:, :3, 3] = aim - distance[:, None] * poses[:, :3, 2]
    return poses


def frame_points(
    points: np.ndarray,
    T_centre_pivot: np.ndarray,
    intrinsics: Intrinsics,
    eyes: Sequence[np.ndarray],
    distance: float | None,
) -> np.ndarray:
    """Where the pivot lies in the camera's frame, (x, y, distance), the same in all F views.

    `points` (N, 3) are in the centre frame. Without a `distance`, it is the nearest at which
    every eye sees every point. The camera aims as nearly at the pivot as that allows.
    """
    if not all(np.allclose(T_camera_eye[:3, :3], np.eye(3)) for T_camera_eye in eyes):
        raise ValueError("the eyes must be parallel to the camera")
    focal = np.array([intrinsics.fx, intrinsics.fy])
    principal = np.array([intrinsics.cx, intrinsics.cy])
    last = np.array([intrinsics.width, intrinsics.height]) - 1
    low, high = (_MARGIN_PX - principal) / focal, (last - _MARGIN_PX - principal) / focal

    # A camera-frame point p is in view if n·p ≤ 0 for the outward normal n of each side.
    normals = np.block([[-np.eye(2), low[:, None]], [np.eye(2), -high[:, None]]])
    eye_positions = np.array([np.zeros(3), *(T_camera_eye[:3, 3] for T_camera_eye in eyes)])
    overhang = _support(points, T_centre_pivot, normals) - (eye_positions @ normals.T).min(axis=0)
    before, after = overhang[:2], overhang[2:]

    if distance is None:
        distance = max(MIN_DISTANCE, ((before + after) / (high - low)).max())
    least, most = low * distance + before, high * distance - after
    aim = np.where(least <= most, np.clip(0, least, most), (least + most) / 2)
    return np.array([*aim, distance])


def _support(points: np.ndarray, T_centre_pivot: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """For each pivot-frame direction (K, 3), how far along it any point lies in any view."""
    directions = normals @ T_centre_pivot[:, :3, :3].transpose(0, 2, 1)
    blocks = np.array_split(points, len(points) // 256 + 1)
    flat = directions.reshape(-1, 3).T
    farthest = np.max([(block @ flat).max(axis=0) for block in blocks], axis=0)
    origins = np.einsum("fkc,fc->fk", directions, T_centre_pivot[:, :3, 3])
    return (farthest.reshape(origins.shape) - origins).max(axis=0)
