"""Ctrl-C and SIGTERM end a run at once."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE_S = 1


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Give the run a moment to tidy up, then exit: it is built to be killed at any point.

    Python runs a handler only once the main thread is back from a kernel or a compiler, which may
    take long, so another thread watches for the signal.
    """
    heard, told = os.pipe()
    os.set_blocking(told, False)
    tidied = threading.Event()

    def watch() -> None:
        number = os.read(heard, 1)[0]
        tidied.wait(_GRACE_S)
        print("\nStopped. Run the same command to carry on.", file=sys.stderr, flush=True)
        os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()
    signal.set_wakeup_fd(told)
    for number in _SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        tidied.set()
        time.sleep(_GRACE_S)
        raise
