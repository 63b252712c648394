"""What has been done so far, in the dataset's folder `.simgen`.

    run.json            what makes this dataset, and how many scenes it is to have
    begun/SCENE/FRAME   a record of each finished frame, until its scene is done
    done/SCENE          a record of each finished scene: a line of counts, then its videos' notes
    preview/ROW.png
    lock

A record is written only once the files that it speaks for are on the disk. None holds a time or a
path, so a finished journal is the same however the work went.
"""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from simgen.errors import SimgenError
from simgen.formats.files import to_json, write_json
from simgen.formats.writer import Note
from simgen.runs.locks import Locks
from simgen.storage import JOURNAL, sync_file_system, write_atomically

Record = dict[str, Any]


class Journal:
    def __init__(self, out: Path) -> None:
        self.folder = out / JOURNAL
        self.preview_rows = self.folder / "preview"

    def locks(self) -> Locks:
        return Locks(self.folder / "lock")

    def run(self) -> Record | None:
        path = self.folder / "run.json"
        try:
            return json.loads(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError:
            raise SimgenError(f"{path} is damaged. Restore it, or choose a new folder.") from None

    def record_run(self, run: Record) -> None:
        write_json(self.folder / "run.json", run)
        sync_file_system(self.folder)

    def done_scenes(self) -> set[int]:
        return _numbers(self.folder / "done")

    def touched_scenes(self) -> set[int]:
        """Those of which any file may exist."""
        return _numbers(self.folder / "begun") | self.done_scenes()

    def is_done(self, scene: int) -> bool:
        return self._done(scene).exists()

    def begin(self, scene: int) -> None:
        self._begun(scene).mkdir(parents=True, exist_ok=True)

    def recorded_frames(self, scene: int) -> set[int]:
        """Frames are numbered through all of a scene's videos."""
        return _numbers(self._begun(scene))

    def frame(self, scene: int, frame: int) -> Record | None:
        """None if the record is missing, or torn, which zlib's checksum shows."""
        try:
            return _unpack((self._begun(scene) / str(frame)).read_bytes())
        except (FileNotFoundError, zlib.error):
            return None

    def record_frames(self, scene: int, records: dict[int, Record]) -> None:
        sync_file_system(self.folder)
        for frame, record in records.items():
            write_atomically(self._begun(scene) / str(frame), _pack(record))

    def counts(self, scene: int) -> dict[str, int]:
        with self._reading_done(scene) as file:
            return json.loads(file.readline())

    def video_notes(self, scene: int) -> list[Note]:
        with self._reading_done(scene) as file:
            file.readline()
            return _unpack(file.read())

    def record_scene(self, scene: int, counts: dict[str, int], video_notes: list[Note]) -> None:
        sync_file_system(self.folder)
        content = [f"{to_json(counts)}\n".encode(), _pack(video_notes)]
        write_atomically(self._done(scene), content, durable=True)
        shutil.rmtree(self._begun(scene), ignore_errors=True)

    def forget_frames(self) -> None:
        shutil.rmtree(self.folder / "begun", ignore_errors=True)

    @contextmanager
    def _reading_done(self, scene: int) -> Iterator[BinaryIO]:
        try:
            with self._done(scene).open("rb") as file:
                yield file
        except (ValueError, zlib.error):
            raise SimgenError(
                f"{self._done(scene)} is damaged. "
                "Delete it and run the same command again, to redo that scene."
            ) from None

    def _begun(self, scene: int) -> Path:
        return self.folder / "begun" / f"{scene:06d}"

    def _done(self, scene: int) -> Path:
        return self.folder / "done" / f"{scene:06d}"


def _numbers(folder: Path) -> set[int]:
    try:
        return {int(path.name) for path in folder.iterdir() if path.name.isdecimal()}
    except (FileNotFoundError, NotADirectoryError):
        return set()


def _pack(record: Any) -> bytes:
    return zlib.compress(to_json(record).encode(), level=1)


def _unpack(content: bytes) -> Any:
    return json.loads(zlib.decompress(content))
