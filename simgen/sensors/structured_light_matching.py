"""Find each 9×9 window of an image of dots in the same row of a reference, by correlation.

There is one eye, so no second image can confirm a match.
"""

import math
from typing import TYPE_CHECKING

import cv2
import numpy as np

from simgen.sensors.kernel import kernel

if TYPE_CHECKING:
    from simgen.sensors.structured_light import Correlator

WINDOW = 9  # as reverse-engineered on the first Kinect, which has the same chip
_HALF = WINDOW // 2
_LEVEL_WINDOW = (5, 5)
_MEDIAN_SIDE = 5
_CLIP = 20  # 81 products of two such numbers fit 16 bits
_COUNTS_PER_DEVIATION = 8
_LEAST_VARIANCE = 1.0  # counts²; a saturated or black patch has no pattern to amplify

f32, i16 = np.float32, np.int16


def match_reference(
    image: np.ndarray, reference: np.ndarray, search: tuple[float, float], settings: "Correlator"
) -> np.ndarray:
    """(H, W) int16 disparities in sub-pixel steps, from `search[0]` to `search[1]` px, or 0.

    Both pictures are uint16 and share their right edge. A dot at disparity d lies d px further
    right in the (H, W) `image` than in the `reference`, which may be wider.
    """
    first, last = math.floor(search[0]) - 1, math.ceil(search[1]) + 1
    seen, stored = _pad(_pattern(image), 0, 0), _pad(_pattern(reference), last, 1)
    # From here on, column x of `seen` at disparity `last` is column x of `stored`.
    stored = np.ascontiguousarray(stored[:, reference.shape[1] - image.shape[1] :])
    disparity = np.zeros(image.shape, np.float32)
    energies = (_energy(seen), _energy(stored))
    _correlate(seen, stored, energies, last, last - first + 1, settings.min_correlation, disparity)
    steps = np.rint(_smooth(disparity) * settings.subpixel_steps).astype(np.int16)
    low, high = np.multiply(search, settings.subpixel_steps).tolist()
    steps[(steps < low) | (steps > high)] = 0
    cv2.filterSpeckles(steps, 0, settings.min_region_px, settings.subpixel_steps)
    return steps


def _smooth(disparity: np.ndarray) -> np.ndarray:
    """A median, for the broad terraces that real frames show. Holes stay holes.

    They count as too low and too high by turns, and so pull their rims neither way.
    """
    extremes = np.zeros_like(disparity)
    extremes[::2, ::2] = extremes[1::2, 1::2] = np.inf
    median = cv2.medianBlur(np.where(disparity > 0, disparity, extremes), _MEDIAN_SIDE)
    return np.where(abs(median - disparity) < 1, median, disparity) * (disparity > 0)


def _pattern(counts: np.ndarray) -> np.ndarray:
    """(H, W) int16 departures from the local mean, in units of the local contrast.

    This takes out the surface's albedo, its distance and the room's light.
    """
    detail = counts.astype(np.float32)
    detail -= cv2.blur(detail, _LEVEL_WINDOW)
    variance = cv2.sqrBoxFilter(detail, cv2.CV_32F, (WINDOW, WINDOW))
    detail *= _COUNTS_PER_DEVIATION / np.sqrt(variance + _LEAST_VARIANCE)
    return np.rint(detail.clip(-_CLIP, _CLIP)).astype(np.int16)


def _pad(pattern: np.ndarray, left: int, right: int) -> np.ndarray:
    """Zeros all round for half a window, and more on the sides."""
    return np.pad(pattern, ((_HALF, _HALF), (_HALF + left, _HALF + right)))


def _energy(padded: np.ndarray) -> np.ndarray:
    """The sum of squares of each window, indexed by its top left corner."""
    squares = cv2.sqrBoxFilter(padded.astype(f32), -1, (WINDOW, WINDOW), normalize=False)
    return squares[_HALF:, _HALF:] + f32(1)


@kernel
def _correlate(
    seen: np.ndarray,
    stored: np.ndarray,
    energies: tuple[np.ndarray, np.ndarray],
    last: int,
    offsets: int,
    min_correlation: float,
    disparity: np.ndarray,
) -> None:
    """Slide the windows down the rows, keeping each column's sum of products at every offset."""
    height, width = disparity.shape
    columns, scores = np.zeros((offsets, seen.shape[1]), i16), np.empty((offsets, width), i16)
    best, winner = np.empty(width, i16), np.zeros(width, i16)
    for y in range(1 - WINDOW, height):
        entering, leaving = y + WINDOW - 1, max(y - 1, 0)  # row 0 is padding
        best[:] = 0
        for offset in range(offsets):
            column, score = columns[offset], scores[offset]
            new, new_stored = seen[entering], stored[entering, offset:]
            old, old_stored = seen[leaving], stored[leaving, offset:]
            for x in range(len(column)):
                column[x] += new[x] * new_stored[x] - old[x] * old_stored[x]
            for x in range(width):
                total = i16(0)
                for i in range(WINDOW):
                    total = i16(total + column[x + i])
                score[x] = total
            for x in range(width):
                winner[x] = i16(offset) if score[x] > best[x] else winner[x]
                best[x] = max(score[x], best[x])
        if y >= 0:
            own, other = energies[0][y], energies[1][y]
            _locate(scores, winner, own, other, last, min_correlation, disparity[y])


@kernel
def _locate(
    scores: np.ndarray,
    winner: np.ndarray,
    own_energy: np.ndarray,
    stored_energy: np.ndarray,
    last: int,
    min_correlation: float,
    disparity: np.ndarray,
) -> None:
    """Fit a cosine to each peak that is high enough.

    A parabola would favour whole pixels, and a Gaussian half pixels.
    """
    for x in range(len(disparity)):
        at = winner[x]
        if not 0 < at < len(scores) - 1:
            continue
        own = own_energy[x]
        peak = scores[at, x] / np.sqrt(own * stored_energy[x + at])
        if peak < min_correlation:
            continue
        before = scores[at - 1, x] / np.sqrt(own * stored_energy[x + at - 1])
        after = scores[at + 1, x] / np.sqrt(own * stored_energy[x + at + 1])
        cosine = (before + after) / (2 * peak)  # of the phase that one pixel turns through
        if abs(cosine) < 1:
            phase = np.arctan((after - before) / (2 * peak * np.sqrt(1 - cosine**2)))
            disparity[x] = last - at - min(max(phase / np.arccos(cosine), -1), 1)
