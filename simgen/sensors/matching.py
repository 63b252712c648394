"""Whole-pixel stereo matching: census costs, summed over a box and along three scan lines.

This is Hirschmüller's semi-global matching, streamed row by row as a chip does it, so no cost
volume is ever held. Lane i of a cost vector is disparity LANES − 1 − i, which makes the right
eye's candidates for a pixel one run of memory.
"""

import cv2
import numpy as np
from numba.extending import register_jitable

from simgen.sensors import lanes as v
from simgen.sensors.kernel import kernel
from simgen.sensors.lanes import LANES
from simgen.sensors.profile import Stereo

NO_MATCH = 255

_REACH = 4  # the D400 chip's census window is 9×9
# 32 of the window's 80 neighbours, as (dy, dx): a chequerboard without its four corners and its
# four nearest points, whose noise is mostly the centre's own after demosaicing.
_NEIGHBOURS = np.array(
    [
        (dy + _REACH, dx + _REACH)
        for dy in range(-_REACH, _REACH + 1)
        for dx in range(-_REACH, _REACH + 1)
        if (dx + dy) % 2 == 0 and 2 < dx * dx + dy * dy < 32
    ]
)
_PLANES = len(_NEIGHBOURS) // 8
_BOX = 7  # a column of 7 costs of at most 32 still fits a byte
_HALF = _BOX // 2
_PEAK = 2  # disparities on either side of the best that belong to its own peak


def match(left: np.ndarray, right: np.ndarray, stereo: Stereo) -> np.ndarray:
    """(H, W) uint8 disparities of the left of two (H, W) uint16 grey images, or NO_MATCH."""
    height, width = left.shape
    left_codes, right_codes = _census(left), _census(right)
    # A disparity outside the search costs the most.
    barred = np.where(np.arange(LANES) < LANES - stereo.disparities, 255, 0).astype(np.uint8)
    notch = np.where(abs(np.arange(-LANES, LANES)) <= _PEAK, 255, 0).astype(np.uint8)
    penalties = stereo.step_penalty, stereo.jump_penalty
    tests = stereo.disparities, stereo.uniqueness, stereo.left_right_px

    history = _aligned_zeros(_BOX, width * LANES)
    columns, costs, downward, partial = _aligned_zeros(4, (width + _BOX) * LANES)
    right_choice = np.empty(width + LANES, np.uint8)
    disparity = np.empty((height, width), np.uint8)
    _match_rows(
        left_codes, right_codes, barred, notch, penalties, tests,
        history, columns, costs, downward, partial, right_choice, disparity,
    )  # fmt: skip
    return disparity


def _aligned_zeros(rows: int, length: int) -> np.ndarray:
    """Bytes that start on a cache line: a vector that straddles two loads at half the speed."""
    memory = np.zeros(rows * length + LANES, np.uint8)
    start = -memory.ctypes.data % LANES
    return memory[start : start + rows * length].reshape(rows, length)


def _census(grey: np.ndarray) -> np.ndarray:
    """(H, planes × (LANES + W)) uint8: one bit a neighbour, set where it is the darker.

    Each plane starts with LANES bytes for the candidates beyond the left border. Half of their
    bits are set, so that they cost what a random match does.
    """
    height, width = grey.shape
    padded = cv2.copyMakeBorder(grey, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REFLECT_101)
    codes = np.empty((height, _PLANES, LANES + width), np.uint8)
    codes[..., :LANES] = 0b01010101
    _compare(padded, _NEIGHBOURS, codes)
    return codes.reshape(height, -1)


@kernel
def _compare(padded: np.ndarray, neighbours: np.ndarray, codes: np.ndarray) -> None:
    width = codes.shape[2] - LANES
    for y in range(codes.shape[0]):
        centre = padded[y + _REACH, _REACH:]
        for i in range(len(neighbours)):
            other = padded[y + neighbours[i, 0], neighbours[i, 1] :]
            code = codes[y, i // 8, LANES:]
            for x in range(width):  # eight shifts push out whatever the byte held
                code[x] = 2 * code[x] + (other[x] < centre[x])


@kernel
def _match_rows(
    left: np.ndarray,
    right: np.ndarray,
    barred: np.ndarray,
    notch: np.ndarray,
    penalties: tuple[int, int],
    tests: tuple[int, int, int],
    history: np.ndarray,
    columns: np.ndarray,
    costs: np.ndarray,
    downward: np.ndarray,
    partial: np.ndarray,
    right_choice: np.ndarray,
    disparity: np.ndarray,
) -> None:
    height, width = disparity.shape
    for y in range(1 - _BOX, height):
        row = min(max(y + _HALF, 0), height - 1)
        _add_row(left[row], right[row], history[y % _BOX], columns, width)
        if y >= 0:
            _scan_right(columns, barred, penalties, costs, downward, partial, width)
            _scan_left(costs, partial, notch, penalties, tests, right_choice, disparity[y])


@register_jitable
def _add_row(
    left: np.ndarray, right: np.ndarray, oldest: np.ndarray, columns: np.ndarray, width: int
) -> None:
    """Move the box's column sums down a row. They start at _HALF, after a margin of zeros."""
    for x in range(width):
        cost = v.splat(0)
        for plane in range(_PLANES):
            at = plane * (LANES + width) + x
            code = v.splat(left[np.uintp(at + LANES)])
            cost = v.add(cost, v.hamming(code, v.load(right, at + 1)))
        column = (x + _HALF) * LANES
        kept = v.subtract(v.load(columns, column), v.load(oldest, x * LANES))
        v.store(columns, column, v.add(kept, cost))
        v.store(oldest, x * LANES, cost)


@register_jitable
def _extend(path: v.Lanes, cost: v.Lanes, penalties: tuple[int, int]) -> v.Lanes:
    """The cheapest way to each disparity of the next pixel, above the cheapest so far."""
    step = v.add(v.minimum(v.slide_up(path), v.slide_down(path)), v.splat(penalties[0]))
    smooth = v.subtract(v.minimum(path, step), v.splat(v.smallest(path)))
    return v.add(cost, v.minimum(smooth, v.splat(penalties[1])))


@register_jitable
def _scan_right(
    columns: np.ndarray,
    barred: np.ndarray,
    penalties: tuple[int, int],
    costs: np.ndarray,
    downward: np.ndarray,
    partial: np.ndarray,
    width: int,
) -> None:
    """Sum the box, scaled by 1/16, and extend the paths from the left and from above."""
    box = rightward = v.splat(0)
    for x in range(-_HALF, width):
        box = v.add(box, v.shift_right(v.load(columns, (x + 2 * _HALF) * LANES), v.splat(3)))
        if x >= 0:
            at = x * LANES
            cost = v.add(v.shift_right(box, v.splat(1)), v.load(barred, 0))
            box = v.subtract(box, v.shift_right(v.load(columns, at), v.splat(3)))
            rightward = _extend(rightward, cost, penalties)
            down = _extend(v.load(downward, at), cost, penalties)
            v.store(costs, at, cost)
            v.store(downward, at, down)
            v.store(partial, at, v.add(rightward, down))


@register_jitable
def _scan_left(
    costs: np.ndarray,
    partial: np.ndarray,
    notch: np.ndarray,
    penalties: tuple[int, int],
    tests: tuple[int, int, int],
    right_choice: np.ndarray,
    disparity: np.ndarray,
) -> None:
    """Add the path from the right, choose for both eyes, and keep the choices that pass."""
    disparities, uniqueness, left_right = tests
    leftward = right_age = v.splat(0)
    right_cost = v.splat(255)
    for x in range(len(disparity) - 1, -1, -1):
        leftward = _extend(leftward, v.load(costs, x * LANES), penalties)
        total = v.add(v.load(partial, x * LANES), leftward)
        best = v.smallest(total)
        lane = v.first_equal(total, v.splat(best))
        second = v.smallest(v.add(total, v.load(notch, LANES - lane)))
        d = LANES - 1 - lane
        passed = (second >= best + uniqueness) & (d <= x) & (d < disparities - 1)
        disparity[x] = d if passed else NO_MATCH
        # Each right pixel rides up the lanes as x falls, and leaves at disparity 0. So the number
        # of steps since its best match is, by then, that match's disparity.
        right_cost = v.slide_up(right_cost)
        right_age = v.add(v.slide_up(right_age), v.splat(1))
        right_age = v.where_less(total, right_cost, v.splat(0), right_age)
        right_cost = v.minimum(total, right_cost)
        v.store(right_choice, x, right_age)
    for x in range(len(disparity)):
        d = np.int64(disparity[x])
        if d != NO_MATCH and abs(right_choice[x - d + LANES - 1] - d) > left_right:
            disparity[x] = NO_MATCH
