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
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SimgenError(f"cannot read {path}: {error.strerror}.") from error
    glb = _tessellation(path, content)
    scene = trimesh.load_scene(io.BytesIO(glb), file_type="glb", process=False)
    corners, normals, bodies = [], [], []
    for node in scene.graph.nodes_geometry:
        T_file_body, name = scene.graph[node]
        body = scene.geometry[name]
        if isinstance(body, trimesh.Trimesh):  # and not a sketch or construction line
            bodies.append(body)
            rotation = T_file_body[:3, :3]
            faces = body.faces if np.linalg.det(rotation) > 0 else body.faces[:, ::-1]
            corners.append(trimesh.transform_points(body.vertices, T_file_body)[faces])
            normals.append((body.vertex_normals @ rotation.T)[faces])
    if not corners:
        raise SimgenError(f"{path} holds no surfaces. Export the part again as a solid.")
    _check_no_face_lost(path, content, bodies)
    return np.concatenate(corners), np.concatenate(normals)


def _tessellation(path: Path, content: bytes) -> bytes:
    """The file as binary glTF. Hot and cold runs both parse these same bytes."""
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


def _check_no_face_lost(path: Path, content: bytes, bodies: list[trimesh.Trimesh]) -> None:
    """OpenCascade skips a face that it cannot read or mesh, which would leave a hole."""
    # Each face has vertices of its own, so it is one connected patch.
    lost = content.count(b"ADVANCED_FACE") - sum(body.body_count for body in bodies)
    # A file may also list faces that belong to no body. Those leave no hole.
    if lost > 0 and any(_is_open(body) for body in bodies):
        raise SimgenError(
            f"{path} is damaged: {lost} of its faces cannot be read, which leaves a hole. "
            "Repair the part in your CAD program and export it again."
        )


def _is_open(body: trimesh.Trimesh) -> bool:
    welded = trimesh.Trimesh(body.vertices, body.faces)
    edges = welded.edges_sorted[welded.edges[:, 0] != welded.edges[:, 1]]
    return len(trimesh.grouping.group_rows(edges, require_count=1)) > 0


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
