"""All of a file's images, material colours and vertex colours, as one `Texture`."""

import numpy as np

from simgen.assets.meshfiles.side_files import KEPT_PIXELS, reduced
from simgen.assets.meshfiles.soup import Patch, damaged
from simgen.assets.model import Texture

UNCOLOURED = 0.8
"""The sRGB of faces that have no colour in a file where others do."""
# Each tile's edge is repeated this far round it, so that blending takes nothing from the next.
GUTTER = 2
# Exporters overshoot an image's edge by a little without meaning it to repeat.
OVERSHOOT = 0.002


def merged_texture(patches: list[Patch]) -> Texture | None:
    """The colours of the patches' triangles, in their order. None if all is one flat colour."""
    groups: dict[int | None, list[int]] = {}
    for number, patch in enumerate(patches):
        groups.setdefault(None if patch.image is None else id(patch.image), []).append(number)
    if _is_flat(patches):
        return None
    tiles = []
    for key, numbers in groups.items():
        members = [patches[number] for number in numbers]
        tiles.append(_swatches(members) if key is None else _picture(members, len(groups)))
    atlas = tiles[0] if len(tiles) == 1 else _pack(tiles)
    starts = np.cumsum([0, *(len(patch.corners) for patch in patches)])
    faces = [np.arange(starts[n], starts[n + 1]) for numbers in groups.values() for n in numbers]
    return Texture(atlas.image, atlas.corner_uv[np.argsort(np.concatenate(faces))].astype("f4"))


def _bytes(patch: Patch) -> np.ndarray:
    colours = np.full(3, UNCOLOURED) if patch.colours is None else patch.colours
    if not np.isfinite(colours).all():
        raise damaged("it has colours that are not numbers")
    return np.round(255 * np.clip(colours, 0, 1)).astype(np.uint8)


def _is_flat(patches: list[Patch]) -> bool:
    """Faces with no colour do not count: they are no reason to paint a part."""
    given = (
        _bytes(patch) if patch.image is None else patch.image
        for patch in patches
        if patch.image is not None or patch.colours is not None
    )
    first = None
    for colours in given:
        first = colours.reshape(-1, 3)[0] if first is None else first
        if (colours != first).any():
            return False
    return True


def _picture(patches: list[Patch], sharers: int) -> Texture:
    """The patches' one image, laid out as many times as one triangle runs across it."""
    image, uv = patches[0].image, np.concatenate([p.uv for p in patches if p.uv is not None])
    assert image is not None
    if not np.abs(uv).max() < 1e6:
        raise damaged("it has texture coordinates that are not numbers")
    low, high = uv.min(axis=1, keepdims=True), uv.max(axis=1, keepdims=True)
    inside = (low > -OVERSHOOT) & (high < 1 + OVERSHOOT)
    uv = uv - np.where(inside, 0, np.floor(low + OVERSHOOT))
    across, down = np.maximum(np.ceil(uv.max(axis=(0, 1)) - OVERSHOOT), 1).astype(int)
    pixels = max(KEPT_PIXELS * min(4 / sharers, 1), 64) / (across * down)
    if pixels < 4:  # so many repeats blur to one colour
        return Texture(reduced(image, 1), np.zeros_like(uv))
    tiled = np.tile(reduced(image, pixels), (down, across, 1))
    return Texture(tiled, np.clip(uv / (across, down), 0, 1))


def _swatches(patches: list[Patch]) -> Texture:
    """A square cell for each distinct triple of corner colours, which blends between them."""
    triples = np.concatenate([np.broadcast_to(_bytes(p), p.corners.shape) for p in patches])
    keys = np.ascontiguousarray(triples).reshape(-1, 9).view("V9").ravel()
    _, first, cell_of = np.unique(keys, return_index=True, return_inverse=True)
    across = int(np.ceil(np.sqrt(len(first))))
    down, side = -(-len(first) // across), int(np.clip(1024 // across, 2, 16))
    u, v = np.meshgrid(*[np.linspace(0, 1, side, dtype="f4")] * 2)
    weights = np.stack([1 - u - v, u, v], axis=-1).reshape(-1, 3)
    cells = np.zeros((down * across, side * side, 3), np.uint8)
    cells[: len(first)] = np.clip(np.round(weights @ triples[first]), 0, 255)
    image = cells.reshape(down, across, side, side, 3).swapaxes(1, 2)
    origins = side * np.column_stack([cell_of % across, cell_of // across])
    centres = origins[:, None] + 0.5 + (side - 1) * np.array([(0, 0), (1, 0), (0, 1)])
    size = side * across, side * down
    return Texture(image.reshape(size[1], size[0], 3), centres / size)


def _pack(tiles: list[Texture]) -> Texture:
    """The tiles in rows on one image, with their triangles one after another."""
    sizes = np.array([tile.image.shape[1::-1] for tile in tiles]) + 2 * GUTTER
    width = max(sizes[:, 0].max(), np.sqrt(2 * sizes.prod(axis=1).sum()))
    origins, x, y, bottom = np.zeros_like(sizes), 0, 0, 0
    for i in np.argsort(-sizes[:, 1], kind="stable"):
        if x + sizes[i, 0] > width:
            x, y = 0, bottom
        origins[i] = x, y
        x, bottom = x + sizes[i, 0], max(bottom, y + sizes[i, 1])
    whole = (origins + sizes).max(axis=0)
    image, uvs = np.zeros((whole[1], whole[0], 3), np.uint8), []
    for tile, (x, y), (w, h) in zip(tiles, origins, sizes, strict=True):
        image[y : y + h, x : x + w] = np.pad(tile.image, [(GUTTER,) * 2] * 2 + [(0, 0)], "edge")
        uvs.append((tile.corner_uv * tile.image.shape[1::-1] + (x + GUTTER, y + GUTTER)) / whole)
    return Texture(image, np.concatenate(uvs))
