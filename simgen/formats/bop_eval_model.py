"""The evenly meshed copy of a model on which BOP's errors are worked out.

ADD averages over vertices, and a CAD mesh has nearly all of its vertices in its holes and fillets.
"""

import hashlib
from dataclasses import replace

import igl
import numpy as np
import trimesh

from simgen.assets.model import Model
from simgen.formats import models
from simgen.storage import cache_dir, write_atomically

# Part of the cache's key: raise it when a change here can change a result.
_METHOD = b"2"
# The surface's area in squares of the grid that picks the vertices.
_CELLS = 6000


def eval_ply(model: Model) -> bytes:
    """The even mesh as a PLY in millimetres. Cached."""
    key = hashlib.sha256(_METHOD + model.digest.encode()).hexdigest()
    cached = cache_dir("eval_models") / f"{key}.ply"
    if not cached.is_file():
        even = even_model(model)
        columns = np.hstack([even.vertices * 1000, even.normals])
        write_atomically(cached, models.ply(columns, even.faces))
    return cached.read_bytes()


def even_model(model: Model) -> Model:
    vertices, faces = even_mesh(model)
    normals = np.nan_to_num(igl.per_vertex_normals(vertices, faces))
    return replace(
        model, vertices=vertices, faces=faces.astype(np.int32), normals=normals, texture=None
    )


def even_mesh(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Vertices on the model's surface, one in each cell of a grid, and triangles between them."""
    vertices, faces = model.vertices, model.faces.astype(np.int64)
    cell = np.sqrt(trimesh.triangles.area(vertices[faces]).sum() / _CELLS)
    # Merging first removes the needles, which halving would multiply.
    points, triangles = _merge(vertices, faces, cell / 8)
    points, triangles = _merge(*_halve(points, triangles, cell), cell)
    return igl.point_mesh_squared_distance(points, vertices, faces)[2], triangles


def _merge(vertices: np.ndarray, faces: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """Keep each cell's outermost vertex, so that corners survive.

    The grid is tilted, or it would pick half as many vertices again on a slope as on a face.
    """
    tilt = trimesh.transformations.euler_matrix(0.5, 0.7, 0.3)[:3, :3]
    order = np.argsort(-np.linalg.norm(vertices, axis=1), stable=True)
    cells = np.floor(vertices[order] @ tilt / cell).astype(np.int64)
    keys = np.ravel_multi_index(tuple((cells - cells.min(axis=0)).T), np.ptp(cells, axis=0) + 1)
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    faces = merged[np.argsort(order)][faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return vertices[order[first]], faces[trimesh.grouping.unique_rows(faces)[0]]


def _halve(
    vertices: np.ndarray, faces: np.ndarray, longest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Split triangles across their longest edge until none is longer. The result is unwelded."""
    done, corners = [], vertices[faces]
    while len(corners):
        lengths = np.square(np.roll(corners, -1, axis=1) - corners).sum(axis=2)
        large = lengths.max(axis=1) > longest**2
        done.append(corners[~large])
        start = lengths[large].argmax(axis=1)
        a, b, c = (corners[large, (start + step) % 3] for step in range(3))
        middle = (a + b) / 2
        corners = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    points = np.concatenate(done).reshape(-1, 3)
    # The old vertices stay, since the tip of a fine wire may have lost its triangles.
    return np.concatenate([points, vertices]), np.arange(len(points)).reshape(-1, 3)
