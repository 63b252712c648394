"""The room's light probe, for both engines: rendered by BlenderProc, or a user's HDR image.

A probe is (H, 2H, 3) float32 linear RGB in cd/m². Rows run from straight up to straight down.
The middle column looks along +x, and the column a quarter of the way across along +y.
"""

import hashlib
import io
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from simgen.array_files import read_npy
from simgen.errors import SimgenError
from simgen.render.blender.process import BlenderProcess
from simgen.render.panorama import check_panorama_path, read_panorama
from simgen.scene.room import Box, Room
from simgen.storage import cache_dir, write_atomically

_WIDTH = 768
_SAMPLES = 8
_REVISION = 1  # raise it when the same boxes or file would give another panorama
_TABLE_ALBEDO = (0.2, 0.2, 0.2)
_LUMINANCE = (0.2126, 0.7152, 0.0722)  # ITU-R BT.709


def room_probe(room: Room) -> np.ndarray:
    """Cheap for a room or HDR file that this process has met, in any turn, tint and brightness."""
    if room.hdr is None:
        # Any table sends the room much the same light, so all of one size share a probe.
        boxes = (replace(b, albedo=_TABLE_ALBEDO) if b.of_table else b for b in room.boxes)
        panorama, light = _of_boxes(tuple(boxes))
    else:
        check_panorama_path(room.hdr)
        status = room.hdr.stat()
        panorama, light = _of_file(room.hdr.resolve(), status.st_size, status.st_mtime_ns)
        columns = round(room.hdr_turn / (2 * np.pi) * panorama.shape[1])
        panorama = np.roll(panorama, -columns, axis=1)
    # Channel by channel, which sets the light's colour on the table, as a camera's balance does.
    wanted = room.illuminance_lux * np.divide(room.light_tint, np.dot(room.light_tint, _LUMINANCE))
    return panorama * (wanted / light).astype(np.float32)


@lru_cache(maxsize=32)
def _of_boxes(boxes: tuple[Box, ...]) -> tuple[np.ndarray, np.ndarray]:
    def render() -> np.ndarray:
        with BlenderProcess() as blender:
            function = "simgen.render.blender.room:render_panorama"
            return blender.call(function, boxes, _WIDTH, _SAMPLES)

    panorama = _kept((boxes, _WIDTH, _SAMPLES), render)
    return panorama, irradiance(panorama)


@lru_cache(maxsize=4)
def _of_file(path: Path, *version: int) -> tuple[np.ndarray, np.ndarray]:
    panorama = _kept((str(path), version), lambda: read_panorama(path))
    light = irradiance(panorama)
    if light.min() <= 1e-4 * max(light.max(), panorama.mean()):
        raise SimgenError(
            f"{path}: its upper half is black, or lacks one of red, green and blue, "
            "so it cannot light the table. Choose another panorama."
        )
    return panorama, light


def _kept(recipe: tuple[object, ...], make: Callable[[], np.ndarray]) -> np.ndarray:
    """A panorama from the cache. If it is missing, one process makes it while the others wait."""
    key = hashlib.sha256(repr((*recipe, _REVISION)).encode()).hexdigest()
    path = cache_dir("probes") / f"{key[:32]}.npy"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                content = io.BytesIO()
                np.save(content, make())
                write_atomically(path, content.getvalue())
    return read_npy(path)


def direction(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """(..., 3) unit vectors of the points a share u across and a share v down a probe."""
    azimuth, polar = 2 * np.pi * (0.5 - u), np.pi * v
    x, y = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth)
    return np.stack(np.broadcast_arrays(x, y, np.cos(polar)), axis=-1)


def row_weights(height: int) -> np.ndarray:
    """(height,) each row's share in the light on a surface that faces up."""
    return np.diff(np.sin(np.minimum(np.linspace(0, np.pi, height + 1), np.pi / 2)) ** 2)


def irradiance(probe: np.ndarray) -> np.ndarray:
    """(3,) on a surface that faces up."""
    return np.pi * row_weights(len(probe)) @ probe.mean(axis=1, dtype=float)
