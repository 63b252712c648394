"""Choose between the CPU and a GPU. A GPU is used only after a trial on it agrees with the CPU."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from simgen.array_files import read_npz
from simgen.child import python_command
from simgen.errors import SimgenError

DEVICES = ("auto", "cpu", "gpu")
# Dr.Jit's GPU back end is CUDA. Cycles also runs on AMD's and Intel's.
_DRIVER_FILES = {
    "fast": ("nvidiactl", "dxg"),
    "blenderproc": ("nvidiactl", "dxg", "kfd", "dri/renderD*"),
}
# The mean difference that each image of the trial may have, as a share of its mean.
_TOLERANCES = {"instances": 0.002, "depth": 1e-4, "colour": 0.02, "own light": 0.02}
_TRIAL_TIMEOUT_S = 900  # Cycles may have to compile its kernels

kernels_on_gpu = False
"""Where Dr.Jit runs in this process. Importing `rays` fixes it."""


@dataclass(frozen=True)
class Device:
    gpu: bool
    reason: str

    def __str__(self) -> str:
        return f"{'GPU' if self.gpu else 'CPU'} ({self.reason})"


@cache
def choose_device(requested: str, engine: str) -> Device:
    """The device for this process. Call it before anything imports `rays`."""
    global kernels_on_gpu
    if requested == "cpu":
        if kernels_on_gpu:
            raise SimgenError("this process already renders on the GPU. Start another for the CPU.")
        return Device(False, "as asked")
    if obstacle := _obstacle(engine):
        if requested == "gpu":
            raise SimgenError(f"cannot render on a GPU: {obstacle}. Use --device cpu.")
        return Device(False, obstacle)
    kernels_on_gpu |= engine == "fast"
    return Device(True, "its trial render agrees with the CPU's")


def disagreement(cpu: Mapping[str, np.ndarray], gpu: Mapping[str, np.ndarray]) -> str | None:
    """How the images of two trials differ, if they do by more than rounding and noise."""
    for name, tolerance in _TOLERANCES.items():
        expected = cpu[name].astype(float)
        difference = np.abs(gpu[name] - expected).mean() / expected.mean()
        if not difference <= tolerance:
            return f"the {name} of its trial render is {difference:.2%} off the CPU's"
    return None


def _obstacle(engine: str) -> str | None:
    if not any(any(Path("/dev").glob(name)) for name in _DRIVER_FILES[engine]):
        return f"no GPU for the {engine} engine was found"
    if engine == "fast" and "simgen.render.rays" in sys.modules:
        return None if kernels_on_gpu else "this process already traces rays on the CPU"
    logging.getLogger("simgen").info("Trying the GPU against the CPU")
    try:
        gpu = _trial(engine, "gpu")
        return disagreement(_trial(engine, "cpu"), gpu)
    except subprocess.CalledProcessError as error:
        last_lines = error.stderr.decode(errors="replace").strip().splitlines()[-1:]
        return f"the trial render failed with status {error.returncode}: {''.join(last_lines)}"
    except subprocess.TimeoutExpired:
        return f"the trial render did not end in {_TRIAL_TIMEOUT_S} s"


def _trial(engine: str, device: str) -> Mapping[str, np.ndarray]:
    """In a process of its own, since a faulty driver can abort one."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trial.npz")
        command = python_command("-m", "simgen.render.device_trial", engine, device, file)
        subprocess.run(command, capture_output=True, check=True, timeout=_TRIAL_TIMEOUT_S)
        return read_npz(file)
