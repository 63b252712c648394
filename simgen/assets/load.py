"""From a file or a mesh to a `Model`."""

import logging
import struct
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from simgen.assets import mesh_cache, repair
from simgen.assets.meshfiles.gltf import read_gltf
from simgen.assets.meshfiles.obj import read_obj
from simgen.assets.meshfiles.ply import read_ply
from simgen.assets.meshfiles.side_files import SideFiles, read_within_limit
from simgen.assets.meshfiles.soup import BadFileError, Patch, Soup, damaged
from simgen.assets.meshfiles.step import read_step
from simgen.assets.meshfiles.stl import read_stl
from simgen.assets.meshfiles.threemf import read_3mf
from simgen.assets.model import Model, Texture
from simgen.assets.normals import corner_normals
from simgen.assets.texture import merged_texture
from simgen.assets.units import UNITS, check_unit, file_unit
from simgen.errors import SimgenError
from simgen.geometry import rigid

# From the most faithful to the least: of one part in several formats, a folder gives the first.
READERS = {
    ".step": read_step,
    ".stp": read_step,
    ".3mf": read_3mf,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
}
FORMATS = "STEP, STL, OBJ, PLY, glTF or 3MF"
# A mesh is refused if 32-bit floats, so far from the origin, are coarser than this share of it.
COARSEST_STEP = 0.002
# Large odd numbers, which fold three integers into one key: sorting whole rows is far slower.
_MIXERS = (0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9)
# A closed surface's oriented areas sum to nothing. Above this share of its area, the user is told.
LARGE_HOLES = 0.05
# What parsing raises on bytes that are not what they should be.
_PARSE_ERRORS = (
    *(ArithmeticError, AssertionError, AttributeError, EOFError, LookupError, RuntimeError),
    *(StopIteration, SyntaxError, TypeError, ValueError),
    *(struct.error, zipfile.BadZipFile, zlib.error),
)
_log = logging.getLogger("simgen")


def check_file_type(path: Path) -> None:
    """Refuse a file that `load_model` has no reader for."""
    if path.suffix.lower() not in READERS:
        raise SimgenError(f"cannot read {path}: export the part as {FORMATS}.")


def load_model(
    path: Path, unit: str | None = None, *, known: str | None = None, override: str | None = None
) -> Model:
    """Read a mesh file at its true size, repaired. Several bodies make one rigid object.

    Args:
        unit: `mm`, `cm`, `m` or `in`, for a file that states none.
        known: the unit that the file's dataset uses, which counts as stated.
        override: the file's unit, whatever it states.
    """
    check_file_type(path)
    for name in (unit, known, override):
        check_unit(name)
    try:
        model, stated = _in_file_units(path)
    except BadFileError as fault:
        raise SimgenError(f"{path} {fault}") from fault
    except OSError as error:
        raise SimgenError(f"cannot read {error.filename or path}: {error.strerror}.") from error
    stated = stated or UNITS.get(known or "")
    scale = file_unit(path, np.ptp(model.vertices, axis=0), stated, unit, override)
    return replace(
        model,
        name=path.stem,
        vertices=model.vertices * scale,
        T_model_file=rigid(translation=model.T_model_file[:3, 3] * scale),
        file_unit=scale,
    )


def model_from_mesh(name: str, mesh: trimesh.Trimesh) -> Model:
    """Weld a mesh in metres, centre it on its box, and give it shading normals."""
    try:
        vertices, faces = _weld(np.asarray(mesh.triangles))
        return replace(_model(vertices, faces[_with_area(vertices, faces)]), name=name)
    except BadFileError as fault:
        raise SimgenError(f"{name} {fault}") from fault


def _in_file_units(path: Path) -> tuple[Model, float | None]:
    """The model in the file's own numbers, and the unit that the file states."""
    content, suffix = read_within_limit(path), path.suffix.lower()
    if not content or content.isspace():
        raise BadFileError("is empty. Export it again.")
    if content.startswith(b"version https://git-lfs"):
        raise BadFileError("is only a Git LFS pointer. Run `git lfs pull` to get the mesh.")
    cached = mesh_cache.cache_file(content, suffix)
    if found := mesh_cache.recall(cached, SideFiles(path.parent)):
        return found
    beside = SideFiles(path.parent)
    try:
        with np.errstate(invalid="ignore"):
            soup = READERS[suffix](content, beside)
    except _PARSE_ERRORS as error:
        raise damaged(f"{type(error).__name__}: {str(error)[:100]}".replace("\n", " ")) from error
    model = _from_soup(soup)
    areas = repair.crosses(model.vertices, model.faces)
    if np.linalg.norm(areas.sum(axis=0)) > LARGE_HOLES * np.linalg.norm(areas, axis=1).sum():
        _log.warning(f"Warning: {path} has large holes, which are kept. Is the file whole?")
    mesh_cache.store(cached, model, soup.unit, beside)
    return model, soup.unit


def _from_soup(soup: Soup) -> Model:
    patches: list[Patch] = [patch for patch in soup.patches if len(patch.corners)]
    if not patches:
        raise BadFileError("holds no faces. Export it as a solid or a mesh, not points or lines.")
    vertices, faces = _weld(np.concatenate([patch.corners for patch in patches]))
    _check_precision(vertices)
    _with_area(vertices, faces)
    exact = [patch.normals for patch in patches if patch.normals is not None]
    # A CAD kernel's faces are already the right way round.
    kept, flipped = (
        (np.arange(len(faces)), np.zeros(len(faces), bool))
        if exact
        else repair.mend(vertices, faces)
    )
    corner = np.where(flipped[:, None], (2, 1, 0), (0, 1, 2))
    solid = _with_area(vertices, faces[kept])
    pick = kept[solid, None], corner[solid]
    model = _model(vertices, faces[pick], np.concatenate(exact)[pick] if exact else None)
    if np.linalg.matrix_rank(model.vertices - model.vertices.mean(axis=0), rtol=1e-6) < 3:
        raise BadFileError("is a flat sheet with no thickness. Export the part as a solid.")
    texture = merged_texture(patches)
    return replace(model, texture=texture and Texture(texture.image, texture.corner_uv[pick]))


def _weld(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not corners.size:
        raise BadFileError("has no surface. Export it again as a solid.")
    if not np.abs(corners).max() < 1e30:
        raise BadFileError("has coordinates that are not numbers. Export it again.")
    return repair.weld(corners)


def _with_area(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Which faces are more than a line."""
    has_area = np.asarray(repair.crosses(vertices, faces).any(axis=1))
    if not has_area.any():
        raise BadFileError("has no surface. Export it again as a solid.")
    return has_area


def _check_precision(vertices: np.ndarray) -> None:
    far, size = np.abs(vertices).max(), np.ptp(vertices, axis=0).max()
    step = np.spacing(np.float32(far))
    if step > COARSEST_STEP * size and (vertices.astype(np.float32) == vertices).all():
        raise BadFileError(
            f"is {size:.3g} units long and lies {far:.3g} from its origin, where its numbers are "
            f"only good to {step:.2g}. Move the part near the origin and export it again."
        )


def _model(vertices: np.ndarray, faces: np.ndarray, normals: np.ndarray | None = None) -> Model:
    """Centre a welded mesh, with one vertex for each distinct point and corner normal."""
    used = vertices[np.bincount(faces.ravel(), minlength=len(vertices)) > 0]
    centre = (used.min(axis=0) + used.max(axis=0)) / 2
    vertices = vertices - centre
    own = repair.crosses(vertices, faces)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        if normals is None:
            # trimesh's tolerances are absolute, and suit a mesh of this size.
            scaled = vertices * (100 / np.ptp(used, axis=0).max())
            normals = corner_normals(trimesh.Trimesh(scaled, faces, process=False))
        own, normals = (n / np.linalg.norm(n, axis=2, keepdims=True) for n in (own, normals))
    # A surface has no normal at a singular point, such as a cone's tip, and what stands in for one
    # points anywhere.
    normals = np.where((normals * own).sum(axis=2, keepdims=True) >= 0.1, normals, own)
    points, normals = (
        faces.ravel().astype(np.int64),
        np.nan_to_num(normals, nan=3**-0.5).reshape(-1, 3),
    )
    directions = np.round(normals * 1e9).astype(np.int64) @ _MIXERS
    keys = points << 32 | np.unique(directions, return_inverse=True)[1]
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return Model(
        name="",
        vertices=vertices[points[first]],
        faces=index.reshape(-1, 3).astype(np.int32),
        normals=normals[first],
        T_model_file=rigid(translation=-centre),
    )
