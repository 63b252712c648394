"""The plane that the objects stand on: all that the twin takes from the real depth.

A plane is three numbers p, with p · point = 1 in the camera's frame. So its inverse depth along a
ray (x, y, 1) is p · ray, and it lies 1 / |p| from the camera.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from simgen.errors import SimgenError
from simgen.evaluate.gap.clips import Clip, label_masks, sized
from simgen.geometry import Intrinsics, transform
from simgen.seeds import stream

SIGMAS_A_MAD = 1.4826
_TRIALS = 600
_POINTS = 6000
_LEAST_POINTS = 50
_BAND = 0.006  # of the distance: about twice the noise of the bundled cameras
_LEAST_SHARE = 0.1
_SUNK = 0.015  # m; poses and planes err by less
_RESTING = 0.03  # m
_MARGIN = 0.015  # of the image's width: sensors fatten objects by a few pixels
_BACKDROP_GAP = 0.3  # m


@dataclass(frozen=True, eq=False)
class Plane:
    p: np.ndarray
    fitted: bool = True
    """If not, it is a backdrop behind objects that stand on nothing in view."""

    @property
    def up(self) -> np.ndarray:
        return -self.p / np.linalg.norm(self.p)

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Of camera-frame points (..., 3) above it, in metres."""
        return (1 - points @ self.p) / np.linalg.norm(self.p)

    def depth(self, k: Intrinsics) -> np.ndarray:
        """(H, W) z; far, where a ray misses it."""
        return 1 / np.maximum(k.rays() @ self.p, 1e-3)


def grown(mask: np.ndarray, share: float = _MARGIN) -> np.ndarray:
    """A bool image, dilated by a share of its width."""
    side = 2 * max(round(share * mask.shape[1]), 1) + 1
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0


def support_plane(clip: Clip, index: int) -> Plane:
    """The largest plane round the objects on which they could rest; without any, the largest."""
    from simgen.render.model_depth import model_depth  # after the choice of the device

    frame, objects, k = clip.frames[index], clip.objects(index), clip.intrinsics
    depth, covered = sized(frame.depth, frame), np.zeros((k.height, k.width), bool)
    for mask in label_masks(frame).values():
        covered |= mask
    for each in objects:
        covered |= model_depth(clip.models[each.obj_id], each.T_camera_object, k) > 0
    free = (depth > 0) & ~grown(covered)
    points = k.rays()[free] * depth[free, None]
    hulls = [transform(each.T_camera_object, clip.models[each.obj_id].hull) for each in objects]
    if p := _largest_plane(_near(points, hulls), hulls):
        return Plane(np.array(p))
    if not hulls:
        raise SimgenError(
            f"{frame.colour_file}: its depth shows no plane, and without poses nothing else can "
            "be compared. Record a table or a wall."
        )
    behind = max(np.concatenate(hulls)[:, 2].max(), 0) + _BACKDROP_GAP
    return Plane(np.array([0, 0, 1 / behind]), fitted=False)


def _near(points: np.ndarray, hulls: Sequence[np.ndarray]) -> np.ndarray:
    if not hulls:
        return points
    corners = np.concatenate(hulls)
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    reach = 1.3 * np.linalg.norm(corners - centre, axis=1).max() + 0.12
    return points[np.linalg.norm(points - centre, axis=1) < reach]


def _largest_plane(points: np.ndarray, hulls: Sequence[np.ndarray]) -> list[float] | None:
    """RANSAC, and then least squares on what lies within the noise."""
    if len(points) < _LEAST_POINTS:
        return None
    rng = stream(0, "support plane")
    few = points[rng.integers(len(points), size=_POINTS)]
    planes = np.linalg.pinv(few[rng.integers(_POINTS, size=(_TRIALS, 3))]).sum(axis=2)
    votes = (abs(few @ planes.T - 1) < _BAND).mean(axis=0)
    corners = np.concatenate(hulls) if hulls else None
    for best in np.argsort(-votes, kind="stable"):
        if votes[best] < _LEAST_SHARE:
            break
        if corners is None or -_SUNK < Plane(planes[best]).heights(corners).min() < _RESTING:
            return _refined(planes[best], points).tolist()
    return None


def _refined(p: np.ndarray, points: np.ndarray) -> np.ndarray:
    """In inverse depth, where a triangulating sensor's noise is even and does not tilt the fit."""
    rays, inverse, band = points / points[:, 2:], 1 / points[:, 2], _BAND
    for _ in range(6):
        close = abs(points @ p - 1) < band
        p = np.linalg.lstsq(rays[close], inverse[close])[0]
        spread = SIGMAS_A_MAD * np.median(abs(points[close] @ p - 1))
        band = float(np.clip(3 * spread, _BAND / 3, 4 * _BAND))
    return p
