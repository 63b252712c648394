"""BlenderProc's own model of depth noise, which `simgen gap` scores for scale."""

import numpy as np

from simgen.render.blender.bootstrap import bproc


def kinect_azure_noise(depth: np.ndarray, colour: np.ndarray, seed: int) -> np.ndarray:
    """(H, W) float32 metres, from exact depth and the (H, W, 3) uint8 RGB picture of it."""
    np.random.seed(seed)  # BlenderProc draws from NumPy's global generator
    return bproc.postprocessing.add_kinect_azure_noise(depth, colour)
