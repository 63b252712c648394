"""STEP files to triangles, through OpenCascade, with a cache."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import cascadio
import numpy as np
import trimesh

from simgen.errors import SimgenError
from simgen.storage import cache_dir, write_atomically

# How far a chord may leave the surface: a tenth of a pixel that covers 0.35 mm.
CHORD_ERROR_MM = 0.035
# OpenCascade halves this along edges, so even the smallest hole has 26 sides.
TURN_PER_CHORD = 0.5


def read_step(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Every body of a STEP file, placed as the file places it.

    Returns:
        The (F, 3, 3) corners of the triangles, in metres whatever the file's unit, and the
        (F, 3, 3) normals of the exact surface at those corners.
    """
    scene = trimesh.load_scene(io.BytesIO(_tessellation(path)), file_type="glb", process=False)
    corners, normals = [], []
    for node in scene.graph.nodes_geometry:
        T_file_body, name = scene.graph[node]
        body = scene.geometry[name]
        if isinstance(body, trimesh.Trimesh):  # and not a sketch or construction line
            rotation = T_file_body[:3, :3]
            faces = body.faces if np.linalg.det(rotation) > 0 else body.faces[:, ::-1]
            corners.append(trimesh.transform_points(body.vertices, T_file_body)[faces])
            normals.append((body.vertex_normals @ rotation.T)[faces])
    if not corners:
        raise SimgenError(f"{path} holds no surfaces. Export the part again as a solid.")
    return np.concatenate(corners), np.concatenate(normals)


def _tessellation(path: Path) -> bytes:
    """The file as binary glTF. Hot and cold runs both parse these same bytes."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SimgenError(f"cannot read {path}: {error.strerror}.") from error
    settings = f"{version('cascadio')} {CHORD_ERROR_MM} {TURN_PER_CHORD}".encode()
    cached = cache_dir("meshes") / f"{hashlib.sha256(settings + content).hexdigest()}.glb"
    if cached.is_file():
        return cached.read_bytes()
    _check_whole(path, content)
    with _silence():
        glb = cascadio.load(
            content, tol_linear=CHORD_ERROR_MM, tol_angular=TURN_PER_CHORD, use_parallel=False
        )
    if not glb:
        raise SimgenError(f"{path} is damaged or holds no solid. Export the part again as STEP.")
    write_atomically(cached, glb)
    return glb


def _check_whole(path: Path, content: bytes) -> None:
    if not content.strip():
        fault = "is empty"
    elif b"ISO-10303-21" not in content:
        fault = "is not a STEP file (it has no ISO-10303-21 header)"
    elif b"END-ISO-10303-21" not in content:
        fault = "is truncated (it has no END-ISO-10303-21 line)"
    else:
        return
    raise SimgenError(f"{path} {fault}. Export the part again as STEP.")


@contextmanager
def _silence() -> Iterator[None]:
    """OpenCascade writes straight to the process's output and error descriptors."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
