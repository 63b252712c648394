"""Check the system libraries that the engines need, before any work starts."""

import ctypes
import os
import subprocess
import sys

from simgen.errors import SimgenError

# What the wheels of bpy and Mitsuba link to, and the Debian or Ubuntu package that has it.
LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libXi.so.6": "libxi6",
    "libXrender.so.1": "libxrender1",
    "libXxf86vm.so.1": "libxxf86vm1",
    "libXfixes.so.3": "libxfixes3",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6",
    "libgomp.so.1": "libgomp1",
    "libatomic.so.1": "libatomic1",
}
LLVM_PACKAGE = "libllvm15"

# An LLVM that Dr.Jit cannot use may abort the process, so it is tried in another one.
_TRY_LLVM = """
import drjit as dr
from drjit.llvm import Float
assert dr.min(dr.minimum(dr.arange(Float, 20) + 2, 3))[0] == 2
"""


def missing_packages() -> dict[str, str]:
    """For each library that is missing or unusable: the package to install, and what is wrong."""
    problems = {}
    for library, package in LIBRARIES.items() if sys.platform == "linux" else ():
        try:
            ctypes.CDLL(library)
        except OSError as error:
            problems[package] = f"{library} ({error})"
    trial = subprocess.run([sys.executable, "-P", "-c", _TRY_LLVM], capture_output=True, text=True)
    if trial.returncode != 0:
        chosen = os.environ.get("DRJIT_LIBLLVM_PATH")
        source = f"at DRJIT_LIBLLVM_PATH={chosen}" if chosen else "on this system"
        problems[LLVM_PACKAGE] = f"libLLVM (Dr.Jit cannot compile with the one {source}, if any)"
    return problems


def check_system() -> None:
    if problems := missing_packages():
        raise SimgenError(
            "these system libraries are missing or unusable:\n"
            + "".join(f"  {problem}\n" for problem in problems.values())
            + "On Debian or Ubuntu, install them with:\n"
            + f"  sudo apt-get install {' '.join(problems)}"
        )


if __name__ == "__main__":
    print(*missing_packages())
