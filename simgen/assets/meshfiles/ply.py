"""PLY, text or binary, coloured by vertex, by face, or by one or more textures.

trimesh's reader would accept a text file that stops early, and cannot take a binary one that
mixes triangles with other polygons.
"""

import codecs
import re
from dataclasses import dataclass, field

import numpy as np
from trimesh.util import decode_text

from simgen.assets.meshfiles.side_files import SideFiles
from simgen.assets.meshfiles.soup import Patch, Soup, check_count, damaged, look_up, triangulate

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPES |= {np.dtype(code).name: code for code in (*_TYPES.values(), "i8", "u8")}
_UV_NAMES = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"), ("texture_s", "texture_t"))
_COLOUR_NAMES = (
    ("red", "green", "blue"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("r", "g", "b"),
)


@dataclass
class _Element:
    count: int
    types: dict[str, list[np.dtype]] = field(default_factory=dict)
    """Each property's type; for a list, that of its length and then that of its items."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """Flat, one row after another."""
    lengths: dict[str, np.ndarray] = field(default_factory=dict)
    """Of each list, in each row."""

    def columns(self, choices: tuple[tuple[str, ...], ...]) -> np.ndarray | None:
        """The first of these sets of properties that it has, side by side."""
        names = next((names for names in choices if set(names) <= set(self.values)), None)
        return None if names is None else np.column_stack([self.values[name] for name in names])

    def colours(self) -> np.ndarray | None:
        """(N, 3) from 0 to 1."""
        colours = self.columns(_COLOUR_NAMES)
        if colours is None:
            return None
        kind = next(self.types[names[0]][0] for names in _COLOUR_NAMES if names[0] in self.types)
        if kind.kind == "f" and colours.max() <= 2:
            return colours
        return colours / (65535 if colours.max() > 255 else 255)


def read_ply(content: bytes, beside: SideFiles) -> Soup:
    elements, textures = _read(content)
    if "face" not in elements or not elements["face"].count:
        return Soup([])
    vertex, face = elements["vertex"], elements["face"]
    name = "vertex_indices" if "vertex_indices" in face.values else "vertex_index"
    v, sizes = face.values[name].astype(int), face.lengths[name]
    points = look_up(np.column_stack([vertex.values[axis] for axis in "xyz"]).astype(float), v)
    triangles, owners = triangulate(points, sizes)
    uv = _corner_uv(vertex, face, v, sizes)
    if textures and uv is not None:
        numbers = face.values.get("texnumber", np.zeros(face.count)).astype(int)[owners]
        images = {n: beside.image(textures[n]) if n >= 0 else None for n in np.unique(numbers)}
        groups = [(triangles[numbers == n], image) for n, image in images.items()]
        return Soup([Patch(points[mine], image=image, uv=uv[mine]) for mine, image in groups])
    by_vertex, by_face = vertex.colours(), face.colours()
    if by_vertex is not None and np.ptp(by_vertex, axis=0).any():
        return Soup([Patch(points[triangles], by_vertex[v[triangles]])])
    return Soup([Patch(points[triangles], None if by_face is None else by_face[owners, None])])


def _corner_uv(
    vertex: _Element, face: _Element, v: np.ndarray, sizes: np.ndarray
) -> np.ndarray | None:
    if "texcoord" in face.lengths and face.lengths["texcoord"].any():
        uv = np.zeros((len(v), 2))
        uv[np.repeat(face.lengths["texcoord"] > 0, sizes)] = face.values["texcoord"].reshape(-1, 2)
    elif (by_vertex := vertex.columns(_UV_NAMES)) is not None:
        uv = by_vertex[v]
    else:
        return None
    return uv * (1, -1) + (0, 1)


def _read(content: bytes) -> tuple[dict[str, _Element], list[str]]:
    """The elements by name, and the textures' file names."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16").encode()
    # The header's last line ends as its first does; a binary body may start with any byte.
    first = re.match(rb"(?:\xef\xbb\xbf)?\s*ply[ \t]*(\r\n|\r|\n)", content, re.IGNORECASE)
    last = first and re.search(rb"[\r\n]\s*end_header[ \t]*(?:%b|\r?\n)" % first[1], content)
    if not last:
        raise damaged("it has no whole PLY header")
    encoding, elements, textures = _header(decode_text(content[: last.start()]))
    check_count(elements.get("face", _Element(0)).count)
    body = content[last.end() :]
    if encoding == "ascii":
        # As doubles, text is read by the same code as a binary body.
        body = np.fromstring(body.replace(b",", b"."), sep=" ").tobytes()
    offset = 0
    for element in elements.values():
        stored = {
            name: [_stored_type(kind, encoding) for kind in kinds]
            for name, kinds in element.types.items()
        }
        offset = _fill(element, stored, body, offset)
    if body[offset:].strip(b"\0 \r\n"):
        raise damaged("it holds more than its header lists")
    return elements, textures


def _header(text: str) -> tuple[str, dict[str, _Element], list[str]]:
    encoding, elements, textures, element = "", {}, [], _Element(0)
    for line in text.splitlines():
        match line.lower().split():
            case ["format", encoding, *_]:
                pass
            case ["element", name, count]:
                elements[name] = element = _Element(int(count))
            case ["property", "list", *kinds, name] | ["property", *kinds, name]:
                if not kinds or not set(kinds) <= set(_TYPES):
                    raise damaged(f"its header has the line {line[:80]!r}")
                element.types[name] = [np.dtype(_TYPES[kind]) for kind in kinds]
            case ["comment", "texturefile", _, *_]:
                textures.append(line.split(None, 2)[2].strip().strip('"'))
    return encoding, elements, textures


def _stored_type(kind: np.dtype, encoding: str) -> np.dtype:
    if encoding == "ascii":
        return np.dtype(float)
    return kind.newbyteorder(">" if encoding == "binary_big_endian" else "<")


def _fill(element: _Element, types: dict[str, list[np.dtype]], body: bytes, offset: int) -> int:
    """Read an element's rows from `offset`. Returns where they end."""
    if not element.count or not types:
        return offset
    lists = [name for name, kinds in types.items() if len(kinds) == 2]
    runs, left, window = [], element.count, element.count
    # Rows are taken in runs whose lists are of one length: for most files, a single run.
    while left > 0:
        layout = _row_layout(types, body, offset)
        count = min(left, window, (len(body) - offset) // layout.itemsize)
        if not count:
            raise damaged("it holds less than its header lists")
        rows = np.frombuffer(body, layout, count, offset)
        for name in lists:
            others = rows[f"{name} length"] != rows[f"{name} length"][0]
            rows = rows[: others.argmax()] if others.any() else rows
        runs.append(rows)
        offset, left, window = offset + rows.nbytes, left - len(rows), 16 + 2 * len(rows)
    element.values = {name: np.concatenate([run[name].ravel() for run in runs]) for name in types}
    for name in lists:
        element.lengths[name] = np.concatenate([run[f"{name} length"] for run in runs]).astype(int)
    return offset


def _row_layout(types: dict[str, list[np.dtype]], body: bytes, offset: int) -> np.dtype:
    fields: list[tuple] = []
    for name, kinds in types.items():
        length = 1
        if len(kinds) == 2:
            if offset + kinds[0].itemsize > len(body):
                raise damaged("it holds less than its header lists")
            length = int(np.frombuffer(body, kinds[0], 1, offset)[0])
            fields.append((f"{name} length", kinds[0]))
            offset += kinds[0].itemsize
        fields.append((name, kinds[-1], (length,)))
        offset += length * kinds[-1].itemsize
    return np.dtype(fields)
