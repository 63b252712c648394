"""The output folder of a `simgen render`, seen from any folder in it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from simgen.errors import SimgenError, later_version
from simgen.formats import FORMAT_VERSION, MANIFEST
from simgen.formats.readers.files import read_json, reading
from simgen.storage import JOURNAL

READABLE = ("imd", "bop", "fat")
"""The formats with poses, richest first."""
UNFINISHED = "the run is unfinished. Run the same `simgen render` command again to finish it."
_FORMATS = (*READABLE, "coco", "yolo")
_DESCRIPTION = {
    **dict.fromkeys(("name", "scene", "camera", "trajectory"), str),
    **dict.fromkeys(("number", "frame_count"), int),
    "obj_ids": list,
}


def run_folder(path: Path) -> Path | None:
    """The run that `path` is, or lies in a format of. One of a later version is refused."""
    for top in (path, *path.parents[:4]):
        if top == path or path.relative_to(top).parts[0] in _FORMATS:
            finished = (top / MANIFEST).is_file() and any((top / f).is_dir() for f in _FORMATS)
            if finished or (top / JOURNAL).is_dir():
                _refuse_if_later(top / MANIFEST)
                return top
    return None


def _refuse_if_later(path: Path) -> None:
    """A missing or damaged manifest is left for `read_manifest` to report."""
    version = None
    with suppress(SimgenError), reading(path):
        version = read_json(path)["format_version"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SimgenError(later_version(path, version, FORMAT_VERSION))


def check_description(video: Any) -> None:
    """For use under `reading`: a video's entry, as the manifest and each format repeat it."""
    for key, kind in _DESCRIPTION.items():
        if not isinstance(video[key], kind):
            raise ValueError(f"a video's {key} is not a {kind.__name__}")


def read_manifest(run: Path) -> dict[str, Any] | None:
    """None while the run is unfinished."""
    path = run / MANIFEST
    if not path.exists():
        return None
    with reading(path):
        manifest = read_json(path)
        if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError("its format_version is not one of simgen's")
        for video in manifest["videos"]:
            check_description(video)
        if not isinstance(manifest["config"], dict):
            raise ValueError("its config is not a mapping")
        if not set(manifest["formats"]) <= set(_FORMATS):
            raise ValueError("it names an unknown format")
        return manifest
