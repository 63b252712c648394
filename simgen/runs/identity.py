"""Everything that decides a dataset's bytes, so that a run adds only to its own dataset."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simgen.assets.catalogue import ObjectSource
from simgen.assets.model import Model
from simgen.config import Config
from simgen.formats import FORMAT_VERSION
from simgen.formats.files import to_json
from simgen.plan import Planner
from simgen.storage import CAD_MODELS, expand_home

Identity = dict[str, Any]

_SHOWN = 6


def identify(config: Config, planner: Planner) -> Identity:
    """Reads every one of the user's objects, so a bad one is refused here."""
    distractors, setting = planner.distractors, planner.setting
    return {
        **identify_setting(config, planner),
        "object": {s.name: _describe(s, partial(planner.model, s.obj_id)) for s in planner.sources},
        "distractor": {
            s.name: _describe(s, partial(distractors.model, s)) for s in distractors.sources
        },
        "file": _hash_files(config.table.textures, setting.textures)
        | _hash_files(config.room.hdr, setting.panoramas),
    }


def identify_setting(config: Config, planner: Planner) -> Identity:
    """The part of the identity that takes no time to work out."""
    settings = portable(config)
    del settings["scenes"]
    identity = {
        "simgen": {"version": version("simgen"), "format": FORMAT_VERSION},
        "setting": settings,
        "camera": {camera.profile.name: camera.profile.as_written() for camera in planner.cameras},
    }
    return json.loads(to_json(identity))


def portable(config: Config) -> dict[str, Any]:
    """The config with each path cut to its last name, since inputs may be moved."""

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cut(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(cut, value))
        return Path(value).name if _is_path(value) else value

    return cut(config.model_dump(mode="json"))


def describe_differences(before: Identity, now: Identity) -> str:
    """The first few, or nothing if there are none."""
    found = [
        difference
        for kind in now
        for name in {**before.get(kind, {}), **now[kind]}
        for difference in _compare(f"{kind} {name}", before.get(kind, {}), now[kind], name)
    ]
    more = [f"and {len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
    return "; ".join(found[:_SHOWN] + more)


def _compare(label: str, before: dict[str, Any], now: dict[str, Any], key: str) -> Iterator[str]:
    if key not in before or key not in now:
        yield f"{label} is {'new' if key in now else 'gone'}"
        return
    old, new = before[key], now[key]
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in {**old, **new}:
            yield from _compare(f"{label}.{inner}", old, new, inner)
    elif old != new and (key in ("content", "fingerprint") or label.startswith("file ")):
        yield f"{label.removesuffix('.content').removesuffix('.fingerprint')} has changed"
    elif old != new:
        yield f"{label} was {json.dumps(old)} and is now {json.dumps(new)}"


def _describe(source: ObjectSource, load: Callable[[], Model]) -> dict[str, Any]:
    # The bundled parts are known to be sound, and meshing them all would hold up a small run.
    if source.file.parent == CAD_MODELS:
        return {"obj_id": source.obj_id, "content": _sha256(source.file)}
    # A mesh that has only been moved in its file has the same fingerprint.
    model = load()
    centre = (0.0 - model.T_model_file[:3, 3]).round(9).tolist()
    return {"obj_id": source.obj_id, "fingerprint": model.fingerprint, "centre": centre}


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("/")


def _hash_files(named: Iterable[str], used: Sequence[Path]) -> dict[str, str]:
    """Of the `used` files, each by its path from the `named` file or folder that gave it."""
    hashes: dict[str, str] = {}
    for path in (expand_home(name).absolute() for name in named):
        for file in used:
            if file.is_relative_to(path):
                name = str(file.relative_to(path.parent))
                hashes[name] = hashes.get(name, "") + _sha256(file)
    return hashes


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
