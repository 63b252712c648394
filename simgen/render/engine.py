"""What both engines offer, and the rules of light that they share."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from simgen.geometry import Intrinsics
from simgen.scene.scene import Scene

MAX_SAMPLES = 16_384
MAX_BOUNCES = 12
"""Light in a bore or a thread takes many reflections to get out; fewer would turn them dark."""

ROOM_GRAIN_SCALE = 24.0
"""The floor and walls wear the table's grain this much larger, so that stereo can match there."""
TABLE_BODY_SHADE = 0.3
"""The table's sides and legs are not in the probe: they show this share of what is behind them."""


class Engine(Protocol):
    def load(self, scene: Scene, probe: np.ndarray, seed: int) -> None:
        """Make this the scene that `render` shows, lit by the room's `probe`."""
        ...

    def render(
        self,
        intrinsics: Intrinsics,
        T_world_eyes: Sequence[np.ndarray],
        seed: int,
        together: bool = False,
    ) -> list[np.ndarray]:
        """For each eye, (H, W, 3) float32 linear RGB in cd/m², averaged over each pixel.

        With `together` they are one eye in a block of frames, and may share their noise.
        """
        ...

    def close(self) -> None: ...
