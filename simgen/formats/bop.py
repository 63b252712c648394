"""The BOP scenewise format: one dataset a camera, one scene a video, lengths in millimetres."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from simgen.assets.model import Model
from simgen.formats import models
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
        return dict(zip(_TABLES, (camera, poses, infos), strict=True))

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        folder = self._folder(video)
        for table in _TABLES:
            rows = (f' "{i}": {to_json(note[table])}' for i, note in enumerate(frame_notes))
            write_text(folder / f"{table}.json", "{\n" + ",\n".join(rows) + "\n}\n")
        write_json(folder / "scene_video.json", describe_video(video))
        return dataclasses.asdict(video.intrinsics) | {"depth_scale": FINE_DEPTH_STEP_MM}

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        cameras = {video["camera"]: camera for video, camera in videos}
        used = sorted({obj_id for video, _ in videos for obj_id in video["obj_ids"]})
        meshes = SharedFiles()
        for name, camera in cameras.items():
            folder, info = self._root / folder_name(name), {}
            write_json(folder / "camera.json", camera)
            for obj_id in used:
                model = self._labelling.models[obj_id]
                path = folder / "models" / f"{models.model_stem(obj_id)}.ply"
                meshes.save(obj_id, path, partial(models.ply_in_millimetres, model))
                info[obj_id] = _model_info(model)
            write_json(folder / "models" / "models_info.json", info)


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


def _model_info(model: Model) -> dict[str, float]:
    least, size = model.vertices.min(axis=0) * 1000, np.ptp(model.vertices, axis=0) * 1000
    return {
        "diameter": model.diameter * 1000,
        **{f"min_{axis}": value for axis, value in zip("xyz", least, strict=True)},
        **{f"size_{axis}": value for axis, value in zip("xyz", size, strict=True)},
    }
