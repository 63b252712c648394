"""The parts at rest so far, and the last of the way for each new one, on the rendered meshes."""

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.geometry import rigid, transform
from simgen.scene.body import Body
from simgen.scene.contact import Contacts, Surface
from simgen.scene.statics import TABLE, Rejected, Support, give, precarious, stands

# Surfaces in contact are kept this far apart, so that "not crossing" is an exact test.
CLEARANCE = 2e-5
TOUCHING = 1.1 * CLEARANCE
# Contacts are gathered within this share of a body's radius, and no step goes farther.
REACH = 0.02
# Some contact must face this far upwards: a part pinched between walls would look afloat.
LEAST_UPWARD = 0.45
MOST_STEPS = 80
STILL = 5e-7
# Shifts, shortest first, that may free a mesh from what its convex pieces let it sink into.
_UPWARDS = np.array([(0, 0, 1), (1, 0, 1), (-1, 0, 1), (0, 1, 1), (0, -1, 1)])
_WAYS_OUT = np.vstack([np.zeros(3), 2e-4 * _UPWARDS, 1e-3 * _UPWARDS])
# Two bodies are apart if their hulls are apart along one of these: upwards, or round the compass.
_TURNS = np.linspace(0, np.pi, 32, endpoint=False)
_AXES = np.column_stack([np.stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS]), (0, 0, 1)])

Near = dict[int, Contacts]
"""A body's contacts, by the number of the body that they are with."""


class Pile:
    """Bodies that stand together in equilibrium, with no two surfaces crossing."""

    def __init__(self) -> None:
        self.bodies: list[Body] = []
        self.poses: list[np.ndarray] = []
        self._spans = np.empty((0, 2, _AXES.shape[1]))
        self._surfaces: dict[int, Surface] = {}
        self._supports: list[Support] = []

    def settle(self, body: Body, T_world_body: np.ndarray) -> tuple[np.ndarray, list[Support]]:
        """Let a body sink, tip and slide from nearly at rest until the meshes carry it.

        Raises `Rejected` unless it stops, and it and everything that it loads then stand.
        """
        reach = max(REACH * body.radius, 4 * CLEARANCE)
        T_world_body, near = self._free(body, T_world_body, reach)
        for _ in range(MOST_STEPS):
            motion = give(_slack(near), T_world_body[:3, 3], body.radius)
            travel = np.linalg.norm(motion[:3]) + np.linalg.norm(motion[3:])
            if travel < STILL:
                return T_world_body, self._check(body, T_world_body, near)
            motion *= min(1, (reach - CLEARANCE) / travel)
            T_world_body, near = self._step(body, T_world_body, motion, reach)
        raise Rejected("did not come to rest")

    def add(self, body: Body, T_world_body: np.ndarray, supports: list[Support]) -> None:
        """Keep what `settle` has just returned."""
        self.bodies.append(body)
        self.poses.append(T_world_body)
        self._spans = np.concatenate([self._spans, [_span(transform(T_world_body, body.hull))]])
        self._supports += supports

    def _free(self, body: Body, T_world_body: np.ndarray, reach: float) -> tuple[np.ndarray, Near]:
        lift = max(0, CLEARANCE - transform(T_world_body, body.hull)[:, 2].min())
        for shift in _WAYS_OUT:
            shifted = rigid(translation=shift + np.array([0, 0, lift])) @ T_world_body
            if (near := self._near(body, shifted, reach)) is not None:
                return shifted, near
        raise Rejected("ran into another")

    def _step(
        self, body: Body, T_world_body: np.ndarray, motion: np.ndarray, reach: float
    ) -> tuple[np.ndarray, Near]:
        """Move as far along `motion` as leaves the surfaces uncrossed."""
        for part in motion * np.array([[1], [1 / 2], [1 / 4], [1 / 8]]):
            turn = Rotation.from_rotvec(part[3:] / body.radius).as_matrix()
            moved = rigid(turn @ T_world_body[:3, :3], T_world_body[:3, 3] + part[:3])
            if (near := self._near(body, moved, reach)) is not None:
                return moved, near
        raise Rejected("jammed between others")

    def _near(self, body: Body, T_world_body: np.ndarray, reach: float) -> Near | None:
        """Every contact within reach; None if the body crosses another."""
        hull = transform(T_world_body, body.hull)
        low = hull[hull[:, 2] < reach]
        near = {TABLE: Contacts(low, np.tile([0.0, 0, 1], (len(low), 1)), low[:, 2])}
        start, end = _span(hull)
        overlap = (self._spans[:, 0] < end + reach) & (self._spans[:, 1] > start - reach)
        if neighbours := np.flatnonzero(overlap.all(axis=1)).tolist():
            triangles = _posed(body, T_world_body)
        for i in neighbours:
            if i not in self._surfaces:
                self._surfaces[i] = Surface(_posed(self.bodies[i], self.poses[i]))
            skins = body.skin + self.bodies[i].skin
            if (contacts := self._surfaces[i].contacts(triangles, reach + skins)) is None:
                return None
            near[i] = Contacts(contacts.points, contacts.normals, contacts.gaps - skins)
        return near

    def _check(self, body: Body, T_world_body: np.ndarray, near: Near) -> list[Support]:
        """The body's supports, provided that the pile stands with it."""
        supports = [
            Support(len(self.bodies), by, contacts[touching])
            for by, contacts in near.items()
            if (touching := contacts.gaps < TOUCHING).any()
        ]
        if not any((s.contacts.normals[:, 2] > LEAST_UPWARD).any() for s in supports):
            raise Rejected("hung between steep faces")
        if precarious(body, T_world_body, supports):
            raise Rejected("stopped balanced on an edge")
        centres = [T[:3, 3] for T in (*self.poses, T_world_body)]
        if not stands([*self.bodies, body], centres, self._linked(supports)):
            raise Rejected("would tip or roll what it lay on")
        return supports

    def _linked(self, supports: list[Support]) -> list[Support]:
        """These supports, and those of every body that a chain of contacts joins to them."""
        joined: set[int] = set()
        linked = supports
        while more := {i for s in linked for i in (s.pushed, s.by)} - joined - {TABLE}:
            joined |= more
            linked = [s for s in self._supports + supports if {s.pushed, s.by} & joined]
        return linked


def _span(points: np.ndarray) -> np.ndarray:
    along = _AXES.T @ points.T
    return np.stack([along.min(axis=1), along.max(axis=1)])


def _posed(body: Body, T_world_body: np.ndarray) -> np.ndarray:
    return transform(T_world_body, body.triangles.reshape(-1, 3)).reshape(-1, 3, 3)


def _slack(near: Near) -> Contacts:
    """All the contacts, with their gaps counted from the clearance."""
    points, normals, gaps = zip(
        *((c.points, c.normals, c.gaps) for c in near.values()), strict=True
    )
    return Contacts(np.vstack(points), np.vstack(normals), np.concatenate(gaps) - CLEARANCE)
