"""One real frame beside its twin, as columns with one entry for each pixel that is compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from simgen.evaluate.gap.clips import Clip, label_masks, sized
from simgen.evaluate.gap.plane import SIGMAS_A_MAD, Plane, grown
from simgen.frame import Frame
from simgen.geometry import Intrinsics
from simgen.seeds import stream

RIM, PLANE = -1, -2
"""In place of an `obj_id`: the pixels just outside the objects, and the bare support."""
RIM_PX = 8
OUTLIER = 0.01
"""Metres from the usual error."""
LAGS_PX = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_CLIP_SIGMAS = 4
_LEAST_PIXELS = 30
_BLOB = 0.04  # of the image's width: a gap in the plane that is wider than twice this is a thing


@dataclass(frozen=True, eq=False)
class Regions:
    """Where a frame is compared. The same pixels serve every source of depth."""

    owner: np.ndarray
    """(H, W): an `obj_id`, `RIM` or `PLANE`; 0 where nothing is compared."""
    patches: np.ndarray
    """(H, W): numbers each object, and the plane, from 1."""
    exact: np.ndarray
    edge_px: np.ndarray
    """To the nearest outline or step in depth; negative outside the objects."""
    nearest: np.ndarray
    """The least exact depth within `RIM_PX`."""
    incidence_deg: np.ndarray


@dataclass(frozen=True, eq=False)
class Pixels:
    columns: dict[str, np.ndarray]
    """The fields of `Regions`; and for each source its depth, `<source>.residual` and so on."""
    products: dict[tuple[str, int], np.ndarray]
    """By source and owner: (lags, 2) sums of the residuals' products and of their mean squares."""

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def where(self, keep: np.ndarray) -> "Pixels":
        """The products of an owner stay whole, if any of its pixels do."""
        columns = {name: values[keep] for name, values in self.columns.items()}
        owners = set(np.unique(columns["owner"]).tolist())
        return Pixels(columns, {k: v for k, v in self.products.items() if k[1] in owners})

    def of(self, owners: Sequence[int]) -> "Pixels":
        return self.where(np.isin(self["owner"], owners))


def pooled(frames: Sequence[Pixels]) -> Pixels:
    products: dict[tuple[str, int], np.ndarray] = {}
    for frame in frames:
        for key, sums in frame.products.items():
            products[key] = products.get(key, 0) + sums
    columns = {name: np.concatenate([f[name] for f in frames]) for name in frames[0].columns}
    return Pixels(columns, products)


def find_regions(clip: Clip, index: int, twin: Frame, fitted: bool) -> Regions:
    """An object's pixels are those on which the twin's mask and the capture's agree."""
    frame, k, labels = clip.frames[index], clip.intrinsics, twin.labels
    masks, objects = label_masks(frame), clip.objects(index)
    owner, patches = np.zeros((2, k.height, k.width), np.int32)
    on_objects, labelled, unknown = labels.instances > 0, *np.zeros((2, *owner.shape), bool)
    for each, mask in masks.items():
        labelled |= mask
        unknown |= mask & (each not in objects)
    for number, each in enumerate(objects, 1):
        shown = (labels.instances == number) & masks.get(each, True)
        owner[shown], patches[shown] = each.obj_id, number
    T = twin.T_world_camera
    table = Plane(-T[2, :3] / T[2, 3]).depth(k)
    on_table = ~on_objects & (abs(labels.depth - table) < 1e-3 * table)
    real = sized(frame.depth, frame)
    owner[_rim(owner > 0, on_objects, real, labels.depth)] = RIM
    if fitted:
        free = on_table & ~grown(on_objects | labelled, 2 * RIM_PX / k.width)
        bare = _bare(real, table, free)
        owner[bare], patches[bare] = PLANE, len(objects) + 1
    owner[grown(unknown, 0.005)] = 0
    patches[owner == 0] = 0
    exact, around = labels.depth, np.ones((2 * RIM_PX + 1,) * 2, np.uint8)
    steps = exact - cv2.erode(exact, np.ones((3, 3), np.uint8)) > 2 * OUTLIER
    edge_px = np.where(on_objects, _distance(~on_objects | steps), -_distance(on_objects))
    nearest = cv2.erode(np.where(on_objects, exact, np.float32(np.inf)), around)
    return Regions(owner, patches, exact, edge_px, nearest, _incidence_deg(exact, k))


def _rim(
    seen: np.ndarray, on_objects: np.ndarray, real: np.ndarray, exact: np.ndarray
) -> np.ndarray:
    """Just outside the objects, but not where the real scene has something that the twin lacks."""
    to_seen, to_hidden = _distance(seen), _distance(on_objects & ~seen)
    other = (real > 0) & (abs(real - exact) > 2 * OUTLIER) & (_distance(on_objects) > RIM_PX)
    things = cv2.erode(other.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    clear = (to_seen < to_hidden + 2) & (_distance(things) > 2 * RIM_PX)
    return ~on_objects & (to_seen <= RIM_PX) & clear


def _distance(mask: np.ndarray) -> np.ndarray:
    """From each pixel to the nearest that is true."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _bare(real: np.ndarray, table: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Where the real scene shows the plane, with the holes that the plane encloses."""
    off = np.where(real > 0, real / table - 1, 0).astype(np.float32)
    near = free & (real > 0) & (abs(off) < 0.02)
    if np.count_nonzero(near) < _LEAST_PIXELS:
        return np.zeros_like(free)
    limit = max(_CLIP_SIGMAS * SIGMAS_A_MAD * float(np.median(abs(off[near]))), 0.002)
    things = abs(cv2.medianBlur(off, 5)) > limit
    closed = ~grown(~grown(free & (real > 0) & ~things, _BLOB), _BLOB)
    return free & closed & ~grown(things, 0.008)


def _incidence_deg(exact: np.ndarray, k: Intrinsics) -> np.ndarray:
    """Between the line of sight and the normal. Slopes are taken on the side without a step."""
    rays, inverse = k.rays(), 1 / np.maximum(exact, 1e-3).astype(float)
    padded, slopes = np.pad(inverse, 1, constant_values=1e6), []
    for before, after, f in (
        (padded[1:-1, :-2], padded[1:-1, 2:], k.fx),
        (padded[:-2, 1:-1], padded[2:, 1:-1], k.fy),
    ):
        back, ahead = inverse - before, after - inverse
        slopes.append(f * np.where(abs(back) < abs(ahead), back, ahead))
    normal = np.dstack([*slopes, inverse - slopes[0] * rays[..., 0] - slopes[1] * rays[..., 1]])
    cosine = inverse / (np.linalg.norm(normal, axis=2) * np.linalg.norm(rays, axis=2))
    return np.degrees(np.arccos(np.minimum(cosine, 1))).astype(np.float32)


def compare_pixels(
    regions: Regions,
    depths: Mapping[str, np.ndarray],
    colours: Mapping[str, np.ndarray],
    most: int,
) -> Pixels:
    """Keeps at most `most` pixels of the objects and their rims, and as many of the plane."""
    images = {name: image for name, image in vars(regions).items() if name != "patches"}
    products: dict[tuple[str, int], np.ndarray] = {}
    for source, depth in depths.items():
        images[source] = depth
        images[f"{source}.residual"], sums = _residuals(regions, depth)
        products |= {(source, owner): each for owner, each in sums.items()}
    for source, colour in colours.items():
        images |= {f"{source}.{name}": image for name, image in colour_channels(colour).items()}
    kept = []
    for group in (regions.owner == PLANE, (regions.owner != 0) & (regions.owner != PLANE)):
        places = np.flatnonzero(group)
        kept.append(stream(0, "pixels").choice(places, min(most, len(places)), replace=False))
    chosen = np.sort(np.concatenate(kept))
    return Pixels({name: image.ravel()[chosen] for name, image in images.items()}, products)


def colour_channels(colour: np.ndarray) -> dict[str, np.ndarray]:
    """(H, W) float32 CIELAB, and how far each lightness is from the mean of the 3×3 round it."""
    lightness, a, b = cv2.split(cv2.cvtColor(colour / np.float32(255), cv2.COLOR_RGB2Lab))
    return {"L": lightness, "a": a, "b": b, "detail": abs(lightness - cv2.blur(lightness, (3, 3)))}


def _residuals(regions: Regions, depth: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Each patch's errors less the ramp that fits them, which takes most of a pose's error out.

    NaN at holes and outliers. With them come each owner's sums for `Pixels.products`.
    """
    residuals = np.full(depth.shape, np.nan, np.float32)
    sums: dict[int, np.ndarray] = {}
    for number, window in enumerate(ndimage.find_objects(regions.patches), 1):
        if window is None:
            continue
        valid = (regions.patches[window] == number) & (depth[window] > 0)
        if np.count_nonzero(valid) < _LEAST_PIXELS:
            continue
        errors = (depth[window] - regions.exact[window])[valid].astype(float)
        basis = np.column_stack([*np.nonzero(valid), np.ones(len(errors))])
        left = errors - np.median(errors)
        for _ in range(2):
            usual = abs(left) <= max(OUTLIER, _CLIP_SIGMAS * SIGMAS_A_MAD * np.median(abs(left)))
            left = errors - basis @ np.linalg.lstsq(basis[usual], errors[usual])[0]
        own = np.full(valid.shape, np.nan, np.float32)
        own[valid] = np.where(usual, left, np.nan)
        residuals[window][valid] = own[valid]
        limit = _CLIP_SIGMAS * SIGMAS_A_MAD * np.median(abs(left))
        owner = int(regions.owner[window][valid][0])
        sums[owner] = sums.get(owner, 0) + _products(own.clip(-limit, limit))
    return residuals, sums


def _products(residuals: np.ndarray) -> np.ndarray:
    sums, known = np.zeros((len(LAGS_PX), 2)), np.isfinite(residuals).astype(np.float32)
    values = np.nan_to_num(residuals)
    for value, weight in ((values, known), (values.T, known.T)):
        square = value * value
        for row, lag in zip(sums, LAGS_PX, strict=True):
            row[0] += (value[lag:] * value[:-lag]).sum(dtype=float)
            both = square[lag:] * weight[:-lag] + square[:-lag] * weight[lag:]
            row[1] += both.sum(dtype=float) / 2
    return sums
