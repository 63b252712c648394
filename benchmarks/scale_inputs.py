"""Makes the inputs of scale.py: `python scale_inputs.py KIND FOLDER SIZE SEED`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

OBJECTS_A_FRAME, FRAMES_A_VIDEO = 20, 1000


def prisms(folder: Path, count: int, rng: np.random.Generator) -> None:
    """Different convex parts, in millimetres."""
    for index in range(count):
        mesh = trimesh.creation.cylinder(0.5, 1, sections=int(rng.integers(4, 40)))
        mesh.apply_scale(rng.uniform((15, 15, 5), (45, 30, 25))).export(folder / f"p{index}.stl")


def ring(folder: Path, triangles: int, rng: np.random.Generator) -> None:
    """A lumpy ring with flattened sides, as a scanner would mesh it, in millimetres."""
    across = round((triangles / 4) ** 0.5)
    mesh = trimesh.creation.torus(30, 10, triangles // (2 * across), across)
    x, y, z = mesh.vertices.T
    swell = 1 + 0.06 * np.sin(3 * np.arctan2(y, x) + rng.uniform(0, 6)) + x / 400
    mesh.vertices = np.column_stack([x * swell, y * swell, 7 * np.tanh(z / 4)])
    mesh.export(folder / "ring.stl")


def labels(folder: Path, count: int, rng: np.random.Generator) -> None:
    """A BOP dataset without images, and results.csv: a pose some 3 mm and 3° from each label."""
    (folder / "models").mkdir()
    camera = {"width": 640, "height": 480, "fx": 600, "fy": 600, "cx": 320, "cy": 240}
    (folder / "camera.json").write_text(json.dumps(camera))
    infos: dict[int, dict[str, object]] = {}
    for obj_id in range(1, OBJECTS_A_FRAME + 1):
        mesh = trimesh.creation.torus(30, 10, 100, 50).apply_scale((1, 1, rng.uniform(0.5, 2)))
        mesh.export(folder / f"models/obj_{obj_id:06d}.ply")
        infos[obj_id] = {"diameter": 80.0}
        if obj_id % 2:
            infos[obj_id]["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]
    (folder / "models/models_info.json").write_text(json.dumps(infos))
    with (folder / "results.csv").open("w") as results:
        results.write("scene_id,im_id,obj_id,score,R,t,time\n")
        for scene in range(count // (OBJECTS_A_FRAME * FRAMES_A_VIDEO)):
            rows = _video(folder / f"test/{scene:06d}", rng)
            np.savetxt(results, rows, f"{scene},%d,%d,1,{' '.join(['%.6f'] * 9)},%.3f %.3f %.3f,-1")


def _video(folder: Path, rng: np.random.Generator) -> np.ndarray:
    """Writes one scene's tables. Gives the predictions' frame, object, rotation and shift."""
    frame, index = np.indices((FRAMES_A_VIDEO, OBJECTS_A_FRAME)).reshape(2, -1)
    R = Rotation.random(len(frame), rng=rng)
    t = rng.uniform((-150, -100, 500), (150, 100, 900), (len(frame), 3))
    truths = [
        {"obj_id": i % OBJECTS_A_FRAME + 1, "cam_R_m2c": pose[:9], "cam_t_m2c": pose[9:]}
        for i, pose in enumerate(np.c_[R.as_matrix().reshape(-1, 9), t].round(8).tolist())
    ]
    box = [300, 200, 60, 60]
    info = {"visib_fract": 1, "px_count_visib": 2000, "bbox_obj": box, "bbox_visib": box}
    tables: dict[str, Sequence[object]] = {
        "gt": [truths[i : i + OBJECTS_A_FRAME] for i in range(0, len(truths), OBJECTS_A_FRAME)],
        "gt_info": [[info] * OBJECTS_A_FRAME] * FRAMES_A_VIDEO,
        "camera": [{"cam_K": [600, 0, 320, 0, 600, 240, 0, 0, 1]}] * FRAMES_A_VIDEO,
    }
    folder.mkdir(parents=True)
    for name, table in tables.items():
        (folder / f"scene_{name}.json").write_text(json.dumps(dict(enumerate(table))))
    turned = (R * Rotation.from_rotvec(rng.normal(0, 0.03, t.shape))).as_matrix()
    return np.c_[frame, index + 1, turned.reshape(-1, 9), t + rng.normal(0, 2, t.shape)]


if __name__ == "__main__":
    kind, name, size, seed = sys.argv[1:]
    Path(name).mkdir(parents=True)
    make = {"prisms": prisms, "ring": ring, "labels": labels}[kind]
    make(Path(name), int(size), np.random.default_rng(int(seed)))
