"""Drop the bundled parts in clutter, and measure the gaps and overlaps between rendered meshes.

    python benchmarks/settling.py --seeds 20

The measuring uses Manifold's solid geometry, and shares no code with the dropping.
"""

import argparse
import itertools
import logging
import logging.handlers
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import manifold3d
import numpy as np
import trimesh

from simgen.assets.catalogue import find_objects
from simgen.assets.model import Model
from simgen.scene.drop import drop
from simgen.scene.materials import METALS
from simgen.seeds import stream

# Shifts that are tried, in mm. A figure is the first that suffices, so it is an upper bound.
LADDER_MM = (0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1.0, 5.0)
TOUCH_MM = 0.05
DIRECTIONS = [
    np.divide(d, np.linalg.norm(d)) for d in itertools.product((1, 0, -1), repeat=3) if any(d)
]


@dataclass(frozen=True)
class Measures:
    gap_mm: float
    """The farthest that any part could sink straight down before it met something."""
    overlap_mm: float
    """The longest shift needed to part two solids, or to lift one out of the table."""
    touching: int
    """Parts that touch another."""
    resting: int
    """Parts that would run into another if lowered."""
    off_table: int
    radius_mm: float
    height_mm: float


def measure(models: Sequence[Model], poses: Sequence[np.ndarray]) -> Measures:
    """Judge a scene of closed meshes."""
    meshes = [
        trimesh.Trimesh(model.vertices, model.faces).apply_transform(T).apply_scale(1000)
        for model, T in zip(models, poses, strict=True)
    ]
    solids = [_solid(mesh) for mesh in meshes]
    lowest = np.array([mesh.bounds[0, 2] for mesh in meshes])
    onto_others = np.full(len(meshes), np.inf)
    overlap, touching = max(0.0, -lowest.min()), set()
    for i, j in itertools.combinations(range(len(solids)), 2):
        gap = solids[i].min_gap(solids[j], 1.0)
        if gap >= 1.0:
            continue
        touching |= {i, j} if gap < TOUCH_MM else set()
        overlap = max(overlap, _overlap(solids[i], solids[j]))
        for upper, lower in ((i, j), (j, i)):
            onto_others[upper] = min(onto_others[upper], _sink(solids[upper], solids[lower]))
    points = np.vstack([mesh.vertices for mesh in meshes])
    return Measures(
        gap_mm=max(0.0, np.minimum(lowest, onto_others).max()),
        overlap_mm=overlap,
        touching=len(touching),
        resting=int((onto_others <= TOUCH_MM).sum()),
        off_table=int((lowest > TOUCH_MM).sum()),
        radius_mm=np.hypot(*points[:, :2].T).max(),
        height_mm=points[:, 2].max(),
    )


def _solid(mesh: trimesh.Trimesh) -> manifold3d.Manifold:
    arrays = np.array(mesh.vertices), np.array(mesh.faces, dtype=np.uint64)
    solid = manifold3d.Manifold(manifold3d.Mesh64(*arrays))
    if solid.is_empty():
        raise ValueError(f"only closed meshes can be measured: {solid.status()}")
    return solid


def _meet(a: manifold3d.Manifold, shift: np.ndarray, b: manifold3d.Manifold) -> bool:
    return not (a.translate(shift) ^ b).is_empty()


def _overlap(a: manifold3d.Manifold, b: manifold3d.Manifold) -> float:
    for distance in (0.0, *LADDER_MM):
        if not all(_meet(a, distance * direction, b) for direction in DIRECTIONS):
            return distance
    return np.inf


def _sink(upper: manifold3d.Manifold, lower: manifold3d.Manifold) -> float:
    return next((d for d in LADDER_MM if _meet(upper, np.array([0, 0, -d]), lower)), np.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--work-radius", type=float, default=0.25, help="metres")
    options = parser.parse_args()
    models = [source.load() for source in find_objects(["parts"])]
    densities = [METALS[model.metal].density for model in models]
    retries = logging.handlers.BufferingHandler(capacity=10**9)
    logging.getLogger("simgen.scene.drop").addHandler(retries)
    logging.getLogger("simgen.scene.drop").setLevel(logging.DEBUG)
    rows = []
    for seed in range(options.seeds):
        start, earlier = time.process_time(), len(retries.buffer)
        rng = stream(seed, "settling")
        poses = drop(models, densities, rng, crowded=True, work_radius=options.work_radius)
        effort = {"cpu_s": time.process_time() - start, "retries": len(retries.buffer) - earlier}
        rows.append({"parts": len(poses)} | vars(measure(models, poses)) | effort)
        print(f"seed {seed}:", *(f"{key} {value:.3g}" for key, value in rows[-1].items()), sep="  ")
    print(f"\n{'':12}{'least':>10}{'mean':>10}{'most':>10}")
    for key in rows[0]:
        values = [row[key] for row in rows]
        print(f"{key:12}{min(values):10.3g}{np.mean(values):10.3g}{max(values):10.3g}")
    for reason, count in Counter(str(record.args[1]) for record in retries.buffer).most_common():
        print(f"{count} retries because a part {reason}")


if __name__ == "__main__":
    main()
