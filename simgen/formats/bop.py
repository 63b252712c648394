"""The BOP scenewise format: one dataset a camera, one scene a video, lengths in millimetres."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from simgen.assets.bop_models import MODELS_INFO, model_stem
from simgen.assets.model import Model
from simgen.formats import coco, models, png
from simgen.formats.bop_eval_model import eval_ply
from simgen.formats.files import (
    SharedFiles,
    describe_video,
    folder_name,
    to_json,
    write_json,
    write_text,
)
from simgen.formats.images import FINE_DEPTH_STEP_MM, FrameImages, depth_steps
from simgen.formats.writer import Labelling, Note
from simgen.frame import Video
from simgen.geometry import invert

TARGET_VISIBILITY = 0.1
"""BOP scores an instance of which at least this share is visible."""
_TABLES = ("scene_camera", "scene_gt", "scene_gt_info")


class BopWriter:
    def __init__(self, root: Path, labelling: Labelling) -> None:
        self._root, self._labelling = root, labelling

    def _folder(self, video: Video) -> Path:
        camera = self._root / folder_name(video.camera)
        return camera / self._labelling.split / f"{video.number:06d}"

    def write_frame(self, video: Video, images: FrameImages) -> Note:
        frame, folder = images.frame, self._folder(video)
        stem = f"{frame.index:06d}"
        images.save_colour(folder / f"rgb/{stem}.png")
        images.save_depth(folder / f"depth/{stem}.png", FINE_DEPTH_STEP_MM)
        poses, infos = [], []
        for part, placed in enumerate(video.parts):
            images.save_whole_mask(folder / f"mask/{stem}_{part:06d}.png", part)
            images.save_visible_mask(folder / f"mask_visib/{stem}_{part:06d}.png", part)
            pose = _pose("m2c", frame.labels.objects[part].T_camera_object)
            poses.append({"obj_id": placed.obj_id, **pose})
            infos.append(_gt_info(images, part))
        camera = {
            "cam_K": video.intrinsics.matrix.ravel(),
            "depth_scale": FINE_DEPTH_STEP_MM,
            **_pose("w2c", invert(frame.T_world_camera)),
        }
        labels = list(zip(video.parts, frame.labels.objects, strict=True))
        # The tables travel as text, which is quicker to store and to join than their numbers.
        return dict(zip(_TABLES, map(to_json, (camera, poses, infos)), strict=True)) | {
            "coco": [
                _coco_annotation(images, part, placed.obj_id)
                for part, (placed, label) in enumerate(labels)
                if label.visible_pixels
            ],
            "targets": [p.obj_id for p, label in labels if label.visibility >= TARGET_VISIBILITY],
        }

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        folder = self._folder(video)
        for table in _TABLES:
            rows = (f' "{index}": {note[table]}' for index, note in enumerate(frame_notes))
            write_text(folder / f"{table}.json", "{\n" + ",\n".join(rows) + "\n}\n")
        pictures = _coco_pictures(video, frame_notes)
        write_text(folder / "scene_gt_coco.json", coco.coco_file(pictures, self._labelling.names))
        write_json(folder / "scene_video.json", describe_video(video))
        return {
            "camera": dataclasses.asdict(video.intrinsics) | {"depth_scale": FINE_DEPTH_STEP_MM},
            "targets": [note["targets"] for note in frame_notes],
        }

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        descriptions, cameras = [], {}
        targets: dict[Path, list[tuple[int, list[list[int]]]]] = defaultdict(list)
        for video, note in videos:
            folder = self._root / folder_name(video["camera"])
            descriptions.append(video)
            cameras[folder] = note["camera"]
            targets[folder].append((video["number"], note["targets"]))
        for folder, camera in cameras.items():
            write_json(folder / "camera.json", camera)
            _write_targets(folder, sorted(targets[folder]))
        _write_models(list(cameras), models.as_shown(descriptions, self._labelling.models))


def _write_models(folders: Sequence[Path], used: Iterable[tuple[int, Model]]) -> None:
    """The same models for each camera."""
    files, described, info = SharedFiles(), [], {}
    for obj_id, model in used:
        stem = model_stem(obj_id)
        encoders = {
            f"models/{stem}.ply": partial(models.ply_in_millimetres, model, f"{stem}.png"),
            f"models_eval/{stem}.ply": partial(eval_ply, model),
        }
        if model.texture is not None:
            encoders[f"models/{stem}.png"] = partial(png.encode, model.texture.image)
        for folder, (name, encode) in itertools.product(folders, encoders.items()):
            files.save(name, folder / name, encode)
        described.append(models.describe(obj_id, model))
        info[obj_id] = _model_info(model)
    for folder in folders:
        write_json(folder / "models" / "models.json", described)
        for kind in ("models", "models_eval"):
            write_json(folder / kind / MODELS_INFO, info)


def _write_targets(folder: Path, scenes: Sequence[tuple[int, list[list[int]]]]) -> None:
    """Each scene is its id and, for each image, the `obj_id` of every instance that counts."""
    images = [
        ({"scene_id": scene_id, "im_id": im_id}, obj_ids)
        for scene_id, frames in scenes
        for im_id, obj_ids in enumerate(frames)
    ]
    to_locate = (
        image | {"obj_id": obj_id, "inst_count": count}
        for image, obj_ids in images
        for obj_id, count in sorted(Counter(obj_ids).items())
    )
    write_text(folder / "test_targets_bop19.json", _json_list(to_locate))
    write_text(folder / "test_targets_bop24.json", _json_list(image for image, _ in images))


def _json_list(entries: Iterable[Any]) -> Iterator[str]:
    yield "["
    for index, entry in enumerate(entries):
        yield f"{',' if index else ''}\n {to_json(entry)}"
    yield "\n]\n"


def _coco_annotation(images: FrameImages, part: int, obj_id: int) -> str:
    """The toolkit's: the visible mask, in the box of the whole one."""
    height, width = images.frame.depth.shape
    ignore = images.frame.labels.objects[part].visibility < TARGET_VISIBILITY
    box = images.whole_box(part)
    return coco.annotation(images, part, obj_id, box, width=width, height=height, ignore=ignore)


def _coco_pictures(video: Video, frame_notes: Sequence[Note]) -> Iterator[tuple[int, coco.Picture]]:
    size, first = {"width": video.intrinsics.width, "height": video.intrinsics.height}, 1
    for index, note in enumerate(frame_notes):
        yield first, ({"id": index, "file_name": f"rgb/{index:06d}.png", **size}, note["coco"])
        first += len(note["coco"])


def _pose(suffix: str, T: np.ndarray) -> dict[str, np.ndarray]:
    return {f"cam_R_{suffix}": T[:3, :3].ravel(), f"cam_t_{suffix}": T[:3, 3] * 1000}


def _gt_info(images: FrameImages, part: int) -> dict[str, Any]:
    label = images.frame.labels.objects[part]
    crop, window = images.whole_crop(part)
    stored_depth = depth_steps(images.frame.depth[window], FINE_DEPTH_STEP_MM)
    return {
        "bbox_obj": _bbox(label.box if label.visible_pixels else None),
        "bbox_visib": _bbox(label.visible_box),
        "px_count_all": np.count_nonzero(label.silhouette),
        "px_count_valid": np.count_nonzero(crop & (stored_depth > 0)),
        "px_count_visib": label.visible_pixels,
        "visib_fract": label.visibility,
    }


def _bbox(box: tuple[int, int, int, int] | None) -> list[int]:
    """BOP's x, y, width and height, where the sizes are one less than the pixels spanned."""
    if box is None:
        return [-1, -1, -1, -1]
    x0, y0, x1, y1 = box
    return [x0, y0, x1 - x0, y1 - y0]


def _model_info(model: Model) -> dict[str, Any]:
    least, size = model.vertices.min(axis=0) * 1000, np.ptp(model.vertices, axis=0) * 1000
    return {
        "name": model.name,
        "diameter": model.diameter * 1000,
        **{f"min_{axis}": value for axis, value in zip("xyz", least, strict=True)},
        **{f"size_{axis}": value for axis, value in zip("xyz", size, strict=True)},
        **models.describe_symmetries(model, 1000),
    }
