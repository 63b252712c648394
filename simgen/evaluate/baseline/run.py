"""Runs a baseline on a dataset, and writes what `simgen eval` reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from simgen.bars import passing_bar
from simgen.errors import SimgenError, some, unknown_name
from simgen.evaluate.baseline.output import new_predictions
from simgen.evaluate.baseline.tracker import PROTOCOLS, Start, track_lazily
from simgen.evaluate.predictions import Key, Mask, Masks, Poses
from simgen.evaluate.truth import is_seen, sequence_name
from simgen.formats import png
from simgen.formats.files import write_matrix
from simgen.formats.readers import open_dataset
from simgen.formats.readers.given import Given
from simgen.formats.readers.stored import StoredDataset, StoredObject, StoredVideo
from simgen.motion.trajectory import STILL_PATHS
from simgen.storage import expand_home, write_atomically

if TYPE_CHECKING:
    from simgen.evaluate.baseline.sam2 import Segmenter

METHODS = ("icp", "sam2")
# By its makers' figures, it gains most of what the large model does on MOSE, at a fifth the size.
SAM2_MODEL = "facebook/sam2.1-hiera-small"
_TRACKER = "simgen's depth tracker"

Results = Iterator[dict[int, np.ndarray]]
"""For each frame of a video, a pose or a mask by instance."""


@dataclass(frozen=True)
class BaselineSummary:
    out: Path
    method: str
    protocol: str
    sequences: int
    predictions: int
    """Not counting the first frames, which are given."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def baseline(
    dataset: StoredDataset | str | Path,
    out: str | Path,
    method: str = "icp",
    protocol: str = "tracking",
    *,
    models: Given = None,
    model: str | None = None,
    progress: bool = True,
) -> BaselineSummary:
    """Follow the objects of each video's first frame, and write the predictions to `out`.

    Args:
        out: A new or empty folder, or one that holds only the same method's earlier output.
        method: `icp` tracks poses in depth; `sam2` tracks masks in colour.
        protocol: `tracking`, or for poses `one-shot`.
        models: Meshes, for a dataset given by its path that has none.
        model: SAM 2's name on the Hugging Face hub, or its folder.
    """
    _check_choices(method, protocol, model)
    if not isinstance(dataset, StoredDataset):
        dataset = open_dataset(dataset, models=models)
    out, model = expand_home(str(out)), model or SAM2_MODEL
    videos, warnings = _startable(dataset, method)
    title = _TRACKER if method == "icp" else _sam2_title(model)
    written: list[int] = []
    with new_predictions(out, {"method": title, "protocol": protocol}) as folder:
        run: Callable[[StoredVideo], Results] = partial(_tracked, dataset, protocol)
        if method == "sam2":
            run = partial(_segmented, _segmenter(model))
        total = sum(len(video.frames) for video in videos)
        with passing_bar("frame", progress, total=total) as bar:
            for video in videos:
                written += _write(folder, video, run(video), method, bar.update)
        if not any(written):
            raise SimgenError(
                f"no object of {dataset.root} could be followed. {' '.join(warnings)}"
            )
    sequences = int(np.count_nonzero(written))
    return BaselineSummary(out, title, protocol, sequences, sum(written), dataset.notes, warnings)


def track_dataset(dataset: StoredDataset, protocol: str = "tracking") -> Poses:
    """The depth tracker's poses in every video, for `evaluate_predictions`."""
    videos, warnings = _startable(dataset, "icp")
    poses = dict(_keyed(videos, partial(_tracked, dataset, protocol)))
    return Poses.tracked(poses, protocol=protocol, method=_TRACKER, warnings=warnings)


def segment_dataset(
    dataset: StoredDataset, protocol: str = "tracking", model: str = SAM2_MODEL
) -> Masks:
    """SAM 2's masks in every video, for `evaluate_predictions`. They are kept compressed."""
    _check_choices("sam2", protocol, model)
    videos, warnings = _startable(dataset, "sam2")
    masks: dict[Key, Mask] = {
        key: partial(_decoded, _png(mask))
        for key, mask in _keyed(videos, partial(_segmented, _segmenter(model)))
    }
    return Masks(masks, protocol, _sam2_title(model), warnings=warnings)


def _keyed(
    videos: list[StoredVideo], run: Callable[[StoredVideo], Results]
) -> Iterator[tuple[Key, np.ndarray]]:
    for video in videos:
        for number, each in zip(video.frames.numbers, run(video), strict=True):
            yield from (((video.name, number, i), value) for i, value in each.items())


def _sam2_title(model: str) -> str:
    return f"SAM 2 ({Path(model).name})"


def _png(mask: np.ndarray) -> bytes:
    return png.encode(mask * np.uint8(255))


def _decoded(content: bytes) -> np.ndarray:
    return np.array(Image.open(BytesIO(content)))


def _check_choices(method: str, protocol: str, model: str | None) -> None:
    if method not in METHODS:
        raise SimgenError(unknown_name("method", method, METHODS))
    if protocol not in PROTOCOLS:
        raise SimgenError(unknown_name("protocol", protocol, PROTOCOLS))
    if method == "sam2" and protocol != "tracking":
        raise SimgenError("one-shot is a protocol for poses. Leave it out, or use --method icp.")
    if method == "icp" and model is not None:
        raise SimgenError(
            "--model chooses SAM 2's weights. Add --method sam2; --models takes meshes."
        )


def _given(video: StoredVideo) -> list[StoredObject]:
    """The only labels that a baseline gets."""
    return [label for first in video.frames[:1] for label in first.objects if is_seen(label)]


def _startable(dataset: StoredDataset, method: str) -> tuple[list[StoredVideo], tuple[str, ...]]:
    """The videos that have something to follow, and warnings of what their first frames lack."""
    videos: list[StoredVideo] = []
    lacking: dict[str, None] = {}
    for video in dataset.videos:
        if video.name.startswith(".") or Path(video.name).name != video.name or "\0" in video.name:
            raise SimgenError(f"{video.name!r} in {video.folder} cannot name a folder. Rename it.")
        given = _given(video) if len(video.frames) > 1 else []
        videos += [video] if given else []
        for label in given:
            if label.mask is None if method == "sam2" else label.obj_id not in dataset.models:
                lacking[label.name] = None
    if not videos:
        raise SimgenError(
            f"{dataset.root} has no video of two or more frames with labelled objects in the "
            "first, which a baseline starts from. Give a dataset that has one."
        )
    warning = (
        f"No mask of its own in a first frame, so not followed there: {some(list(lacking))}."
        if method == "sam2"
        else f"No mesh of {some(list(lacking))}: only the depth in the first frame's mask, if "
        "there is any, is followed. Give meshes with --models; scoring needs them."
    )
    return videos, (*([warning] if lacking else []), *_far_apart(videos))


def _far_apart(videos: list[StoredVideo]) -> list[str]:
    paths = {video.trajectory for video in videos}
    return [
        f"The views of {path} are too far apart to track, so expect many objects to be lost. "
        "To judge a tracker, render with --trajectory orbit_45."
        for path in STILL_PATHS
        if path in paths
    ]


def _tracked(dataset: StoredDataset, protocol: str, video: StoredVideo) -> Results:
    starts = {
        label.instance: Start(
            label.T_camera_object,
            label.mask() if label.mask else None,
            dataset.models.get(label.obj_id),
        )
        for label in _given(video)
    }
    return track_lazily(video.frames, starts, protocol)


def _segmenter(model: str) -> "Segmenter":
    try:
        from simgen.evaluate.baseline.sam2 import Segmenter
    except ImportError as error:
        raise SimgenError(
            f"SAM 2 needs PyTorch and transformers ({str(error).strip().splitlines()[0]}). "
            'In simgen\'s clone, run: pip install ".[sam2]"'
        ) from None
    return Segmenter(str(expand_home(model)))


def _segmented(segmenter: "Segmenter", video: StoredVideo) -> Results:
    prompts = {label.instance: label.mask() for label in _given(video) if label.mask}
    if not prompts:
        return ({} for _ in video.frames.numbers)
    return segmenter.segment((frame.colour for frame in video.frames), prompts)


def _write(
    folder: Path, video: StoredVideo, results: Results, method: str, tick: Callable[[], object]
) -> list[int]:
    """Gives each object's number of predictions after the first frame."""
    names = {o.instance: sequence_name(video.name, o.instance, o.name) for o in _given(video)}
    counts = dict.fromkeys(names, 0)
    for index, (number, each) in enumerate(zip(video.frames.numbers, results, strict=True)):
        for instance, value in each.items():
            counts[instance] += index > 0
            if method == "icp":
                write_matrix(folder / names[instance] / "poses" / f"{number:06d}.txt", value)
            else:
                path = folder / names[instance] / "masks" / f"{number:06d}.png"
                write_atomically(path, _png(value))
        tick()
    return list(counts.values())
