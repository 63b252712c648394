"""The same method and metrics on the capture and on its twin, over the same targets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simgen.errors import SimgenError, unknown_name
from simgen.evaluate.gap.clips import Capture
from simgen.evaluate.gap.figures import Figures
from simgen.evaluate.gap.recording import Recording, depth_file
from simgen.evaluate.predictions import Masks, Poses
from simgen.evaluate.scores import Scores, evaluate_predictions
from simgen.evaluate.summaries import overall
from simgen.evaluate.truth import DETECTION
from simgen.formats.files import video_name
from simgen.formats.readers import open_dataset
from simgen.formats.readers.files import DepthFile
from simgen.formats.readers.stored import StoredDataset, StoredFrame, StoredVideo, VideoFrames
from simgen.storage import expand_home

BASELINES = ("tracker", "sam2")
_MISSES = "No prediction for"  # counted anew here, over the shared targets

Target = tuple[str, int, int]
"""A video's name, a frame's number and an object's instance."""


class _Listed(VideoFrames):
    def __init__(self, frames: Sequence[StoredFrame]) -> None:
        self._frames = frames

    @property
    def numbers(self) -> Sequence[int]:
        return [frame.number for frame in self._frames]

    def read(self, index: int) -> StoredFrame:
        return self._frames[index]


@dataclass(frozen=True, eq=False)
class Scored:
    scores: Scores
    targets: list[Target]
    """One for each of the scores' rows."""


def _scored(
    dataset: StoredDataset, predictions: Poses | Masks | str | Path, objects: Sequence[str] = ()
) -> Scored:
    scores = evaluate_predictions(dataset, predictions, objects=objects)
    columns = (scores.rows[key].tolist() for key in ("video", "frame", "instance"))
    targets = [(dataset.videos[v].name, f, i) for v, f, i in zip(*columns, strict=True)]
    return Scored(scores, targets)


def check_choices(baselines: Sequence[str], predictions: Sequence[str | Path] | None) -> None:
    for name in baselines:
        if name not in BASELINES:
            raise SimgenError(unknown_name("baseline", name, (*BASELINES, "none")))
    for path in predictions or ():
        if not expand_home(str(path)).exists():
            raise SimgenError(
                f"{path} does not exist. Give your method's predictions on the capture, and then "
                "those on the twin of an earlier run."
            )


def _open_twin(root: Path, capture: Capture) -> StoredDataset:
    """With the capture's own meshes, so that both are scored on the same points."""
    real = capture.dataset
    return replace(open_dataset(root), models=real.models, eval_models=real.eval_models)


def _as_twin(capture: Capture, recording: Recording) -> StoredDataset:
    """The real clips, with the twin's objects, names and numbers."""
    videos = []
    for clip, video in zip(capture.clips, recording.videos, strict=True):
        name, frames = video_name(video), []
        for index, frame in enumerate(clip.frames):
            objects = tuple(replace(o, instance=i) for i, o in enumerate(clip.objects(index)))
            frames.append(replace(frame, video=name, number=index, objects=objects))
        videos.append(StoredVideo(name, _Listed(frames), clip.video.folder))
    return replace(capture.dataset, videos=tuple(videos))


def _with_depth(twin: StoredDataset, source: str, scratch: Path) -> StoredDataset:
    def changed(video: StoredVideo) -> StoredVideo:
        files = (depth_file(scratch, source, video.scene_id or 0, n) for n in video.frames.numbers)
        pairs = zip(video.frames, files, strict=True)
        return replace(
            video, frames=_Listed([replace(f, depth_file=DepthFile(p, 1.0)) for f, p in pairs])
        )

    return replace(twin, videos=tuple(map(changed, twin.videos)))


def add_baselines(
    figures: Figures,
    names: Sequence[str],
    capture: Capture,
    recording: Recording,
    root: Path,
    scratch: Path,
) -> None:
    """`root` is the twin's folder, and `scratch` holds the clean and BlenderProc's depth."""
    if not capture.posed or all(len(clip.frames) < 2 for clip in capture.clips):
        figures["notes"].append("No baseline is run: that takes poses, and two frames in a row.")
        return
    from simgen.evaluate import baseline

    both = {"real": _as_twin(capture, recording), "twin": _open_twin(root, capture)}
    runs: list[tuple[Callable[..., Poses | Masks], str, Mapping[str, StoredDataset]]] = []
    if "tracker" in names:
        others = {s: _with_depth(both["twin"], s, scratch) for s in ("blenderproc", "clean")}
        runs += [(baseline.track_dataset, each, both | others) for each in ("tracking", "one-shot")]
    if "sam2" in names:
        runs.append((baseline.segment_dataset, "tracking", both))
    for run, protocol, datasets in runs:
        _add(figures, {name: _scored(each, run(each, protocol)) for name, each in datasets.items()})


def score_real(capture: Capture, predictions: str | Path) -> Scored:
    """On the whole capture, as the method saw it."""
    meshed = {each.obj_id for clip in capture.clips for each in clip.objects(0)}
    return _scored(capture.dataset, predictions, [str(obj_id) for obj_id in sorted(meshed)])


def add_own(
    figures: Figures,
    on_real: Scored,
    predictions: str | Path,
    capture: Capture,
    recording: Recording,
    root: Path,
) -> None:
    """`predictions` are on the twin."""
    in_twin = {
        (frame.video, frame.number, each.instance): (video_name(video), index, instance)
        for clip, video in zip(capture.clips, recording.videos, strict=True)
        for index, frame in enumerate(clip.frames)
        for instance, each in enumerate(clip.objects(index))
    }
    real = Scored(on_real.scores, [in_twin.get(key, ("", -1, -1)) for key in on_real.targets])
    twin = _scored(_open_twin(root, capture), predictions)
    kinds = [
        " ".join(each.scores.figures[k] for k in ("protocol", "kind")) for each in (real, twin)
    ]
    if kinds[0] != kinds[1]:
        raise SimgenError(
            f"the predictions are {kinds[0]} on the capture and {kinds[1]} on the twin. "
            "Give the same kind for both."
        )
    _add(figures, {"real": real, "twin": twin})
    sampled = figures["frames_compared"] < figures["frames_in_capture"]
    if sampled and twin.scores.figures["protocol"] not in DETECTION:
        figures["warnings"].append(
            "Your method started afresh in each of the twin's clips, and maybe not in the capture. "
            f"For a fair comparison make the twin with --frames {figures['frames_in_capture']}."
        )


def _add(figures: Figures, by_source: Mapping[str, Scored]) -> None:
    """One entry of `methods`, over the targets that all sources have."""
    about = by_source["real"].scores.figures
    shared = set.intersection(*(set(each.targets) for each in by_source.values()))
    if not shared:
        figures["warnings"].append(f"{about['method']} has no target in both capture and twin.")
        return
    entry = {key: about[key] for key in ("method", "kind", "protocol")}
    for source, each in by_source.items():
        keep = np.array([target in shared for target in each.targets])
        rows = {key: column[keep] for key, column in each.scores.rows.items()}
        entry[source] = own = overall(rows, about["protocol"] not in DETECTION)
        warnings = [w for w in each.scores.figures["warnings"] if not w.startswith(_MISSES)]
        if own["missing"]:
            warnings.append(
                f"{_MISSES} {own['missing']:,} of {own['targets']:,} targets. They fail every "
                "rate, but mean errors are of the rest."
            )
        where = f"{about['method']} ({about['protocol']}), on {source}"
        figures["warnings"] += [f"{where}: {warning}" for warning in warnings]
    figures["methods"].append(entry)
