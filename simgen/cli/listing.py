"""`simgen list`."""

import json
from typing import Annotated

from typer import Argument

from simgen.cli.shared import AsJson, print_table


def list_bundled(
    kind: Annotated[str, Argument(help="cameras, parts, scenes or materials.")],
    as_json: AsJson = False,
) -> None:
    """Show what comes with simgen."""
    from simgen.listing import bundled

    rows = bundled(kind)
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    print_table(rows)
