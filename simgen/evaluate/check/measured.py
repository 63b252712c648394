"""Whether poses, masks and depth agree in other people's data, whose labels were measured."""

from collections import defaultdict

import cv2
import numpy as np

from simgen.evaluate.check.seen import Patch, Seen, called, check_counts, check_rotations, nearest
from simgen.formats.readers.stored import StoredObject

_SLACK_PX = 3
_MOST_ASTRAY = 0.1
_FEW_PIXELS = 50
# Metres, or this share of the distance if that is more.
_DEPTH_GAP, _DEPTH_SHARE = 0.01, 0.02
_WITHOUT_MODEL = 2

RULE = (
    f"Measured labels: at most {_MOST_ASTRAY:.0%} of a mask may lie over {_SLACK_PX} px from its "
    f"model's silhouette; it must hold half of the pixels where the depth shows the model; the "
    f"median depth under it must be within {1000 * _DEPTH_GAP:.0f} mm, or {_DEPTH_SHARE:.0%}, of "
    f"the model's. Fewer than {_FEW_PIXELS} pixels prove nothing."
)
RULE_WITHOUT_MODEL = (
    "Objects without a model: one that is labelled as visible must have a mask, and the depth "
    f"under that must be within a factor of {_WITHOUT_MODEL} of its distance."
)


def check_measured(seen: Seen) -> None:
    check_rotations(seen, 0.01)
    check_counts(seen)
    copies: dict[int, list[StoredObject]] = defaultdict(list)
    groups = [([each], mask) for each, mask in seen.visible.items()]
    for each in seen.frame.objects:
        if each.class_mask and not each.mask:
            copies[each.obj_id].append(each)
    for group in copies.values():
        with seen.scope.guard():
            if file := group[0].class_mask:
                groups.append((group, seen.decoded.mask(file, seen.shape)))
    front = nearest(seen.alone, seen.shape) if seen.shape and seen.alone else None
    for group, mask in groups:
        if front is not None and group[0] in seen.alone:
            _against_model(seen, group, mask, front)
        else:
            _without_model(seen, group, mask)
    for each, alone in seen.alone.items():
        if whole := seen.whole.get(each):
            silhouette = Patch(alone.pixels > 0, alone.window)
            if _astray(whole, silhouette) or _astray(silhouette, whole):
                message = f"the whole mask of {called(each)} is not its model's silhouette."
                seen.scope.fault("pose", message)
        if not (each.mask or each.class_mask):
            seen.scope.note("Without masks, poses cannot be told from objects that are hidden.")
            _unmasked(seen, each, alone)


def _astray(mask: Patch, other: Patch) -> int:
    """How many of a mask's pixels lie far from another's, if that is too many; else 0."""
    rows, columns = (slice(s.start - _SLACK_PX, s.stop + _SLACK_PX) for s in mask.window)
    square = np.ones((2 * _SLACK_PX + 1,) * 2, np.uint8)
    near = cv2.dilate(other.on((rows, columns)).view(np.uint8), square).view(bool)
    count = int(np.count_nonzero(mask.on((rows, columns)) & ~near))
    return count if count > max(_MOST_ASTRAY * mask.count, _FEW_PIXELS) else 0


def _tolerance(depth: np.ndarray) -> float:
    return max(_DEPTH_GAP, _DEPTH_SHARE * float(np.median(depth)))


def _against_model(seen: Seen, group: list[StoredObject], mask: Patch, front: np.ndarray) -> None:
    seen.scope.applied(RULE)
    name, image = called(group[0]), np.s_[0 : len(front), 0 : front.shape[1]]
    own = seen.alone[group[0]]
    if len(group) > 1:
        together = nearest({each: seen.alone[each] for each in group}, (len(front), front.shape[1]))
        own = Patch(np.nan_to_num(together, posinf=0), image)
    if count := _astray(mask, Patch(own.pixels > 0, own.window)):
        seen.scope.fault(
            "pose",
            f"{count / mask.count:.0%} of the mask of {name} lies off its posed model.",
        )
    if seen.depth is None:
        return
    model, sensed, inside = own.pixels, seen.depth[own.window], mask.on(own.window)
    both = (model > 0) & (sensed > 0)
    if np.count_nonzero(both) < _FEW_PIXELS:
        return
    gaps, tolerance = sensed - model, _tolerance(model[both])
    if np.count_nonzero(both & inside) >= _FEW_PIXELS:
        gap = float(np.median(gaps[both & inside]))
        if abs(gap) > tolerance:
            side = "behind" if gap > 0 else "in front of"
            message = f"the depth lies {1000 * abs(gap):.1f} mm {side} the model of {name}."
            seen.scope.fault("depth", message)
    shown = both & (np.abs(gaps) < tolerance / 2) & (model <= front[own.window])
    lacking = np.count_nonzero(shown & ~inside)
    # Something unlabelled may lie on the object, within the depth's tolerance, but not on most.
    if lacking > max(np.count_nonzero(shown) / 2, np.count_nonzero(both) / 4, _FEW_PIXELS):
        message = f"the mask of {name} lacks {lacking:,} pixels in which the depth shows it."
        seen.scope.fault("mask", message)


def _unmasked(seen: Seen, each: StoredObject, alone: Patch) -> None:
    """Whatever hides an object, the camera cannot see through it."""
    if seen.depth is None:
        return
    model, sensed = alone.pixels, seen.depth[alone.window]
    both = (model > 0) & (sensed > 0)
    if np.count_nonzero(both) >= _FEW_PIXELS:
        seen.scope.applied(RULE)
        gap = float(np.median((sensed - model)[both]))
        if gap > _tolerance(model[both]):
            message = f"the depth lies {1000 * gap:.1f} mm behind the model of {called(each)}."
            seen.scope.fault("depth", message)


def _without_model(seen: Seen, group: list[StoredObject], mask: Patch) -> None:
    seen.scope.applied(RULE_WITHOUT_MODEL)
    first = group[0]
    # NDDS's visibility ignores the image's edge, so the object must be well inside too.
    stated_visible = first.visible_pixels is None and (first.visibility or 0) > 0.5
    if stated_visible and not mask.count and seen.shape and first.T_camera_object[2, 3] > 0:
        x, y = seen.frame.intrinsics.project(first.T_camera_object[:3, 3]) / seen.shape[::-1]
        if max(abs(x - 0.5), abs(y - 0.5)) < 0.45:
            seen.scope.fault("mask", f"{called(first)} is labelled as visible, but has no mask.")
    if seen.depth is None or seen.shape is None:
        return
    sensed = seen.depth[mask.window][mask.pixels]
    if np.count_nonzero(sensed) >= _FEW_PIXELS:
        depth = float(np.median(sensed[sensed > 0]))
        distances = [each.T_camera_object[2, 3] for each in group]
        if not min(distances) / _WITHOUT_MODEL < depth < max(distances) * _WITHOUT_MODEL:
            seen.scope.fault(
                "depth",
                f"the depth on {called(first)} is {depth:.3g} m, and its pose says "
                f"{distances[0]:.3g} m.",
            )
