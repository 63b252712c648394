"""Reads a capture without poses: colour and depth images whose names match."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from simgen.errors import SimgenError
from simgen.formats.readers.files import (
    IMAGE_SUFFIXES,
    DepthFile,
    finite,
    image_size,
    names_in,
    reading,
)
from simgen.formats.readers.meshes import Models
from simgen.formats.readers.stored import StoredDataset, StoredFrame, StoredVideo, VideoFrames
from simgen.geometry import Intrinsics

Pair = tuple[Path, Path]
"""Colour and depth."""

_KINDS = {"color": "colour", "colour": "colour", "rgb": "colour", "depth": "depth"}
# Of several files with one name, the first of these is the least likely to be a mere picture.
_SUFFIXES = (".npy", *IMAGE_SUFFIXES)


def find_pairs(folder: Path) -> tuple[list[Pair], list[Path]]:
    """The pairs in a folder or in its `rgb` and `depth`, and the images that have no partner."""
    files = [folder / name for name in names_in(folder)]
    files += [sub / name for sub in files if sub.name.lower() in _KINDS for name in names_in(sub)]
    images = [file for file in files if file.suffix.lower() in _SUFFIXES]
    found: dict[tuple[str, ...], dict[str, Path]] = defaultdict(dict)
    for file in sorted(images, key=lambda file: _SUFFIXES.index(file.suffix.lower())):
        words = re.findall(r"\d+|[^\W\d_]+", str(file.relative_to(folder).with_suffix("")).lower())
        kinds = {_KINDS[word] for word in words if word in _KINDS}
        if len(kinds) == 1:
            key = tuple(word.zfill(32) for word in words if word not in (*_KINDS, "raw"))
            found[key].setdefault(kinds.pop(), file)
    groups = [found[key] for key in sorted(found)]
    pairs = [(group["colour"], group["depth"]) for group in groups if len(group) == 2]
    return pairs, [file for group in groups if len(group) == 1 for file in group.values()]


def read(
    folder: Path, intrinsics: Sequence[Intrinsics], depth_unit: float | None
) -> StoredDataset | None:
    """One video for each size of image; None if the folder holds no pair."""
    pairs, alone = find_pairs(folder)
    if not pairs:
        return None
    by_size: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    for colour, depth in pairs:
        size = image_size(depth)
        if image_size(colour) != size:
            raise SimgenError(
                f"{colour} and {depth.name} differ in size. Align the depth with the colour."
            )
        by_size[size].append((colour, depth))
    cameras = {(each.width, each.height): each for each in intrinsics}
    if cameras and cameras.keys().isdisjoint(by_size):
        sizes = " and ".join(f"{width}×{height}" for width, height in by_size)
        raise SimgenError(f"the images in {folder} are {sizes}. Give intrinsics for that size.")
    if not cameras and len(by_size) == 1 and (folder / "cam_K.txt").exists():
        with reading(folder / "cam_K.txt"):
            K = finite((folder / "cam_K.txt").read_text("utf-8-sig").split(), 9).tolist()
        cameras[size] = Intrinsics(*size, K[0], K[4], K[2], K[5])
    videos = []
    for size, own in by_size.items():
        name = folder.name if len(by_size) == 1 else f"{folder.name}_{size[0]}x{size[1]}"
        videos.append(StoredVideo(name, _Pairs(name, own, cameras.get(size), depth_unit), folder))
    notes = []
    if alone:
        notes.append(
            f"Images without a partner are left out: {len(alone)}, such as {alone[0].name}."
        )
    if any(colour.suffix.lower() == ".npy" for colour, _ in pairs):
        notes.append("Colour in .npy files is taken to be in OpenCV's order, blue first.")
    return StoredDataset(folder, "capture", tuple(videos), Models({}), Models({}), tuple(notes))


class _Pairs(VideoFrames):
    def __init__(
        self, name: str, pairs: Sequence[Pair], intrinsics: Intrinsics | None, unit: float | None
    ) -> None:
        self._name, self._pairs, self._intrinsics, self._unit = name, pairs, intrinsics, unit

    @property
    def numbers(self) -> Sequence[int]:
        return range(len(self._pairs))

    def read(self, index: int) -> StoredFrame:
        colour, depth = self._pairs[index]
        depth_file = DepthFile(depth, self._unit)
        return StoredFrame(self._name, index, self._intrinsics, (), None, colour, depth_file)
