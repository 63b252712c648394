"""The table from above, as a grid: where to let a part go, and how much of each still shows."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from simgen.geometry import rigid, transform
from simgen.scene.body import Body

CELLS = 100
"""From the centre to the edge."""
LEAST_SHOWN = 0.5
"""The share of each outline that must stay in sight from above."""


class Plan:
    """The outlines of the parts placed so far, on a disc about the origin."""

    def __init__(self, bodies: Sequence[Body], work_radius: float) -> None:
        # A disc no wider than these bodies could need, for finer cells.
        ample = 2.5 * float(np.linalg.norm([body.radius for body in bodies])) + 0.02
        self._cell = min(work_radius, ample) / CELLS
        self._distance = np.hypot(*np.mgrid[-CELLS : CELLS + 1, -CELLS : CELLS + 1])
        self._uppermost = np.full(self._distance.shape, -1)
        self._levels = np.zeros(self._distance.shape)
        self._heights = np.zeros(self._distance.shape)
        self._areas: list[int] = []

    def spot(self, body: Body, rotation: np.ndarray, gap: float, overlap: float) -> np.ndarray:
        """The (x, y) nearest the origin for a body's centre.

        There, its outline widened by `gap` lies inside the disc, and at most the share `overlap`
        of it is over other parts. Where no place is so free, the freest is given.
        """
        half = int(np.ceil((body.radius + gap) / self._cell))
        outline = self._outline(body, rigid(rotation), half)
        wide = cv2.distanceTransform(1 - outline, cv2.DIST_L2, 5) <= gap / self._cell
        outside = _count(np.pad(self._distance > CELLS, half, constant_values=True), outline)
        covered = _count(np.pad(self._heights > 0, half), wide)
        excess = np.maximum(covered - np.floor(overlap * wide.sum()), 0)
        best = np.lexsort([self._distance.ravel(), excess.ravel(), outside.ravel()])[0]
        row, column = np.unravel_index(best, self._distance.shape)
        return (np.array([column, row]) - CELLS) * self._cell

    def highest_under(self, body: Body, T_world_body: np.ndarray) -> float:
        """The top of the tallest part under or just beside the body's outline."""
        outline = cv2.dilate(self._outline(body, T_world_body), np.ones((3, 3), np.uint8))
        return float(self._heights[outline > 0].max(initial=0))

    def buries(self, body: Body, T_world_body: np.ndarray) -> bool:
        """Whether a body here would leave too little of any part, or itself, in sight."""
        levels = self._paint(body.pieces, T_world_body)
        uppermost = np.where(levels > self._levels, len(self._areas), self._uppermost)
        areas = np.array([*self._areas, np.count_nonzero(levels)])
        shown = np.bincount(uppermost[uppermost >= 0], minlength=len(areas))
        return bool((shown < LEAST_SHOWN * areas).any())

    def add(self, body: Body, T_world_body: np.ndarray) -> None:
        levels = self._paint(body.pieces, T_world_body)
        self._uppermost[levels > self._levels] = len(self._areas)
        self._levels = np.maximum(self._levels, levels)
        self._areas.append(int(np.count_nonzero(levels)))
        # Bores count as taken: nothing is aimed down one, where it would hardly show.
        top = transform(T_world_body, body.hull)[:, 2].max()
        self._heights = np.maximum(self._heights, top * self._outline(body, T_world_body))

    def _outline(self, body: Body, T_world_body: np.ndarray, half: int = CELLS) -> np.ndarray:
        """A mask of the body's convex hull from above."""
        raised = rigid(translation=(0, 0, body.radius)) @ T_world_body
        return (self._paint([body.hull], raised, half) > 0).astype(np.uint8)

    def _paint(
        self, pieces: Iterable[np.ndarray], T_world_body: np.ndarray, half: int = CELLS
    ) -> np.ndarray:
        """The mean height of the topmost convex piece, or 0, `half` cells round the origin."""
        levels = np.zeros((2 * half + 1, 2 * half + 1))
        posed = (transform(T_world_body, piece) for piece in pieces)
        for points in sorted(posed, key=lambda points: points[:, 2].mean()):
            cells = (np.rint(points[:, :2] / self._cell) + half).astype(np.int32)
            cv2.fillConvexPoly(levels, cv2.convexHull(cells), (points[:, 2].mean(),))
        return levels


def _count(marked: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """How many marked cells lie under the mask, for each place of it."""
    return np.rint(cv2.matchTemplate(marked.astype(np.uint8), mask.astype(np.uint8), cv2.TM_CCORR))
