"""Model files and their descriptions."""

from typing import Any

import trimesh

from simgen.assets.model import Model


def model_stem(obj_id: int) -> str:
    return f"obj_{obj_id:06d}"


def describe(obj_id: int, model: Model) -> dict[str, Any]:
    return {
        "obj_id": obj_id,
        "name": model.name,
        "family": model.family,
        "diameter": model.diameter,
        "T_model_file": model.T_model_file,
        "mesh_sha256": model.digest,
    }


def obj_in_metres(model: Model) -> bytes:
    return _mesh(model, 1).export(file_type="obj", include_normals=True, header=None).encode()


def ply_in_millimetres(model: Model) -> bytes:
    return _mesh(model, 1000).export(file_type="ply", vertex_normal=True)


def _mesh(model: Model, scale: float) -> Any:
    return trimesh.Trimesh(
        model.vertices * scale, model.faces, vertex_normals=model.normals, process=False
    )
