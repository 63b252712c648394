"""Trace one view's pixels, and share each path out among the views that see where it starts.

A view's share is its own chance of drawing that path, over the sum of all the views' chances: the
balance heuristic, as Fraboni and others (2019) use it for many views. So a mirror's reflection
stays with the view that saw it. The views are near enough to agree on the surface's reflectance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import drjit as dr

from simgen.render.fast.backdrop import Backdrop
from simgen.render.fast.film import GUIDES, Film
from simgen.render.fast.paths import Bounce, Parts, Path
from simgen.render.fast.table_light import TableLight
from simgen.render.lobe import Lobe
from simgen.render.rays import Float, Hit, Lanes, Vector, uniform
from simgen.render.sampling import Sampler, draw

_UP = (0, 0, 1)
_FAR = 1e3  # m: where the room is taken to be
_ALMOST = 0.99995  # of the way to a point, so that its own surface does not hide it


@dataclass(frozen=True)
class _Sample:
    """What a camera's ray meets first, and the light that leaves there along it."""

    on_part: Lanes
    on_room: Lanes
    point: Lanes
    normal: Lanes
    bounce: Bounce
    """Only for a part."""
    aimed: Lanes
    """Light from the bounce's `aimed_at`."""
    reflected: Lanes
    """All other light, except that of the room where the ray meets nothing else."""


class Shader:
    def __init__(self, parts: Parts, backdrop: Backdrop, light: TableLight, albedo: float) -> None:
        self._parts, self._backdrop, self._light = parts, backdrop, light
        (self._table_albedo,) = uniform(albedo)

    def expose(self, films: Sequence[Film], samples: int, seed: int) -> None:
        """Trace the first film's pixels, and add to all of the films.

        The guides are a pixel's shares on parts, room and matte parts; its albedo; its normal.
        """

        def sample_pixel(x: Lanes, y: Lanes, sampler: Sampler) -> list[Lanes]:
            sample = self._trace(films[0], x, y, sampler)
            on_part, surface = sample.on_part, sample.bounce.surface
            return [
                *(dr.select(share, Float(1), 0) for share in (on_part, sample.on_room)),
                dr.select(on_part, surface.matte, 0),
                *dr.select(on_part, surface.reflectance, self._table_albedo),
                *dr.select(on_part, surface.normal, Vector(*_UP)),
                *self._shares(sample, films, films[0].slot(x, y)),
            ]

        for batch in draw(sample_pixel, films[0].pixels, samples, seed):
            values = [lanes.numpy() for lanes in batch]
            for film, start in zip(films, range(GUIDES, len(values), 5), strict=True):
                film.add(values[start : start + 5], values[:GUIDES])

    def _trace(self, film: Film, x: Lanes, y: Lanes, sampler: Sampler) -> _Sample:
        camera, parts, (u, v) = film.camera, self._parts, sampler.pair(0)
        ray = Path.along(camera.origin, dr.normalize(camera.direction(x + u - 0.5, y + v - 0.5)))
        hit = parts.next_hit(ray, coherent=True)
        to_table = self._backdrop.geometry.table_distance(ray.origin, ray.direction)
        on_part = dr.isfinite(hit.t)
        on_room = ~on_part & dr.isinf(to_table)

        # A miss bounces too, with no weight, off the first triangle.
        hit = Hit(*(dr.select(on_part, value, 0) for value in vars(hit).values()))
        bounce = parts.bounce(replace(ray, weight=dr.select(on_part, Vector(1), 0)), hit, sampler)
        path = parts.follow(replace(bounce.onward, aimed_light=Vector(0)), sampler)
        # Mirrored in a part, the table's grain is as sharp as it is at the middle of the table.
        blur = 0.4 * dr.norm(camera.origin) * dr.norm(camera.per_x)
        reflected = self._backdrop.path_radiance(dr.select(on_part, path, ray), self._light, blur)
        beyond = dr.fma(ray.direction, dr.minimum(to_table, _FAR), ray.origin)
        facing = dr.select(on_room, ray.direction, Vector(*_UP))
        return _Sample(
            on_part=on_part,
            on_room=on_room,
            point=dr.select(on_part, bounce.onward.origin, beyond),
            normal=dr.select(on_part, bounce.outward, facing),
            bounce=bounce,
            aimed=dr.select(on_part, bounce.onward.aimed_light, 0),
            reflected=dr.select(on_room, 0, reflected),
        )

    def _shares(self, sample: _Sample, films: Sequence[Film], own_slot: Lanes) -> list[Lanes]:
        """Film by film, the five numbers that `Film.add` takes."""
        if len(films) == 1:
            return [own_slot, dr.ones(Float, len(own_slot)), *(sample.aimed + sample.reflected)]
        slots, chances = [], []
        for film in films:
            slot, pixels = film.project(sample.point, sample.normal)
            if film is films[0]:
                slot, pixels = own_slot, pixels + 1e-20
            else:
                pixels = dr.select(self._sees(film, sample.point, slot > 0), pixels, 0)
            lobe = Lobe(sample.bounce.surface, dr.normalize(sample.point - film.camera.origin))
            ways = sample.bounce.aimed_at, sample.bounce.onward.direction
            turns = (dr.select(sample.on_part, lobe.density(way), 1) for way in ways)
            slots.append(slot)
            chances.append(pixels * Vector(1, *turns))
        total, shares = sum(chances), []
        for slot, chance in zip(slots, chances, strict=True):
            weight, aimed, reflected = dr.select(total > 0, chance * dr.rcp(total), 0)
            shares += [slot, weight, *(aimed * sample.aimed + reflected * sample.reflected)]
        return shares

    def _sees(self, film: Film, point: Lanes, active: Lanes) -> Lanes:
        eye = film.camera.origin
        active &= self._backdrop.geometry.table_distance(eye, point - eye) > _ALMOST
        return active & ~self._parts.triangles.blocks(eye, point - eye, active, _ALMOST, True)
