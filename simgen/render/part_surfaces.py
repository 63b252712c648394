"""The parts as rays meet them: where, and what the surface is like there."""

from functools import lru_cache

import drjit as dr
import numpy as np

from simgen.assets.model import Texture
from simgen.render.colours import AlbedoImages, Band
from simgen.render.maps import DrJitOperations
from simgen.render.rays import Lanes, PlacedTriangles, Records, UInt, Vector
from simgen.scene.parts_mesh import PartsMesh
from simgen.scene.picture import fit_textures
from simgen.scene.surface import PATCH_WIDTHS, Patch, Surface, machined_surface, repeated

LIFT = 4e-6
"""How far a ray starts from the surface that it leaves, in metres."""
_BLOCK = 2**16  # triangles at a time, since a scene may have millions
_OPERATIONS = DrJitOperations()
_NO_TEXTURE = Texture(np.zeros((1, 1, 3), np.uint8), np.zeros((1, 3, 2), np.float32))


class PartSurfaces:
    def __init__(self, mesh: PartsMesh) -> None:
        self.triangles = PlacedTriangles([part for part, _ in mesh.spindles])
        self._faces = Records(_face_rows(mesh))
        self._images, self._corners = _upload(mesh.textures or (_NO_TEXTURE,))

    def at(
        self,
        patches: Records,
        point: Lanes,
        arriving: Lanes,
        face: Lanes,
        uv: Lanes,
        band: Band | None = None,
    ) -> tuple[Surface, Lanes]:
        """The surface at a hit, and its triangle's own normal, both on the side of the ray.

        `patches` holds the mesh's, for the wavelengths that the ray carries. A texture gives
        its RGB, or its albedo in `band` three times.
        """
        record = self._faces.fetch(face)
        a, b, c, true_normal = (Vector(*record[i : i + 3]) for i in range(0, 12, 3))
        side = -dr.sign(dr.dot(true_normal, arriving))
        normal = dr.normalize(a + (b - a) * uv.x + (c - a) * uv.y) * side
        numbers = iter(patches.fetch(UInt(record[12])))
        fields = ([next(numbers) for _ in range(width)] for width in PATCH_WIDTHS)
        patch = Patch(*(Vector(*field) if len(field) == 3 else field[0] for field in fields))
        surface = machined_surface(_OPERATIONS, patch, point, normal)
        # A branch, so that scenes with and without textures share a kernel and metal pays nothing.
        reflectance = dr.if_stmt(
            (surface.reflectance,),
            record[13] >= 0,
            lambda _: self._colour(UInt(record[13]), uv, band),
            lambda reflectance: reflectance,
        )
        return surface._replace(reflectance=reflectance), true_normal * side

    def _colour(self, row: Lanes, uv: Lanes, band: Band | None) -> Lanes:
        *corners, image = self._corners.fetch(row)
        u, v = (
            repeated(_OPERATIONS, a + (b - a) * uv.x + (c - a) * uv.y)
            for a, b, c in (corners[0::2], corners[1::2])
        )
        colour = self._images.at(UInt(image), u, v)
        return Vector(band.albedo(colour)) if band else colour


def _face_rows(mesh: PartsMesh) -> np.ndarray:
    """(F, 14): each triangle's corner normals, own normal, patch and texture row."""
    rows = np.empty((len(mesh.faces), 14), np.float32)
    rows[:, 12], rows[:, 13] = mesh.face_patch, mesh.face_uv
    for start in range(0, len(rows), _BLOCK):
        faces, block = mesh.faces[start : start + _BLOCK], rows[start : start + _BLOCK]
        a, b, c = mesh.vertices[faces.T]
        across = np.cross(b - a, c - a)
        block[:, :9] = mesh.normals[faces].reshape(-1, 9)
        block[:, 9:12] = across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-20)
    return rows


@lru_cache(maxsize=1)  # the engine and the active light share a scene's
def _upload(textures: tuple[Texture, ...]) -> tuple[AlbedoImages, Records]:
    """The images, and for each textured triangle its corners' uv and its image's number."""
    rows = [
        np.insert(texture.corner_uv.reshape(-1, 6), 6, number, axis=1)
        for number, texture in enumerate(textures)
    ]
    return AlbedoImages(fit_textures(textures)), Records(np.concatenate(rows))
