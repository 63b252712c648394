"""Call functions in a BlenderProc process."""

import os
import subprocess
import tempfile
import threading
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from simgen.child import python_command
from simgen.errors import SimgenError


class BlenderProcess:
    """Starts at once and loads BlenderProc meanwhile. Use it as a context manager, or close it."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="simgen-blender-")
        self._log = Path(self._folder.name) / "blender.log"
        self._lock = threading.Lock()
        self._connection, theirs = Pipe()
        with theirs, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                python_command("-m", "simgen.render.blender.worker", str(theirs.fileno())),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "TMPDIR": self._folder.name},
            )

    def call(self, function: str, *arguments: Any) -> Any:
        """The result of `module:name`, called there with these arguments."""
        with self._lock:
            try:
                self._connection.send((function, arguments))
                return self._connection.recv()
            except (EOFError, ConnectionError):
                status = self._process.wait()
                last_lines = self._log.read_text(errors="replace").splitlines()[-12:]
                message = f"BlenderProc stopped with status {status}. Its last output was:"
                raise SimgenError("\n".join([message, *last_lines])) from None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._lock:
            self._connection.close()
            self._folder.cleanup()

    def __enter__(self) -> "BlenderProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
