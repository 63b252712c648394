"""The gap's plots and pictures."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np
from matplotlib import colormaps

from simgen.evaluate.gap.figures import ERROR_BINS_MM, LIGHTNESS_BINS
from simgen.evaluate.gap.pixels import PLANE
from simgen.evaluate.gap.recording import Pictured
from simgen.report.document import Figures, Images, Plot
from simgen.report.plots import legend, new_figure

LABELS = {"real": "Real", "twin": "Twin", "blenderproc": "BlenderProc", "clean": "Clean"}
_NOISY = ("real", "twin", "blenderproc")
_WIDTH_PX = 480
_FEWEST_PIXELS = 100
_LEAST_SPAN_MM = 3
_UNCOMPARED = (190, 194, 200)


def _numbers(values: list[float | None], scale: float = 1) -> np.ndarray:
    return scale * np.array(values, float)


def _middles(edges: np.ndarray) -> np.ndarray:
    return (edges[1:] + edges[:-1]) / 2


def noise_plot(figures: Figures) -> Plot:
    curves, (figure, (errors, lags)) = figures["curves"], new_figure(2)
    for source in _NOISY:
        own, label = curves[source], LABELS[source]
        errors.plot(_middles(ERROR_BINS_MM), _numbers(own["error_shares"], 100), label=label)
        lags.plot([0, *curves["lags_px"]], _numbers([1, *own["correlation"]]), ".-", label=label)
    errors.set(xlabel="Error in depth, mm", ylabel="Pixels in each 0.5 mm, %")
    lags.set(xlabel="Distance between two pixels, px", ylabel="Correlation of their noise")
    legend(errors)
    return Plot(figure, "How large the errors are, and how far they reach across the image.")


def incidence_plot(figures: Figures) -> Plot:
    figure, (holes, deviation) = new_figure(2)
    bands = [band for band in figures["by_incidence"] if band["pixels"] >= _FEWEST_PIXELS]
    angles = [(band["from_deg"] + band["to_deg"]) / 2 for band in bands]
    for source in _NOISY:
        for axes, key, scale in ((holes, "holes", 100), (deviation, "mad_mm", 1)):
            values = _numbers([band[source][key] for band in bands], scale)
            axes.plot(angles, values, ".-", label=LABELS[source])
    for axes, label in ((holes, "Holes, %"), (deviation, "MAD, mm")):
        axes.set(xlabel="Angle of incidence, degrees", ylabel=label, xlim=(0, 90), ylim=(0, None))
    legend(holes)
    return Plot(figure, "By the angle between the line of sight and the surface's normal.")


def edge_plot(figures: Figures) -> Plot:
    curves, (figure, (axes,)) = figures["curves"], new_figure(height=2.8)
    for source in _NOISY:
        shares = _numbers(curves[source]["holes_by_edge"], 100)
        axes.plot(curves["edge_px"], shares, ".-", label=LABELS[source])
    axes.axvline(0, color="#555555", linewidth=0.8)
    axes.set(xlabel="Pixels from an edge: outside (−) and inside (+)", ylabel="Holes, %")
    legend(axes)
    return Plot(figure, "Where the holes lie, across the objects' outlines.")


def lightness_plot(colour: Figures) -> Plot:
    figure, (axes,) = new_figure(height=2.6)
    for source in ("real", "twin"):
        counts = np.array(colour[source]["lightness_histogram"])
        axes.plot(_middles(LIGHTNESS_BINS), 100 * counts / counts.sum(), label=LABELS[source])
    axes.set(xlabel="Lightness L*", ylabel="Pixels, %", xlim=(0, 100))
    legend(axes)
    return Plot(figure, "The spread of lightness.")


def pictures(frame: Pictured, posed: bool) -> Iterator[Images]:
    """With poses they are cut to the objects."""
    subject = frame.owner > 0 if posed else frame.owner == PLANE
    x, y, width, height = cv2.boundingRect((subject | (not posed)).astype(np.uint8))
    margin = max(width, height) // 6
    rows, columns = (
        slice(max(a - margin, 0), a + n + margin) for a, n in ((y, height), (x, width))
    )
    if not subject.any():
        return

    def shown(images: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {label: _fitted(image[rows, columns]) for label, image in images.items()}

    clean = frame.depths["clean"]
    colours = {LABELS[source]: image for source, image in frame.colours.items()}
    yield Images(
        shown(colours | {"Holes": _holes(frame)}),
        f"{frame.name}. Holes: blue in the real depth only, orange in the twin's only, black in "
        "both. Grey is not compared.",
    )
    errors = abs(frame.depths["real"] - clean)[subject & (frame.depths["real"] > 0)]
    span = max(round(4000 * float(np.median(errors))) if len(errors) else 0, _LEAST_SPAN_MM)
    yield Images(
        shown({LABELS[s]: _errors(frame.depths[s], clean, frame.owner, span) for s in _NOISY}),
        f"Depth less the exact depth: blue is {span} mm or more too near, red as much too far, "
        "and black a hole.",
    )


def _fitted(image: np.ndarray) -> np.ndarray:
    scale = _WIDTH_PX / max(image.shape[:2])
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST)


def _holes(frame: Pictured) -> np.ndarray:
    palette = np.array([(255, 255, 255), (0, 114, 178), (230, 159, 0), (0, 0, 0)], np.uint8)
    image = palette[(frame.depths["real"] == 0) + 2 * (frame.depths["twin"] == 0)]
    image[frame.owner == 0] = _UNCOMPARED
    return image


def _errors(depth: np.ndarray, clean: np.ndarray, owner: np.ndarray, span_mm: float) -> np.ndarray:
    image = colormaps["RdBu_r"](0.5 + 500 * (depth - clean) / span_mm, bytes=True)[..., :3]
    image[depth == 0] = 0
    image[owner == 0] = _UNCOMPARED
    return image
