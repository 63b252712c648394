"""What every depth sensor with its own light has in common, whatever its technology."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from simgen.geometry import Intrinsics
from simgen.render.source import ActiveImage, ActiveView
from simgen.sensors.binning import Binnable
from simgen.settings_file import Section

MIN_SIZE_PX = 16


def _usable(k: Intrinsics) -> Intrinsics:
    if min(k.width, k.height) < MIN_SIZE_PX:
        raise ValueError(f"width and height must be at least {MIN_SIZE_PX}")
    if min(k.fx, k.fy) <= 0 or not np.isfinite(astuple(k)).all():
        raise ValueError("fx and fy must be positive, and every number finite")
    return k


UsableIntrinsics = Annotated[Intrinsics, AfterValidator(_usable)]


def _in_metres(baseline: float) -> float:
    if not 0 < baseline <= 1:
        raise ValueError(f"give it in metres, above 0 and up to 1, not {baseline:g}")
    return baseline


Baseline = Annotated[float, AfterValidator(_in_metres)]


@dataclass(frozen=True, eq=False)
class Measurement:
    depth: np.ndarray
    """(H, W) float32 z in the sensor's frame, in metres, not yet in the depth unit; 0 for holes."""
    raw: Mapping[str, np.ndarray]
    """What the imagers saw, by a name that suits a folder: (H, W) uint8 or uint16.

    There is one for each view, in their order, or any number from a sensor's only view.
    """
    exposure_ms: float
    intensity: np.ndarray | None = None
    """(H, W) uint8, aligned with `depth`: the picture, for a camera that has no colour."""


class DepthSensor(Section):
    """The sensor's frame is that of its depth image. Its axes are those of the colour camera."""

    intrinsics: UsableIntrinsics
    """Of the depth image, before it is registered to colour."""
    offset: tuple[float, float, float] = (0, 0, 0)
    """Where the sensor's frame lies in the colour camera's, in metres."""

    @property
    @abstractmethod
    def limits(self) -> tuple[float, float]:
        """The nearest and farthest z, in metres, at which it really gives depth."""

    @abstractmethod
    def at_resolution(self, width: int, height: int) -> "DepthSensor":
        """The same sensor with a smaller depth image."""

    def _resized(self, width: int, height: int, imager: Binnable, **changes: object) -> Self:
        """With the intrinsics and the `imager` for that size, and a technology's own `changes`."""
        k = self.intrinsics
        binned = imager.binned(k.width * k.height / (width * height))
        shared = {"intrinsics": k.resized(width, height), "imager": binned}
        return self.model_copy(update=shared | changes)

    @abstractmethod
    def views(self, unit_seed: int) -> tuple[ActiveView, ...]:
        """What must be traced for a frame. The same seed gives the very same objects."""

    @abstractmethod
    def measure(
        self,
        images: Sequence[ActiveImage],
        illuminance_lux: float,
        rng: np.random.Generator,
        unit_seed: int,
    ) -> Measurement:
        """One frame, from an image for each view and the room's light. Safe to call from threads.

        `rng` draws this frame's noise, and `unit_seed` the fixed patterns of one physical camera.
        """
