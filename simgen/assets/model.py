"""A rigid object's shape, as every later stage sees it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, KDTree

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Texture:
    """A model's own colours. Vertex and face colours are held in this form too."""

    image: np.ndarray
    """(H, W, 3) uint8 sRGB, blended bilinearly."""
    corner_uv: np.ndarray
    """(F, 3, 2) float32 from 0 to 1: across the image from its left edge, and down from its top."""


@dataclass(frozen=True, eq=False)
class Symmetries:
    """Rigid motions that leave a model looking the same, as BOP lists them, but in metres."""

    discrete: tuple[np.ndarray, ...] = ()
    """4×4 each, without the identity."""
    continuous: tuple[tuple[np.ndarray, np.ndarray], ...] = ()
    """Each a unit axis and a point on it."""


@dataclass(frozen=True, eq=False)
class Model:
    """A triangle mesh in its model frame: the file's axes, metres, origin at the box centre."""

    name: str
    vertices: np.ndarray
    """(V, 3) float64. A vertex on a sharp edge appears once for each of its normals."""
    faces: np.ndarray
    """(F, 3) int32, anticlockwise from outside."""
    normals: np.ndarray
    """(V, 3) float64, unit length."""
    T_model_file: np.ndarray
    """Takes the source file's points, once in metres, to the model frame."""
    family: str | None = None
    """Parts of one family have similar shapes."""
    metal: str | None = None
    finish: str | None = None
    """What the part is made of and how it was machined, where its catalogue says."""
    texture: Texture | None = None
    mass: float | None = None
    """In kg, where it has been weighed."""
    file_unit: float = 1.0
    """Metres to one of the source file's units."""
    ycb_id: int | None = None
    """From 1 to 21, as in YCB-Video and BOP, if it is one of those objects."""
    stated_symmetries: Symmetries | None = None
    """Published with the model. They take the place of any found from the mesh."""

    @cached_property
    def convex_hull(self) -> ConvexHull:
        return ConvexHull(self.vertices)

    @cached_property
    def hull(self) -> np.ndarray:
        """(N, 3) vertices of the convex hull."""
        return self.vertices[self.convex_hull.vertices]

    @cached_property
    def diameter(self) -> float:
        """The largest distance between two vertices."""
        points = self.hull[np.argsort(-np.linalg.norm(self.hull, axis=1), kind="stable")]
        best = np.linalg.norm(points - points[0], axis=1).max()
        # Lifted like this, the point farthest from p is the one nearest to (-p, 0), which a tree
        # finds without trying every pair. Their distance squared is top + 2|p|² - |p - q|².
        squares = (points**2).sum(axis=1)
        top = 2 * squares.max()
        lifted = np.column_stack([points, np.sqrt(top - 2 * squares)])
        tree = KDTree(lifted, compact_nodes=False)  # up to 40 times faster for these far queries
        # From the outermost inwards, until no two of the rest can beat the best pair so far.
        for start in range(0, len(points), _BLOCK):
            if 4 * squares[start] < best**2 * (1 - 1e-9):
                break
            block = points[start : start + _BLOCK]
            bound = np.sqrt((top + 2 * squares[start]) * (1 + 1e-9) - best**2)
            _, far = tree.query(np.pad(-block, ((0, 0), (0, 1))), distance_upper_bound=bound)
            found = far < len(points)
            best = np.linalg.norm(block[found] - points[far[found]], axis=1).max(initial=best)
        return float(best)

    @cached_property
    def digest(self) -> str:
        """Names this exact mesh, for caches and manifests."""
        return hashlib.sha256(self.vertices.tobytes() + self.faces.tobytes()).hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """Names the mesh together with its texture and stated symmetries."""
        arrays = [self.texture.image, self.texture.corner_uv] if self.texture else []
        if stated := self.stated_symmetries:
            arrays += [*stated.discrete, *map(np.array, stated.continuous)]
        parts = [self.digest.encode(), *(array.tobytes() for array in arrays)]
        return hashlib.sha256(b"".join(parts)).hexdigest()
