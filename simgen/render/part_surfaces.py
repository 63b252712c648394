"""The parts as rays meet them: where, and what the surface is like there."""

import itertools
from collections.abc import Sequence
from functools import lru_cache

import drjit as dr
import numpy as np

from simgen.assets.model import Model, Texture
from simgen.render.colours import AlbedoImages, Band
from simgen.render.maps import DrJitOperations
from simgen.render.rays import Lanes, PlacedTriangles, Records, UInt, Vector, upload
from simgen.scene.materials import RGB_NM
from simgen.scene.parts_mesh import PATCHES_A_PART, face_patches, patch_rows, shown_textures
from simgen.scene.picture import fit_textures
from simgen.scene.placed import PlacedPart
from simgen.scene.surface import PATCH_WIDTHS, Patch, Surface, machined_surface, repeated

LIFT = 4e-6
"""How far a ray starts from the surface that it leaves, in metres."""
_BLOCK = 2**16  # triangles at a time, since a scene may have millions
_OPERATIONS = DrJitOperations()
_NO_TEXTURE = Texture(np.zeros((1, 1, 3), np.uint8), np.zeros((1, 3, 2), np.float32))


class PartSurfaces:
    """Copies of a model share its triangles, so memory does not grow with their number."""

    def __init__(self, parts: Sequence[PlacedPart]) -> None:
        self._parts, self.triangles = parts, PlacedTriangles(parts)
        models = list(dict.fromkeys(part.model for part in parts))
        self._faces = Records(np.concatenate([_face_rows(model) for model in models]))
        starts = np.cumsum([0] + [len(model.faces) for model in models])
        first_faces = dict(zip(models, starts, strict=False))
        textures, first_rows = shown_textures(parts)
        # With one entry more, since Dr.Jit compiles other kernels for a table of one.
        self._first_faces = upload(np.array([*(first_faces[p.model] for p in parts), 0]), UInt)
        self._first_rows_from_1 = upload(np.array([*first_rows, 0]) + 1, UInt)
        self._images, self._corners = _upload(textures or (_NO_TEXTURE,))

    def patches(self, wavelengths_nm: Sequence[float] = RGB_NM) -> Records:
        """The parts' finishes for light of these three wavelengths, after each part's axes."""
        axes = [part.T_world_object[:3, :3].T.ravel() for part in self._parts]
        rows = patch_rows(self._parts, wavelengths_nm)
        return Records(np.hstack([np.repeat(axes, PATCHES_A_PART, axis=0), rows]))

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

        `face` is a part's number and its triangle's, as `triangles` gives them. A texture gives
        its RGB, or its albedo in `band` three times.
        """
        part, face = face
        record = self._faces.fetch(dr.gather(UInt, self._first_faces, part) + face)
        a, b, c, own = (Vector(*record[i : i + 3]) for i in range(0, 12, 3))
        numbers = iter(patches.fetch(part * PATCHES_A_PART + UInt(record[12])))
        x, y, z = (Vector(*itertools.islice(numbers, 3)) for _ in range(3))
        true_normal, smooth = (
            x * n.x + y * n.y + z * n.z for n in (own, a + (b - a) * uv.x + (c - a) * uv.y)
        )
        side = -dr.sign(dr.dot(true_normal, arriving))
        normal = dr.normalize(smooth) * side
        fields = ([next(numbers) for _ in range(width)] for width in PATCH_WIDTHS)
        patch = Patch(*(Vector(*field) if len(field) == 3 else field[0] for field in fields))
        surface = machined_surface(_OPERATIONS, patch, point, normal)
        # A branch, so that scenes with and without textures share a kernel and metal pays nothing.
        first_row = dr.gather(UInt, self._first_rows_from_1, part)
        reflectance = dr.if_stmt(
            (surface.reflectance,),
            first_row > 0,
            lambda _: self._colour(first_row - 1 + face, uv, band),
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


def _face_rows(model: Model) -> np.ndarray:
    """(F, 13): each triangle's corner normals, own normal and patch."""
    rows = np.empty((len(model.faces), 13), np.float32)
    rows[:, 12] = face_patches(model)
    for start in range(0, len(rows), _BLOCK):
        faces, block = model.faces[start : start + _BLOCK], rows[start : start + _BLOCK]
        a, b, c = model.vertices[faces.T]
        across = np.cross(b - a, c - a)
        block[:, :9] = model.normals[faces].reshape(-1, 9)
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
