"""Put an eye's image of a source's light together from three passes.

The table and room get their direct light at once, free of noise. What the parts throw back on the
table is smooth, so it is traced on a coarse grid. Only pixels that show parts get whole paths.
"""

import cv2
import drjit as dr
import numpy as np

from simgen.geometry import Intrinsics, invert, transform
from simgen.render.active.beam import Beam
from simgen.render.active.stage import Stage
from simgen.render.lobe import scatter
from simgen.render.part_surfaces import LIFT
from simgen.render.rays import (
    Camera,
    Float,
    Lanes,
    Records,
    UInt,
    Vector,
    column_and_row,
    every_pixel,
    pixel_to_ray,
    pixels_around,
    pixels_near,
    uniform,
)
from simgen.render.sampling import Sampler, average
from simgen.render.source import ActiveImage, ActiveView
from simgen.scene.scene import Scene

DEFAULT_SAMPLES = 8
_GLOW_POINTS = 3000


class ActiveLight:
    def __init__(self, scene: Scene, samples: int | None = None) -> None:
        self._stage, self._samples = Stage(scene), samples or DEFAULT_SAMPLES
        # The parts' glow on the table fades out over this margin round their box.
        low, high = scene.outline.min(axis=0), scene.outline.max(axis=0)
        self._footprint, self._margin = np.array([low[:2], high[:2]]), 0.03 + 3 * high[2]

    def trace(self, view: ActiveView, T_world_sensor: np.ndarray, seed: int) -> ActiveImage:
        k, T_world_eye = view.intrinsics, T_world_sensor @ view.T_sensor_eye
        camera = Camera(uniform(pixel_to_ray(k, T_world_eye)))
        beam, patches = Beam(view, T_world_sensor), self._stage.patches(view.source.wavelength_nm)
        planes, on_part = self._direct(beam, camera, k, view.grid)
        self._add_glow(planes, beam, patches, camera, self._glow_window(k, T_world_eye), seed)
        if on_part.any():
            self._add_parts(planes, beam, patches, camera, pixels_near(on_part), seed + 1)
        signal, *responses, albedo = planes
        stacked = cv2.merge(responses) if responses else np.empty((*signal.shape, 0), np.float32)
        return ActiveImage(signal, np.atleast_3d(stacked), albedo)

    def _direct(
        self, beam: Beam, camera: Camera, k: Intrinsics, grid: int
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The backdrop's channels and albedo as (H, W) planes, and where a part is in front."""
        (side,) = uniform(grid, UInt)
        x, y = every_pixel(k.width, k.height)
        pixel_angle = dr.norm(camera.per_x) / Float(side)

        def add_point(point: Lanes, sums: list[Lanes]) -> tuple[Lanes, list[Lanes]]:
            u, v = ((c + 0.5) / Float(side) - 0.5 for c in column_and_row(point, side))
            direction = dr.normalize(camera.direction(x + u, y + v))
            channels, albedo = self._stage.backdrop(beam, camera.origin, direction, pixel_angle)
            shares = (value / Float(side * side) for value in (*channels, albedo))
            return point + 1, [a + b for a, b in zip(sums, shares, strict=True)]

        start = (
            dr.zeros(UInt, len(x)),
            [dr.zeros(Float, len(x)) for _ in range(beam.channels + 1)],
        )
        _, sums = dr.while_loop(start, lambda point, _: point < side * side, add_point)
        on_part = dr.isfinite(self._stage.parts.first_hit(camera.origin, camera.direction(x, y)).t)
        dr.eval(sums, on_part)
        *planes, mask = (np.array(v).reshape(k.height, k.width) for v in (*sums, on_part))
        return planes, mask

    def _glow_window(self, k: Intrinsics, T_world_eye: np.ndarray) -> tuple[int, int, int, int]:
        low, high = self._footprint[0] - self._margin, self._footprint[1] + self._margin
        corners = np.array([[x, y, 0] for x in (low[0], high[0]) for y in (low[1], high[1])])
        return pixels_around(k, transform(invert(T_world_eye), corners), (0, 0, k.width, k.height))

    def _add_glow(
        self,
        planes: list[np.ndarray],
        beam: Beam,
        patches: Records,
        camera: Camera,
        window: tuple[int, int, int, int],
        seed: int,
    ) -> None:
        """Add what the parts throw back on the table, within a window of the image."""
        x0, y0, x1, y1 = window
        if x1 == x0 or y1 == y0:
            return
        step = max(np.sqrt((x1 - x0) * (y1 - y0) / _GLOW_POINTS), 1)
        columns, rows = int(np.ceil((x1 - x0) / step)), int(np.ceil((y1 - y0) / step))
        steps = [(x1 - x0) / columns, (y1 - y0) / rows]
        left, top, step_x, step_y, margin = uniform([x0 - 0.5, y0 - 0.5, *steps, self._margin])
        box = uniform(self._footprint)

        def sample_cell(column: Lanes, row: Lanes, sampler: Sampler) -> list[Lanes]:
            u, v = sampler.pair(0)
            view = camera.direction(left + (column + u) * step_x, top + (row + v) * step_y)
            t = self._stage.surroundings.table_distance(camera.origin, view)
            x, y, _ = dr.fma(view, dr.minimum(t, 1e3), camera.origin)
            outside = dr.max(Vector(box[0] - x, x - box[2], dr.maximum(box[1] - y, y - box[3])))
            fade = dr.clip(2 - 2 * outside / margin, 0, 1)
            upward = scatter(*sampler.pair(1))
            ray = Vector(x, y, LIFT), upward, dr.minimum(t, 1e3) * dr.norm(view)
            return [fade * c for c in self._stage.follow(beam, patches, ray, True, sampler)[1]]

        glow = average(
            sample_cell, np.indices((rows, columns)).reshape(2, -1), 4 * self._samples, seed
        )
        albedo = planes[-1][y0:y1, x0:x1]
        for plane, coarse in zip(planes, glow.T, strict=False):
            smooth = cv2.GaussianBlur(coarse.reshape(rows, columns), (0, 0), 1.2)
            plane[y0:y1, x0:x1] += albedo * cv2.resize(smooth, (x1 - x0, y1 - y0))

    def _add_parts(
        self,
        planes: list[np.ndarray],
        beam: Beam,
        patches: Records,
        camera: Camera,
        where: tuple[np.ndarray, np.ndarray],
        seed: int,
    ) -> None:
        """Put the parts in front of the backdrop, at these rows and columns."""

        def sample_pixel(x: Lanes, y: Lanes, sampler: Sampler) -> list[Lanes]:
            u, v = sampler.pair(0)
            ray = camera.origin, dr.normalize(camera.direction(x + u - 0.5, y + v - 0.5)), Float(0)
            sharp, soft, albedo, on_part = self._stage.follow(beam, patches, ray, False, sampler)
            return [*sharp, albedo, *soft, albedo, dr.select(on_part, Float(0), 1)]

        traced = average(sample_pixel, where, self._samples, seed)
        (sharp, soft), uncovered = np.hsplit(traced[:, :-1], 2), traced[:, -1]
        # Soft light is averaged for each unit of albedo, so that a dark part stays dark.
        blurred = _blur(soft, where, beam.soft_blur_px)
        soft = blurred * soft[:, -1:] / np.maximum(blurred[:, -1:], 1e-6)
        sharp[:, :-1] += soft[:, :-1]
        for plane, on_parts in zip(planes, sharp.T, strict=True):
            plane[where] = on_parts + uncovered * plane[where]


def _blur(values: np.ndarray, where: tuple[np.ndarray, np.ndarray], sigma: float) -> np.ndarray:
    """(N, C) values at N pixels, blurred as an image that is 0 everywhere else."""
    rows, columns = (index - index.min() for index in where)
    image = np.zeros((rows.max() + 1, columns.max() + 1, values.shape[1]), np.float32)
    image[rows, columns] = values
    return cv2.GaussianBlur(image, (0, 0), sigma)[rows, columns]
