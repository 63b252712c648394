"""Where a surface's axes of symmetry can lie, from moments that no tessellation changes."""

from functools import cached_property

import numpy as np
import trimesh
from scipy.optimize import minimize
from scipy.special import roots_sh_jacobi, roots_sh_legendre

from simgen.assets.model import Model

# Second moments closer than this share of the largest give an axis that faceting can tilt.
_DISTINCT = 0.1
_BLOCK = 100_000


class Moments:
    """Of a model's surface, about its centroid."""

    def __init__(self, model: Model) -> None:
        corners = model.vertices[model.faces]
        areas = trimesh.triangles.area(corners)
        self._shares = areas / areas.sum()
        self.centroid = self._shares @ corners.mean(axis=1)
        self._corners = corners - self.centroid
        # Exact for a triangle: a twelfth of the corners' squares and of the square of their sum.
        points = (*self._corners.transpose(1, 0, 2), self._corners.sum(axis=1))
        second = sum((p.T * self._shares) @ p for p in points) / 12
        self._spreads, vectors = np.linalg.eigh(second)
        self.principal_axes = vectors.T

    @property
    def distinct_axis(self) -> np.ndarray | None:
        """The principal axis whose moment stands furthest from the others, unless all are alike."""
        below, above = np.diff(self._spreads) / self._spreads[2]
        if max(below, above) < _DISTINCT:
            return None
        return self.principal_axes[0 if below > above else 2]

    def extreme_axes(self, degree: int) -> list[np.ndarray]:
        """The two axes along which the moment of this degree peaks highest, and dips lowest.

        Each is (2, 3), or (1, 3) if both searches end on one axis.
        """
        tensor = self._tensor(degree)
        directions = trimesh.creation.icosphere(3).vertices.view(np.ndarray)
        values = _along(tensor, directions, degree)
        tensor = tensor / max(np.ptp(values), 1e-9 * np.abs(values).max(), 1e-300)
        found = []
        for sign in (-1, 1) if degree % 2 == 0 else (-1,):
            starts = directions[np.argsort(sign * values, stable=True)]
            first = _descend(sign * tensor, starts[0], degree)
            # A regular solid's like axes are 63° apart at least.
            second = _descend(sign * tensor, starts[np.abs(starts @ first) < 0.7][0], degree)
            found.append(np.array([first, second] if abs(first @ second) < 0.99 else [first]))
        return found

    def _tensor(self, degree: int) -> np.ndarray:
        """The mean outer power of the surface's points, as a matrix."""
        points, weights = self._quadrature
        half = degree // 2
        return sum(
            (_power(points[i : i + _BLOCK], half).T * weights[i : i + _BLOCK])
            @ _power(points[i : i + _BLOCK], degree - half)
            for i in range(0, len(points), _BLOCK)
        ) / self._spreads.sum() ** (degree / 2)

    @cached_property
    def _quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and weights, exact to degree 7 on large triangles; a small one has its centre."""
        (u, u_weights), (v, v_weights) = roots_sh_jacobi(4, 2, 2), roots_sh_legendre(4)
        mix = np.stack(np.broadcast_arrays(1 - u[:, None], np.outer(u, v), np.outer(u, 1 - v)), -1)
        weights = 2 * np.outer(u_weights, v_weights).ravel()
        large = np.ptp(self._corners, axis=1).max(axis=1) > np.sqrt(self._spreads.sum()) / 50
        inside = (mix.reshape(-1, 3) @ self._corners[large]).reshape(-1, 3)
        return (
            np.concatenate([inside, self._corners[~large].mean(axis=1)]),
            np.concatenate([np.outer(self._shares[large], weights).ravel(), self._shares[~large]]),
        )


def _power(vectors: np.ndarray, degree: int) -> np.ndarray:
    """(N, 3**degree) outer powers."""
    power = vectors
    for _ in range(degree - 1):
        power = (power[:, :, None] * vectors[:, None, :]).reshape(len(vectors), -1)
    return power


def _along(tensor: np.ndarray, directions: np.ndarray, degree: int) -> np.ndarray:
    half = degree // 2
    return ((_power(directions, half) @ tensor) * _power(directions, degree - half)).sum(axis=1)


def _descend(tensor: np.ndarray, start: np.ndarray, degree: int) -> np.ndarray:
    """The direction near `start` along which the moment is least."""
    rows = tensor.reshape(3, -1)

    def moment_and_slope(vector: np.ndarray) -> tuple[float, np.ndarray]:
        length = np.linalg.norm(vector)
        unit = vector / length
        pull = rows @ _power(unit[None], degree - 1)[0]
        return pull @ unit, degree * (pull - unit * (pull @ unit)) / length

    best = minimize(moment_and_slope, start, jac=True, options={"gtol": 1e-8, "maxiter": 50}).x
    return best / np.linalg.norm(best)
