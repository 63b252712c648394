"""The finding in plain words. It claims no difference that the tests did not find."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from simgen.evaluate.compare.measures import RANKED
from simgen.evaluate.compare.statistics import FEWEST_SCENES, Pair

Camera = Mapping[str, Any]


def verdict(cameras: Sequence[Camera], pairs: Sequence[Pair], scenes: int) -> str:
    """`cameras` are as the JSON has them, best first."""
    able = [camera for camera in cameras if not camera["cannot_measure"]]
    if len(able) < 2:
        said = [f"Only the {c['camera']} can measure here, so nothing is ranked." for c in able]
    elif scenes < FEWEST_SCENES:
        said = [f"The cameras cannot be told apart on fewer than {FEWEST_SCENES} scenes."]
    elif not any(pair.better for pair in pairs):
        names = _the([camera["camera"] for camera in able])
        said = [f"In these {scenes} scenes, {names} cannot be told apart on any measure."]
    else:
        alike = _alike(able, pairs)
        said = [*_overall(able, alike), *_leaders(able)]
        if alike:
            twos = "; ".join(map(listed, alike))
            said.append(f"These cannot be told apart on any measure: {twos}.")
    said += [
        f"The {camera['camera']} cannot measure here and is not ranked: {camera['cannot_measure']}."
        for camera in cameras
        if camera["cannot_measure"]
    ]
    return " ".join(said)


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _the(names: Sequence[str]) -> str:
    return listed([f"the {name}" for name in names])


def _overall(cameras: Sequence[Camera], alike: Sequence[tuple[str, str]]) -> Iterator[str]:
    """A camera that cannot be told from the first shares its place."""
    best = cameras[0]
    first = [c for c in cameras if c["rank"] == 1 or (best["camera"], c["camera"]) in alike]
    names = _the([camera["camera"] for camera in first])
    if len(first) > 1:
        yield f"No one camera is clearly best for these parts. Short-list {names}."
        return
    if beaten := [m.name for m in RANKED if best["ranks"].get(m.key, 1) > 1]:
        yield f"For these parts {names} ranks first overall, though not on {listed(beaten)}."
    else:
        yield f"For these parts {names} is the best choice: no other beats it on any measure."
    means = {key: found["mean"] or 0 for key, found in best["measures"].items()}
    yield (
        f"From about {best['distance_m']['median']:.2f} m it gives depth on "
        f"{means['valid_depth_percent']:.0f}% of a part, and "
        f"{means['wrong_depth_percent']:.0f}% of those depths are grossly wrong."
    )


def _leaders(cameras: Sequence[Camera]) -> Iterator[str]:
    leads: dict[tuple[str, ...], list[str]] = {}
    for measure in RANKED:
        if leaders := tuple(c["camera"] for c in cameras if c["ranks"].get(measure.key) == 1):
            leads.setdefault(leaders, []).append(measure.name)
    for leaders, won in leads.items():
        if len(leaders) == len(cameras):
            yield f"On {listed(won)} the cameras cannot be told apart."
        else:
            verb = "share the lead" if len(leaders) > 1 else "leads"
            yield f"On {listed(won)}, {_the(leaders)} {verb}."


def _alike(cameras: Sequence[Camera], pairs: Sequence[Pair]) -> list[tuple[str, str]]:
    """Each two that differ on no measure."""
    differing = {frozenset((pair.first, pair.second)) for pair in pairs if pair.better}
    twos = combinations([camera["camera"] for camera in cameras], 2)
    return [two for two in twos if frozenset(two) not in differing]
