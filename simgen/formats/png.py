"""PNG encoding with ISA-L's deflate, which releases the GIL.

OpenCV and Pillow spend several times as long on a file of the same size, and a cluttered frame
has about a hundred of them.
"""

import struct

import numpy as np
from isal import isal_zlib

_GREY, _RGB, _PALETTE = 0, 2, 3
_FILTER_UP = 2
_LEVEL = 1  # level 0 is no faster, and level 2 no smaller


def encode(image: np.ndarray, palette: bytes | None = None) -> bytes:
    """The PNG of (H, W, 3) uint8 RGB, or of (H, W) uint8 or uint16 grey.

    With a `palette` of RGB triples, (H, W) uint8 holds indices into it.
    """
    height, width = image.shape[:2]
    big_endian = np.ascontiguousarray(image, image.dtype.newbyteorder(">"))
    rows = big_endian.view(np.uint8).reshape(height, -1)
    scanlines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    scanlines[:, 0] = _FILTER_UP
    scanlines[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=scanlines[1:, 1:])
    kind = _RGB if image.ndim == 3 else _PALETTE if palette else _GREY
    return _file(scanlines, width, 8 * image.itemsize, kind, palette)


class MaskEncoder:
    """Encodes masks of one size from their crops, on one reused canvas. For one thread."""

    def __init__(self, height: int, width: int) -> None:
        self._scanlines = np.zeros((height, 1 + width), np.uint8)  # filter 0: none

    def encode(self, crop: np.ndarray, window: tuple[slice, slice]) -> bytes:
        """The 8-bit PNG that is 255 where the bool `crop`, laid on `window`, is set."""
        pixels = self._scanlines[:, 1:]
        np.multiply(crop, np.uint8(255), out=pixels[window])
        content = _file(self._scanlines, pixels.shape[1], 8, _GREY, None)
        pixels[window] = 0
        return content


def _file(scanlines: np.ndarray, width: int, bits: int, kind: int, palette: bytes | None) -> bytes:
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, len(scanlines), bits, kind, 0, 0, 0))]
    if palette:
        chunks.append((b"PLTE", palette))
    chunks += [(b"IDAT", _deflate(scanlines.reshape(-1).data)), (b"IEND", b"")]
    pieces = [b"\x89PNG\r\n\x1a\n"]
    for tag, data in chunks:
        checksum = isal_zlib.crc32(data, isal_zlib.crc32(tag))
        pieces += [struct.pack(">I", len(data)), tag, data, struct.pack(">I", checksum)]
    return b"".join(pieces)


def _deflate(data: memoryview) -> bytes:
    """A zlib stream that is the same on every call.

    ISA-L 2.32's main loop hashes a stray register at the start of a stream (`write_first_byte` in
    igzip_icf_body_h1_gr_bt.asm), so `isal_zlib.compress` now and then gives other, equally valid
    bytes. Flushing the first 4 to 16 bytes alone starts the stream in its tail loop instead.
    """
    stream = isal_zlib.compressobj(_LEVEL)
    head = stream.compress(data[:8]) + stream.flush(isal_zlib.Z_SYNC_FLUSH)
    return b"".join([head, stream.compress(data[8:]), stream.flush()])
