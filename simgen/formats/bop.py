"""The BOP scenewise format: one dataset a camera, one scene a video, lengths in millimetres."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from simgen.assets.model import Model
from simgen.formats import models
from simgen.formats.files import SharedFiles, describe_video, folder_name, to_json, write_json
from simgen.formats.images import FINE_DEPTH_STEP_MM, FrameImages, depth_steps
from simgen.frame import Video
from simgen.geometry import invert

_TABLES = ("scene_camera", "scene_gt", "scene_gt_info")


class BopWriter:
    def __init__(self, root: Path, objects: Mapping[int, Model]) -> None:
        self._root, self._objects = root, objects
        self._meshes = SharedFiles()
        self._cameras: set[str] = set()

    def video(self, video: Video) -> "_BopScene":
        folder = self._root / folder_name(video.camera)
        if video.camera not in self._cameras:
            self._cameras.add(video.camera)
            self._write_models(folder / "models")
            camera = dataclasses.asdict(video.intrinsics) | {"depth_scale": FINE_DEPTH_STEP_MM}
            write_json(folder / "camera.json", camera)
        return _BopScene(folder / "test" / f"{video.number:06d}", video)

    def close(self) -> None:
        """Nothing in BOP spans the scenes."""

    def _write_models(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        info = {}
        for obj_id, model in sorted(self._objects.items()):
            path = folder / f"{models.model_stem(obj_id)}.ply"
            self._meshes.save(obj_id, path, partial(models.ply_in_millimetres, model))
            info[obj_id] = _model_info(model)
        write_json(folder / "models_info.json", info)


class _BopScene:
    def __init__(self, folder: Path, video: Video) -> None:
        self._folder, self._video = folder, video
        # Each frame's entries wait on disk until they can be put in order, so memory stays flat.
        self._spool = folder / ".entries"
        for name in ("rgb", "depth", "mask", "mask_visib", self._spool.name):
            (folder / name).mkdir(parents=True)

    def write(self, images: FrameImages) -> None:
        frame, folder = images.frame, self._folder
        stem = f"{frame.index:06d}"
        images.save_colour(folder / f"rgb/{stem}.png")
        images.save_depth(folder / f"depth/{stem}.png", FINE_DEPTH_STEP_MM)
        poses, infos = [], []
        for part, placed in enumerate(self._video.parts):
            images.save_whole_mask(folder / f"mask/{stem}_{part:06d}.png", part)
            images.save_visible_mask(folder / f"mask_visib/{stem}_{part:06d}.png", part)
            pose = _pose("m2c", frame.labels.objects[part].T_camera_object)
            poses.append({"obj_id": placed.obj_id, **pose})
            infos.append(_gt_info(images, part))
        camera = {
            "cam_K": self._video.intrinsics.matrix.ravel(),
            "depth_scale": FINE_DEPTH_STEP_MM,
            **_pose("w2c", invert(frame.T_world_camera)),
        }
        for table, entry in zip(_TABLES, (camera, poses, infos), strict=True):
            (self._spool / f"{table}_{frame.index}").write_text(to_json(entry))

    def close(self) -> None:
        for table in _TABLES:
            with (self._folder / f"{table}.json").open("w") as file:
                for index in range(self._video.frame_count):
                    entry = self._spool / f"{table}_{index}"
                    file.write(f'{"," if index else "{"}\n "{index}": {entry.read_text()}')
                    entry.unlink()
                file.write("\n}\n")
        self._spool.rmdir()
        write_json(self._folder / "scene_video.json", describe_video(self._video))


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
