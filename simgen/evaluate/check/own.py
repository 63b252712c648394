"""Checks what simgen wrote: every format of a frame together, so that no image is decoded twice."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simgen.evaluate.check import bop_files, fat_files, imd_files, training
from simgen.evaluate.check.exact import Known, check_exact
from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.model_files import ReadableModels, check_own_models, check_textures
from simgen.evaluate.check.seen import Decoded, Seen, look
from simgen.evaluate.check.stillness import EXACT, Stillness
from simgen.formats.readers.files import finite, reading
from simgen.formats.readers.meshes import Models
from simgen.formats.readers.stored import StoredDataset, StoredVideo

Entry = Mapping[str, Any]
"""A video as the manifest describes it."""

_FILES = {"imd": imd_files, "bop": bop_files, "fat": fat_files}


@dataclass(frozen=True, eq=False)
class _Copy:
    """A video in one format."""

    video: StoredVideo
    scope: Scope
    models: ReadableModels
    known: Known
    more: Callable[[Seen], None] | None


def known_from(config: Mapping[str, Any]) -> Known:
    count = config.get("distractors", {}).get("count", 1)
    still = not config.get("twin")
    return Known(config.get("sensor") == "ideal", not np.any(count), objects_stand_still=still)


class OwnCheck:
    def __init__(self, datasets: Sequence[StoredDataset], known: Known, scope: Scope) -> None:
        self._known, self._scope = known, scope
        self._videos = {d.layout: {video.name: video for video in d.videos} for d in datasets}
        self._models = {
            d.layout: ReadableModels(d.models, scope.at(format=d.layout)) for d in datasets
        }
        self._training: dict[str, training.CocoFormat | training.YoloFormat] = {}

    def check_shared_files(self, dataset: StoredDataset) -> None:
        """What a run writes last, for all its videos."""
        scope = self._scope.at(format=dataset.layout)
        root = dataset.videos[0].folder.parent.parent if dataset.layout == "bop" else dataset.root
        used = {obj_id for video in dataset.videos for obj_id in video.description["obj_ids"]}
        check_own_models(root / "models", self._models[dataset.layout], used, scope)
        if isinstance(dataset.models, Models):
            check_textures(dataset.models.loaders.values(), scope)
        if dataset.layout != "fat":
            _FILES[dataset.layout].check_dataset(dataset, scope)

    def add_training_format(self, folder: Path, manifest: Mapping[str, Any]) -> None:
        scope = self._scope.at(format=folder.name)
        with scope.guard():
            self._training[folder.name] = training.FORMATS[folder.name](folder, manifest)

    def check_videos(self, entries: Sequence[Entry], done: Callable[[], object]) -> None:
        """Calls `done` after each frame."""
        by_scene = sorted(entries, key=lambda entry: entry["scene"])
        for _, group in itertools.groupby(by_scene, key=lambda entry: entry["scene"]):
            scene = list(group)
            stillness = Stillness(EXACT, self._stated_places(scene))
            for entry in scene:
                copies = self._copies(entry)
                for index in range(entry["frame_count"]):
                    self._check_frame(entry, index, copies, stillness)
                    done()
            if self._known.objects_stand_still:
                stillness.finish()

    def _stated_places(self, scene: Sequence[Entry]) -> dict[int, np.ndarray]:
        for videos, entry in itertools.product(self._videos.values(), scene):
            if (video := videos.get(entry["name"])) and "parts" in video.description:
                with self._scope.guard(), reading(video.folder):
                    parts = video.description["parts"]
                    return {i: finite(p["T_world_object"], 4, 4) for i, p in enumerate(parts)}
        return {}

    def _copies(self, entry: Entry) -> list[_Copy]:
        copies = []
        for layout, videos in self._videos.items():
            scope = self._scope.at(format=layout, video=entry["name"])
            video = videos.get(entry["name"])
            if video is None:
                scope.fault("file", "the video, or the file that describes it, is missing.")
            elif any(
                video.description.get(key) != entry[key] for key in ("frame_count", "obj_ids")
            ):
                scope.fault("file", "the video's frames or objects differ from the manifest's.")
            else:
                more, known = None, self._known
                with scope.guard():
                    more = _FILES[layout].VideoFiles(video, scope).check
                if video.description.get("fat_depth_gate"):  # it takes pixels out of the masks
                    known = replace(known, exact_masks=False)
                copies.append(_Copy(video, scope, self._models[layout], known, more))
        return copies

    def _check_frame(
        self, entry: Entry, index: int, copies: Sequence[_Copy], stillness: Stillness
    ) -> None:
        decoded, problems = Decoded(), self._scope.problems
        reference: Seen | None = None
        for copy in copies:
            scope, before = copy.scope.at(frame=index), len(problems)
            with scope.guard():
                seen = look(copy.video.frames[index], scope, decoded, copy.models)
                check_exact(seen, copy.known)
                _check_objects(seen, entry["obj_ids"])
                if copy.more:
                    copy.more(seen)
                stillness.add(seen, sound=len(problems) == before)
                if reference:
                    _compare(seen, reference)
                elif len(problems) == before and copy.known.exact_masks:
                    reference = seen
        for name, files in self._training.items():
            scope = self._scope.at(format=name, video=entry["name"], frame=index)
            with scope.guard():
                files.check(f"{entry['name']}_{index:06d}", scope, decoded, reference)


def _check_objects(seen: Seen, obj_ids: Sequence[int]) -> None:
    listed = {(each.instance, each.obj_id) for each in seen.frame.objects}
    # FAT leaves out what is hidden.
    expected = len(seen.frame.objects) if seen.scope.format == "fat" else len(obj_ids)
    if len(listed & {*enumerate(obj_ids)}) != expected or len(seen.frame.objects) != expected:
        seen.scope.fault("file", "the frame's objects are not those of its video.")


def _compare(seen: Seen, reference: Seen) -> None:
    """Two formats of one frame."""
    other = reference.scope.format
    for name in ("colour", "depth"):
        images = getattr(seen, name), getattr(reference, name)
        if all(image is not None for image in images) and not training.same_image(*images):
            kind: Any = "depth" if name == "depth" else "file"
            seen.scope.fault(kind, f"its {name} image differs from that in {other}.")
    poses = seen.frame.T_world_camera, reference.frame.T_world_camera
    if poses[0] is None or poses[1] is None or np.abs(poses[0] - poses[1]).max() > 1e-6:
        seen.scope.fault("pose", f"its camera's pose differs from that in {other}.")
