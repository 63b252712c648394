"""Where the bundled data and the user's cache are, and how files get there whole."""

import os
import uuid
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# A wheel holds the data folders inside the package; a checkout has them beside it.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

CAD_MODELS = _DATA / "cad_models"
CAMERA_PROFILES = _DATA / "camera_profiles"
SCENES = _DATA / "scenes"


def cache_dir(kind: str) -> Path:
    """The folder for one kind of cached result, under `$SIMGEN_CACHE` or the user's cache."""
    root = os.environ.get("SIMGEN_CACHE") or platformdirs.user_cache_dir("simgen")
    return Path(root) / kind


def expand_home(name: str) -> Path:
    """A typed path with `~` filled in. An unknown user's stays as it is, and so is not found."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file, and its folder, so that no reader ever sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_bytes(content)
    partial.replace(path)
