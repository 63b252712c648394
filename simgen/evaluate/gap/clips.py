"""Which frames of a real capture get a twin."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.formats.readers import open_dataset
from simgen.formats.readers.files import image_size
from simgen.formats.readers.given import Given
from simgen.formats.readers.stored import StoredDataset, StoredFrame, StoredObject, StoredVideo
from simgen.geometry import Intrinsics
from simgen.sensors.profile import CameraProfile

DEFAULT_FRAMES = 16
CLIP_FRAMES = 4
"""Consecutive, so that a tracker can follow them."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Consecutive real frames with the same objects and intrinsics: one video of the twin."""

    video: StoredVideo
    frames: tuple[StoredFrame, ...]
    models: Mapping[int, Model]

    @property
    def intrinsics(self) -> Intrinsics:
        return self.frames[0].intrinsics

    def objects(self, index: int) -> list[StoredObject]:
        """Those of a frame that have a mesh, in the twin's order."""
        return _with_mesh(self.frames[index], self.models)


@dataclass(frozen=True, eq=False)
class Capture:
    dataset: StoredDataset
    clips: tuple[Clip, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def posed(self) -> bool:
        return self.dataset.layout != "capture"


def open_capture(
    path: str | Path,
    models: Given,
    profile: CameraProfile,
    frames: int,
    intrinsics: Intrinsics | Sequence[Intrinsics],
    depth_unit: float | None,
) -> Capture:
    """Open it, and choose at most `frames` of its frames."""
    dataset = open_dataset(path, models, intrinsics=intrinsics, depth_unit=depth_unit)
    dataset, posed = _of_camera(dataset, profile.name), dataset.layout != "capture"
    notes, clips = list(dataset.notes), []
    warnings: list[str] = []
    for video, span in _spans(dataset.videos, frames):
        chosen = video.frames[span]
        if not posed:
            chosen = [_completed(frame, profile, warnings) for frame in chosen]
        for (_, objects), run in itertools.groupby(chosen, lambda f: _kind(f, dataset.models)):
            clips.append(Clip(video, tuple(run), dataset.models))
            warnings += _unmeshed(clips[-1])
            if posed and not objects:
                clips.pop()
    if not clips:
        raise SimgenError(
            f"no object in the chosen frames of {dataset.root} has a mesh. "
            "Give the folder of its meshes with --models."
        )
    used = sum(len(clip.frames) for clip in clips)
    if used < len(dataset):
        notes.append(
            f"{used:,} of {len(dataset):,} frames are compared, as clips of up to {CLIP_FRAMES} "
            "consecutive frames spread evenly over the capture. --frames takes more."
        )
    return Capture(dataset, tuple(clips), tuple(notes), tuple(dict.fromkeys(warnings)))


def _of_camera(dataset: StoredDataset, name: str) -> StoredDataset:
    """Of a dataset of several cameras, the videos of the one that is simulated."""
    cameras = sorted({video.camera for video in dataset.videos if video.camera})
    if len(cameras) < 2:
        return dataset
    matching = [name] if name in cameras else [each for each in cameras if name in each]
    if len(matching) != 1:
        raise SimgenError(
            f"{dataset.root} holds several cameras: {', '.join(cameras)}. Give the folder of one."
        )
    return replace(dataset, videos=tuple(v for v in dataset.videos if v.camera == matching[0]))


def _spans(videos: Sequence[StoredVideo], most: int) -> Iterator[tuple[StoredVideo, slice]]:
    lengths = [len(video.frames) for video in videos]
    if sum(lengths) <= most:
        yield from ((video, slice(None)) for video in videos)
        return
    size = min(CLIP_FRAMES, most, max(lengths))
    blocks = [
        (video, slice(start, start + size))
        for video, length in zip(videos, lengths, strict=True)
        for start in range(0, max(length - size + 1, min(length, 1)), size)
    ]
    count = min(most // size, len(blocks))
    yield from (blocks[i] for i in np.linspace(0, len(blocks) - 1, count).astype(int))


def _with_mesh(frame: StoredFrame, models: Mapping[int, Model]) -> list[StoredObject]:
    return sorted((o for o in frame.objects if o.obj_id in models), key=lambda o: o.instance)


def _kind(frame: StoredFrame, models: Mapping[int, Model]) -> tuple[Intrinsics, list[tuple]]:
    return frame.intrinsics, [(each.instance, each.obj_id) for each in _with_mesh(frame, models)]


def _unmeshed(clip: Clip) -> list[str]:
    lacking = [each for each in clip.frames[0].objects if each.obj_id not in clip.models]
    if not lacking:
        return []
    effect = (
        "Their pixels and a margin are left out, but not their reflections and long shadows."
        if all(each.mask or each.class_mask for each in lacking)
        else "They have no masks either, so where they hide another object the figures suffer."
    )
    names = ", ".join(sorted({each.name for each in lacking}))
    return [f"The twin lacks the objects that have no mesh: {names}. {effect}"]


def _completed(frame: StoredFrame, profile: CameraProfile, warnings: list[str]) -> StoredFrame:
    """With the profile's intrinsics and depth unit, where the user gave none."""
    assert frame.depth_file
    if frame.depth_file.step is None:
        frame = replace(frame, depth_file=replace(frame.depth_file, step=profile.depth_unit))
        warnings.append(
            f"Depth is taken to be in the {profile.name}'s own unit, "
            f"{1000 * profile.depth_unit:g} mm. If it is not, give --depth-unit."
        )
    if frame.stated_intrinsics is None:
        width, height = image_size(frame.colour_file)
        try:
            k = profile.at_resolution(width, height).intrinsics
        except SimgenError as error:
            raise SimgenError(f"{error}, or give the capture's --intrinsics") from None
        frame = replace(frame, stated_intrinsics=k)
        warnings.append(
            f"The {width}×{height} images are given the profile's intrinsics (fx {k.fx:.1f}). "
            "Give your own with --intrinsics."
        )
    return frame


def label_masks(frame: StoredFrame) -> dict[StoredObject, np.ndarray]:
    """(H, W) bool by object, where the capture has masks. Copies may share their class's."""
    masks = {each: each.mask or each.class_mask for each in frame.objects}
    return {each: sized(mask(), frame) for each, mask in masks.items() if mask}


def sized(image: np.ndarray, frame: StoredFrame) -> np.ndarray:
    """One of a frame's images, refused unless it has the size of the frame's camera."""
    k = frame.intrinsics
    if image.shape[:2] != (k.height, k.width):
        raise SimgenError(
            f"the images of {frame.colour_file} are not all {k.width}×{k.height} pixels. "
            "Align its depth and masks with its colour."
        )
    return image
