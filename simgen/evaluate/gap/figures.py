"""The statistics of compared pixels. docs/gap.md defines them. One that has no pixels is None."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.stats import wasserstein_distance

from simgen.evaluate.gap.pixels import LAGS_PX, OUTLIER, PLANE, RIM, RIM_PX, Pixels
from simgen.evaluate.gap.plane import SIGMAS_A_MAD

SOURCES = ("real", "twin", "blenderproc", "clean")
EDGE_PX = 4
ERROR_BINS_MM = np.arange(-10.25, 10.5, 0.5)
LIGHTNESS_BINS = np.linspace(0, 100, 26)
_INCIDENCE_DEG = (0, 15, 30, 45, 60, 75, 90.01)
_EDGE_BINS_PX = (*range(-RIM_PX, 0), *range(1, 17))

Figures = dict[str, Any]


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean(dtype=float)) if len(values) else None


def _median(values: np.ndarray) -> float | None:
    return float(np.median(values)) if len(values) else None


def depth_figures(pixels: Pixels, source: str) -> Figures:
    """Holes, bias, noise and outliers of one source."""
    holes, real_holes = pixels[source] == 0, pixels["real"] == 0
    errors = 1000 * (pixels[source] - pixels["exact"])[~holes]
    bias, residuals = _median(errors), pixels[f"{source}.residual"]
    deviations = abs(errors - (bias or 0))
    return {
        "holes": _mean(holes),
        "hole_iou": _mean((holes & real_holes)[holes | real_holes]),
        "bias_mm": bias,
        "mad_mm": _median(deviations),
        "noise_mm": _median(1000 * SIGMAS_A_MAD * abs(residuals[np.isfinite(residuals)])),
        "outliers": _mean(deviations > 1000 * OUTLIER),
    }


def correlation(pixels: Pixels, source: str) -> list[float | None]:
    """Of the residuals, at each of `LAGS_PX`, along rows and columns together."""
    sums = sum(
        (each for (name, _), each in pixels.products.items() if name == source),
        np.zeros((len(LAGS_PX), 2)),
    )
    return [float(product / square) if square > 0 else None for product, square in sums]


def correlation_px(curve: Sequence[float | None]) -> float | None:
    """The lag at which the correlation first falls to a half."""
    for (near, high), (far, low) in pairwise(zip((0, *LAGS_PX), (1.0, *curve), strict=True)):
        if high is None or low is None:
            break
        if low < 0.5:
            return near + (far - near) * (high - 0.5) / (high - low)
    return None


def surface_figures(pixels: Pixels, sources: Sequence[str] = SOURCES) -> Figures:
    """Of whole objects or the whole plane, for each source."""
    figures: Figures = {"pixels": len(pixels["owner"])}
    for source in sources:
        length = correlation_px(correlation(pixels, source))
        figures[source] = depth_figures(pixels, source) | {"correlation_px": length}
    return figures


def edge_figures(pixels: Pixels, source: str) -> Figures:
    """What happens within `EDGE_PX` of an outline, on either side."""
    depth, exact, owner, edge = (pixels[key] for key in (source, "exact", "owner", "edge_px"))
    holes, band = depth == 0, abs(edge) <= EDGE_PX
    step = (owner == RIM) & band & ~holes & (exact - pixels["nearest"] > 4 * OUTLIER)
    # From 0 at the background to 1 at the object before it.
    forward = (exact - depth)[step] / (exact - pixels["nearest"])[step]
    return {
        "holes_inside_edge": _mean(holes[(owner > 0) & band]),
        "holes_outside_edge": _mean(holes[(owner == RIM) & band]),
        "holes_in_interior": _mean(holes[(owner > 0) & ~band]),
        "fattened": _mean(forward > 0.7),
        "flying": _mean((forward > 0.3) & (forward <= 0.7)),
    }


def colour_figures(pixels: Pixels) -> Figures:
    """In CIELAB, whose lightness runs from 0 to 100."""
    if not len(pixels["owner"]):
        return {}
    figures: Figures = {}
    for source in ("real", "twin"):
        lightness, a, b, detail = (pixels[f"{source}.{key}"] for key in ("L", "a", "b", "detail"))
        figures[source] = {
            "lightness": _mean(lightness),
            "contrast": float(lightness.std(dtype=float)),
            "a": _mean(a),
            "b": _mean(b),
            "chroma": _mean(np.hypot(a, b)),
            "detail": _mean(detail),
            "black": _mean(lightness < 5),
            "white": _mean(lightness > 95),
            "lightness_histogram": np.histogram(lightness, LIGHTNESS_BINS)[0].tolist(),
        }
    gaps = [pixels[f"real.{key}"] - pixels[f"twin.{key}"] for key in "Lab"]
    centres = (LIGHTNESS_BINS[1:] + LIGHTNESS_BINS[:-1]) / 2
    counts = [figures[source]["lightness_histogram"] for source in ("real", "twin")]
    return figures | {
        "delta_e": _mean(np.linalg.norm(gaps, axis=0)),
        "lightness_distance": float(wasserstein_distance(centres, centres, *counts)),
    }


def all_figures(pixels: Pixels, names: Mapping[int, str], posed: bool) -> Figures:
    """Everything that needs only pixels. Without poses, the breakdowns are of the plane."""
    objects, plane = pixels.where(pixels["owner"] > 0), pixels.of([PLANE])
    subject = objects if posed else plane
    figures: Figures = {"plane": surface_figures(plane), "colour": {"plane": colour_figures(plane)}}
    if posed:
        figures["objects"] = surface_figures(objects)
        figures["colour"]["objects"] = colour_figures(objects)
        figures["edges"] = {source: edge_figures(pixels, source) for source in SOURCES}
        figures["by_object"] = []
        for obj_id in np.unique(objects["owner"]).tolist():
            own = objects.of([obj_id])
            about = {"obj_id": obj_id, "object": names[obj_id], "colour": colour_figures(own)}
            figures["by_object"].append(about | surface_figures(own))
    figures["by_incidence"] = []
    for low, high in pairwise(_INCIDENCE_DEG):
        band = subject.where((subject["incidence_deg"] >= low) & (subject["incidence_deg"] < high))
        if count := len(band["owner"]):
            about = {"from_deg": low, "to_deg": int(high), "pixels": count}
            figures["by_incidence"].append(about | {s: depth_figures(band, s) for s in SOURCES})
    figures["curves"] = _curves(subject, pixels.where(pixels["owner"] != PLANE))
    return figures


def _curves(subject: Pixels, outlined: Pixels) -> Figures:
    curves: Figures = {"lags_px": list(LAGS_PX), "edge_px": list(_EDGE_BINS_PX)}
    edge = np.rint(outlined["edge_px"])
    rings = [edge == distance for distance in _EDGE_BINS_PX]
    for source in SOURCES:
        errors = 1000 * (subject[source] - subject["exact"])[subject[source] > 0]
        curves[source] = {
            "correlation": correlation(subject, source),
            "holes_by_edge": [_mean(outlined[source][ring] == 0) for ring in rings],
            "error_shares": (np.histogram(errors, ERROR_BINS_MM)[0] / max(len(errors), 1)).tolist(),
        }
    return curves
