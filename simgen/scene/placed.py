"""A part at rest in a scene."""

from dataclasses import dataclass

import numpy as np

from simgen.assets.model import Model


@dataclass(frozen=True, eq=False)
class PlacedPart:
    obj_id: int
    """The model's class in the labels, from 1."""
    model: Model
    T_world_object: np.ndarray
    metal: str
    finish: str
    wear_offset: tuple[float, float] = (0.0, 0.0)
    """Where on the shared scratch and smudge map this copy lies, in tiles."""
