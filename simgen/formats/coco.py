"""COCO instance segmentation, and the pieces of it that BOP and YOLO share."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simgen.formats.files import to_json, video_name, write_text
from simgen.formats.images import FrameImages
from simgen.formats.writer import Labelling, Note
from simgen.frame import Video
from simgen.geometry import Crop

SPLITS = ("train", "val")
_GOLDEN = (math.sqrt(5) - 1) / 2

Picture = tuple[dict[str, Any], Sequence[str]]
"""An entry of `images`, and its annotations as `annotation` gives them."""


class CocoWriter:
    def __init__(self, root: Path, labelling: Labelling) -> None:
        self._root, self._labelling = root, labelling

    def write_frame(self, video: Video, images: FrameImages) -> Note:
        split = split_of(video.scene_number, self._labelling.validation_share)
        images.save_colour(self._root / split / f"{image_stem(video, images.frame.index)}.png")
        return [
            annotation(images, part, placed.obj_id, label.visible_box)
            for part, (placed, label) in enumerate(
                zip(video.parts, images.frame.labels.objects, strict=True)
            )
            if label.visible_box is not None
        ]

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        size = {"width": video.intrinsics.width, "height": video.intrinsics.height}
        return {
            "split": split_of(video.scene_number, self._labelling.validation_share),
            "pictures": [
                ({"file_name": f"{image_stem(video, index)}.png", **size}, annotations)
                for index, annotations in enumerate(frame_notes)
            ],
        }

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        for split in SPLITS:
            (self._root / split).mkdir(parents=True, exist_ok=True)
            path = self._root / "annotations" / f"instances_{split}.json"
            write_text(path, coco_file(_numbered(videos, split), self._labelling.names))


def split_of(scene_number: int, validation_share: float) -> str:
    """Scene 0 trains and scene 1 validates, whatever the number of scenes.

    Steps of the golden ratio keep any run of scenes close to the share, and fall into step with no
    cycle of layouts.
    """
    validates = scene_number > 0 and (scene_number - 1) * _GOLDEN % 1 < validation_share
    return SPLITS[validates]


def image_stem(video: Video, index: int) -> str:
    return f"{video_name(video)}_{index:06d}"


def annotation(images: FrameImages, part: int, obj_id: int, box: Sequence[int], **more: Any) -> str:
    """A part's visible mask and this inclusive box, as JSON that still lacks its two ids."""
    x0, y0, x1, y1 = box
    height, width = images.frame.depth.shape
    counts = run_lengths(images.visible_crop(part), height, width)
    return to_json(
        {
            "category_id": obj_id,
            "iscrowd": 0,
            "area": images.frame.labels.objects[part].visible_pixels,
            "bbox": [x0, y0, x1 - x0 + 1, y1 - y0 + 1],
            "segmentation": {"size": [height, width], "counts": counts},
            **more,
        }
    )


def run_lengths(crop: Crop, height: int, width: int) -> np.ndarray:
    """COCO's uncompressed RLE of the whole image: down the columns, background first."""
    mask, (rows, columns) = crop
    column, row = np.nonzero(np.diff(mask.T, axis=1, prepend=False, append=False))
    changes = (column + columns.start) * height + row + rows.start
    # A run that ends at the foot of a column and goes on at the top of the next is one run.
    changes, times = np.unique(changes, return_counts=True)
    changes = changes[(times == 1) & (changes < height * width)]
    return np.diff(changes, prepend=0, append=height * width)


def coco_file(pictures: Iterable[tuple[int, Picture]], names: Mapping[int, str]) -> Iterator[str]:
    """A COCO file, piece by piece. Each picture has its `id`, and comes with its first label's."""
    categories = [{"id": i, "name": names[i], "supercategory": "object"} for i in sorted(names)]
    yield '{"info": {"description": "Made with simgen"}, "licenses": [],\n'
    yield f'"categories": {to_json(categories)},\n"annotations": ['
    entries, comma = [], ""
    for first, (entry, annotations) in pictures:
        entries.append(to_json(entry))
        for number, text in enumerate(annotations, first):
            yield f'{comma}\n{{"id": {number}, "image_id": {entry["id"]}, {text[1:]}'
            comma = ","
    yield '\n],\n"images": [\n' + ",\n".join(entries) + "\n]}\n"


def _numbered(
    videos: Sequence[tuple[dict[str, Any], Note]], split: str
) -> Iterator[tuple[int, Picture]]:
    """Ids count through both splits in the run's order, so more scenes change none."""
    image_ids, first = itertools.count(1), 1
    for _, note in videos:
        for (entry, annotations), image_id in zip(note["pictures"], image_ids, strict=False):
            if note["split"] == split:
                yield first, ({"id": image_id, **entry}, annotations)
            first += len(annotations)
