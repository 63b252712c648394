"""YAML files that users write, and what to tell them when one is wrong."""

import os
import reprlib
import textwrap
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML, MappingNode, ScalarNode, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import ReaderError

from simgen.errors import SimgenError, later_version, unknown_name

Settings = TypeVar("Settings", bound=BaseModel)
FORMAT_VERSION = 1
"""Of scene files and camera profiles. One that states none is at 1, in every release."""
MAX_BYTES = 500_000
_MAX_VALUES = 200_000
_MOST_FAULTS = 5


class Section(BaseModel):
    """A scene file, a camera profile, or a part of one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def read_settings(path: Path) -> Any:
    """The content of a scene file or a profile, less its `format_version`."""
    content = parse_yaml(path)
    version = content.pop("format_version", 1) if isinstance(content, dict) else 1
    if type(version) is not int or version < 1:
        raise SimgenError(
            f"{path}: format_version is a whole number from 1, not {reprlib.repr(version)}"
        )
    if version > FORMAT_VERSION:
        raise SimgenError(later_version(path, version, FORMAT_VERSION))
    return content


def parse_yaml(source: Path | str) -> Any:
    """The content of a file or of a text. It is YAML 1.2, and a key may appear only once."""
    yaml = YAML(typ="safe", pure=True)
    content = _read(source) if isinstance(source, Path) else os.fsencode(source)
    try:
        root = yaml.compose(content)
        if root is None:
            return None
        _refuse_if_vast(root, source)
        return yaml.constructor.construct_document(root)
    except RecursionError:
        raise SimgenError(f"{source} is nested too deeply. Check its brackets.") from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        hint = ". Retype its no-break spaces" if "\N{NO-BREAK SPACE}".encode() in content else ""
        raise SimgenError(f"{source} is not valid YAML: {_reason(error)}{hint}") from error


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SimgenError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise SimgenError(
            f"{path} is larger than the limit of {MAX_BYTES // 1000} kB for settings. "
            "Is it the right file?"
        )
    return content


def _refuse_if_vast(root: Node, source: Path | str) -> None:
    """Aliases of aliases let a few lines stand for billions of values."""
    waiting, values = [root], 0
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ScalarNode):
            inner = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
            waiting += inner
            values += len(node.value)
        if values > _MAX_VALUES:
            raise SimgenError(
                f"{source} stands for over {_MAX_VALUES:,} values. Use fewer aliases (*name)."
            )


def _reason(error: Exception) -> str:
    if isinstance(error, ReaderError):
        return f"it is not plain text in UTF-8 (see byte {error.position}). Save it as such."
    if not (isinstance(error, MarkedYAMLError) and error.problem_mark):
        return " ".join(str(error).split())
    problem = textwrap.shorten(str(error.problem), 200)
    if "'\\t'" in problem:
        problem = "there is a tab, and YAML allows only spaces. Replace it"
    elif "alias" in f"{error.context} {problem}":
        problem += ". Put quotes round a pattern that starts with *"
    elif error.context_mark and error.context_mark.line != error.problem_mark.line:
        problem += f", {error.context} from line {error.context_mark.line + 1}"
    return f"line {error.problem_mark.line + 1}: {problem}"


def validate(kind: type[Settings], content: Any, origin: str, within: str = "") -> Settings:
    """`content` as a `kind`, or an error that names `origin` and each faulty key.

    `within` is the key under which `content` stands, if it is not the whole file.
    """
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        outer = [within] if within else []
        faults = [_describe(kind, fault, outer) for fault in error.errors()[:_MOST_FAULTS]]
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
    if fault["type"] in ("model_type", "dataclass_type", "dict_type"):
        return f"{key} should hold lines of `key: value`, not {reprlib.repr(fault['input'])}"
    return f"{key}: {fault['msg']}, not {reprlib.repr(fault['input'])}"


def _keys(kind: Any, section: list[str | int]) -> list[str]:
    """The keys that are allowed in a section."""
    for step in section:
        if get_origin(kind) is dict:
            kind = get_args(kind)[1]
        elif isinstance(step, str):
            kind = kind.model_fields[step].annotation
        while (
            get_args(kind) and get_origin(kind) is not dict
        ):  # a list of sections, or an optional one
            kind = get_args(kind)[0]
    return list(getattr(kind, "model_fields", kind.__annotations__))
