"""Which objects go into a scene, and where they come to rest."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from simgen.assets.catalogue import ObjectSource
from simgen.config import Config
from simgen.scene.distractors import Distractors
from simgen.scene.drop import NoPlace, drop
from simgen.scene.fixed import fixed_pose, impossibilities
from simgen.scene.likeness import proportions
from simgen.scene.materials import METALS
from simgen.scene.placed import PlacedPart
from simgen.scene.stock import Stock
from simgen.scene_settings import LayoutConfig
from simgen.seeds import stream

_SIMILAR_PARTS = 4
_BALANCED_SCENES = 32


def arrange(
    stock: Stock, distractors: Distractors, entry: LayoutConfig, occurrence: int, config: Config
) -> tuple[PlacedPart, ...]:
    """The parts of a layout's scene number `occurrence`, and then its distractors."""
    key, radius = (entry.layout, occurrence), config.table.work_radius
    if entry.poses:
        return _fixed(stock, entry, config.scene_seed, key)
    rng = stream(config.scene_seed, "scene", *key)
    chosen = _choose(stock, entry, occurrence, config.scene_seed, rng)
    parts = _dressed(stock, chosen, config.scene_seed, key)
    others = distractors.draw(parts, stream(config.scene_seed, "distractors", *key))
    objects = _thinned(parts, others, entry.fill, radius) if entry.fill else parts + others
    while True:
        upright = stream(config.scene_seed, "upright", *key).random(len(objects)) < entry.upright
        try:
            return _dropped(objects, rng, entry.layout == "clutter", radius, upright)
        except NoPlace:
            if entry.fill and len(objects) > 1:
                objects = objects[: len(objects) * 3 // 4]
            elif not entry.fill and entry.parts and len(parts) > entry.parts.low:
                stock.warn(
                    f"{len(parts)} parts found no place in a {entry.layout} scene, so it has "
                    "fewer. To keep them all, raise table.work_radius"
                )
                parts = parts[: max(len(parts) * 3 // 4, int(entry.parts.low))]
                objects = parts + others
            else:
                raise


def _dropped(
    objects: Sequence[PlacedPart],
    rng: np.random.Generator,
    crowded: bool,
    radius: float,
    upright: np.ndarray,
) -> tuple[PlacedPart, ...]:
    parts = sorted(objects, key=lambda part: part.obj_id or np.inf)
    models, densities = [p.model for p in parts], [METALS[p.metal].density for p in parts]
    poses = drop(models, densities, rng, crowded=crowded, work_radius=radius, upright=upright)
    return tuple(replace(part, T_world_object=T) for part, T in zip(parts, poses, strict=True))


def _fixed(
    stock: Stock, entry: LayoutConfig, seed: int, key: tuple[str, int]
) -> tuple[PlacedPart, ...]:
    dressed = _dressed(stock, [stock.named(pose.object) for pose in entry.poses], seed, key)
    parts = tuple(
        replace(part, T_world_object=fixed_pose(pose, part.model))
        for part, pose in zip(dressed, entry.poses, strict=True)
    )
    for fault in impossibilities(parts):
        stock.warn(fault)
    return parts


def _thinned(
    parts: list[PlacedPart], distractors: list[PlacedPart], fill: float, radius: float
) -> list[PlacedPart]:
    """Both kinds in proportion, a part first, until they cover `fill` of the work area."""
    distractors = [other for other in distractors if other.model.diameter < radius]
    turns = {p: i / len(group) for group in (parts, distractors) for i, p in enumerate(group)}
    queue = sorted(turns, key=turns.__getitem__)
    # As if each were a disc, of which it may fill little: a long part bars the way as a disc does.
    covered = np.cumsum([(part.model.diameter / 2 / radius) ** 2 for part in queue])
    return queue[: max(int(np.count_nonzero(covered <= fill)), 1)]


def _dressed(
    stock: Stock, sources: Sequence[ObjectSource], seed: int, key: tuple[str, int]
) -> list[PlacedPart]:
    """Parts that have no pose yet. Copies share a material, but each has its own scratches."""
    materials = {source: stock.material(source, *key) for source in dict.fromkeys(sources)}
    wear = {source: stream(seed, "wear", source.name) for source in materials}
    return [
        PlacedPart(
            source.obj_id,
            stock.model(source.obj_id),
            np.eye(4),
            *materials[source],
            (wear[source].random(), wear[source].random()),
        )
        for source in sources
    ]


def _choose(
    stock: Stock, entry: LayoutConfig, occurrence: int, seed: int, rng: np.random.Generator
) -> list[ObjectSource]:
    total = len(stock.sources)
    count = _count(entry, occurrence, seed)
    if entry.layout == "single":
        kinds = [_in_turn(total, seed, "single", occurrence)]
    elif entry.layout == "similar":
        kinds = _similar(stock, occurrence, seed, rng)
        count = count or (_SIMILAR_PARTS if entry.copies else min(_SIMILAR_PARTS, len(kinds)))
    else:
        usual = total if entry.layout == "clutter" else int(rng.integers(4, 7))
        kinds = rng.permutation(total).tolist()
        count = count or (usual if entry.copies else min(usual, total))
    if copies := entry.copies:
        runs = ([kind] * copies.draw_count(rng) for kind in itertools.cycle(kinds))
        kinds = list(itertools.islice(itertools.chain.from_iterable(runs), count or 1))
    if count and len(kinds) < count:
        stock.warn(
            f"a {entry.layout} scene has {len(kinds)} parts to hand, not {count}. "
            "To repeat them, give the layout `copies: [1, 5]`"
        )
    return [stock.sources[kind] for kind in kinds[:count]]


def _count(entry: LayoutConfig, occurrence: int, seed: int) -> int | None:
    """How many parts the scene file asks for, if it says."""
    if not entry.parts:
        return None
    if entry.mean_parts is None:
        return entry.parts.draw_count(stream(seed, "count", entry.layout, occurrence))
    # The flattest distribution with that mean. Each batch of scenes takes evenly spaced quantiles
    # of it, so that even a few dozen have the mean.
    counts = np.arange(int(entry.parts.low), int(entry.parts.high) + 1)
    slope = brentq(lambda s: softmax(s * counts) @ counts - entry.mean_parts, -50, 50)
    batch, turn = divmod(occurrence, _BALANCED_SCENES)
    rank = stream(seed, "counts", entry.layout, batch).permutation(_BALANCED_SCENES)[turn]
    return int(
        counts[softmax(slope * counts).cumsum().searchsorted((rank + 0.5) / _BALANCED_SCENES)]
    )


def _in_turn(total: int, seed: int, layout: str, occurrence: int) -> int:
    """Successive scenes go through all the numbers below `total`, in the seed's order."""
    return int(stream(seed, "order", layout).permutation(total)[occurrence % total])


def _similar(stock: Stock, occurrence: int, seed: int, rng: np.random.Generator) -> list[int]:
    """Members of one family or, for objects without families, all by nearness in proportions."""
    members = defaultdict(list)
    for index, source in enumerate(stock.sources):
        members[source.family].append(index)
    families = [group for group in members.values() if len(group) > 1]
    if families and None not in members:
        family = families[_in_turn(len(families), seed, "similar", occurrence)]
        return rng.permutation(family).tolist()
    shapes = np.array([proportions(stock.model(source.obj_id)) for source in stock.sources])
    first = shapes[_in_turn(len(shapes), seed, "similar", occurrence)]
    return np.argsort(np.linalg.norm(shapes - first, axis=1), kind="stable").tolist()
