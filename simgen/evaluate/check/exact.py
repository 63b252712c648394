"""Whether poses, masks and depth agree in simgen's own output, where labels are exact."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simgen.evaluate.check.findings import Kind
from simgen.evaluate.check.seen import (
    Patch,
    Seen,
    called,
    check_counts,
    check_rotations,
    nearest,
)
from simgen.formats.readers.stored import StoredObject
from simgen.geometry import Window
from simgen.render.model_depth import model_depth_crop

# A ray that grazes an edge may fall either way in float32, whose error is a tenth of this.
_GRAZE_PX = 0.005
# Half a step of the stored depth, and the rounding of a stored mesh.
_SAME_DEPTH = 6e-5
_FARTHEST = 6.55
_FEW_PIXELS = 10
# A sensor errs by a few hundredths on metal and in corners; a wrong unit is off by far more.
_SAME_SCALE = 0.05
_TABLE_RADIUS = 0.3
_STRIDE = 3

RULE = (
    f"Exact labels: no pixel of a mask may differ from its model's silhouette, unless within "
    f"{_GRAZE_PX} px of an edge, nor exact depth from the model's by {1000 * _SAME_DEPTH:.2f} mm. "
    f"Sensed depth must be to scale within {_SAME_SCALE:.0%}."
)

Depths = Mapping[StoredObject, Patch]


@dataclass(frozen=True)
class Known:
    """What the run's config promises. Without one, nothing is taken for granted."""

    ideal_sensor: bool = False
    nothing_unlabelled: bool = False
    """No distractor can hide an object."""
    exact_masks: bool = True
    objects_stand_still: bool = True
    """Not so in the twin of a real capture, whose poses are measured frame by frame."""


def check_exact(seen: Seen, known: Known) -> None:
    seen.scope.applied(RULE)
    check_rotations(seen, 1e-6)
    check_counts(seen)
    for each, mask in seen.visible.items():
        if each.visible_pixels == mask.count and each.visible_box != mask.box:
            seen.scope.fault("mask", f"the mask of {called(each)} does not fill its stated box.")
    if seen.shape is None:
        return
    first = _disagreements(seen, seen.shape, known, seen.alone, seen.alone)
    if doubtful := [seen.alone[each].window for each, _, _ in first]:
        bounds = _grazing_bounds(seen, doubtful)
        for _, kind, message in _disagreements(seen, seen.shape, known, *bounds):
            seen.scope.fault(kind, message)
    if seen.depth is not None:
        _check_scale(seen, seen.depth)
        if known.ideal_sensor and seen.clean is not None:
            gaps = np.abs(seen.depth - seen.clean)
            if count := np.count_nonzero(gaps > 2 * _SAME_DEPTH):
                seen.scope.fault("depth", f"ideal depth is not exact in {count:,} pixels.")


def _overlap(one: Window, other: Window) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))


def _grazing_bounds(seen: Seen, windows: Sequence[Window]) -> tuple[Depths, Depths]:
    """Each model's least and greatest depth close to each pixel's centre, in these windows.

    The least is 0 where every ray misses, and the greatest where any does.
    """
    camera, near, far = seen.frame.intrinsics, dict(seen.alone), dict(seen.alone)
    for each, centre in seen.alone.items():
        if not any(_overlap(centre.window, window) for window in windows):
            continue
        casts = [centre.pixels]
        for x, y in _GRAZE_PX * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
            shifted = replace(camera, cx=camera.cx + x, cy=camera.cy + y)
            crop = model_depth_crop(seen.models[each], each.T_camera_object, shifted)
            casts.append(Patch(*crop).on(centre.window))
        depths = np.where(np.array(casts) > 0, casts, np.inf)
        near[each], far[each] = (
            Patch(np.nan_to_num(bound, posinf=0), centre.window)
            for bound in (depths.min(axis=0), depths.max(axis=0))
        )
    return near, far


def _disagreements(
    seen: Seen, shape: tuple[int, int], known: Known, near: Depths, far: Depths
) -> Iterator[tuple[StoredObject, Kind, str]]:
    latest = nearest(far, shape)
    earliest = latest if near is far else nearest(near, shape)
    exact = seen.depth if seen.clean is None and known.ideal_sensor else seen.clean
    for each in seen.alone:
        window, least, most = near[each].window, near[each].pixels, far[each].pixels
        if whole := seen.whole.get(each):
            inside = whole.on(window)
            wrong = whole.count - np.count_nonzero(inside & (least > 0))
            if wrong := wrong + np.count_nonzero((most > 0) & ~inside):
                yield each, "pose", _off_model("whole mask", each, wrong, whole)
        if (mask := seen.visible.get(each)) is None:
            continue
        inside = mask.on(window)
        possible = (least > 0) & (least <= latest[window] + _SAME_DEPTH)
        if wrong := mask.count - np.count_nonzero(inside & possible):
            yield each, "pose", _off_model("mask", each, wrong, mask)
        certain = (most > 0) & (least <= earliest[window])
        unexplained = certain & ~inside if known.nothing_unlabelled else np.zeros_like(inside)
        if exact is not None:
            depth = exact[window]
            before = (depth < least - _SAME_DEPTH) & (least < _FARTHEST)
            behind = (depth > most + _SAME_DEPTH) & (most > 0)
            if wrong := np.count_nonzero(behind | (before & inside)):
                yield (
                    each,
                    "depth",
                    f"the exact depth leaves the model of {called(each)} in {wrong:,} pixels.",
                )
            unexplained = certain & ~inside & ~before
        # A few pixels may be level with the table, or with a part that touches this one.
        lacking = np.count_nonzero(unexplained)
        if known.exact_masks and lacking > max(np.count_nonzero(certain) / 2, _FEW_PIXELS):
            yield (
                each,
                "mask",
                f"the mask of {called(each)} lacks {lacking:,} pixels that nothing hides.",
            )


def _off_model(what: str, each: StoredObject, wrong: int | np.integer, mask: Patch) -> str:
    return (
        f"the {what} of {called(each)} and its model at the stored pose differ in {wrong:,} "
        f"pixels (the mask has {mask.count:,})."
    )


def _check_scale(seen: Seen, depth: np.ndarray) -> None:
    """Compares the sensed depth with the parts and the table round them."""
    expected = _near_the_parts(seen, depth.shape)
    sensed = depth[::_STRIDE, ::_STRIDE][np.isfinite(expected)]
    ratios = (sensed / expected[np.isfinite(expected)])[sensed > 0]
    if len(ratios) < 10 * _FEW_PIXELS or np.mean(np.abs(ratios - 1) < _SAME_SCALE) > 0.1:
        return
    # A camera outside its range gives a few scattered values, which is no fault of the files.
    ratio = float(np.median(ratios))
    if len(ratios) > len(sensed) / 2 or np.mean(np.abs(ratios / ratio - 1) < 0.02) > 0.5:
        seen.scope.fault(
            "depth", f"the sensed depth is {ratio:.3g} times the scene's: its scale is wrong."
        )


def _near_the_parts(seen: Seen, shape: tuple[int, ...]) -> np.ndarray:
    """Every `_STRIDE`th pixel's depth by the labels alone; infinite where they do not tell."""
    on_parts = nearest(seen.alone, (shape[0], shape[1]))[::_STRIDE, ::_STRIDE]
    T_world_camera = seen.frame.T_world_camera
    if T_world_camera is None:
        return on_parts
    y, x = np.ogrid[: shape[0] : _STRIDE, : shape[1] : _STRIDE]
    steps = T_world_camera[:3, :3] @ np.linalg.inv(seen.frame.intrinsics.matrix)
    rays, eye = [a * x + b * y + c for a, b, c in steps], T_world_camera[:3, 3]
    z = eye[2] / np.maximum(-rays[2], 1e-9)
    on_table = (z > 0) & (np.hypot(eye[0] + z * rays[0], eye[1] + z * rays[1]) < _TABLE_RADIUS)
    return np.minimum(on_parts, np.where(on_table, z, np.inf))
