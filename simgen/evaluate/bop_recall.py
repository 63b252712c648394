"""BOP19's recalls: for each target, the share of the thresholds at which it is found."""

from collections.abc import Mapping

import numpy as np

from simgen.bars import passing_bar
from simgen.evaluate import metrics
from simgen.evaluate.matching import Pairs
from simgen.evaluate.pose_checks import Estimates
from simgen.evaluate.shapes import Shape, by_model
from simgen.evaluate.truth import Truth
from simgen.formats.readers.stored import StoredDataset
from simgen.geometry import Crop, Intrinsics

_SHARES = np.arange(1, 11) * 0.05  # of the diameter; also VSD's tolerances and thresholds
_PIXELS = np.arange(1, 11) * 5.0
_WIDTH = 640


def bop_recalls(
    estimates: Estimates,
    truth: Truth,
    targets: np.ndarray,
    pairs: Pairs,
    chosen: np.ndarray,
    shapes: Mapping[int, Shape],
    with_vsd: bool,
) -> dict[str, np.ndarray]:
    """Columns with one entry a target. The errors in them are those of the `chosen` pairs."""
    labels = targets[pairs.target]
    E, G = estimates.T_camera_object[pairs.estimate], truth.T_camera_object[labels]
    ids, score = truth.obj_id[labels], estimates.score[pairs.estimate]
    diameter = by_model(shapes, ids, lambda shape, _: shape.model.diameter)
    mssd = by_model(shapes, ids, lambda s, i: metrics.mssd(E[i], G[i], s.points, s.symmetries))
    mspd = by_model(
        shapes,
        ids,
        lambda s, i: metrics.mspd(E[i], G[i], s.points, s.symmetries, truth.K(labels[i])),
    )

    def recall(errors: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        order, found = np.lexsort((errors, pairs.estimate, -score)), np.zeros(len(targets))
        for threshold in thresholds:
            found[pairs.target[pairs.matched(order, errors < threshold)]] += 1
        return found / len(thresholds)

    near = metrics.translation_error(E, G) < diameter
    columns = {
        "ar_mssd": recall(np.where(near, mssd / diameter, np.inf), _SHARES),
        "ar_mspd": recall(mspd * _WIDTH / truth.cameras[truth.image[labels], 0], _PIXELS),
    }
    errors = {"mssd_mm": 1000 * mssd, "mspd_px": mspd}
    if with_vsd:
        vsd = np.ones((len(labels), len(_SHARES)))
        rows = np.flatnonzero(_spheres_overlap(E, G, diameter))
        vsd[rows] = _vsd(truth, labels[rows], estimates, pairs.estimate[rows], shapes)
        columns["ar_vsd"] = np.mean([recall(column, _SHARES) for column in vsd.T], axis=0)
        columns["ar"] = np.mean(list(columns.values()), axis=0)
        errors["vsd"] = vsd.mean(axis=1)
    for name, values in errors.items():
        columns[name] = np.full(len(targets), np.nan)
        columns[name][pairs.target[chosen]] = values[chosen]
    return columns


def _spheres_overlap(E: np.ndarray, G: np.ndarray, diameter: np.ndarray) -> np.ndarray:
    """BOP's test of whether the bounding spheres overlap in the image; if not, VSD is 1."""
    e, g = E[:, :3, 3], G[:, :3, 3]
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = np.linalg.norm(e[:, :2] / e[:, 2:] - g[:, :2] / g[:, 2:], axis=1)
        return (apart < diameter / 2 * (1 / e[:, 2] + 1 / g[:, 2])) & (e[:, 2] != 0)


def _vsd(
    truth: Truth,
    labels: np.ndarray,
    estimates: Estimates,
    estimate: np.ndarray,
    shapes: Mapping[int, Shape],
) -> np.ndarray:
    """(N, 10). Each depth image is read once, and each pose rendered once."""
    from simgen.render.model_depth import model_depth_crop  # here, as it loads the ray tracer

    errors, image = np.empty((len(labels), len(_SHARES))), -1
    delta = _delta(truth.dataset)
    for row in passing_bar("pose", iterable=np.argsort(labels), desc="VSD", delay=2):
        label = labels[row]
        if truth.image[label] != image:
            image = truth.image[label]
            frame = truth.dataset[image]
            sensed, camera = frame.depth, frame.intrinsics
            crops: dict[bytes, Crop] = {}
        model = shapes[truth.obj_id[label]].model
        both = []
        for T in (estimates.T_camera_object[estimate[row]], truth.T_camera_object[label]):
            key = truth.obj_id[label].tobytes() + T.tobytes()
            if key not in crops:
                crops[key] = model_depth_crop(model, T, camera)
            both.append(crops[key])
        lengths = _ray_lengths(both, sensed, camera)
        errors[row] = metrics.vsd(*lengths, _SHARES * model.diameter, delta)
    return errors


def _delta(dataset: StoredDataset) -> float:
    """How far behind the sensed depth a surface still counts as visible."""
    return 0.005 if dataset.root.name == "itodd" else 0.015


def _ray_lengths(
    crops: list[Crop], sensed: np.ndarray, camera: Intrinsics
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two crops and the sensed depth as ray lengths, in the window that holds both."""
    top, left = (min(window[axis].start for _, window in crops) for axis in (0, 1))
    bottom, right = (max(window[axis].stop for _, window in crops) for axis in (0, 1))
    y, x = np.ogrid[top:bottom, left:right]
    stretch = np.sqrt(1 + ((x - camera.cx) / camera.fx) ** 2 + ((y - camera.cy) / camera.fy) ** 2)
    depths = np.zeros((2, *stretch.shape))
    for depth, (crop, (rows, columns)) in zip(depths, crops, strict=True):
        depth[rows.start - top :, columns.start - left :][: len(crop), : crop.shape[1]] = crop
    return depths[0] * stretch, depths[1] * stretch, sensed[top:bottom, left:right] * stretch
