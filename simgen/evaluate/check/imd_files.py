"""What the `imd` format holds beside a frame: the trackers' and the segmenters' copies."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from simgen.assets.bop_models import model_stem
from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.model_files import require
from simgen.evaluate.check.seen import EMPTY, Seen, called
from simgen.formats.readers.files import DepthFile, MaskFile, finite, inside, reading
from simgen.formats.readers.stored import StoredDataset, StoredVideo

# Half a millimetre, and half of the finer step.
_ROUNDING = 5.6e-4


def _matrix(path: Path, size: int) -> np.ndarray:
    with reading(path):
        return finite(path.read_text().split(), size, size)


def check_dataset(dataset: StoredDataset, scope: Scope) -> None:
    listing = dataset.root / "davis/ImageSets/2017/val.txt"
    with scope.guard(), reading(listing):
        listed = set(listing.read_text().split())
        for video in dataset.videos:
            for part in video.description["parts"]:
                if part["davis_sequence"] and part["davis_sequence"] not in listed:
                    raise ValueError(f"it lacks {part['davis_sequence']}")
    for kind in ("JPEGImages", "Annotations"):
        for link in (f"davis/{kind}/Full-Resolution", f"davis_flat/{kind}"):
            with scope.guard():
                require(dataset.root / link, dataset.root / "davis" / kind / "480p")


class VideoFiles:
    def __init__(self, video: StoredVideo, scope: Scope) -> None:
        self._folder, root = video.folder, video.folder.parent.parent
        self._davis: dict[Path, dict[int, int]] = defaultdict(dict)
        with reading(video.folder / "video.json"):
            parts, self._raw = video.description["parts"], video.description["raw"]
            self._sequences = [root / "ycbineoat" / part["ycbineoat_sequence"] for part in parts]
            K = [video.description["intrinsics"][key] for key in ("fx", "cx", "fy", "cy")]
            for instance, part in enumerate(parts):
                if part["davis_sequence"]:
                    folder = inside(root / "davis/Annotations/480p", part["davis_sequence"])
                    self._davis[folder][part["davis_index"]] = instance
        for part, sequence in zip(parts, self._sequences, strict=True):
            with scope.guard():
                for name in ("rgb", "depth"):
                    require(sequence / name, video.folder / name)
                require(sequence / "mesh.obj", root / f"models/{model_stem(part['obj_id'])}.obj")
                if not np.allclose(_matrix(sequence / "cam_K.txt", 3).flat[[0, 2, 4, 5]], K):
                    scope.fault("file", f"{sequence / 'cam_K.txt'} differs from video.json.")
        for folder in self._davis:
            with scope.guard():
                require(root / "davis/JPEGImages/480p" / folder.name, video.folder / "jpeg")

    def check(self, seen: Seen) -> None:
        scope, stem = seen.scope, f"{seen.frame.number:06d}"
        with scope.guard():
            seen.decoded.colour(self._folder / f"jpeg/{stem}.jpg", seen.shape)
        for eye, about in self._raw.items():
            with scope.guard(), reading(self._folder / "video.json"):
                shape = about["intrinsics"]["height"], about["intrinsics"]["width"]
                seen.decoded.pixels(inside(self._folder, f"raw/{eye}/{stem}.png"), shape)
        with scope.guard():
            path = self._folder / f"depth/{stem}.png"
            coarse = seen.decoded.depth(DepthFile(path, 1e-3), seen.shape)
            if seen.depth is not None:
                # The finer image ends at 6.55 m.
                held = (seen.depth > 0) | (coarse < 6.55)
                if (held & (np.abs(coarse - seen.depth) > _ROUNDING)).any():
                    scope.fault("depth", f"{path} differs from its twin in depth_fine.")
        with scope.guard():
            path = self._folder / f"instances/{stem}.png"
            if max(seen.decoded.labels(path, seen.shape), default=0) > len(self._sequences):
                scope.fault("mask", f"{path} shows an object that the video does not have.")
        self._check_sequences(seen, stem)
        self._check_davis(seen, stem)

    def _check_sequences(self, seen: Seen, stem: str) -> None:
        for each, sequence in zip(seen.frame.objects, self._sequences, strict=True):
            with seen.scope.guard():
                path = sequence / f"masks/{stem}.png"
                mask = seen.decoded.mask(MaskFile(path), seen.shape)
                if not mask.same_as(seen.visible.get(each, mask)):
                    seen.scope.fault("mask", f"{path} differs from {called(each)} in instances/.")
            with seen.scope.guard():
                path = sequence / f"annotated_poses/{stem}.txt"
                if np.abs(_matrix(path, 4) - each.T_camera_object).max() > 1e-6:
                    seen.scope.fault("pose", f"{path} differs from {called(each)} in frames/.")

    def _check_davis(self, seen: Seen, stem: str) -> None:
        visible = {each.instance: mask for each, mask in seen.visible.items()}
        for folder, instances in self._davis.items():
            with seen.scope.guard():
                path = folder / f"{stem}.png"
                labels = seen.decoded.labels(path, seen.shape)
                if not labels.keys() <= instances.keys() or not all(
                    labels.get(index, EMPTY).same_as(visible[instance])
                    for index, instance in instances.items()
                    if instance in visible
                ):
                    seen.scope.fault("mask", f"{path} differs from the frame in instances/.")
