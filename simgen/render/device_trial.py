"""The small render by which a GPU is compared with the CPU. Arguments: engine, device, file."""

import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from simgen.assets.load import model_from_mesh
from simgen.assets.model import Texture
from simgen.geometry import Intrinsics, look_at, rigid
from simgen.render import device
from simgen.render.blocks import BLOCK
from simgen.render.source import ActiveView, Source
from simgen.scene.placed import PlacedPart
from simgen.scene.room import Box, Room
from simgen.scene.scene import Scene
from simgen.scene.table import Picture, Table

_VIEW = Intrinsics(96, 64, 120, 120, 47.5, 31.5)
_SAMPLES = 32


def _scene() -> Scene:
    """Metal that mirrors a textured copy, on a small table with a board, above a floor."""
    colours = np.array([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [200] * 3]], np.uint8)
    block = model_from_mesh("block", trimesh.creation.box((0.03, 0.04, 0.04)))
    corner_uv = (0.5 + 20 * block.vertices[block.faces][..., :2]).astype(np.float32)
    block = replace(block, texture=Texture(colours, corner_uv))
    pin = model_from_mesh("pin", trimesh.creation.cylinder(0.015, 0.05))
    turned = Rotation.from_euler("z", 0.5).as_matrix()
    parts = (
        PlacedPart(1, block, rigid(turned, (-0.045, 0, 0.02)), "brass", "milled"),
        PlacedPart(2, pin, rigid(None, (0, 0, 0.025)), "aluminium", "blasted"),
        PlacedPart(1, block, rigid(turned.T, (0.045, 0, 0.02)), "brass", "textured"),
    )
    table = Table(0.3, 0.15, 0.2, seed=0, board=Picture(colours, 0.1))
    return Scene(parts, table, Room((Box((-1, -1, -0.1), (1, 1, -0.02), (0.3,) * 3),), 500))


def render_trial(engine_name: str, gpu: bool) -> dict[str, np.ndarray]:
    """Colour, labels and a lamp's light, of a scene that takes every branch of the kernels."""
    device.kernels_on_gpu = gpu and engine_name == "fast"
    from simgen.render.active import ActiveLight
    from simgen.render.blender.engine import BlenderEngine
    from simgen.render.fast.engine import FastEngine
    from simgen.render.labels import Labeller

    scene = _scene()
    probe = np.full((64, 128, 3), 100, np.float32)
    probe[10:25, 20:50] = 600
    poses = [look_at((0.05 + 0.004 * i, -0.16, 0.13), (0, 0, 0.02)) for i in range(BLOCK)]
    pose = poses[0]

    engine = FastEngine(_SAMPLES) if engine_name == "fast" else BlenderEngine(_SAMPLES, gpu)
    with closing(engine):
        engine.load(scene, probe, seed=0)
        colour = engine.render(_VIEW, [pose], 0) + engine.render(_VIEW, poses, 0, together=True)
    labels = Labeller(scene).label(_VIEW, pose)
    lamp = Source(rigid(None, (0.03, 0, 0)), 850, np.full((8, 8), 255, np.uint8), (1.0, 1.0))
    lit = ActiveLight(scene, _SAMPLES).trace(ActiveView(_VIEW, rigid(), lamp), pose, seed=0)
    return {
        "instances": labels.instances,
        "depth": labels.depth,
        "colour": np.array(colour),
        "own light": lit.signal,
    }


if __name__ == "__main__":
    np.savez(sys.argv[3], allow_pickle=False, **render_trial(sys.argv[1], sys.argv[2] == "gpu"))
