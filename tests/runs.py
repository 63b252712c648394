"""Small runs, and ways to watch them."""

import json
import os
import subprocess
import sys
import time

import psutil

import simgen
from simgen.formats.dataset import FORMATS

TINY = {
    "objects": ["hollow_cube"],
    "layouts": ["single"],
    "trajectories": ["orbit_45"],
    "resolution": [64, 48],
    "formats": list(FORMATS),
    "samples": 1,
    "frames": 3,
    "scenes": 4,
}


def generate(out, **changes):
    return simgen.generate(out=out, progress=False, **TINY | changes)


def arguments(out, **changes):
    settings = [f"--set={key}={json.dumps(value)}" for key, value in (TINY | changes).items()]
    return ["render", "--out", str(out), *settings]


def start(*command, **environment):
    return subprocess.Popen(
        [sys.executable, *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, **environment},
    )


def tree(root):
    """Every folder, link and file, the hidden ones too."""
    return {
        str(path.relative_to(root)): (
            path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes()
        )
        for path in root.rglob("*")
    }


def stamps(root, pattern="*"):
    files = (path for path in root.rglob(pattern) if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def wait_for(condition):
    deadline = time.monotonic() + 170
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
