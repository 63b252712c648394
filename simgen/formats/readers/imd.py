"""Reads simgen's `imd` layout."""

import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simgen.formats.readers.files import (
    DepthFile,
    LabelFile,
    LabelMask,
    MaskFile,
    finite,
    inside,
    read_json,
    reading,
    stated_lens,
    stated_size,
)
from simgen.formats.readers.given import Given, choose_models, classes_of
from simgen.formats.readers.meshes import described_models
from simgen.formats.readers.runs import check_description
from simgen.formats.readers.stored import (
    StoredDataset,
    StoredFrame,
    StoredObject,
    StoredVideo,
    VideoFrames,
)
from simgen.geometry import Intrinsics

_FINE_STEP = 1e-4


def is_video(names: Sequence[str]) -> bool:
    """Whether a folder with these entries is a finished video."""
    return "video.json" in names


def read(folders: Sequence[Path], given: Given) -> StoredDataset:
    root = folders[0].parent.parent
    meshes = described_models(root / "models")
    models, _ = choose_models(classes_of(meshes), meshes, given)
    return StoredDataset(root, "imd", tuple(map(read_video, folders)), models, models)


def read_video(folder: Path) -> StoredVideo:
    with reading(folder / "video.json"):
        about = read_json(folder / "video.json")
        check_description(about)
        frames = _ImdFrames(folder, about)
        camera, trajectory, number = about["camera"], about["trajectory"], about["number"]
        return StoredVideo(about["name"], frames, folder, camera, trajectory, number, None, about)


class _ImdFrames(VideoFrames):
    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self._folder, self._name = folder, about["name"]
        self._numbers = range(about["frame_count"])
        camera = about["intrinsics"]
        self._intrinsics = Intrinsics(*stated_size(camera), *stated_lens(camera))
        sequences = folder.parent.parent / "ycbineoat"
        self._parts = [
            (
                operator.index(part["obj_id"]),
                part["name"],
                inside(sequences, part["ycbineoat_sequence"]),
            )
            for part in about["parts"]
        ]

    @property
    def numbers(self) -> Sequence[int]:
        return self._numbers

    def read(self, index: int) -> StoredFrame:
        folder, image = self._folder, f"{index:06d}.png"
        path = folder / f"frames/{index:06d}.json"
        instances = LabelFile(folder / "instances" / image)
        with reading(path):
            entry = read_json(path)
            if len(entry["parts"]) != len(self._parts):
                raise ValueError(f"its video has {len(self._parts)} parts")
            objects = tuple(
                self._object(part, label, instances) for part, label in enumerate(entry["parts"])
            )
            return StoredFrame(
                self._name,
                index,
                self._intrinsics,
                objects,
                finite(entry["T_world_camera"], 4, 4),
                folder / "rgb" / image,
                DepthFile(folder / "depth_fine" / image, _FINE_STEP),
                DepthFile(folder / "depth_clean" / image, _FINE_STEP),
            )

    def _object(self, part: int, label: dict[str, Any], instances: LabelFile) -> StoredObject:
        obj_id, name, sequence = self._parts[part]
        return StoredObject(
            obj_id,
            name,
            part,
            finite(label["T_camera_object"], 4, 4),
            float(label["visibility"]),
            mask=LabelMask(instances, part + 1),
            whole_mask=MaskFile(sequence / f"masks_whole/{instances.path.name}"),
            box=label["box"] and tuple(label["box"]),
            visible_box=label["visible_box"] and tuple(label["visible_box"]),
            visible_pixels=int(label["visible_pixels"]),
        )
