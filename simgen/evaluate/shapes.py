"""What the errors need of each model, and work on poses model by model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simgen.assets.model import Model, Symmetries
from simgen.assets.symmetry import symmetries


@dataclass(frozen=True, eq=False)
class Shape:
    model: Model

    @cached_property
    def points(self) -> np.ndarray:
        """Each vertex once, however often the file repeats it for normals and textures."""
        return np.unique(self.model.vertices, axis=0)

    @cached_property
    def symmetries(self) -> Symmetries:
        return symmetries(self.model)


Measure = Callable[[Shape, np.ndarray], np.ndarray | float]


def by_model(shapes: Mapping[int, Shape], obj_ids: np.ndarray, measure: Measure) -> np.ndarray:
    """`measure(shape, rows)` for each model's rows of `obj_ids`, put back in their order."""
    values, order = np.empty(len(obj_ids)), np.argsort(obj_ids, kind="stable")
    ids, starts = np.unique(obj_ids[order], return_index=True)
    for obj_id, rows in zip(ids.tolist(), np.split(order, starts[1:]), strict=False):
        values[rows] = measure(shapes[obj_id], rows)
    return values
