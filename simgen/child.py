"""Start Python processes that cannot outlive their parent, even if that is killed outright."""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def python_command(*arguments: object) -> list[str]:
    """The command `python ARGUMENTS`, which Linux kills when the thread that ran it ends."""
    # -P keeps the user's working folder, and this file's, off the import path.
    tie = [sys.executable, "-P", "-S", __file__, str(os.getpid())]
    return [*tie, sys.executable, "-P", *map(str, arguments)]


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == int(sys.argv[1]):  # otherwise the parent has died already
        os.execv(sys.argv[2], sys.argv[2:])
