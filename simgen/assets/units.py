"""Which unit a file is in. This is the one place where a user's lengths become metres."""

import logging
from pathlib import Path

import numpy as np

from simgen.errors import SimgenError, unknown_name

UNITS = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
# Of an object's longest side. They are a thousand apart, so that millimetres taken for metres, or
# the reverse, are always caught.
SMALLEST, LARGEST = 0.002, 2.0
_log = logging.getLogger("simgen")


def check_unit(unit: str | None) -> None:
    if unit is not None and unit not in UNITS:
        raise SimgenError(unknown_name("unit", unit, UNITS))


def file_unit(
    path: Path, size: np.ndarray, stated: float | None, unit: str | None, override: str | None
) -> float:
    """Metres to one of a file's units.

    Args:
        size: (3,) of the mesh's box, in the file's numbers.
        stated: what the file or its folder says, in metres.
        unit: the user's, for files that state none.
        override: the user's for this file, whatever it states.
    """
    if override:
        scale, reason, option = UNITS[override], f"in {override}", f"--objects {path}:UNIT"
    elif stated:
        scale, reason, option = stated, "in the unit that it states", f"--objects {path}:UNIT"
    elif unit:
        scale, reason = UNITS[unit], f"in {unit}"
        option = f"--unit UNIT or, for this file alone, --objects {path}:UNIT"
    else:
        raise SimgenError(f"{path} states no unit. Give --unit: {_choices(size)}.")
    if _is_plausible(size * scale):
        return scale
    # glTF has no field for a unit. It means metres, and many exporters ignore that.
    assumed = not override and path.suffix.lower() in (".glb", ".gltf")
    if assumed and unit and _is_plausible(size * UNITS[unit]):
        _log.warning(f"Warning: {path} would be {_box(size)} in glTF's metres, so it is in {unit}")
        return UNITS[unit]
    raise SimgenError(
        f"{path} is {_box(size * scale)} {reason}, and objects must be from {1000 * SMALLEST:g} mm "
        f"to {LARGEST:g} m long. Give its true unit with {option}: {_choices(size)}."
    )


def _is_plausible(size: np.ndarray) -> bool:
    return bool(SMALLEST <= round(size.max(), 7) <= LARGEST)


def _choices(size: np.ndarray) -> str:
    return "; ".join(f"{name} makes it {_box(size * scale)}" for name, scale in UNITS.items())


def _box(size: np.ndarray) -> str:
    scale, name = (1, "m") if size.max() >= 1 else (1000, "mm")
    return " × ".join(f"{side * scale:.4g}" for side in size) + f" {name}"
