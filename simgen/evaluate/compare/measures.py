"""What one camera made of one scene. Every part weighs the same, whatever its size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simgen.evaluate.metrics import mssd
from simgen.evaluate.shapes import Shape
from simgen.frame import Frame
from simgen.scene.placed import PlacedPart
from simgen.sensors.profile import CameraProfile

LOST_AT = 0.5
"""Of a part's diameter: the loosest of BOP's thresholds for MSSD."""
_LEAST_TO_TRACK = 0.05


@dataclass(frozen=True)
class Measure:
    key: str
    name: str
    unit: str
    more_is_better: bool = False
    matters: tuple[float, float] | None = None
    """The least difference that counts, and that as a share of the larger mean. None: unranked."""
    geometric: bool = False
    """Averaged as log(1 + value), since scenes differ by factors."""


MEASURES = (
    Measure("valid_depth_percent", "valid depth", "%", True, (1, 0)),
    Measure("depth_error_mm", "depth error", "mm", False, (0, 0.03)),
    Measure("smallest_part_px", "pixels on the smallest part", "px", True, (0, 0.05), True),
    Measure("pose_error_mm", "pose error", "mm", False, (0.1, 0.05)),
    Measure("wrong_depth_percent", "grossly wrong depths", "%"),
    Measure("median_error_mm", "median error of the depths given", "mm"),
    Measure("lost_percent", "lost tracks", "%"),
    Measure(
        "smallest_part_colour_px", "picture pixels on the smallest part", "px", True, None, True
    ),
)
RANKED = tuple(measure for measure in MEASURES if measure.matters)

Row = dict[str, Any]
"""One part in one frame."""


def depth_row(frame: Frame, index: int, tolerance_mm: float) -> Row | None:
    """Of the frame's part number `index`, or None if other parts hide it.

    What the image's border cuts off counts as holes, as does a part that no pixel meets. A hole
    costs the tolerance, which is the most that a depth can: so dropping a depth never pays.
    """
    label = frame.labels.objects[index]
    whole = int(np.count_nonzero(label.silhouette))
    inside = int(np.count_nonzero(label.whole_mask(*frame.depth.shape)))
    if inside and not label.visible_pixels:
        return None
    errors_mm = np.zeros(0)
    if label.visible_box:
        x0, y0, x1, y1 = label.visible_box
        box = np.s_[y0 : y1 + 1, x0 : x1 + 1]
        given = (frame.labels.instances[box] == index + 1) & (frame.depth[box] > 0)
        errors_mm = 1000 * np.abs(frame.depth[box] - frame.labels.depth[box])[given].astype(float)
    pixels = max(label.visible_pixels + whole - inside, 1)
    holes = pixels - errors_mm.size
    return {
        "pixels": label.visible_pixels,
        "valid": errors_mm.size / pixels,
        "wrong": np.count_nonzero(errors_mm > tolerance_mm) / pixels,
        "error_mm": (np.minimum(errors_mm, tolerance_mm).sum() + holes * tolerance_mm) / pixels,
        "median_mm": np.median(errors_mm) if errors_mm.size else np.nan,
    }


def pose_row(estimate: np.ndarray | None, truth: np.ndarray, shape: Shape, valid: float) -> Row:
    """MSSD. A lost track costs half the part's diameter, which is the most that a pose can.

    So does a part with next to no `valid` depth, on which a tracker that coasts could look good.
    """
    most, error = LOST_AT * shape.model.diameter, np.inf
    if valid >= _LEAST_TO_TRACK and estimate is not None and np.isfinite(estimate).all():
        error = mssd(estimate[None], truth[None], shape.model.hull, shape.symmetries)[0]
    return {"pose_mm": 1000 * min(error, most), "lost": error >= most}


def smallest(parts: Sequence[PlacedPart]) -> str:
    return min(parts, key=lambda part: (part.model.diameter, part.model.name)).model.name


def summarise(rows: Sequence[Row], smallest_part: str, profile: CameraProfile) -> dict[str, float]:
    """Each of `MEASURES`, or NaN where the rows cannot give it."""
    k = profile.intrinsics
    own = profile.sensor.intrinsics if profile.sensor else k
    valid = _mean(rows, "valid")
    pixels = _mean((row for row in rows if row["part"] == smallest_part), "pixels")
    return {
        "valid_depth_percent": 100 * valid,
        "depth_error_mm": _mean(rows, "error_mm"),
        # Registration repeats a depth over several colour pixels, or drops some.
        "smallest_part_px": pixels * own.fx * own.fy / (k.fx * k.fy),
        "pose_error_mm": _mean(rows, "pose_mm"),
        "wrong_depth_percent": 100 * _mean(rows, "wrong") / valid if valid else np.nan,
        "median_error_mm": _median(rows, "median_mm"),
        "lost_percent": 100 * _mean(rows, "lost"),
        "smallest_part_colour_px": pixels,
    }


def _values(rows: Iterable[Mapping[str, Any]], key: str) -> np.ndarray:
    values = np.array([row[key] for row in rows if key in row], float)
    return values[np.isfinite(values)]


def _mean(rows: Iterable[Row], key: str) -> float:
    return float(values.mean()) if (values := _values(rows, key)).size else np.nan


def _median(rows: Iterable[Row], key: str) -> float:
    return float(np.median(values)) if (values := _values(rows, key)).size else np.nan
