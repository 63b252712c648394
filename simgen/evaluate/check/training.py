"""Whether COCO and YOLO hold every frame, with the masks that the other formats have."""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.seen import Decoded, Patch, Seen
from simgen.formats import coco
from simgen.formats.readers.files import finite, reading
from simgen.formats.readers.stored import StoredObject
from simgen.settings_file import parse_yaml


class _Runs(NamedTuple):
    """Stands for a mask's run lengths, which would fill the memory."""

    pixels: int
    area: int
    checksum: int


def _runs(counts: Any) -> _Runs:
    lengths = np.array(counts, np.int64)
    return _Runs(int(lengths.sum()), int(lengths[1::2].sum()), zlib.crc32(lengths.data))


def _shown(seen: Seen) -> list[tuple[StoredObject, Patch]]:
    return [(each, mask) for each, mask in seen.visible.items() if mask.count]


class CocoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path):
            content = json.loads(
                path.read_bytes(), object_hook=lambda o: _runs(o["counts"]) if "counts" in o else o
            )
            self.shapes = {i["file_name"]: (i["height"], i["width"]) for i in content["images"]}
            names = {image["id"]: image["file_name"] for image in content["images"]}
            categories = {category["id"] for category in content["categories"]}
            self._labels: dict[str, list[tuple[int, int, _Runs]]] = defaultdict(list)
            for entry in content["annotations"]:
                if entry["image_id"] not in names or entry["category_id"] not in categories:
                    raise ValueError(f"annotation {entry['id']} has no image or no category")
                label = entry["category_id"], entry["area"], _Runs(*entry["segmentation"])
                self._labels[names[entry["image_id"]]].append(label)
            if len({entry["id"] for entry in content["annotations"]}) < len(content["annotations"]):
                raise ValueError("two annotations have one id")

    def check(self, file_name: str, scope: Scope, reference: Seen | None) -> None:
        if file_name not in self.shapes:
            scope.fault("file", f"{self.path} lacks the frame.")
            return
        height, width = self.shapes[file_name]
        labels = self._labels[file_name]
        if any(runs[:2] != (height * width, area) for _, area, runs in labels):
            scope.fault("mask", f"a mask in {self.path} differs from its stated area or size.")
        elif reference and len(reference.visible) == len(reference.frame.objects):
            expected = [
                (
                    each.obj_id,
                    mask.count,
                    _runs(coco.run_lengths((mask.pixels, mask.window), height, width)),
                )
                for each, mask in _shown(reference)
            ]
            if sorted(labels) != sorted(expected):
                scope.fault("mask", f"the masks in {self.path} differ from the frame's own.")


def _check_picture(
    path: Path, shape: tuple[int, int] | None, scope: Scope, decoded: Decoded, twin: Seen | None
) -> None:
    colour = decoded.colour(path, shape)
    if twin and twin.colour is not None and not same_image(colour, twin.colour):
        scope.fault("file", f"{path} differs from {twin.frame.colour_file}.")


def same_image(one: np.ndarray, other: np.ndarray) -> bool:
    return one is other or np.array_equal(one, other)


class CocoFormat:
    def __init__(self, root: Path, manifest: Mapping[str, Any]) -> None:
        self._root = root
        self._files = {
            split: CocoFile(root / f"annotations/instances_{split}.json") for split in coco.SPLITS
        }

    def check(self, stem: str, scope: Scope, decoded: Decoded, reference: Seen | None) -> None:
        name = f"{stem}.png"
        splits = [split for split, file in self._files.items() if name in file.shapes]
        if len(splits) != 1:
            scope.fault("file", f"{len(splits)} of the splits in {self._root} list the frame.")
            return
        file = self._files[splits[0]]
        file.check(name, scope, reference)
        _check_picture(self._root / splits[0] / name, file.shapes[name], scope, decoded, reference)


class YoloFormat:
    def __init__(self, root: Path, manifest: Mapping[str, Any]) -> None:
        self._root, path = root, root / "data.yaml"
        with reading(path):
            path.stat()
            self._names = dict(parse_yaml(path)["names"])
            if lacking := {each["name"] for each in manifest["objects"]} - {*self._names.values()}:
                raise ValueError(f"it lacks {min(lacking)}")

    def check(self, stem: str, scope: Scope, decoded: Decoded, reference: Seen | None) -> None:
        pairs = [
            (self._root / f"images/{split}/{stem}.png", self._root / f"labels/{split}/{stem}.txt")
            for split in coco.SPLITS
        ]
        picture, path = next((p for p in pairs if any(map(Path.exists, p))), pairs[0])
        with scope.guard():
            shape = reference.shape if reference else None
            _check_picture(picture, shape, scope, decoded, reference)
        with reading(path):
            text = path.read_text()
            rows = [line.split() for line in text.splitlines()]
            names = [self._names[int(row[0])] for row in rows]
            outlines = [finite(row[1:], -1, 2) for row in rows]
            if text[-1:] not in ("", "\n") or any(len(outline) < 3 for outline in outlines):
                raise ValueError("it is cut short")
            if any(np.abs(outline - 0.5).max() > 0.5 for outline in outlines):
                raise ValueError("an outline leaves the image")
        if reference is None or reference.shape is None:
            return
        shown, size = _shown(reference), reference.shape[::-1] * 2
        boxes = [np.hstack([o.min(axis=0), o.max(axis=0)]) * size - 0.5 for o in outlines]
        if names != [each.name for each, _ in shown] or any(
            np.abs(box - np.array(mask.box)).max() > 0.5
            for box, (_, mask) in zip(boxes, shown, strict=True)
        ):
            scope.fault("mask", f"the outlines in {path} differ from the frame's masks.")


FORMATS: dict[str, type[CocoFormat] | type[YoloFormat]] = {"coco": CocoFormat, "yolo": YoloFormat}
