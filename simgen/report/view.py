"""A static page for browsing a dataset. It shows a sample, so its size does not grow with one."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from simgen.assets.model import Model
from simgen.bars import passing_bar
from simgen.errors import SimgenError
from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.model_files import ReadableModels
from simgen.evaluate.check.seen import Decoded, look
from simgen.formats.readers import open_dataset, runs
from simgen.formats.readers.files import names_in
from simgen.formats.readers.given import Given
from simgen.formats.readers.opening import existing_folder
from simgen.formats.readers.stored import StoredDataset, StoredFrame, StoredVideo
from simgen.report import view_pictures
from simgen.report.document import Report
from simgen.report.page import write_page
from simgen.report.view_statistics import Statistics
from simgen.storage import expand_home, write_atomically

FRAMES = 120
_LEAST_A_VIDEO = 5
_COUNTED_FRAMES, _COUNTED_VIDEOS = 2000, 200
_MARK, _PICTURES = ".simgen-view", "pictures"
_MOST_WARNINGS = 5
_LAYOUTS = {"imd": "IMD", "bop": "BOP", "fat": "FAT", "ycb_video": "YCB-Video"}

Sample = list[tuple[StoredVideo, list[int]]]
"""Videos, each with the indices of some of its frames."""


def view(
    path: str | Path,
    out: str | Path | None = None,
    models: Given = None,
    *,
    frames: int = FRAMES,
    videos: Sequence[str] = (),
    depth_unit: float | None = None,
    progress: bool = False,
) -> Path:
    """Write the page, and return its path.

    It shows up to `frames` frames, spread over the videos whose names hold one of `videos`. `out`
    is by default `view` in a run's folder, or `<name>_view` here for any other dataset.
    """
    if frames < 1:
        raise SimgenError(f"--frames must be at least 1, not {frames}.")
    path, scope = existing_folder(path), Scope()
    dataset = open_dataset(path, models, depth_unit=depth_unit)
    chosen = [v for v in dataset.videos if not videos or any(part in v.name for part in videos)]
    if not chosen:
        raise SimgenError(
            f"no video's name holds {' or '.join(map(repr, videos))}. "
            f"The first is called {dataset.videos[0].name}."
        )
    folder = _claim(_default_folder(path) if out is None else expand_home(str(out)).absolute())
    statistics = Statistics()
    sample = _sample(chosen, frames, max(frames // _LEAST_A_VIDEO, 1))
    with passing_bar("frame", progress, total=sum(len(i) for _, i in sample)) as bar:
        shown = _draw(sample, ReadableModels(dataset.models, scope), folder, statistics, scope, bar)
    for video, indices in _sample(dataset.videos, _COUNTED_FRAMES, _COUNTED_VIDEOS):
        for index in indices:
            with scope.guard():
                statistics.add_labels(video.frames[index], world_is_upright=bool(video.description))
    colours = {"depth": view_pictures.DEPTH_COLOURS, "difference": view_pictures.DIFFERENCE_COLOURS}
    data = {
        "videos": shown,
        "colours": {name: each[::3].tolist() for name, each in colours.items()},
    }
    report = _report(path, dataset, shown, statistics, scope)
    return write_page(folder / "index.html", report, "view.html", data=data)


def _default_folder(path: Path) -> Path:
    run = runs.run_folder(path)
    # Other people's tools take every folder in their datasets for a part of it.
    return run / "view" if run else Path(f"{path.name}_view").absolute()


def _claim(folder: Path) -> Path:
    """Clears an earlier page away, and nothing else."""
    if folder.is_file() or (names_in(folder) and not (folder / _MARK).exists()):
        raise SimgenError(f"{folder} is in use for something else. Give a new folder with --out.")
    try:
        write_atomically(folder / _MARK, b"")
    except OSError as error:
        raise SimgenError(
            f"cannot write to {folder} ({error.strerror}). Give another folder with --out."
        ) from None
    shutil.rmtree(folder / _PICTURES, ignore_errors=True)
    return folder


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` indices at even steps, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _sample(videos: Sequence[StoredVideo], frames: int, most_videos: int) -> Sample:
    if sum(len(video.frames) for video in videos) <= frames:
        return [(video, list(range(len(video.frames)))) for video in videos]
    # Even steps could fall into step with a cycle of paths or layouts, and always miss one.
    rng = np.random.default_rng(0)
    groups = np.array_split(np.arange(len(videos)), min(len(videos), most_videos))
    chosen = [videos[rng.choice(group)] for group in groups]
    counts, left = {}, frames
    for place, video in enumerate(sorted(chosen, key=lambda video: len(video.frames))):
        counts[video] = min(len(video.frames), left // (len(chosen) - place))
        left -= counts[video]
    return [(video, _spread(len(video.frames), counts[video])) for video in chosen]


def _draw(
    sample: Sample,
    models: Mapping[int, Model],
    folder: Path,
    statistics: Statistics,
    scope: Scope,
    bar: tqdm,
) -> list[dict[str, Any]]:
    """Writes the pictures, under names that come from no file. Returns each video's entry."""
    shown = []
    for place, (video, indices) in enumerate(sample):
        entries = []
        for index in indices:
            with scope.guard():
                frame = _without_whole_masks(video.frames[index])
                if drawn := view_pictures.draw(look(frame, scope, Decoded(), models)):
                    stem = f"{_PICTURES}/{place}_{index}_"
                    for name, content in drawn.files.items():
                        write_atomically(folder / f"{stem}{name}", content)
                    entries.append(drawn.entry | {"stem": stem})
                    statistics.add_depth(video.camera, drawn)
            bar.update()
        if entries:
            shown.append({"name": video.name, "length": len(video.frames), "frames": entries})
    return shown


def _without_whole_masks(frame: StoredFrame) -> StoredFrame:
    return replace(frame, objects=tuple(replace(each, whole_mask=None) for each in frame.objects))


def _report(
    path: Path,
    dataset: StoredDataset,
    shown: Sequence[Mapping[str, Any]],
    statistics: Statistics,
    scope: Scope,
) -> Report:
    count, total = sum(len(video["frames"]) for video in shown), len(dataset)
    kind = (
        f"In the {_LAYOUTS[dataset.layout]} layout." if dataset.layout in _LAYOUTS else "No poses."
    )
    summary = f"{kind} Every frame is shown."
    if count < total:
        summary = (
            f"{kind} A sample is shown: {count:,} of the {total:,} frames, from {len(shown):,} of "
            f"the {len(dataset.videos):,} videos. For others, use --video and --frames."
        )
    basis = "Counted over every frame."
    if statistics.frames < total:
        basis = f"Counted over {statistics.frames:,} of the {total:,} frames, from all over."
    faults = [problem.message for problem in scope.problems]
    if len(faults) > _MOST_WARNINGS:
        faults[_MOST_WARNINGS:] = [
            f"{len(faults):,} files in all cannot be read. Run `simgen check`."
        ]
    return Report(
        path.name,
        summary,
        statistics.sections([(video, len(video.frames)) for video in dataset.videos], basis),
        {"Videos": len(dataset.videos), "Frames": total, "Kinds of object seen": statistics.kinds},
        [*dataset.notes, *scope.notes, *faults],
    )
