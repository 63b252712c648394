"""The bundled parts, and what the names and paths given as objects stand for."""

import itertools
import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from simgen.assets.load import SUFFIXES, check_file_type, load_model
from simgen.assets.model import Model
from simgen.errors import SimgenError, unknown_name
from simgen.settings_file import parse_yaml
from simgen.storage import CAD_MODELS, expand_home

ALL_PARTS = "parts"
_OTHER_MODELS = (".stl", ".obj", ".ply", ".glb", ".gltf", ".3mf", ".iges", ".igs")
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


@dataclass(frozen=True)
class ObjectSource:
    """An object that has been found but not yet read. A user's file has no family or metal."""

    name: str
    """Unique in a run, and safe as a file name."""
    file: Path
    family: str | None = None
    metal: str | None = None
    finish: str | None = None
    obj_id: int = 0
    """Its class in the labels: the catalogue's number, or its place among the user's files."""
    ycb_id: int | None = None

    def load(self) -> Model:
        model = load_model(self.file)
        return replace(
            model, name=self.name, family=self.family, metal=self.metal, finish=self.finish
        )


@cache
def entries() -> tuple[Entry, ...]:
    """The bundled parts in catalogue order. Reads no mesh."""
    rows = parse_yaml(CAD_MODELS / "catalogue.yaml")
    return tuple(Entry(**row) for row in rows)


def find_objects(specs: Sequence[str], unit: str | None = None) -> tuple[ObjectSource, ...]:
    """The objects that `specs` name, in order. One that is named twice appears once.

    A spec is `parts`, a bundled part's name, a STEP file or a folder of them. The user's files are
    numbered from 1 or, beside bundled parts, from after the catalogue's last.
    """
    found: dict[str, ObjectSource] = {}
    for spec in specs:
        for source in _sources(spec):
            # Some file systems ignore case.
            other = found.setdefault(source.name.lower(), source)
            if other.file.resolve() != source.file.resolve():
                raise SimgenError(
                    f"{other.file} and {source.file} would both be called {source.name!r}. "
                    "Rename one of them."
                )
    if not found:
        raise SimgenError(f"no objects were given. Name a STEP file, a folder or {ALL_PARTS!r}.")
    numbers = itertools.count(len(entries()) + 1 if any(s.obj_id for s in found.values()) else 1)
    return tuple(replace(s, obj_id=s.obj_id or next(numbers)) for s in found.values())


def check_objects(sources: Sequence[ObjectSource]) -> None:
    """Read every object once, so that a bad file or unit stops a run before it starts."""
    for source in sources:
        source.load()


def _sources(spec: str) -> list[ObjectSource]:
    bundled = [
        ObjectSource(entry.name, entry.file, entry.family, entry.metal, entry.finish, entry.number)
        for entry in entries()
        if spec in (ALL_PARTS, entry.name)
    ]
    if bundled and Path(spec).is_dir() and any(map(_is_model, Path(spec).iterdir())):
        _log.warning(f"Warning: using the bundled {spec!r}. For your folder, write ./{spec}")
    return bundled or [ObjectSource(_safe_name(file), file.absolute()) for file in _files(spec)]


def _files(spec: str) -> list[Path]:
    path = expand_home(spec)
    if spec and path.is_dir():
        files = [file for file in sorted(path.iterdir()) if _is_model(file)]
        if not files:
            raise SimgenError(
                f"the folder {path} holds no STEP files ({', '.join(SUFFIXES)}), "
                "and for now only STEP is read."
            )
        if skipped := [f.name for f in sorted(path.iterdir()) if f.suffix.lower() in _OTHER_MODELS]:
            _log.warning(f"Warning: only STEP is read, so {path} loses {', '.join(skipped)}")
        return files
    if path.is_file():
        check_file_type(path)
        return [path]
    if path.suffix or "/" in spec:
        raise SimgenError(f"there is no file or folder {path.absolute()}. Check the path.")
    names = [ALL_PARTS, *(entry.name for entry in entries())]
    raise SimgenError(f"{unknown_name('object', spec, names)}; or give a STEP file or a folder.")


def _is_model(file: Path) -> bool:
    # macOS leaves a hidden `._name.step` beside each file that it copies.
    return file.suffix.lower() in SUFFIXES and not file.name.startswith(".") and not file.is_dir()


def _safe_name(file: Path) -> str:
    """The file's stem, with all but letters, digits and hyphens turned into underscores."""
    stem = unicodedata.normalize("NFC", file.stem)
    return re.sub(r"[^\w-]+", "_", stem).strip("_-") or "object"
