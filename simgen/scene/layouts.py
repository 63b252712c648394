"""Which objects go into a scene, what they are made of, and where they come to rest."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from simgen.assets.catalogue import ObjectSource
from simgen.assets.model import Model
from simgen.scene.drop import drop
from simgen.scene.materials import FINISHES, METALS
from simgen.scene.placed import PlacedPart
from simgen.seeds import stream

LAYOUTS = {
    "single": "one part",
    "similar": "a group of similar shapes",
    "random": "about five parts, chosen at random",
    "clutter": "every part, in a heap",
}
_SIMILAR_PARTS = 4
_log = logging.getLogger("simgen")


class Stock:
    """The run's objects. Each is read when a scene first needs it, and looks the same in all."""

    def __init__(
        self,
        sources: Sequence[ObjectSource],
        seed: int,
        metal: str | None = None,
        finish: str | None = None,
    ) -> None:
        self._sources, self._seed, self._metal, self._finish = sources, seed, metal, finish
        self._model = cache(lambda index: sources[index].load())

    def arrange(
        self, layout: str, occurrence: int, count: int | None, work_radius: float
    ) -> tuple[PlacedPart, ...]:
        """The parts of a layout's scene number `occurrence`; at most `count` of them, if given."""
        rng = stream(self._seed, "scene", layout, occurrence)
        chosen = sorted(self._choose(layout, occurrence, count, rng))
        if count and len(chosen) < count:
            _log.warning(f"Warning: a {layout} scene has {len(chosen)} parts to hand, not {count}")
        models = [self._model(index) for index in chosen]
        looks = [self._look(model) for model in models]
        densities = [METALS[metal].density for metal, _, _ in looks]
        poses = drop(models, densities, rng, crowded=layout == "clutter", work_radius=work_radius)
        return tuple(
            PlacedPart(self._sources[index].obj_id, model, pose, *look)
            for index, model, pose, look in zip(chosen, models, poses, looks, strict=True)
        )

    def _choose(
        self, layout: str, occurrence: int, count: int | None, rng: np.random.Generator
    ) -> list[int]:
        total = len(self._sources)
        if layout == "single":
            return [self._in_turn(range(total), layout, occurrence)]
        if layout == "similar":
            return self._similar(occurrence, count or _SIMILAR_PARTS, rng)
        usual = total if layout == "clutter" else rng.integers(4, 7)
        return rng.permutation(total)[: count or usual].tolist()

    def _in_turn(self, items: Sequence[int], layout: str, occurrence: int) -> int:
        """Successive scenes go through all the items, in an order that the seed sets."""
        return int(stream(self._seed, "order", layout).permutation(items)[occurrence % len(items)])

    def _similar(self, occurrence: int, count: int, rng: np.random.Generator) -> list[int]:
        """Members of one family or, for objects without families, the nearest in proportions."""
        members = defaultdict(list)
        for index, source in enumerate(self._sources):
            members[source.family].append(index)
        families = [group for group in members.values() if len(group) > 1]
        if families and None not in members:
            family = families[self._in_turn(range(len(families)), "similar", occurrence)]
            return rng.permutation(family)[:count].tolist()
        shapes = np.array([_proportions(self._model(i)) for i in range(len(self._sources))])
        first = shapes[self._in_turn(range(len(shapes)), "similar", occurrence)]
        return np.argsort(np.linalg.norm(shapes - first, axis=1), kind="stable")[:count].tolist()

    def _look(self, model: Model) -> tuple[str, str, tuple[float, float]]:
        rng = stream(self._seed, "look", model.name)
        bare = [name for name, finish in FINISHES.items() if not finish.matte]
        metal, finish = str(rng.choice(list(METALS))), str(rng.choice(bare))
        return (
            self._metal or model.metal or metal,
            self._finish or model.finish or finish,
            (rng.random(), rng.random()),
        )


def _proportions(model: Model) -> list[float]:
    """How flat, how slender and how box-like a shape is, whatever its size."""
    short, middle, long = np.sort(np.ptp(model.hull, axis=0))
    return [short / long, middle / long, ConvexHull(model.hull).volume / (short * middle * long)]
