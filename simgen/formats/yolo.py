"""YOLO instance segmentation, as Ultralytics reads it: one polygon for each visible part."""

import io
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from scipy.spatial import KDTree

from simgen.formats.coco import SPLITS, image_stem, split_of
from simgen.formats.files import write_text
from simgen.formats.images import FrameImages
from simgen.formats.writer import Labelling, Note
from simgen.frame import Video
from simgen.geometry import Crop

_log = logging.getLogger(__name__)
_NO_VALIDATION = (
    "no scene is set aside for validation, so YOLO's `val` names the training images and its "
    "scores will flatter. Render two scenes or more, with validation_share above 0."
)


class YoloWriter:
    def __init__(self, root: Path, labelling: Labelling) -> None:
        self._root, self._labelling = root, labelling
        self._classes = {obj_id: index for index, obj_id in enumerate(sorted(labelling.names))}

    def _split(self, video: Video) -> str:
        return split_of(video.scene_number, self._labelling.validation_share)

    def write_frame(self, video: Video, images: FrameImages) -> Note:
        name = f"{self._split(video)}/{image_stem(video, images.frame.index)}"
        images.save_colour(self._root / f"images/{name}.png")
        size, lines = (video.intrinsics.width, video.intrinsics.height), []
        for part, placed in enumerate(video.parts):
            if images.frame.labels.objects[part].visible_pixels:
                shares = (polygon(images.visible_crop(part)) / size).ravel().tolist()
                numbers = " %.5f" * len(shares) % tuple(shares)
                lines.append(f"{self._classes[placed.obj_id]}{numbers}\n")
        write_text(self._root / f"labels/{name}.txt", "".join(lines))

    def finish_video(self, video: Video, frame_notes: Sequence[Note]) -> Note:
        return self._split(video)

    def finish(self, videos: Sequence[tuple[dict[str, Any], Note]]) -> None:
        train, val = SPLITS
        text = io.StringIO()
        if all(split == train for _, split in videos):
            _log.warning(f"Warning: {_NO_VALIDATION}")
            text.write(f"# Note: {_NO_VALIDATION}\n")
            val = train
        # Quoted, or PyYAML would read a part called `no` or `1_000` as something else.
        names = {
            index: DoubleQuotedScalarString(self._labelling.names[obj_id])
            for obj_id, index in self._classes.items()
        }
        # Without a `path`, Ultralytics looks beside this file.
        YAML().dump({"train": f"images/{train}", "val": f"images/{val}", "names": names}, text)
        write_text(self._root / "data.yaml", text.getvalue())


def polygon(crop: Crop) -> np.ndarray:
    """(N, 2) x and y of one outline round a mask that is not empty, from the image's corner.

    It runs through the centres of the mask's edge pixels, which Ultralytics fills inclusively, and
    goes out and back along the shortest line to each hole and each further piece.
    """
    mask, (rows, columns) = crop
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points = _bridged([contour[:, 0] for contour in contours])
    steps = np.diff(points, axis=0, append=points[:1])
    corners = points[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
    if len(corners) < 3:  # a dot or a line, which is given a width within its pixels
        ends = corners if len(corners) else points
        corners = ends[[0, 0, -1]] + np.array([(-0.25, -0.25), (0.25, -0.25), (0.25, 0.25)])
    return corners + np.array([columns.start, rows.start]) + 0.5


def _bridged(contours: list[np.ndarray]) -> np.ndarray:
    """Join closed contours along their minimum spanning tree, by Prim's method."""
    if len(contours) == 1:
        return contours[0]
    points, sizes = np.concatenate(contours), [len(contour) for contour in contours]
    owner, starts = np.repeat(range(len(contours)), sizes), np.cumsum([0, *sizes])
    gap, nearest = np.full(len(points), np.inf), np.zeros(len(points), int)
    waiting, newest = np.ones(len(points), bool), int(np.argmax(sizes))
    outline = np.arange(starts[newest], starts[newest + 1])
    for _ in contours[1:]:
        own = slice(starts[newest], starts[newest + 1])
        waiting[own], gap[own] = False, np.inf
        # Only a point that is nearer to the new contour's box than its own contour is to the
        # outline can shorten a bridge.
        to_box = np.maximum(points[own].min(axis=0) - points, points - points[own].max(axis=0))
        best = np.minimum.reduceat(gap, starts[:-1])[owner]
        asked = np.flatnonzero(waiting & (np.maximum(to_box[:, 0], to_box[:, 1]) < best))
        distance, index = KDTree(points[own]).query(points[asked])
        closer = distance < gap[asked]
        gap[asked[closer]], nearest[asked[closer]] = distance[closer], index[closer] + own.start
        entry = int(gap.argmin())
        newest = owner[entry]
        loop = np.r_[entry : starts[newest + 1], starts[newest] : entry + 1]
        at = int((outline == nearest[entry]).argmax())
        outline = np.concatenate([outline[: at + 1], loop, outline[at:]])
    joined = points[outline]
    return joined[(joined != np.roll(joined, 1, axis=0)).any(axis=1)]
