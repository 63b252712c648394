"""Places predicted poses in the dataset, names the faulty ones, and aligns a tracker's frame."""

from dataclasses import dataclass, field

import numpy as np

from simgen.errors import SimgenError, some
from simgen.evaluate.metrics import rotation_error, translation_error
from simgen.evaluate.predictions import Poses
from simgen.evaluate.truth import Truth, joined
from simgen.geometry import invert

_RIGID = 0.02  # the most that RᵀR may differ from I; rotations rounded to 2 decimals pass
_FARTHEST = 1e9  # beyond this, squares overflow float32
_UNTURNED = np.radians(0.1)


@dataclass
class Remarks:
    """What scoring has to tell the user."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Estimates:
    """The predictions that are rigid poses in frames of the dataset."""

    image: np.ndarray
    obj_id: np.ndarray
    label: np.ndarray | None
    """From a tracker: each one's place in the truth."""
    score: np.ndarray
    T_camera_object: np.ndarray


def look_up(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is among `keys`, or -1."""
    order = np.argsort(keys, kind="stable")
    places = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


def is_rigid(T: np.ndarray) -> np.ndarray:
    """For each of (N, 4, 4): whether it is a rotation, not mirrored, and a finite shift."""
    sane = (np.abs(T) < _FARTHEST).all(axis=(1, 2))
    R = np.where(sane[:, None, None], T[:, :3, :3], 0)
    square = np.abs(R.transpose(0, 2, 1) @ R - np.eye(3)).max(axis=(1, 2)) < _RIGID
    right_handed = np.einsum("ij,ij->i", np.cross(R[:, 0], R[:, 1]), R[:, 2]) > 0
    return square & right_handed & (np.abs(T[:, 3] - (0, 0, 0, 1)).max(axis=1) < 1e-4)


def place(poses: Poses, truth: Truth, remarks: Remarks) -> Estimates:
    numbers = {name: index for index, name in enumerate(poses.videos)}
    video, frame = np.array([(numbers.get(name, -1), number) for name, number in truth.images]).T
    image = look_up(joined(video, frame), joined(poses.video, poses.frame))
    score = np.zeros(len(image)) if poses.score is None else poses.score
    rigid = is_rigid(poses.T_camera_object) & ~np.isnan(score)

    def name(key: str, faulty: np.ndarray, fault: str) -> None:
        rows = np.flatnonzero(faulty)
        remarks.counts[key] = len(rows)
        if len(rows):
            named = some([poses.source(row) for row in rows[:3]], len(rows))
            remarks.warnings.append(f"{fault} ({len(rows):,} of {len(faulty):,}): {named}.")

    if len(image) and (image < 0).all():
        raise SimgenError(
            f"no prediction is for a frame of {truth.dataset.root}: {poses.source(0)} is for frame "
            f"{poses.frame[0]} of {poses.videos[poses.video[0]]}. Give their own dataset."
        )
    name("unknown_frames", image < 0, "Predictions for frames that the dataset lacks, not scored")
    fault = "Predictions that are not rigid poses or hold a NaN, taken as not made"
    name("invalid", (image >= 0) & ~rigid, fault)
    keep, label, obj_id = (image >= 0) & rigid, None, poses.obj_id
    if poses.instance is not None:
        label = look_up(joined(truth.image, truth.instance), joined(image, poses.instance))
        keep &= label >= 0
        label, obj_id = label[keep], truth.obj_id[label]
    elif obj_id is None:
        raise SimgenError("the poses say neither which instance nor which obj_id they are of")
    else:
        strange = keep & ~np.isin(obj_id, list(truth.names))
        name("unknown_objects", strange, "Predictions of objects that the dataset never shows")
    estimates = Estimates(
        image[keep], obj_id[keep], label, score[keep], poses.T_camera_object[keep]
    )
    _check_unit(estimates, truth, remarks)
    return estimates


def _check_unit(estimates: Estimates, truth: Truth, remarks: Remarks) -> None:
    alike = look_up(joined(truth.image, truth.obj_id), joined(estimates.image, estimates.obj_id))
    alike = alike if estimates.label is None else estimates.label
    if not (alike >= 0).any():
        return
    predicted = np.linalg.norm(estimates.T_camera_object[alike >= 0, :3, 3], axis=1)
    true = np.linalg.norm(truth.T_camera_object[alike[alike >= 0], :3, 3], axis=1)
    ratio = float(np.median(predicted / np.maximum(true, 1e-9)))
    if not 0.2 < ratio < 5:
        remarks.warnings.append(
            f"The unit is probably wrong: the predictions lie {ratio:.4g} times as far from the "
            "camera as the objects, and were scored as they are. Pose folders must be in metres, "
            "BOP's results in millimetres and DOPE's in centimetres."
        )


def align(estimates: Estimates, truth: Truth, how: str, remarks: Remarks) -> np.ndarray | None:
    """Move a tracker's poses to the model's frame, in place. Gives the labels used up by that."""
    if estimates.label is None or not len(estimates.label):
        if how == "first" and estimates.label is None:
            raise SimgenError("--align first needs a tracker's poses, one folder for each object")
        return None
    label, E = estimates.label, estimates.T_camera_object
    order = np.argsort(label)
    _, starts, sequence = np.unique(truth.sequence[label[order]], True, True)
    first = order[starts]
    G = truth.T_camera_object[label[first]]
    # BundleSDF gives its own frame the camera's axes in the first frame.
    identity = np.broadcast_to(np.eye(4), G.shape)
    unturned = rotation_error(E[first], identity) < _UNTURNED
    own_frame = (unturned & (rotation_error(G, identity) > 10 * _UNTURNED)).mean() > 0.5
    if how == "first" or (how == "auto" and own_frame):
        E[order] = E[order] @ np.linalg.solve(E[first], G)[sequence]
        why = "as asked" if how == "first" else "as they start unrotated, like BundleSDF's"
        remarks.notes.append(
            f"The poses were aligned on each sequence's first prediction, {why}. That frame is "
            "not scored, and a constant offset does not show; --align none scores them as written."
        )
        return label[first]
    remarks.notes.append("The poses were not aligned on the first frame.")
    _leave_stored_frame(estimates, truth, first, remarks)
    far = np.count_nonzero(_misfit(E[first], G) > 0.02)
    if how == "auto" and far > len(first) / 2:
        remarks.warnings.append(
            f"{far:,} of {len(first):,} sequences are far off from their first prediction on. If "
            "the method has an object frame of its own, score it with --align first."
        )
    return None


def _misfit(E: np.ndarray, G: np.ndarray) -> np.ndarray:
    """About how far a point 5 cm from the origin is off."""
    return translation_error(E, G) + 0.05 * rotation_error(E, G)


def _leave_stored_frame(
    estimates: Estimates, truth: Truth, first: np.ndarray, remarks: Remarks
) -> None:
    """A tracker that was started from FAT's or YCB-Video's own files keeps to their frame."""
    if not truth.T_object_stored or estimates.label is None:
        return
    E, G = estimates.T_camera_object, truth.T_camera_object[estimates.label[first]]
    moved = E.copy()
    for obj_id, T in truth.T_object_stored.items():
        moved[estimates.obj_id == obj_id] @= invert(T)
    stored = _misfit(moved[first], G).sum() < _misfit(E[first], G).sum()
    if stored:
        E[:] = moved
    frame = "dataset's own pose files" if stored else "models, as BOP has them"
    remarks.notes.append(f"They fit the object frame of the {frame}, and were read in it.")
