"""Decodes the PNGs that simgen writes with ISA-L, and proves any PNG's checksums.

A cluttered frame has about a hundred masks, on which Pillow spends several times as long. It also
passes over a damaged or missing end.
"""

import itertools
import struct

import numpy as np
from isal import isal_zlib
from PIL import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# By bit depth and colour type: grey, palette, RGB.
_BYTES_A_PIXEL = {(8, 0): 1, (8, 3): 1, (16, 0): 2, (8, 2): 3}
_NO_FILTER, _FILTER_UP = 0, 2


def decode(content: bytes) -> np.ndarray | None:
    """The pixels, or palette indices. None if it is another kind of file, or of PNG."""
    if not content.startswith(_SIGNATURE):
        return None
    chunks = _chunks(memoryview(content))
    data = [body for tag, body in chunks if tag == b"IDAT"]
    if chunks[0][0] != b"IHDR" or len(chunks[0][1]) != 13 or len(data) != 1:
        return None
    width, height, bits, kind, _, _, interlaced = struct.unpack(">IIBBBBB", chunks[0][1])
    size = _BYTES_A_PIXEL.get((bits, kind))
    if size is None or interlaced or not 0 < width * height <= (Image.MAX_IMAGE_PIXELS or 0):
        return None
    scanlines = isal_zlib.decompressobj().decompress(data[0], height * (1 + width * size))
    lines = np.frombuffer(scanlines, np.uint8).reshape(height, 1 + width * size)
    filters = lines[:, 0]
    if filters[0] not in (_NO_FILTER, _FILTER_UP) or (filters != filters[0]).any():
        return None
    rows = lines[:, 1:].copy()
    if filters[0] == _FILTER_UP:
        for above, row in itertools.pairwise(rows):
            row += above
    if size == 2:
        return rows.view(">u2").astype(np.uint16)
    return rows.reshape(height, width, 3) if size == 3 else rows


def _chunks(content: memoryview) -> list[tuple[bytes, memoryview]]:
    chunks: list[tuple[bytes, memoryview]] = []
    start = len(_SIGNATURE)
    while not chunks or chunks[-1][0] != b"IEND":
        end = start + 8 + int.from_bytes(content[start : start + 4])
        if end + 4 > len(content):
            raise ValueError("it is cut short")
        if isal_zlib.crc32(content[start + 4 : end]) != int.from_bytes(content[end : end + 4]):
            raise ValueError("a checksum is wrong")
        chunks.append((bytes(content[start + 4 : start + 8]), content[start + 8 : end]))
        start = end + 4
    return chunks
