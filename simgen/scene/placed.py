"""A part at rest in a scene."""

from dataclasses import dataclass

import numpy as np

from simgen.assets.model import Model


@dataclass(frozen=True, eq=False)
class PlacedPart:
    obj_id: int
    """The model's class in the labels, from 1. A distractor has 0, and no labels."""
    model: Model
    T_world_object: np.ndarray
    metal: str
    finish: str
    """One of `FINISHES`. With `textured`, the part shows its model's own colours."""
    wear_offset: tuple[float, float] = (0.0, 0.0)
    """Where on the shared scratch and smudge map this copy lies, in tiles."""

    @property
    def stated_metal(self) -> str | None:
        """For users to read. A textured part is drawn a metal like any other, but shows none."""
        return None if self.finish == "textured" else self.metal
