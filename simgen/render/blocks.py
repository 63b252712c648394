"""Which frames of a video the fast engine renders together, so that they share their paths."""

import numpy as np

from simgen.geometry import Intrinsics, transform
from simgen.scene.scene import Scene

BLOCK = 4
# Up to this turn, four frames of the bundled parts, polished or not, are no noisier with half the
# paths each than one is alone. At 0.19 they are.
_WIDEST_TURN = 0.12  # radians
_MOST_PIXELS = 1920 * 1200  # a block's images are all in memory at once


def frame_blocks(scene: Scene, k: Intrinsics, T_world_camera: np.ndarray) -> list[range]:
    """Every frame in order: four at a time where they see the parts alike, and otherwise alone."""
    centres = np.array([transform(p.T_world_object, p.model.hull).mean(0) for p in scene.parts])
    blocks = []
    for start in range(0, len(T_world_camera), BLOCK):
        poses = T_world_camera[start : start + BLOCK]
        frames = range(start, start + len(poses))
        fits = len(poses) == BLOCK and k.width * k.height <= _MOST_PIXELS
        if fits and _turn(poses, centres) <= _WIDEST_TURN:
            blocks.append(frames)
        else:
            blocks += [range(frame, frame + 1) for frame in frames]
    return blocks


def _turn(T_world_camera: np.ndarray, points: np.ndarray) -> float:
    """How far the direction to the median point turns, in the world or the image, at the most."""
    in_world = points - T_world_camera[:, None, :3, 3]
    in_world /= np.linalg.norm(in_world, axis=2, keepdims=True)
    both = np.array([in_world, in_world @ T_world_camera[:, :3, :3]])
    return float(np.median(np.linalg.norm(both[:, None] - both[:, :, None], axis=4), axis=3).max())
