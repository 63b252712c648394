"""What every reader returns, and the limits that every file is held to."""

from dataclasses import dataclass

import mapbox_earcut
import numpy as np

MOST_TRIANGLES = 5_000_000
MOST_BYTES = 1_000_000_000


class BadFileError(Exception):
    """Why a file cannot be used, and the fix, worded to follow the file's name."""


@dataclass(frozen=True, eq=False)
class Patch:
    """Loose triangles that share one way of being coloured."""

    corners: np.ndarray
    """(F, 3, 3)"""
    colours: np.ndarray | None = None
    """sRGB from 0 to 1, in any shape that broadcasts to (F, 3, 3)."""
    image: np.ndarray | None = None
    """(H, W, 3) uint8 sRGB, which repeats. It takes the place of `colours`."""
    uv: np.ndarray | None = None
    """(F, 3, 2) across the image from its left edge, and down from its top."""
    normals: np.ndarray | None = None
    """(F, 3, 3) of the exact surface, where the file holds one."""


@dataclass(frozen=True, eq=False)
class Soup:
    patches: list[Patch]
    unit: float | None = None
    """Metres to one of the file's units, if it says."""


def damaged(how: str) -> BadFileError:
    return BadFileError(f"is damaged or truncated ({how}). Export it again.")


def check_count(triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise BadFileError(
            f"has {triangles:,} triangles or more, and the limit is {MOST_TRIANGLES:,}. "
            "Export it more coarsely, or decimate it."
        )


def look_up(rows: np.ndarray, indices: np.ndarray, kind: str = "vertex") -> np.ndarray:
    """`rows[indices]`, where a negative index is a fault and does not count from the end."""
    if indices.size and not 0 <= indices.min() <= indices.max() < len(rows):
        raise damaged(f"a face uses a {kind} that is not there")
    return rows[indices]


def placed(corners: np.ndarray, T_file_body: np.ndarray) -> np.ndarray:
    """Corners (F, 3, 3) moved by an affine transform."""
    return corners @ T_file_body[:3, :3].T + T_file_body[:3, 3]


def triangulate(points: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut polygons, which may be concave, into triangles.

    Args:
        points: (N, 3) corners of all the polygons, one polygon after another.
        sizes: (P,) how many corners each has.

    Returns:
        (F, 3) indices into `points`, and (F,) the polygon of each triangle.
    """
    starts, counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    check_count(int(counts.sum()))
    owners = np.repeat(np.arange(len(sizes)), counts)
    steps = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    fans = starts[owners, None] + np.column_stack([0 * steps, steps + 1, steps + 2])
    if not (sizes > 3).any() or not np.isfinite(points).all():
        return fans, owners
    crosses = np.cross(*(points[fans[:, k]] - points[fans[:, 0]] for k in (1, 2)))
    normals = np.stack([np.bincount(owners, axis, len(sizes)) for axis in crosses.T], axis=1)
    # A fan that folds back on itself covers what is outside its polygon.
    folded = np.unique(owners[(crosses * normals[owners]).sum(axis=1) < 0])
    ears = [starts[i] + _ears(points[starts[i] :][: sizes[i]], normals[i]) for i in folded]
    sound = ~np.isin(owners, folded)
    ear_owners = np.repeat(folded, np.array([len(cut) for cut in ears], int))
    return np.concatenate([fans[sound], *ears]), np.concatenate([owners[sound], ear_owners])


def _ears(polygon: np.ndarray, normal: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(np.delete(polygon, np.abs(normal).argmax(), axis=1), float)
    ears = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32))
    # Corners in the polygon's own order keep its winding.
    return np.sort(ears.reshape(-1, 3).astype(int), axis=1)
