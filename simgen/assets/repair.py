"""From loose triangles to a surface: welded, with each face once and all facing outwards.

trimesh's own repairs walk the faces in Python, which takes minutes for a large mesh.
"""

import numpy as np
from scipy.spatial import KDTree

from simgen.assets.normals import components

# Points nearer than this share of the mesh's size are one point.
WELD_SHARE = 1e-6
# Of the shells that face inwards, this many of the largest are tested for being cavities.
CAVITIES_TESTED = 8


def weld(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points (V, 3) of triangles (F, 3, 3), and the faces (F, 3) that index them."""
    points = corners.reshape(-1, 3)
    low = points.min(axis=0)
    reach = WELD_SHARE * (points.max(axis=0) - low).max() or 1.0
    cells = np.round((points - low) * (2 / reach)).astype(np.int64)
    keys = cells @ (1 << 42, 1 << 21, 1)
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    # Near points may still lie on the two sides of a cell's wall.
    pairs = KDTree(points[first], balanced_tree=False).query_pairs(reach, output_type="ndarray")
    labels = components(pairs, len(first))
    return points[first[np.unique(labels, return_index=True)[1]]], labels[index].reshape(-1, 3)


def crosses(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3) each face's normal times twice its area."""
    first = vertices[faces[:, 0]]
    return np.cross(vertices[faces[:, 1]] - first, vertices[faces[:, 2]] - first)


def mend(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the faces to keep, and which of those to turn over."""
    kept, two_sided = _distinct(faces)
    faces, vertices = faces[kept], vertices - vertices.mean(axis=0)
    pairs, agree, sharers = _neighbours(faces)
    flipped, shells = _consistent(pairs, agree, len(faces))
    normals = crosses(vertices, faces)
    areas = np.linalg.norm(normals, axis=1)
    shell_areas = np.bincount(shells, areas)
    # Most of a shell is taken to be the right way round already.
    flipped ^= (np.bincount(shells, areas * flipped) > shell_areas / 2)[shells]
    normals[flipped] *= -1

    def any_face(has: np.ndarray) -> np.ndarray:
        return np.bincount(shells, has) > 0

    # Where two bodies touch, each has the wall between them, and that is no part of the surface.
    spans = np.linalg.norm([np.bincount(shells, axis) for axis in normals.T], axis=0)
    walls = (
        ~any_face(~two_sided) & ~any_face((sharers == 1).any(axis=1)) & (spans > shell_areas / 2)
    )
    outer = ~walls[shells] | walls.all()
    volumes = np.bincount(shells, outer * np.einsum("ij,ij->i", normals, vertices[faces[:, 0]]))
    if volumes.sum() < 0:
        flipped, volumes = ~flipped, -volumes
    inverted = ~any_face((sharers != 2).any(axis=1)) & (volumes < 0)
    for shell in np.argsort(np.where(inverted, volumes, 0))[: min(inverted.sum(), CAVITIES_TESTED)]:
        others, own = (volumes > 0)[shells], faces[shells == shell].ravel()
        around, signs = vertices[faces[others]], np.where(flipped[others], -1, 1)
        extremes = vertices[own[[vertices[own].argmin(axis=0)[0], vertices[own].argmax(axis=0)[2]]]]
        inverted[shell] = any(_solid_angles(around - p) @ signs < 3 * np.pi for p in extremes)
    return kept[outer], (flipped ^ inverted[shells])[outer]


def covered(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh with each hole covered by a fan of triangles from the middle of its rim."""
    face, side = np.nonzero(_neighbours(faces)[2] == 1)
    rim = np.column_stack([faces[face, (side + 1) % 3], faces[face, side]])
    hole = np.unique(components(rim, len(vertices))[rim[:, 0]], return_inverse=True)[1]
    sums = np.column_stack([np.bincount(hole, axis) for axis in vertices[rim[:, 0]].T])
    middles, fans = sums / np.bincount(hole)[:, None], np.column_stack([rim, len(vertices) + hole])
    return np.vstack([vertices, middles]), np.vstack([faces, fans])


def _distinct(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first face on each three distinct points, and whether another there faces away."""
    rising = (faces < np.roll(faces, -1, axis=1)).sum(axis=1) == 2
    a, b, c = np.sort(faces, axis=1).astype(np.int64).T
    edge = np.unique(a << 32 | b, return_inverse=True)[1]
    _, first, group = np.unique(edge << 32 | c, return_index=True, return_inverse=True)
    two_sided = np.bincount(group, rising != rising[first][group]) > 0
    kept = np.sort(first[((a != b) & (b != c))[first]])
    return kept, two_sided[group[kept]]


def _neighbours(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The faces (N, 2) at each edge that just two share, whether their windings agree, and (F, 3)
    how many faces share each edge."""
    start, end = faces.ravel().astype(np.int64), np.roll(faces, -1, axis=1).ravel().astype(np.int64)
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    counts = np.diff(firsts, append=len(keys))
    sharers = np.empty(len(keys), int)
    sharers[order] = np.repeat(counts, counts)
    sides = order[firsts[counts == 2, None] + (0, 1)]
    return sides // 3, start[sides[:, 0]] != start[sides[:, 1]], sharers.reshape(-1, 3)


def _consistent(pairs: np.ndarray, agree: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Which faces to turn so that neighbours agree, and the number of each face's shell."""
    # Each face has two sides. Joining those that continue each other gives a shell's two sides.
    fronts = 2 * pairs + np.column_stack([np.zeros_like(agree), ~agree])
    sides = components(np.concatenate([fronts, fronts ^ 1]), 2 * count).reshape(-1, 2)
    return sides[:, 0] > sides[:, 1], np.unique(sides.min(axis=1), return_inverse=True)[1]


def _solid_angles(triangles: np.ndarray) -> np.ndarray:
    """As seen from the origin (Van Oosterom and Strackee). A solid round it sums to 4π."""
    rays = triangles / np.maximum(np.linalg.norm(triangles, axis=2, keepdims=True), 1e-300)
    a, b, c = rays.swapaxes(0, 1)
    return 2 * np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
