"""Means with intervals over scenes, and which cameras differ. The scenes are shared, so the tests
are paired."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from simgen.evaluate.compare.measures import RANKED, Measure

LEVEL = 0.05
FEWEST_SCENES = 3
"""With fewer, no two cameras are told apart."""

Scenes = Mapping[str, np.ndarray]
"""By a measure's key, its value in each scene. NaN where it has none."""


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval, from Student's t. None where the scenes are too few."""

    mean: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Pair:
    measure: str
    first: str
    second: str
    difference: Estimate
    """The first less the second; for a geometric measure, the first over the second."""
    p: float
    adjusted_p: float
    """By Holm's method, over every pair and measure."""
    matters: bool
    better: str | None = None
    """None if they cannot be told apart."""


def estimate(values: np.ndarray, measure: Measure) -> Estimate:
    ends = _interval(_scaled(values, measure))
    ends = np.expm1(ends) if measure.geometric else ends
    return Estimate(*np.clip(ends, 0, 100 if measure.unit == "%" else None).tolist() or [None])


def pairs(cameras: Mapping[str, Scenes]) -> list[Pair]:
    """Every two cameras, on every ranked measure that both have."""
    found = [
        (pair, measure)
        for measure in RANKED
        for names in itertools.combinations(cameras, 2)
        if (pair := _pair(measure, names, *(cameras[name][measure.key] for name in names)))
    ]
    adjusted = holm([pair.p for pair, _ in found])
    return [
        replace(pair, adjusted_p=p, better=pair.better if p < LEVEL and pair.matters else None)
        for (pair, _), p in zip(found, adjusted.tolist(), strict=True)
    ]


def holm(p: Sequence[float]) -> np.ndarray:
    """p-values that bound the chance of any false finding among them all."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def ranks(camera: str, compared: Sequence[Pair]) -> dict[str, int]:
    """By measure: one more than the number of cameras that are clearly better."""
    found: dict[str, int] = {}
    for pair in compared:
        if camera in (pair.first, pair.second):
            found[pair.measure] = found.get(pair.measure, 1) + (pair.better not in (None, camera))
    return found


def _pair(measure: Measure, names: Sequence[str], a: np.ndarray, b: np.ndarray) -> Pair | None:
    """`better` is still whichever has the better mean."""
    shared = np.isfinite(a) & np.isfinite(b)
    if not (shared.any() and measure.matters):
        return None
    differences = _scaled(a[shared], measure) - _scaled(b[shared], measure)
    ends, p = _interval(differences), 1.0
    if len(differences) >= FEWEST_SCENES and ends[0]:
        with np.errstate(divide="ignore"):
            p = float(2 * stats.t.sf(abs(ends[0]) / stats.sem(differences), len(differences) - 1))
    means = [estimate(values[shared], measure).mean or 0 for values in (a, b)]
    least, share = measure.matters
    matters = abs(means[0] - means[1]) >= max(least, share * max(means))
    better = names[0] if (ends[0] > 0) == measure.more_is_better else names[1]
    difference = Estimate(*(np.exp(ends) if measure.geometric else ends).tolist())
    return Pair(measure.key, names[0], names[1], difference, p, p, matters, better)


def _scaled(values: np.ndarray, measure: Measure) -> np.ndarray:
    values = values[np.isfinite(values)]
    return np.log1p(values) if measure.geometric else values


def _interval(values: np.ndarray) -> np.ndarray:
    """The mean and its interval's ends, or as many of those as the values give."""
    if len(values) < 2:
        return values
    half = stats.t.isf(LEVEL / 2, len(values) - 1) * stats.sem(values)
    return values.mean() + np.array([0, -half, half])
