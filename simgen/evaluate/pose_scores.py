"""Each target's pose errors."""

from collections.abc import Mapping

import numpy as np

from simgen.errors import SimgenError, some
from simgen.evaluate import metrics
from simgen.evaluate.bop_recall import bop_recalls
from simgen.evaluate.matching import Pairs, pairs_within
from simgen.evaluate.pose_checks import Estimates, Remarks
from simgen.evaluate.shapes import Shape, by_model
from simgen.evaluate.truth import DETECTION, Truth, joined, rank_in_group

# ADD-S looks up a nearest point for every vertex of every pose. Beyond this many look-ups in all,
# it takes an even sample of each model's vertices.
_LOOK_UPS = 20_000_000
_FEWEST_SAMPLES = 32


def score_poses(
    estimates: Estimates,
    truth: Truth,
    targets: np.ndarray,
    protocol: str,
    remarks: Remarks,
    *,
    vsd: bool,
    exact: bool,
) -> dict[str, np.ndarray]:
    """Columns with one entry for each of the labels `targets`; errors are NaN for a miss."""
    shapes = _shapes(truth, targets)
    pairs = _candidates(estimates, truth, targets, protocol)
    chosen = pairs.matched(np.argsort(_costs(estimates, truth, targets, pairs, shapes, protocol)))
    target, estimate = pairs.target[chosen], pairs.estimate[chosen]
    E, G = estimates.T_camera_object[estimate], truth.T_camera_object[targets[target]]
    columns = {"found": np.zeros(len(targets), bool)}
    columns["found"][target] = True
    for name, values in _errors(
        E, G, truth.obj_id[targets[target]], shapes, exact, remarks
    ).items():
        columns[name] = np.full(len(targets), np.nan)
        columns[name][target] = values
    if protocol == "bop":
        if vsd and truth.dataset[truth.image[targets[0]]].depth_file is None:
            raise SimgenError(f"{truth.dataset.root} has no depth, which VSD needs. Add --no-vsd.")
        columns |= bop_recalls(estimates, truth, targets, pairs, chosen, shapes, vsd)
    if protocol in DETECTION:
        remarks.counts["unmatched"] = spare = len(estimates.image) - len(chosen)
        remarks.notes.append(
            f"Predictions left without an object, which do not lower a recall: {spare:,}."
        )
    return columns


def _shapes(truth: Truth, targets: np.ndarray) -> dict[int, Shape]:
    models, wanted = truth.dataset.eval_models, np.unique(truth.obj_id[targets]).tolist()
    if lacking := [truth.names[obj_id] for obj_id in wanted if obj_id not in models]:
        raise SimgenError(
            f"{truth.dataset.root} has no mesh of {some(lacking)}, which the errors need. "
            "Give the folder of meshes with --models."
        )
    return {obj_id: Shape(models[obj_id]) for obj_id in wanted}


def _candidates(estimates: Estimates, truth: Truth, targets: np.ndarray, protocol: str) -> Pairs:
    if estimates.label is not None and protocol not in DETECTION:
        return pairs_within(estimates.label, targets)
    groups = joined(estimates.image, estimates.obj_id)
    wanted = joined(truth.image[targets], truth.obj_id[targets])
    if protocol == "ycbm":
        return pairs_within(groups, wanted)
    # Objects that a tracking protocol leaves out still take their share of a detector's output.
    offered = np.sort(wanted if protocol == "bop" else joined(truth.image, truth.obj_id))
    places = np.searchsorted(offered, groups, side="right") - np.searchsorted(offered, groups)
    best = np.flatnonzero(rank_in_group(groups, estimates.score) < places)
    pairs = pairs_within(groups[best], wanted)
    return Pairs(best[pairs.estimate], pairs.target)


def _costs(
    estimates: Estimates,
    truth: Truth,
    targets: np.ndarray,
    pairs: Pairs,
    shapes: Mapping[int, Shape],
    protocol: str,
) -> np.ndarray:
    labels = targets[pairs.target]
    E, G = estimates.T_camera_object[pairs.estimate], truth.T_camera_object[labels]
    if protocol != "ycbm":
        return metrics.translation_error(E, G)
    return by_model(shapes, truth.obj_id[labels], lambda s, i: metrics.add(E[i], G[i], s.points))


def _errors(
    E: np.ndarray,
    G: np.ndarray,
    ids: np.ndarray,
    shapes: Mapping[int, Shape],
    exact: bool,
    remarks: Remarks,
) -> dict[str, np.ndarray]:
    samples = None
    if not exact and by_model(shapes, ids, lambda s, _: len(s.points)).sum() > _LOOK_UPS:
        samples = max(_LOOK_UPS // len(ids), _FEWEST_SAMPLES)
        remarks.notes.append(
            f"With this many poses, ADD-S is estimated from {samples:,} evenly spread vertices of "
            "each model. --exact takes all."
        )
    symmetric = by_model(shapes, ids, lambda s, i: metrics.rotation_error(E[i], G[i], s.symmetries))
    add = by_model(shapes, ids, lambda s, i: metrics.add(E[i], G[i], s.points))
    add_s = by_model(shapes, ids, lambda s, i: metrics.add_s(E[i], G[i], s.points, samples))
    return {
        "te_mm": 1000 * metrics.translation_error(E, G),
        "re_deg": np.degrees(metrics.rotation_error(E, G)),
        "re_sym_deg": np.degrees(symmetric),
        "add_mm": 1000 * add,
        "adds_mm": 1000 * add_s,
    }
