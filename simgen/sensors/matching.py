"""Whole-pixel stereo matching: census costs, summed over a box and along three scan lines.

This is Hirschmüller's semi-global matching, streamed row by row as a chip does it, so no cost
volume is ever held. Disparities here count from the first of the search. The last lane of a cost
vector is disparity 0, which makes the right eye's candidates for a pixel one run of memory.
"""

import cv2
import numpy as np
from numba.extending import register_jitable

from simgen.sensors import lanes as v
from simgen.sensors.kernel import kernel
from simgen.sensors.stereo_settings import Stereo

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
_MAX_LANES = 256
_NOTCH = np.where(abs(np.arange(-_MAX_LANES, _MAX_LANES)) <= _PEAK, 255, 0).astype(np.uint8)


def match(left: np.ndarray, right: np.ndarray, stereo: Stereo) -> np.ndarray:
    """(H, W) uint8 disparities of the left of two (H, W) uint16 grey images, or NO_MATCH."""
    disparity = np.empty(left.shape, np.uint8)
    blocks = -(-stereo.disparities // v.BLOCK)
    lanes = blocks * v.BLOCK
    row = (left.shape[1] + _BOX) * lanes
    _match_rows(
        (0,) * blocks,
        cv2.copyMakeBorder(left, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REFLECT_101),
        cv2.copyMakeBorder(right, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REFLECT_101),
        # A disparity outside the search costs the most.
        np.where(np.arange(lanes) < lanes - stereo.disparities, 255, 0).astype(np.uint8),
        (stereo.step_penalty, stereo.jump_penalty),
        (stereo.start_px, stereo.disparities, stereo.uniqueness, stereo.left_right_px),
        _aligned_zeros(_BOX, row),
        _aligned_zeros(4, row),
        disparity,
    )
    return disparity


def _aligned_zeros(rows: int, length: int) -> np.ndarray:
    """Bytes that start on a cache line, so that no load has to read two lines."""
    memory = np.zeros(rows * length + v.BLOCK, np.uint8)
    start = -memory.ctypes.data % v.BLOCK
    return memory[start : start + rows * length].reshape(rows, length)


@kernel
def _match_rows(
    blocks: tuple[int, ...],
    left: np.ndarray,
    right: np.ndarray,
    barred: np.ndarray,
    penalties: tuple[int, int],
    search: tuple[int, int, int, int],
    history: np.ndarray,
    sums: np.ndarray,
    disparity: np.ndarray,
) -> None:
    """`history` holds the costs of the box's rows, and `sums` four more rows of cost vectors."""
    height, width = disparity.shape
    lanes = v.count(v.zeros(blocks))
    # Candidates beyond the borders have half their bits set, and so cost what chance does.
    codes = np.full((2, _PLANES * (lanes + width)), 0b01010101, np.uint8)
    right_choice = np.empty(width + lanes, np.uint8)
    for y in range(1 - _BOX, height):
        newest = min(max(y + _HALF, 0), height - 1)
        _census(left, newest, codes[0], lanes)
        _census(right, newest, codes[1], lanes + search[0])
        _scan_right(blocks, codes[0], codes[1], barred, penalties, history[y % _BOX], sums, width)
        if y >= 0:
            _scan_left(blocks, sums[1], sums[3], penalties, search, right_choice, disparity[y])


@register_jitable
def _census(padded: np.ndarray, y: int, codes: np.ndarray, start: int) -> None:
    """One row's bits, set where a neighbour is darker. Column 0 goes to `start` of each plane."""
    plane = len(codes) // _PLANES
    first, end = max(-start, 0), min(padded.shape[1] - 2 * _REACH, plane - start)
    centre = padded[y + _REACH, _REACH + first :]
    for i in range(len(_NEIGHBOURS)):
        other = padded[y + _NEIGHBOURS[i, 0], _NEIGHBOURS[i, 1] + first :]
        code = codes[i // 8 * plane + start + first :]
        for x in range(end - first):  # eight shifts push out whatever the byte held
            code[x] = 2 * code[x] + (other[x] < centre[x])


@register_jitable
def _census_cost(zero: v.Lanes, left: np.ndarray, right: np.ndarray, x: int, width: int) -> v.Lanes:
    cost, lanes = zero, v.count(zero)
    for plane in range(_PLANES):
        at = plane * (lanes + width) + x
        code = v.splat(zero, left[np.uintp(at + lanes)])
        cost = v.add(cost, v.hamming(code, v.load(zero, right, at + 1)))
    return cost


@register_jitable
def _extend(path: v.Lanes, cost: v.Lanes, penalties: tuple[int, int]) -> v.Lanes:
    """The cheapest way to each disparity of the next pixel, above the cheapest so far."""
    step = v.add(v.minimum(v.slide_up(path), v.slide_down(path)), v.splat(path, penalties[0]))
    smooth = v.subtract(v.minimum(path, step), v.splat(path, v.smallest(path)))
    return v.add(cost, v.minimum(smooth, v.splat(path, penalties[1])))


@register_jitable
def _scan_right(
    blocks: tuple[int, ...],
    left: np.ndarray,
    right: np.ndarray,
    barred: np.ndarray,
    penalties: tuple[int, int],
    oldest: np.ndarray,
    sums: np.ndarray,
    width: int,
) -> None:
    """Move the box down a row, and extend the paths from the left and from above.

    A path's steps wait on each other, so the box's work is nearly free in the same loop.
    """
    columns, costs, downward, partial = sums[0], sums[1], sums[2], sums[3]
    zero = box = rightward = v.zeros(blocks)
    lanes, one, three = v.count(zero), v.splat(zero, 1), v.splat(zero, 3)
    for x in range(-_HALF, width):
        entering = (x + 2 * _HALF) * lanes  # the columns start after a margin of _HALF zeros
        newest = _census_cost(zero, left, right, min(x + _HALF, width - 1), width)
        kept = v.subtract(v.load(zero, columns, entering), v.load(zero, oldest, entering))
        column = v.add(kept, newest)
        v.store(column, columns, entering)
        v.store(newest, oldest, entering)
        box = v.add(box, v.shift_right(column, three))
        if x >= 0:
            at = x * lanes
            cost = v.add(v.shift_right(box, one), v.load(zero, barred, 0))  # 1/16 of the box
            box = v.subtract(box, v.shift_right(v.load(zero, columns, at), three))
            rightward = _extend(rightward, cost, penalties)
            down = _extend(v.load(zero, downward, at), cost, penalties)
            v.store(cost, costs, at)
            v.store(down, downward, at)
            v.store(v.add(rightward, down), partial, at)


@register_jitable
def _scan_left(
    blocks: tuple[int, ...],
    costs: np.ndarray,
    partial: np.ndarray,
    penalties: tuple[int, int],
    search: tuple[int, int, int, int],
    right_choice: np.ndarray,
    disparity: np.ndarray,
) -> None:
    """Add the path from the right, choose for both eyes, and keep the choices that pass."""
    first, disparities, uniqueness, left_right = search
    zero = leftward = right_age = v.zeros(blocks)
    lanes, width, right_cost = v.count(zero), len(disparity), v.splat(zero, 255)
    for x in range(width - 1, -1, -1):
        leftward = _extend(leftward, v.load(zero, costs, x * lanes), penalties)
        total = v.add(v.load(zero, partial, x * lanes), leftward)
        best = v.smallest(total)
        lane = v.first_equal(total, v.splat(zero, best))
        second = v.smallest(v.add(total, v.load(zero, _NOTCH, _MAX_LANES - lane)))
        d = lanes - 1 - lane
        in_view = (first + d <= x) & (x - first - d < width)
        passed = (second >= best + uniqueness) & in_view & (d < disparities - 1)
        disparity[x] = d if passed else NO_MATCH
        # Each right pixel rides up the lanes as x falls, and leaves at disparity 0. So the number
        # of steps since its best match is, by then, that match's disparity.
        right_cost = v.slide_up(right_cost)
        right_age = v.add(v.slide_up(right_age), v.splat(zero, 1))
        right_age = v.where_less(total, right_cost, zero, right_age)
        right_cost = v.minimum(total, right_cost)
        v.store(right_age, right_choice, x)
    for x in range(width):
        d = np.int64(disparity[x])
        to_go = max(d - x, 0)  # for a right pixel that had not left when the row ended
        if d != NO_MATCH and abs(right_choice[x - d + lanes - 1] + to_go - d) > left_right:
            disparity[x] = NO_MATCH
