"""A rigid object's shape, as every later stage sees it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist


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
    def hull(self) -> np.ndarray:
        """(N, 3) vertices of the convex hull."""
        return self.vertices[ConvexHull(self.vertices).vertices]

    @cached_property
    def diameter(self) -> float:
        """The largest distance between two vertices."""
        blocks = np.array_split(self.hull, len(self.hull) // 1000 + 1)
        return max(float(cdist(block, self.hull).max()) for block in blocks)

    @cached_property
    def digest(self) -> str:
        """Names this exact mesh, for caches and manifests."""
        return hashlib.sha256(self.vertices.tobytes() + self.faces.tobytes()).hexdigest()
