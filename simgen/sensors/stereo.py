"""Depth from two raw images: match whole pixels, refine, test and triangulate."""

import cv2
import numpy as np

from simgen.geometry import Intrinsics
from simgen.sensors.kernel import kernel
from simgen.sensors.matching import NO_MATCH, match
from simgen.sensors.profile import MAX_DEPTH_COUNT, PassiveStereo
from simgen.sensors.stereo_settings import Stereo

_MEAN_PX = 7
_CONTRAST_WINDOW = (7, 7)
_LEAST_CONTRAST = 4.0  # squared slope of the texture; about what rounding to counts gives
_MARGIN = 2  # pixels that the right eye's slope needs on each side
_REGION_STEP_PX = 3  # a larger step in disparity parts two regions; an Ensenso N35's setting

f32 = np.float32


def stereo_depth(profile: PassiveStereo, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(H, W) float32 z of a passive camera's left eye in its depth unit's steps, 0 for holes."""
    k, stereo = profile.intrinsics, profile.stereo
    counts = np.rint(depth_table(stereo, k) / profile.depth_unit)
    counts[counts > MAX_DEPTH_COUNT] = 0
    return (counts * profile.depth_unit).astype(f32).take(disparity_steps(stereo, left, right))


def disparity_steps(stereo: Stereo, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(H, W) int16 sub-pixel steps past the first disparity, 0 for holes.

    The images are (H, W) uint16 counts of at most 12 bits: Bayer mosaics, or monochrome.
    """
    (left_grey, left_texture), (right_grey, right_texture) = _prepare(left), _prepare(right)
    # The median removes lone mismatches and closes pinholes; the refinement tests what it gives.
    whole = cv2.medianBlur(match(left_grey, right_grey, stereo), 5)
    steps = _refine(left_texture, right_texture, whole, stereo)
    if stereo.min_region_px:
        cv2.filterSpeckles(steps, 0, stereo.min_region_px, _REGION_STEP_PX * stereo.subpixel_steps)
    return steps


def depth_table(stereo: Stereo, k: Intrinsics) -> np.ndarray:
    """z in metres for each value of `disparity_steps`, and 0 outside the camera's limits."""
    steps = np.arange(1, (stereo.disparities + 1) * stereo.subpixel_steps)
    parallax_px = stereo.first_parallax_px + steps / stereo.subpixel_steps
    z = k.fx * stereo.baseline / np.where(parallax_px > 0, parallax_px, -1)
    return np.append(0, np.where((stereo.nearest(k) <= z) & (z <= stereo.farthest(k)), z, 0))


def _prepare(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A raw image's uint16 grey image, and its float32 texture: grey less its mean along the row.

    Without the mean, a difference in brightness between the eyes does not read as a shift.
    """
    side = _MEAN_PX // 2 + 1
    grey, texture = np.empty(raw.shape, np.uint16), np.empty(raw.shape, np.float32)
    _filter(cv2.copyMakeBorder(raw, 1, 1, side, side, cv2.BORDER_REFLECT_101), grey, texture)
    return grey, texture


@kernel
def _filter(padded: np.ndarray, grey: np.ndarray, texture: np.ndarray) -> None:
    """A 3×3 binomial filter gives R + 2G + B on every site of a Bayer mosaic.

    On a monochrome image it stands for the smoothing that rectification brings.
    """
    height, width = grey.shape
    column, row = np.empty(padded.shape[1], np.uint16), np.empty(padded.shape[1] - 2, np.uint16)
    for y in range(height):
        above, level, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(len(column)):
            column[x] = above[x] + 2 * level[x] + below[x]
        for x in range(len(row)):
            row[x] = column[x] + 2 * column[x + 1] + column[x + 2]
        for x in range(width):
            total = f32(0)
            for i in range(_MEAN_PX):
                total += f32(row[x + i])
            grey[y, x] = row[x + _MEAN_PX // 2]
            texture[y, x] = f32(row[x + _MEAN_PX // 2]) - total * f32(1 / _MEAN_PX)


def _refine(left: np.ndarray, right: np.ndarray, whole: np.ndarray, stereo: Stereo) -> np.ndarray:
    """(H, W) int16 disparities in sub-pixel steps from two textures, 0 where they disagree.

    Each pixel votes for the shift that would cancel its difference between the eyes, as in Lucas
    and Kanade's method. The vote's weight is the product of the two eyes' slopes. Their noise is
    independent, so it averages out of that product, where a squared slope would draw the answer
    towards whole pixels. The mean weight is then also the correlation between the eyes.
    """
    slope = cv2.Sobel(left, -1, 1, 0, ksize=1, scale=0.5)
    contrast = cv2.sqrBoxFilter(slope, cv2.CV_32F, _CONTRAST_WINDOW)
    weights, votes = _vote(left, right, slope, contrast, whole, stereo.start_px)
    steps = np.empty(whole.shape, np.int16)
    across, down = (_taper(side) for side in stereo.window_px)
    _pool(whole, weights, votes, across, down, stereo.min_correlation, stereo.subpixel_steps, steps)
    return steps


def _taper(side: int) -> np.ndarray:
    """A parabolic window that sums to 1. A square one would leave its shape in the noise."""
    window = 1 - np.linspace(-1, 1, side + 2)[1:-1] ** 2
    return (window / window.sum()).astype(np.float32)


@kernel
def _vote(
    left: np.ndarray,
    right: np.ndarray,
    slope: np.ndarray,
    contrast: np.ndarray,
    whole: np.ndarray,
    first: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's weight and weighted disparity, written over `slope` and `contrast`."""
    height, width = whole.shape
    for y in range(height):
        seen = right[y]
        for x in range(width):
            at = x - first - np.int64(whole[y, x])
            if whole[y, x] == NO_MATCH or at < _MARGIN or at >= width - _MARGIN:
                slope[y, x] = contrast[y, x] = 0
                continue
            near = seen[np.uintp(at + 1)] - seen[np.uintp(at - 1)]
            far = seen[np.uintp(at + 2)] - seen[np.uintp(at - 2)]
            # True to within 5% up to a period of four pixels, where the textbook's five-point rule
            # is 15% low and so pushes answers towards half pixels.
            right_slope = f32(3 / 4) * near - f32(1 / 8) * far
            # Dividing by the contrast keeps a strong edge from ruling its whole window.
            scaled = slope[y, x] / (contrast[y, x] + f32(_LEAST_CONTRAST))
            weight = scaled * right_slope
            slope[y, x] = weight
            contrast[y, x] = weight * f32(whole[y, x]) + scaled * (seen[np.uintp(at)] - left[y, x])
    return slope, contrast


@kernel
def _gather(
    share: np.float32,
    own: np.ndarray,
    other: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    weight_sum: np.ndarray,
    vote_sum: np.ndarray,
) -> None:
    """Add a row of neighbours' votes, where they are on the same surface: within a disparity."""
    for x in range(min(len(own), len(other))):
        same = share if np.uint8(own[x] - other[x] + 1) <= 2 else f32(0)
        weight_sum[x] += same * weights[x]
        vote_sum[x] += same * votes[x]


@kernel
def _pool(
    whole: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    min_correlation: float,
    subpixel_steps: int,
    steps: np.ndarray,
) -> None:
    """Sum the votes along rows, in place, and then along columns."""
    height, width = whole.shape
    weight, vote = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for y in range(height):
        for i in range(len(across)):
            a, b = max(len(across) // 2 - i, 0), max(i - len(across) // 2, 0)
            own, other = whole[y, a:], whole[y, b:]
            _gather(across[i], own, other, weights[y, b:], votes[y, b:], weight[a:], vote[a:])
        for x in range(width):
            weights[y, x], votes[y, x] = weight[x], vote[x]
            weight[x] = vote[x] = 0
    for y in range(height):
        for i in range(len(down)):
            row = y + i - len(down) // 2
            if 0 <= row < height:
                _gather(down[i], whole[y], whole[row], weights[row], votes[row], weight, vote)
        for x in range(width):
            d = vote[x] / weight[x]
            passed = (
                (weight[x] > f32(min_correlation))
                & (abs(d - f32(whole[y, x])) < f32(1.5))
                & (d > 0)
                & (whole[y, x] != NO_MATCH)
            )
            steps[y, x] = np.int32(d * f32(subpixel_steps) + f32(0.5)) if passed else 0
            weight[x] = vote[x] = 0
