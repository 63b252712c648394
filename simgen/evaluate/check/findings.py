"""What a check found, and where."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from simgen.errors import SimgenError

Kind = Literal["file", "pose", "mask", "depth"]


@dataclass(frozen=True)
class Problem:
    format: str | None
    video: str | None
    frame: int | None
    kind: Kind
    message: str

    def __str__(self) -> str:
        frame = None if self.frame is None else f"frame {self.frame}"
        place = ", ".join(filter(None, (self.format, self.video, frame)))
        return f"{place}: {self.message}" if place else self.message


@dataclass(frozen=True)
class CheckResult:
    path: Path
    formats: tuple[str, ...]
    videos: int
    frames: int
    problems: tuple[Problem, ...]
    tolerances: tuple[str, ...]
    """The rules that were applied, a sentence each."""
    notes: tuple[str, ...]
    """What could not be checked, and what the reader had to work out."""

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def figures(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"ok": self.ok, **dataclasses.asdict(self), "path": str(self.path)}


@dataclass(frozen=True)
class Scope:
    """Files problems under one place in the dataset. Scopes made with `at` share their lists."""

    format: str | None = None
    video: str | None = None
    frame: int | None = None
    problems: list[Problem] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    tolerances: dict[str, None] = field(default_factory=dict)
    _bad_files: set[str] = field(default_factory=set)

    def at(self, **place: Any) -> "Scope":
        return replace(self, **place)

    def fault(self, kind: Kind, message: str) -> None:
        self.problems.append(Problem(self.format, self.video, self.frame, kind, message))

    def note(self, text: str) -> None:
        self.notes[text] = None

    def applied(self, rule: str) -> None:
        self.tolerances[rule] = None

    @contextmanager
    def guard(self) -> Iterator[None]:
        """A file that cannot be read ends the block, and is reported once."""
        try:
            yield
        except SimgenError as error:
            if str(error) not in self._bad_files:
                self._bad_files.add(str(error))
                self.fault("file", str(error))
