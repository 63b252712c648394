"""From each target's errors to the figures of the whole, and of each camera, view and object."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simgen.evaluate import metrics

Rows = Mapping[str, np.ndarray]
GRASP_MM = 20
_ERRORS = ("te_mm", "re_deg", "re_sym_deg", "add_mm", "adds_mm", "mssd_mm", "mspd_px", "vsd")
RECALLS = ("ar", "ar_vsd", "ar_mssd", "ar_mspd")


def with_misses(errors_mm: np.ndarray) -> np.ndarray:
    """In metres, and infinite where nothing was predicted."""
    return np.where(np.isnan(errors_mm), np.inf, errors_mm / 1000)


def summarise(rows: Rows, groups: np.ndarray, by_sequence: bool) -> list[dict[str, Any]]:
    """The figures of each group, which `groups` numbers from 0 without gaps.

    With `by_sequence`, means are of the object sequences' means, so a long one counts no more.
    """
    found, sequence = rows["found"], rows["sequence"]
    size = np.bincount(groups)

    def mean(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        weights = np.ones(len(groups)) if weights is None else weights
        total = np.bincount(groups, np.where(weights > 0, values, 0) * weights)
        with np.errstate(invalid="ignore"):
            return total / np.bincount(groups, weights)

    def weights_of(counted: np.ndarray) -> np.ndarray:
        shares = np.maximum(np.bincount(sequence, counted), 1)[sequence] if by_sequence else 1.0
        return counted / shares

    figures = {"targets": size, "missing": np.bincount(groups[~found], minlength=len(size))}
    if "iou" in rows:
        iou, weights = rows["iou"], weights_of(np.ones(len(groups)))
        own_mean = np.bincount(sequence, iou)[sequence] / np.bincount(sequence)[sequence]
        figures["iou_mean"] = mean(iou, weights)
        figures["iou_recall"] = mean((own_mean if by_sequence else iou) > 0.5, weights)
        figures["iou_recall_frames"] = mean(iou > 0.5, weights)
    else:
        weights = weights_of(found)
        figures |= {name: mean(rows[name], weights) for name in _ERRORS if name in rows}
        for name in ("add", "adds"):
            errors = with_misses(rows[f"{name}_mm"])
            figures[f"{name}_pass_2cm"] = mean(errors <= GRASP_MM / 1000)
            figures[f"{name}_auc"] = mean(metrics.ycbm_areas(errors)) / metrics.AREA_LIMIT
        figures |= {name: mean(rows[name]) for name in RECALLS if name in rows}
    columns = [np.where(np.isnan(v), None, v).tolist() for v in figures.values()]  # type: ignore[call-overload]
    return [dict(zip(figures, values, strict=True)) for values in zip(*columns, strict=True)]


def overall(rows: Rows, by_sequence: bool) -> dict[str, Any]:
    """With the medians, and the areas as other papers take them."""
    (figures,) = summarise(rows, np.zeros(len(rows["found"]), int), by_sequence)
    if "iou" in rows:
        return figures
    for name in ("te_mm", "re_deg", "re_sym_deg"):
        values = rows[name][rows["found"]]
        figures[f"median_{name}"] = float(np.median(values)) if len(values) else None
    for name in ("add", "adds"):
        errors = with_misses(rows[f"{name}_mm"])
        figures[f"{name}_area_ycbm"] = figures[f"{name}_auc"] * metrics.AREA_LIMIT
        figures[f"{name}_auc_dope"] = metrics.dope_area(errors)
        figures[f"{name}_auc_posecnn"] = metrics.posecnn_area(errors)
    return figures
