"""A BOP `models` folder: meshes in millimetres, numbered and described by `models_info.json`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets import ycb
from simgen.assets.model import Model, Symmetries
from simgen.errors import SimgenError
from simgen.geometry import invert, rigid, transform

INFO = "models_info.json"


def ycb_ids(folder: Path) -> dict[int, int | None]:
    """For every obj_id that the folder lists, the same again if it measures as that YCB object."""
    with _entries(folder) as entries:
        return {obj_id: _ycb_id(obj_id, entry) for obj_id, entry in entries.items()}


def stated_symmetries(folder: Path, obj_id: int, model: Model) -> Symmetries | None:
    """In the model frame. None if the folder lists none for any object, and so says nothing."""
    with _entries(folder) as entries:
        if not any(key.startswith("symmetries_") for entry in entries.values() for key in entry):
            return None
        T, entry = model.T_model_file, entries[obj_id]
        matrices = np.array(entry.get("symmetries_discrete", []), float).reshape(-1, 4, 4)
        turns = [
            rigid(Rotation.from_matrix(S[:3, :3]).as_matrix(), S[:3, 3] / 1000) for S in matrices
        ]
        axes = [
            np.array([axis["axis"], axis["offset"]], float).reshape(2, 3)
            for axis in entry.get("symmetries_continuous", [])
        ]
        if not all(np.isfinite(axis).all() and axis[0].any() for axis in axes):
            raise ValueError(f"object {obj_id} has an axis with no direction")
        return Symmetries(
            discrete=tuple(T @ turn @ invert(T) for turn in turns),
            continuous=tuple((a / np.linalg.norm(a), transform(T, p / 1000)) for a, p in axes),
        )


def _ycb_id(obj_id: int, entry: dict[str, Any]) -> int | None:
    size = np.array([entry.get(f"size_{axis}", 0) for axis in "xyz"], float) / 1000
    diameter = float(entry.get("diameter", 0)) / 1000
    is_ycb = obj_id <= len(ycb.objects()) and ycb.by_id(obj_id).has_measures(size, diameter)
    return obj_id if is_ycb else None


@contextmanager
def _entries(folder: Path) -> Iterator[dict[int, dict[str, Any]]]:
    """The entries by obj_id. A fault in them, when read or used, is reported as the file's."""
    try:
        entries = {int(key): dict(e) for key, e in json.loads((folder / INFO).read_bytes()).items()}
        if min(entries) < 1:
            raise ValueError("ids start at 1")
        yield entries
    except (OSError, ValueError, TypeError, AttributeError, KeyError) as error:
        raise SimgenError(
            f"{folder / INFO} is not BOP's table of models ({type(error).__name__}: {error}). "
            "Mend it, or remove it and give --unit."
        ) from error
