"""Tells from the files which tool wrote them, and reads them."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from simgen.errors import SimgenError, some
from simgen.evaluate import dope
from simgen.evaluate.predictions import Key, Mask, Masks, PaletteMask, Poses
from simgen.evaluate.truth import Truth
from simgen.formats.readers.files import MaskFile, read_json, reading

DESCRIPTION = "predictions.json"
_POSE_FOLDERS = ("ob_in_cam", "poses")
_DEPTH = 5
_PALETTE_OBJECTS = 254
_NUMBER = re.compile(r"(?:.*\D)?(\d{1,9})", re.ASCII)

Folders = dict[Path, dict[int, Path]]
"""Each folder's files by their frame's number."""


def find_results_file(path: Path) -> Path | None:
    """BOP's results: `path` itself, or the one such file in it."""
    if not path.exists():
        raise SimgenError(f"{path} does not exist. Give a folder of predictions, or a BOP CSV.")
    if path.is_file():
        return path
    files = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() == ".csv"]
    if any(child.is_dir() or child.stem.isdecimal() for child in path.glob("[!._]*")):
        return None
    if len(files) > 1:
        raise SimgenError(f"{path} holds {some([file.name for file in files])}. Give one of them.")
    return files[0] if files else None


def read_folder(root: Path, truth: Truth) -> Poses | Masks:
    """Poses come first, since trackers also save pictures and masks beside theirs."""
    found: dict[str, Folders] = {".txt": {}, ".json": {}, ".png": {}}
    for folder, names in _walk(root):
        for name in names:
            stem, _, suffix = name.rpartition(".")
            kind, number = found.get(f".{suffix.lower()}"), _NUMBER.fullmatch(stem)
            if kind is None or not number or (kind is found[".txt"] and not _holds_poses(folder)):
                continue
            other = kind.setdefault(folder, {}).setdefault(int(number[1]), folder / name)
            if other.name != name and kind is not found[".png"]:
                raise SimgenError(f"{other} and {name} are of the same frame. Remove one.")
    readers: dict[str, Callable[[Path, Folders, _Names], Poses | Masks]] = {
        ".txt": _read_tracks,
        ".json": _read_dope,
        ".png": _read_masks,
    }
    for suffix, folders in found.items():
        if folders:
            return _described(root, readers[suffix](root, folders, _Names(truth)))
    raise SimgenError(
        f"{root} holds no predictions. Expected <sequence>/poses/ or <sequence>/ob_in_cam/ with "
        "<frame>.txt, <video>/<frame>.png, <video>/<frame>.json, or a BOP CSV."
    )


def _holds_poses(folder: Path) -> bool:
    return folder.name in _POSE_FOLDERS


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    for top, folders, names in os.walk(root, followlinks=True):
        folder = Path(top)
        below = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        below = [name for name in below if name in _POSE_FOLDERS][:1] or below
        folders[:] = below if len(folder.parts) - len(root.parts) < _DEPTH else []
        yield folder, sorted(name for name in names if not name.startswith("."))


def _described(root: Path, predictions: Poses | Masks) -> Poses | Masks:
    path = root / DESCRIPTION
    with reading(path):
        stated = read_json(path) if path.exists() else {}
        method = str(stated.get("method", root.name))
        protocol = str(stated.get("protocol", predictions.protocol))
    return replace(predictions, method=method, protocol=protocol)


class _Names:
    """Finds the video or object sequence that a folder is named after."""

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.videos = {video.name: video.name for video in truth.dataset.videos}
        self.sequences: dict[str, tuple[str, int]] = {}
        self.instances: dict[str, list[int]] = {name: [] for name in self.videos}
        self.prompted: dict[str, list[int]] = {name: [] for name in self.videos}
        for label in np.unique(truth.sequence, return_index=True)[1]:
            video, instance = truth.dataset.videos[truth.video[label]].name, truth.instance[label]
            self.sequences[truth.sequence_name(label)] = video, int(instance)
            self.sequences[f"{video}_{instance:03d}"] = video, int(instance)
            self.instances[video].append(int(instance))
            if truth.startable[label]:
                self.prompted[video].append(int(instance))
        self.unknown: list[Path] = []
        # DOPE mirrors the dataset's folders, so a video is also known by its path's unique ends.
        ends: dict[str, list[str]] = {}
        for each in truth.dataset.videos:
            # In FAT the last name alone, such as `snapshots`, says nothing of the scene.
            for end in _ends(each.folder)[: -1 if truth.dataset.layout == "fat" else None]:
                ends.setdefault(end, []).append(each.name)
        self.videos = {end: own[0] for end, own in ends.items() if len(own) == 1} | self.videos

    def video(self, folder: Path) -> str | None:
        return next((self.videos[end] for end in _ends(folder) if end in self.videos), None)

    def sequence(self, folder: Path) -> tuple[str, int] | None:
        video = self.video(folder)
        if video and len(self.instances[video]) == 1:
            return video, self.instances[video][0]
        return self.sequences.get(folder.name)

    def palette(self, folder: Path) -> tuple[str, list[int]] | None:
        """A DAVIS sequence's video, and the instances that its indices stand for."""
        video, page = self.video(folder), 0
        if not video and (more := re.fullmatch(r"(.+)_([2-9])", folder.name)):
            video, page = self.videos.get(more[1]), int(more[2]) - 1
        instances = self.prompted[video][page * _PALETTE_OBJECTS :] if video else []
        return (video, instances[:_PALETTE_OBJECTS]) if video and instances else None

    def warnings(self, root: Path, used: bool, example: str) -> list[str]:
        names = some([os.path.relpath(folder, root.parent) for folder in self.unknown])
        if not used:
            raise SimgenError(
                f"the dataset has nothing named like {names}. Name the folders after its videos "
                f"or object sequences, such as {example}."
            )
        return [f"Not scored, as the dataset has no such sequence: {names}."] if names else []


def _ends(folder: Path) -> list[str]:
    return ["/".join(folder.parts[-count:]) for count in (4, 3, 2, 1)]


def _read_tracks(root: Path, folders: Folders, names: _Names) -> Poses:
    paths: dict[Key, Path] = {}
    taken: dict[tuple[str, int], Path] = {}
    sequences = set(names.sequences.values())
    only = sequences.pop() if len(sequences) == len(folders) == 1 else None
    for folder, files in folders.items():
        sequence = names.sequence(folder.parent) or (
            only if root in (folder, folder.parent) else None
        )
        if sequence is None:
            names.unknown.append(folder.parent)
            continue
        _claim(taken, sequence, folder)
        paths |= {(sequence[0], number, sequence[1]): path for number, path in files.items()}
    warnings = names.warnings(root, bool(paths), f"{next(iter(names.sequences))}/poses")
    listed = list(paths.values())
    return Poses.tracked(
        {key: _read_matrix(path) for key, path in paths.items()},
        source=lambda index: os.path.relpath(listed[index], root),
        notes=[f"Read as a tracker's 4×4 matrices in metres. Folders: {len(taken):,}."],
        warnings=warnings,
    )


def _claim(taken: dict, what: object, folder: Path) -> None:
    if taken.setdefault(what, folder) != folder:
        raise SimgenError(
            f"{taken[what]} and {folder} hold the same sequence. Score one method at a time."
        )


def _read_matrix(path: Path) -> np.ndarray:
    """An empty file, as a tracker leaves when it is stopped, gives a pose that is not a number."""
    content = path.read_bytes()
    text = re.sub("#.*", "", content.decode(json.detect_encoding(content), errors="replace"))
    cells = text.replace(";", " ").split()
    # Where something else sets 16 numbers apart, a comma inside one is a decimal comma.
    text = re.sub(r"(?<=\d),(?=\d)", ".", " ".join(cells)) if len(cells) == 16 else " ".join(cells)
    try:
        return np.array(text.replace(",", " ").split() or ["nan"] * 16, float).reshape(4, 4)
    except ValueError:
        raise SimgenError(f"{path} is not a pose. It must hold 4 rows of 4 numbers.") from None


def _read_masks(root: Path, folders: Folders, names: _Names) -> Masks:
    masks: dict[Key, Mask] = {}
    taken: dict[tuple[str, int], Path] = {}
    for folder, files in folders.items():
        sequence = names.sequences.get((folder.parent if folder.name == "masks" else folder).name)
        if not sequence and len(folder.name) == 3 and folder.name.isdecimal():
            video, instances = names.palette(folder.parent) or ("", [])
            if 0 < int(folder.name) <= len(instances):
                sequence = video, instances[int(folder.name) - 1]
        if sequence:
            _claim(taken, sequence, folder)
            masks |= {(sequence[0], n, sequence[1]): MaskFile(path) for n, path in files.items()}
        elif palette := names.palette(folder):
            video, instances = palette
            for index, instance in enumerate(instances, 1):
                _claim(taken, (video, instance), folder)
                for number, path in files.items():
                    masks[video, number, instance] = PaletteMask(path, index, len(instances))
        else:
            names.unknown.append(folder)
    warnings = names.warnings(root, bool(masks), next(iter(names.instances)))
    note = "Read as masks. Palette index k is the kth of the objects that the first frame shows."
    return Masks(masks, notes=[note], warnings=warnings)


def _read_dope(root: Path, folders: Folders, names: _Names) -> Poses:
    truth, videos = names.truth, list(names.instances)
    taken: dict[str, Path] = {}
    places, classes, numbers, paths = [], [], [], []
    for folder, files in folders.items():
        video = names.video(folder) or (videos[0] if len(videos) == 1 and folder == root else None)
        if video is None:
            names.unknown.append(folder)
            continue
        _claim(taken, video, folder)
        for frame, path in files.items():
            for name, values in dope.read_objects(path):
                places.append((len(taken) - 1, frame))
                classes.append(name)
                numbers.append(values)
                paths.append(path)
    warnings = names.warnings(root, bool(taken), videos[0])
    ids = {name: dope.find_class(name, truth.names) for name in dict.fromkeys(classes)}
    if strange := [name for name, obj_id in ids.items() if obj_id is None]:
        warnings.append(f"These classes match none of the dataset's, or several: {some(strange)}.")
    obj_id = np.array([-1 if ids[name] is None else ids[name] for name in classes], int)
    poses = dope.to_poses(np.array(numbers).reshape(-1, 7))
    for known in set(obj_id.tolist()) - {-1}:
        poses[obj_id == known] @= dope.T_aligned_model(truth, known)
    video_index, frames = np.array(places, int).reshape(-1, 2).T
    return Poses(
        list(taken),
        video_index,
        frames,
        poses,
        obj_id=obj_id,
        protocol="ycbm",
        source=lambda index: os.path.relpath(paths[index], root),
        notes=["Read as DOPE's output: centimetres, and YCB objects in FAT's aligned frame."],
        warnings=warnings,
    )
