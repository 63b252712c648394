"""What a shading formula may use, so that it is written once and runs in both engines.

The fast engine runs a formula on Dr.Jit arrays. BlenderProc runs it on objects that turn each
operation into a shader node. Values are scalars or 3-vectors, with `+`, `-`, `*` and `/`.
"""

from typing import Any, Protocol

import numpy as np

Value = Any


class Operations(Protocol):
    def sqrt(self, x: Value) -> Value: ...

    def floor(self, x: Value) -> Value: ...

    def dot(self, a: Value, b: Value) -> Value: ...

    def normalize(self, vector: Value) -> Value: ...

    def texel(self, image: np.ndarray, u: Value, v: Value) -> tuple[Value, Value, Value]:
        """The nearest texel of a square (N, N, 3) uint8 image, each channel from 0 to 1.

        The image repeats; u runs along its columns and v along its rows, one unit a tile.
        """
        ...
