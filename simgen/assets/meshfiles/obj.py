"""Wavefront OBJ, with its materials.

trimesh's reader would misplace relative indices, fill concave polygons and pass over a lost
texture, all without a word.
"""

import logging
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from trimesh.util import decode_text

from simgen.assets.meshfiles.side_files import SideFiles, missing
from simgen.assets.meshfiles.soup import Patch, Soup, check_count, damaged, look_up, triangulate

_MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+.\d]+(?:e[-+]?\d+)?|on|off|[rgbmlz])(?=\s))+)\s+")
_log = logging.getLogger("simgen")


@dataclass
class _Lines:
    """What follows each keyword."""

    v: list[str] = field(default_factory=list)
    vt: list[str] = field(default_factory=list)
    f: list[str] = field(default_factory=list)
    mtllib: list[str] = field(default_factory=list)
    materials: dict[str, int] = field(default_factory=lambda: {"": 0})
    states: list[tuple[int, int, int]] = field(default_factory=list)
    """At each face: how many `v` and `vt` came before it, and its material."""


@dataclass
class _Material:
    colour: np.ndarray | None = None
    texture: str | None = None
    scale: np.ndarray = field(default_factory=lambda: np.ones(2))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))


def read_obj(content: bytes, beside: SideFiles) -> Soup:
    check_count(content.count(b"\nf "))
    lines = _gather(content)
    if not lines.f or not lines.v:
        return Soup([])
    sizes = np.array([len(face.split()) for face in lines.f])
    states = np.array(lines.states)
    v, vt = _indices(lines.f, np.repeat(states[:, :2], sizes, axis=0))
    points = look_up(_numbers(lines.v, (0, 1, 2)), v)
    # The format has no end mark, but a file that was cut stops in mid-line with vertices to spare.
    unused = np.bincount(v, minlength=len(lines.v)).min() == 0
    if sizes[-1] < 3 or (unused and content.endswith((lines.f[-1].encode(), b"\nf", b"\nf "))):
        raise damaged("it stops in the middle of its faces")
    triangles, owners = triangulate(points, sizes)
    materials, painted = _materials(lines, beside), _vertex_colours(lines.v)
    uvs = _numbers([f"{row} 0" for row in lines.vt], (0, 1)) if lines.vt else np.empty((0, 2))
    # Faces are grouped by their material, and by whether they have a place on its texture.
    groups = 2 * states[owners, 2] + (vt[triangles] >= 0).all(axis=1)
    order = np.argsort(groups, kind="stable")
    keys, starts = np.unique(groups[order], return_index=True)
    patches, names = [], list(lines.materials)
    for key, mine in zip(keys, np.split(triangles[order], starts[1:]), strict=True):
        material = materials.get(names[key // 2], _Material())
        if material.texture and key % 2:
            uv = look_up(uvs, vt[mine], "texture coordinate") * material.scale + material.offset
            image = beside.image(material.texture)
            patches.append(Patch(points[mine], image=image, uv=uv * (1, -1) + (0, 1)))
        else:
            colours = material.colour if painted is None else painted[v[mine]]
            patches.append(Patch(points[mine], colours))
    return Soup(patches)


def _statements(content: bytes) -> Iterator[tuple[str, str]]:
    """Each line's keyword and the rest of it."""
    text = re.sub(r"\\\r?\n", " ", decode_text(content).lstrip("\ufeff"))
    for line in text.splitlines():
        words = line.split(None, 1)
        if len(words) == 2:
            yield words[0].lower(), words[1].strip()


def _gather(content: bytes) -> _Lines:
    lines, material = _Lines(), 0
    for keyword, rest in _statements(content):
        if keyword == "f":
            lines.f.append(rest.partition("#")[0])
            lines.states.append((len(lines.v), len(lines.vt), material))
        elif keyword in ("v", "vt"):
            getattr(lines, keyword).append(rest.partition("#")[0])
        elif keyword == "usemtl":
            material = lines.materials.setdefault(rest, len(lines.materials))
        elif keyword == "mtllib":
            lines.mtllib += re.split(r"(?<=\.mtl)\s+", rest, flags=re.IGNORECASE)
    return lines


def _numbers(rows: list[str], columns: tuple[int, ...]) -> np.ndarray:
    # Numbers are set apart by spaces, so a comma can only be a decimal one.
    return np.loadtxt([row.replace(",", ".") for row in rows], usecols=columns, ndmin=2)


def _indices(faces: list[str], seen: np.ndarray) -> np.ndarray:
    """(2, N) vertex and texture indices from 0 of every corner; -1 where it has none."""
    corners = " ".join(faces).replace("//", "/0/").split()
    written = np.loadtxt([f"{c}/0" for c in corners], int, delimiter="/", usecols=(0, 1), ndmin=2)
    return np.where(written < 0, written + seen, written - 1).T


def _vertex_colours(rows: list[str]) -> np.ndarray | None:
    """(V, 3) from 0 to 1, white where a vertex has none; None if they are all alike."""
    has_colour = np.array([len(row.split()) >= 6 for row in rows])
    if not has_colour.any():
        return None
    given = _numbers([row for row, has in zip(rows, has_colour, strict=True) if has], (3, 4, 5))
    colours = np.ones((len(rows), 3))
    colours[has_colour] = given / 255 if given.max() > 2 else given
    return colours if np.ptp(colours, axis=0).any() else None


def _materials(lines: _Lines, beside: SideFiles) -> dict[str, _Material]:
    materials: dict[str, _Material] = {}
    for name in dict.fromkeys(lines.mtllib):
        content = beside.find(name := name.strip('"'))
        if content is not None:
            materials |= _read_mtl(content, posixpath.dirname(name.replace("\\", "/")))
        elif lines.vt:
            raise missing("material file", name)
        else:
            _log.info(f"{beside.folder / name} is missing, so its mesh has no colours")
    # Some scanners write one material and never say to use it.
    if len(materials) == 1:
        materials[""] = next(iter(materials.values()))
    return materials


def _read_mtl(content: bytes, folder: str) -> dict[str, _Material]:
    materials, material = {}, _Material()
    for keyword, rest in _statements(content):
        if keyword == "newmtl":
            materials[rest] = material = _Material()
        elif keyword == "kd":
            material.colour = _numbers([f"{rest.partition('#')[0]} " * 3], (0, 1, 2))[0]
        elif keyword == "map_kd":
            while option := _MAP_OPTION.match(rest):
                if option[1] in ("s", "o"):
                    values = [float(value) for value in option[2].split()[:2]]
                    (material.scale if option[1] == "s" else material.offset)[: len(values)] = (
                        values
                    )
                rest = rest[option.end() :]
            material.texture = posixpath.join(folder, rest.strip('"'))
    return materials
