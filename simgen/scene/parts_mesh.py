"""A scene's parts as the engines shade them: triangles in patches that share a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simgen.assets.model import Model, Texture
from simgen.geometry import rigid, transform
from simgen.scene.materials import FINISHES, METALS, PAINT_ALBEDO, RGB_NM
from simgen.scene.placed import PlacedPart
from simgen.scene.surface import Patch

PATCHES_A_PART = 6
# Charts in the spindle frame, as (x axis, y axis): for faces towards x, y and z.
_CHARTS = ((1, 2), (0, 2), (0, 1))
_END_FACE = 0.8  # a normal's z above which a face is an end; clear of 45° chamfers


@dataclass(frozen=True, eq=False)
class PartsMesh:
    vertices: np.ndarray
    """(V, 3) float32."""
    normals: np.ndarray
    """(V, 3) float32."""
    faces: np.ndarray
    """(F, 3) int32."""
    face_patch: np.ndarray
    """(F,) the row of `patch_rows` that each triangle belongs to."""
    textures: tuple[Texture, ...]
    face_uv: np.ndarray
    """(F,) each triangle's row in the textures' joined `corner_uv`, or −1 if it shows none."""


def merge_parts(parts: Sequence[PlacedPart]) -> PartsMesh:
    """All of them as one mesh in the world's frame."""
    vertices, normals, faces, face_patch, face_uv = [], [], [], [], []
    first_vertex, (textures, first_rows) = 0, shown_textures(parts)
    for number, (part, first_row) in enumerate(zip(parts, first_rows, strict=True)):
        model, count = part.model, len(part.model.faces)
        vertices.append(transform(part.T_world_object, model.vertices))
        normals.append(model.normals @ part.T_world_object[:3, :3].T)
        faces.append(model.faces + first_vertex)
        face_patch.append(face_patches(model) + PATCHES_A_PART * number)
        face_uv.append(np.full(count, -1) if first_row < 0 else first_row + np.arange(count))
        first_vertex += len(model.vertices)
    return PartsMesh(
        np.concatenate(vertices, dtype=np.float32),
        np.concatenate(normals, dtype=np.float32),
        np.concatenate(faces, dtype=np.int32),
        np.concatenate(face_patch),
        textures,
        np.concatenate(face_uv),
    )


def patch_rows(parts: Sequence[PlacedPart], wavelengths_nm: Sequence[float] = RGB_NM) -> np.ndarray:
    """float32; part after part, each row a flattened `Patch` for these three wavelengths."""
    rows = [
        np.hstack(_patch(part, facing, flat, wavelengths_nm))
        for part in parts
        for facing in range(3)
        for flat in (False, True)
    ]
    return np.array(rows, np.float32)


def face_patches(model: Model) -> np.ndarray:
    """(F,) which of its part's patches each triangle belongs to."""
    return _charts(model)[1]


def shown_textures(parts: Sequence[PlacedPart]) -> tuple[tuple[Texture, ...], list[int]]:
    """Each once, and where in their joined `corner_uv` each part's starts; −1 if it shows none."""
    shown = [part.model.texture if part.finish == "textured" else None for part in parts]
    textures = tuple(dict.fromkeys(filter(None, shown)))
    starts = np.cumsum([0] + [len(texture.corner_uv) for texture in textures]).tolist()
    first_rows = dict(zip(textures, starts, strict=False))
    return textures, [first_rows[texture] if texture else -1 for texture in shown]


@lru_cache(maxsize=512)
def _charts(model: Model) -> tuple[np.ndarray, np.ndarray]:
    T_model_spindle = spindle_frame(model)
    return T_model_spindle, _patch_of_faces(model, T_model_spindle)


def spindle_frame(model: Model) -> np.ndarray:
    """`T_model_spindle`, whose z is the axis about which most of the surface is one of revolution.

    The candidates are the model's axes, through the file's origin or through the box centre.
    """
    corners = model.vertices[model.faces]
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)

    def revolved_area(T_model_spindle: np.ndarray) -> float:
        axis, origin = T_model_spindle[:3, 2], T_model_spindle[:3, 3]
        travel = np.cross(axis, model.vertices - origin)
        slip = np.abs((travel * model.normals).sum(axis=1))
        on_wall = np.abs(model.normals @ axis) < 0.99
        revolved = on_wall & (slip <= 0.03 * np.linalg.norm(travel, axis=1))
        return float(areas[revolved[model.faces].all(axis=1)].sum())

    candidates = [
        rigid(np.roll(np.eye(3), turn, axis=0), origin)
        for turn in range(3)
        for origin in (model.T_model_file[:3, 3], np.zeros(3))
    ]
    return max(candidates, key=revolved_area)


def _patch_of_faces(model: Model, T_model_spindle: np.ndarray) -> np.ndarray:
    """(F,) twice the axis that each triangle faces, plus one if it is flat."""
    normals = (model.normals @ T_model_spindle[:3, :3])[model.faces]
    flat = np.ptp(normals, axis=1).max(axis=1) < 1e-4
    x, y, z = np.abs(normals.mean(axis=1)).T
    # The factor keeps faces at exactly 45° from flickering between two charts.
    return 2 * np.where(z > _END_FACE, 2, y > 1.1 * x) + flat


def _patch(part: PlacedPart, facing: int, flat: bool, nm: Sequence[float]) -> Patch:
    T_world_spindle = part.T_world_object @ _charts(part.model)[0]
    metal, finish = METALS[part.metal], FINISHES[part.finish]
    x_axis, y_axis = T_world_spindle[:3, _CHARTS[facing]].T
    origin = T_world_spindle[:3, 3]
    return Patch(
        x_axis=x_axis,
        y_axis=y_axis,
        reflectance=np.full(3, PAINT_ALBEDO) if finish.matte else metal.reflectance(1.0, nm),
        grazing_tint=metal.grazing_tint(nm),
        x_offset=-x_axis @ origin,
        y_offset=-y_axis @ origin,
        alpha_along=finish.alpha_along,
        alpha_across=finish.alpha_across,
        concentric=finish.face_marks == "concentric" and facing == 2,
        arcs=finish.face_marks == "arcs" and flat,
        marks=finish.marks,
        grain=finish.grain,
        matte=finish.matte,
        wear_u=part.wear_offset[0] + 0.37 * facing,
        wear_v=part.wear_offset[1],
    )
