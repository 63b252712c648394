"""How alike two shapes are, whatever their size and however they are turned."""

from weakref import WeakKeyDictionary

import numpy as np
import trimesh

from simgen.assets.model import Model

_SOLIDITY_WEIGHT = 0.3  # bores and pockets show from only some sides
_known: WeakKeyDictionary[Model, np.ndarray] = WeakKeyDictionary()


def proportions(model: Model) -> np.ndarray:
    """(4,) from 0 to 1: how thick, wide, round and solid it is. Like shapes lie close."""
    if model not in _known:
        hull = trimesh.convex.convex_hull(model.hull / model.diameter)
        moments = hull.principal_inertia_components
        short, middle, long = np.sqrt(np.sort(np.abs(moments.sum() / 2 - moments)))
        roundness = np.cbrt(36 * np.pi * hull.volume**2) / hull.area
        volume = np.linalg.det(model.vertices[model.faces] / model.diameter).sum() / 6
        solidity = _SOLIDITY_WEIGHT * min(abs(volume) / hull.volume, 1)
        _known[model] = np.array([short / long, middle / long, roundness, solidity])
    return _known[model]
