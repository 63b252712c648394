"""Tells whether a rotation carries a model's surface onto itself."""

import igl
import numpy as np
import trimesh
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from simgen.assets.model import Model, Texture

TOLERANCE = 0.001
"""How far a turned point may lie from the surface, as a share of the model's size."""
# Real models are this careless: the bore of FreeCAD's library's M10 nut is 0.04 mm off centre.
LEAST_TOLERANCE = 1e-4
"""In metres, unless that is more than `MOST_TOLERANCE` of the size."""
MOST_TOLERANCE = 0.005
MOST_FACETING = 0.013
"""The most that is allowed on top for flat facets on a curved face: a 16-sided disc's."""
COLOUR_TOLERANCE = 24
"""In 8-bit sRGB levels."""
_EVEN_POINTS = 4000
_FEATURE_CELLS = 100
_COLOUR_POINTS = 24_000


class Surface:
    """Points that cover a model, and the test of where rotations about `centre` take them.

    Points are named by their index. They are in random order, so any first few are a fair sample.
    """

    def __init__(self, model: Model, centroid: np.ndarray) -> None:
        self._radius = float(np.linalg.norm(model.vertices - centroid, axis=1).max())
        size = 2 * self._radius
        allowed = float(np.clip(LEAST_TOLERANCE, TOLERANCE * size, MOST_TOLERANCE * size))
        self.tolerance = allowed + min(_faceting(model), MOST_FACETING * size)
        self.fine_angle = allowed / size
        """A step of a flip's axis so small that no flip which fits lies between two."""
        self.centre = np.where(np.abs(centroid) < allowed / 20, 0.0, centroid)
        self._vertices, self._faces = model.vertices - self.centre, model.faces.astype(np.int64)
        self._tree = igl.AABB()
        self._tree.init(self._vertices, self._faces)

        rng = np.random.default_rng(0)
        corners = self._vertices[self._faces]
        faces, mix = _even_points(
            corners, _EVEN_POINTS if model.texture is None else _COLOUR_POINTS, rng
        )
        # A small hole has little area but triangles of its own, and a misfit is often greatest at
        # a vertex. So add one of each from every cell of a grid.
        middles = _one_to_a_cell(corners.mean(axis=1) / size)
        tips, corner = np.divmod(_one_to_a_cell(corners.reshape(-1, 3) / size), 3)
        order = rng.permutation(len(faces) + len(middles) + len(tips))
        faces = np.concatenate([faces, middles, tips])[order]
        mix = np.concatenate([mix, np.full((len(middles), 3), 1 / 3), np.eye(3)[corner]])
        mix = mix[order, None]
        self._points = (mix @ corners[faces])[:, 0]
        self._choices = rng.integers(2**31, size=len(faces))
        self._colours = None
        if model.texture is not None:
            normals = (mix @ model.normals[model.faces[faces]])[:, 0]
            colours = _colours_at(model.texture, faces, mix)
            self._colours = _Colours(self._points / size, normals, colours)

    def tidy_axis(self, axis: np.ndarray) -> np.ndarray:
        """The axis with a positive largest part, and without parts that are only faceting's."""
        axis = np.where(np.abs(axis) * self._radius < self.tolerance / 10, 0.0, axis)
        return axis / np.linalg.norm(axis) * np.sign(axis[np.abs(axis).argmax()]) + 0.0

    def misfit(self, points: np.ndarray | int, rotations: np.ndarray) -> np.ndarray:
        """How far each point lands from its like, in tolerances. The arguments broadcast."""
        moved = (rotations @ self._points[points, :, None])[..., 0]
        if len(moved) == 0:
            return np.zeros(0)
        squares, _, _ = self._tree.squared_distance(self._vertices, self._faces, moved)
        misfit = np.sqrt(squares) / self.tolerance
        if self._colours is None:
            return misfit
        return np.maximum(misfit, self._colours.misfit(points, rotations))

    def first_misfit(self, rotations: np.ndarray, among: int | None = None) -> int | None:
        """A point that one of the rotations takes off the surface, or None if they all fit.

        Each point tries one of them. That is enough for a group, or a coset of one, since a
        feature that breaks it does so under at least half of the rotations.
        """
        everything = np.arange(len(self._points))[:among]
        for points in np.split(everything, [64, 512, 4096]):
            misfit = self._misfit_under_one(points, rotations)
            if misfit.max(initial=0) > 1:
                return int(points[misfit.argmax()])
        return None

    def worst_points(self, rotations: np.ndarray, count: int, among: int = 2048) -> np.ndarray:
        """Points that the rotations take furthest off; one of them misfits, if any point does."""
        misfit = self._misfit_under_one(np.arange(among), rotations)
        worst = np.argsort(-misfit, stable=True)[:count]
        if misfit.max() <= 1 and (point := self.first_misfit(rotations)) is not None:
            worst[0] = point
        return worst

    def _misfit_under_one(self, points: np.ndarray, rotations: np.ndarray) -> np.ndarray:
        return self.misfit(points, rotations[self._choices[points] % len(rotations)])


class _Colours:
    """Compares a point's colour with the range of colours round where it lands.

    The range forgives edges that fall on other texels, and fine grain.
    """

    def __init__(self, points: np.ndarray, normals: np.ndarray, colours: np.ndarray) -> None:
        # With the normal in the key, the two sides of a thin wall are not neighbours.
        self._keys = np.stack([points, 0.03 * normals], axis=1)
        self._tree = KDTree(self._keys.reshape(-1, 6))
        near = colours[self._tree.query(self._tree.data, k=40)[1]]
        self._own = np.median(near[:, :9], axis=1)
        self._least, self._most = near.min(axis=1), near.max(axis=1)

    def misfit(self, points: np.ndarray | int, rotations: np.ndarray) -> np.ndarray:
        moved = self._keys[points] @ rotations.transpose(0, 2, 1)
        _, there = self._tree.query(moved.reshape(-1, 6))
        own = self._own[points]
        beyond = np.maximum(self._least[there] - own, own - self._most[there])
        return beyond.max(axis=1) / COLOUR_TOLERANCE


def _faceting(model: Model) -> float:
    """How far the triangles can stand from the curved faces that they were made from.

    A shallow crease inflates either estimate, but seldom both. An arc stands a quarter of what
    they give above its chord, and a dome a third above its triangle.
    """
    return min(_greatest_lean(model), _greatest_fold(model)) / 3


def _greatest_lean(model: Model) -> float:
    """Of an edge along the normals at its ends. An arc leans at both; a cone only at its tip."""
    most = 0.0
    for start, end in zip(model.faces.T, np.roll(model.faces.T, 1, axis=0), strict=True):
        edges = model.vertices[end] - model.vertices[start]
        leans = [np.abs(np.einsum("ij,ij->i", edges, model.normals[at])) for at in (start, end)]
        most = max(most, float(np.minimum(*leans).max()))
    return most


def _greatest_fold(model: Model) -> float:
    """Half the height of one triangle over its neighbour's plane, for the narrower of the two.

    Triangles that meet at a sharp edge share no vertices, and so are not neighbours.
    """
    faces = model.faces.astype(np.int64)
    neighbours, their_edges = igl.triangle_triangle_adjacency(faces)
    normals = igl.per_face_normals(model.vertices, faces, np.zeros(3))
    heights = np.zeros(faces.shape)
    for edge in range(3):
        outwards = model.vertices[faces[:, edge - 1]] - model.vertices[faces[:, edge]]
        heights[:, edge] = np.abs(np.einsum("ij,ij->i", outwards, normals[neighbours[:, edge]]))
    lesser = np.minimum(heights, heights[neighbours, their_edges])
    return float(lesser[neighbours >= 0].max(initial=0)) / 2


def _one_to_a_cell(points: np.ndarray) -> np.ndarray:
    """Indices of points, which lie within half a unit of the origin."""
    cells = np.floor(points * _FEATURE_CELLS).astype(np.int64)
    return np.unique(cells @ (2 * _FEATURE_CELLS) ** np.arange(3), return_index=True)[1]


def _even_points(
    corners: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The faces and barycentric weights of points spread by area."""
    reached = np.cumsum(trimesh.triangles.area(corners))
    faces = np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])
    return faces, rng.dirichlet(np.ones(3), count)


def _colours_at(texture: Texture, faces: np.ndarray, mix: np.ndarray) -> np.ndarray:
    uv = (mix @ texture.corner_uv[faces])[:, 0]
    texels = (uv[:, ::-1] * texture.image.shape[:2] - 0.5).T
    channels = texture.image.transpose(2, 0, 1)
    return np.column_stack(
        [map_coordinates(c, texels, np.float32, order=1, mode="grid-wrap") for c in channels]
    )
