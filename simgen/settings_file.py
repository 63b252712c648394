"""YAML files that users write, and what to tell them when one is wrong."""

from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML, YAMLError

from simgen.errors import SimgenError, unknown_name

Settings = TypeVar("Settings", bound=BaseModel)


class Section(BaseModel):
    """A scene file, a camera profile, or a part of one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def parse_yaml(source: Path | str) -> Any:
    """The content of a file or of a text. It is YAML 1.2, and a key may appear only once."""
    try:
        return YAML(typ="safe", pure=True).load(source)
    except OSError as error:
        raise SimgenError(f"cannot read {source}: {error.strerror}") from error
    except (YAMLError, ValueError) as error:
        reason = " ".join(str(error).split("To suppress")[0].split())
        raise SimgenError(f"{source} is not valid YAML: {reason}") from error


def validate(kind: type[Settings], content: Any, origin: str, within: str = "") -> Settings:
    """`content` as a `kind`, or an error that names `origin` and each faulty key.

    `within` is the key under which `content` stands, if it is not the whole file.
    """
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        faults = [_describe(kind, fault, [within] if within else []) for fault in error.errors()]
        raise SimgenError(f"{origin}: " + "\n  ".join(faults)) from error


def _describe(kind: type[BaseModel], fault: Any, outer: list[str]) -> str:
    location = fault["loc"]
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        *section, key = location
        prefix = "".join(f"{name}." for name in (*outer, *section))
        return unknown_name("key", f"{prefix}{key}", [prefix + k for k in _keys(kind, section)])
    key = ".".join(map(str, (*outer, *location))) or "the file"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["type"] in ("model_type", "dataclass_type"):
        return f"{key} should hold lines of `key: value`, not {fault['input']!r}"
    return f"{key}: {fault['msg']}, not {fault['input']!r}"


def _keys(kind: Any, section: list[str | int]) -> list[str]:
    """The keys that are allowed in a section."""
    for step in section:
        if isinstance(step, str):
            kind = kind.model_fields[step].annotation
        while get_args(kind):  # a list of sections, or an optional one
            kind = get_args(kind)[0]
    return list(getattr(kind, "model_fields", kind.__annotations__))
