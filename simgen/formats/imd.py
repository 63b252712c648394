"""The `imd` format: what the IMD paper's baselines read, and everything else about a video."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from simgen.assets.bop_models import model_stem
from simgen.formats import davis, models
from simgen.formats.files import (
    describe_video,
    folder_name,
    hardlink,
    symlink,
    to_json,
    video_name,
    write_json,
    write_matrix,
    write_text,
)
from simgen.formats.images import FINE_DEPTH_STEP_MM, FrameImages
from simgen.formats.writer import Labelling, Note
from simgen.frame import Frame, RawImage, Video


class ImdWriter:
    def __init__(self, root: Path, labelling: Labelling) -> None:
        self._root, self._models = root, labelling.models

    def write_frame(self, video: Video, images: FrameImages) -> Note:
        return _ImdVideo(self._root, video).write(images)

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        return _ImdVideo(self._root, video).finish(frame_notes)

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        root, descriptions, sequences = self._root, [], []
        for video, davis_sequences in videos:
            descriptions.append(video)
            sequences += davis_sequences
        described = []
        for obj_id, model in models.as_shown(descriptions, self._models):
            models.write_obj(_mesh_path(root, obj_id), model)
            if model.texture is not None:
                _share_texture(root, descriptions, obj_id, model.name)
            described.append(models.describe(obj_id, model) | models.describe_symmetries(model, 1))
        write_json(root / "models" / "models.json", described)
        davis.finish(root / "davis", root / "davis_flat", sequences)


class _ImdVideo:
    def __init__(self, root: Path, video: Video) -> None:
        self._root, self._video, self._name = root, video, video_name(video)
        self._folder = root / "videos" / self._name
        self._sequences = [
            _sequence_path(root, self._name, part, placed.model.name)
            for part, placed in enumerate(video.parts)
        ]

    def write(self, images: FrameImages) -> Note:
        frame, folder = images.frame, self._folder
        stem = f"{frame.index:06d}"
        write_text(folder / f"frames/{stem}.json", to_json(_describe_frame(frame)) + "\n")
        for name in frame.raw:
            images.save_raw(folder / f"raw/{name}/{stem}.png", name)
        images.save_colour(folder / f"rgb/{stem}.png")
        images.save_jpeg(folder / f"jpeg/{stem}.jpg")
        images.save_depth(folder / f"depth/{stem}.png", step_mm=1)
        images.save_depth(folder / f"depth_fine/{stem}.png", FINE_DEPTH_STEP_MM)
        images.save_clean_depth(folder / f"depth_clean/{stem}.png", FINE_DEPTH_STEP_MM)
        images.save_instances(folder / f"instances/{stem}.png")
        for part, sequence in enumerate(self._sequences):
            images.save_visible_mask(sequence / f"masks/{stem}.png", part)
            images.save_whole_mask(sequence / f"masks_whole/{stem}.png", part)
            T_camera_object = frame.labels.objects[part].T_camera_object
            write_matrix(sequence / f"annotated_poses/{stem}.txt", T_camera_object)
        note: dict[str, Any] = {}
        if frame.index == 0:
            note["raw"] = {name: _describe_raw(image) for name, image in frame.raw.items()}
        try:
            annotations = self._davis()
        except (FileNotFoundError, json.JSONDecodeError):  # not yet written, or lost in a power cut
            return note
        annotations.annotate(stem, frame.labels.instances)
        return note | {"annotated": True}

    def _davis(self) -> davis.DavisVideo:
        """DAVIS numbers the parts by what the first frame shows."""
        first = json.loads((self._folder / "frames" / "000000.json").read_text())
        pixels = [part["visible_pixels"] for part in first["parts"]]
        return davis.DavisVideo(self._root / "davis", self._name, pixels)

    def finish(self, frame_notes: Sequence[Note]) -> Note:
        video, annotations = self._video, self._davis()
        for index, note in enumerate(frame_notes):
            if "annotated" not in note:
                with Image.open(self._folder / f"instances/{index:06d}.png") as instances:
                    annotations.annotate(f"{index:06d}", np.asarray(instances))
        for placed, sequence in zip(video.parts, self._sequences, strict=True):
            for shared in ("rgb", "depth"):
                symlink(sequence / shared, self._folder / shared)
            symlink(sequence / "mesh.obj", _mesh_path(self._root, placed.obj_id))
            write_matrix(sequence / "cam_K.txt", video.intrinsics.matrix)
        description = {
            **describe_video(video),
            "intrinsics": dataclasses.asdict(video.intrinsics),
            "robot": video.robot,
            "T_world_base": video.T_world_base,
            "T_flange_camera": video.T_flange_camera,
            "raw": frame_notes[0]["raw"],
            "parts": [self._describe_part(part, annotations) for part in range(len(video.parts))],
        }
        write_json(self._folder / "video.json", description)
        return annotations.finish(self._folder / "jpeg")

    def _describe_part(self, part: int, annotations: davis.DavisVideo) -> dict[str, Any]:
        placed = self._video.parts[part]
        davis_sequence, davis_index = annotations.places.get(part, (None, None))
        return {
            "obj_id": placed.obj_id,
            "name": placed.model.name,
            "metal": placed.stated_metal,
            "finish": placed.finish,
            "T_world_object": placed.T_world_object,
            "ycbineoat_sequence": self._sequences[part].name,
            "davis_sequence": davis_sequence,
            "davis_index": davis_index,
        }


def _sequence_path(root: Path, video: str, part: int, model: str) -> Path:
    return root / "ycbineoat" / f"{video}_{part:03d}_{folder_name(model)[:40]}"


def _share_texture(root: Path, videos: Sequence[dict[str, Any]], obj_id: int, name: str) -> None:
    """Put a model's material beside each `mesh.obj`. trimesh follows no symbolic link to one."""
    files = [_mesh_path(root, obj_id).with_suffix(suffix) for suffix in (".mtl", ".png")]
    for video in videos:
        for part in np.flatnonzero(np.equal(video["obj_ids"], obj_id)):
            for file in files:
                hardlink(_sequence_path(root, video["name"], int(part), name) / file.name, file)


def _mesh_path(root: Path, obj_id: int) -> Path:
    return root / "models" / f"{model_stem(obj_id)}.obj"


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
