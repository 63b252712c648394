"""The `imd` format: what the IMD paper's baselines read, and everything else about a video."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from simgen.assets.model import Model
from simgen.formats import davis, models
from simgen.formats.files import (
    describe_video,
    folder_name,
    symlink,
    to_json,
    video_name,
    write_json,
    write_matrix,
)
from simgen.formats.images import FINE_DEPTH_STEP_MM, FrameImages
from simgen.frame import Frame, RawImage, Video

_VIDEO_FOLDERS = ("rgb", "jpeg", "depth", "depth_fine", "depth_clean", "instances", "frames")


class ImdWriter:
    def __init__(self, root: Path, objects: Mapping[int, Model]) -> None:
        self._root = root
        (root / "models").mkdir(parents=True)
        for obj_id, model in objects.items():
            _mesh_path(root, obj_id).write_bytes(models.obj_in_metres(model))
        described = [models.describe(obj_id, objects[obj_id]) for obj_id in sorted(objects)]
        write_json(root / "models" / "models.json", described)
        davis.start(root / "davis", root / "davis_flat")

    def video(self, video: Video) -> "_ImdVideo":
        return _ImdVideo(self._root, video)

    def close(self) -> None:
        davis.finish(self._root / "davis")


class _ImdVideo:
    def __init__(self, root: Path, video: Video) -> None:
        self._root, self._video, self._name = root, video, video_name(video)
        self._folder = root / "videos" / self._name
        for name in _VIDEO_FOLDERS:
            (self._folder / name).mkdir(parents=True)
        self._sequences = [self._start_sequence(part) for part in range(len(video.parts))]
        self._davis: davis.DavisVideo | None = None
        self._unannotated: list[str] = []  # frames that came before the first
        self._raw: dict[str, Any] = {}

    def _start_sequence(self, part: int) -> Path:
        """Make one part's YCBInEOAT folder."""
        placed = self._video.parts[part]
        name = f"{self._name}_{part:03d}_{folder_name(placed.model.name)[:40]}"
        folder = self._root / "ycbineoat" / name
        for own in ("masks", "masks_whole", "annotated_poses"):
            (folder / own).mkdir(parents=True)
        for shared in ("rgb", "depth"):
            symlink(folder / shared, self._folder / shared)
        symlink(folder / "mesh.obj", _mesh_path(self._root, placed.obj_id))
        write_matrix(folder / "cam_K.txt", self._video.intrinsics.matrix)
        return folder

    def write(self, images: FrameImages) -> None:
        frame, folder = images.frame, self._folder
        stem = f"{frame.index:06d}"
        if frame.index == 0:
            self._davis = davis.DavisVideo(
                self._root / "davis", self._name, folder / "jpeg", frame.labels
            )
            self._raw = {name: _describe_raw(image) for name, image in frame.raw.items()}
        for name in frame.raw:
            (folder / "raw" / name).mkdir(parents=True, exist_ok=True)
            images.save_raw(folder / f"raw/{name}/{stem}.png", name)
        images.save_colour(folder / f"rgb/{stem}.png")
        images.save_jpeg(folder / f"jpeg/{stem}.jpg")
        images.save_depth(folder / f"depth/{stem}.png", step_mm=1)
        images.save_depth(folder / f"depth_fine/{stem}.png", FINE_DEPTH_STEP_MM)
        images.save_clean_depth(folder / f"depth_clean/{stem}.png", FINE_DEPTH_STEP_MM)
        images.save_instances(folder / f"instances/{stem}.png")
        (folder / f"frames/{stem}.json").write_text(to_json(_describe_frame(frame)) + "\n")
        for part, sequence in enumerate(self._sequences):
            images.save_visible_mask(sequence / f"masks/{stem}.png", part)
            images.save_whole_mask(sequence / f"masks_whole/{stem}.png", part)
            T_camera_object = frame.labels.objects[part].T_camera_object
            write_matrix(sequence / f"annotated_poses/{stem}.txt", T_camera_object)
        if self._davis is None:
            self._unannotated.append(stem)
        else:
            self._davis.annotate(stem, frame.labels.instances)

    def close(self) -> None:
        assert self._davis is not None, "the first frame was not written"
        for stem in self._unannotated:
            with Image.open(self._folder / f"instances/{stem}.png") as instances:
                self._davis.annotate(stem, np.asarray(instances))
        video = self._video
        description = {
            **describe_video(video),
            "intrinsics": dataclasses.asdict(video.intrinsics),
            "robot": video.robot,
            "T_world_base": video.T_world_base,
            "T_flange_camera": video.T_flange_camera,
            "raw": self._raw,
            "parts": [self._describe_part(part, self._davis) for part in range(len(video.parts))],
        }
        write_json(self._folder / "video.json", description)

    def _describe_part(self, part: int, annotations: davis.DavisVideo) -> dict[str, Any]:
        placed = self._video.parts[part]
        davis_sequence, davis_index = annotations.places.get(part, (None, None))
        return {
            "obj_id": placed.obj_id,
            "name": placed.model.name,
            "metal": placed.metal,
            "finish": placed.finish,
            "T_world_object": placed.T_world_object,
            "ycbineoat_sequence": self._sequences[part].name,
            "davis_sequence": davis_sequence,
            "davis_index": davis_index,
        }


def _mesh_path(root: Path, obj_id: int) -> Path:
    return root / "models" / f"{models.model_stem(obj_id)}.obj"


def _describe_raw(image: RawImage) -> dict[str, Any]:
    return {"intrinsics": dataclasses.asdict(image.intrinsics), "T_camera_eye": image.T_camera_eye}


def _describe_frame(frame: Frame) -> dict[str, Any]:
    return {
        "time_s": frame.time_s,
        "exposure_ms": frame.exposure_ms,
        "T_world_camera": frame.T_world_camera,
        "joints": frame.joints,
        "parts": [
            {
                "T_camera_object": label.T_camera_object,
                "box": label.box,
                "visible_box": label.visible_box,
                "visible_pixels": label.visible_pixels,
                "visibility": label.visibility,
            }
            for label in frame.labels.objects
        ],
    }
