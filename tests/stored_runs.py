"""Writes a small run in every format from hand-made scenes, with exact labels and no rendering."""

import json
from dataclasses import replace

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from scenes import box, cylinder, place, scene_of
from simgen.assets.load import model_from_mesh
from simgen.formats.dataset import FORMATS, Dataset
from simgen.formats.writer import Labelling
from simgen.frame import Frame, Video
from simgen.geometry import Intrinsics, look_at
from simgen.render.labels import Labeller

CAMERAS = {
    "near": Intrinsics(160, 120, 260.0, 262.0, 81.3, 58.6),
    "wide": Intrinsics(96, 80, 120.0, 120.0, 47.5, 39.5),
}
EYES = [(0.02, -0.2, 0.25), (0.2, -0.05, 0.24), (-0.1, 0.15, 0.27)]


def parts(names=("bracket", "roller")):
    """An L whose file has its origin elsewhere, two copies of a roller, and one out of sight."""
    bars = [trimesh.creation.box(s).apply_translation(at) for s, at in _BRACKET]
    bracket = replace(model_from_mesh("", trimesh.util.concatenate(bars)), name=names[0])
    roller = replace(cylinder(0.013, 0.03), name=names[1])
    turn = Rotation.from_euler("z", 25, degrees=True).as_matrix()
    placed = [
        (3, place(bracket, (-0.02, 0.0, 0.015), turn)),
        (7, place(roller, (0.04, 0.03, 0.015))),
        (7, place(roller, (0.9, 0.6, 0.015))),
        (7, place(roller, (0.035, -0.03, 0.015))),
    ]
    return tuple(replace(part, obj_id=obj_id) for obj_id, part in placed)


_BRACKET = [((0.06, 0.03, 0.008), (0.1, 0, 0.004)), ((0.008, 0.03, 0.022), (0.074, 0, 0.019))]


def videos(labelled, cameras=CAMERAS, eyes=EYES, ideal=False, distractor=True):
    """(video, frames) pairs. Sensed depth has noise, holes and wild values, unless ideal."""
    plank = replace(place(box(0.012, 0.12, 0.004), (-0.01, 0.0, 0.04)), obj_id=0)
    labeller = Labeller(scene_of(*labelled, *[plank] * distractor))
    rng, made = np.random.default_rng(0), []
    for name, camera in cameras.items():
        video = Video(
            0,
            "000000_random",
            "random",
            labelled,
            "shell",
            name,
            camera,
            None,
            None,
            None,
            len(eyes),
        )
        frames = []
        for index, eye in enumerate(eyes):
            T_world_camera = look_at(eye, (0, 0, 0))
            labels = labeller.label(camera, T_world_camera)
            depth = labels.depth.copy()
            if not ideal:
                depth += rng.normal(0, 0.003, depth.shape)
                depth[rng.random(depth.shape) < 0.1] += 0.06
                depth[rng.random(depth.shape) < 0.2] = 0
            grey = 60 + 40 * labels.instances + rng.integers(0, 9, depth.shape)
            colour = np.dstack([grey, grey // 2, 255 - grey]).astype(np.uint8)
            frames.append(
                Frame(index, index / 30, T_world_camera, None, 8.0, colour, depth, labels)
            )
        made.append((video, frames))
    return made


def write(folder, made, formats=FORMATS, config=None, **options):
    models = {part.obj_id: part.model for video, _ in made for part in video.parts}
    labelling = Labelling({i: model.name for i, model in models.items()}, models, **options)
    Dataset(folder, formats, labelling, config or {}).write(made)
    return folder


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
