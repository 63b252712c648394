"""Move a sensor's depth into the colour camera's image, as a camera's driver does."""

import numpy as np
from numba.extending import register_jitable

from simgen.geometry import Intrinsics
from simgen.sensors.kernel import kernel

_SEAM_PX = 0.5  # of the sensor's; a wider gap between two neighbours is a shadow, and stays open

f32 = np.float32


def register(
    depth: np.ndarray, sensor: Intrinsics, offset: tuple[float, float, float], colour: Intrinsics
) -> np.ndarray:
    """The colour camera's z (H, W) float32 from the sensor's, in metres with 0 for holes.

    `offset` is the sensor's place in the colour camera's frame. Each of its pixels is a small
    tile, and a colour pixel takes the nearest tile that covers its centre, so no two are blended.
    """
    if depth.shape != (sensor.height, sensor.width):
        raise ValueError(f"the depth must be {sensor.height, sensor.width}, not {depth.shape}")
    if sensor == colour and not any(offset):
        return depth
    pitch = colour.fx / sensor.fx, colour.fy / sensor.fy
    registered = np.zeros((colour.height, colour.width), f32)
    _lay_tiles(
        np.pad(depth.astype(f32, copy=False), 1),
        ((np.arange(sensor.width + 1) - 0.5 - sensor.cx) * pitch[0]).astype(f32),
        ((np.arange(sensor.height + 1) - 0.5 - sensor.cy) * pitch[1]).astype(f32),
        np.array([offset[0] * colour.fx, offset[1] * colour.fy, offset[2]], f32),
        np.array([colour.cx, colour.cy], f32),
        f32(_SEAM_PX * pitch[0]),
        registered,
    )
    return registered


@kernel
def _lay_tiles(
    depth: np.ndarray,
    edges_x: np.ndarray,
    edges_y: np.ndarray,
    offset: np.ndarray,
    centre: np.ndarray,
    seam: np.float32,
    out: np.ndarray,
) -> None:
    """Neighbouring tiles share their corners, which leaves no cracks in a rough surface.

    `depth` has a border of holes. The edges of the sensor's pixels, and the offset's x and y at
    1 m, are in colour pixels.
    """
    height, width = out.shape
    columns = depth.shape[1] - 2
    boxes = np.empty((4, columns), np.int32)
    tx, ty, tz, cx, cy = offset[0], offset[1], offset[2], centre[0], centre[1]
    inverse = np.empty_like(depth)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            inverse[y, x] = f32(1) / (depth[y, x] + tz) if depth[y, x] > 0 else f32(np.nan)
    for y in range(depth.shape[0] - 2):
        above, row, below = inverse[y], inverse[y + 1], inverse[y + 2]
        upper, lower = edges_y[y], edges_y[y + 1]
        for x in range(columns):
            # A ray through the edge e lands at e + (t − e tz) / z.
            per_left, per_right = tx - edges_x[x] * tz, tx - edges_x[x + 1] * tz
            per_top, per_bottom = ty - upper * tz, ty - lower * tz
            own, same = row[x + 1], seam / (abs(per_left) + abs(per_top))
            nw = _corner(own, row[x], above[x + 1], above[x], same)
            ne = _corner(own, row[x + 2], above[x + 1], above[x + 2], same)
            sw = _corner(own, row[x], below[x + 1], below[x], same)
            se = _corner(own, row[x + 2], below[x + 1], below[x + 2], same)
            left = edges_x[x] + min(per_left * nw, per_left * sw)
            right = edges_x[x + 1] + max(per_right * ne, per_right * se)
            top = upper + min(per_top * nw, per_top * ne)
            bottom = lower + max(per_bottom * sw, per_bottom * se)
            boxes[0, x], boxes[1, x] = _next(left + cx, width), _next(right + cx, width)
            boxes[2, x], boxes[3, x] = _next(top + cy, height), _next(bottom + cy, height)
        for x in range(columns):
            z = depth[y + 1, x + 1] + tz
            if row[x + 1] > 0:
                for v in range(np.uintp(boxes[2, x]), np.uintp(boxes[3, x])):
                    for u in range(np.uintp(boxes[0, x]), np.uintp(boxes[1, x])):
                        if out[v, u] == 0 or z < out[v, u]:
                            out[v, u] = z


@register_jitable(error_model="numpy")
def _corner(own: f32, beside: f32, over: f32, opposite: f32, same: f32) -> f32:
    """The mean inverse depth of those pixels round a corner that lie on our own surface.

    Summed by diagonals, so that all four pixels round it off alike.
    """
    a, b, c = abs(beside - own) < same, abs(over - own) < same, abs(opposite - own) < same
    total = (own + (opposite if c else f32(0))) + (
        (beside if a else f32(0)) + (over if b else f32(0))
    )
    return total / (f32(1) + f32(a) + f32(b) + f32(c))


@register_jitable
def _next(position: np.float32, size: int) -> np.int32:
    """The first pixel whose centre is not before this position, from 0 to `size`."""
    return np.int32(np.ceil(min(position, f32(size)) if position > 0 else f32(0)))
