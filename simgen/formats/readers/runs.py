"""The output folder of a `simgen render`, seen from any folder in it."""

from pathlib import Path
from typing import Any

from simgen.errors import SimgenError
from simgen.formats.readers.files import read_json, reading

MANIFEST = "manifest.json"
READABLE = ("imd", "bop", "fat")
"""The formats with poses, richest first."""
UNFINISHED = "the run is unfinished. Run the same `simgen render` command again to finish it."
_FORMATS = (*READABLE, "coco", "yolo")


def run_folder(path: Path) -> Path | None:
    """The run that `path` is, or lies in a format of."""
    for top in (path, *path.parents[:4]):
        if top == path or path.relative_to(top).parts[0] in _FORMATS:
            if (top / ".simgen").is_dir():
                return top
            if (top / MANIFEST).is_file() and any((top / name).is_dir() for name in _FORMATS):
                return top
    return None


def read_manifest(run: Path) -> dict[str, Any] | None:
    """None while the run is unfinished."""
    path = run / MANIFEST
    if not path.exists():
        return None
    with reading(path):
        manifest = read_json(path)
        if manifest["format_version"] != 1:
            raise SimgenError(f"{path} is of a later version of the formats. Update simgen.")
        for video in manifest["videos"]:
            for key in ("name", "camera", "number", "frame_count", "obj_ids"):
                video[key]
        if not set(manifest["formats"]) <= set(_FORMATS):
            raise ValueError("it names an unknown format")
        return manifest
