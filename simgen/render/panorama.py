"""Read a user's HDR panorama."""

from pathlib import Path

import cv2
import numpy as np

from simgen.errors import SimgenError
from simgen.scene.room import PANORAMA_SUFFIXES

_WIDTHS = (768, 2048)  # the least, so that it turns in fine steps, and the most


def check_panorama_path(path: Path) -> None:
    if not path.is_file():
        raise SimgenError(f"{path}: there is no such HDR image. Check the path.")
    if path.suffix.lower() not in PANORAMA_SUFFIXES:
        raise SimgenError(
            f"{path}: a panorama must hold the light's whole range. Use an .hdr or .exr file."
        )


def read_panorama(path: Path) -> np.ndarray:
    """(H, 2H, 3) float32 relative radiance, from 0 to 1, laid out as in the file.

    It is resized by area, which keeps a sun's energy. A texel that overflowed gets the brightest
    finite value; one that is negative or not a number gets 0.
    """
    check_panorama_path(path)
    # Needs no variant. Importing `rays` would fix the device before it is chosen.
    from mitsuba import mitsuba_ext as mi

    try:
        rgb = mi.Bitmap.PixelFormat.RGB
        bitmap = mi.Bitmap(str(path)).convert(rgb, mi.Struct.Type.Float32, srgb_gamma=False)
    except (RuntimeError, MemoryError):
        raise SimgenError(
            f"{path}: cannot be read as an HDR image; it may be cut short. "
            "Download it again, or save it as Radiance HDR or as OpenEXR with R, G and B channels."
        ) from None
    image = np.asarray(bitmap)
    height, width = image.shape[:2]
    if abs(width - 2 * height) > 0.02 * width:
        raise SimgenError(
            f"{path}: it is {width}×{height}, but a panorama is twice as wide as it is high. "
            "Use an equirectangular image of the whole sphere."
        )
    np.fmax(image, 0, out=image)
    brightest = image.max(where=np.isfinite(image), initial=1e-30)
    np.minimum(image, brightest, out=image)
    image /= brightest
    rows = int(np.clip(width, *_WIDTHS)) // 2
    filtering = cv2.INTER_AREA if rows < height else cv2.INTER_LINEAR
    return cv2.resize(image, (2 * rows, rows), interpolation=filtering)
