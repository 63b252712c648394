"""Everything that stands still while the camera moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simgen.geometry import transform
from simgen.scene.placed import PlacedPart
from simgen.scene.room import Room
from simgen.scene.table import Table


@dataclass(frozen=True, eq=False)
class Scene:
    parts: tuple[PlacedPart, ...]
    """Distractors come last."""
    table: Table
    room: Room

    @cached_property
    def labelled(self) -> tuple[PlacedPart, ...]:
        """The parts without the distractors."""
        return tuple(part for part in self.parts if part.obj_id)

    @cached_property
    def outline(self) -> np.ndarray:
        """(N, 3) world points whose convex hull holds every part and distractor."""
        return np.concatenate([transform(p.T_world_object, p.model.hull) for p in self.parts])
