"""A dataset's labels as columns, and which of them each protocol asks for."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simgen.errors import SimgenError
from simgen.formats.files import folder_name
from simgen.formats.readers.files import read_json, reading
from simgen.formats.readers.stored import StoredDataset, StoredFrame, StoredObject, StoredVideo

PROTOCOLS = {
    "tracking": "IMD's tracking: each object that the first frame shows, in every later frame.",
    "one-shot": "IMD's one-shot: each object that the first frame shows, in the video's second "
    "half.",
    "davis": "DAVIS: each object that the first frame shows, in all frames but the first and last.",
    "ycbm": "YCB-M: every visible object in every frame. Predictions and objects of a class are "
    "paired one to one, least ADD first.",
    "bop": "BOP19: every object that is at least 10% visible. Where an image has n of a class, "
    "the n predictions with the best scores count.",
}
DETECTION = ("ycbm", "bop")
_BOP_VISIBILITY = 0.1


def sequence_name(video: str, instance: int, name: str) -> str:
    """The folder for one object's predictions in one video, as under `imd/ycbineoat`."""
    return f"{video}_{instance:03d}_{folder_name(name)[:40]}"


def is_seen(label: StoredObject) -> bool:
    amount = label.visibility if label.visible_pixels is None else label.visible_pixels
    return amount is None or amount > 0


@dataclass(frozen=True, eq=False)
class Truth:
    """Arrays have one entry for each labelled object in each frame, in the dataset's order."""

    dataset: StoredDataset
    names: dict[int, str]
    """By `obj_id`."""
    T_object_stored: dict[int, np.ndarray]
    """By `obj_id`, where the dataset's own files use another frame than its models."""
    images: dict[tuple[str, int], int]
    """Each frame's place in the dataset, by its video's name and its number."""
    cameras: np.ndarray
    """For each of those places: width, fx, fy, cx and cy."""
    video: np.ndarray
    position: np.ndarray
    """The frame's place in its video."""
    frame: np.ndarray
    image: np.ndarray
    instance: np.ndarray
    obj_id: np.ndarray
    seen: np.ndarray
    visibility: np.ndarray
    T_camera_object: np.ndarray

    @cached_property
    def sequence(self) -> np.ndarray:
        """Numbers the object sequences from 0."""
        return np.unique(joined(self.video, self.instance), return_inverse=True)[1]

    @cached_property
    def startable(self) -> np.ndarray:
        """Whether its object shows in the first frame, so that a tracker can be started on it."""
        return np.isin(self.sequence, self.sequence[(self.position == 0) & self.seen])

    def sequence_name(self, label: int) -> str:
        video, name = self.dataset.videos[self.video[label]], self.names[self.obj_id[label]]
        return sequence_name(video.name, self.instance[label], name)

    def K(self, labels: np.ndarray) -> np.ndarray:
        """(N, 3, 3) camera matrices."""
        K = np.tile(np.eye(3), (len(labels), 1, 1))
        K[:, [0, 1, 0, 1], [0, 1, 2, 2]] = self.cameras[self.image[labels], 1:]
        return K


def joined(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """One sortable key for each pair of numbers below 2³¹."""
    return major.astype(np.int64) << 32 | minor.astype(np.int64) & 0xFFFFFFFF


def rank_in_group(groups: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """0 for each group's entry of most merit, 1 for the next, and so on. Ties keep their order."""
    order = np.lexsort((-merit, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def read_truth(dataset: StoredDataset) -> Truth:
    names, stored = {}, {}
    cameras: list[tuple[float, ...]] = []
    images: dict[tuple[str, int], int] = {}
    whole, visibility, poses = array("q"), array("d"), bytearray()
    for index, video in enumerate(dataset.videos):
        for position, frame in enumerate(video.frames):
            images[video.name, frame.number] = image = len(cameras)
            cameras.append(_camera(frame))
            for label in frame.objects:
                names[label.obj_id] = label.name
                if label.T_object_stored is not None:
                    stored[label.obj_id] = label.T_object_stored
                whole.extend((index, position, frame.number, image))
                whole.extend((label.instance, label.obj_id, is_seen(label)))
                visibility.append(1 if label.visibility is None else label.visibility)
                poses += label.T_camera_object.astype(float, copy=False).tobytes()
    if not names:
        raise SimgenError(
            f"{dataset.root} has no labelled objects to score against. Give a dataset with poses."
        )
    *columns, seen = np.array(whole).reshape(-1, 7).T
    columns += [seen > 0, np.array(visibility), np.frombuffer(poses).reshape(-1, 4, 4)]
    return Truth(dataset, names, stored, images, np.array(cameras), *columns)


def _camera(frame: StoredFrame) -> tuple[float, ...]:
    camera = frame.stated_intrinsics
    return (camera.width, camera.fx, camera.fy, camera.cx, camera.cy) if camera else (np.nan,) * 5


def scored_by_bop(videos: Sequence[StoredVideo]) -> tuple[StoredVideo, ...]:
    """The test split, or all where there is none."""
    return tuple(video for video in videos if _is_test(video)) or tuple(videos)


def _is_test(video: StoredVideo) -> bool:
    return (video.split or "").startswith("test")


def targets(truth: Truth, protocol: str) -> np.ndarray:
    """Which labels the protocol wants a prediction for, as a bool for each."""
    if protocol == "ycbm":
        return truth.seen.copy()
    if protocol == "bop":
        return _bop_targets(truth)
    length = np.array([len(video.frames) for video in truth.dataset.videos])[truth.video]
    first = np.maximum(length // 2, 1) if protocol == "one-shot" else 1
    last = length - (2 if protocol == "davis" else 1)
    return truth.startable & (truth.position >= first) & (truth.position <= last)


def _bop_targets(truth: Truth) -> np.ndarray:
    """Those of `test_targets_bop19.json` where there is one: BOP scores only some images."""
    groups = joined(truth.image, truth.obj_id)
    wanted = truth.visibility >= _BOP_VISIBILITY
    listings: dict = {}
    for index, video in enumerate(truth.dataset.videos):
        path = video.folder.parent.parent / "test_targets_bop19.json"
        if _is_test(video) and path.exists():
            listings.setdefault(path, []).append(index)
    for path, indices in listings.items():
        scenes = {truth.dataset.videos[i].scene_id: truth.dataset.videos[i].name for i in indices}
        counts = {}
        with reading(path):
            for entry in read_json(path):
                image = truth.images.get((scenes.get(entry["scene_id"], ""), entry["im_id"]))
                if image is not None:
                    counts[image << 32 | entry["obj_id"]] = int(entry["inst_count"])
        own = np.isin(truth.video, indices)
        allowed = np.array([counts.get(group, 0) for group in groups[own].tolist()])
        wanted[own] = rank_in_group(groups[own], truth.visibility[own]) < allowed
    return wanted
