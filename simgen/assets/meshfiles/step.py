"""STEP files to triangles, through OpenCascade. Its colours are a CAD program's, and not used."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cascadio
import numpy as np
import trimesh

from simgen.assets.meshfiles.side_files import SideFiles
from simgen.assets.meshfiles.soup import BadFileError, Patch, Soup, check_count

# How far a chord may leave the surface: a tenth of a pixel that covers 0.35 mm.
CHORD_ERROR_MM = 0.035
# OpenCascade halves this along edges, so even the smallest hole has 26 sides.
TURN_PER_CHORD = 0.5
# A file in inches defines them in a metric unit, so those come first.
_UNITS = {b"INCH": 0.0254, b"FOOT": 0.3048, b"MICRO": 1e-6, b"MILLI": 1e-3, b"CENTI": 1e-2}


def read_step(content: bytes, _: SideFiles) -> Soup:
    """Every body, placed as the file places it, with the exact surface's normals."""
    _check_whole(content)
    with _silence():
        glb = cascadio.load(
            content, tol_linear=CHORD_ERROR_MM, tol_angular=TURN_PER_CHORD, use_parallel=False
        )
    if not glb:
        raise BadFileError("is damaged or holds no solid. Export the part again as STEP.")
    scene = trimesh.load_scene(io.BytesIO(glb), file_type="glb", process=False)
    corners, normals, bodies, triangles = [], [], [], 0
    for node in scene.graph.nodes_geometry:
        T_file_body, name = scene.graph[node]
        body = scene.geometry[name]
        if isinstance(body, trimesh.Trimesh):  # and not a sketch or construction line
            bodies.append(body)
            check_count(triangles := triangles + len(body.faces))
            rotation = T_file_body[:3, :3]
            faces = body.faces if np.linalg.det(rotation) > 0 else body.faces[:, ::-1]
            corners.append(trimesh.transform_points(body.vertices, T_file_body)[faces])
            normals.append((body.vertex_normals @ rotation.T)[faces])
    if not corners:
        raise BadFileError("holds no surfaces. Export the part again as a solid.")
    _check_no_face_lost(content, bodies)
    unit = _unit(content)
    return Soup([Patch(np.concatenate(corners) / unit, normals=np.concatenate(normals))], unit)


def _unit(content: bytes) -> float:
    """Metres to the file's unit. Only records need it: OpenCascade converts lengths itself."""
    lengths = b"".join(line for line in content.upper().split(b";") if b"LENGTH_UNIT" in line)
    return next((metres for name, metres in _UNITS.items() if name in lengths), 1.0)


def _check_whole(content: bytes) -> None:
    if b"ISO-10303-21" not in content:
        fault = "is not a STEP file (it has no ISO-10303-21 header)"
    elif b"END-ISO-10303-21" not in content:
        fault = "is truncated (it has no END-ISO-10303-21 line)"
    else:
        return
    raise BadFileError(f"{fault}. Export the part again as STEP.")


def _check_no_face_lost(content: bytes, bodies: list[trimesh.Trimesh]) -> None:
    """OpenCascade skips a face that it cannot read or mesh, which would leave a hole."""
    # Each face has vertices of its own, so it is one connected patch.
    lost = content.count(b"ADVANCED_FACE") - sum(body.body_count for body in bodies)
    # A file may also list faces that belong to no body. Those leave no hole.
    if lost > 0 and any(_is_open(body) for body in bodies):
        raise BadFileError(
            f"is damaged: {lost} of its faces cannot be read, which leaves a hole. "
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
