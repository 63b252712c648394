"""Follows objects through a video, in layouts that only list each frame's."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

# Copies whose places in the world differ by less than this many metres are one object.
_SAME_PLACE = 0.005


class Sighting(NamedTuple):
    kind: Hashable
    stated_id: int | None = None
    place: np.ndarray | None = None
    """(3,) in the world."""


def follow(frames: Iterable[Sequence[Sighting]]) -> list[list[int]]:
    """Each frame's instances, numbered from 0 as they first appear.

    Copies are told apart by a stated id, or else by where they stand, or else by their order.
    """
    listed = list(frames)
    counts = (Counter(each.kind for each in frame) for frame in listed)
    places: dict[Hashable, list[np.ndarray]] = {
        kind: [] for count in counts for kind in count if count[kind] > 1
    }
    numbers: dict[Hashable, int] = {}
    instances: list[list[int]] = []
    for frame in listed:
        seen: Counter[Hashable] = Counter()
        instances.append([])
        for each in frame:
            key = each.kind, _identity(each, places[each.kind]) if each.kind in places else None
            seen[key] += 1
            instances[-1].append(numbers.setdefault((key, seen[key]), len(numbers)))
    return instances


def _identity(sighting: Sighting, earlier: list[np.ndarray]) -> Hashable:
    if sighting.stated_id or sighting.place is None:
        return "id", sighting.stated_id
    if earlier:
        distances = np.linalg.norm(np.array(earlier) - sighting.place, axis=1)
        if distances.min() < _SAME_PLACE:
            return int(distances.argmin())
    earlier.append(sighting.place)
    return len(earlier) - 1
