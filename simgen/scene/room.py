"""A daylit workshop made of boxes, laid out from a seed. BlenderProc builds and lights it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simgen.scene.table import Table

FLOOR = -0.85
PROBE_POINT = (0.0, 0.0, 0.1)
"""Where the room's light is recorded."""
ROOMY_UP_TO = 1.5
"""The room grows for a camera that is further from the parts than this."""
_FITTINGS_AND_RIG = 1.2  # furniture and lamps stand out by up to 0.72 m

PANORAMA_SUFFIXES = (".hdr", ".exr")

Triple = tuple[float, float, float]
_PAINTS: tuple[Triple, ...] = (
    (0.62, 0.62, 0.6),
    (0.3, 0.31, 0.32),
    (0.05, 0.05, 0.055),
    (0.06, 0.13, 0.3),
    (0.42, 0.28, 0.15),
    (0.75, 0.74, 0.7),
    (0.12, 0.13, 0.13),
    (0.35, 0.06, 0.04),
)
_DARK: Triple = (0.06, 0.06, 0.065)


@dataclass(frozen=True)
class Box:
    """A matte box along the world's axes."""

    low: Triple
    high: Triple
    albedo: Triple
    emission: Triple = (0.0, 0.0, 0.0)
    """Relative radiance: the finished probe is scaled to the room's illuminance."""
    of_table: bool = False
    """The table shades the room, but is left out of the probe, which stands on it."""


@dataclass(frozen=True)
class Room:
    boxes: tuple[Box, ...]
    illuminance_lux: float
    """On the empty table."""
    hdr: Path | None = None
    """A panorama that gives the light, and the view past the table, in place of the boxes."""
    hdr_turn: float = 0.0
    """Of that panorama about z."""
    light_tint: Triple = (1.0, 1.0, 1.0)
    """The colour of the light on the table, after the camera's white balance."""


def make_room(
    rng: np.random.Generator,
    table: Table,
    illuminance_lux: float,
    lamps: bool,
    distance: float = 0,
) -> Room:
    """A room with space for a camera at `distance` from the parts, above them or at 45°."""
    half = np.array([table.length, table.width]) / 2
    near = half + rng.uniform(1.3, 2.4, (2, 2))  # [low or high side, axis]
    ceiling = FLOOR + rng.uniform(3.0, 3.7)
    if distance > ROOMY_UP_TO:
        near = np.maximum(near, half.min() + distance * 0.5**0.5 + _FITTINGS_AND_RIG)
        ceiling = max(ceiling, distance + _FITTINGS_AND_RIG)
    paint = _tinted(rng, rng.uniform(0.55, 0.75))
    low, high = (-near[0, 0], -near[0, 1]), (near[1, 0], near[1, 1])
    boxes = [
        Box((*low, FLOOR - 0.1), (*high, FLOOR), _tinted(rng, rng.uniform(0.16, 0.3))),
        *_ceiling(rng, low, high, ceiling, lamps),
        *_table_body(table),
    ]
    glazed = int(rng.integers(4))
    for wall in range(4):
        axis, side = wall % 2, wall // 2
        span = (low[1 - axis], high[1 - axis])
        fittings = [Box((span[0], -0.1, FLOOR), (span[1], 0, ceiling), paint)]
        if wall == glazed:
            fittings += _windows(rng, span, ceiling, daylight=1.0)
        elif wall == (glazed + 1) % 4:
            fittings += _windows(rng, (span[0], sum(span) / 2), ceiling, rng.uniform(0.3, 0.8))
        fittings += _furniture(rng, span, tall=(wall - glazed) % 4 > 1)
        boxes += [_against_wall(box, axis, 2 * side - 1, near[side, axis]) for box in fittings]
    return Room(tuple(boxes), illuminance_lux)


def _against_wall(box: Box, axis: int, sign: int, distance: float) -> Box:
    """Move a box from a wall's frame (along it, out from it, up) to the world."""
    corners = np.array([box.low, box.high])
    corners[:, 1] = sign * (distance - corners[:, 1])
    low, high = np.sort(corners[:, [1 - axis, axis, 2]], axis=0).tolist()
    return replace(box, low=tuple(low), high=tuple(high))


def _tinted(rng: np.random.Generator, grey: float) -> Triple:
    warmth = rng.uniform(-0.02, 0.06)
    return (grey * (1 + warmth), grey, grey * (1 - 1.5 * warmth))


def _table_body(table: Table) -> Iterator[Box]:
    x, y = table.length / 2, table.width / 2
    yield Box((-x, -y, -0.08), (x, y, -0.001), (table.albedo,) * 3, of_table=True)
    for left in (-x, x - 0.05):
        for front in (-y, y - 0.05):
            yield Box(
                (left, front, FLOOR), (left + 0.05, front + 0.05, -0.08), _DARK, of_table=True
            )


def _ceiling(
    rng: np.random.Generator,
    low: tuple[float, float],
    high: tuple[float, float],
    z: float,
    lamps: bool,
) -> Iterator[Box]:
    """The ceiling with its beams, a duct, a roof light and rows of strip lamps."""
    yield Box((*low, z), (*high, z + 0.1), _tinted(rng, rng.uniform(0.5, 0.75)))
    for x in np.arange(low[0] + rng.uniform(0.3, 1), high[0], rng.uniform(1.2, 1.8)):
        yield Box((x, low[1], z - 0.25), (x + 0.16, high[1], z), (0.2, 0.21, 0.22))
    y = rng.uniform(low[1] + 0.5, high[1] - 1)
    yield Box((low[0], y, z - 0.55), (high[0], y + 0.4, z - 0.27), (0.3, 0.3, 0.31))
    x, y = rng.choice([-1, 1], 2) * rng.uniform(0.7, 1.2, 2)
    yield Box((x - 0.6, y - 0.4, z - 0.02), (x + 0.6, y + 0.4, z), _DARK, (0.93, 1.0, 1.1))
    glow: Triple = (2.6, 2.5, 2.2) if lamps else (0.0, 0.0, 0.0)
    for x in np.arange(low[0] + 0.6, high[0] - 1.3, 2.1):
        for y in np.arange(low[1] + 0.9, high[1] - 0.5, 1.7):
            yield Box((x, y, z - 0.62), (x + 1.2, y + 0.13, z - 0.58), (0.8, 0.8, 0.8), glow)


def _windows(
    rng: np.random.Generator, span: tuple[float, float], ceiling: float, daylight: float
) -> Iterator[Box]:
    """Panes that glow with the sky above and with dimmer land below, in their frames."""
    sill, head = FLOOR + rng.uniform(0.9, 1.1), ceiling - 0.35
    skyline = sill + rng.uniform(0.3, 0.6)
    width = rng.uniform(1.1, 1.7)
    sky = (0.94 * daylight, daylight, 1.1 * daylight)
    land = (0.27 * daylight, 0.28 * daylight, 0.22 * daylight)
    for left in np.arange(span[0] + 0.4, span[1] - width, width + rng.uniform(0.3, 0.8)):
        right, transom = left + width, head - 0.55
        yield Box((left, 0, skyline), (right, 0.01, head), _DARK, sky)
        yield Box((left, 0, sill), (right, 0.01, skyline), _DARK, land)
        for x in (left, left + width / 2, right):
            yield Box((x - 0.035, 0, sill), (x + 0.035, 0.05, head), _PAINTS[1])
        for z in (sill, transom, head):
            yield Box((left, 0, z - 0.035), (right, 0.045, z + 0.035), _PAINTS[1])


def _furniture(rng: np.random.Generator, span: tuple[float, float], tall: bool) -> Iterator[Box]:
    """Benches, cabinets and shelves along a wall, with things standing on them."""
    left = span[0] + rng.uniform(0.7, 1.0)
    while (right := left + rng.uniform(0.6, 1.5)) < span[1] - 0.7:
        depth, paint = rng.uniform(0.4, 0.7), _PAINTS[rng.integers(len(_PAINTS))]
        top = FLOOR + (rng.uniform(1.6, 2.3) if tall and rng.random() < 0.75 else 0.85)
        shelves = np.arange(FLOOR + 0.15, top, 0.45) if rng.random() < 0.5 else np.array([top])
        solid_to = shelves[0]
        yield Box((left, 0.02, FLOOR), (right, depth, solid_to), paint)
        for x in (left, right - 0.04) if len(shelves) > 1 else ():
            yield Box((x, 0.02, solid_to), (x + 0.04, depth + 0.01, top), paint)
        for z in shelves:
            yield Box((left + 0.01, 0.02, z), (right - 0.01, depth + 0.02, z + 0.03), _PAINTS[0])
            for x in np.arange(left + 0.06, right - 0.3, 0.32):
                size = rng.uniform(0.12, 0.3, 3)
                far = (x + size[0], 0.1 + size[1], z + 0.03 + size[2])
                yield Box((x, 0.1, z + 0.03), far, _PAINTS[rng.integers(len(_PAINTS))])
        left = right + rng.uniform(0.05, 0.7)


def box_mesh(boxes: tuple[Box, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (8N, 3) and triangles (12N, 3), box after box: −x, +x, −y, +y, −z, +z."""
    is_high = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
    quads = np.array(
        [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]]
    )
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(12, 3)
    vertices = np.reshape([np.where(is_high, box.high, box.low) for box in boxes], (-1, 3))
    return vertices, (triangles + 8 * np.arange(len(boxes))[:, None, None]).reshape(-1, 3)
