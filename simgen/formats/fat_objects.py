"""What a FAT frame file says of one object, worked out as YCB-M's tools do. In centimetres."""

from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets import ycb
from simgen.assets.model import Model
from simgen.geometry import Intrinsics, invert, transform

_CORNER_SIGNS = np.array(
    [[1, -1, -1, 1, 1, -1, -1, 1], [-1, -1, 1, 1, -1, -1, 1, 1], [1, 1, 1, 1, -1, -1, -1, -1]]
).T


def T_aligned_model(model: Model) -> np.ndarray:
    """To the frame that FAT's poses refer to, which only for YCB is not the model frame."""
    return np.eye(4) if model.ycb_id is None else ycb.T_aligned_model(model)


def T_mesh_model(model: Model) -> np.ndarray:
    """To the frame of the mesh that `fixed_model_transform` applies to."""
    if model.ycb_id is None:
        return invert(model.T_model_file)
    return ycb.by_id(model.ycb_id).T_scan_model


def cuboid_cm(model: Model) -> np.ndarray:
    return 100 * (np.ptp(model.hull, axis=0) if model.ycb_id is None else ycb.cuboid(model))


def fixed_model_transform(model: Model) -> np.ndarray:
    """Takes a mesh's row vector [x y z 1], in metres, to the aligned frame in centimetres."""
    T_aligned_mesh = T_aligned_model(model) @ invert(T_mesh_model(model))
    return (np.diag([100, 100, 100, 1]) @ T_aligned_mesh).T


def pose_fields(
    T_camera_aligned: np.ndarray, cuboid: np.ndarray, intrinsics: Intrinsics
) -> dict[str, Any]:
    """Every field that follows from a pose in metres and a cuboid's lengths in centimetres."""
    T = T_camera_aligned.copy()
    T[:3, 3] *= 100
    location, corners = T[:3, 3], transform(T, _CORNER_SIGNS * cuboid / 2)
    return {
        "cuboid": corners,
        "cuboid_centroid": location,
        "location": location,
        # Unreal's left-handed axes, and row vectors.
        "pose_transform_permuted": np.array([T[:, 2], T[:, 0], 0.0 - T[:, 1], T[:, 3]]),
        "projected_cuboid": intrinsics.project(corners),
        "projected_cuboid_centroid": intrinsics.project(location),
        "quaternion_xyzw": quaternion_xyzw(T),
    }


def quaternion_xyzw(T: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(T[:3, :3], assume_valid=True).as_quat(canonical=True)


def share_in_image(corners_px: np.ndarray, width: int, height: int) -> float:
    """The share of the corners' convex hull that lies in [0, width] × [0, height]."""
    if (corners_px >= 0).all() and (corners_px <= (width, height)).all():
        return 1.0
    order = cv2.convexHull(corners_px.astype(np.float32), returnPoints=False)
    hull = corners_px[order.ravel().astype(int)]
    inside = hull
    for axis, side, limit in ((0, 1, 0), (1, 1, 0), (0, -1, width), (1, -1, height)):
        inside = _cut(inside, side * (inside[:, axis] - limit))
    return min(_area(inside) / _area(hull), 1.0)


def _cut(polygon: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The part of a convex polygon where a linear margin, given at its corners, is not negative."""
    kept = []
    for i, (corner, margin) in enumerate(zip(polygon, margins, strict=True)):
        before = margins[i - 1]
        if (before < 0) != (margin < 0):
            kept.append(corner + (polygon[i - 1] - corner) * margin / (margin - before))
        if margin >= 0:
            kept.append(corner)
    return np.reshape(kept, (-1, 2))


def _area(polygon: np.ndarray) -> float:
    x, y = polygon.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2
