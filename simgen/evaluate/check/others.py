"""Checks other people's datasets, which have no manifest and whose labels were measured."""

import re
from collections.abc import Callable

from simgen.evaluate.check import fat_files
from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.measured import check_measured
from simgen.evaluate.check.model_files import ReadableModels
from simgen.evaluate.check.seen import Decoded, look
from simgen.evaluate.check.stillness import MEASURED, Stillness
from simgen.formats.readers.files import names_in
from simgen.formats.readers.stored import StoredDataset, StoredVideo

_NUMBERED = re.compile(r"(\d+)[.-].*(png|jpg|tif)")


def check_others(dataset: StoredDataset, scope: Scope, done: Callable[[], object]) -> None:
    """Calls `done` after each frame."""
    scope = scope.at(format=dataset.layout)
    models = ReadableModels(dataset.models, scope)
    scope.note("With no manifest, a frame or video that is missing altogether goes unnoticed.")
    for video in dataset.videos:
        place = scope.at(video=video.name)
        with place.guard():
            _check_video(video, place, models, done)
    if lacking := models.lacking:
        scope.note(
            f"There is no model of object {', '.join(map(str, lacking))}, so those poses were not "
            "compared with silhouettes. Give the meshes with --models."
        )


def _check_video(
    video: StoredVideo, scope: Scope, models: ReadableModels, done: Callable[[], object]
) -> None:
    limits = MEASURED.get(scope.format or "")
    stillness = Stillness(limits, {}) if limits else None
    folders = {video.folder}
    for index, number in enumerate(video.frames.numbers):
        place, before = scope.at(frame=number), len(scope.problems)
        with place.guard():
            seen = look(video.frames[index], place, Decoded(), models)
            folders.add(seen.frame.colour_file.parent)
            if seen.frame.objects and seen.shape is None:
                scope.note("The camera is not stated, so no pose was compared with an image.")
            elif not seen.frame.objects:
                scope.note("Frames without poses were only decoded.")
            check_measured(seen)
            if scope.format == "fat":
                fat_files.check_measured(seen)
            if stillness:
                stillness.add(seen, sound=len(scope.problems) == before)
        done()
    if stillness:
        stillness.finish()
    if scope.format != "capture":
        names = (name for folder in folders for name in names_in(folder))
        pictured = {int(match[1]) for match in map(_NUMBERED.fullmatch, names) if match}
        for number in sorted(pictured - {*video.frames.numbers}):
            scope.at(frame=number).fault("file", "the frame has an image, but no labels.")
