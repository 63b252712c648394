"""A FAT frame states each pose several times over. These must agree with each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.seen import Seen, called
from simgen.formats import fat_objects
from simgen.formats.readers.fat import stored_pose
from simgen.formats.readers.files import finite, read_json, reading
from simgen.formats.readers.stored import StoredObject, StoredVideo

# NDDS rounds to four decimals.
_MEASURED_CM, _MEASURED_TURN = 0.05, 0.005
RULE = (
    f"FAT's matrix must repeat the location within {10 * _MEASURED_CM:g} mm, and its cuboid the "
    f"rotation within {np.degrees(_MEASURED_TURN):.1f}°."
)


def _label_file(seen: Seen) -> Path:
    return seen.frame.colour_file.with_suffix(".json")


def check_measured(seen: Seen) -> None:
    seen.scope.applied(RULE)
    with seen.scope.guard(), reading(_label_file(seen)):
        for entry in read_json(_label_file(seen))["objects"]:
            pose = stored_pose(entry)
            for key in entry.keys() & {"pose_transform", "pose_transform_permuted"}:
                if np.abs(finite(entry[key], 4, 4)[3, :3] - 100 * pose[:3, 3]).max() > _MEASURED_CM:
                    seen.scope.fault(
                        "pose", f"{key} of {entry['class']} differs from its location."
                    )
            if "cuboid" in entry:
                corners = finite(entry["cuboid"], 8, 3)
                edges = np.abs((corners[[1, 3, 4]] - corners[0]) @ pose[:3, :3])
                across, along = np.sort(edges, axis=1)[:, 1:].T
                if (across > _MEASURED_TURN * along + _MEASURED_CM).any():
                    seen.scope.fault(
                        "pose", f"the cuboid of {entry['class']} is turned off its pose."
                    )


class VideoFiles:
    def __init__(self, video: StoredVideo, scope: Scope) -> None:
        path = video.folder / "_object_settings.json"
        with reading(path):
            entries = read_json(path)["exported_objects"]
            self._cuboids = {e["class"]: finite(e["cuboid_dimensions"], 3) for e in entries}
        with reading(video.folder / "_video.json"):
            self._classes = [part["class"] for part in video.description["parts"]]
        read_json(video.folder / "_camera_settings.json")

    def check(self, seen: Seen) -> None:
        scope, path = seen.scope, _label_file(seen)
        with scope.guard():
            seen.decoded.colour(path.with_suffix(".jpg"), seen.shape)
        with scope.guard(), reading(path):
            entries = read_json(path)["objects"]
            entries.sort(key=lambda e: e.get("instance_id") or self._classes.index(e["class"]) + 1)
            for each, entry in zip(seen.frame.objects, entries, strict=True):
                self._check_entry(seen, each, entry)
        with scope.guard():
            self._check_classes(seen, path.with_suffix(".seg.png"))

    def _check_entry(self, seen: Seen, each: StoredObject, entry: Mapping[str, Any]) -> None:
        camera = seen.frame.intrinsics
        fields = fat_objects.pose_fields(stored_pose(entry), self._cuboids[entry["class"]], camera)
        del fields["quaternion_xyzw"]  # of either sign
        if wrong := [k for k, v in fields.items() if not np.allclose(entry[k], v, atol=1e-4)]:
            message = f"the pose of {called(each)} differs from its {', '.join(wrong)}."
            seen.scope.fault("pose", message)
        alone, mask = seen.alone.get(each), seen.visible.get(each)
        if mask and not mask.count:
            seen.scope.fault("mask", f"{called(each)} is labelled as visible, but has no mask.")
        elif alone and mask and fields["cuboid"][:, 2].min() > 0:
            corners = fields["projected_cuboid"]
            share = fat_objects.share_in_image(corners, camera.width, camera.height)
            # The silhouette's size by the label, which may differ by a ray that grazes an edge.
            stated = mask.count * share / entry["visibility"]
            if abs(stated - alone.count) > 1.01 + 1e-4 * alone.count:
                seen.scope.fault(
                    "mask",
                    f"the visibility of {called(each)} is {entry['visibility']:.4f}, and its mask "
                    f"and model give {mask.count * share / max(alone.count, 1):.4f}.",
                )
        box = entry["bounding_box"]
        stated_box = (*box["top_left"][::-1], *box["bottom_right"][::-1])
        if alone and alone.box and np.abs(np.subtract(stated_box, alone.box)).max() > 1:
            seen.scope.fault("pose", f"the bounding_box of {called(each)} is not its model's.")

    def _check_classes(self, seen: Seen, path: Path) -> None:
        """The class image is the objects' masks, and nothing else."""
        classes = seen.decoded.labels(path, seen.shape)
        counts = dict.fromkeys(classes, 0)
        for each in seen.frame.objects:
            if each not in seen.visible or each.class_mask is None:
                return
            mask, value = seen.visible[each], each.class_mask.value
            if value in classes and classes[value].on(mask.window)[mask.pixels].all():
                counts[value] += mask.count
            elif mask.count:
                counts[value] = -1
        if counts != {value: patch.count for value, patch in classes.items()}:
            seen.scope.fault("mask", f"{path} differs from the objects that the frame lists.")
