"""The parts as rays meet them: where, and what the surface is like there."""

import drjit as dr
import numpy as np

from simgen.render.maps import DrJitOperations
from simgen.render.rays import Lanes, PlacedTriangles, Records, UInt, Vector
from simgen.scene.parts_mesh import PartsMesh
from simgen.scene.surface import PATCH_WIDTHS, Patch, Surface, machined_surface

LIFT = 4e-6
"""How far a ray starts from the surface that it leaves, in metres."""
_OPERATIONS = DrJitOperations()


class PartSurfaces:
    def __init__(self, mesh: PartsMesh) -> None:
        self.triangles = PlacedTriangles([part for part, _ in mesh.spindles])
        a, b, c = mesh.vertices[mesh.faces.T]
        across = np.cross(b - a, c - a)
        true_normals = across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-20)
        corner_normals = mesh.normals[mesh.faces].reshape(-1, 9)
        self._faces = Records(np.column_stack([corner_normals, true_normals, mesh.face_patch]))

    def at(
        self, patches: Records, point: Lanes, arriving: Lanes, face: Lanes, uv: Lanes
    ) -> tuple[Surface, Lanes]:
        """The surface at a hit, and its triangle's own normal, both on the side of the ray.

        `patches` holds the mesh's, for the wavelengths that the ray carries.
        """
        record = self._faces.fetch(face)
        a, b, c, true_normal = (Vector(*record[i : i + 3]) for i in range(0, 12, 3))
        side = -dr.sign(dr.dot(true_normal, arriving))
        normal = dr.normalize(a + (b - a) * uv.x + (c - a) * uv.y) * side
        numbers = iter(patches.fetch(UInt(record[12])))
        fields = ([next(numbers) for _ in range(width)] for width in PATCH_WIDTHS)
        patch = Patch(*(Vector(*field) if len(field) == 3 else field[0] for field in fields))
        return machined_surface(_OPERATIONS, patch, point, normal), true_normal * side
