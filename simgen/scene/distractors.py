"""Objects that lie among the parts and hide them, but have no labels."""

from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np
import trimesh

from simgen.assets.catalogue import find_objects
from simgen.assets.load import model_from_mesh
from simgen.assets.model import Model, Texture
from simgen.assets.source import ObjectSource
from simgen.config import Config
from simgen.errors import SimgenError
from simgen.scene.likeness import proportions
from simgen.scene.materials import METALS
from simgen.scene.placed import PlacedPart
from simgen.scene.stock import BARE_FINISHES, Stock
from simgen.seeds import stream

_SHAPES = 48
_SIZES_AN_OCTAVE = 3  # sizes come in steps, so that the cache of collision shapes stays small
_TOO_ALIKE = 0.04
_COLOURED_SHARE = 0.5


class Distractors:
    """The user's objects or, without any, lopsided shapes. None resembles a labelled object."""

    def __init__(self, stock: Stock, config: Config) -> None:
        self._stock, self._config = stock, config.distractors
        names = self._config.objects
        self.sources = find_objects(names, config.unit) if names else ()
        self.model = cache(ObjectSource.load)
        if names and not self._config.count.high:
            raise SimgenError("distractors.count is 0, so its objects would never show. Raise it.")

    def check(self) -> None:
        """Read the user's objects, and say which are left out."""
        if self.sources and not self._pool:
            raise SimgenError(
                "distractors.objects: each is shaped like a labelled object. Choose others."
            )

    def draw(self, parts: list[PlacedPart], rng: np.random.Generator) -> list[PlacedPart]:
        """Some to go with these parts. They have no pose yet."""
        count = self._config.count.draw_count(rng)
        if not (count and self._pool):
            return []
        usual = float(np.median([part.model.diameter for part in parts]))
        return [self._one(usual, rng) for _ in range(count)]

    def _one(self, usual_diameter: float, rng: np.random.Generator) -> PlacedPart:
        model = self._pool[rng.integers(len(self._pool))]
        if not self.sources:
            octaves = np.log2(usual_diameter * self._config.size.draw_ratio(rng))
            model = _sized(model, round(octaves * _SIZES_AN_OCTAVE))
            if rng.random() < _COLOURED_SHARE:
                colour = rng.integers(30, 230, (1, 1, 3), dtype=np.uint8)
                middle = np.full((len(model.faces), 3, 2), 0.5, np.float32)
                model = replace(model, texture=Texture(colour, middle))
        metal, finish = str(rng.choice(list(METALS))), str(rng.choice(BARE_FINISHES))
        finish = "textured" if model.texture else finish
        return PlacedPart(0, model, np.eye(4), metal, finish, (rng.random(), rng.random()))

    @cached_property
    def _pool(self) -> list[Model]:
        stock, pool = self._stock, []
        labelled = np.array([proportions(stock.model(s.obj_id)) for s in stock.sources])
        for model in [self.model(s) for s in self.sources] or map(_shape, range(_SHAPES)):
            distances = np.linalg.norm(labelled - proportions(model), axis=1)
            if distances.min() > _TOO_ALIKE:
                pool.append(model)
            elif self.sources:
                twin = stock.sources[distances.argmin()].name
                stock.warn(f"the distractor {model.name} is left out: it is shaped like {twin}")
        if not pool:
            stock.warn("every distractor resembles a labelled object, so the scenes have none")
        return pool


@cache
def _shape(number: int) -> Model:
    """A stone, a pebble, a leaning cone or a skewed prism: what nobody would machine."""
    rng, kind = stream(0, "distractor", number), number % 4
    if kind == 0:
        points = rng.normal(size=(rng.integers(9, 18), 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    elif kind == 1:
        points = np.array(trimesh.creation.icosphere(2).vertices)
        points[:, 1:] *= 1 + rng.uniform(0.15, 0.3) * points[:, :1]
    else:
        sides = 24 if kind == 2 else int(rng.integers(3, 6))
        turns = 2 * np.pi * (np.arange(sides) + rng.uniform(0, 0.4, sides)) / sides
        ring = np.column_stack([np.cos(turns), np.sin(turns), np.zeros(sides)])
        taper = rng.uniform(0.2, 0.5) if kind == 2 else rng.uniform(0.6, 0.9)
        points = np.vstack([ring, taper * ring + (rng.uniform(0.3, 0.7), 0, 2)])
    stretched = points * (1, rng.uniform(0.5, 0.8), rng.uniform(0.3, 0.7))
    return model_from_mesh(f"distractor_{number}", trimesh.convex.convex_hull(0.03 * stretched))


@lru_cache(maxsize=256)
def _sized(model: Model, step: int) -> Model:
    diameter = 2 ** (step / _SIZES_AN_OCTAVE)
    return replace(model, vertices=model.vertices * (diameter / model.diameter))
