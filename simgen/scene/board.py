"""A board of 21 ArUco markers, whose frame is the world's.

YCB-M's paper gives the number, and says that the middle marker is the origin. Neither it nor the
dataset's tools give a dictionary, a size or a layout, so those are ours.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np

from simgen.scene.table import Picture

DICTIONARY = "DICT_5X5_50"  # with 4×4 cells, dark patches on objects pass for marker 17
_TEXEL = 0.0005
_SIDE = 0.084  # seven cells of 24 texels, with the black border
_PITCH = 0.13
_WIDTH = 0.78
_PAPER, _INK = 225, 48  # albedos of 0.75 and 0.03, in sRGB


def marker_corners() -> np.ndarray:
    """(21, 4, 3) world corners by marker id, in OpenCV's order: clockwise from the top left.

    Marker 0 is at the origin. The others form a square ring, row after row from the top (+y).
    """
    steps = np.arange(-2.5, 3)
    ring = [(x, y) for y in steps[::-1] for x in steps if max(abs(x), abs(y)) == 2.5]
    centres = _PITCH * np.array([(0, 0), *ring])
    corners = centres[:, None] + _SIDE / 2 * np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)])
    return np.pad(corners, ((0, 0), (0, 0), (0, 1))).round(6)


def marker_layout() -> dict[str, Any]:
    """What a detector needs, as a dataset's manifest holds it. Lengths are in metres."""
    corners = marker_corners()
    return {
        "dictionary": DICTIONARY,
        "marker_side": _SIDE,
        "ids": list(range(len(corners))),
        "corners": corners.tolist(),
    }


@cache
def marker_board() -> Picture:
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, DICTIONARY))
    size, side = round(_WIDTH / _TEXEL), round(_SIDE / _TEXEL)
    image = np.full((size, size, 3), _PAPER, np.uint8)
    for marker, (x, y, _) in enumerate(marker_corners()[:, 0]):
        top, left = round(size / 2 - y / _TEXEL), round(size / 2 + x / _TEXEL)
        cells = cv2.aruco.generateImageMarker(dictionary, marker, side)
        image[top : top + side, left : left + side][cells == 0] = _INK
    return Picture(image, _WIDTH)
