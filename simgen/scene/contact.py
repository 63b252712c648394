"""Where two triangle meshes come near each other, exactly.

Surfaces are compared triangle by triangle, so they need not be closed or connected.
"""

from dataclasses import dataclass

import numba
import numpy as np

Point = tuple[float, float, float]
Triangle = tuple[Point, Point, Point]


@dataclass(frozen=True)
class Contacts:
    """Points of one body that are near another, in the world frame."""

    points: np.ndarray
    """(N, 3)"""
    normals: np.ndarray
    """(N, 3) unit vectors along which the other body would push."""
    gaps: np.ndarray
    """(N,) distances."""

    def __getitem__(self, which: np.ndarray) -> "Contacts":
        return Contacts(self.points[which], self.normals[which], self.gaps[which])


class Surface:
    """Triangles (F, 3, 3) that no longer move, in a balanced tree of boxes.

    Node i has children 2i and 2i + 1; the second half of the nodes are the triangles.
    """

    def __init__(self, triangles: np.ndarray) -> None:
        depth = (len(triangles) - 1).bit_length()
        centres = triangles.mean(axis=1)
        # Spare leaves repeat triangles, which only repeats their contacts.
        order = np.arange(2**depth) % len(triangles)
        for level in range(depth):
            groups = centres[order].reshape(2**level, -1, 3)
            widest = np.ptp(groups, axis=1).argmax(axis=1)
            along = groups[np.arange(2**level), :, widest].argsort(axis=1, kind="stable")
            order = np.take_along_axis(order.reshape(along.shape), along, axis=1).ravel()
        self.triangles = triangles[order]
        self.low = np.zeros((2 * len(order), 3))
        self.high = self.low.copy()
        low, high = self.triangles.min(axis=1), self.triangles.max(axis=1)
        for level in range(depth + 1):
            nodes = slice(2**level, 2 ** (level + 1))
            self.low[nodes] = low.reshape(2**level, -1, 3).min(axis=1)
            self.high[nodes] = high.reshape(2**level, -1, 3).max(axis=1)

    def contacts(self, triangles: np.ndarray, reach: float) -> Contacts | None:
        """The places on `triangles` (F, 3, 3) within `reach`; None if the surfaces cross."""
        found = np.empty((4096, 6))
        while (
            count := _search(triangles, self.triangles, self.low, self.high, reach, found)
        ) > len(found):
            found = np.empty((count, 6))
        if count < 0:
            return None
        points, apart = found[:count, :3], found[:count, 3:]
        gaps = np.linalg.norm(apart, axis=1)
        return Contacts(points, apart / gaps[:, None], gaps) if gaps.all() else None


# The kernels work on tuples, which numba compiles sooner than arrays and never allocates.


@numba.njit(cache=True)
def _minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@numba.njit(cache=True)
def _along(a: Point, direction: Point, t: float) -> Point:
    return a[0] + t * direction[0], a[1] + t * direction[1], a[2] + t * direction[2]


@numba.njit(cache=True)
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(cache=True)
def _cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@numba.njit(cache=True)
def _triangle(triangles: np.ndarray, i: int) -> Triangle:
    return (
        (triangles[i, 0, 0], triangles[i, 0, 1], triangles[i, 0, 2]),
        (triangles[i, 1, 0], triangles[i, 1, 1], triangles[i, 1, 2]),
        (triangles[i, 2, 0], triangles[i, 2, 1], triangles[i, 2, 2]),
    )


@numba.njit(cache=True)
def _normal(t: Triangle) -> Point:
    """Not of unit length."""
    return _cross(_minus(t[1], t[0]), _minus(t[2], t[0]))


@numba.njit(cache=True)
def _beyond(t: Triangle, origin: Point, axis: Point, reach: float) -> bool:
    """Whether the whole triangle is more than `reach` past `origin` along `axis`."""
    least = min(_dot(t[0], axis), _dot(t[1], axis), _dot(t[2], axis)) - _dot(origin, axis)
    return least > 0 and least * least > reach * reach * _dot(axis, axis)


@numba.njit(cache=True)
def _clear_of(a: Triangle, b: Triangle, reach: float) -> bool:
    """Whether b is out of reach beyond one of a's two faces or three edges."""
    n = _normal(a)
    if _beyond(b, a[0], n, reach) or _beyond(b, a[0], (-n[0], -n[1], -n[2]), reach):
        return True
    for i in range(3):  # noqa: SIM110 (numba has no generator expressions)
        if _beyond(b, a[i], _cross(_minus(a[(i + 1) % 3], a[i]), n), reach):
            return True
    return False


@numba.njit(cache=True)
def _over(p: Point, t: Triangle, n: Point) -> bool:
    """Whether p, moved along the triangle's normal n, meets the triangle."""
    for i in range(3):
        if _dot(_cross(_minus(t[(i + 1) % 3], t[i]), _minus(p, t[i])), n) < 0:
            return False
    return _dot(n, n) > 0


@numba.njit(cache=True)
def _pierces(a: Triangle, b: Triangle) -> bool:
    """Whether an edge of a passes through b."""
    n = _normal(b)
    for i in range(3):
        p, q = a[i], a[(i + 1) % 3]
        hp, hq = _dot(_minus(p, b[0]), n), _dot(_minus(q, b[0]), n)
        if hp * hq <= 0 and hp != hq and _over(_along(p, _minus(q, p), hp / (hp - hq)), b, n):
            return True
    return False


@numba.njit(cache=True)
def _vertex_to_face(p: Point, t: Triangle) -> tuple[Point, bool]:
    """The foot of p on the triangle's plane, and whether it is inside the triangle."""
    n = _normal(t)
    if not _over(p, t, n):
        return p, False
    return _along(p, n, _dot(_minus(t[0], p), n) / _dot(n, n)), True


@numba.njit(cache=True)
def _edge_to_edge(p: Point, p_end: Point, q: Point, q_end: Point) -> tuple[Point, Point, bool]:
    """The nearest points of two segments, and whether neither is an end."""
    u, v, w = _minus(p_end, p), _minus(q_end, q), _minus(p, q)
    uu, uv, vv, uw, vw = _dot(u, u), _dot(u, v), _dot(v, v), _dot(u, w), _dot(v, w)
    skew = uu * vv - uv * uv
    s = (uv * vw - vv * uw) / skew if skew > 1e-12 * uu * vv else 0.0
    t = min(max((uv * min(max(s, 0.0), 1.0) + vw) / max(vv, 1e-30), 0.0), 1.0)
    s = min(max((uv * t - uw) / max(uu, 1e-30), 0.0), 1.0)
    return _along(p, u, s), _along(q, v, t), 0 < s < 1 and 0 < t < 1


@numba.njit(cache=True)
def _record(p: Point, q: Point, reach: float, found: np.ndarray, count: int) -> int:
    """Count a pair of points if within reach, and store it if there is room."""
    apart = _minus(p, q)
    if _dot(apart, apart) > reach * reach:
        return count
    if count < len(found):
        for k in range(3):
            found[count, k], found[count, 3 + k] = p[k], apart[k]
    return count + 1


@numba.njit(cache=True)
def _pair(a: Triangle, b: Triangle, reach: float, found: np.ndarray, count: int) -> int:
    """Record every vertex over a face, every edge across an edge, and the nearest other pair."""
    least, nearest = np.inf, (a[0], b[0])
    for i in range(3):
        q, inside = _vertex_to_face(a[i], b)
        if inside:
            count = _record(a[i], q, reach, found, count)
        p, inside = _vertex_to_face(b[i], a)
        if inside:
            count = _record(p, b[i], reach, found, count)
        for j in range(3):
            p, q, across = _edge_to_edge(a[i], a[(i + 1) % 3], b[j], b[(j + 1) % 3])
            squared = _dot(_minus(p, q), _minus(p, q))
            if across:
                count = _record(p, q, reach, found, count)
            elif squared < least:
                least, nearest = squared, (p, q)
    return _record(nearest[0], nearest[1], reach, found, count)


@numba.njit(cache=True, locals={"count": numba.int64})
def _search(
    moving: np.ndarray,
    fixed: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    reach: float,
    found: np.ndarray,
) -> int:
    """Fill `found` with rows (point, offset from the fixed surface); their count, or -1."""
    count = 0
    for i in range(len(moving)):
        a = _triangle(moving, i)
        node = 1
        while node:
            near = True
            for k in range(3):
                near &= min(a[0][k], a[1][k], a[2][k]) - reach <= high[node, k]
                near &= max(a[0][k], a[1][k], a[2][k]) + reach >= low[node, k]
            if near and node < len(fixed):
                node *= 2
                continue
            if near:
                b = _triangle(fixed, node - len(fixed))
                if not (_clear_of(a, b, reach) or _clear_of(b, a, reach)):
                    if _pierces(a, b) or _pierces(b, a):
                        return -1
                    count = _pair(a, b, reach, found, count)
            while node % 2:  # climb out of finished right branches; past the root is 0
                node //= 2
            node += node > 0
    return count
