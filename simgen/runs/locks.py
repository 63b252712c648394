"""Named locks that die with their process."""

import fcntl
import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Locks:
    """Any number of locks for one open file: each name stands for a byte of it.

    They are Linux's open file description locks, so two `Locks` exclude each other within a process
    too, and NFS carries them between machines. The file stays empty.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b")

    def take(self, name: str, shared: bool = False) -> bool:
        """Whether the lock was free. Taking one's own lock again changes its kind."""
        try:
            self._set(name, fcntl.F_RDLCK if shared else fcntl.F_WRLCK)
        except BlockingIOError:
            return False
        return True

    def release(self, name: str) -> None:
        self._set(name, fcntl.F_UNLCK)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Waits for the lock."""
        self._set(name, fcntl.F_WRLCK, fcntl.F_OFD_SETLKW)
        try:
            yield
        finally:
            self.release(name)

    def close(self) -> None:
        """Releases them all."""
        self._file.close()

    def _set(self, name: str, kind: int, command: int = fcntl.F_OFD_SETLK) -> None:
        byte = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        fcntl.fcntl(self._file, command, struct.pack("hhqqi4x", kind, os.SEEK_SET, byte, 1, 0))
