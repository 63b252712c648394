"""One depth image, and the table in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simgen.geometry import Intrinsics, rigid, transform

FEWEST_POINTS = 12
_SURVEY_PIXELS = 25_000
_PLANE_POINTS = 1000
_PLANE_TRIALS = 160
_LEAST_MARGIN = 0.0008
_LEAST_NOISE = 0.004  # of the depth


@dataclass(frozen=True, eq=False)
class Table:
    T_camera_table: np.ndarray
    """Its origin is the camera's foot, z is up, and x lies under the camera's x."""
    margin: float
    """Points lower than this may be the table's own noise."""

    @property
    def plane(self) -> np.ndarray:
        """(4,): its product with a camera-frame point (x, y, z, 1) is the point's height."""
        up, foot = self.T_camera_table[:3, 2:].T
        return np.append(up, -up @ foot)

    def heights(self, points_camera: np.ndarray) -> np.ndarray:
        plane = self.plane
        return points_camera @ plane[:3] + plane[3]


@dataclass(frozen=True, eq=False)
class View:
    depth: np.ndarray
    """(H, W) float32 z in metres, 0 where there is none."""
    intrinsics: Intrinsics
    table: Table | None = None

    @property
    def margin(self) -> float:
        return self.table.margin if self.table else _LEAST_MARGIN

    def points(self, pixels: int, box: tuple[int, int, int, int] | None = None) -> np.ndarray:
        """(N, 3) measured points off the table, from a grid of about so many pixels in the box."""
        camera = self.intrinsics
        x0, y0, x1, y1 = box or (0, 0, camera.width, camera.height)
        step = max(round(((x1 - x0) * (y1 - y0) / pixels) ** 0.5), 1)
        depth = self.depth[y0:y1:step, x0:x1:step]
        rows, columns = np.nonzero(depth > 0)
        z = depth[rows, columns]
        x = (x0 + step * columns - camera.cx) / camera.fx * z
        y = (y0 + step * rows - camera.cy) / camera.fy * z
        points = np.column_stack([x, y, z])
        return points[self.table.heights(points) > self.margin] if self.table else points

    def points_within(self, centre: np.ndarray, radius: float, pixels: int) -> np.ndarray:
        """Those of `points` that lie in a sphere."""
        corners = centre + radius * np.where(np.indices((2, 2, 2)).reshape(3, 8).T, 1, -1)
        corners[:, 2] = corners[:, 2].clip(0.01)
        size = self.intrinsics.width, self.intrinsics.height
        outline = self.intrinsics.project(corners).round()
        x0, y0, x1, y1 = np.clip([outline.min(0), outline.max(0) + 1], 0, size).astype(int).flat
        points = self.points(pixels, (x0, y0, x1, y1))
        return points[np.linalg.norm(points - centre, axis=1) < radius]

    @cached_property
    def raised_on_table(self) -> np.ndarray:
        """(N, 3) what stands on the table, all over the image, in the table's frame."""
        assert self.table
        return transform(np.linalg.inv(self.table.T_camera_table), self.points(_SURVEY_PIXELS))


def find_table(view: View, centres: np.ndarray, radii: np.ndarray) -> Table | None:
    """The plane near these spheres that has most points on it and fewest behind, by RANSAC."""
    rng = np.random.default_rng(0)
    points = view.points(_SURVEY_PIXELS)
    middle = np.median(centres, axis=0)
    reach = np.median(np.linalg.norm(centres - middle, axis=1)) + 3 * np.median(radii) + 0.08
    near = points[np.linalg.norm(points - middle, axis=1) < reach]
    points = near if len(near) >= 10 * FEWEST_POINTS else points
    if len(points) < 3 * FEWEST_POINTS:
        return None
    points = points[rng.permutation(len(points))[:_PLANE_POINTS]]
    a, b, c = points[rng.integers(len(points), size=(3, _PLANE_TRIALS))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    if not (spanned := lengths > 0).any():
        return None
    normals, a = normals[spanned] / lengths[spanned, None], a[spanned]
    offsets = (normals * a).sum(axis=1, keepdims=True)
    beyond = (normals @ points.T - offsets) * np.sign(offsets)
    fifth = len(points) // 5
    noise = 5 * np.partition(np.abs(beyond), fifth)[:, fifth].min()
    # Depth comes in steps, so many points of a plane that faces the camera may agree exactly.
    noise = max(noise, _LEAST_NOISE * np.median(points[:, 2]))
    on = np.abs(beyond) <= noise
    # A large box's face may hold more points than the table, but the table shows behind it.
    inliers = points[on[(on.sum(axis=1) - 3 * (beyond > 3 * noise).sum(axis=1)).argmax()]]
    for _ in range(4):
        origin = inliers.mean(axis=0)
        up = np.linalg.eigh((inliers - origin).T @ (inliers - origin))[1][:, 0]
        sigma = np.sqrt(np.pi / 2) * np.abs((inliers - origin) @ up).mean()
        inliers = points[np.abs((points - origin) @ up) <= 3 * sigma + 1e-6]
    return _table(-up if up @ origin > 0 else up, origin, max(2.5 * float(sigma), _LEAST_MARGIN))


def _table(up: np.ndarray, point: np.ndarray, margin: float) -> Table:
    across = np.eye(3)[int(abs(up[0]) > 0.99)]
    x = across - (across @ up) * up
    x /= np.linalg.norm(x)
    return Table(rigid(np.column_stack([x, np.cross(up, x), up]), (up @ point) * up), margin)
