"""Pairs predictions with the objects of their class in their frame, one to one."""

from dataclasses import dataclass

import numba
import numpy as np

from simgen.errors import SimgenError

_MOST_PAIRS = 50_000_000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every estimate with every target that it could be of."""

    estimate: np.ndarray
    target: np.ndarray

    def matched(self, order: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """The pairs left when each in `order` is taken unless its estimate or target is gone."""
        order = order if allowed is None else order[allowed[order]]
        return order[_take(self.estimate[order], self.target[order])] if len(order) else order


def pairs_within(estimate_groups: np.ndarray, target_groups: np.ndarray) -> Pairs:
    order = np.argsort(target_groups, kind="stable")
    start = np.searchsorted(target_groups[order], estimate_groups)
    counts = np.searchsorted(target_groups[order], estimate_groups, side="right") - start
    if counts.sum() > _MOST_PAIRS:
        raise SimgenError(
            f"the predictions and the copies of their objects make {counts.sum():,} pairs, and "
            f"the limit is {_MOST_PAIRS:,}. Score fewer videos or objects at a time."
        )
    estimate = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(estimate)) - (np.cumsum(counts) - counts)[estimate]
    return Pairs(estimate, order[start[estimate] + within])


@numba.njit(cache=True)
def _take(estimates: np.ndarray, targets: np.ndarray) -> np.ndarray:
    taken = np.zeros(len(estimates), np.bool_)
    used, found = np.zeros(estimates.max() + 1, np.bool_), np.zeros(targets.max() + 1, np.bool_)
    for pair in range(len(estimates)):
        if not used[estimates[pair]] and not found[targets[pair]]:
            taken[pair] = used[estimates[pair]] = found[targets[pair]] = True
    return taken
