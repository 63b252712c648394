"""STL, binary or text. Its stored normals and the makers' rival colour schemes are not used."""

import io
import re

import numpy as np
from trimesh.exchange.stl import load_stl_binary
from trimesh.util import decode_text

from simgen.assets.meshfiles.side_files import SideFiles
from simgen.assets.meshfiles.soup import Patch, Soup, check_count, damaged

HEADER_BYTES, TRIANGLE_BYTES = 84, 50


def read_stl(content: bytes, _: SideFiles) -> Soup:
    count = int.from_bytes(content[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    length = HEADER_BYTES + TRIANGLE_BYTES * count
    # A binary file may start with "solid" too, and some have a few bytes of padding.
    if 0 <= len(content) - length < TRIANGLE_BYTES:
        check_count(count)
        points = load_stl_binary(io.BytesIO(content[:length])).get("vertices", np.empty(0))
    elif b"facet" in content[:4096].replace(b"\0", b"").lower()[5:] and _is_text(content):
        points = _text_points(decode_text(content).lower())
    else:
        raise damaged(f"it is no whole binary STL at {len(content):,} bytes, and no text STL")
    return Soup([Patch(points.reshape(-1, 3, 3).astype(float))])


def _is_text(content: bytes) -> bool:
    return b"\0\0" not in content[:4096]


def _text_points(text: str) -> np.ndarray:
    count = text.count("endfacet")
    check_count(count)
    if text.rfind("endsolid") < text.rfind("endfacet") or "endsolid" not in text:
        raise damaged("it has no last 'endsolid' line")
    rows = re.findall(r"\svertex\s+([-+.\dni]\S*\s+\S+\s+\S+)", re.sub(r"solid[^\r\n]*", "", text))
    if not rows or len(rows) != 3 * count:
        raise damaged(f"it has {len(rows):,} vertices for {count:,} triangles")
    # Numbers are set apart by spaces, so a comma can only be a decimal one.
    return np.loadtxt([" ".join(row.replace(",", ".").split()) for row in rows])
