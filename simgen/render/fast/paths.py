"""Follow light backwards from part to part, until it comes from the table or the room."""

from collections.abc import Sequence
from dataclasses import dataclass

import drjit as dr

from simgen.render.engine import MAX_BOUNCES
from simgen.render.fast.sky import Sky
from simgen.render.lobe import Lobe
from simgen.render.part_surfaces import LIFT, PartSurfaces
from simgen.render.rays import Float, Lanes, UInt, Vector, uniform
from simgen.render.sampling import Sampler
from simgen.render.surroundings import Surroundings
from simgen.scene.placed import PlacedPart

AIMS = 4
"""Bright directions of the room that each bounce weighs. It tests at most one for shadow."""
# Faint light gets a ray only now and then. Both limits are shares of the first surface's albedo,
# because the tone curve makes noise on a dark part show as much as on a bright one.
_WORTH_A_RAY = 0.25  # times a white table's radiance, for a shadow ray
_FAINT = 0.45  # for a path's weight


@dataclass
class Path:
    """A path so far, and the ray that it goes on with."""

    origin: Lanes
    direction: Lanes
    density: Lanes
    """With which that direction was drawn, per steradian."""
    weight: Lanes
    aimed_light: Lanes
    """What its bounces have gathered by aiming at the room."""
    bounces: Lanes
    first_albedo: Lanes
    first_matte: Lanes
    first_normal: Lanes
    """Of the first part that it met, for the denoiser; 0 if it met none."""


class Parts:
    def __init__(self, parts: Sequence[PlacedPart], surroundings: Surroundings, sky: Sky) -> None:
        self._surfaces = PartSurfaces(parts)
        self.triangles, self._patches = self._surfaces.triangles, self._surfaces.patches()
        self._surroundings, self._sky = surroundings, sky
        (self._white,) = uniform(sky.table_light.mean())

    def follow(self, origin: Lanes, direction: Lanes, sampler: Sampler) -> Path:
        """The path of a unit ray, up to where it leaves the parts for good."""

        def step(path: Path, *hit: Lanes) -> tuple[Lanes, ...]:
            onward = self._bounce(path, *hit, sampler=sampler)
            return onward, *self._next_hit(onward, coherent=False)

        unmet = Vector(0), Float(0), Vector(0)
        path = Path(origin, direction, Float(1e9), Vector(1), Vector(0), UInt(0), *unmet)
        state = (path, *self._next_hit(path, coherent=True))
        return dr.while_loop(state, lambda _, t, *hit: dr.isfinite(t), step)[0]

    def _next_hit(self, path: Path, coherent: bool) -> tuple[Lanes, Lanes, Lanes]:
        limit = dr.minimum(self._surroundings.table_distance(path.origin, path.direction), 1e30)
        alive = path.weight.y > 0
        hit = self.triangles.first_hit(path.origin, path.direction, limit, alive, coherent)
        return hit.t, hit.prim_index, hit.prim_uv

    def _bounce(self, path: Path, t: Lanes, face: Lanes, uv: Lanes, *, sampler: Sampler) -> Path:
        point = dr.fma(path.direction, t, path.origin)
        surface, outward = self._surfaces.at(self._patches, point, path.direction, face, uv)
        lobe, origin = Lobe(surface, path.direction), dr.fma(outward, LIFT, point)

        is_first = path.bounces == 0
        albedo = dr.select(is_first, surface.reflectance, path.first_albedo)
        turn, aim, (pick, luck) = (sampler.pair(3 * path.bounces + use) for use in (2, 3, 4))
        aimed = albedo.y * self._aimed_light(lobe, origin, path.weight / albedo.y, aim, pick)
        leaving = lobe.sample(*turn)
        weight = path.weight * lobe.weight(leaving)
        chance = dr.minimum(dr.max(weight) / (_FAINT * albedo.y), 1)
        survives = (luck < chance) & (path.bounces < MAX_BOUNCES)
        survives &= dr.dot(leaving, outward) > 0
        return Path(
            origin=origin,
            direction=leaving,
            density=lobe.density(leaving),
            weight=dr.select(survives, weight / chance, 0),
            aimed_light=path.aimed_light + aimed,
            bounces=path.bounces + 1,
            first_albedo=albedo,
            first_matte=dr.select(is_first, surface.matte, path.first_matte),
            first_normal=dr.select(is_first, surface.normal, path.first_normal),
        )

    def _aimed_light(
        self, lobe: Lobe, origin: Lanes, weight: Lanes, aim: Lanes, pick: Lanes
    ) -> Lanes:
        """The room's direct light, less the share that is left to the reflected ray."""
        (u, v), total = aim, Float(0)
        direction, colour = Vector(0, 0, 1), Vector(0)
        for i in range(AIMS):
            towards, radiance, density = self._sky.sample((u + i) / AIMS, v)
            by_chance, aimed = lobe.density(towards), density * AIMS
            light = radiance * (by_chance / aimed * power_share(aimed, by_chance))
            total += light.y
            # Keeps each direction in proportion to its light, and makes `pick` uniform again.
            share = dr.select(total > 0, light.y / total, 0)
            kept = pick < share
            pick = dr.select(kept, pick / share, (pick - share) / (1 - share))
            direction = dr.select(kept, towards, direction)
            colour = dr.select(kept, light / light.y, colour)
        light = colour * total * weight * lobe.weight(direction)
        chance = dr.minimum(dr.max(light) / (_WORTH_A_RAY * self._white), 1)
        tested = (pick < chance) & dr.isinf(self._surroundings.table_distance(origin, direction))
        return dr.select(
            tested & ~self.triangles.blocks(origin, direction, tested), light / chance, 0
        )


def power_share(density: Lanes, other: Lanes) -> Lanes:
    """Veach's power heuristic: what one way of sampling counts for beside another."""
    return dr.rcp(1 + dr.square(other / density))
