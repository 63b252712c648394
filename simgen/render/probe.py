"""The room's light probe: rendered by BlenderProc, cached, and used by both engines.

A probe is (H, 2H, 3) float32 linear RGB in cd/m². Rows run from straight up to straight down.
The middle column looks along +x, and the column a quarter of the way across along +y.
"""

import hashlib
import io

import numpy as np

from simgen.render.blender.process import BlenderProcess
from simgen.scene.room import Room
from simgen.storage import cache_dir, write_atomically

_WIDTH = 768
_SAMPLES = 8
_REVISION = 1  # raise it when the same boxes would render differently


def room_probe(room: Room) -> np.ndarray:
    key = hashlib.sha256(repr((room.boxes, _WIDTH, _SAMPLES, _REVISION)).encode()).hexdigest()
    path = cache_dir("probes") / f"{key[:32]}.npy"
    if not path.exists():
        with BlenderProcess() as blender:
            function = "simgen.render.blender.room:render_panorama"
            panorama = blender.call(function, room.boxes, _WIDTH, _SAMPLES)
        content = io.BytesIO()
        np.save(content, panorama)
        write_atomically(path, content.getvalue())
    panorama = np.load(path)
    # Channel by channel, which makes the light on the table white, as a camera's balance would.
    return panorama * (room.illuminance_lux / irradiance(panorama)).astype(np.float32)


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
