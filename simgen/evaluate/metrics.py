"""Errors of poses and masks, as BOP and DAVIS define them, for many poses of one model at once.

`E` and `G` are (N, 4, 4) estimated and true `T_camera_object`. Metres, radians and pixels.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from simgen.assets.model import Symmetries
from simgen.geometry import convex_corners

AREA_LIMIT = 0.1
"""The largest ADD on the pass-rate curves of PoseCNN, DOPE and YCB-M."""
_TURNS = math.ceil(math.pi / 0.01)  # BOP's samples of a continuous symmetry
_BLOCK = 64

# Sums may be regrouped, so that the loops over points vectorise.
_kernel = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


def translation_error(E: np.ndarray, G: np.ndarray) -> np.ndarray:
    return np.linalg.norm(E[:, :3, 3] - G[:, :3, 3], axis=1)


def rotation_error(
    E: np.ndarray, G: np.ndarray, symmetries: Symmetries | None = None
) -> np.ndarray:
    """The angle between them, or the least one over the symmetries; exact about an axis."""
    symmetries = symmetries or Symmetries()
    if len(symmetries.continuous) > 1:  # a sphere
        return np.zeros(len(E))
    turns = np.array([np.eye(4), *symmetries.discrete], float)[:, :3, :3].copy()
    axes = np.array([axis for axis, _ in symmetries.continuous], float).reshape(-1, 3)
    return _least_angle(E[:, :3, :3].transpose(0, 2, 1) @ G[:, :3, :3], turns, axes)


def add(E: np.ndarray, G: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean distance between each of the points (P, 3) in one pose and in the other."""
    columns = points.T.astype(np.float32, order="C")
    return _in_chunks(lambda e, g: _mean_distance((e - g).astype(np.float32), columns), E, G)


def add_s(
    E: np.ndarray, G: np.ndarray, points: np.ndarray, samples: int | None = None
) -> np.ndarray:
    """The mean distance from each true point, or from `samples` of them, to an estimated one."""
    tree = KDTree(points, leafsize=32, compact_nodes=False)
    count = min(samples or len(points), len(points))
    # The tree's order runs through space, so even steps along it spread over the model.
    queries = points[tree.indices[((np.arange(count) + 0.5) * len(points) / count).astype(int)]]

    def mean(e: np.ndarray, g: np.ndarray) -> np.ndarray:
        T = np.linalg.solve(e, g)
        moved = queries @ T[:, :3, :3].transpose(0, 2, 1) + T[:, None, :3, 3]
        return tree.query(moved)[0].mean(axis=1)

    return _in_chunks(mean, E, G, size=100_000 // count + 1)


def mssd(E: np.ndarray, G: np.ndarray, points: np.ndarray, symmetries: Symmetries) -> np.ndarray:
    """The largest distance between a point's two places, under the symmetry that suits best."""
    # A distance is convex, so it is largest at a corner of the hull.
    corners = _shuffled(convex_corners(points) if len(points) > _BLOCK else points)
    motions = symmetry_transforms(symmetries)
    return _in_chunks(lambda e, g: _least_largest(e, g, motions, corners, False), E, G)


def mspd(
    E: np.ndarray, G: np.ndarray, points: np.ndarray, symmetries: Symmetries, K: np.ndarray
) -> np.ndarray:
    """As `mssd`, between projections by the camera matrices `K`, (3, 3) or (N, 3, 3)."""
    motions, columns = symmetry_transforms(symmetries), _shuffled(points)
    return _in_chunks(
        lambda e, g: _least_largest(e, g, motions, columns, True), K @ E[:, :3], K @ G[:, :3]
    )


def vsd(
    estimated: np.ndarray,
    true: np.ndarray,
    sensed: np.ndarray,
    tolerances: np.ndarray,
    delta: float = 0.015,
) -> np.ndarray:
    """The visible surface discrepancy at each tolerance. The images hold ray lengths, or 0."""
    in_true, in_estimate = (
        (image > 0) & ((image - sensed <= delta) | (sensed == 0)) for image in (true, estimated)
    )
    in_estimate |= in_true & (estimated > 0)
    either = np.count_nonzero(in_true | in_estimate)
    gaps = np.abs(true - estimated)[in_true & in_estimate]
    return 1 - np.count_nonzero(gaps < tolerances[:, None], axis=1) / max(either, 1)


def symmetry_transforms(symmetries: Symmetries) -> np.ndarray:
    """(S, 4, 4), as BOP samples them."""
    discrete = np.array([np.eye(4), *symmetries.discrete], float)
    turns = []
    for axis, point in symmetries.continuous:
        T = np.tile(np.eye(4), (_TURNS, 1, 1))
        angles = np.arange(_TURNS) * 2 * np.pi / _TURNS
        T[:, :3, :3] = Rotation.from_rotvec(angles[:, None] * axis).as_matrix()
        T[:, :3, 3] = point - T[:, :3, :3] @ point
        turns.append(T)
    return (np.concatenate(turns)[:, None] @ discrete).reshape(-1, 4, 4) if turns else discrete


def pass_rate(errors: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The share of `errors` at or under each threshold. Here and below a miss is infinite."""
    return np.searchsorted(np.sort(errors), thresholds, side="right") / len(errors)


def ycbm_areas(errors: np.ndarray) -> np.ndarray:
    """Their mean is the exact area under the pass-rate curve, in metres: 0.1 at most."""
    return np.maximum(AREA_LIMIT - errors, 0)


def dope_area(errors: np.ndarray) -> float:
    """DOPE's trapezoids of 0.01 mm, as a share of the most."""
    step = 1e-5
    rates = pass_rate(errors, np.arange(0, AREA_LIMIT, step))
    return float(np.trapezoid(rates, dx=step) / AREA_LIMIT)


def posecnn_area(errors: np.ndarray) -> float:
    """PoseCNN's share, which gives each step the height of its right end and so overstates."""
    passed = np.sort(errors[errors <= AREA_LIMIT])
    heights = np.append(np.arange(1, len(passed) + 1), len(passed)) / len(errors)
    return float(np.diff(passed, prepend=0, append=AREA_LIMIT) @ heights / AREA_LIMIT)


def iou(shared: int, one: int, other: int) -> float:
    """From the areas of two masks and of their overlap. Two empty masks agree, as in DAVIS."""
    return shared / (one + other - shared) if one or other else 1.0


def _in_chunks(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    E: np.ndarray,
    G: np.ndarray,
    size: int = 2000,
) -> np.ndarray:
    def chunk(start: int) -> np.ndarray:
        return measure(*(np.ascontiguousarray(T[start : start + size], float) for T in (E, G)))

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return np.concatenate([np.empty(0), *pool.map(chunk, range(0, len(E), size))])


def _shuffled(points: np.ndarray) -> np.ndarray:
    """(3, P), in an order in which the first few already span the model."""
    return np.random.default_rng(0).permutation(points).T.astype(float, order="C")


@_kernel
def _least_angle(relative: np.ndarray, turns: np.ndarray, axes: np.ndarray) -> np.ndarray:
    angles, M = np.full(len(relative), np.inf), np.empty((3, 3))
    for n in range(len(relative)):
        for D in turns:
            _multiply(D, relative[n], M)
            if len(axes):
                # Turning about the axis undoes all but the axis's own tilt.
                x, y, z = axes[0, 0], axes[0, 1], axes[0, 2]
                u = M[0, 0] * x + M[0, 1] * y + M[0, 2] * z
                v = M[1, 0] * x + M[1, 1] * y + M[1, 2] * z
                w = M[2, 0] * x + M[2, 1] * y + M[2, 2] * z
                a, b, c, cosine = y * w - z * v, z * u - x * w, x * v - y * u, x * u + y * v + z * w
            else:
                a, b, c = M[2, 1] - M[1, 2], M[0, 2] - M[2, 0], M[1, 0] - M[0, 1]
                cosine = M[0, 0] + M[1, 1] + M[2, 2] - 1
            # An arc cosine would make a tenth of a degree out of six rounded decimals.
            angles[n] = min(angles[n], math.atan2(math.sqrt(a * a + b * b + c * c), cosine))
    return angles


@_kernel
def _multiply(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    for i in range(3):
        for j in range(len(B)):
            out[i, j] = A[i, 0] * B[0, j] + A[i, 1] * B[1, j] + A[i, 2] * B[2, j]


@numba.njit(inline="always")
def _row(T: np.ndarray, i: int, x: float, y: float, z: float) -> float:
    return T[i, 0] * x + T[i, 1] * y + T[i, 2] * z + T[i, 3]


@_kernel
def _mean_distance(differences: np.ndarray, columns: np.ndarray) -> np.ndarray:
    means, xs, ys, zs = np.empty(len(differences)), columns[0], columns[1], columns[2]
    for n in range(len(differences)):
        D, total = differences[n], 0.0
        for p in range(len(xs)):
            x, y, z = xs[p], ys[p], zs[p]
            a, b, c = _row(D, 0, x, y, z), _row(D, 1, x, y, z), _row(D, 2, x, y, z)
            total += np.sqrt(a * a + b * b + c * c)
        means[n] = total / len(xs)
    return means


@numba.njit(inline="always")
def _square(A: np.ndarray, B: np.ndarray, x: float, y: float, z: float, project: bool) -> float:
    a, b, c = _row(A, 0, x, y, z), _row(A, 1, x, y, z), _row(A, 2, x, y, z)
    u, v, w = _row(B, 0, x, y, z), _row(B, 1, x, y, z), _row(B, 2, x, y, z)
    if project:
        return ((a * w - u * c) ** 2 + (b * w - v * c) ** 2) / max((c * w) ** 2, 1e-100)
    return (a - u) ** 2 + (b - v) ** 2 + (c - w) ** 2


@_kernel
def _least_largest(
    E: np.ndarray, G: np.ndarray, motions: np.ndarray, columns: np.ndarray, project: bool
) -> np.ndarray:
    """Exact, though most symmetries are ruled out by a point or two."""
    errors, bounds = np.empty(len(E)), np.empty(len(motions))
    B = np.empty((3, 4))
    xs, ys, zs = columns[0], columns[1], columns[2]
    for n in range(len(E)):
        A, C, least, worst = E[n], G[n], np.inf, 0
        bounds[:] = 0
        while True:
            # The point that was worst under one symmetry bounds all that are still in the running.
            for s in range(len(motions)):
                if bounds[s] < least:
                    _follow(C, motions[s], B)
                    square = _square(A, B, xs[worst], ys[worst], zs[worst], project)
                    bounds[s] = max(bounds[s], square)
            best = np.argmin(bounds)
            if not bounds[best] < least:
                break
            _follow(C, motions[best], B)
            largest, worst = _largest(A, B, xs, ys, zs, project, least)
            bounds[best] = np.inf
            least = min(least, largest)
        errors[n] = math.sqrt(least)
    return errors


@_kernel
def _largest(
    A: np.ndarray,
    B: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    zs: np.ndarray,
    project: bool,
    enough: float,
) -> tuple[float, int]:
    """The largest squared distance and its point, or the first that is found to be `enough`."""
    largest, worst = 0.0, 0
    for start in range(0, len(xs), _BLOCK):
        x, y, z = xs[start : start + _BLOCK], ys[start:], zs[start:]
        # Counting vectorises where a search does not, and few blocks hold a new record.
        records = 0
        for p in range(len(x)):
            records += _square(A, B, x[p], y[p], z[p], project) > largest
        for p in range(len(x) if records else 0):
            square = _square(A, B, x[p], y[p], z[p], project)
            if square > largest:
                largest, worst = square, start + p
        if largest >= enough:
            break
    return largest, worst


@_kernel
def _follow(T: np.ndarray, motion: np.ndarray, out: np.ndarray) -> None:
    """The first three rows of `T @ motion`."""
    _multiply(T, motion, out)
    for i in range(3):
        out[i, 3] += T[i, 3]
