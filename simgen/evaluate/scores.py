"""Scores predictions against any dataset that simgen reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simgen.errors import SimgenError, some, unknown_name
from simgen.evaluate import pose_checks
from simgen.evaluate.bop_results import read_bop_results
from simgen.evaluate.dope import find_class
from simgen.evaluate.mask_scores import score_masks
from simgen.evaluate.pose_checks import Remarks
from simgen.evaluate.pose_scores import score_poses
from simgen.evaluate.prediction_files import find_results_file, read_folder
from simgen.evaluate.predictions import Masks, Poses
from simgen.evaluate.summaries import overall, summarise
from simgen.evaluate.truth import DETECTION, PROTOCOLS, Truth, read_truth, scored_by_bop, targets
from simgen.formats.readers import open_dataset
from simgen.formats.readers.stored import StoredDataset
from simgen.storage import expand_home

ALIGNMENTS = ("auto", "first", "none")


@dataclass(frozen=True, eq=False)
class Scores:
    figures: dict[str, Any]
    """What `simgen eval --json` prints."""
    rows: dict[str, np.ndarray]
    """One entry for each object in each frame that the protocol asks for.

    `video` is a place in the dataset's videos and `sequence` one in `figures["by_sequence"]`. Then
    come `frame`, `instance`, `obj_id`, `found`, and the errors, named as in `figures`.
    """


def evaluate_predictions(
    dataset: StoredDataset | str | Path,
    predictions: Poses | Masks | str | Path,
    protocol: str | None = None,
    *,
    models: str | Path | None = None,
    cameras: Sequence[str] = (),
    objects: Sequence[str] = (),
    align: str = "auto",
    vsd: bool = True,
    exact: bool = False,
) -> Scores:
    """Score poses or masks, in memory or as a tool wrote them.

    Args:
        protocol: One of `PROTOCOLS`; by default the one that suits the predictions.
        models: A folder of meshes, for a dataset given by its path that has none.
        cameras: Score only these cameras' videos.
        objects: Score only these classes, by name or `obj_id`.
        align: Whether a tracker's poses are aligned on its first: `first`, `none`, or `auto`,
            which does so if they start without rotation, as BundleSDF's do.
        vsd: Whether BOP's protocol includes VSD, which renders every pose.
        exact: Take ADD-S over every vertex, however many poses there are.
    """
    if align not in ALIGNMENTS:
        raise SimgenError(unknown_name("alignment", align, ALIGNMENTS))
    if not isinstance(dataset, StoredDataset):
        dataset = open_dataset(dataset, models=models)
    truth, predictions = _read(_of_cameras(dataset, cameras), predictions)
    protocol = _protocol(protocol or predictions.protocol, predictions)
    remarks = Remarks([*dataset.notes, *predictions.notes], list(predictions.warnings))
    asked = _of_objects(truth, objects)
    wanted = targets(truth, protocol) & asked
    if protocol not in DETECTION:
        _note_hidden(truth, asked, remarks)
    if isinstance(predictions, Masks):
        labels = _labels(wanted, protocol)
        columns = score_masks(predictions, truth, labels, remarks)
    else:
        estimates = pose_checks.place(predictions, truth, remarks)
        anchors = pose_checks.align(estimates, truth, align, remarks)
        if anchors is not None:
            wanted[anchors] = False
        labels = _labels(wanted & (truth.seen | (protocol == "bop")), protocol)
        columns = score_poses(estimates, truth, labels, protocol, remarks, vsd=vsd, exact=exact)
    scores = _summed_up(truth, labels, columns, protocol)
    _warn_of_misses(scores.figures, remarks)
    about = {
        "kind": "masks" if isinstance(predictions, Masks) else "poses",
        "method": predictions.method,
        # Reports get forwarded, so they do not hold the whole path.
        "dataset": truth.dataset.name,
        "layout": truth.dataset.layout,
        "protocol": protocol,
        **({} if isinstance(predictions, Masks) else {"aligned": anchors is not None}),
        "notes": remarks.notes,
        "warnings": remarks.warnings,
    }
    return replace(scores, figures=about | remarks.counts | scores.figures)


def _read(
    dataset: StoredDataset, predictions: Poses | Masks | str | Path
) -> tuple[Truth, Poses | Masks]:
    if isinstance(predictions, Poses | Masks):
        return read_truth(dataset), predictions
    path = expand_home(str(predictions)).resolve()
    if results := find_results_file(path):
        videos = scored_by_bop(dataset.videos)
        poses = read_bop_results(results, videos)
        if len(videos) < len(dataset.videos):
            poses = replace(poses, notes=[*poses.notes, "Only the test split is scored."])
        return read_truth(replace(dataset, videos=videos)), poses
    truth = read_truth(dataset)
    return truth, read_folder(path, truth)


def _protocol(name: str, predictions: Poses | Masks) -> str:
    for_masks = isinstance(predictions, Masks)
    choices = [each for each in PROTOCOLS if each not in (DETECTION if for_masks else ["davis"])]
    if name not in choices:
        raise SimgenError(
            unknown_name(f"{'mask' if for_masks else 'pose'} protocol", name, choices)
        )
    return name


def _of_cameras(dataset: StoredDataset, cameras: Sequence[str]) -> StoredDataset:
    known = dict.fromkeys(video.camera for video in dataset.videos if video.camera)
    for camera in cameras:
        if camera not in known:
            raise SimgenError(unknown_name("camera", camera, known))
    videos = tuple(video for video in dataset.videos if video.camera in cameras)
    return replace(dataset, videos=videos) if cameras else dataset


def _of_objects(truth: Truth, objects: Sequence[str]) -> np.ndarray:
    ids = []
    for name in map(str, objects):
        is_id = name.isdecimal() and int(name) in truth.names and not name.startswith("0")
        ids.append(int(name) if is_id else find_class(name, truth.names))
        if ids[-1] is None:
            raise SimgenError(unknown_name("object", name, truth.names.values()))
    return np.isin(truth.obj_id, np.array(ids or list(truth.names)))


def _labels(wanted: np.ndarray, protocol: str) -> np.ndarray:
    if not wanted.any():
        raise SimgenError(
            f"the dataset has nothing to score under this protocol. {PROTOCOLS[protocol]} "
            "Give longer videos, or another --protocol."
        )
    return np.flatnonzero(wanted)


def _note_hidden(truth: Truth, asked: np.ndarray, remarks: Remarks) -> None:
    hidden = np.flatnonzero(asked & ~truth.startable)
    firsts = hidden[np.unique(truth.sequence[hidden], return_index=True)[1]]
    remarks.counts["hidden_at_start"] = len(firsts)
    if len(firsts):
        named = some([truth.sequence_name(label) for label in firsts[:3]], len(firsts))
        remarks.notes.append(f"Not scored, as the first frame does not show them: {named}.")


def _summed_up(
    truth: Truth, labels: np.ndarray, columns: dict[str, np.ndarray], protocol: str
) -> Scores:
    _, firsts, sequence = np.unique(truth.sequence[labels], True, True)
    rows = {key: getattr(truth, key)[labels] for key in ("video", "frame", "instance", "obj_id")}
    rows |= {"sequence": sequence, **columns}
    weighted = protocol not in DETECTION
    described = []
    for label in labels[firsts]:
        video = truth.dataset.videos[truth.video[label]]
        names = {"sequence": truth.sequence_name(label), "video": video.name}
        names["object"] = truth.names[truth.obj_id[label]]
        described.append(names | {"view": video.trajectory, "camera": video.camera})
    figures = {"sequences": len(firsts), **overall(rows, weighted)}
    for key in ("view", "camera", "object", "video"):
        values, groups = np.unique([each[key] or "" for each in described], return_inverse=True)
        summaries = summarise(rows, groups[sequence], weighted)
        named = zip(values.tolist(), summaries, strict=True)
        figures[f"by_{key}"] = [{key: value or None} | each for value, each in named]
    each_sequence = zip(described, summarise(rows, sequence, weighted), strict=True)
    figures["by_sequence"] = [names | each for names, each in each_sequence]
    frames, groups = np.unique(rows["frame"], return_inverse=True)
    each_frame = zip(frames.tolist(), summarise(rows, groups, False), strict=True)
    figures["by_frame"] = [{"frame": frame} | each for frame, each in each_frame]
    return Scores(figures, rows)


def _warn_of_misses(figures: dict[str, Any], remarks: Remarks) -> None:
    if not figures["missing"]:
        return
    effect = (
        "Each has an IoU of 0."
        if "iou_mean" in figures
        else "They fail every pass rate, area and recall. They have no error, so the mean errors "
        "are of the rest and flatter the method."
    )
    warning = (
        f"No prediction for {figures['missing']:,} of {figures['targets']:,} targets. {effect}"
    )
    for key, advice in (("object", " (--object scores chosen ones)"), ("sequence", "")):
        lost = [each[key] for each in figures[f"by_{key}"] if each["missing"] == each["targets"]]
        if lost:
            warning += f" Never predicted: {some(lost)}{advice}."
            break
    remarks.warnings.append(warning)
