"""The output folder: who may write to it, and finishing it."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from simgen.errors import SimgenError
from simgen.formats import MANIFEST
from simgen.formats.dataset import Dataset
from simgen.formats.files import hardlink, symlink
from simgen.formats.writer import Labelling, Note
from simgen.lazy import LazyMapping, LazySequence
from simgen.plan import Planner
from simgen.report.preview import write_preview
from simgen.runs.identity import Identity, describe_differences, portable
from simgen.runs.journal import Journal
from simgen.runs.locks import Locks
from simgen.runs.tasks import Job, Shard
from simgen.scene.board import marker_layout
from simgen.storage import JOURNAL, PARTIAL_SUFFIX, sync_file_system

PREVIEW = "preview.jpg"

_NO_ONES = {JOURNAL, "lost+found", ".DS_Store"}
_PARTIAL = re.compile(r"\.[0-9a-f]{32}" + re.escape(PARTIAL_SUFFIX))


def open_dataset(job: Job, planner: Planner, root: Path, scenes: int | None = None) -> Dataset:
    config, names = job.config, {source.obj_id: source.name for source in planner.sources}
    labelling = Labelling(
        names,
        LazyMapping(names, planner.model),
        config.split,
        config.validation_share,
        config.fat_depth_gate,
    )
    cameras = [camera.profile.as_written() for camera in planner.cameras]
    board = marker_layout() if config.table.markers else None
    settings = portable(config) | {"scenes": scenes}
    return Dataset(root, config.formats, labelling, settings, cameras, board)


class Folder:
    def __init__(self, job: Job) -> None:
        self._job, self._out = job, job.out
        self.journal = Journal(job.out)

    def is_whole(self) -> bool:
        return (self._out / MANIFEST).exists()

    def check(self, asked: int) -> int:
        """Refuse a folder that is not this run's. Gives the number of scenes that it is to have.

        That is more than was asked for if later scenes were begun, since nothing is ever deleted.
        """
        # Listed first, because another shard writes run.json before any other file.
        held = sorted({path.name for path in self._out.glob("*")} - _NO_ONES)
        run, touched = self.journal.run(), self.journal.touched_scenes()
        if held and run is None:
            raise SimgenError(
                f"{self._out} already holds something that is not from this run ({held[0]}). "
                "Choose a new or empty folder."
            )
        if run and (touched or held):
            self._check_same(run)
        if MANIFEST in held and (gone := set(self._job.config.formats) - set(held)):
            raise SimgenError(f"{self._out / min(gone)} has been removed. Choose a new folder.")
        return max(asked, max(touched, default=0) + 1)

    @contextmanager
    def opened(self, asked: int, shard: Shard | None) -> Iterator[int]:
        """Hold the folder, alone or with other shards. Gives the number of scenes."""
        self.journal.folder.mkdir(parents=True, exist_ok=True)
        with closing(self.journal.locks()) as locks:
            with locks.holding("state"):
                scenes = self.check(asked)
                self._admit(locks, scenes, shard)
            yield scenes

    def finish(self, planner: Planner, scenes: int) -> None:
        """Write what spans the scenes, if they are all done and no other shard has."""
        with closing(self.journal.locks()) as locks, locks.holding("state"):
            if self.is_whole() or len(self.journal.done_scenes()) < scenes:
                return
            self.journal.forget_frames()
            self._sweep()
            rows = sorted(self.journal.preview_rows.glob("[0-9]*.png"))
            write_preview(self._out / PREVIEW, [np.asarray(Image.open(row)) for row in rows])
            dataset = open_dataset(self._job, planner, self._out, scenes)
            dataset.finish(self._video_notes(scenes), lambda: sync_file_system(self._out))
            sync_file_system(self._out)

    def _check_same(self, run: Identity) -> None:
        if differences := describe_differences(run, self._job.identity):
            raise SimgenError(
                f"{self._out} holds another dataset: {differences}. "
                "Undo the change to carry on with it, or choose a new folder."
            )

    def _admit(self, locks: Locks, scenes: int, shard: Shard | None) -> None:
        alone, run = locks.take("run"), self.journal.run()
        if shard:
            admitted = locks.take("run", shared=True) and locks.take(repr(shard))
        if not (admitted if shard else alone):
            raise SimgenError(
                f"another run is writing to {self._out}. Wait for it or stop it; "
                "to share the work, give each run its own --shard."
            )
        if run and not alone:
            self._check_same(run)
            if run["scenes"] != scenes:
                raise SimgenError(
                    f"other shards are making {run['scenes']} scenes in {self._out}, not {scenes}. "
                    "Give all the same --scenes, or wait for them."
                )
        if len(self.journal.done_scenes()) < scenes:
            (self._out / MANIFEST).unlink(missing_ok=True)
        if run != (wanted := {"scenes": scenes, **self._job.identity}):
            self._try_links()
            self.journal.record_run(wanted)

    def _try_links(self) -> None:
        trial = self.journal.folder / f".{0:032x}{PARTIAL_SUFFIX}"
        try:
            for link in (symlink, hardlink):
                link(trial, self.journal.folder / "lock")
                trial.unlink()
        except PermissionError as error:
            raise SimgenError(
                f"cannot make links in {self._out} ({error.strerror}). "
                "Choose a folder on a file system that has them."
            ) from error

    def _sweep(self) -> None:
        """Remove the files that killed processes left half written."""
        for folder, _, names in os.walk(self._out):
            for name in filter(_PARTIAL.fullmatch, names):
                Path(folder, name).unlink()

    def _video_notes(self, scenes: int) -> LazySequence[Note]:
        videos = lru_cache(1)(self.journal.video_notes)
        counts = (self.journal.counts(scene)["videos"] for scene in range(scenes))
        places = [(scene, video) for scene, count in enumerate(counts) for video in range(count)]
        return LazySequence(len(places), lambda at: videos(places[at][0])[places[at][1]])
