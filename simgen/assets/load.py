"""From a file or a mesh to a `Model`."""

from pathlib import Path

import numpy as np
import trimesh

from simgen.assets.model import Model
from simgen.assets.normals import corner_normals
from simgen.assets.step import read_step
from simgen.errors import SimgenError

SUFFIXES = (".step", ".stp")
# Points that agree to this many decimals of a metre are one point.
WELD_DIGITS = 8


def check_file_type(path: Path) -> None:
    """Refuse a file that `load_model` has no reader for."""
    if path.suffix.lower() not in SUFFIXES:
        raise SimgenError(
            f"cannot read {path}: for now only STEP files ({', '.join(SUFFIXES)}) are read. "
            "Export the part as STEP."
        )


def load_model(path: Path, unit: str | None = None) -> Model:
    """Read a STEP file at its true size. Several bodies make one rigid object."""
    check_file_type(path)
    corners, normals = read_step(path)
    mesh, kept = _weld(str(path), corners)
    if np.linalg.matrix_rank(mesh.vertices - mesh.vertices.mean(axis=0), rtol=1e-6) < 3:
        raise SimgenError(f"{path} is a flat sheet with no thickness. Export the part as a solid.")
    normals = normals[kept] / np.linalg.norm(normals[kept], axis=2, keepdims=True)
    # A surface has no normal at a singular point, such as a cone's tip, and the kernel's
    # substitute points anywhere.
    own = mesh.face_normals[:, None]
    astray = (normals * own).sum(axis=2, keepdims=True) < 0.1
    return _model(path.stem, mesh, np.where(astray, own, normals))


def model_from_mesh(name: str, mesh: trimesh.Trimesh) -> Model:
    """Weld a mesh in metres, centre it on its box, and give it shading normals."""
    welded, _ = _weld(name, mesh.triangles)
    return _model(name, welded, corner_normals(welded))


def _weld(name: str, corners: np.ndarray) -> tuple[trimesh.Trimesh, np.ndarray]:
    """Join (F, 3, 3) triangles at their corners; also says which have an area and were kept."""
    if not np.isfinite(corners).all():
        raise SimgenError(f"{name} has coordinates that are not numbers. Export it again.")
    points = corners.reshape(-1, 3)
    first, index = trimesh.grouping.unique_rows(points, digits=WELD_DIGITS)
    vertices, faces = points[first], index.reshape(-1, 3)
    kept = trimesh.triangles.area(vertices[faces]) > 0
    if not kept.any():
        raise SimgenError(f"{name} has no surface. Export it again as a solid.")
    return trimesh.Trimesh(vertices, faces[kept], process=False), kept


def _model(name: str, mesh: trimesh.Trimesh, normals: np.ndarray) -> Model:
    """Centre a welded mesh, with one vertex for each distinct point and corner normal."""
    points, normals = mesh.faces.ravel(), normals.reshape(-1, 3)
    first, index = trimesh.grouping.unique_rows(np.column_stack([points, normals]), digits=9)
    centre = mesh.bounds.mean(axis=0)
    return Model(
        name=name,
        vertices=np.asarray(mesh.vertices)[points[first]] - centre,
        faces=index.reshape(-1, 3).astype(np.int32),
        normals=normals[first],
        T_model_file=trimesh.transformations.translation_matrix(-centre),
    )
