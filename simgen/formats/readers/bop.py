"""Reads BOP's scenewise layout, whoever wrote it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simgen.assets.bop_models import model_stem
from simgen.errors import SimgenError
from simgen.formats.readers.files import (
    IMAGE_SUFFIXES,
    DepthFile,
    MaskFile,
    finite,
    image_size,
    names_in,
    read_json,
    reading,
    stated_size,
)
from simgen.formats.readers.given import Given, choose_models, classes_of
from simgen.formats.readers.instances import Sighting, follow
from simgen.formats.readers.meshes import MeshFile, Models, bop_models
from simgen.formats.readers.runs import check_description
from simgen.formats.readers.stored import (
    Box,
    StoredDataset,
    StoredFrame,
    StoredObject,
    StoredVideo,
    VideoFrames,
)
from simgen.geometry import Intrinsics, invert, rigid

_CAMERA_TABLE = re.compile(r"scene_camera(_.+)?\.json")
_MASKS = ("mask_visib", "mask")
_INFO = ("visib_fract", "px_count_visib", "bbox_obj", "bbox_visib")
# T-LESS has no `models`.
_MODEL_FOLDERS = ("models", "models_cad", "models_reconst", "models_eval")


def is_scene(names: Sequence[str]) -> bool:
    """Whether a folder with these entries is a scene."""
    return any(map(_CAMERA_TABLE.fullmatch, names))


def read(scenes: Sequence[Path], given: Given) -> StoredDataset:
    """`scenes` are of one dataset, or of the cameras of one run."""
    roots = sorted({scene.parent.parent for scene in scenes})
    if len(roots) > 1 and not any((scene / "scene_video.json").exists() for scene in scenes):
        raise SimgenError(
            f"{roots[0]} and {roots[1]} are separate BOP datasets. Give one of them at a time."
        )
    meshes: dict[int, MeshFile] = {}
    for root in roots:
        folder = next((root / name for name in _MODEL_FOLDERS if (root / name).is_dir()), None)
        meshes = (bop_models(folder) if folder else {}) | meshes
    classes = classes_of(meshes)
    models, _ = choose_models(classes, meshes, given)
    names = {each.obj_id: each.name for each in classes}
    videos = tuple(video for scene in scenes for video in read_videos(scene, names))
    root = roots[0] if len(roots) == 1 else roots[0].parent
    return StoredDataset(root, "bop", videos, models, for_scoring(roots, models))


def for_scoring(roots: Sequence[Path], models: Models) -> Models:
    """`models`, with the meshes in these datasets' `models_eval` wherever there is one."""
    loaders = dict(models.loaders)
    for root in roots:
        loaders |= bop_models(root / "models_eval")
    return Models(loaders)


def read_videos(scene: Path, names: Mapping[int, str]) -> list[StoredVideo]:
    """One for each of the scene's sensors."""
    split, own = scene.parent.name, scene / "scene_video.json"
    if own.exists():
        with reading(own):
            about = read_json(own)
            check_description(about)
            name, camera, trajectory = about["name"], about["camera"], about["trajectory"]
            frames = _BopFrames(scene, "", name, names, about["frame_count"])
            number = about["number"]
            return [StoredVideo(name, frames, scene, camera, trajectory, number, split, about)]
    scene_id = int(scene.name) if scene.name.isdecimal() else None
    videos = []
    for match in filter(None, map(_CAMERA_TABLE.fullmatch, names_in(scene))):
        sensor = match[1] or ""
        name = f"{split}_{scene.name}{sensor}"
        frames = _BopFrames(scene, sensor, name, names, None)
        videos.append(StoredVideo(name, frames, scene, sensor[1:] or None, None, scene_id, split))
    return videos


@dataclass(frozen=True, eq=False)
class _Entry:
    """What the scene's tables say of one image, as arrays: a tenth of the JSON's memory."""

    K: np.ndarray
    depth_step: float | None
    T_world_camera: np.ndarray | None
    obj_ids: list[int]
    instances: list[int]
    poses: np.ndarray
    """(N, 12): rotation, then translation in millimetres."""
    infos: np.ndarray | None
    """(N, 10): visible share, visible pixels, whole box, visible box."""


class _BopFrames(VideoFrames):
    def __init__(
        self, scene: Path, sensor: str, name: str, names: Mapping[int, str], count: int | None
    ) -> None:
        self._scene, self._sensor, self._name, self._names = scene, sensor, name, names
        self._own_numbers = None if count is None else range(count)

    @cached_property
    def numbers(self) -> Sequence[int]:
        if self._own_numbers is not None:
            return self._own_numbers
        with reading(self._table("camera")):
            return sorted(map(int, read_json(self._table("camera"))))

    def read(self, index: int) -> StoredFrame:
        number = self.numbers[index]
        entry, stem = self._entries[index], f"{number:06d}"
        (fx, _, cx), (_, fy, cy), _ = entry.K.tolist()
        colour, depth = self._image("rgb", stem) or self._image("gray", stem), None
        if path := self._image("depth", stem):
            depth = DepthFile(path, entry.depth_step)
        return StoredFrame(
            self._name,
            number,
            self._size and Intrinsics(*self._size, fx, fy, cx, cy),
            tuple(self._object(entry, stem, place) for place in range(len(entry.obj_ids))),
            None if entry.T_world_camera is None else entry.T_world_camera.copy(),
            colour or self._scene / f"rgb{self._sensor}/{stem}.png",
            depth,
        )

    def _object(self, entry: _Entry, stem: str, place: int) -> StoredObject:
        obj_id, pose = entry.obj_ids[place], entry.poses[place]
        visible, whole = (self._image(kind, f"{stem}_{place:06d}") for kind in _MASKS)
        info = None if entry.infos is None else entry.infos[place].tolist()
        return StoredObject(
            obj_id,
            self._names.get(obj_id, model_stem(obj_id)),
            entry.instances[place],
            rigid(pose[:9].reshape(3, 3), pose[9:] / 1000),
            visibility=info[0] if info else None,
            mask=MaskFile(visible) if visible else None,
            whole_mask=MaskFile(whole) if whole else None,
            box=_box(*info[2:6]) if info else None,
            visible_box=_box(*info[6:]) if info else None,
            visible_pixels=int(info[1]) if info else None,
        )

    def _table(self, kind: str) -> Path:
        return self._scene / f"scene_{kind}{self._sensor}.json"

    def _image(self, kind: str, stem: str) -> Path | None:
        suffix = self._suffixes.get(kind)
        return self._scene / f"{kind}{self._sensor}/{stem}{suffix}" if suffix else None

    @cached_property
    def _suffixes(self) -> dict[str, str]:
        """Of each kind of image that the scene has."""
        if self._own_numbers is not None:
            return dict.fromkeys(("rgb", "depth", *_MASKS), ".png")
        found = {}
        for kind in ("rgb", "gray", "depth", *_MASKS):
            files = names_in(self._scene / f"{kind}{self._sensor}")
            suffixes = (name[name.rfind(".") :] for name in files)
            if suffix := next((s for s in suffixes if s.lower() in IMAGE_SUFFIXES), None):
                found[kind] = suffix
        return found

    @cached_property
    def _size(self) -> tuple[int, int] | None:
        """Of the images. Other people's `camera.json` may describe another split."""
        if self._own_numbers is None:
            for number in self.numbers:
                for kind in ("rgb", "gray", "depth"):
                    if (path := self._image(kind, f"{number:06d}")) and path.exists():
                        return image_size(path)
        path = self._scene.parent.parent / f"camera{self._sensor}.json"
        if not path.exists():
            first = self._image("rgb", "000000")
            return image_size(first) if first else None
        with reading(path):
            return stated_size(read_json(path))

    def _read_table(self, kind: str) -> list[Any] | None:
        """Each frame's entry. Test splits with secret poses have only the camera's table."""
        path = self._table(kind)
        if self._own_numbers is None and not path.exists():
            return None
        with reading(path):
            table = {int(key): entry for key, entry in read_json(path).items()}
            return [table[number] for number in self.numbers]

    @cached_property
    def _entries(self) -> list[_Entry]:
        with reading(self._table("camera")):
            cameras = list(map(_camera, self._read_table("camera") or ()))
        with reading(self._table("gt")):
            truths = self._read_table("gt") or [[] for _ in cameras]
            obj_ids = [[int(each["obj_id"]) for each in truth] for truth in truths]
            poses = [_rows(truth, "cam_R_m2c", "cam_t_m2c", width=12) for truth in truths]
        with reading(self._table("gt_info")):
            table = self._read_table("gt_info")
            infos = [
                None if table is None else _rows(table[i], *_INFO, width=10).reshape(len(ids), 10)
                for i, ids in enumerate(obj_ids)
            ]
        instances = follow(list(map(Sighting, listed)) for listed in obj_ids)
        columns = zip(cameras, obj_ids, instances, poses, infos, strict=True)
        return [_Entry(*camera, ids, ones, pose, info) for camera, ids, ones, pose, info in columns]


def _rows(entries: Sequence[Mapping[str, Any]], *keys: str, width: int) -> np.ndarray:
    """The keys' numbers side by side, a row an entry."""
    if not entries:
        return np.empty((0, width))
    columns = [finite([entry[key] for entry in entries], len(entries), -1) for key in keys]
    return np.hstack(columns).reshape(len(entries), width)


def _camera(entry: Mapping[str, Any]) -> tuple[np.ndarray, float | None, np.ndarray | None]:
    K = finite(entry["cam_K"], 3, 3)
    if min(K[0, 0], K[1, 1]) <= 0:
        raise ValueError("a focal length is not positive")
    step = float(finite(entry["depth_scale"])) / 1000 if "depth_scale" in entry else None
    if "cam_R_w2c" not in entry:
        return K, step, None
    rotation, translation = finite(entry["cam_R_w2c"], 3, 3), finite(entry["cam_t_w2c"], 3)
    return K, step, invert(rigid(rotation, translation / 1000))


def _box(x: float, y: float, width: float, height: float) -> Box | None:
    return None if width < 0 else (int(x), int(y), int(x + width), int(y + height))
