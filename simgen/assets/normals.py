"""Shading normals for a mesh that comes without the surface that it was made from."""

import numpy as np
import trimesh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Above a 16-sided cylinder's 22.5°, and below the 30° of a nut's chamfer.
SHARP_ANGLE = np.radians(25)
# Allows for coordinates that were stored as 32-bit floats.
COPLANAR_ANGLE = np.radians(0.05)
# The facets of a curved face are alike in area; a flat face dwarfs those of a fillet beside it.
FLAT_AREA_RATIO = 4


def corner_normals(mesh: trimesh.Trimesh) -> np.ndarray:
    """(F, 3, 3) unit normals at the corners of a welded mesh's triangles.

    They are smooth on curved faces, exactly constant on flat ones, and split at sharp edges.
    """
    smooth = mesh.face_adjacency_angles < SHARP_ANGLE
    facet_normals, flat = _facets(mesh, smooth)
    # A fillet takes the normal of the flat face that it runs into.
    weights = mesh.face_angles * np.where(flat, 1e6, 1)[:, None]
    fans = _fans(mesh, smooth)
    normals = _mean_directions((weights[..., None] * facet_normals[:, None]).reshape(-1, 3), fans)
    return np.where(flat[:, None, None], facet_normals[:, None], normals.reshape(-1, 3, 3))


def _facets(mesh: trimesh.Trimesh, smooth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each triangle, the normal of its coplanar patch and whether that is a flat face."""
    coplanar = mesh.face_adjacency_angles < COPLANAR_ANGLE
    facets = components(mesh.face_adjacency[coplanar], len(mesh.faces))
    areas = np.bincount(facets, mesh.area_faces)
    pairs = facets[mesh.face_adjacency[smooth]]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    largest_neighbour = np.zeros_like(areas)
    np.maximum.at(largest_neighbour, pairs, areas[pairs[:, ::-1]])
    flat = areas > FLAT_AREA_RATIO * largest_neighbour
    return _mean_directions(mesh.triangles_cross, facets), flat[facets]


def _fans(mesh: trimesh.Trimesh, smooth: np.ndarray) -> np.ndarray:
    """(3F,) labels that join the corners round a vertex, up to its sharp edges."""
    pairs = mesh.face_adjacency[smooth]
    links = [
        3 * pairs + (mesh.faces[pairs] == end[:, None, None]).argmax(axis=2)
        for end in mesh.face_adjacency_edges[smooth].T
    ]
    return components(np.concatenate(links), mesh.faces.size)


def components(links: np.ndarray, count: int) -> np.ndarray:
    """Labels for `count` items, which (N, 2) links join."""
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _mean_directions(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each vector replaced by the direction of the sum of those that share its label."""
    sums = np.stack([np.bincount(labels, column) for column in vectors.T], axis=1)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True))[labels]
