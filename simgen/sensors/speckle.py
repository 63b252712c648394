"""Slides of random dots, as depth cameras' projectors throw."""

import cv2
import numpy as np


def dot_slide(
    rng: np.random.Generator,
    size: int,
    cells: tuple[int, int],
    lit_share: float,
    blur_cells: float,
) -> np.ndarray:
    """A read-only (size, size) uint8 slide for a `Source`, scaled so that its peak is 255.

    The slide is a grid of `cells` (across, down), of which `lit_share`, drawn at random, are lit.
    `blur_cells` is the standard deviation of the blur. Give each cell two texels or more.
    """
    lit = (rng.random(cells[::-1]) < lit_share).astype(np.float32)
    sharp = cv2.resize(lit, (size, size), interpolation=cv2.INTER_AREA)
    across, down = (max(blur_cells * size / count, 1e-3) for count in cells)
    blurred = cv2.GaussianBlur(sharp, (0, 0), across, sigmaY=down)
    slide = cv2.convertScaleAbs(blurred, alpha=255 / max(float(blurred.max()), 1e-6))
    slide.flags.writeable = False
    return slide
