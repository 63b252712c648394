"""The 21 YCB-Video objects: their figures, and the model frames that other datasets use.

A YCB model's frame is BOP's: the scanner's axes, with the origin at the centre of the mesh's box.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets.model import Model, Symmetries
from simgen.errors import SimgenError
from simgen.geometry import rigid
from simgen.settings_file import parse_yaml

# YCB-M's authors had no Master Chef can.
NOT_IN_YCBM = "002_master_chef_can"
# The scans' resolutions differ by up to a third of this in size and diameter.
SAME_MESH = 0.001


@dataclass(frozen=True, eq=False)
class YcbObject:
    """One object's figures, in metres and kilograms."""

    ycb_id: int
    name: str
    mass: float
    size: np.ndarray
    diameter: float
    symmetries: Symmetries
    """BOP's, which take the texture into account."""
    T_scan_model: np.ndarray
    """To the frame of the `google_16k` mesh."""
    T_aligned_model: np.ndarray
    T_ycbvideo_model: np.ndarray
    cuboid: np.ndarray

    @property
    def in_ycbm(self) -> bool:
        return self.name != NOT_IN_YCBM

    def has_measures(self, size: np.ndarray, diameter: float) -> bool:
        """Whether a mesh with this box and diameter can be this object, in its own axes."""
        misfit = np.append(size - self.size, diameter - self.diameter)
        return bool(np.abs(misfit).max() < SAME_MESH)


@cache
def objects() -> tuple[YcbObject, ...]:
    """All 21, in the order of their `ycb_id`. Reads no mesh."""
    rows = parse_yaml(Path(__file__).with_suffix(".yaml"))
    return tuple(_from_row(number, row) for number, row in enumerate(rows, 1))


def by_id(ycb_id: int) -> YcbObject:
    return objects()[ycb_id - 1]


def by_name(name: str) -> YcbObject | None:
    return next((known for known in objects() if known.name == name.lower()), None)


def T_aligned_model(model: Model) -> np.ndarray:
    """To FAT's frame: origin at the cuboid's centre, y down, z out through the object's front."""
    return _of(model).T_aligned_model.copy()


def cuboid(model: Model) -> np.ndarray:
    """(3,) lengths of FAT's cuboid along the aligned frame's axes."""
    return _of(model).cuboid.copy()


def T_ycbvideo_model(model: Model) -> np.ndarray:
    """To the frame that YCB-Video's poses refer to."""
    return _of(model).T_ycbvideo_model.copy()


def as_ycb(model: Model, ycb_id: int, file: Path) -> Model:
    """The model with YCB's id, mass and symmetries. Refused unless it is that object's mesh."""
    known = by_id(ycb_id)
    size, centre = np.ptp(model.vertices, axis=0), -model.T_model_file[:3, 3]
    # A can that has been turned about its axis keeps its size, but seldom its place.
    centres = np.array([known.T_scan_model[:3, 3], known.T_ycbvideo_model[:3, 3], (0, 0, 0)])
    in_place = np.abs(centres - centre).max(axis=1).min() < SAME_MESH
    if not (in_place and known.has_measures(size, model.diameter)):
        found, real = (" × ".join(f"{1000 * x:.1f}" for x in box) for box in (size, known.size))
        raise SimgenError(
            f"{file} is not YCB's mesh of {known.name}: its shape or place differs (its box is "
            f"{found} mm, and YCB's {real} mm). Supply the original google_16k mesh, or move this "
            "one to a folder with another name to use it as a part of your own."
        )
    return replace(model, ycb_id=ycb_id, mass=known.mass, stated_symmetries=known.symmetries)


def _of(model: Model) -> YcbObject:
    if model.ycb_id is None:
        raise ValueError(f"{model.name} is not a YCB object")
    return by_id(model.ycb_id)


def _from_row(ycb_id: int, row: dict[str, Any]) -> YcbObject:
    T_scan_model = rigid(translation=_metres(row["scan_centre"]))
    return YcbObject(
        ycb_id=ycb_id,
        name=row["name"],
        mass=row["mass_g"] / 1000,
        size=_metres(row["size"]),
        diameter=row["diameter"] / 1000,
        symmetries=Symmetries(
            discrete=tuple(_motion(*turn) for turn in row.get("turns", ())),
            continuous=tuple((np.array(axis, float), np.zeros(3)) for axis in row.get("axes", ())),
        ),
        T_scan_model=T_scan_model,
        T_aligned_model=_motion(*row["aligned"]) @ T_scan_model,
        T_ycbvideo_model=rigid(translation=-_metres(row["video_origin"])),
        cuboid=_metres(row["cuboid"]),
    )


def _motion(quaternion_xyzw: list[float], shift_mm: list[float]) -> np.ndarray:
    return rigid(Rotation.from_quat(quaternion_xyzw).as_matrix(), _metres(shift_mm))


def _metres(lengths_mm: list[float]) -> np.ndarray:
    return np.array(lengths_mm, float) / 1000
