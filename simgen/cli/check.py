"""`simgen check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from simgen.cli.shared import AsJson

if TYPE_CHECKING:
    from simgen.evaluate.check import CheckResult

Models = Annotated[
    str | None, Option(metavar="DIR", help="The objects' meshes, if the dataset lacks them.")
]
# Every faulty frame is named, but only this many are explained.
_EXPLAINED = 50


def check(
    dataset: Annotated[Path, Argument(metavar="DIR", help="A run's output, or any dataset.")],
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Prove that a dataset is whole and its poses, masks and depth agree. Exits with 1 if not."""
    from simgen.evaluate.check import check as check_dataset

    result = check_dataset(dataset, models, progress=True)
    if as_json:
        print(json.dumps(result.figures, indent=1))
    else:
        for line in _lines(result):
            # A name from a file could hold the codes that steer a terminal.
            print("".join(letter if letter.isprintable() else "?" for letter in line))
    if not result.ok:
        raise typer.Exit(1)


def _lines(result: "CheckResult") -> list[str]:
    lines = [*result.tolerances, *(f"Note: {note}" for note in result.notes), ""]
    lines += map(str, result.problems[:_EXPLAINED])
    faulty: dict[str, set[int]] = {}
    for problem in result.problems:
        if problem.video is not None:
            frames = faulty.setdefault(problem.video, set())
            frames.update(() if problem.frame is None else (problem.frame,))
    if len(result.problems) > _EXPLAINED:
        lines.append(f"{len(result.problems) - _EXPLAINED:,} more are in --json. All are in:")
        lines += [f"  {video}: {_ranges(sorted(frames))}" for video, frames in faulty.items()]
    size = f"{_counted(result.frames, 'frame')} in {_counted(result.videos, 'video')}"
    verdict = "Passed" if result.ok else f"Failed, with {_counted(len(result.problems), 'problem')}"
    return [*lines, f"{verdict}: {size} ({', '.join(result.formats) or 'no format'})."]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _ranges(numbers: list[int]) -> str:
    present = set(numbers)
    starts = (number for number in numbers if number - 1 not in present)
    ends = (number for number in numbers if number + 1 not in present)
    spans = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    return f"frames {', '.join(spans)}" if spans else "the video's own files"
