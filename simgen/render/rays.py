"""Rays against triangles, on Mitsuba and Dr.Jit. Labels and the fast engine both stand on this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import drjit as dr
import mitsuba as mi
import numpy as np
from numpy.typing import ArrayLike

from simgen.geometry import Intrinsics
from simgen.render import device
from simgen.scene.placed import PlacedPart

mi.set_variant("cuda_ad_rgb" if device.kernels_on_gpu else "llvm_ad_rgb")

Lanes = Any
"""A Dr.Jit array: one scalar or vector for each ray."""

Float, UInt, LongUInt, Int, Vector = mi.Float, mi.UInt32, mi.UInt64, mi.Int32, mi.Vector3f


def uniform(values: ArrayLike, kind: type = Float) -> list[Lanes]:
    """Numbers that a kernel reads when it runs. As literals they would make it compile anew."""
    return [dr.opaque(kind, value) for value in np.ravel(values).tolist()]


def upload(values: np.ndarray, kind: type = Float) -> Lanes:
    """A flat Dr.Jit array. Dr.Jit compiles other, slower kernels for memory that is not aligned."""
    memory = np.empty(values.size + 16, np.float32 if kind is Float else np.uint32)
    aligned = memory[-memory.ctypes.data % 64 // 4 :][: values.size]
    aligned[:] = values.ravel()
    return kind(aligned)


class Records:
    """A table of float32 rows, from which each ray fetches one."""

    def __init__(self, rows: np.ndarray) -> None:
        self._columns = rows.shape[1]
        # Rows whose length is a power of two are fetched in one load.
        self._width = 1 << (self._columns - 1).bit_length()
        self._flat = upload(np.pad(rows, ((0, 0), (0, self._width - self._columns))))

    def fetch(self, row: Lanes, active: Lanes = True) -> list[Lanes]:
        shape = (self._width, dr.width(row))
        record = dr.gather(mi.ArrayXf, self._flat, row, active, shape=shape)
        return [record[column] for column in range(self._columns)]


@dataclass
class Hit:
    t: Lanes
    """In lengths of the ray's direction; infinite for a miss."""
    prim_index: Lanes
    prim_uv: Lanes


class Triangles:
    """A mesh that rays can hit, from either side, with no gaps along shared edges."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._scene = mi.load_dict(
            {
                "type": "scene",
                "embree_use_robust_intersections": True,
                "mesh": _mesh(vertices, faces),
            }
        )

    def first_hit(
        self,
        origin: Lanes,
        direction: Lanes,
        limit: Lanes = 1e30,
        active: Lanes = True,
        coherent: bool = True,
    ) -> Hit:
        ray = mi.Ray3f(origin, direction)
        ray.maxt = limit
        hit = self._scene.ray_intersect_preliminary(ray, coherent=coherent, active=active)
        return Hit(hit.t, self._face(hit), hit.prim_uv)

    def blocks(
        self,
        origin: Lanes,
        direction: Lanes,
        active: Lanes,
        limit: Lanes = 1e30,
        coherent: bool = False,
    ) -> Lanes:
        ray = mi.Ray3f(origin, direction)
        ray.maxt = limit
        return self._scene.ray_test(ray, coherent=coherent, active=active)

    def _face(self, hit: Any) -> Lanes:
        return hit.prim_index


class PlacedTriangles(Triangles):
    """The parts of a scene. A hit's `prim_index` is a pair: the part's number and its face's.

    Each model has a tree in its own frame, where boxes fit machined faces closely. Rays cross those
    twice as fast as one tree of the whole heap, but a rare one slips between two triangles.
    """

    def __init__(self, parts: Sequence[PlacedPart]) -> None:
        groups = {
            model: mi.load_dict({"type": "shapegroup", "mesh": _mesh(model.vertices, model.faces)})
            for model in dict.fromkeys(part.model for part in parts)
        }
        instances = [
            mi.load_dict(
                {
                    "type": "instance",
                    "group": groups[part.model],
                    "to_world": mi.ScalarTransform4f(part.T_world_object),
                }
            )
            for part in parts
        ]
        # Mitsuba compiles other kernels for a scene of one instance, so there is always one more.
        empty = mi.load_dict({"type": "shapegroup", "mesh": _mesh(np.zeros(0), np.zeros(0))})
        spare = mi.load_dict({"type": "instance", "group": empty})
        listed = [*groups.values(), *instances, empty, spare]
        shapes = {f"shape{i}": shape for i, shape in enumerate(listed)}
        self._scene = mi.load_dict({"type": "scene", **shapes})
        ids = [dr.reinterpret_array(UInt, mi.ShapePtr(shape))[0] for shape in instances]
        numbers = np.zeros(max(ids) + 1, np.uint32)
        numbers[ids] = range(len(parts))
        self._numbers = upload(numbers, UInt)

    def _face(self, hit: Any) -> Lanes:
        instance = dr.reinterpret_array(UInt, hit.instance)
        return mi.Vector2u(dr.gather(UInt, self._numbers, instance), hit.prim_index)


def _mesh(vertices: np.ndarray, faces: np.ndarray) -> Any:
    if len(faces) == 0:  # Mitsuba needs one, but it may have no area
        vertices, faces = np.zeros((1, 3)), np.zeros((1, 3))
    mesh = mi.Mesh("mesh", len(vertices), len(faces))
    parameters = mi.traverse(mesh)
    parameters["vertex_positions"] = upload(vertices)
    parameters["faces"] = upload(faces, UInt)
    parameters.update()
    return mesh


def pixel_to_ray(intrinsics: Intrinsics, T_frame_camera: np.ndarray) -> np.ndarray:
    """(4, 3): a ray's origin, and what its direction gains from x, from y and from 1.

    Directions have camera z = 1, so that the distance along a ray is the depth.
    """
    steps = T_frame_camera[:3, :3] @ np.linalg.inv(intrinsics.matrix)
    return np.vstack([T_frame_camera[:3, 3], steps.T])


class Camera:
    """Rays through pixels, from the twelve numbers of `pixel_to_ray`."""

    def __init__(self, numbers: list[Lanes]) -> None:
        self.origin, self.per_x, self.per_y, self._corner = (
            Vector(*numbers[i : i + 3]) for i in range(0, 12, 3)
        )

    def direction(self, x: Lanes, y: Lanes) -> Lanes:
        return dr.fma(self.per_x, x, dr.fma(self.per_y, y, self._corner))

    def from_pixel(self, x: Lanes, y: Lanes) -> "Camera":
        """The camera of a crop whose first pixel is this one."""
        return Camera([*self.origin, *self.per_x, *self.per_y, *self.direction(x, y)])


def column_and_row(index: Lanes, width: Lanes) -> tuple[Lanes, Lanes]:
    """The x and y, as floats, of pixels that are numbered row by row."""
    # Vector units cannot divide integers; doubles do it exactly.
    row = UInt((mi.Float64(index) + 0.5) / mi.Float64(width))
    return Float(index - row * width), Float(row)


def every_pixel(width: int, height: int) -> tuple[Lanes, Lanes]:
    """The x and y of an image's pixels, row by row."""
    return column_and_row(dr.arange(UInt, width * height), *uniform(width, UInt))


def pixels_near(on_part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the pixels that are true in a bool image, or touch one that is.

    They come tile by tile, so that successive rays find their triangles in the processor's cache.
    """
    near = cv2.dilate(on_part.view(np.uint8), np.ones((3, 3), np.uint8))
    rows, columns = np.divmod(np.flatnonzero(near), near.shape[1])
    order = np.argsort((rows >> 4 << 8 | columns >> 4).astype(np.uint16), kind="stable")
    return rows[order], columns[order]


def pixels_around(
    intrinsics: Intrinsics, points_camera: np.ndarray, limits: tuple[int, int, int, int]
) -> tuple[int, int, int, int]:
    """Pixels (x0, y0, x1, y1), ends excluded and within `limits`, that hold the points' hull."""
    in_front = points_camera[:, 2] > 1e-6
    if not in_front.all():
        return limits if in_front.any() else (0, 0, 0, 0)
    projected = intrinsics.project(points_camera).T
    corners = np.array([np.floor(projected.min(axis=1)), np.ceil(projected.max(axis=1)) + 1])
    x0, y0, x1, y1 = np.clip(corners, limits[:2], limits[2:]).astype(int).ravel().tolist()
    return x0, y0, x1, y1
