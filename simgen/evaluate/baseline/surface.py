"""An object's surface as points: how well a pose fits a depth image, and the pose that does."""

from dataclasses import dataclass

import numba
import numpy as np
import small_gicp
import trimesh
from scipy.spatial.transform import Rotation

from simgen.assets.model import Model
from simgen.evaluate.baseline.view import FEWEST_POINTS, View
from simgen.geometry import invert, rigid, transform

_SAMPLES = 2400
_MEASURED_PIXELS = 6000
_NEIGHBOURS = 10
# In the object's radii.
_VOXEL = 0.06
_PAIRING_DISTANCES = (0.25, 0.1)
_SLIDES = np.linspace(-0.2, 0.2, 41)
# Motions that move the surface along its normals by less than this share are not measurable.
_LEAST_CONSTRAINT = 0.06
_COSTS = (0.1, 0.3, 1.0)
_MARGINS = 2


@dataclass(frozen=True, eq=False)
class Surface:
    """Its frame has the object's axes, and its origin in the middle of the points."""

    points: np.ndarray
    """(N, 3), in random order, so that the first few are an even sample too."""
    normals: np.ndarray
    radius: float
    T_object_surface: np.ndarray

    @classmethod
    def of_model(cls, model: Model) -> "Surface":
        mesh = trimesh.Trimesh(model.vertices, model.faces, process=False)
        points, faces = trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)
        corners = model.vertices[model.faces[faces]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        return cls._centred(points, normals / np.linalg.norm(normals, axis=1, keepdims=True))

    @classmethod
    def of_view(cls, masked: View, T_camera_object: np.ndarray) -> "Surface | None":
        """The side that one depth image shows, if it has enough points."""
        points = masked.points(masked.depth.size)
        if len(points) < FEWEST_POINTS:
            return None
        # A mask's edge also holds depths of what lies behind.
        distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        points = points[distances <= 3 * np.median(distances)]
        cloud = small_gicp.PointCloud(np.random.default_rng(0).permutation(points)[:_SAMPLES])
        small_gicp.estimate_normals(cloud, num_neighbors=2 * _NEIGHBOURS)  # they face the camera
        points = transform(invert(T_camera_object), cloud.points()[:, :3])
        return cls._centred(points, cloud.normals()[:, :3] @ T_camera_object[:3, :3])

    @classmethod
    def _centred(cls, points: np.ndarray, normals: np.ndarray) -> "Surface":
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = float(np.linalg.norm(points - middle, axis=1).max())
        return cls(np.array(points - middle), normals, radius, rigid(translation=middle))

    def fit(
        self,
        view: View,
        poses: np.ndarray,
        slack: float = 0.1,
        count: int = 800,
        costs: tuple[float, float, float] = _COSTS,
    ) -> np.ndarray:
        """For each `T_camera_surface` of (N, 4, 4), the share of its facing side that is measured.

        Depths may differ by `slack` radii, and the first `count` points are tried. `costs` are
        taken off for a point that is hidden, that shows something behind, or that shows the table.
        """
        camera = view.intrinsics
        return _fit(
            np.ascontiguousarray(poses),
            self.points[:count],
            self.normals[:count],
            view.depth,
            np.array([camera.fx, camera.fy, camera.cx, camera.cy], float),
            view.table.plane if view.table else np.array([0, 0, 0, np.inf]),
            view.margin,
            slack * self.radius + _MARGINS * view.margin,
            costs,
        )

    def register(self, view: View, T_camera_surface: np.ndarray) -> np.ndarray:
        """The pose refined by generalised ICP, coarse to fine, on points off the table."""
        T_surface_camera = invert(T_camera_surface)
        measured = view.points_within(T_camera_surface[:3, 3], 1.3 * self.radius, _MEASURED_PIXELS)
        facing = self._facing(T_camera_surface)
        if min(len(measured), facing.sum()) < FEWEST_POINTS:
            return T_camera_surface
        # In radii and about the object's middle, turning and shifting weigh the same.
        points = self.points[facing] / self.radius
        target = small_gicp.PointCloud(points)
        tree = small_gicp.KdTree(target)
        small_gicp.estimate_covariances(target, tree, _NEIGHBOURS)
        measured = transform(T_surface_camera, measured) / self.radius
        source = small_gicp.voxelgrid_sampling(measured, _VOXEL)
        if source.size() < FEWEST_POINTS:
            return T_camera_surface
        small_gicp.estimate_covariances(source, num_neighbors=_NEIGHBOURS)
        step = np.eye(4)
        for distance in _PAIRING_DISTANCES:
            reach = max(distance, view.margin / self.radius)
            result = small_gicp.align(target, source, tree, step, "GICP", reach, max_iterations=8)
            if result.num_inliers < FEWEST_POINTS:
                return T_camera_surface
            step = result.T_target_source
        step = _measurable(step, points, self.normals[facing])
        return T_camera_surface @ invert(rigid(step[:3, :3], step[:3, 3] * self.radius))

    def slide(self, view: View, T_camera_surface: np.ndarray) -> np.ndarray:
        """The best fit along the faces in view. ICP cannot tell where a face ends; the fit can."""
        normals = self.normals[self._facing(T_camera_surface)]
        strengths, directions = np.linalg.eigh(normals.T @ normals)
        pose = T_camera_surface
        for direction in directions.T[strengths < (2 * _LEAST_CONSTRAINT) ** 2 * len(normals)]:
            poses = np.tile(pose, (len(_SLIDES), 1, 1))
            poses[:, :3, 3] += np.outer(self.radius * _SLIDES, pose[:3, :3] @ direction)
            fits = self.fit(view, poses, count=_SAMPLES)
            # The worse the best fit, the more of the differences is chance.
            pose = poses[(fits - (1 - fits.max()) * np.abs(_SLIDES) / 2).argmax()]
        return pose

    def _facing(self, T_camera_surface: np.ndarray) -> np.ndarray:
        """Which points face the camera, and not at so flat an angle that it would miss them."""
        rays = invert(T_camera_surface)[:3, 3] - self.points
        return (rays * self.normals).sum(axis=1) > 0.1 * np.linalg.norm(rays, axis=1)


def _measurable(step: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """`step` without what slides the surface along itself, such as a disc's spin: that is noise."""
    jacobian = np.hstack([np.cross(points, normals), normals])
    strengths, motions = np.linalg.eigh(jacobian.T @ jacobian / len(points))
    twist = np.append(Rotation.from_matrix(step[:3, :3]).as_rotvec(), step[:3, 3])
    twist = motions @ (twist @ motions * strengths**2 / (strengths**2 + _LEAST_CONSTRAINT**4))
    return rigid(Rotation.from_rotvec(twist[:3]).as_matrix(), twist[3:])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fit(
    poses: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    depth: np.ndarray,
    camera: np.ndarray,
    plane: np.ndarray,
    margin: float,
    tolerance: float,
    costs: tuple[float, float, float],
) -> np.ndarray:
    fits = np.zeros(len(poses))
    for index, T in enumerate(poses):
        eye_x, eye_y, eye_z = _eye(T)
        total = area = 0.0
        for i in range(len(points)):
            a, b, c = points[i, 0], points[i, 1], points[i, 2]
            shown = (eye_x - a) * normals[i, 0] + (eye_y - b) * normals[i, 1]
            shown += (eye_z - c) * normals[i, 2]
            if not shown > 0:
                continue
            area += shown
            z = T[2, 0] * a + T[2, 1] * b + T[2, 2] * c + T[2, 3]
            x = (T[0, 0] * a + T[0, 1] * b + T[0, 2] * c + T[0, 3]) / z
            y = (T[1, 0] * a + T[1, 1] * b + T[1, 2] * c + T[1, 3]) / z
            u, v = x * camera[0] + camera[2] + 0.5, y * camera[1] + camera[3] + 0.5
            if z > 0 and 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
                seen = depth[int(v), int(u)]
                height = seen * (plane[0] * x + plane[1] * y + plane[2]) + plane[3]
                if seen > 0 and height > margin:
                    least = -costs[1] if seen > z else -costs[0]
                    total += shown * max(1 - ((seen - z) / tolerance) ** 2, least)
                elif seen > 0:  # The table never counts for a pose.
                    total -= shown * costs[2] * min(max((seen - z) / margin - 1, 0), 1)
        fits[index] = total / area if area > 0 else 0
    return fits


@numba.njit(cache=True)
def _eye(T: np.ndarray) -> tuple[float, float, float]:
    return (
        -(T[0, 0] * T[0, 3] + T[1, 0] * T[1, 3] + T[2, 0] * T[2, 3]),
        -(T[0, 1] * T[0, 3] + T[1, 1] * T[1, 3] + T[2, 1] * T[2, 3]),
        -(T[0, 2] * T[0, 3] + T[1, 2] * T[1, 3] + T[2, 2] * T[2, 3]),
    )
