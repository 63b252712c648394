"""One process's work on one scene: the frames that it has claimed, and their way to the journal."""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import closing

import numpy as np

from simgen.formats import png
from simgen.formats.dataset import Dataset
from simgen.formats.writer import Note
from simgen.frame import Frame
from simgen.plan import ScenePlan
from simgen.report.preview import MAX_ROWS, preview_row
from simgen.runs.journal import Journal, Record
from simgen.storage import write_atomically
from simgen.takes import Take

# Recording flushes the file system, so frames are recorded in batches of this age.
_RECORD_EVERY_S = 5


class SceneBook:
    """Frames are numbered through the scene's videos. A claim lasts until its frame is recorded."""

    def __init__(self, plan: ScenePlan, journal: Journal, dataset: Dataset) -> None:
        self.plan, self._journal, self._dataset = plan, journal, dataset
        self._frame_count = sum(take.video.frame_count for take in plan.takes)
        self.writing: list[Future[None]] = []
        self._written: dict[int, Record] = {}
        self._recorded_at = time.monotonic()
        self._locks = journal.locks()

    def is_missing(self, number: int) -> bool:
        scene = self.plan.number
        # In this order, since a scene's record is written before its frames' records go.
        return self._journal.frame(scene, number) is None and not self._journal.is_done(scene)

    def claim(self, number: int) -> bool:
        """Whether the frame is missing, and now this process's to make."""
        if not self._locks.take(self._lock_name(number)):
            return False
        if not self.is_missing(number):
            self._locks.release(self._lock_name(number))
            return False
        self._journal.begin(self.plan.number)
        return True

    def write(self, number: int, take: Take, frame: Frame) -> None:
        """Called from several threads."""
        note = self._dataset.write_frame(take.video, frame)
        if frame.index == 0:
            place = next(i for i, other in enumerate(self.plan.takes) if other is take)
            if (row := self.plan.number * len(self.plan.takes) + place) < MAX_ROWS:
                picture = png.encode(preview_row(take.video, frame))
                write_atomically(self._journal.preview_rows / f"{row:02d}.png", picture)
        on_parts = frame.depth[frame.labels.instances > 0]
        counts = {
            "pixels": frame.depth.size,
            "on_parts": len(on_parts),
            "with_depth": np.count_nonzero(on_parts),
        }
        self._written[number] = {"note": note, "counts": counts}

    def raise_failed_write(self) -> None:
        for future in [future for future in self.writing if future.done()]:
            future.result()
            self.writing.remove(future)

    def record_if_due(self) -> None:
        if time.monotonic() - self._recorded_at > _RECORD_EVERY_S:
            self._record()

    def record_all(self) -> None:
        wait(self.writing)
        self._record()
        self.raise_failed_write()

    def close(self) -> None:
        """Record what was written, and finish the scene if no frame is missing any more."""
        scene, journal = self.plan.number, self._journal
        with closing(self._locks):
            self.record_all()
            with self._locks.holding(f"scene {scene}"):
                if len(journal.recorded_frames(scene)) == self._frame_count:
                    records = [journal.frame(scene, number) for number in range(self._frame_count)]
                    if all(records) and not journal.is_done(scene):
                        self._finish(list(filter(None, records)))

    def _record(self) -> None:
        self._recorded_at = time.monotonic()
        if written := self._written.copy():
            self._journal.record_frames(self.plan.number, written)
        for number in written:
            del self._written[number]
            self._locks.release(self._lock_name(number))

    def _finish(self, records: Sequence[Record]) -> None:
        counts: Counter[str] = Counter(videos=len(self.plan.takes), frames=len(records))
        videos: list[Note] = []
        remaining = iter(records)
        for take in self.plan.takes:
            notes = [next(remaining)["note"] for _ in range(take.video.frame_count)]
            videos.append(self._dataset.finish_video(take.video, notes))
            counts.update(object_sequences=len(take.video.parts))
        for record in records:
            counts.update(record["counts"])
        self._journal.record_scene(self.plan.number, counts, videos)

    def _lock_name(self, number: int) -> str:
        return f"frame {self.plan.number} {number}"
