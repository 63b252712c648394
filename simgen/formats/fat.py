"""The Falling Things format, laid out and labelled as YCB-M is. Lengths are in centimetres."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simgen.assets import ycb
from simgen.errors import SimgenError
from simgen.formats import fat_objects, models, png
from simgen.formats.files import describe_video, folder_name, to_json, write_json, write_text
from simgen.formats.images import FINE_DEPTH_STEP_MM, FrameImages, depth_steps
from simgen.formats.writer import Labelling, Note
from simgen.frame import Video
from simgen.geometry import Crop, Intrinsics, invert
from simgen.storage import write_atomically

DEPTH_GATE = 0.04
"""YCB-M drops a pixel's label where the sensed depth is this far from the model's, or further."""
_PATH_FOLDERS = {"ur5_snapshots": "snapshots", "ur5_trajectory": "trajectory"}
# YCB-M's 21 classes are 12 grey levels apart, and its scenes have 8 objects at most.
_YCB_CLASSES, _YCB_STEP, _NAMED_OBJECTS = 21, 12, 8
_MOST_CLASSES = 255


def check_classes(video: Video) -> None:
    """Refuse a scene that FAT cannot label."""
    if (count := len({part.obj_id for part in video.parts})) > _MOST_CLASSES:
        raise SimgenError(
            f"scene {video.scene} has {count} different objects, and FAT's 8-bit "
            f"segmentation holds {_MOST_CLASSES}. Put fewer in a scene, or use --format bop."
        )


class FatWriter:
    def __init__(self, root: Path, labelling: Labelling) -> None:
        self._root, self._labelling = root, labelling
        self._classes = class_names(labelling.names)
        self._last_id = max(labelling.names)

    def write_frame(self, video: Video, images: FrameImages) -> Note:
        frame, greys = images.frame, self._segmentation_ids(video)
        stem = self._folder(video) / f"{frame.index:06d}"
        has_copies = len({part.obj_id for part in video.parts}) < len(video.parts)
        classes, objects = np.zeros(frame.depth.shape, np.uint8), []
        instances = np.zeros(frame.depth.shape, np.uint16)
        for part, placed in enumerate(video.parts):
            mask, window = self._labelled_crop(images, part)
            entry = self._describe_object(video, images, part, int(np.count_nonzero(mask)))
            if entry is not None:
                classes[window][mask] = greys[placed.obj_id]
                if has_copies:
                    instances[window][mask] = entry["instance_id"] = part + 1
                objects.append(dict(sorted(entry.items())))
        images.save_jpeg(stem.with_suffix(".jpg"))
        images.save_colour(stem.with_suffix(".png"))  # DOPE's training looks for no other kind
        images.save_depth(stem.with_suffix(".depth.png"), FINE_DEPTH_STEP_MM)
        write_atomically(stem.with_suffix(".seg.png"), png.encode(classes))
        if has_copies:
            write_atomically(stem.with_suffix(".is.png"), png.encode(instances))
        T_camera_world = invert(frame.T_world_camera)
        camera = {
            "location_worldframe": T_camera_world[:3, 3] * 100,
            "quaternion_xyzw_worldframe": fat_objects.quaternion_xyzw(T_camera_world),
        }
        record = to_json({"camera_data": camera, "objects": objects})
        write_text(stem.with_suffix(".json"), record + "\n")

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        folder, greys = self._folder(video), self._segmentation_ids(video)
        exported = [self._export(obj_id, grey) for obj_id, grey in greys.items()]
        write_json(
            folder / "_object_settings.json",
            {
                "exported_object_classes": [entry["class"] for entry in exported],
                "exported_objects": exported,
            },
        )
        settings = _camera_settings(video.camera, video.intrinsics)
        write_json(folder / "_camera_settings.json", {"camera_settings": [settings]})
        parts = [
            {
                "obj_id": part.obj_id,
                "name": part.model.name,
                "class": self._classes[part.obj_id],
                "T_world_object": part.T_world_object,
            }
            for part in video.parts
        ]
        own = {"fat_depth_gate": self._labelling.fat_depth_gate, "parts": parts}
        write_json(folder / "_video.json", describe_video(video) | own)
        return list(greys)

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        """Every class that a settings file lists gets its mesh, where nvdu looks for it."""
        descriptions, listed, described = [], set(), []
        for video, obj_ids in videos:
            descriptions.append(video)
            listed.update(obj_ids)
        unseen = sorted(listed.difference(*(video["obj_ids"] for video in descriptions)))
        descriptions.append({"obj_ids": unseen, "textured_obj_ids": unseen})
        for obj_id, model in models.as_shown(descriptions, self._labelling.models):
            name = self._classes[obj_id]
            path = self._root / "models" / name / "google_16k" / "textured.obj"
            models.write_obj(path, model, fat_objects.T_mesh_model(model))
            own = {"class": name, "T_aligned_model": fat_objects.T_aligned_model(model)}
            described.append(
                models.describe(obj_id, model) | own | models.describe_symmetries(model, 1)
            )
        write_json(self._root / "models" / "models.json", described)

    def _folder(self, video: Video) -> Path:
        path = _PATH_FOLDERS.get(video.trajectory, folder_name(video.trajectory))
        return self._root / folder_name(video.camera) / scene_name(video) / path

    def _segmentation_ids(self, video: Video) -> dict[int, int]:
        """The grey level of each class that the video's settings list, by `obj_id`."""
        if self._last_id <= _YCB_CLASSES:
            return {obj_id: _YCB_STEP * obj_id for obj_id in self._classes}
        present = sorted({part.obj_id for part in video.parts})
        if self._last_id <= _MOST_CLASSES:
            return {obj_id: obj_id for obj_id in present}
        check_classes(video)
        return {obj_id: grey for grey, obj_id in enumerate(present, 1)}

    def _export(self, obj_id: int, grey: int) -> dict[str, Any]:
        model = self._labelling.models[obj_id]
        return {
            "class": self._classes[obj_id],
            "segmentation_class_id": grey,
            "fixed_model_transform": fat_objects.fixed_model_transform(model),
            "cuboid_dimensions": fat_objects.cuboid_cm(model),
        }

    def _labelled_crop(self, images: FrameImages, part: int) -> Crop:
        mask, window = images.visible_crop(part)
        if self._labelling.fat_depth_gate:
            frame = images.frame
            stored = depth_steps(frame.depth[window], FINE_DEPTH_STEP_MM)
            gap = np.abs(stored * (FINE_DEPTH_STEP_MM / 1000) - frame.labels.depth[window])
            mask = mask & ((stored == 0) | (gap < DEPTH_GATE))
        return mask, window

    def _describe_object(
        self, video: Video, images: FrameImages, part: int, labelled_pixels: int
    ) -> dict[str, Any] | None:
        """The part's entry, unless its visibility is 0."""
        if labelled_pixels == 0:
            return None
        placed, label, camera = (
            video.parts[part],
            images.frame.labels.objects[part],
            video.intrinsics,
        )
        pose = label.T_camera_object @ invert(fat_objects.T_aligned_model(placed.model))
        entry = fat_objects.pose_fields(pose, fat_objects.cuboid_cm(placed.model), camera)
        alone = np.count_nonzero(images.whole_crop(part)[0])
        if entry["cuboid"][:, 2].min() > 0:
            share = fat_objects.share_in_image(
                entry["projected_cuboid"], camera.width, camera.height
            )
        else:  # a corner behind the camera projects to the wrong side, so the silhouette stands in
            share = alone / np.count_nonzero(label.silhouette)
        if share == 0:
            return None
        x0, y0, x1, y1 = images.whole_box(part)
        return entry | {
            "bounding_box": {"bottom_right": [y1, x1], "top_left": [y0, x0]},
            "class": self._classes[placed.obj_id],
            "visibility": labelled_pixels / alone * share,
        }


def class_names(names: Mapping[int, str]) -> dict[int, str]:
    """Names that can be folders, and differ even in lower case, which is how DOPE compares them."""
    plain = {obj_id: folder_name(names[obj_id]) for obj_id in sorted(names)}
    uses = Counter(name.lower() for name in plain.values())
    classes = {}
    for obj_id, name in plain.items():
        # nvdu cuts `_16k` off a class to find its mesh.
        while uses[name.lower()] > (name == plain[obj_id]) or name.endswith("_16k") or name == "_":
            name = f"{name}_{obj_id}"
        uses[name.lower()] += name != plain[obj_id]
        classes[obj_id] = name
    return classes


def scene_name(video: Video) -> str:
    """YCB-M's list of object numbers, and then the scene's own: `003_004_p007-000012`."""
    kinds = {part.obj_id: part.model.ycb_id for part in video.parts}
    numbers = sorted(
        f"p{obj_id:03d}" if ycb_id is None else ycb.by_id(ycb_id).name[:3]
        for obj_id, ycb_id in kinds.items()
    )
    if len(numbers) > _NAMED_OBJECTS:
        numbers[_NAMED_OBJECTS:] = ["etc"]
    return f"{'_'.join(numbers)}-{video.scene_number:06d}"


def _camera_settings(name: str, camera: Intrinsics) -> dict[str, Any]:
    return {
        "name": name,
        "horizontal_fov": np.degrees(2 * np.arctan(camera.width / 2 / camera.fx)),
        "intrinsic_settings": {
            "resX": camera.width,
            "resY": camera.height,
            **{key: getattr(camera, key) for key in ("fx", "fy", "cx", "cy")},
            "s": 0,
        },
        "captured_image_size": {"width": camera.width, "height": camera.height},
    }
