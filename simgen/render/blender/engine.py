"""The reference engine: Cycles path-traces every pixel of every frame."""

from collections.abc import Sequence

import numpy as np

from simgen.geometry import Intrinsics
from simgen.render.blender.process import BlenderProcess
from simgen.scene.scene import Scene


class BlenderEngine:
    def __init__(self, samples: int | None = None) -> None:
        self._samples = samples or 16
        self._blender = BlenderProcess()

    def load(self, scene: Scene, probe: np.ndarray, seed: int) -> None:
        self._blender.call("simgen.render.blender.stage:build", scene, probe)

    def render(
        self, intrinsics: Intrinsics, T_world_eyes: Sequence[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        function = "simgen.render.blender.stage:render"
        return [
            self._blender.call(function, intrinsics, T_world_eye, self._samples, seed + eye)
            for eye, T_world_eye in enumerate(T_world_eyes)
        ]

    def close(self) -> None:
        self._blender.close()
