"""Where on the table an object stands, given how it rests.

A place is (x, y, turn) in the table's frame, in metres and radians.
"""

from dataclasses import dataclass, replace

import numpy as np

from simgen.evaluate.baseline.surface import Surface
from simgen.evaluate.baseline.view import Table, View
from simgen.geometry import invert, transform

_TURNS = 18
_CELL = 0.3  # radii
_MOST_CELLS = 4000
_CANDIDATES = 4
_SKIRT = 34
_SKIRT_COST = 1.5
_TURN_COST = 1.8
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
# The lattices that close in on a place: their step in radii and in radians, and steps each way.
_LATTICES = ((0.2, 0.18, 2), (0.1, 0.09, 1), (0.05, 0.045, 1), (0.025, 0.02, 1))


@dataclass(frozen=True, eq=False)
class Resting:
    """An object at the height and tilt that it had in the first frame."""

    surface: Surface
    T_place_surface: np.ndarray
    top: float
    skirt: Surface
    """Points in the air round it. They tell a small object from a piece of a large one."""

    @classmethod
    def on(cls, table: Table, surface: Surface, T_camera_surface: np.ndarray) -> "Resting":
        T = invert(table.T_camera_table) @ T_camera_surface
        T[:2, 3] = 0
        points = transform(T, surface.points)
        top, angles = float(points[:, 2].max()), np.arange(_SKIRT) * _GOLDEN_ANGLE
        outwards = np.column_stack([np.cos(angles), np.sin(angles)])
        reach = (points[:, :2] @ outwards.T).max(axis=0) + 0.3 * surface.radius + 2 * table.margin
        ring = np.column_stack([outwards * reach[:, None], np.linspace(0.5, 1, _SKIRT) * top])
        ring, up = transform(invert(T), ring), np.tile(T[2, :3], (_SKIRT, 1))
        return cls(surface, T, top, replace(surface, points=ring, normals=up))

    def fit(
        self, view: View, poses: np.ndarray, slack: float = 0.1, count: int = 800
    ) -> np.ndarray:
        """`Surface.fit`, less the share of the skirt that is not empty."""
        crowded = self.skirt.fit(view, poses, slack, costs=(0.0, 0.0, 0.0))
        return self.surface.fit(view, poses, slack, count) - _SKIRT_COST * crowded

    def poses(self, table: Table, places: np.ndarray) -> np.ndarray:
        """(N, 4, 4) `T_camera_surface` at places (N, 3)."""
        T = np.tile(np.eye(4), (len(places), 1, 1))
        T[:, :2, 3] = places[:, :2]
        T[:, 0, 0] = T[:, 1, 1] = np.cos(places[:, 2])
        T[:, 1, 0] = np.sin(places[:, 2])
        T[:, 0, 1] = -T[:, 1, 0]
        return table.T_camera_table @ T @ self.T_place_surface

    def place(self, table: Table, T_camera_surface: np.ndarray) -> np.ndarray:
        """The place that is nearest to a pose."""
        T = invert(table.T_camera_table) @ T_camera_surface
        R = T[:3, :3] @ self.T_place_surface[:3, :3].T
        return np.append(T[:2, 3], np.arctan2(R[1, 0] - R[0, 1], R[0, 0] + R[1, 1]))


@dataclass(frozen=True, eq=False)
class Search:
    resting: Resting
    view: View
    table: Table
    expected: np.ndarray
    """A place."""
    trust: float
    """How much fit a place must gain to be worth leaving the expected one for."""
    doubt: float
    """From 0 to 1: how poor the depth is, which scales that."""

    def surprise(self, places: np.ndarray) -> np.ndarray:
        """It grows ever more slowly, so that a good fit wins from any distance."""
        steps = difference(places, self.expected)
        shift = np.linalg.norm(steps[..., :2], axis=-1) / self.resting.surface.radius
        # Less scaled, since a round object's fit varies with its samples even on exact depth.
        turn = _TURN_COST * self.doubt**0.5 * np.log1p(np.abs(steps[..., 2]) / 0.2)
        return self.trust * (self.doubt * np.log1p(shift**2) + turn)

    def near(self, place: np.ndarray) -> np.ndarray:
        """The best place within half a radius and 30° of this one."""
        for shift, turn, reach in _LATTICES:
            lattice = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach
            step = shift * self.resting.surface.radius
            places = place + lattice * (step, step, turn)
            place = places[self._merits(places, max(shift, 0.1), 800 // reach).argmax()]
        return place

    def anywhere(self) -> list[np.ndarray]:
        """A few distinct places, the best of all those where something stands."""
        cells = self._cells()
        turns = self.expected[2] + np.arange(_TURNS) * 2 * np.pi / _TURNS
        places = np.column_stack([cells.repeat(_TURNS, axis=0), np.tile(turns, len(cells))])
        merits = self._merits(places, 0.25, 64)
        found: list[np.ndarray] = []
        while len(places) and len(found) < _CANDIDATES:
            best = places[merits.argmax()]
            found.append(self.near(best))
            steps = difference(places, best)
            apart = np.linalg.norm(steps[:, :2], axis=1) > 0.7 * self.resting.surface.radius
            apart |= np.abs(steps[:, 2]) > 0.8
            places, merits = places[apart], merits[apart]
        return found

    def _merits(self, places: np.ndarray, slack: float, count: int) -> np.ndarray:
        poses = self.resting.poses(self.table, places)
        return self.resting.fit(self.view, poses, slack, count) - self.surprise(places)

    def _cells(self) -> np.ndarray:
        """(N, 2) grid points at or beside what is raised, since a ring's middle is empty."""
        points, top = self.view.raised_on_table, self.resting.top
        size = _CELL * self.resting.surface.radius
        points = points[(points[:, 2] > 0.4 * top) & (points[:, 2] < top + self.table.margin)]
        cells = np.unique((points[:, :2] / size).round() @ (1, 1j))
        around = np.add.outer(np.arange(-2, 3), 1j * np.arange(-2, 3)).ravel()
        cells = np.unique(np.add.outer(cells, around[abs(around) < 2.1])) * size
        cells = cells[np.argsort(abs(cells - complex(*self.expected[:2])), stable=True)]
        return np.column_stack([cells.real, cells.imag])[:_MOST_CELLS]


def difference(places: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """With the turn taken the short way round."""
    steps = places - origin
    steps[..., 2] = (steps[..., 2] + np.pi) % (2 * np.pi) - np.pi
    return steps
