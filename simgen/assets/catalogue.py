"""The bundled parts, and what the names and paths given as objects stand for."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from simgen.assets import bop_models, ycb
from simgen.assets.folders import holds_meshes, safe_name, sources_at
from simgen.assets.source import ObjectSource
from simgen.assets.units import UNITS, check_unit
from simgen.assets.ycb_download import cached_mesh
from simgen.errors import SimgenError, unknown_name
from simgen.settings_file import parse_yaml
from simgen.storage import CAD_MODELS, expand_home

ALL_PARTS, ALL_YCB = "parts", "ycb"
_log = logging.getLogger("simgen")


@dataclass(frozen=True)
class Entry:
    """One bundled part, as the catalogue lists it."""

    number: int
    name: str
    family: str
    metal: str
    finish: str
    description: str

    @property
    def file(self) -> Path:
        return CAD_MODELS / f"{self.number:02d}_{self.name}.step"


@cache
def entries() -> tuple[Entry, ...]:
    """The bundled parts in catalogue order. Reads no mesh."""
    rows = parse_yaml(CAD_MODELS / "catalogue.yaml")
    return tuple(Entry(**row) for row in rows)


def is_name(spec: str) -> bool:
    """Whether a spec names bundled or YCB objects, and so is not a path."""
    return spec in _names()


def _split_unit(spec: str) -> tuple[str, str | None]:
    """A spec's path, and the unit that follows it in `PATH:UNIT`."""
    path, _, unit = spec.rpartition(":")
    return (path, unit) if path and unit in UNITS else (spec, None)


def find_objects(specs: Sequence[str], unit: str | None = None) -> tuple[ObjectSource, ...]:
    """The objects that `specs` name, in order. One that is named twice appears once.

    A spec is `parts`, `ycb`, the name of one of those, a mesh file or a folder. A path may end in
    `:UNIT`, which overrides what its files state; `unit` is for files that state none. Nothing is
    downloaded and no mesh is read.
    """
    check_unit(unit)
    found: dict[Path, ObjectSource] = {}
    for spec in specs:
        for source in _sources(spec):
            file = source.file.resolve()
            first = found.get(file, source)
            override = source.unit_override or first.unit_override
            found[file] = replace(first, unit=unit, unit_override=override)
    if not found:
        raise SimgenError(f"no objects were given. Name a mesh file, a folder or {ALL_PARTS!r}.")
    return _numbered(_distinctly_named(list(found.values())))


def _names() -> list[str]:
    return [ALL_PARTS, ALL_YCB, *(e.name for e in entries()), *(y.name for y in ycb.objects())]


def _sources(spec: str) -> list[ObjectSource]:
    if is_name(spec):
        if holds_meshes(Path(spec)):
            _log.warning(f"Warning: using simgen's own {spec!r}. For your folder, write ./{spec}")
        return _named_sources(spec)
    written, override = _split_unit(spec)
    path = expand_home(written)
    if written and path.exists():
        return [replace(source, unit_override=override) for source in sources_at(path)]
    before, _, after = spec.rpartition(":")
    if before and expand_home(before).exists():
        raise SimgenError(f"in {spec}: {unknown_name('unit', after, UNITS)}")
    if path.suffix or "/" in spec:
        raise SimgenError(f"there is no file or folder {path.absolute()}. Check the path.")
    raise SimgenError(f"{unknown_name('object', spec, _names())}; or give a mesh file or a folder.")


def _named_sources(spec: str) -> list[ObjectSource]:
    return [
        ObjectSource(entry.name, entry.file, entry.family, entry.metal, entry.finish, entry.number)
        for entry in entries()
        if spec in (ALL_PARTS, entry.name)
    ] + [
        ObjectSource(known.name, cached_mesh(known.name), ycb_id=known.ycb_id, known_unit="m")
        for known in ycb.objects()
        if spec in (ALL_YCB, known.name)
    ]


def _distinctly_named(sources: list[ObjectSource]) -> list[ObjectSource]:
    counts = Counter(source.name for source in sources)
    named: dict[str, ObjectSource] = {}
    for source in sources:
        # Every BOP dataset calls its objects the same.
        if counts[source.name] > 1 and source.bop_id and not source.ycb_id:
            folder = source.file.resolve().parent
            source = replace(source, name=safe_name([folder.parent.name, folder.name, source.name]))
        # Some file systems ignore case.
        other = named.setdefault(source.name.lower(), source)
        if other is not source:
            raise SimgenError(
                f"{other.file} and {source.file} would both be called {source.name!r}. "
                "Rename one of them, or leave one out."
            )
    return list(named.values())


def _numbered(sources: list[ObjectSource]) -> tuple[ObjectSource, ...]:
    """Each set keeps its own numbers, raised by the highest that the sets before it could have.

    The sets go in this order: bundled parts, YCB, each BOP folder, and all other files.
    """
    ycb_start = len(entries()) if any(source.obj_id for source in sources) else 0
    taken = ycb_start + (len(ycb.objects()) if any(source.ycb_id for source in sources) else 0)
    bop_starts: dict[Path, int] = {}
    for source in sources:
        if source.bop_id and not source.ycb_id and source.file.parent not in bop_starts:
            listed = bop_models.ycb_ids(source.file.parent)
            own = [obj_id for obj_id, ycb_id in listed.items() if not ycb_id]
            # A folder that holds YCB's objects and numbers its own after them is one set with YCB.
            follows_ycb = len(own) < len(listed) and ycb_start + min(own) > taken
            bop_starts[source.file.parent] = start = ycb_start if follows_ycb else taken
            taken = start + max(listed)
    others = itertools.count(taken + 1)

    def number(source: ObjectSource) -> int:
        if source.ycb_id:
            return ycb_start + source.ycb_id
        if source.bop_id:
            return bop_starts[source.file.parent] + source.bop_id
        return source.obj_id or next(others)

    return tuple(replace(source, obj_id=number(source)) for source in sources)
