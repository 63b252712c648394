"""The reference engine: Cycles path-traces every pixel of every frame."""

from collections.abc import Sequence

import numpy as np

from simgen.errors import SimgenError
from simgen.geometry import Intrinsics
from simgen.render.blender.process import BlenderProcess
from simgen.scene.scene import Scene

DEFAULT_SAMPLES = 16
_USE_GPU = "simgen.render.blender.devices:use_gpu"


def gpu_back_end() -> str | None:
    """Which of OPTIX, CUDA, HIP and ONEAPI Cycles would use here, if any. It starts Blender."""
    with BlenderProcess() as blender:
        return blender.call(_USE_GPU)


class BlenderEngine:
    def __init__(self, samples: int | None = None, gpu: bool = False) -> None:
        self._samples = samples or DEFAULT_SAMPLES
        self._blender = BlenderProcess()
        if gpu and self._blender.call(_USE_GPU) is None:
            self.close()
            raise SimgenError(
                "Cycles finds no OptiX, CUDA, HIP or oneAPI device. "
                "Check the GPU's driver, or use --device cpu."
            )

    def load(self, scene: Scene, probe: np.ndarray, seed: int) -> None:
        self._blender.call("simgen.render.blender.stage:build", scene, probe)

    def render(
        self,
        intrinsics: Intrinsics,
        T_world_eyes: Sequence[np.ndarray],
        seed: int,
        together: bool = False,
    ) -> list[np.ndarray]:
        function = "simgen.render.blender.stage:render"
        return [
            self._blender.call(function, intrinsics, T_world_eye, self._samples, seed + eye)
            for eye, T_world_eye in enumerate(T_world_eyes)
        ]

    def close(self) -> None:
        self._blender.close()
