"""Smear each pixel along the line that its piece of the scene travels during the exposure.

The line is centred on the pixel, so the picture stays lined up with labels taken at mid-exposure.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from simgen.geometry import Intrinsics
from simgen.sensors.kernel import kernel

MAX_STREAK_PX = 100
"""Across or down; longer streaks are shortened to this."""

_STEPS = 2  # a streak's extent is rounded to 1 / this of a pixel, so neighbours share a filter
_KEPT = 32  # filters are kept in a table of this side, by their extent modulo it
_MAX_TAPS = 3 * MAX_STREAK_PX + 9
_RUN = 8  # pixels that are filtered at once
_BIAS = 1 << 12  # makes an extent positive, so that two fit in one number

f32 = np.float32


@dataclass(frozen=True, eq=False)
class Motion:
    """How a camera moves through a still scene at one moment."""

    velocity: np.ndarray
    """(6,) in m/s, then rad/s, along the camera's own axes."""
    depth: np.ndarray
    """(H, W) float32: the camera's exact z in metres, 0 for infinitely far."""


def smear(
    radiance: np.ndarray, k: Intrinsics, motion: Motion, exposure_ms: float, baseline: float = 0
) -> np.ndarray:
    """(H, W, 3) float32 linear light, averaged over the exposure.

    `radiance` is what an eye sees at mid-exposure, `baseline` metres to the camera's right.
    """
    if radiance.shape != (k.height, k.width, 3) or motion.depth.shape != (k.height, k.width):
        raise ValueError(f"the light and the depth must be {k.width}×{k.height}")
    travel, turn = np.split(motion.velocity * exposure_ms / 1000, 2)
    blurred = np.empty(radiance.shape, f32)
    _smear(
        radiance.reshape(-1),
        motion.depth,
        ((np.arange(k.width) - k.cx) / k.fx).astype(f32),
        ((np.arange(k.height) - k.cy) / k.fy).astype(f32),
        np.array([*travel + np.cross(turn, (baseline, 0, 0)), *turn, k.fx, k.fy], f32),
        f32(k.fx * baseline),
        blurred.reshape(-1),
    )
    return blurred


@kernel
def _smear(
    light: np.ndarray,
    depth: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    step: np.ndarray,
    focal_baseline: np.float32,
    out: np.ndarray,
) -> None:
    height, width = depth.shape
    inverse, streaks = np.empty(width, f32), np.empty(width, np.int32)
    # For each kept filter: its streak, its number of taps, and how far it reaches across and down.
    kept = np.zeros((_KEPT * _KEPT, 4), np.int32)
    shifts = np.empty((len(kept), _MAX_TAPS, 2), np.int32)
    jumps, weights = np.empty(shifts.shape[:2], np.intp), np.empty(shifts.shape[:2], f32)
    for y in range(height):
        _inverse_depth(depth[y], focal_baseline, inverse)
        _streaks(inverse, xs, ys[y], step, streaks)
        x = 0
        while x < width:
            streak, end = streaks[x], x + 1
            while end < width and streaks[end] == streak:
                end += 1
            slot = (streak >> 16) % _KEPT * _KEPT + streak % _KEPT
            if kept[slot, 0] != streak:
                _make_filter(streak, width, kept[slot], shifts[slot], jumps[slot], weights[slot])
            taps, across, down = kept[slot, 1], kept[slot, 2], kept[slot, 3]
            while x < end:
                at = 3 * (y * width + x)
                if across <= x <= width - _RUN - across and down <= y < height - down:
                    # What this writes past the streak's end is overwritten next.
                    _filter_run(light, out, at, jumps, weights, slot * _MAX_TAPS, taps)
                    x = min(x + _RUN, end)
                else:
                    _filter_pixel(light, out, x, y, width, shifts[slot, :taps], weights[slot])
                    x += 1


@register_jitable(error_model="numpy")
def _filter_pixel(
    light: np.ndarray,
    out: np.ndarray,
    x: int,
    y: int,
    width: int,
    shifts: np.ndarray,
    weights: np.ndarray,
) -> None:
    """For a pixel near the border, beyond which the picture is taken to go on unchanged."""
    last_row = len(light) // (3 * width) - 1
    red = green = blue = f32(0)
    for tap in range(len(shifts)):
        for sign in (-1, 1):
            u = min(max(x + sign * shifts[tap, 0], 0), width - 1)
            v = min(max(y + sign * shifts[tap, 1], 0), last_row)
            source = np.uintp(3 * (v * width + u))
            red += weights[tap] * light[source]
            green += weights[tap] * light[source + np.uintp(1)]
            blue += weights[tap] * light[source + np.uintp(2)]
    at = 3 * (y * width + x)
    out[at], out[at + 1], out[at + 2] = red, green, blue


@register_jitable(error_model="numpy")
def _inverse_depth(depth: np.ndarray, focal_baseline: np.float32, inverse: np.ndarray) -> None:
    """One row of 1 / z, as seen by the eye. What the camera cannot see is taken for background."""
    if focal_baseline == 0:
        for x in range(len(depth)):
            inverse[x] = f32(1) / depth[x] if depth[x] > 0 else f32(0)
        return
    filled, value = 0, f32(0)
    for x in range(len(depth)):  # from the left, so that the nearer of two comes last
        value = f32(1) / depth[x] if depth[x] > 0 else f32(0)
        lands = x - int(focal_baseline * value + f32(0.5))
        if lands >= 0:
            inverse[np.uintp(lands)] = value
            while filled < lands:
                inverse[np.uintp(filled)] = value
                filled += 1
            filled = max(filled, lands + 1)
    inverse[filled:] = value


@register_jitable(error_model="numpy")
def _streaks(
    inverse: np.ndarray, xs: np.ndarray, y: np.float32, step: np.ndarray, streaks: np.ndarray
) -> None:
    """The motion field of Longuet-Higgins and Prazdny, rounded, with x in the upper 16 bits."""
    tx, ty, tz, rx, ry, rz = step[0], step[1], step[2], step[3], step[4], step[5]
    scale_x, scale_y = step[6] * f32(_STEPS), step[7] * f32(_STEPS)
    for i in range(len(xs)):
        x = xs[i]
        spread = tz * inverse[i] + rx * y - ry * x
        u = scale_x * (x * spread - tx * inverse[i] - ry + rz * y)
        v = scale_y * (y * spread - ty * inverse[i] + rx - rz * x)
        shrink = min(f32(MAX_STREAK_PX * _STEPS) / max(abs(u), abs(v)), f32(1))
        across, down = (
            np.int32(u * shrink + f32(_BIAS + 0.5)), np.int32(v * shrink + f32(_BIAS + 0.5))
        )  # fmt: skip
        streaks[i] = across << 16 | down


@register_jitable(error_model="numpy")
def _make_filter(
    streak: int,
    width: int,
    summary: np.ndarray,
    shifts: np.ndarray,
    jumps: np.ndarray,
    weights: np.ndarray,
) -> None:
    """The taps of one half of a streak; the other half mirrors them.

    Sharing a point among four pixels spreads it. The line is drawn shorter by as much, which gives
    the filter the variance of the true streak along it: its length squared over 12.
    """
    u, v = ((streak >> 16) - _BIAS) / _STEPS, ((streak & 0xFFFF) - _BIAS) / _STEPS
    length = np.sqrt(u * u + v * v)
    points = 8 + 4 * int(length)
    low, high = 0.0, 1.0
    for _ in range(12):
        share, moment = (low + high) / 2, 0.0
        for point in range(points):
            along = share * (point + 0.5) / points / 2
            fx, fy = u * along % 1, v * along % 1
            moment += (along * length**2) ** 2 + u * u * fx * (1 - fx) + v * v * fy * (1 - fy)
        low, high = (share, high) if moment / points < length**4 / 12 else (low, share)
    taps = across = down = 0
    for point in range(points):
        along = low * (point + 0.5) / points / 2
        for corner in range(4):
            x, y = int(np.floor(u * along)) + corner % 2, int(np.floor(v * along)) + corner // 2
            weight = (1 - abs(u * along - x)) * (1 - abs(v * along - y)) / points / 2
            if weight > 0:
                tap = taps - 1
                while tap >= 0 and (shifts[tap, 0] != x or shifts[tap, 1] != y):
                    tap -= 1
                if tap < 0:
                    tap, taps = taps, taps + 1
                    shifts[tap, 0], shifts[tap, 1] = x, y
                    jumps[tap], weights[tap] = 3 * (y * width + x), 0
                    across, down = max(across, abs(x)), max(down, abs(y))
                weights[tap] += weight
    summary[0], summary[1], summary[2], summary[3] = streak, taps, across, down


def _filter_run_code(_, light, out, at, jumps, weights, first, taps):  # type: ignore[no-untyped-def]
    """`out[at:] = Σ weight (light[at + jump:] + light[at − jump:])` for `_RUN` pixels.

    The taps start at the flat index `first`. Written for LLVM, so that the sums stay in registers.
    """
    vector = ir.VectorType(ir.FloatType(), 3 * _RUN)
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), 3 * _RUN), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        light, out, at, jumps, weights, first, taps = values

        def element(array: Any, index: Any) -> Any:
            return builder.gep(builder.extract_value(array, 4), [index])  # the array's data

        def run(array: Any, index: Any) -> Any:
            return builder.bitcast(element(array, index), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, taps) as loop:
            tap = builder.add(first, loop.index)
            jump, weight = (builder.load(element(array, tap)) for array in (jumps, weights))
            one = builder.insert_element(ir.Constant(vector, None), weight, ir.IntType(32)(0))
            ends = (run(light, move(at, jump)) for move in (builder.add, builder.sub))
            pair = builder.fadd(*(builder.load(end, align=4) for end in ends))
            term = builder.fmul(pair, builder.shuffle_vector(one, one, everywhere))
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), run(out, at), align=4)

    return types.void(light, out, types.intp, jumps, weights, types.intp, types.intp), emit


_filter_run: Any = intrinsic(_filter_run_code)
