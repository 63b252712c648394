"""The one error type that users see without a traceback."""

import difflib
from collections.abc import Iterable, Sequence

_MOST_LISTED = 80


class SimgenError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> str:
    """A message for a name that is not among `choices`, with the nearest one if any is near."""
    choices = list(choices)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Choose from: {some(choices, most=_MOST_LISTED)}"


def later_version(path: object, version: int, known: int) -> str:
    """A message for a file that a later release wrote."""
    return f"{path} is at format version {version}; this release reads up to {known}. Update simgen"


def some(names: Sequence[object], count: int | None = None, most: int = 3) -> str:
    """The first few of `count` names, for a message."""
    more = (len(names) if count is None else count) - most
    return ", ".join(map(str, names[:most])) + (f" and {more:,} more" if more > 0 else "")
