"""Follow light backwards from part to part, until it comes from the table or the room."""

from dataclasses import dataclass

import drjit as dr
import numpy as np

from simgen.render.engine import MAX_BOUNCES
from simgen.render.fast.maps import DrJitOperations
from simgen.render.fast.metal import reflect
from simgen.render.fast.sampling import Sampler
from simgen.render.rays import Float, Lanes, Records, Triangles, UInt, Vector
from simgen.render.surroundings import Surroundings
from simgen.scene.parts_mesh import PartsMesh
from simgen.scene.surface import PATCH_WIDTHS, Patch, machined_surface

LIFT = 4e-6
"""How far a ray starts from the surface that it leaves, in metres."""
_OPERATIONS = DrJitOperations()


@dataclass
class Path:
    """A path so far, and the ray that it goes on with."""

    origin: Lanes
    direction: Lanes
    weight: Lanes
    spread: Lanes
    """The solid angle that this path would stand for if it were its pixel's only one."""
    bounces: Lanes
    first_albedo: Lanes
    first_normal: Lanes
    """Of the first part that it met, for the denoiser; 0 if it met none."""


class Parts:
    def __init__(self, mesh: PartsMesh, surroundings: Surroundings) -> None:
        self.triangles = Triangles(mesh.vertices, mesh.faces)
        self._surroundings = surroundings
        a, b, c = mesh.vertices[mesh.faces.T]
        across = np.cross(b - a, c - a)
        true_normals = across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-20)
        corner_normals = mesh.normals[mesh.faces].reshape(-1, 9)
        self._faces = Records(np.column_stack([corner_normals, true_normals, mesh.face_patch]))
        self._patches = Records(mesh.patches)

    def follow(self, origin: Lanes, direction: Lanes, sampler: Sampler) -> Path:
        """The path of a unit ray, up to where it leaves the parts for good."""

        def step(path: Path, *hit: Lanes) -> tuple[Lanes, ...]:
            onward = self._bounce(path, *hit, sampler=sampler)
            return onward, *self._next_hit(onward, coherent=False)

        path = Path(origin, direction, Vector(1), Float(0), UInt(0), Vector(0), Vector(0))
        state = (path, *self._next_hit(path, coherent=True))
        return dr.while_loop(state, lambda _, t, *hit: dr.isfinite(t), step)[0]

    def _next_hit(self, path: Path, coherent: bool) -> tuple[Lanes, Lanes, Lanes]:
        limit = dr.minimum(self._surroundings.table_distance(path.origin, path.direction), 1e30)
        alive = path.weight.y > 0
        hit = self.triangles.first_hit(path.origin, path.direction, limit, alive, coherent)
        return hit.t, hit.prim_index, hit.prim_uv

    def _bounce(self, path: Path, t: Lanes, face: Lanes, uv: Lanes, *, sampler: Sampler) -> Path:
        point = dr.fma(path.direction, t, path.origin)
        record = self._faces.fetch(face)
        a, b, c, true_normal = (Vector(*record[i : i + 3]) for i in range(0, 12, 3))
        side = -dr.sign(dr.dot(true_normal, path.direction))
        normal = dr.normalize(a + (b - a) * uv.x + (c - a) * uv.y) * side
        surface = machined_surface(_OPERATIONS, self._patch(UInt(record[12])), point, normal)

        leaving, weight, density = reflect(surface, path.direction, *sampler.pair(path.bounces + 1))
        survives = (dr.dot(leaving, true_normal) * side > 0) & (path.bounces < MAX_BOUNCES)
        is_first = path.bounces == 0
        return Path(
            origin=dr.fma(true_normal, side * LIFT, point),
            direction=leaving,
            weight=dr.select(survives, path.weight * weight, 0),
            spread=path.spread + 1 / density,
            bounces=path.bounces + 1,
            first_albedo=dr.select(is_first, surface.reflectance, path.first_albedo),
            first_normal=dr.select(is_first, surface.normal, path.first_normal),
        )

    def _patch(self, index: Lanes) -> Patch:
        numbers = iter(self._patches.fetch(index))
        fields = ([next(numbers) for _ in range(width)] for width in PATCH_WIDTHS)
        return Patch(*(Vector(*field) if len(field) == 3 else field[0] for field in fields))
