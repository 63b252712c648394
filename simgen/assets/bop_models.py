"""A BOP `models` folder: meshes in millimetres, numbered and described by `models_info.json`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets import ycb
from simgen.assets.model import Model, Symmetries
from simgen.errors import SimgenError
from simgen.geometry import invert, rigid, transform

MODELS_INFO = "models_info.json"
_ROUNDING = 0.05  # of a rotation that was typed by hand


def model_stem(obj_id: int) -> str:
    return f"obj_{obj_id:06d}"


def ycb_ids(folder: Path) -> dict[int, int | None]:
    """For every obj_id that the folder lists, the same again if it measures as that YCB object."""
    with _entries(folder) as entries:
        return {obj_id: ycb_id(obj_id, entry) for obj_id, entry in entries.items()}


def stated_symmetries(folder: Path, obj_id: int, model: Model) -> Symmetries | None:
    """In the model frame. None if the folder lists none for any object, and so says nothing."""
    with _entries(folder) as entries:
        if not any(key.startswith("symmetries_") for entry in entries.values() for key in entry):
            return None
        T, stated = model.T_model_file, read_symmetries(entries[obj_id], 0.001)
    # Files round their matrices.
    turns = [rigid(Rotation.from_matrix(S[:3, :3]).as_matrix(), S[:3, 3]) for S in stated.discrete]
    return Symmetries(
        discrete=tuple(T @ turn @ invert(T) for turn in turns),
        continuous=tuple((axis, transform(T, point)) for axis, point in stated.continuous),
    )


def read_symmetries(entry: Mapping[str, Any], unit: float) -> Symmetries:
    """An entry's, in metres; `unit` is metres to one of its own. A faulty one is a ValueError."""
    matrices = np.array(entry.get("symmetries_discrete", []), float).reshape(-1, 4, 4)
    listed = entry.get("symmetries_continuous", [])
    axes = np.array([[e["axis"], e["offset"]] for e in listed], float).reshape(len(listed), 2, 3)
    if not (np.isfinite(matrices).all() and np.isfinite(axes).all()):
        raise ValueError("a symmetry holds a value that is not a number")
    R = matrices[:, :3, :3]
    if (np.abs(R @ R.transpose(0, 2, 1) - np.eye(3)) > _ROUNDING).any() or (
        np.linalg.det(R) < 0
    ).any():
        raise ValueError("a discrete symmetry is not a rotation")
    if not axes[:, 0].any(axis=1).all():
        raise ValueError("a continuous symmetry has an axis with no direction")
    return Symmetries(
        tuple(rigid(T[:3, :3], T[:3, 3] * unit) for T in matrices),
        tuple((axis / np.linalg.norm(axis), point * unit) for axis, point in axes),
    )


def ycb_id(obj_id: int, entry: Mapping[str, Any]) -> int | None:
    """`obj_id`, if the entry has the measures of the YCB object with that number."""
    size = np.array([entry.get(f"size_{axis}", 0) for axis in "xyz"], float) / 1000
    diameter = float(entry.get("diameter", 0)) / 1000
    is_ycb = 1 <= obj_id <= len(ycb.objects()) and ycb.by_id(obj_id).has_measures(size, diameter)
    return obj_id if is_ycb else None


@contextmanager
def _entries(folder: Path) -> Iterator[dict[int, dict[str, Any]]]:
    """The entries by obj_id. A fault in them, when read or used, is reported as the file's."""
    try:
        entries = {
            int(key): dict(e) for key, e in json.loads((folder / MODELS_INFO).read_bytes()).items()
        }
        if min(entries) < 1:
            raise ValueError("ids start at 1")
        yield entries
    except (OSError, ValueError, TypeError, AttributeError, KeyError) as error:
        raise SimgenError(
            f"{folder / MODELS_INFO} is not BOP's table of models "
            f"({type(error).__name__}: {error}). "
            "Mend it, or remove it and give --unit."
        ) from error
