"""A scene as a source's light meets it: the parts, and the matte table and room."""

from dataclasses import dataclass, replace
from functools import cache

import drjit as dr
import numpy as np

from simgen.render.active.beam import Beam
from simgen.render.engine import ROOM_GRAIN_SCALE
from simgen.render.lobe import Lobe
from simgen.render.part_surfaces import LIFT, PartSurfaces
from simgen.render.rays import Float, Lanes, Records, UInt, Vector
from simgen.render.sampling import Sampler
from simgen.render.surroundings import Surroundings
from simgen.render.table_top import TableTop
from simgen.scene.scene import Scene
from simgen.scene.surface import Surface

_BOUNCES = 6
_FAINT = 0.02  # a path with less weight ends
_MIRROR_ALPHA = 0.1  # the roughest surface in which dots still show
_MATTE_ALPHA = 0.5  # the GGX roughness that spreads light about as a matte surface does


@dataclass
class _Path:
    origin: Lanes
    direction: Lanes
    weight: Lanes
    length: Lanes
    spread: Lanes
    """The sum of the squared roughnesses that it has met."""
    bounces: Lanes
    albedo: Lanes
    """Of the first surface."""
    sharp: list[Lanes]
    """The beam's channels, for light that the eye sees directly or in a mirror."""
    soft: list[Lanes]
    """The same for the rest, which is smooth in truth but noisy as traced."""


class Stage:
    def __init__(self, scene: Scene) -> None:
        self._surfaces = PartSurfaces(scene.parts)
        self.parts = self._surfaces.triangles
        self.patches = cache(lambda nm: self._surfaces.patches([nm] * 3))
        """The parts' finishes at a wavelength."""
        self.surroundings = Surroundings(scene.table, scene.room)
        # The belt has its stated albedo at every wavelength.
        self._top = TableTop(replace(scene.table, tint=(1.0, 1.0, 1.0)))
        normals = np.kron(np.eye(3), [[-1], [-1], [1], [1]])
        albedos = [sum(box.albedo) / 3 for box in scene.room.boxes] or [0.0]
        self._room = Records(np.array([[*n, albedo] for albedo in albedos for n in normals]))

    def backdrop(
        self, beam: Beam, origin: Lanes, direction: Lanes, pixel_angle: Lanes
    ) -> tuple[list[Lanes], Lanes]:
        """The channels that a unit ray gets straight from the table or room, and their albedo."""
        t = self.surroundings.table_distance(origin, direction)
        in_room = dr.isinf(t)
        wall = self.surroundings.room.first_hit(origin, direction, active=in_room)
        *wall_normal, wall_albedo = self._room.fetch(wall.prim_index, dr.isfinite(wall.t))
        t = dr.minimum(dr.minimum(t, wall.t), 1e3)
        point, normal = (
            dr.fma(direction, t, origin),
            dr.select(in_room, Vector(*wall_normal), Vector(0, 0, 1)),
        )
        x, y, z = point
        flat = x + z, y - z, t * pixel_angle
        albedo = dr.if_stmt(
            (),
            in_room,
            lambda: wall_albedo * self._top.grain(*(c / ROOM_GRAIN_SCALE for c in flat)),
            lambda: beam.band.albedo(self._top.albedo(x, y, t * pixel_angle)),
        )

        towards, distance, light = beam.reaching(point, Float(0))
        signal = albedo * light * dr.maximum(dr.dot(towards, normal), 0)
        start = dr.fma(normal, LIFT, point)
        hidden = self.parts.blocks(start, towards, signal > 0, distance, coherent=True)
        hidden |= (
            self.surroundings.table_distance(point + towards * distance, -towards) < distance - 1e-3
        )
        return beam.weigh(dr.select(hidden, 0, signal), t + distance), albedo

    def follow(
        self,
        beam: Beam,
        patches: Records,
        ray: tuple[Lanes, Lanes, Lanes],
        after_table: bool,
        sampler: Sampler,
    ) -> tuple[list[Lanes], list[Lanes], Lanes, Lanes]:
        """A path's sharp and soft light, its first albedo, and whether it met a part first.

        `ray` is its origin, its unit direction and how far it has come, from an eye or from the
        table. A path that does not meet a part first gathers nothing.
        """

        def step(path: _Path, *hit: Lanes) -> tuple[Lanes, ...]:
            path = self._bounce(beam, patches, path, *hit, sampler=sampler)
            return path, *self._next_hit(path, coherent=False)

        origin, direction, length = ray
        spread = Float(_MATTE_ALPHA**2 if after_table else 0)
        sharp, soft = ([Float(0) for _ in range(beam.channels)] for _ in range(2))
        path = _Path(origin, direction, Float(1), length, spread, UInt(0), Float(0), sharp, soft)
        t, on_part, face, uv = self._next_hit(path, coherent=not after_table)
        state = (path, dr.select(on_part, t, dr.inf), on_part & True, face, uv)
        path = dr.while_loop(state, lambda _, t, *hit: dr.isfinite(t), step)[0]
        return path.sharp, path.soft, path.albedo, on_part

    def _next_hit(self, path: _Path, coherent: bool) -> tuple[Lanes, ...]:
        alive = path.weight > _FAINT
        to_table = self.surroundings.table_distance(path.origin, path.direction)
        limit = dr.minimum(to_table, 1e30)
        hit = self.parts.first_hit(path.origin, path.direction, limit, alive, coherent)
        t = dr.select(alive, dr.minimum(hit.t, to_table), dr.inf)
        return t, dr.isfinite(hit.t), hit.prim_index, hit.prim_uv

    def _bounce(
        self, beam: Beam, patches: Records, path: _Path, *hit: Lanes, sampler: Sampler
    ) -> _Path:
        t, on_part, face, uv = hit
        point = dr.fma(path.direction, t, path.origin)
        # A rough reflection sees the slide and the grain blurred. Blurring them here too takes
        # out noise that a sensor would mistake for its own.
        blur = t * dr.sqrt(path.spread)
        part, outward = self._surfaces.at(
            patches, point, path.direction, dr.select(on_part, face, 0), uv, beam.band
        )
        surfaces = zip(part, self._table(beam, point, blur), strict=True)
        surface = Surface(*(dr.select(on_part, *pair) for pair in surfaces))
        outward = dr.select(on_part, outward, Vector(0, 0, 1))
        origin = dr.fma(outward, LIFT, point)

        # For the same reason, a glint that is seen by way of a rough bounce is widened.
        widened = surface._replace(
            alpha_along=dr.sqrt(surface.alpha_along**2 + path.spread / 2),
            alpha_across=dr.sqrt(surface.alpha_across**2 + path.spread / 2),
        )
        lit, lobe = Lobe(widened, path.direction), Lobe(surface, path.direction)
        towards, distance, light = beam.reaching(point, blur)
        signal = dr.pi * path.weight * light * lit.weight(towards).y * lit.density(towards)
        visible = (signal > 0) & ~self.parts.blocks(origin, towards, signal > 0, distance)
        gathered = beam.weigh(dr.select(visible, signal, 0), path.length + t + distance)
        is_sharp = (path.spread == 0) | ((path.spread < _MIRROR_ALPHA**2) & (surface.matte > 0))

        leaving = lobe.sample(*sampler.pair(path.bounces + 3))
        survives = (dr.dot(leaving, outward) > 0) & (path.bounces < _BOUNCES)
        roughness = dr.select(
            surface.matte > 0, _MATTE_ALPHA**2, surface.alpha_along * surface.alpha_across
        )
        turns_soft = (path.spread < _MIRROR_ALPHA**2) & (
            path.spread + roughness >= _MIRROR_ALPHA**2
        )
        chance = dr.select(turns_soft, beam.soft_share, 1)
        survives &= sampler.pair(2)[0] < chance
        return _Path(
            origin=origin,
            direction=leaving,
            weight=dr.select(survives, path.weight * lobe.weight(leaving).y / chance, 0),
            length=path.length + t,
            spread=path.spread + roughness,
            bounces=path.bounces + 1,
            albedo=dr.select(path.bounces == 0, surface.reflectance.y, path.albedo),
            sharp=[
                a + dr.select(is_sharp, b, 0) for a, b in zip(path.sharp, gathered, strict=True)
            ],
            soft=[a + dr.select(is_sharp, 0, b) for a, b in zip(path.soft, gathered, strict=True)],
        )

    def _table(self, beam: Beam, point: Lanes, blur: Lanes) -> Surface:
        colour = self._top.albedo(point.x, point.y, dr.maximum(blur, 5e-4))
        albedo, alpha = Vector(beam.band.albedo(colour)), Float(_MATTE_ALPHA)
        return Surface(Vector(0, 0, 1), Vector(1, 0, 0), alpha, alpha, albedo, Vector(1), Float(1))
