"""A folder of predictions, which appears whole and replaces nothing but its own kind."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simgen.errors import SimgenError
from simgen.evaluate.prediction_files import DESCRIPTION
from simgen.formats.files import write_json
from simgen.storage import PARTIAL_SUFFIX


@contextmanager
def new_predictions(out: Path, description: dict[str, str]) -> Iterator[Path]:
    """A hidden folder to fill. Its contents move to `out` if all goes well."""
    _replaceable(out, description)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", out) as name:
        staging = Path(name)
        yield staging
        write_json(staging / DESCRIPTION, description | {"digest": _digest(staging)})
        for folder in _replaceable(out, description):
            shutil.rmtree(folder)
        for entry in _entries(staging):
            entry.replace(out / entry.name)


def _replaceable(out: Path, description: dict[str, str]) -> list[Path]:
    """The folders that the same method left, if `out` holds just those, unchanged."""
    if out.exists() and not out.is_dir():
        raise SimgenError(f"{out} is a file. Give --out a new or empty folder.")
    if not (entries := _entries(out)):
        return []
    try:
        stated = dict(json.loads((out / DESCRIPTION).read_bytes()))
    except (OSError, TypeError, ValueError):
        stated = {}
    if not stated.items() >= description.items() or stated.get("digest") != _digest(out):
        raise SimgenError(
            f"{out} holds files that this method and protocol did not write, or that have changed "
            "since. Give --out a new or empty folder."
        )
    return [entry for entry in entries if entry.is_dir()]


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for entry in _entries(folder):
        for path in [] if entry.name == DESCRIPTION else [entry, *sorted(entry.rglob("*"))]:
            digest.update(bytes(path.relative_to(folder)) + b"\0")
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()
