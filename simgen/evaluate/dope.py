"""DOPE's output: its files, its frames and its names for classes."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets import ycb
from simgen.evaluate.truth import Truth
from simgen.formats.files import folder_name
from simgen.formats.readers.files import read_json, reading
from simgen.geometry import invert


def read_objects(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each class, with its location and quaternion. DOPE writes null where it found no pose."""
    with reading(path):
        for each in read_json(path)["objects"]:
            values = np.full(7, np.nan)
            if each["location"] is not None and each["quaternion_xyzw"] is not None:
                values[:3] = np.reshape(each["location"], 3)
                values[3:] = np.reshape(each["quaternion_xyzw"], 4)
            yield str(each["class"]), values


def to_poses(numbers: np.ndarray) -> np.ndarray:
    """(N, 4, 4) in metres, from (N, 7) locations in centimetres and quaternions."""
    poses = np.tile(np.eye(4), (len(numbers), 1, 1))
    poses[:, :3, 3] = numbers[:, :3] / 100
    lengths = np.linalg.norm(numbers[:, 3:], axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    poses[usable, :3, :3] = Rotation.from_quat(numbers[usable, 3:]).as_matrix()
    poses[:, :3, :3] *= lengths[:, None, None]  # so that one that is not a unit shows as not rigid
    return poses


def T_aligned_model(truth: Truth, obj_id: int) -> np.ndarray:
    if truth.dataset.layout == "fat" and obj_id in truth.T_object_stored:
        return invert(truth.T_object_stored[obj_id])
    models, known = truth.dataset.models, ycb.by_name(truth.names[obj_id])
    if not known and obj_id in models and (ycb_id := models[obj_id].ycb_id):
        known = ycb.by_id(ycb_id)
    return known.T_aligned_model if known else np.eye(4)


def find_class(name: str, names: dict[int, str]) -> int | None:
    """The `obj_id` with this name, or the only one with this word in its name, like `soup`."""
    wanted = name.lower().removesuffix("_16k")
    whole = [i for i, known in names.items() if known.lower() == name.lower()]
    whole = whole or [
        i for i, known in names.items() if known.lower().removesuffix("_16k") == wanted
    ]
    whole = whole or [i for i, known in names.items() if folder_name(known).lower() == wanted]
    # FAT's class for a name that clashes with another, or has no Latin letters.
    whole = whole or [
        i
        for i, known in names.items()
        if re.fullmatch(f"{re.escape(folder_name(known).lower())}(_{i})+", wanted)
    ]
    found = whole or [i for i, known in names.items() if f"_{wanted}_" in f"_{known.lower()}_"]
    return found[0] if len(found) == 1 else None
