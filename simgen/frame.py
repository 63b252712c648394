"""One labelled image and the video that it belongs to: what the formats store."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from simgen.geometry import Intrinsics
from simgen.scene.placed import PlacedPart


@dataclass(frozen=True, eq=False)
class ObjectLabel:
    """One part in one image. Boxes are inclusive (x_min, y_min, x_max, y_max), None if empty."""

    T_camera_object: np.ndarray
    box: tuple[int, int, int, int] | None
    """Of the whole silhouette, which may reach one image size beyond each border, as in BOP."""
    silhouette: np.ndarray
    """Bool, the size of `box`: the pixels that the part would cover if it were alone."""
    visible_box: tuple[int, int, int, int] | None
    visible_pixels: int

    @property
    def visibility(self) -> float:
        """The share of the whole silhouette that is in the image and not hidden."""
        return self.visible_pixels / max(int(np.count_nonzero(self.silhouette)), 1)

    def whole_mask(self, height: int, width: int) -> np.ndarray:
        """(height, width) bool: the part of the silhouette that lies in the image."""
        mask = np.zeros((height, width), bool)
        if self.box is not None:
            x0, y0 = self.box[:2]
            inside = self.silhouette[max(-y0, 0) : max(height - y0, 0)]
            inside = inside[:, max(-x0, 0) : max(width - x0, 0)]
            mask[max(y0, 0) :, max(x0, 0) :][: inside.shape[0], : inside.shape[1]] = inside
        return mask


@dataclass(frozen=True, eq=False)
class Labels:
    """What the ray through each pixel's centre meets."""

    instances: np.ndarray
    """(H, W) uint16: i + 1 where part i of the scene is visible, else 0, as on a distractor."""
    depth: np.ndarray
    """(H, W) float32: exact z in metres, 0 where the ray meets nothing."""
    objects: tuple[ObjectLabel, ...]
    """One for every part but the distractors, in the scene's order, visible or not."""


@dataclass(frozen=True, eq=False)
class RawImage:
    """One of the images from which a camera works out its depth."""

    pixels: np.ndarray
    """(H, W) uint8 or uint16 counts, or (H, W, 3) uint8 RGB."""
    intrinsics: Intrinsics
    T_camera_eye: np.ndarray


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    """From 0 within its video."""
    time_s: float
    T_world_camera: np.ndarray
    joints: np.ndarray | None
    """(6,) the arm's joint angles, if there is one."""
    exposure_ms: float | None
    colour: np.ndarray
    """(H, W, 3) uint8 RGB."""
    depth: np.ndarray
    """(H, W) float32: the camera's z in metres, aligned with `colour`; 0 where it has none."""
    labels: Labels
    raw: Mapping[str, RawImage] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Video:
    """One scene seen by one camera along one path."""

    number: int
    """From 0; counts one camera's videos through the run."""
    scene: str
    """Such as `000003_clutter`."""
    layout: str
    parts: tuple[PlacedPart, ...]
    trajectory: str
    camera: str
    intrinsics: Intrinsics
    robot: str | None
    T_world_base: np.ndarray | None
    T_flange_camera: np.ndarray | None
    frame_count: int

    @property
    def scene_number(self) -> int:
        return int(self.scene.partition("_")[0])
