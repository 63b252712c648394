"""Exact depth of single models at given poses, for checking, scoring and tracking."""

from weakref import WeakKeyDictionary

import drjit as dr
import numpy as np

from simgen.assets.model import Model
from simgen.geometry import Crop, Intrinsics, invert, transform
from simgen.render.rays import (
    Camera,
    Float,
    Triangles,
    UInt,
    column_and_row,
    pixel_to_ray,
    pixels_around,
    uniform,
)

_SHAPES: "WeakKeyDictionary[Model, _Shape]" = WeakKeyDictionary()


class _Shape:
    def __init__(self, model: Model) -> None:
        least, most = model.vertices.min(axis=0), model.vertices.max(axis=0)
        self.centre = (least + most) / 2
        self.radius = 1.01 * float(np.linalg.norm(most - self.centre))
        self.corners = np.where(np.indices((2, 2, 2)).reshape(3, 8).T, most, least)
        self.triangles = Triangles(model.vertices - self.centre, model.faces)


def model_depth(model: Model, T_camera_object: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
    """(H, W) float32 z of the model alone, through each pixel's centre; 0 off the model."""
    crop, window = model_depth_crop(model, T_camera_object, intrinsics)
    depth = np.zeros((intrinsics.height, intrinsics.width), np.float32)
    depth[window] = crop
    return depth


def model_depth_crop(model: Model, T_camera_object: np.ndarray, intrinsics: Intrinsics) -> Crop:
    """`model_depth` within a window that holds all of it, and that window. Either may be empty.

    A model's tree is built once, and lives as long as the model.
    """
    if model not in _SHAPES:
        _SHAPES[model] = _Shape(model)
    shape, image = _SHAPES[model], (0, 0, intrinsics.width, intrinsics.height)
    x0, y0, x1, y1 = pixels_around(intrinsics, transform(T_camera_object, shape.corners), image)
    window = np.s_[y0:y1, x0:x1]
    if x0 == x1 or y0 == y1:
        return np.zeros((y1 - y0, x1 - x0), np.float32), window
    view = pixel_to_ray(intrinsics, invert(T_camera_object))
    view[3] += x0 * view[1] + y0 * view[2]
    view[0] -= shape.centre
    # Rays start just before the model, where float32 is finest.
    start_z = max(transform(T_camera_object, shape.centre)[2] - shape.radius, 0)
    camera, (start,) = Camera(uniform(view)), uniform(start_z)
    pixel = dr.arange(UInt, (x1 - x0) * (y1 - y0))
    direction = camera.direction(*column_and_row(pixel, *uniform(x1 - x0, UInt)))
    hit = shape.triangles.first_hit(dr.fma(direction, start, camera.origin), direction)
    depth = Float(dr.select(dr.isfinite(hit.t), start + hit.t, 0))
    return np.array(depth).reshape(y1 - y0, x1 - x0), window
