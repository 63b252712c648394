"""Where the bundled data and the user's cache are, and how files get there whole."""

import ctypes
import os
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import platformdirs

from simgen.errors import SimgenError

_PACKAGE = Path(__file__).parent
# A wheel holds the data folders inside the package; a checkout has them beside it.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

CAD_MODELS = _DATA / "cad_models"
CAMERA_PROFILES = _DATA / "camera_profiles"
SCENES = _DATA / "scenes"

PARTIAL_SUFFIX = ".partial"
JOURNAL = ".simgen"
"""The folder in which a run notes what it has done. It marks the run's output as such."""

_Made = TypeVar("_Made")


def cache_dir(kind: str) -> Path:
    """The folder for one kind of cached result, under `$SIMGEN_CACHE` or the user's cache."""
    root = os.environ.get("SIMGEN_CACHE") or platformdirs.user_cache_dir("simgen")
    return Path(root) / kind


def expand_home(name: str) -> Path:
    """A typed path with `~` filled in. An unknown user's stays as it is, and so is not found."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def write_atomically(path: Path, content: bytes | Iterable[bytes], durable: bool = False) -> None:
    """Write a file, and its folder, so that no reader ever sees a part of it.

    That holds after a power cut too, if it is `durable`.
    """
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with in_new_folder(partial, lambda: partial.open("wb")) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def sync_file_system(folder: Path) -> None:
    """Wait until all that was written to this folder's file system is on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(number := ctypes.get_errno(), os.strerror(number))
    finally:
        os.close(descriptor)


def in_new_folder(path: Path, create: Callable[[], _Made]) -> _Made:
    """`create` a path, making its folder only if that fails: a frame has hundreds of files."""
    try:
        return create()
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return create()


def nearest_existing(out: Path) -> Path:
    return next(path for path in (out, *out.absolute().parents) if path.exists())


def check_writable(out: Path) -> None:
    nearest = nearest_existing(out)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise SimgenError(
            f"cannot write a dataset to {out}: {nearest} is not a folder that you can write to."
        )
