"""Render frames: the backdrop everywhere, then paths and a denoiser where the parts are."""

from collections.abc import Sequence

import drjit as dr
import numpy as np

from simgen.geometry import Intrinsics, invert, transform
from simgen.render.fast.backdrop import Backdrop
from simgen.render.fast.bake import bake_table_light
from simgen.render.fast.denoise import denoise
from simgen.render.fast.paths import Parts
from simgen.render.rays import (
    Camera,
    Float,
    Lanes,
    UInt,
    Vector,
    column_and_row,
    pixel_to_ray,
    pixels_around,
    pixels_near,
    uniform,
)
from simgen.render.sampling import Sampler, average
from simgen.scene.scene import Scene

DEFAULT_SAMPLES = 16
_MARGIN = 6  # pixels of table that the denoiser sees round the parts
_UP = (0, 0, 1)


class FastEngine:
    def __init__(self, samples: int | None = None) -> None:
        self._samples = samples or DEFAULT_SAMPLES

    def load(self, scene: Scene, probe: np.ndarray, seed: int) -> None:
        self._scene = scene
        self._backdrop = backdrop = Backdrop(scene.table, scene.room, probe)
        self._parts = Parts(scene.parts, backdrop.geometry, backdrop.sky)
        self._light = bake_table_light(self._parts, backdrop, scene.outline, self._samples, seed)

    def render(
        self, intrinsics: Intrinsics, T_world_eyes: Sequence[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        return [self._render_eye(intrinsics, T, seed + eye) for eye, T in enumerate(T_world_eyes)]

    def close(self) -> None:
        """Holds nothing but memory."""

    def _render_eye(self, intrinsics: Intrinsics, T_world_eye: np.ndarray, seed: int) -> np.ndarray:
        width, height = intrinsics.width, intrinsics.height
        camera = Camera(uniform(pixel_to_ray(intrinsics, T_world_eye)))
        x, y = column_and_row(dr.arange(UInt, width * height), *uniform(width, UInt))
        image = np.array(dr.ravel(self._backdrop.view(camera, x, y, self._light)))
        image = image.reshape(height, width, 3)

        outline = transform(invert(T_world_eye), self._scene.outline)
        x0, y0, x1, y1 = pixels_around(intrinsics, outline, (0, 0, width, height))
        x0, y0 = max(x0 - _MARGIN, 0), max(y0 - _MARGIN, 0)
        crop = image[y0 : y1 + _MARGIN, x0 : x1 + _MARGIN]
        self._draw_parts(crop, camera.from_pixel(*uniform([x0, y0])), seed)
        return image

    def _draw_parts(self, image: np.ndarray, camera: Camera, seed: int) -> None:
        """Put the parts into an image of the backdrop."""
        rows, columns = pixels_near(self._on_parts(camera, *image.shape[:2]))
        if len(rows) == 0:
            return
        means = self._trace(camera, (rows, columns), seed)
        shown = means[:, 0] > 0
        where = rows[shown], columns[shown]
        on_room, matte, *traced = np.hsplit(means[shown, 1:], [1, 2, 5, 8])
        colour = image.copy()
        albedo, normal = np.full_like(image, self._scene.table.albedo), np.full_like(image, _UP)
        colour[where], albedo[where], normal[where] = traced
        colour[where] += on_room * image[where]
        # With the albedo divided out, the denoiser cannot smooth away marks that stereo matches on.
        # A fainter copy guides it; the whole albedo would make it draw those marks a second time.
        # Print leaves no trace in the light on a matte surface, so there the guide is flat.
        guide = np.full_like(image, self._scene.table.albedo**0.6)
        guide[where] += (1 - matte) * (albedo[where] ** 0.6 - guide[where])
        light = denoise(colour / albedo, albedo=guide, normal=normal)
        image[where] = light[where] * albedo[where]

    def _on_parts(self, camera: Camera, height: int, width: int) -> np.ndarray:
        """(height, width) bool: the pixels that have a part at their centre."""
        x, y = column_and_row(dr.arange(UInt, height * width), *uniform(width, UInt))
        hit = self._parts.triangles.first_hit(camera.origin, camera.direction(x, y))
        return np.array(dr.isfinite(hit.t)).reshape(height, width)

    def _trace(self, camera: Camera, where: Sequence[np.ndarray], seed: int) -> np.ndarray:
        """For each pixel: its shares on parts, room and matte parts; colour; albedo; normal.

        The room's share is left out of the colour.
        """
        (table_albedo,) = uniform(self._scene.table.albedo)
        # Mirrored in a part, the table's grain is as sharp as it is at the middle of the table.
        blur = 0.4 * dr.norm(camera.origin) * dr.norm(camera.per_x)

        def sample_pixel(x: Lanes, y: Lanes, sampler: Sampler) -> list[Lanes]:
            u, v = sampler.pair(0)
            direction = dr.normalize(camera.direction(x + u - 0.5, y + v - 0.5))
            path = self._parts.follow(camera.origin, direction, sampler)
            on_part = path.bounces > 0
            to_table = self._backdrop.geometry.table_distance(camera.origin, direction)
            on_room = ~on_part & dr.isinf(to_table)
            return [
                *(dr.select(share, Float(1), 0) for share in (on_part, on_room)),
                path.first_matte,
                *dr.select(on_room, 0, self._backdrop.path_radiance(path, self._light, blur)),
                *dr.select(on_part, path.first_albedo, table_albedo),
                *dr.select(on_part, path.first_normal, Vector(*_UP)),
            ]

        return average(sample_pixel, where, self._samples, seed)
