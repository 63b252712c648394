"""Exact labels: one ray through each pixel's centre, against geometry alone.

Each part is cast alone, within its own box in the image. That gives its whole silhouette, and the
nearest of those depths owns the pixel. The work grows with the parts' area, not their number.
A distractor hides parts and has depth, but is background in the masks.
"""

import drjit as dr
import numpy as np

from simgen.frame import Labels, ObjectLabel
from simgen.geometry import Intrinsics, invert, transform
from simgen.render.rays import (
    Camera,
    Float,
    Records,
    Triangles,
    UInt,
    column_and_row,
    pixel_to_ray,
    pixels_around,
    uniform,
    upload,
)
from simgen.render.surroundings import Surroundings
from simgen.scene.scene import Scene

Box = tuple[int, int, int, int]


class Labeller:
    def __init__(self, scene: Scene) -> None:
        self._parts, self._labelled = scene.parts, len(scene.labelled)
        self._surroundings = Surroundings(scene.table, scene.room)
        # One tree holds every model, each in a sphere of its own on a grid. A ray is only
        # followed through the sphere of the model that it asks about.
        models = list(dict.fromkeys(part.model for part in scene.parts))
        self._radius = 1.01 * max(np.linalg.norm(model.hull, axis=1).max() for model in models)
        side = int(np.ceil(len(models) ** (1 / 3)))
        cells = np.column_stack(np.unravel_index(range(len(models)), (side,) * 3))
        self._centres = dict(zip(models, cells * 3 * self._radius, strict=True))
        first_vertices = np.cumsum([0] + [len(model.vertices) for model in models])
        self._models = Triangles(
            np.concatenate([model.vertices + self._centres[model] for model in models]),
            np.concatenate([m.faces + n for m, n in zip(models, first_vertices, strict=False)]),
        )

    def label(self, intrinsics: Intrinsics, T_world_camera: np.ndarray) -> Labels:
        width, height = intrinsics.width, intrinsics.height
        poses = [invert(T_world_camera) @ part.T_world_object for part in self._parts]
        image, canvas = (0, 0, width, height), (-width, -height, 2 * width, 2 * height)
        windows = [
            pixels_around(
                intrinsics, transform(pose, part.model.hull), canvas if part.obj_id else image
            )
            for pose, part in zip(poses, self._parts, strict=True)
        ]
        alone = self._depths_alone(intrinsics, poses, windows)
        depth = self._background_depth(intrinsics, T_world_camera)
        instances = np.zeros((height, width), np.uint16)
        overlaps = [_overlap(window, width, height) for window in windows]
        for number, (own, (in_image, in_window)) in enumerate(zip(alone, overlaps, strict=True), 1):
            nearer = own[in_window] < depth[in_image]
            np.copyto(depth[in_image], own[in_window], where=nearer)
            np.copyto(instances[in_image], number if number <= self._labelled else 0, where=nearer)
        depth[np.isinf(depth)] = 0

        objects = []
        for i, ((rows, columns), _) in enumerate(overlaps[: self._labelled]):
            box, silhouette = _trim(np.isfinite(alone[i]), *windows[i][:2])
            visible_box, visible = _trim(
                instances[rows, columns] == i + 1, columns.start, rows.start
            )
            visible_pixels = int(np.count_nonzero(visible))
            objects.append(ObjectLabel(poses[i], box, silhouette, visible_box, visible_pixels))
        return Labels(instances, depth, tuple(objects))

    def _background_depth(self, intrinsics: Intrinsics, T_world_camera: np.ndarray) -> np.ndarray:
        camera = Camera(uniform(pixel_to_ray(intrinsics, T_world_camera)))
        pixel = dr.arange(UInt, intrinsics.width * intrinsics.height)
        x, y = column_and_row(pixel, *uniform(intrinsics.width, UInt))
        depth = self._surroundings.distance(camera.origin, camera.direction(x, y))
        return np.array(depth).reshape(intrinsics.height, intrinsics.width)

    def _depths_alone(
        self, intrinsics: Intrinsics, poses: list[np.ndarray], windows: list[Box]
    ) -> list[np.ndarray]:
        """For each part, its depth in its window if nothing else were there; infinite off it."""
        shapes = [(y1 - y0, x1 - x0) for x0, y0, x1, y1 in windows]
        sizes = [rows * columns for rows, columns in shapes]
        starts = np.cumsum([0, *sizes])
        if starts[-1] == 0:
            return [np.empty(shape, np.float32) for shape in shapes]
        views = [
            np.hstack([pixel_to_ray(intrinsics, invert(pose)).ravel(), self._centres[part.model]])
            for pose, part in zip(poses, self._parts, strict=True)
        ]
        part = upload(np.repeat(range(len(poses)), sizes), UInt)
        *view, x0, y0, x1, _ = Records(np.hstack([views, windows])).fetch(part)
        first = dr.gather(UInt, upload(starts, UInt), part)
        x, y = column_and_row(dr.arange(UInt, len(part)) - first, UInt(x1 - x0))
        camera = Camera(view[:12])
        direction = camera.direction(x + x0, y + y0)

        (radius,) = uniform(self._radius)
        speed = dr.squared_norm(direction)
        nearest = -dr.dot(camera.origin, direction) / speed
        room = radius**2 - dr.squared_norm(dr.fma(direction, nearest, camera.origin))
        reach = dr.safe_sqrt(room / speed)
        enter = dr.maximum(nearest - reach, 0)
        start = dr.fma(direction, enter, camera.origin) + view[12:]
        hit = self._models.first_hit(start, direction, nearest + reach - enter, room > 0)
        depths = np.split(np.array(Float(enter + hit.t)), starts[1:-1])
        return [depth.reshape(shape) for depth, shape in zip(depths, shapes, strict=True)]


def _overlap(window: Box, width: int, height: int) -> tuple[tuple[slice, slice], ...]:
    """What a window shares with the image, as slices of the image and of the window."""
    x0, y0, x1, y1 = np.clip(window, 0, (width, height) * 2).tolist()
    left, top = max(-window[0], 0), max(-window[1], 0)
    return np.s_[y0:y1, x0:x1], np.s_[top : top + y1 - y0, left : left + x1 - x0]


def _trim(mask: np.ndarray, x: int, y: int) -> tuple[Box | None, np.ndarray]:
    """The inclusive box of a mask whose corner is at (x, y), and the mask cut down to it."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if len(rows) == 0:
        return None, mask[:0, :0]
    left, top, right, bottom = int(columns[0]), int(rows[0]), int(columns[-1]), int(rows[-1])
    return (x + left, y + top, x + right, y + bottom), mask[top : bottom + 1, left : right + 1]
