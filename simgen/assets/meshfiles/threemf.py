"""3MF: the items of its build, with their components, colours and textures.

trimesh's reader would drop the colours, and any component that it cannot find.
"""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from simgen.assets.meshfiles.side_files import SideFiles, decode_image, missing
from simgen.assets.meshfiles.soup import (
    MOST_BYTES,
    BadFileError,
    Patch,
    Soup,
    check_count,
    damaged,
    look_up,
    placed,
)

UNITS = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "meter": 1.0}
UNITS |= {"inch": 0.0254, "foot": 0.3048}
MOST_BODIES = 100_000
_PATH = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"


def read_3mf(content: bytes, _: SideFiles) -> Soup:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise BadFileError(
                f"unpacks to more than the limit of {MOST_BYTES / 1e6:,.0f} MB. "
                "Export it more coarsely."
            )
        package = _Package(archive)
        links = fromstring(package.read("_rels/.rels", "part"))
        part = next(
            link.attrib["Target"] for link in links if link.attrib["Type"].endswith("/3dmodel")
        )
        model = package.model(part)
        patches, triangles = [], 0
        items = model.iterfind("{*}build/{*}item")
        for count, (T, body) in enumerate(package.bodies(part, items, np.eye(4))):
            check_count(triangles := triangles + sum(len(patch.corners) for patch in body))
            if count > MOST_BODIES:
                raise BadFileError(f"has over {MOST_BODIES:,} bodies. Export one part at a time.")
            # A mirrored body's winding is put right with all other flipped faces.
            patches += [replace(patch, corners=placed(patch.corners, T)) for patch in body]
    return Soup(patches, UNITS[model.get("unit", "millimeter")])


@dataclass
class _Package:
    archive: zipfile.ZipFile
    models: dict[str, Element] = field(default_factory=dict)
    resources: dict[tuple[str, str | None], Element] = field(default_factory=dict)
    meshes: dict[Element, list[Patch]] = field(default_factory=dict)

    def read(self, name: str, kind: str) -> bytes:
        for member in self.archive.namelist():
            if unquote(member).lower() == unquote(name).lstrip("/").lower():
                return self.archive.read(member)
        raise missing(kind, name)

    def model(self, part: str) -> Element:
        if part not in self.models:
            self.models[part] = model = fromstring(self.read(part, "part"))
            self.resources |= {(part, r.get("id")): r for r in model.iterfind("{*}resources/*")}
        return self.models[part]

    def resource(self, part: str, number: str) -> Element:
        self.model(part)
        if (part, number) not in self.resources:
            raise damaged(f"it uses resource {number!r}, which is not there")
        return self.resources[part, number]

    def bodies(
        self, part: str, uses: Iterator[Element], T_file_parent: np.ndarray
    ) -> Iterator[tuple[np.ndarray, list[Patch]]]:
        """Every object under these items or components, with its place in the file's frame."""
        for use in uses:
            home, T = use.get(_PATH, part), np.eye(4)
            if "transform" in use.attrib:
                T[:3] = np.array(use.attrib["transform"].split(), float).reshape(4, 3).T
            body = self.resource(home, use.attrib["objectid"])
            if body not in self.meshes:
                self.meshes[body] = list(self._patches(home, body))
            yield T_file_parent @ T, self.meshes[body]
            components = body.iterfind("{*}components/{*}component")
            yield from self.bodies(home, components, T_file_parent @ T)

    def _patches(self, part: str, body: Element) -> Iterator[Patch]:
        points = _table(list(body.iterfind("{*}mesh/{*}vertices/*")), ("x", "y", "z"), float)
        groups = defaultdict(list)
        for triangle in body.iterfind("{*}mesh/{*}triangles/*"):
            groups[triangle.get("pid") or body.get("pid")].append(triangle)
        for number, triangles in groups.items():
            corners = look_up(points, _table(triangles, ("v1", "v2", "v3"), int))
            if number is None:
                yield Patch(corners)
                continue
            first = body.get("pindex", "0")
            picks = [[t.get(p, t.get("p1", first)) for p in ("p1", "p2", "p3")] for t in triangles]
            yield self._coloured(corners, part, self.resource(part, number), np.array(picks, int))

    def _coloured(self, corners: np.ndarray, part: str, group: Element, picks: np.ndarray) -> Patch:
        if "texid" in group.attrib:
            name = self.resource(part, group.attrib["texid"]).attrib["path"]
            uv = look_up(_table(list(group), ("u", "v"), float), picks, "texture coordinate")
            image = decode_image(self.read(name, "texture"), name)
            return Patch(corners, image=image, uv=uv * (1, -1) + (0, 1))
        codes = [entry.get("color") or entry.get("displaycolor") for entry in group]
        colours = [list(bytes.fromhex(code[1:7])) for code in codes if code]
        # Blends of several materials have no one colour.
        return Patch(
            corners, look_up(np.array(colours) / 255, picks, "colour") if colours else None
        )


def _table(elements: list[Element], names: tuple[str, ...], kind: type) -> np.ndarray:
    values = [kind(element.attrib[name]) for element in elements for name in names]
    return np.array(values, kind).reshape(-1, len(names))
