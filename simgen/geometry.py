"""Rigid transforms and the pinhole camera.

Metres and radians. `T_a_b` is a 4×4 matrix that takes points from frame b to frame a. Cameras
have OpenCV's axes (x right, y down, z forward), with pixel centres on integers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Window = tuple[slice, slice]
"""Rows and columns of an image."""
Crop = tuple[np.ndarray, Window]
"""Pixels, and the part of the image that they cover."""
NOWHERE: Window = (slice(0, 0), slice(0, 0))


def rigid(rotation: ArrayLike | None = None, translation: ArrayLike = (0, 0, 0)) -> np.ndarray:
    """The 4×4 transform with this 3×3 rotation and this translation."""
    T = np.eye(4)
    if rotation is not None:
        T[:3, :3] = rotation
    T[:3, 3] = translation
    return T


def invert(T_a_b: np.ndarray) -> np.ndarray:
    """`T_b_a`."""
    rotation = T_a_b[:3, :3].T
    return rigid(rotation, -rotation @ T_a_b[:3, 3])


def transform(T_a_b: np.ndarray, points_b: np.ndarray) -> np.ndarray:
    """Points (..., 3) of frame b, in frame a."""
    return points_b @ T_a_b[:3, :3].T + T_a_b[:3, 3]


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 0, 1)) -> np.ndarray:
    """`T_world_camera` of a camera at `eye` that faces `target`, with `up` up in the image."""
    forward = np.subtract(target, eye, dtype=float)
    right = np.cross(forward, np.asarray(up, dtype=float))
    axes = np.column_stack([right, np.cross(forward, right), forward])
    return rigid(axes / np.linalg.norm(axes, axis=0), eye)


def enclosing_circle(points: np.ndarray) -> tuple[float, float, float]:
    """The x, y and radius of the smallest circle round points (N, 3) seen from above."""
    import cv2  # here, so that reading a profile stays quick

    # In millimetres, since OpenCV's tolerances are made for pixels.
    (x_mm, y_mm), radius_mm = cv2.minEnclosingCircle((points[:, :2] * 1000).astype(np.float32))
    return x_mm / 1000, y_mm / 1000, radius_mm / 1000


def convex_corners(points: np.ndarray) -> np.ndarray:
    """Those of the points (N, 3) that span their convex hull, which may be flat."""
    from scipy.spatial import ConvexHull  # here, so that reading a config stays quick

    return points[ConvexHull(points, qhull_options="QJ").vertices]


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera without distortion, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=float)

    def project(self, points_camera: np.ndarray) -> np.ndarray:
        """Pixel coordinates (..., 2), x first, of camera-frame points (..., 3)."""
        normalised = points_camera[..., :2] / points_camera[..., 2:]
        return normalised * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self) -> np.ndarray:
        """(H, W, 3) through each pixel, with z = 1."""
        y, x = np.indices((self.height, self.width))
        return np.dstack([(x - self.cx) / self.fx, (y - self.cy) / self.fy, np.ones(x.shape)])

    def zoomed(self, scale: float, width: int, height: int) -> "Intrinsics":
        """The middle width × height pixels of this view, once it is enlarged by `scale`."""
        cx = (self.cx - (self.width - 1) / 2) * scale + (width - 1) / 2
        cy = (self.cy - (self.height - 1) / 2) * scale + (height - 1) / 2
        return Intrinsics(width, height, self.fx * scale, self.fy * scale, cx, cy)

    def resized(self, width: int, height: int) -> "Intrinsics":
        """The same view, sampled with another number of pixels."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Intrinsics(width, height, self.fx * sx, self.fy * sy, cx, cy)
