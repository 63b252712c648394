"""A model with its mass: what the physics knows of a part."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import trimesh

from simgen.assets.collision import Pieces, convex_pieces, patched_mesh
from simgen.assets.model import Model
from simgen.geometry import invert, rigid, transform
from simgen.scene.contact_mesh import contact_mesh


@dataclass(frozen=True, eq=False)
class Body:
    """A rigid body. Its own frame is at the centre of mass, along the principal axes."""

    name: str
    mass: float
    """kg"""
    inertia: np.ndarray
    """(3,) principal moments, kg m²."""
    T_body_object: np.ndarray
    triangles: np.ndarray
    """(F, 3, 3) on which it touches others, in the body frame like all below."""
    skin: float
    """How far from those triangles the rendered mesh may lie: 0 unless it is very fine."""
    hull: np.ndarray
    """(N, 3) vertices of the rendered mesh's convex hull."""
    pieces: Pieces
    radius: float
    """The distance from the centre of mass to the farthest vertex."""


_MOST_AT_ONCE = 4  # each holds several copies of its mesh
_of_unit_density: WeakKeyDictionary[Model, Body] = WeakKeyDictionary()


def make_body(model: Model, density: float) -> Body:
    """The model as a uniform solid: of its own mass if it has one, or else of this many kg/m³."""
    if model not in _of_unit_density:
        _of_unit_density[model] = _solid(model)
    body = _of_unit_density[model]
    if model.mass:
        density = model.mass / body.mass
    return replace(body, mass=body.mass * density, inertia=body.inertia * density)


def prepare_bodies(models: Iterable[Model]) -> None:
    """Do the slow part of `make_body` for several at once: a new collision shape takes one core."""
    new = [model for model in dict.fromkeys(models) if model not in _of_unit_density]
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_AT_ONCE)) as pool:
        _of_unit_density.update(zip(new, pool.map(_solid, new), strict=True))


def _solid(model: Model) -> Body:
    """A mesh that cannot be closed has no volume of its own, and is weighed by its pieces."""
    pieces = [piece.astype(float) for piece in convex_pieces(model)]
    mesh = patched_mesh(model)
    surface = mesh.triangles
    if not _encloses_a_volume(mesh):
        surface = np.vstack([trimesh.convex.convex_hull(piece).triangles for piece in pieces])
    solid = trimesh.triangles.mass_properties(surface, density=1.0)
    moments, axes = np.linalg.eigh(np.asarray(solid.inertia))
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    T_body_object = invert(rigid(axes, solid.center_mass))
    hull = transform(T_body_object, model.hull)
    triangles, skin = contact_mesh(model)
    return Body(
        name=model.name,
        mass=float(solid.mass),
        inertia=moments,
        T_body_object=T_body_object,
        triangles=transform(T_body_object, triangles.reshape(-1, 3)).reshape(-1, 3, 3),
        skin=skin,
        hull=hull,
        pieces=tuple(transform(T_body_object, piece) for piece in pieces),
        radius=float(np.linalg.norm(hull, axis=1).max()),
    )


def _encloses_a_volume(mesh: trimesh.Trimesh) -> bool:
    """Whether every edge is run as often each way. Unlike "watertight", bodies may share edges."""
    forth, back = (np.sort(mesh.edges @ key) for key in ([2**32, 1], [1, 2**32]))
    return np.array_equal(forth, back) and mesh.volume > 0
