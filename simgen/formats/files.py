"""Names, links and small text files, as every format writes them.

Every write makes its folder, replaces what is there, and never leaves part of a file.
"""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from simgen.frame import Video
from simgen.storage import in_new_folder, write_atomically


class SharedFiles:
    """Writes each content once, and hard-links every further path to it. For one thread."""

    def __init__(self) -> None:
        self._first: dict[Hashable, Path] = {}

    def save(self, key: Hashable, path: Path, encode: Callable[[], bytes]) -> None:
        if key not in self._first:
            write_atomically(path, encode())
            self._first[key] = path
        elif path != self._first[key]:
            hardlink(path, self._first[key])


def folder_name(name: str) -> str:
    """`name` in ASCII letters, digits, `_` and `-`, and without `rgb`.

    BundleSDF and FoundationPose find a frame's other files by replacing every `rgb` in its path.
    """
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "_", plain)[:64].replace("rgb", "RGB") or "_"


def video_name(video: Video) -> str:
    return "_".join(map(folder_name, (video.scene, video.trajectory, video.camera)))


def describe_video(video: Video) -> dict[str, Any]:
    return {
        "name": video_name(video),
        "number": video.number,
        "scene": video.scene,
        "layout": video.layout,
        "trajectory": video.trajectory,
        "camera": video.camera,
        "frame_count": video.frame_count,
        "obj_ids": [part.obj_id for part in video.parts],
        "textured_obj_ids": sorted({p.obj_id for p in video.parts if p.finish == "textured"}),
    }


def symlink(path: Path, target: Path) -> None:
    """Make `path` a relative link to `target`, so that the dataset can be moved."""
    _link(path, lambda: path.symlink_to(os.path.relpath(target, path.parent)))


def hardlink(path: Path, target: Path) -> None:
    _link(path, lambda: path.hardlink_to(target))


def _link(path: Path, create: Callable[[], None]) -> None:
    while True:
        try:
            return in_new_folder(path, create)
        except FileExistsError:
            if not os.path.lexists(path) and not path.parent.is_dir():
                raise
            path.unlink(missing_ok=True)


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON of a value that may hold NumPy arrays and numbers."""
    return json.dumps(value, indent=indent, allow_nan=False, default=lambda array: array.tolist())


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """UTF-8, whole or piece by piece."""
    write_atomically(path, text.encode() if isinstance(text, str) else map(str.encode, text))


def write_json(path: Path, value: Any) -> None:
    write_text(path, to_json(value, indent=1) + "\n")


def write_matrix(path: Path, matrix: np.ndarray) -> None:
    """Rows of numbers between single spaces, the only separator that BundleTrack accepts."""
    write_text(path, "".join(" ".join(map(repr, row)) + "\n" for row in matrix.tolist()))
