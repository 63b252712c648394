"""Contact forces with Coulomb friction: which way a body gives, and whether a pile stands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from simgen.scene.body import Body
from simgen.scene.contact import Contacts

# Dry metal on metal or on a belt. A little above the fall's, so that what stopped there holds here.
FRICTION = 0.5
CONE_EDGES = 6
# The share of a body's weight, or of its weight times its radius, that may go unbalanced.
IMBALANCE = 0.003
KNOCK = np.radians(7)
TABLE = -1
MOST_CONTACTS = 10_000
_ADDED_CONTACTS = 100
_FALL = np.array([0.0, 0, -1, 0, 0, 0])
# The contacts that reach farthest in these directions stand for a patch of many.
_PROBES = np.random.default_rng(0).normal(size=(6, 64))


class Rejected(Exception):
    """This try at placing a part failed. The message completes "the part ..."."""


@dataclass(frozen=True)
class Support:
    """Where the body numbered `pushed` touches the one numbered `by`, or the `TABLE`."""

    pushed: int
    by: int
    contacts: Contacts


def give(contacts: Contacts, centre: np.ndarray, radius: float) -> np.ndarray:
    """The motion nearest to a free fall of one radius that closes no gap beyond zero.

    Returns a shift and a rotation vector times `radius`, (6,), which
    is zero exactly when the closed contacts can carry the weight. Friction follows Anitescu's
    convex model, and the projection is Lawson and Hanson's least-distance problem.
    """
    if len(contacts.gaps) <= MOST_CONTACTS:
        return _give(contacts, centre, radius)
    # Few of very many contacts bear any load. Those that the motion closes most are added until it
    # closes none, which gives the same answer.
    bearing, motion = np.zeros(len(contacts.gaps), bool), _FALL * radius
    wrenches = _cone_wrenches(contacts, centre, radius)
    while True:
        left = contacts.gaps + (wrenches @ motion).reshape(-1, CONE_EDGES).min(axis=1)
        closed = np.flatnonzero((left < -1e-12 * radius) & ~bearing)
        if not len(closed):
            return motion
        worst_first = closed[np.argsort(left[closed], kind="stable")]
        bearing[worst_first[:: len(closed) // _ADDED_CONTACTS + 1]] = True
        motion = _give(contacts[bearing], centre, radius)


def _give(contacts: Contacts, centre: np.ndarray, radius: float) -> np.ndarray:
    if not len(contacts.gaps):
        return _FALL * radius
    wrenches = _cone_wrenches(contacts, centre, radius)
    bounds = -np.repeat(contacts.gaps / radius, CONE_EDGES) - wrenches @ _FALL
    residual = _residual(np.column_stack([wrenches, bounds]), np.eye(7)[6])
    if residual[6] > -1e-3:
        raise Rejected("jammed between others")
    return (_FALL - residual[:6] / residual[6]) * radius


def stands(bodies: Sequence[Body], centres: Sequence[np.ndarray], supports: list[Support]) -> bool:
    """Whether pushes within the friction cones balance every body that `supports` names."""
    row = {body: 6 * i for i, body in enumerate(sorted({s.pushed for s in supports}))}
    blocks = []
    for support in supports:
        pushed = support.pushed
        contacts = _outermost(support.contacts, centres[pushed], bodies[pushed].radius)
        block = np.zeros((len(contacts.gaps) * CONE_EDGES, 6 * len(row)))
        for i, sign in ((pushed, 1), (support.by, -1)):
            if i != TABLE:
                wrenches = _cone_wrenches(contacts, centres[i], bodies[i].radius)
                block[:, row[i] : row[i] + 6] = sign * wrenches / bodies[i].mass
        blocks.append(block / np.abs(block).max())
    weights = np.tile([0.0, 0, 1, 0, 0, 0], len(row))
    unbalanced = _residual(np.vstack(blocks), weights).reshape(-1, 6)
    return bool(np.linalg.norm(unbalanced, axis=1).max() < IMBALANCE)


def precarious(body: Body, T_world_body: np.ndarray, supports: list[Support]) -> bool:
    """Whether a knock would upset the body, as it would a washer on its rim.

    It would if it cannot stand a tilt of the table, unless it lies on the table and would only
    roll: tilting it well past that angle, in any direction, hardly lowers its centre.
    """
    centre = T_world_body[:3, 3]
    wrenches = np.vstack(
        [
            _cone_wrenches(_outermost(s.contacts, centre, body.radius), centre, body.radius)
            for s in supports
        ]
    )
    unbalanced = [_residual(wrenches, np.r_[up, 0, 0, 0]) for up in _tilted(KNOCK, 8)]
    if np.linalg.norm(unbalanced, axis=1).max() < IMBALANCE:
        return False
    if all(support.by != TABLE for support in supports):
        return True
    heights = (-body.hull @ T_world_body[:3, :3].T @ _tilted(3 * KNOCK, 16).T).max(axis=0)
    return bool(heights.min() < 0.99 * centre[2])


def _residual(rows: np.ndarray, target: np.ndarray) -> np.ndarray:
    """By how much the best sum of the rows, with no weight negative, misses `target`."""
    try:
        return nnls(rows.T, target, maxiter=100 * len(target))[0] @ rows - target
    except RuntimeError:
        raise Rejected("met contacts whose forces could not be found") from None


def _tilted(angle: float, count: int) -> np.ndarray:
    """(count, 3) unit vectors all round, at this angle to the vertical."""
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    across = np.sin(angle) * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.column_stack([across, np.full(count, np.cos(angle))])


def _cone_wrenches(contacts: Contacts, centre: np.ndarray, radius: float) -> np.ndarray:
    """(N × CONE_EDGES, 6) forces along the friction cones, with their torques over `radius`."""
    normals = contacts.normals
    first = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    turns = np.linspace(0, 2 * np.pi, CONE_EDGES, endpoint=False)[:, None]
    sideways = np.cos(turns) * first[:, None] + np.sin(turns) * np.cross(normals, first)[:, None]
    forces = normals[:, None] + FRICTION * sideways
    torques = np.cross((contacts.points[:, None] - centre) / radius, forces)
    return np.concatenate([forces, torques], axis=2).reshape(-1, 6)


def _outermost(contacts: Contacts, centre: np.ndarray, radius: float) -> Contacts:
    """A few dozen of the contacts at most. Leaving some out can only fail a pile, not pass it."""
    spread = np.hstack([(contacts.points - centre) / radius, contacts.normals])
    return contacts[np.unique((spread @ _PROBES).argmax(axis=0))]
