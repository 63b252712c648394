"""Reads FAT's layout: YCB-M, FAT itself, what NDDS exports, and what simgen writes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets import ycb
from simgen.formats.readers.files import (
    DepthFile,
    LabelFile,
    LabelMask,
    finite,
    inside,
    names_in,
    read_json,
    read_pixels,
    reading,
    stated_lens,
    stated_size,
)
from simgen.formats.readers.given import Given, ModelFrames, ObjectClass, choose_models
from simgen.formats.readers.instances import Sighting, follow
from simgen.formats.readers.meshes import MeshFile, described_mesh
from simgen.formats.readers.runs import check_description
from simgen.formats.readers.stored import (
    StoredDataset,
    StoredFrame,
    StoredObject,
    StoredVideo,
    VideoFrames,
)
from simgen.geometry import Intrinsics, invert, rigid

_FRAME = re.compile(r"(\d+)(\.left|\.right|)\.json")
# Metres to a count, by a file's ending.
_DEPTHS = {".depth.mm.16.png": 1e-3, ".depth.cm.16.png": 1e-2, ".depth.png": 1e-4}
# Unreal's axes are left-handed: x forward, y right, z up.
_UNREAL_FROM_OPENCV = np.array([[0, 0, 1], [1, 0, 0], [0, -1, 0]])
_MIRROR = np.diag([1, -1, 1])


def is_video(names: Sequence[str]) -> bool:
    """Whether a folder with these entries holds frames."""
    return "_object_settings.json" in names


def read(folders: Sequence[Path], top: Path, given: Given) -> StoredDataset:
    """`top` is the folder that was asked for, which holds `folders`."""
    root = next(
        (up for up in folders[0].parents[:3] if (up / "models/models.json").exists()),
        top,
    )
    classes, meshes = _own_classes(root / "models")
    any_ycb = any(map(_lists_ycb, folders))
    settings = [_object_settings(folder, classes, any_ycb) for folder in folders]
    models, frames = choose_models(list(classes.values()), meshes, given)
    shared = _Shared(classes, frames)
    videos = [
        video
        for folder, class_ids in zip(folders, settings, strict=True)
        for video in _videos(folder, top, shared, class_ids)
    ]
    return StoredDataset(root, "fat", tuple(videos), models, models)


def stored_pose(entry: Mapping[str, Any], suffix: str = "") -> np.ndarray:
    """The 4×4 pose, in metres, of an entry's location and quaternion."""
    rotation = Rotation.from_quat(finite(entry[f"quaternion_xyzw{suffix}"], 4)).as_matrix()
    return rigid(rotation, finite(entry[f"location{suffix}"], 3) / 100)


@dataclass(frozen=True, eq=False)
class _Shared:
    classes: Mapping[str, ObjectClass]
    frames: ModelFrames


def _own_classes(folder: Path) -> tuple[dict[str, ObjectClass], dict[int, MeshFile]]:
    listing, classes, meshes = folder / "models.json", {}, {}
    with reading(listing):
        for entry in read_json(listing) if listing.exists() else ():
            obj_id, T_aligned_model = entry["obj_id"], finite(entry["T_aligned_model"], 4, 4)
            path = inside(folder, entry["class"]) / "google_16k/textured.obj"
            T_model_file = finite(entry["T_model_file"], 4, 4)
            if entry["ycb_id"]:  # its mesh is written in the scanner's frame, whatever the source
                T_model_file = invert(ycb.by_id(entry["ycb_id"]).T_scan_model)
            meshes[obj_id] = mesh = described_mesh(entry, path, T_model_file)
            classes[entry["class"]] = ObjectClass(obj_id, mesh.name, mesh.ycb_id, T_aligned_model)
    return classes, meshes


def _lists_ycb(folder: Path) -> bool:
    with reading(path := folder / "_object_settings.json"):
        entries = read_json(path)["exported_objects"]
        return any(ycb.by_name(entry["class"].removesuffix("_16k")) for entry in entries)


def _object_settings(
    folder: Path, classes: dict[str, ObjectClass], any_ycb: bool
) -> dict[str, int]:
    """Each class's number in the folder's label images. Adds new classes to `classes`."""
    path, own = folder / "_object_settings.json", folder / "_video.json"
    with reading(own):
        parts = read_json(own)["parts"] if own.exists() else ()
        own_ids = {part["class"]: part["obj_id"] for part in parts}
    with reading(path):
        entries = read_json(path)["exported_objects"]
        for entry in entries:
            if entry["class"] in classes:
                continue
            if entry["class"] in own_ids:  # a video of simgen's, copied without the models
                classes[entry["class"]] = _new_class(entry, own_ids[entry["class"]])
            elif not own_ids:
                taken = [each.obj_id for each in classes.values()]
                free = max([len(ycb.objects()) if any_ycb else 0, *taken]) + 1
                classes[entry["class"]] = _new_class(entry, free)
        return {entry["class"]: int(entry["segmentation_class_id"]) for entry in entries}


def _new_class(entry: Mapping[str, Any], free_id: int) -> ObjectClass:
    fixed = finite(entry["fixed_model_transform"], 4, 4).T
    scale = np.cbrt(np.linalg.det(fixed[:3, :3]))
    if not abs(scale):
        raise ValueError("a fixed_model_transform has no inverse")
    T_stored_file = rigid(fixed[:3, :3] / scale, fixed[:3, 3] / 100)
    known = ycb.by_name(entry["class"].removesuffix("_16k"))
    if known is None:
        return ObjectClass(free_id, entry["class"], T_stored_file=T_stored_file)
    # The identity stands for a mesh that had been aligned beforehand.
    aligned = np.allclose(fixed, np.eye(4))
    T_stored_model = known.T_aligned_model if aligned else T_stored_file @ known.T_scan_model
    return ObjectClass(known.ycb_id, known.name, known.ycb_id, T_stored_model)


def _videos(
    folder: Path, top: Path, shared: _Shared, class_ids: Mapping[str, int]
) -> list[StoredVideo]:
    own = folder / "_video.json"
    if own.exists():
        with reading(own):
            about = read_json(own)
            check_description(about)
            name, camera, trajectory = about["name"], about["camera"], about["trajectory"]
            frames = _OwnFrames(folder, name, shared, class_ids, about)
            number = about["number"]
            return [StoredVideo(name, frames, folder, camera, trajectory, number, None, about)]
    place = folder.relative_to(top).parts or (folder.name,)
    in_ycbm = folder.name in ("snapshots", "trajectory")
    videos = []
    for side in sorted({m[2] for m in map(_FRAME.fullmatch, names_in(folder)) if m}):
        name = "_".join(place) + side.replace(".", "_")
        camera = side[1:] or (folder.parent.parent.name if in_ycbm else None)
        others = _FatFrames(folder, side, name, shared, class_ids)
        videos.append(StoredVideo(name, others, folder, camera, folder.name if in_ycbm else None))
    return videos


class _FatFrames(VideoFrames):
    def __init__(
        self, folder: Path, side: str, name: str, shared: _Shared, class_ids: Mapping[str, int]
    ) -> None:
        self._folder, self._side, self._name = folder, side, name
        self._shared, self._class_ids = shared, class_ids

    @cached_property
    def _stems(self) -> list[str]:
        matches = filter(None, map(_FRAME.fullmatch, names_in(self._folder)))
        return sorted((match[1] for match in matches if match[2] == self._side), key=int)

    @cached_property
    def numbers(self) -> Sequence[int]:
        return list(map(int, self._stems))

    def _file(self, index: int, ending: str) -> Path:
        return self._folder / f"{self._stems[index]}{self._side}{ending}"

    def read(self, index: int) -> StoredFrame:
        colour, depth, labels = self._endings
        path = self._file(index, ".json")
        with reading(path):
            content = read_json(path)
            return StoredFrame(
                self._name,
                self.numbers[index],
                self._intrinsics,
                self._objects(
                    index, content, LabelFile(self._file(index, labels)) if labels else None
                ),
                self._camera_pose(content),
                self._file(index, colour),
                DepthFile(self._file(index, depth), self._depth_step) if depth else None,
            )

    def _objects(
        self, index: int, content: Mapping[str, Any], image: LabelFile | None
    ) -> tuple[StoredObject, ...]:
        entries, objects = content["objects"], []
        copies = Counter(entry["class"] for entry in entries)
        for entry, instance in zip(entries, self._instances(index, content), strict=True):
            kind = self._shared.classes[entry["class"]]
            T_stored_object = self._shared.frames.T_stored_model(kind)
            of_class = LabelMask(image, self._class_ids[entry["class"]]) if image else None
            objects.append(
                StoredObject(
                    kind.obj_id,
                    kind.name,
                    instance,
                    stored_pose(entry) @ T_stored_object,
                    float(entry["visibility"]) if "visibility" in entry else None,
                    mask=of_class if copies[entry["class"]] == 1 else None,
                    class_mask=of_class,
                    T_object_stored=invert(T_stored_object),
                )
            )
        return tuple(sorted(objects, key=lambda each: each.instance))

    @cached_property
    def _endings(self) -> tuple[str, str | None, str | None]:
        """Of the colour, depth and label images."""
        endings = {name[name.find(".") :] for name in names_in(self._folder)}
        colour, depth, labels = (
            next((ending for ending in choices if self._side + ending in endings), None)
            for choices in ((".png", ".jpg"), _DEPTHS, (".seg.png", ".cs.png"))
        )
        return colour or ".jpg", depth, labels

    @cached_property
    def _depth_step(self) -> float | None:
        ending = self._endings[1] or ""
        files = (self._file(index, ending) for index in range(len(self)))
        first = next(filter(Path.exists, files), None)
        # NDDS also has an 8-bit picture of depth by that name, with no scale.
        return _DEPTHS[ending] if first and read_pixels(first).itemsize > 1 else None

    @cached_property
    def _intrinsics(self) -> Intrinsics | None:
        path = self._folder / "_camera_settings.json"
        if not path.exists():
            return None
        with reading(path):
            cameras = read_json(path)["camera_settings"]
            named = [each for each in cameras if f".{each.get('name')}" == self._side]
            camera = (named or cameras)[0]
            size = stated_size(camera["captured_image_size"])
            return Intrinsics(*size, *stated_lens(camera["intrinsic_settings"]))

    def _camera_pose(self, content: Mapping[str, Any]) -> np.ndarray | None:
        """YCB-M stores the world's pose in the camera; NDDS, the camera's in Unreal's world."""
        if "location_worldframe" not in content.get("camera_data", ()):
            return None
        T = stored_pose(content["camera_data"], "_worldframe")
        if not self._from_unreal:
            return invert(T)
        return rigid(_MIRROR @ T[:3, :3] @ _UNREAL_FROM_OPENCV, _MIRROR @ T[:3, 3])

    def _content(self, index: int) -> Any:
        return read_json(self._file(index, ".json"))

    @cached_property
    def _from_unreal(self) -> bool:
        """YCB-M's boxes are whole pixels, and NDDS's are not."""
        for index in range(len(self)):
            for entry in self._content(index)["objects"]:
                corners = np.array(list(entry.get("bounding_box", {}).values()), float)
                return bool(self._side or "pose_transform" in entry or (corners % 1).any())
        return bool(self._side)

    def _instances(self, index: int, content: Mapping[str, Any]) -> list[int]:
        return self._followed[index]

    @cached_property
    def _followed(self) -> list[list[int]]:
        return follow(map(self._sightings, range(len(self))))

    def _sightings(self, index: int) -> list[Sighting]:
        with reading(self._file(index, ".json")):
            content = self._content(index)
            T_world_camera = self._camera_pose(content)
            return [
                Sighting(
                    entry["class"],
                    entry.get("instance_id"),
                    None
                    if T_world_camera is None
                    else (T_world_camera @ stored_pose(entry))[:3, 3],
                )
                for entry in content["objects"]
            ]


class _OwnFrames(_FatFrames):
    """What simgen wrote states all that has to be worked out for the others."""

    def __init__(
        self,
        folder: Path,
        name: str,
        shared: _Shared,
        class_ids: Mapping[str, int],
        about: Mapping[str, Any],
    ) -> None:
        super().__init__(folder, "", name, shared, class_ids)
        self._obj_ids = list(about["obj_ids"])
        self._stems = [f"{number:06d}" for number in range(about["frame_count"])]
        self._endings = ".png", ".depth.png", ".seg.png"
        self._depth_step, self._from_unreal = _DEPTHS[".depth.png"], False

    def _instances(self, index: int, content: Mapping[str, Any]) -> list[int]:
        return [
            entry["instance_id"] - 1
            if "instance_id" in entry
            else self._obj_ids.index(self._shared.classes[entry["class"]].obj_id)
            for entry in content["objects"]
        ]

    def _objects(
        self, index: int, content: Mapping[str, Any], image: LabelFile | None
    ) -> tuple[StoredObject, ...]:
        objects = super()._objects(index, content, image)
        if len(set(self._obj_ids)) == len(self._obj_ids):
            return objects
        instances = LabelFile(self._file(index, ".is.png"))
        return tuple(replace(o, mask=LabelMask(instances, o.instance + 1)) for o in objects)
