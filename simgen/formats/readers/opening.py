"""Tells which layout a folder holds, and opens it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from simgen.errors import SimgenError
from simgen.formats import MANIFEST
from simgen.formats.readers import bop, capture, fat, imd, runs, ycb_video
from simgen.formats.readers.files import folders_in, names_in
from simgen.formats.readers.given import Given
from simgen.formats.readers.meshes import EvenMesh, Models
from simgen.formats.readers.stored import StoredDataset
from simgen.geometry import Intrinsics
from simgen.storage import expand_home

_SIGNS = {
    "imd": imd.is_video,
    "bop": bop.is_scene,
    "fat": fat.is_video,
    "ycb_video": ycb_video.is_video,
}
# FAT's `single/<class>/<place>` and YCB-M's `<camera>/<scene>/<path>` lie deepest.
_LEVELS = 4
# These hold many files or folders, and no video.
_SKIPPED = ("ycbineoat", "davis", "davis_flat", "coco", "yolo", "models", "models_eval")


def open_dataset(
    path: str | Path,
    models: Given = None,
    *,
    intrinsics: Intrinsics | Sequence[Intrinsics] = (),
    depth_unit: float | None = None,
) -> StoredDataset:
    """Open a dataset in any layout that simgen reads, or any folder of one down to a video.

    `models` supplies meshes that the dataset lacks. A capture without poses also needs its
    `intrinsics`, one for each size of image, and its `depth_unit` in metres a count.
    """
    path = existing_folder(path)
    cameras = [intrinsics] if isinstance(intrinsics, Intrinsics) else list(intrinsics)
    if depth_unit is not None and not (math.isfinite(depth_unit) and depth_unit > 0):
        raise SimgenError(f"the depth unit is metres a count, such as 0.001, not {depth_unit}.")
    run = runs.run_folder(path)
    folder = _richest(run) if run and run == path else path
    dataset = open_layout(folder, models)
    if dataset and (cameras or depth_unit):
        raise SimgenError(
            f"{path} is a labelled dataset, which states its own intrinsics and depth unit. "
            "Leave them out."
        )
    dataset = dataset or capture.read(path, cameras, depth_unit)
    if dataset is None:
        if run and not (run / MANIFEST).exists():
            raise SimgenError(f"{path} holds no whole video: {runs.UNFINISHED}")
        raise SimgenError(
            f"{path} holds no dataset that simgen reads. Give a folder in the IMD, BOP, FAT or "
            "YCB-Video layout, or one of colour and depth images with matching names."
        )
    return _within_run(dataset, run, folder) if run else dataset


def existing_folder(path: str | Path) -> Path:
    folder = expand_home(str(path)).resolve()
    if not folder.is_dir():
        fault = "is a file" if folder.exists() else "does not exist"
        raise SimgenError(f"{folder} {fault}. Give the folder of a dataset.")
    return folder


def open_layout(folder: Path, models: Given) -> StoredDataset | None:
    """The labelled videos that are in a folder, whatever a manifest says."""
    found: dict[str, list[Path]] = {}
    _search(folder, _LEVELS, found)
    if len(found) > 1:
        one, other, *_ = (folders[0] for folders in found.values())
        raise SimgenError(f"{one} and {other} are in different layouts. Give one dataset's folder.")
    match list(found.items()):
        case [("imd", folders)]:
            dataset = imd.read(folders, models)
        case [("bop", folders)]:
            dataset = bop.read(folders, models)
        case [("fat", folders)]:
            dataset = fat.read(folders, folder, models)
        case [("ycb_video", folders)]:
            dataset = ycb_video.read(folders, folder, models)
        case _:
            return None
    by_name = {video.name: video for video in dataset.videos}
    for video in dataset.videos:
        if by_name[video.name] is not video:
            raise SimgenError(
                f"{video.folder} and {by_name[video.name].folder} are both the video "
                f"{video.name}. Give one dataset's folder."
            )
    if all(video.description for video in dataset.videos):  # the manifest's order, in any format
        in_order = sorted(dataset.videos, key=lambda video: (video.camera, video.scene_id))
        dataset = replace(dataset, videos=tuple(in_order))
    return dataset if dataset.videos else None


def _search(folder: Path, levels: int, found: dict[str, list[Path]]) -> None:
    names = names_in(folder)
    if layout := next((name for name, is_video in _SIGNS.items() if is_video(names)), None):
        found.setdefault(layout, []).append(folder)
    elif levels:
        for child in folders_in(folder):
            # These two formats hold a folder for each camera, which may have any name.
            if child.name not in _SKIPPED or folder.name in ("bop", "fat"):
                _search(child, levels - 1, found)


def _richest(run: Path) -> Path:
    for name in runs.READABLE:
        if (run / name).is_dir():
            return run / name
    if (run / "coco").is_dir() or (run / "yolo").is_dir():
        raise SimgenError(
            f"{run} holds only COCO or YOLO, which have no poses. Render with --format bop too."
        )
    return run


def _within_run(dataset: StoredDataset, run: Path, folder: Path) -> StoredDataset:
    manifest = runs.read_manifest(run)
    if manifest is None:
        return replace(dataset, notes=(*dataset.notes, f"Videos may be missing: {runs.UNFINISHED}"))
    if folder.parent == run:
        present = {video.name for video in dataset.videos}
        for video in manifest["videos"]:
            if video["name"] not in present:
                raise SimgenError(
                    f"{folder} lacks the video {video['name']}, which {MANIFEST} lists. "
                    f"Run `simgen check` on it, or open a folder further in to read what is there."
                )
    if dataset.layout in ("imd", "fat") and isinstance(dataset.models, Models):
        # So that every format of a run gives the same scores.
        even = Models({obj_id: EvenMesh(load) for obj_id, load in dataset.models.loaders.items()})
        return replace(dataset, eval_models=bop.for_scoring(folders_in(run / "bop"), even))
    return dataset
