"""Model files and their descriptions."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from simgen.assets.model import Model
from simgen.assets.symmetry import symmetries
from simgen.formats import png
from simgen.formats.files import write_text
from simgen.storage import write_atomically

_ROWS_AT_ONCE = 50_000


def as_shown(
    videos: Iterable[dict[str, Any]], models: Mapping[int, Model]
) -> Iterator[tuple[int, Model]]:
    """The models in these described videos, by rising id, each with its texture only if shown."""
    used, textured = set(), set()
    for video in videos:
        used.update(video["obj_ids"])
        textured.update(video["textured_obj_ids"])
    for obj_id in sorted(used):
        model = models[obj_id]
        keep = model.texture is None or obj_id in textured
        yield obj_id, model if keep else dataclasses.replace(model, texture=None)


def describe(obj_id: int, model: Model) -> dict[str, Any]:
    return {
        "obj_id": obj_id,
        "name": model.name,
        "family": model.family,
        "ycb_id": model.ycb_id,
        "diameter": model.diameter,
        "T_model_file": model.T_model_file,
        "file_unit": model.file_unit,
        "mesh_sha256": model.digest,
    }


def describe_symmetries(model: Model, units_per_metre: float) -> dict[str, Any]:
    """BOP's two keys, each left out where it would be empty."""
    found = symmetries(model)
    scale = np.ones((4, 4))
    scale[:3, 3] = units_per_metre
    entries = {
        "symmetries_discrete": [(T * scale).ravel() for T in found.discrete],
        "symmetries_continuous": [
            {"axis": axis, "offset": point * units_per_metre} for axis, point in found.continuous
        ],
    }
    return {key: listed for key, listed in entries.items() if listed}


def write_obj(path: Path, model: Model, T_file_model: np.ndarray | None = None) -> None:
    """In metres. A textured model has a `.mtl` and a `.png` of the same stem beside it."""
    T = np.eye(4) if T_file_model is None else T_file_model
    vertices, faces, uv = _with_uv(model)
    points = model.vertices[vertices] @ T[:3, :3].T + T[:3, 3]
    normals = model.normals[vertices] @ T[:3, :3].T

    def lines() -> Iterator[str]:
        if uv is not None:
            yield f"mtllib {path.stem}.mtl\nusemtl {path.stem}\n"
            yield from _rows("vt %.7f %.7f\n", uv)
        yield from _rows("v %.9f %.9f %.9f\n", points)
        yield from _rows("vn %.6f %.6f %.6f\n", normals)
        corner = " %d//%d" if uv is None else " %d/%d/%d"
        yield from _rows(f"f{corner * 3}\n", np.repeat(faces + 1, corner.count("%"), axis=1))

    write_text(path, lines())
    if model.texture is not None:
        material = f"newmtl {path.stem}\nKa 1 1 1\nKd 1 1 1\nKs 0 0 0\nmap_Kd {path.stem}.png\n"
        write_text(path.with_suffix(".mtl"), material)
        write_atomically(path.with_suffix(".png"), png.encode(model.texture.image))


def ply_in_millimetres(model: Model, texture_file: str) -> bytes:
    """With normals; a textured model's also names `texture_file`, as BOP's do."""
    vertices, faces, uv = _with_uv(model)
    columns = [model.vertices[vertices] * 1000, model.normals[vertices]]
    if uv is None:
        return ply(np.hstack(columns), faces)
    return ply(np.hstack([*columns, uv]), faces, f"comment TextureFile {texture_file}\n")


def ply(vertices: np.ndarray, faces: np.ndarray, comment: str = "") -> bytes:
    """Binary PLY. The vertices' columns are position, normal and, if there are 8, uv."""
    names = ("x", "y", "z", "nx", "ny", "nz", "texture_u", "texture_v")[: vertices.shape[1]]
    header = (
        f"ply\nformat binary_little_endian 1.0\n{comment}element vertex {len(vertices)}\n"
        + "".join(f"property float {name}\n" for name in names)
        + f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    records = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    records["count"], records["corners"] = 3, faces
    return header.encode() + vertices.astype("<f4").tobytes() + records.tobytes()


def _with_uv(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The model's vertices by index, repeated along seams; faces; uv from the bottom left."""
    if model.texture is None:
        return np.arange(len(model.vertices)), model.faces, None
    corners, uv = model.faces.ravel(), model.texture.corner_uv.reshape(-1, 2)
    first, index = trimesh.grouping.unique_rows(np.column_stack([corners, uv]), digits=7)
    return corners[first], index.reshape(-1, 3), uv[first] * (1, -1) + (0, 1)


def _rows(pattern: str, table: np.ndarray) -> Iterator[str]:
    for start in range(0, len(table), _ROWS_AT_ONCE):
        block = table[start : start + _ROWS_AT_ONCE]
        yield pattern * len(block) % tuple(block.ravel().tolist())
