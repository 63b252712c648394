"""Each target's intersection over union."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from simgen.errors import SimgenError, some
from simgen.evaluate.metrics import iou
from simgen.evaluate.pose_checks import Remarks
from simgen.evaluate.predictions import Mask, Masks, PaletteMask
from simgen.evaluate.truth import Truth
from simgen.formats.readers.files import LabelFile, LabelMask, read_pixels
from simgen.formats.readers.stored import StoredFrame, StoredObject

_THREADS = 4


def score_masks(
    masks: Masks, truth: Truth, targets: np.ndarray, remarks: Remarks
) -> dict[str, np.ndarray]:
    """Columns with one entry for each of the labels `targets`. A miss has an IoU of 0."""
    unknown = list(dict.fromkeys(key[:2] for key in masks.masks if key[:2] not in truth.images))
    remarks.counts["unknown_frames"] = len(unknown)
    if unknown:
        named = some([f"{video} frame {number}" for video, number in unknown])
        remarks.warnings.append(f"Masks for frames that the dataset lacks, not scored: {named}.")

    def score_frame(labels: np.ndarray) -> list[float]:
        frame = truth.dataset[truth.image[labels[0]]]
        return _ious(frame, truth.instance[labels].tolist(), masks)

    frames = np.split(targets, np.flatnonzero(np.diff(truth.image[targets])) + 1)
    with ThreadPoolExecutor(_THREADS) as pool:
        ious = np.concatenate(list(pool.map(score_frame, frames)))
    return {"found": ~np.isnan(ious), "iou": np.nan_to_num(ious)}


def _ious(frame: StoredFrame, instances: list[int], masks: Masks) -> list[float]:
    labels = {label.instance: label for label in frame.objects}
    palette = cache(_read_palette)

    @cache
    def overlaps(true: LabelFile, path: Path, objects: int) -> np.ndarray:
        """Pixels by true and by predicted number: one pass serves all the frame's objects."""
        predicted = _same_size(palette(path, objects), true.pixels, path)
        either = (true.pixels > 0) | (predicted > 0)
        pairs = true.pixels[either].astype(int) * (objects + 1) + predicted[either]
        size = (int(true.pixels.max()) + 1) * (objects + 1)
        return np.bincount(pairs, minlength=size).reshape(-1, objects + 1)

    def score(label: StoredObject, mask: Mask | None) -> float:
        if mask is None:
            return np.nan
        if label.mask is None:
            raise SimgenError(
                f"{frame.video} has no mask of {label.name} alone, so masks cannot be scored. "
                "Give a dataset with a mask for each object."
            )
        if isinstance(mask, PaletteMask) and isinstance(label.mask, LabelMask):
            table = overlaps(label.mask.labels, mask.path, mask.objects)
            own = table[label.mask.value : label.mask.value + 1]
            return iou(own[:, mask.number].sum(), own.sum(), table[:, mask.number].sum())
        if isinstance(mask, PaletteMask):
            predicted = palette(mask.path, mask.objects) == mask.number
        else:
            predicted = np.asarray(mask() if callable(mask) else mask) != 0
        true = label.mask()
        _same_size(predicted, true, getattr(mask, "path", f"a mask of {frame.video}"))
        return iou(*(int(np.count_nonzero(each)) for each in (true & predicted, true, predicted)))

    return [score(labels[i], masks.masks.get((frame.video, frame.number, i))) for i in instances]


def _read_palette(path: Path, objects: int) -> np.ndarray:
    pixels = read_pixels(path)
    if pixels.ndim != 2:
        raise SimgenError(f"{path} is a colour picture. Save masks as palette or grey PNGs.")
    if objects == 1 and pixels.max() == 255 and np.isin(pixels, (0, 255)).all():
        return pixels // 255
    if pixels.max() > objects:
        raise SimgenError(
            f"{path} holds the index {pixels.max()}, but the first frame shows {objects} objects. "
            "Number them from 1, as the dataset's DAVIS annotations do."
        )
    return pixels


def _same_size(predicted: np.ndarray, true: np.ndarray, source: object) -> np.ndarray:
    if predicted.shape != true.shape:
        found, wanted = ("×".join(map(str, image.shape[::-1])) for image in (predicted, true))
        raise SimgenError(f"{source} is {found}, and its frame {wanted}. Save it at that size.")
    return predicted
