"""The baseline: BlenderProc with its own defaults. This module loads in BlenderProc's process."""

import time

import numpy as np

from simgen.geometry import Intrinsics
from simgen.render.blender import cycles, stage
from simgen.render.blender.bootstrap import bproc
from simgen.scene.scene import Scene

SAMPLES = 50  # as in its recipe for BOP


def seconds_a_frame(
    scene: Scene, probe: np.ndarray, intrinsics: Intrinsics, T_world_camera: np.ndarray
) -> float:
    """For colour and depth from one eye. Building and uploading the scene are not counted."""
    stage.build(scene, probe)
    stage.set_camera(intrinsics.resized(64, 36), T_world_camera)
    bproc.renderer.enable_depth_output(activate_antialiasing=False)
    bproc.renderer.set_max_amount_of_samples(SAMPLES)
    bproc.renderer.render()
    stage.set_camera(intrinsics, T_world_camera)
    start = time.perf_counter()
    data = bproc.renderer.render()
    seconds = time.perf_counter() - start
    size = intrinsics.height, intrinsics.width
    assert data["colors"][0].shape[:2] == data["depth"][0].shape == size
    return seconds


def radiance(
    scene: Scene, probe: np.ndarray, intrinsics: Intrinsics, T_world_camera: np.ndarray
) -> np.ndarray:
    """The same image as linear light, before BlenderProc's tone curve."""
    stage.build(scene, probe)
    stage.set_camera(intrinsics, T_world_camera)
    bproc.renderer.set_max_amount_of_samples(SAMPLES)
    return cycles.render_linear(seed=4)
