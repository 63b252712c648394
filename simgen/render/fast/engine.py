"""Render frames: the backdrop everywhere, then paths and a denoiser where the parts are."""

from collections.abc import Sequence

import drjit as dr
import numpy as np

from simgen.geometry import Intrinsics
from simgen.render.fast.backdrop import Backdrop
from simgen.render.fast.bake import bake_table_light
from simgen.render.fast.denoise import denoise
from simgen.render.fast.film import Film
from simgen.render.fast.paths import Parts
from simgen.render.fast.shading import Shader
from simgen.render.rays import Camera, every_pixel, pixel_to_ray, uniform
from simgen.scene.scene import Scene

DEFAULT_SAMPLES = 16


class FastEngine:
    def __init__(self, samples: int | None = None) -> None:
        self._samples = samples or DEFAULT_SAMPLES

    def load(self, scene: Scene, probe: np.ndarray, seed: int) -> None:
        self._outline, self._table_albedo = scene.outline, scene.table.albedo
        self._backdrop = backdrop = Backdrop(scene.table, scene.room, probe)
        self._parts = parts = Parts(scene.parts, backdrop.geometry, backdrop.sky)
        self._light = bake_table_light(parts, backdrop, self._outline, self._samples, seed)
        self._shader = Shader(parts, backdrop, self._light, self._table_albedo)

    def render(
        self,
        intrinsics: Intrinsics,
        T_world_eyes: Sequence[np.ndarray],
        seed: int,
        together: bool = False,
    ) -> list[np.ndarray]:
        films = [Film(intrinsics, T, self._parts.triangles, self._outline) for T in T_world_eyes]
        samples = (self._samples + 1) // 2 if together else self._samples
        for number, film in enumerate(films):
            others = [other for other in films if together and other is not film]
            if film.size:
                self._shader.expose([film, *others], samples, seed + number)
        return [self._develop(intrinsics, *view) for view in zip(T_world_eyes, films, strict=True)]

    def close(self) -> None:
        """Holds nothing but memory."""

    def _develop(self, intrinsics: Intrinsics, T_world_eye: np.ndarray, film: Film) -> np.ndarray:
        width, height = intrinsics.width, intrinsics.height
        camera = Camera(uniform(pixel_to_ray(intrinsics, T_world_eye)))
        x, y = every_pixel(width, height)
        image = np.array(dr.ravel(self._backdrop.view(camera, x, y, self._light)))
        image = image.reshape(height, width, 3)
        if film.size:
            self._draw_parts(image[film.crop], film)
        return image

    def _draw_parts(self, image: np.ndarray, film: Film) -> None:
        """Put the parts into an image of the backdrop."""
        (rows, columns), means = film.pixels, film.means()
        shown = means[:, 3] > 0
        where = rows[shown], columns[shown]
        radiance, _, on_room, matte, albedo, normal = np.hsplit(means[shown], [3, 4, 5, 6, 9])
        # With the albedo divided out, the denoiser cannot smooth away marks that stereo matches on.
        # A fainter copy guides it; the whole albedo would make it draw those marks a second time.
        # Print leaves no trace in the light on a matte surface, so there the guide is flat.
        light, flat = image / self._table_albedo, self._table_albedo**0.6
        light[where] = (radiance + on_room * image[where]) / albedo
        guide, normals = np.full_like(light, flat), np.zeros_like(light)
        guide[where] = flat + (1 - matte) * (albedo**0.6 - flat)
        normals[..., 2], normals[where] = 1, normal
        image[where] = denoise(light, albedo=guide, normal=normals)[where] * albedo
