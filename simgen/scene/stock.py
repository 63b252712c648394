"""The run's objects, and what each is made of."""

import logging
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache

import numpy as np

from simgen.assets.catalogue import ObjectSource, find_objects
from simgen.config import Config
from simgen.errors import SimgenError, unknown_name
from simgen.scene.materials import FINISHES, METALS
from simgen.seeds import stream

BARE_FINISHES = tuple(name for name, finish in FINISHES.items() if not finish.matte)
_log = logging.getLogger("simgen")


class Stock:
    """Each object is read when a scene first needs it."""

    def __init__(self, config: Config) -> None:
        self._config = config
        found = find_objects(config.objects, config.unit)
        self.sources = _without(found, config.exclude)
        self._by_id = {source.obj_id: source for source in self.sources}
        self.model = cache(lambda obj_id: self._by_id[obj_id].load())
        """By `obj_id`."""
        self.warn = cache(lambda message: _log.warning(f"Warning: {message}"))
        """Says each thing once."""
        for pattern in config.exclude:
            near = get_close_matches(pattern, [source.name for source in found], 1, cutoff=0.85)
            if near and not any(_matches(pattern, source) for source in found):
                self.warn(f"exclude: no object is called {pattern!r}. Did you mean {near[0]!r}?")
        for pattern in config.materials:
            _require_match("materials", pattern, found)
        for name in dict.fromkeys(pose.object for entry in config.layouts for pose in entry.poses):
            self.named(name)

    def named(self, name: str) -> ObjectSource:
        """The object of this name, or the only one whose file has it."""
        found = [source for source in self.sources if source.name.lower() == name.lower()]
        found = found or [source for source in self.sources if name.lower() in _spellings(source)]
        if len(found) != 1:
            raise _unknown("poses", name, found or self.sources)
        return found[0]

    def material(self, source: ObjectSource, *scene: str | int) -> tuple[str, str]:
        """An object's metal and finish in one scene. Without a choice, it is the same in all."""
        config, model = self._config, self.model(source.obj_id)
        own = stream(config.seed, "look", model.name)
        metal, finish = str(own.choice(list(METALS))), str(own.choice(BARE_FINISHES))
        metals = config.metal or (model.metal or metal,)
        finishes = ("textured",) if model.texture else config.finish or (model.finish or finish,)
        for pattern, entry in config.materials.items():
            if _matches(pattern, source):
                if entry.metal and finishes == ("textured",):
                    finishes = config.finish or (finish,)
                metals, finishes = entry.metal or metals, entry.finish or finishes
        if "textured" in finishes and not model.texture:
            raise SimgenError(
                f"{source.name} has no texture or colours in its file, so its finish cannot be "
                "textured. Choose another, such as painted."
            )
        rng = stream(config.scene_seed, "material", source.name, *scene)
        return _pick(metals, rng), _pick(finishes, rng)


def _pick(names: Sequence[str], rng: np.random.Generator) -> str:
    return names[int(rng.random() * len(names))]


def _without(sources: Sequence[ObjectSource], patterns: Sequence[str]) -> tuple[ObjectSource, ...]:
    """Patterns may match nothing, since a preset's must suit any objects."""
    kept = tuple(s for s in sources if not any(_matches(pattern, s) for pattern in patterns))
    if not kept:
        raise SimgenError(f"exclude leaves none of the objects: {', '.join(patterns)}")
    return kept


def _spellings(source: ObjectSource) -> tuple[str, ...]:
    return source.name.lower(), source.file.stem.lower(), source.file.name.lower()


def _matches(pattern: str, source: ObjectSource) -> bool:
    pattern = pattern.lower()
    return pattern in _spellings(source) or fnmatchcase(source.name.lower(), pattern)


def _require_match(key: str, pattern: str, sources: Sequence[ObjectSource]) -> None:
    if not any(_matches(pattern, source) for source in sources):
        raise _unknown(key, pattern, sources)


def _unknown(key: str, name: str, sources: Sequence[ObjectSource]) -> SimgenError:
    return SimgenError(f"{key}: {unknown_name('object', name, (s.name for s in sources))}")
