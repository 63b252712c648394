"""Convex pieces that stand for a mesh while it falls, with its bores left open.

`python -m simgen.assets.collision` rebuilds the pieces that ship for the bundled parts.
"""

import hashlib
import io
import json
import logging
import os
import subprocess
import tempfile
import threading
import zipfile
from pathlib import Path

import fast_simplification
import numpy as np
import trimesh
from filelock import FileLock
from scipy.spatial import ConvexHull, QhullError

from simgen.array_files import read_npz
from simgen.assets import repair
from simgen.assets.model import Model
from simgen.child import python_command
from simgen.errors import SimgenError
from simgen.storage import CAD_MODELS, cache_dir, write_atomically

Pieces = tuple[np.ndarray, ...]
"""The vertices (N, 3) of each convex piece, in the model frame."""

SHIPPED = CAD_MODELS / "collision"
# A coarser fit and a far shorter search than CoACD's defaults: the pieces only have to bring a
# part near its place, since the last of the way is found on the mesh itself.
SETTINGS = json.dumps(
    {
        "threshold": 0.12,
        "resolution": 500,
        "mcts_nodes": 5,
        "mcts_iterations": 60,
        "mcts_max_depth": 3,
        "merge": False,
        "seed": 0,
    }
)
TIME_LIMIT_S = 600
# Two meshes are one shape if their signatures agree to this share of their size.
SAME_SHAPE = 1e-3
# A mesh with more triangles than the first is decimated to the second before it is cut.
FINE_FACES, COARSE_FACES = 12_000, 3_000
# A scanned box or can is one piece: it fills this share of its hull, and no dent in it is deeper
# than this share of the hull's volume over its area, which a hole through a plate always is.
NEARLY_FULL, SHALLOW_DENT = 0.9, 0.4

_SIMPLIFYING = threading.Lock()  # fast_simplification keeps its mesh in globals
_log = logging.getLogger("simgen")


def convex_pieces(model: Model) -> Pieces:
    """The shipped or cached pieces of this shape; failing those, new ones, which are cached."""
    key = hashlib.sha256((model.digest + SETTINGS).encode()).hexdigest()
    cached = cache_dir("collision") / f"{key}.npz"
    if pieces := shipped_pieces(model) or _read(cached):
        return pieces
    # Workers that need the same shape wait for the first, and do not each make it.
    with FileLock(cache_dir("locks") / f"{key}.lock"):
        if not (pieces := _read(cached)):
            _write(cached, model, pieces := decompose(model))
    return pieces


def shipped_pieces(model: Model) -> Pieces | None:
    """The ready-made pieces under this model's name, if they were made for its shape."""
    return _read(SHIPPED / f"{model.name}.npz", model)


def decompose(model: Model) -> Pieces:
    """Cut a mesh into convex pieces, held as float32 so that storing them changes nothing."""
    solid_hull(model)
    mesh = patched_mesh(model)
    if len(mesh.faces) > FINE_FACES:
        mesh = trimesh.Trimesh(*decimated(mesh.vertices, mesh.faces, COARSE_FACES))
    hull = ConvexHull(mesh.vertices)
    pieces = [hull.points[hull.vertices]] if _is_convex(mesh, hull) else _run_coacd(model, mesh)
    if not pieces or not all(np.isfinite(piece).all() for piece in pieces):
        raise _failure(model, "CoACD gave no usable pieces")
    return tuple(piece.astype(np.float32) for piece in pieces)


def patched_mesh(model: Model) -> trimesh.Trimesh:
    """The model welded, with any holes in its surface covered, so that it has an inside."""
    vertices, faces = repair.weld(model.vertices[model.faces])
    return trimesh.Trimesh(*repair.covered(vertices, faces), process=False)


def solid_hull(model: Model) -> ConvexHull:
    """The model's convex hull. A sheet with no thickness has none, and is refused."""
    try:
        return model.convex_hull
    except QhullError:
        raise _failure(model, "it is flat") from None


def decimated(
    vertices: np.ndarray, faces: np.ndarray, count: int, gently: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of a welded mesh, reduced to about `count` faces.

    Done `gently`, it keeps some twenty times nearer to the mesh, and may stop at more faces.
    """
    size = np.ptp(vertices, axis=0).max() / (10 if gently else 1)  # its thresholds are absolute
    with _SIMPLIFYING:
        points, faces = fast_simplification.simplify(
            np.asarray(vertices) / size,
            np.asarray(faces),
            target_count=count,
            agg=3 if gently else 7,
        )
    return points * size, faces


def _is_convex(mesh: trimesh.Trimesh, hull: ConvexHull) -> bool:
    if mesh.volume < NEARLY_FULL * hull.volume:
        return False
    blocks = np.array_split(mesh.triangles_center, len(mesh.faces) // 500 + 1)
    heights = (block @ hull.equations[:, :3].T + hull.equations[:, 3] for block in blocks)
    dent = -min(height.max(axis=1).min() for height in heights)
    return bool(dent < SHALLOW_DENT * hull.volume / hull.area)


def _run_coacd(model: Model, mesh: trimesh.Trimesh) -> list[np.ndarray]:
    _log.warning(f"Making a collision shape for {model.name}, once; this can take a minute")
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "mesh.npz"), Path(folder, "pieces.npz")
        np.savez(source, vertices=mesh.vertices, faces=mesh.faces)
        script = Path(__file__).with_name("coacd_process.py")
        try:
            subprocess.run(
                python_command(script, source, result, SETTINGS),
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_S,
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise _failure(model, f"CoACD had not finished after {TIME_LIMIT_S} s") from None
        except subprocess.CalledProcessError as error:
            last_words = error.stderr.strip().rpartition("\n")[2]
            reason = f"CoACD stopped with status {error.returncode} {last_words}".strip()
            raise _failure(model, reason) from None
        return list(read_npz(result).values())


def _failure(model: Model, reason: str) -> SimgenError:
    return SimgenError(
        f"cannot make a collision shape for {model.name}: {reason}. "
        "Export the part again as a closed solid, without its finest details."
    )


def _signature(model: Model) -> np.ndarray:
    """Lengths that follow a shape but not its triangles: its box, and its surface's moments."""
    triangles = model.vertices[model.faces]
    areas = trimesh.triangles.area(triangles)
    size = np.sqrt(areas.sum())
    # The midpoints of a triangle's edges integrate a quadratic exactly.
    points = ((triangles + np.roll(triangles, 1, axis=1)) / 2).reshape(-1, 3)
    weights = np.repeat(areas, 3) / (3 * areas.sum())
    first = np.einsum("n,ni->i", weights, points)
    second = np.einsum("n,ni,nj->ij", weights, points, points) / size
    box = model.vertices.min(axis=0), model.vertices.max(axis=0)
    return np.concatenate([[size], *box, first, second.ravel()])


def _write(path: Path, model: Model, pieces: Pieces) -> None:
    content = io.BytesIO()
    np.savez_compressed(
        content,
        points=np.concatenate(pieces),
        ends=np.cumsum([len(piece) for piece in pieces]),
        signature=_signature(model),
        settings=SETTINGS,
    )
    write_atomically(path, content.getvalue())


def _read(path: Path, shape: Model | None = None) -> Pieces | None:
    """None if the file is missing, damaged, or made for other settings or another `shape`."""
    try:
        stored = read_npz(path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    if stored["settings"] != SETTINGS:
        return None
    if shape is not None:
        signature = _signature(shape)
        if not np.allclose(stored["signature"], signature, rtol=0, atol=SAME_SHAPE * signature[0]):
            return None
    return tuple(np.split(stored["points"], stored["ends"][:-1]))


def rebuild_shipped() -> None:
    """Make the pieces of every bundled part whose own are missing or stale; drop the rest."""
    from simgen.assets.catalogue import find_objects

    models = [source.load() for source in find_objects(["parts"])]
    for path in SHIPPED.glob("*.npz"):
        if path.stem not in {model.name for model in models}:
            path.unlink()
    for model in models:
        if shipped_pieces(model) is None:
            pieces = decompose(model)
            _write(SHIPPED / f"{model.name}.npz", model, pieces)
            print(f"{model.name}: {len(pieces)} pieces", flush=True)


if __name__ == "__main__":
    rebuild_shipped()
