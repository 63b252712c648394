"""Render frames: the backdrop everywhere, then paths and a denoiser where the parts are."""

from collections.abc import Sequence

import cv2
import drjit as dr
import numpy as np
import pyoidn

from simgen.geometry import Intrinsics, invert, transform
from simgen.render.fast.backdrop import Backdrop
from simgen.render.fast.bake import bake_table_light
from simgen.render.fast.paths import Parts
from simgen.render.fast.sampling import Pattern, Sampler, average
from simgen.render.rays import (
    Camera,
    Float,
    Lanes,
    UInt,
    column_and_row,
    pixel_to_ray,
    pixels_around,
    uniform,
)
from simgen.scene.parts_mesh import merge_parts
from simgen.scene.scene import Scene

_MARGIN = 6  # pixels of table that the denoiser sees round the parts


class FastEngine:
    def __init__(self, samples: int | None = None) -> None:
        self._pattern = Pattern(samples or 16)
        self._backdrop_of: object = None

    def load(self, scene: Scene, probe: np.ndarray, seed: int) -> None:
        if self._backdrop_of != (scene.table, scene.room, id(probe)):
            self._backdrop = Backdrop(scene.table, scene.room, probe)
            self._backdrop_of = (scene.table, scene.room, id(probe))
        self._scene = scene
        self._parts = Parts(merge_parts(scene.parts), self._backdrop.geometry)
        self._light = bake_table_light(
            self._parts, self._backdrop, scene.outline, self._pattern.count, seed
        )

    def render(
        self, intrinsics: Intrinsics, T_world_eyes: Sequence[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        return [self._render_eye(intrinsics, T, seed + eye) for eye, T in enumerate(T_world_eyes)]

    def close(self) -> None:
        pass

    def _render_eye(self, intrinsics: Intrinsics, T_world_eye: np.ndarray, seed: int) -> np.ndarray:
        width, height = intrinsics.width, intrinsics.height
        camera = Camera(uniform(pixel_to_ray(intrinsics, T_world_eye)))
        opaque_width, opaque_seed = uniform([width, seed], UInt)
        x, y = column_and_row(dr.arange(UInt, width * height), opaque_width)
        image = np.array(dr.ravel(self._backdrop.view(camera, x, y, self._light)))
        image = image.reshape(height, width, 3)

        outline = transform(invert(T_world_eye), self._scene.outline)
        x0, y0, x1, y1 = pixels_around(intrinsics, outline, (0, 0, width, height))
        x0, y0 = max(x0 - _MARGIN, 0), max(y0 - _MARGIN, 0)
        crop = image[y0 : y1 + _MARGIN, x0 : x1 + _MARGIN]
        rows, columns = self._pixels_near_parts(camera, x0, y0, crop.shape)
        if len(rows) == 0:
            return image
        pixels = (rows + y0) * width + columns + x0
        means = self._trace(camera, pixels, opaque_width, opaque_seed)
        shown = means[:, 3] > 0
        rows, columns, means = rows[shown], columns[shown], means[shown]
        behind = 1 - means[:, 3:4]
        noisy = crop.copy()
        noisy[rows, columns] = means[:, :3] + means[:, 10:11] * crop[rows, columns]
        albedo = np.full_like(crop, self._scene.table.albedo)
        albedo[rows, columns] = means[:, 4:7] + behind * self._scene.table.albedo
        normal = np.zeros_like(crop)
        normal[..., 2] = 1
        normal[rows, columns] = means[:, 7:10] + behind * (0, 0, 1)
        clean = pyoidn.denoise(noisy, albedo, normal, hdr=True, **DN) if DN else noisy
        crop[rows, columns] = clean[rows, columns]
        return image

    def _pixels_near_parts(
        self, camera: Camera, x0: int, y0: int, shape: tuple[int, ...]
    ) -> tuple[np.ndarray, ...]:
        """Rows and columns, within a crop, where a part is at the centre or at a neighbour's."""
        x, y = column_and_row(dr.arange(UInt, shape[0] * shape[1]), *uniform(shape[1], UInt))
        left, top = uniform([x0, y0])
        hit = self._parts.triangles.first_hit(camera.origin, camera.direction(x + left, y + top))
        on_part = np.array(dr.isfinite(hit.t)).reshape(shape[:2]).view(np.uint8)
        return np.nonzero(cv2.dilate(on_part, np.ones((3, 3), np.uint8)))

    def _trace(self, camera: Camera, pixels: np.ndarray, width: Lanes, seed: Lanes) -> np.ndarray:
        def sample_pixel(pixel: Lanes, sampler: Sampler) -> list[Lanes]:
            x, y = column_and_row(pixel, width)
            u, v = sampler.pair(0)
            direction = dr.normalize(camera.direction(x + u - 0.5, y + v - 0.5))
            path = self._parts.follow(camera.origin, direction, sampler)
            blur = 0.4 * dr.norm(camera.origin) * dr.norm(camera.per_x)
            light = self._backdrop.path_radiance(path, self._light, Float(self._pattern.size), blur)
            on_part = path.bounces > 0
            in_room = ~on_part & dr.isinf(
                self._backdrop.geometry.table_distance(camera.origin, direction)
            )
            guides = [dr.select(on_part, Float(1), 0), *path.first_albedo, *path.first_normal]
            return [*dr.select(in_room, 0, light), *guides, dr.select(in_room, Float(1), 0)]

        return average(sample_pixel, pixels, self._pattern, seed)


DN = dict(quality="fast", clean_aux=True)
