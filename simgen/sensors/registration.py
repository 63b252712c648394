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
        np.pad(depth.astype(f32, copy=False), (0, 1), "edge"),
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
    """A tile reaches to where its neighbours' begin, which leaves no cracks in a rough surface.

    The edges of the sensor's pixels, and the offset's x and y at 1 m, are in colour pixels.
    """
    height, width = out.shape
    columns = depth.shape[1] - 1
    boxes = np.empty((4, columns), np.int32)
    tx, ty, tz, cx, cy = offset[0], offset[1], offset[2], centre[0], centre[1]
    for y in range(depth.shape[0] - 1):
        row, below, upper, lower = depth[y], depth[y + 1], edges_y[y], edges_y[y + 1]
        for x in range(columns):
            own = f32(1) / (row[x] + tz)
            # A ray through the edge e lands at e + (t − e tz) / z.
            per_x, per_y = tx - edges_x[x] * tz, ty - upper * tz
            next_x, next_y = tx - edges_x[x + 1] * tz, ty - lower * tz
            same = seam / (abs(per_x) + abs(per_y))
            east = _joined(own, row[x + 1], tz, same)
            south = _joined(own, below[x], tz, same)
            corner = _joined(own, below[x + 1], tz, same)
            left = edges_x[x] + min(per_x * own, per_x * south)
            right = edges_x[x + 1] + max(next_x * east, next_x * corner)
            top = upper + min(per_y * own, per_y * east)
            bottom = lower + max(next_y * south, next_y * corner)
            boxes[0, x], boxes[1, x] = _next(left + cx, width), _next(right + cx, width)
            boxes[2, x], boxes[3, x] = _next(top + cy, height), _next(bottom + cy, height)
        for x in range(columns):
            z = row[x] + tz
            if row[x] > 0 and z > 0:
                for v in range(np.uintp(boxes[2, x]), np.uintp(boxes[3, x])):
                    for u in range(np.uintp(boxes[0, x]), np.uintp(boxes[1, x])):
                        if out[v, u] == 0 or z < out[v, u]:
                            out[v, u] = z


@register_jitable
def _joined(own: np.float32, z: np.float32, tz: np.float32, same: np.float32) -> np.float32:
    """A neighbour's inverse depth if it lies on the same surface, and otherwise our own."""
    theirs = f32(1) / (z + tz)
    return theirs if (z > 0) & (abs(theirs - own) < same) else own


@register_jitable
def _next(position: np.float32, size: int) -> np.int32:
    """The first pixel whose centre is not before this position, from 0 to `size`."""
    return np.int32(np.ceil(min(position, f32(size)) if position > 0 else f32(0)))
