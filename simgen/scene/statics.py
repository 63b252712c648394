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
TABLE = -1
# The contacts that reach farthest in these directions stand for a patch of many.
_PROBES = np.random.default_rng(0).normal(size=(6, 64))


@dataclass(frozen=True)
class Support:
    """Where the body numbered `pushed` touches the one numbered `by`, or the `TABLE`."""

    pushed: int
    by: int
    contacts: Contacts


def give(contacts: Contacts, centre: np.ndarray, radius: float) -> np.ndarray | None:
    """The motion nearest to a free fall of one radius that closes no gap beyond zero.

    Returns a shift and a rotation vector times `radius`, (6,), or None if the body is jammed. It
    is zero exactly when the closed contacts can carry the weight. Friction follows Anitescu's
    convex model, and the projection is Lawson and Hanson's least-distance problem.
    """
    fall = np.array([0.0, 0, -1, 0, 0, 0])
    if not len(contacts.gaps):
        return fall * radius
    wrenches = _cone_wrenches(contacts, centre, radius)
    bounds = -np.repeat(contacts.gaps / radius, CONE_EDGES) - wrenches @ fall
    system, target = np.vstack([wrenches.T, bounds]), np.eye(7)[6]
    residual = system @ nnls(system, target)[0] - target
    if residual[6] > -1e-3:
        return None
    return (fall - residual[:6] / residual[6]) * radius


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
    return bool(nnls(np.vstack(blocks).T, weights)[1] < IMBALANCE)


def precarious(body: Body, rotation: np.ndarray) -> bool:
    """Whether a body alone on the table would topple at a knock, as a washer on its rim would.

    It would if a tilt of 20° lowers its centre by 1%, which means a tipping angle under 8°. A
    round part only rolls, at the same height.
    """
    hull = body.hull @ rotation.T
    turns, tilt = np.linspace(0, 2 * np.pi, 16, endpoint=False), np.radians(20)
    downs = np.stack([np.cos(turns), np.sin(turns), np.full(16, -1 / np.tan(tilt))]) * np.sin(tilt)
    return bool((hull @ downs).max(axis=0).min() < 0.99 * -hull[:, 2].min())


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
