"""Options and output that several commands have."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from typer import Option

from simgen.errors import SimgenError

Names = list[str] | None
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    table = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def assignment(text: str) -> tuple[str, Any]:
    from simgen.settings_file import parse_yaml

    key, equals, value = text.partition("=")
    if not equals or not value.strip():
        raise SimgenError(f"--set takes KEY=VALUE, such as exposure_ms=8, not {text!r}")
    return key.strip(), parse_yaml(value)
