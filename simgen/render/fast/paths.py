"""Follow light backwards from part to part, until it comes from the table or the room."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import drjit as dr

from simgen.render.engine import MAX_BOUNCES
from simgen.render.fast.sky import Sky
from simgen.render.lobe import Lobe
from simgen.render.part_surfaces import LIFT, PartSurfaces
from simgen.render.rays import Float, Hit, Lanes, UInt, Vector, uniform
from simgen.render.sampling import Sampler
from simgen.render.surroundings import Surroundings
from simgen.scene.placed import PlacedPart
from simgen.scene.surface import Surface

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
    albedo: Lanes
    """The green of the first part that it met."""

    @classmethod
    def along(cls, origin: Lanes, direction: Lanes) -> "Path":
        return cls(origin, direction, Float(1e9), Vector(1), Vector(0), UInt(0), Float(1))


class Bounce(NamedTuple):
    onward: Path
    surface: Surface
    outward: Lanes
    """The triangle's own normal."""
    aimed_at: Lanes
    """Where the light that it gathered from the room came from."""


class Parts:
    def __init__(self, parts: Sequence[PlacedPart], surroundings: Surroundings, sky: Sky) -> None:
        self._surfaces = PartSurfaces(parts)
        self.triangles, self._patches = self._surfaces.triangles, self._surfaces.patches()
        self._surroundings, self._sky = surroundings, sky
        (self._white,) = uniform(sky.table_light.mean())

    def follow(self, path: Path, sampler: Sampler, coherent: bool = False) -> Path:
        """The path, carried on to where it leaves the parts for good."""

        def step(path: Path, hit: Hit) -> tuple[Path, Hit]:
            onward = self.bounce(path, hit, sampler).onward
            return onward, self.next_hit(onward)

        state = path, self.next_hit(path, coherent)
        return dr.while_loop(state, lambda _, hit: dr.isfinite(hit.t), step)[0]

    def next_hit(self, path: Path, coherent: bool = False) -> Hit:
        limit = dr.minimum(self._surroundings.table_distance(path.origin, path.direction), 1e30)
        alive = path.weight.y > 0
        return self.triangles.first_hit(path.origin, path.direction, limit, alive, coherent)

    def bounce(self, path: Path, hit: Hit, sampler: Sampler) -> Bounce:
        point = dr.fma(path.direction, hit.t, path.origin)
        surface, outward = self._surfaces.at(
            self._patches, point, path.direction, hit.prim_index, hit.prim_uv
        )
        lobe, origin = Lobe(surface, path.direction), dr.fma(outward, LIFT, point)

        albedo = dr.select(path.bounces == 0, surface.reflectance.y, path.albedo)
        turn, aim, (pick, luck) = (sampler.pair(3 * path.bounces + use) for use in (2, 3, 4))
        aimed, aimed_at = self._aimed_light(lobe, origin, path.weight / albedo, aim, pick)
        leaving = lobe.sample(*turn)
        weight = path.weight * lobe.weight(leaving)
        chance = dr.minimum(dr.max(weight) / (_FAINT * albedo), 1)
        survives = (luck < chance) & (path.bounces < MAX_BOUNCES)
        survives &= dr.dot(leaving, outward) > 0
        onward = Path(
            origin=origin,
            direction=leaving,
            density=lobe.density(leaving),
            weight=dr.select(survives, weight / chance, 0),
            aimed_light=dr.fma(aimed, albedo, path.aimed_light),
            bounces=path.bounces + 1,
            albedo=albedo,
        )
        return Bounce(onward, surface, outward, aimed_at)

    def _aimed_light(
        self, lobe: Lobe, origin: Lanes, weight: Lanes, aim: Lanes, pick: Lanes
    ) -> tuple[Lanes, Lanes]:
        """The room's direct light, less what is left to the reflected ray; and its direction."""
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
        arrives = tested & ~self.triangles.blocks(origin, direction, tested)
        return dr.select(arrives, light / chance, 0), direction


def power_share(density: Lanes, other: Lanes) -> Lanes:
    """Veach's power heuristic: what one way of sampling counts for beside another."""
    return dr.rcp(1 + dr.square(other / density))
