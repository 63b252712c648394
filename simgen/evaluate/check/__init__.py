"""Proves that a dataset is whole, and that its poses, masks and depth agree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simgen.bars import passing_bar
from simgen.evaluate.check.findings import CheckResult, Problem, Scope
from simgen.evaluate.check.others import check_others
from simgen.evaluate.check.own import Entry, OwnCheck, known_from
from simgen.formats import MANIFEST
from simgen.formats.files import folder_name
from simgen.formats.readers import open_dataset, runs
from simgen.formats.readers.given import Given
from simgen.formats.readers.opening import existing_folder, open_layout
from simgen.formats.readers.stored import StoredDataset
from simgen.storage import JOURNAL

__all__ = ["CheckResult", "Problem", "check"]


def check(path: str | Path, models: Given = None, *, progress: bool = False) -> CheckResult:
    """Check a run's whole output, or any folder that `simgen.open` takes.

    A damaged dataset is a result, with problems. A folder that holds none is a `SimgenError`.
    """
    path, scope = existing_folder(path), Scope()
    with passing_bar("frame", progress) as bar:
        if run := runs.run_folder(path):
            formats, counts = _check_run(run, path, models, scope, bar)
        else:
            dataset = open_dataset(path, models)
            formats, counts = [dataset.layout], _check_alone(dataset, scope, bar)
    return CheckResult(
        path,
        tuple(formats),
        len(counts),
        sum(counts),
        tuple(scope.problems),
        tuple(scope.tolerances),
        tuple(scope.notes),
    )


def _check_alone(dataset: StoredDataset, scope: Scope, bar: tqdm) -> list[int]:
    """Each video's number of frames."""
    counts = []
    for note in dataset.notes:
        scope.note(note)
    for video in dataset.videos:
        with scope.at(format=dataset.layout, video=video.name).guard():
            counts.append(len(video.frames))
    bar.reset(sum(counts))
    if all(video.description for video in dataset.videos):
        scope.note("With no manifest, a video that is missing altogether goes unnoticed.")
        own = OwnCheck([dataset], known_from({}), scope)
        own.check_shared_files(dataset)
        own.check_videos([video.description for video in dataset.videos], bar.update)
    else:
        check_others(dataset, scope, bar.update)
    return counts


def _check_run(
    run: Path, path: Path, models: Given, scope: Scope, bar: tqdm
) -> tuple[list[str], list[int]]:
    """The formats at or round `path`, and each video's number of frames."""
    manifest = None
    with scope.guard():
        manifest = runs.read_manifest(run)
        if manifest is None:
            scope.fault("file", f"{run} has no {MANIFEST}: {runs.UNFINISHED}")
    within = path.relative_to(run).parts
    found = [name for name in runs.READABLE if (run / name).is_dir()]
    formats = list(within[:1] or (manifest["formats"] if manifest else found))
    datasets = _open_formats(run, path, formats, models, scope, finished=manifest is not None)
    own = OwnCheck(datasets, known_from(manifest["config"] if manifest else {}), scope)
    if manifest:
        for dataset in datasets:
            own.check_shared_files(dataset)
        for name in formats:
            if name not in runs.READABLE:
                own.add_training_format(run / name, manifest)
    entries = _expected(manifest, within, datasets)
    bar.reset(sum(entry["frame_count"] for entry in entries))
    own.check_videos(entries, bar.update)
    if manifest and (run / JOURNAL).is_dir() and any(each.video for each in scope.problems):
        scope.note(
            f"To render a scene anew, delete its number from {run / JOURNAL / 'done'} and run the "
            "same `simgen render` command again. A video's name starts with that number."
        )
    if not datasets and not scope.problems:
        scope.note("COCO and YOLO hold no poses or depth, so only their files were checked.")
    return formats, [entry["frame_count"] for entry in entries]


def _open_formats(
    run: Path, path: Path, formats: Sequence[str], models: Given, scope: Scope, finished: bool
) -> list[StoredDataset]:
    datasets = []
    for name in (name for name in runs.READABLE if name in formats):
        folder, place = run / name if path == run else path, scope.at(format=name)
        with place.guard():
            dataset = open_layout(folder, models)
            if dataset and dataset.layout == name:
                lost = [video for video in dataset.videos if not video.description]
                if kept := tuple(video for video in dataset.videos if video.description):
                    datasets.append(replace(dataset, videos=kept))
                for video in lost if finished else ():
                    place.fault("file", f"the file that describes {video.folder} is missing.")
            elif finished:
                place.fault("file", f"{folder} holds no video.")
    return datasets


def _expected(
    manifest: Mapping[str, Any] | None, within: Sequence[str], datasets: Sequence[StoredDataset]
) -> list[Entry]:
    """The videos that a folder `within` the run should hold."""
    if manifest and (
        len(within) < 2 or within[0] not in runs.READABLE or within == ("imd", "videos")
    ):
        return manifest["videos"]
    if manifest and len(within) == 2:
        return [entry for entry in manifest["videos"] if folder_name(entry["camera"]) == within[1]]
    everywhere = [{video.name: video.description for video in each.videos} for each in datasets]
    names = set.intersection(*map(set, everywhere)) if everywhere else ()
    return [everywhere[0][name] for name in sorted(names)]
