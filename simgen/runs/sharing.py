"""Keeps processes from spoiling Numba's cache.

Numba numbers a function's compiled versions by what its index holds, so two processes that save
different versions at once may each file theirs under the other's name. Dr.Jit's cache and simgen's
own need no such care: their files are named by content and appear whole.
"""

from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import Cache

from simgen.runs.locks import Locks


@cache
def guard_numba_cache() -> None:
    save = Cache.save_overload

    def save_in_turn(self: Any, *arguments: Any) -> None:
        with closing(Locks(Path(self.cache_path, "numba.lock"))) as locks, locks.holding("save"):
            save(self, *arguments)

    Cache.save_overload = save_in_turn  # type: ignore[method-assign]
