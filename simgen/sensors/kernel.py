"""How the sensors' inner loops are compiled, and how processes share the result."""

from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import Cache

# No fast-math, so that the result does not depend on how a CPU's vectors group the sums. NumPy's
# error model drops the test for division by zero, which would keep loops from vectorising.
kernel = numba.njit(nogil=True, cache=True, error_model="numpy")


@cache
def guard_numba_cache() -> None:
    """Make processes take turns to save what they compile, from now on.

    Numba numbers a function's compiled versions by what its index holds, so two processes that save
    different versions at once may each file theirs under the other's name. Dr.Jit's cache and
    simgen's own need no such care: their files are named by content and appear whole.
    """
    save = Cache.save_overload

    def save_in_turn(self: Any, *arguments: Any) -> None:
        with FileLock(Path(self.cache_path, "numba.lock")):
            save(self, *arguments)

    Cache.save_overload = save_in_turn  # type: ignore[method-assign]
