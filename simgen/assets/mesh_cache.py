"""Loaded meshes, kept on disk so that no worker or later run parses and repairs them again."""

import hashlib
import io
import json
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from simgen.array_files import read_npz
from simgen.assets.meshfiles.side_files import SideFiles
from simgen.assets.model import Model, Texture
from simgen.storage import cache_dir, write_atomically

# Raise this when a change to reading or repair changes what a file loads as.
REVISION = 2


def cache_file(content: bytes, suffix: str) -> Path:
    key = hashlib.sha256(f"{REVISION} {version('cascadio')} {suffix}".encode())
    key.update(content)
    return cache_dir("meshes") / f"{key.hexdigest()}.npz"


def store(file: Path, model: Model, unit: float | None, beside: SideFiles) -> None:
    """Keep a model that is still in its file's numbers, with the unit that the file states."""
    content = io.BytesIO()
    np.savez(
        content,
        vertices=model.vertices,
        faces=model.faces,
        normals=model.normals,
        T_model_file=model.T_model_file,
        notes=json.dumps([unit, beside.digests]),
        **(vars(model.texture) if model.texture else {}),
    )
    write_atomically(file, content.getvalue())


def recall(file: Path, beside: SideFiles) -> tuple[Model, float | None] | None:
    """What was stored. None if that is missing or damaged, or a file that it names has changed."""
    try:
        stored: dict[str, Any] = read_npz(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    unit, digests = json.loads(str(stored.pop("notes")))
    for name, digest in digests.items():
        beside.find(name)
        if beside.digests[name] != digest:
            return None
    texture = Texture(stored.pop("image"), stored.pop("corner_uv")) if "image" in stored else None
    return Model(name="", texture=texture, **stored), unit
