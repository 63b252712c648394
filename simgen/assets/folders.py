"""The objects in a user's file or folder, with BOP's and YCB's layouts recognised."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from simgen.assets import bop_models, ycb
from simgen.assets.load import FORMATS, READERS, check_file_type
from simgen.assets.source import ObjectSource
from simgen.errors import SimgenError, some
from simgen.storage import JOURNAL

MOST_FILES = 10_000
# The meshes in one YCB object's folder, best first: Google's scans, then YCB-Video's copies.
_YCB_MESHES = (
    *(f"google_{size}/textured.obj" for size in ("16k", "64k", "512k")),
    *("textured_simple.obj", "textured.obj"),
)
_UNREAD = (".iges", ".igs", ".fbx", ".dae", ".off", ".sldprt", ".ipt", ".fcstd", ".f3d", ".x_t")
_log = logging.getLogger("simgen")


def sources_at(path: Path) -> list[ObjectSource]:
    """A file's object, or those of a folder and its subfolders, in order of name. Reads no mesh."""
    path = path.absolute()
    if not path.is_dir():
        check_file_type(path)
        return _named([path], path.parent)
    files = list(islice(_walk(path, set()), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise SimgenError(f"{path} holds over {MOST_FILES:,} meshes. Name a smaller folder.")
    if not files:
        raise SimgenError(f"the folder {path} holds no {FORMATS} files.")
    return _named(files, path)


def holds_meshes(folder: Path) -> bool:
    return folder.is_dir() and any(_walk(folder, set()))


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # links can lead in a circle
        return
    seen.add(folder.resolve())
    if mesh := _ycb_mesh(folder):
        yield mesh
        return
    # A BOP dataset holds its objects again as models_eval, and T-LESS as models_reconst.
    for models in (folder / "models", folder / "models_cad"):
        if (models / bop_models.MODELS_INFO).is_file():
            yield from _walk(models, seen)
            return
    try:
        # macOS leaves a hidden `._name.step` beside each file that it copies.
        children = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except OSError as error:
        raise SimgenError(f"cannot read the folder {folder}: {error.strerror}.") from error
    yield from _one_format_each([child for child in children if not child.is_dir()])
    for child in children:
        # An earlier run's output holds copies of the objects.
        if child.is_dir() and not (child / JOURNAL).exists():
            yield from _walk(child, seen)


def _ycb_mesh(folder: Path) -> Path | None:
    """The mesh to use, if this is the folder of one object of the YCB set."""
    if ycb.by_name(_own_name(folder)):
        choices = _YCB_MESHES
    elif re.match(r"\d{3}[-_]", _own_name(folder)):
        choices = _YCB_MESHES[:3]
    elif _own_name(folder).startswith("google_"):
        choices = ("textured.obj",)
    else:
        return None
    return next((folder / mesh for mesh in choices if (folder / mesh).is_file()), None)


def _own_name(folder: Path) -> str:
    return folder.resolve().name if folder.name == ".." else folder.name


def _one_format_each(files: list[Path]) -> list[Path]:
    """The mesh files; of those that differ only in their suffix, the most faithful."""
    meshes = [file for file in files if file.suffix.lower() in READERS]
    best: dict[str, Path] = {}
    for file in sorted(meshes, key=lambda file: list(READERS).index(file.suffix.lower())):
        best.setdefault(file.stem, file)
    if twins := [file.name for file in meshes if best[file.stem] != file]:
        _log.warning(
            f"Using one format of each part in {files[0].parent}, so not {some(twins, most=4)}"
        )
    if lost := [f.name for f in files if f.suffix.lower() in _UNREAD and f.stem not in best]:
        _log.warning(
            f"Warning: only {FORMATS} is read, so {files[0].parent} loses {some(lost, most=4)}"
        )
    return sorted(best.values())


def _named(files: list[Path], top: Path) -> list[ObjectSource]:
    sources = []
    for folder, group in groupby(files, key=lambda file: file.parent):
        listed = bop_models.ycb_ids(folder) if (folder / bop_models.MODELS_INFO).is_file() else {}
        sources += [_source(file, top, listed) for file in group]
    return sources


def _source(file: Path, top: Path, listed: dict[int, int | None]) -> ObjectSource:
    number = re.fullmatch(r"obj_(\d+)", file.stem, re.IGNORECASE)
    if number and (bop_id := int(number[1])) in listed:
        source = ObjectSource(file.stem, file, known_unit="mm", bop_id=bop_id)
        ycb_id = listed[bop_id]
        return replace(source, name=ycb.by_id(ycb_id).name, ycb_id=ycb_id) if ycb_id else source
    home = file.parent.parent if file.parent.name.startswith("google_") else file.parent
    if file.relative_to(home).as_posix() in _YCB_MESHES:
        if known := ycb.by_name(_own_name(home)):
            return ObjectSource(known.name, file, ycb_id=known.ycb_id, known_unit="m")
        if home != file.parent and re.match(r"\d{3}[-_]", _own_name(home)):
            return ObjectSource(safe_name([_own_name(home)]), file, known_unit="m")
    return ObjectSource(safe_name([*file.parent.relative_to(top).parts, file.stem]), file)


def safe_name(parts: list[str]) -> str:
    """The parts joined, with all but letters, digits and hyphens turned into underscores."""
    joined = unicodedata.normalize("NFC", "_".join(part for part, _ in groupby(parts)))
    name = re.sub(r"[^\w-]+", "_", joined).strip("_-") or "object"
    # Other tools know a YCB object by its name alone.
    return f"own_{name}" if ycb.by_name(name.removesuffix("_16k")) else name
