"""Rebuild the STEP files: `python -m cad_models.source [NAME ...]` from the checkout."""

import argparse
from importlib import import_module
from pathlib import Path

import yaml
from build123d import Solid, export_step

FOLDER = Path(__file__).parents[1]
# STEP headers hold a time. A fixed one lets a rebuild give the same bytes.
TIMESTAMP = "2000-01-01T00:00:00"


def build(family: str, name: str) -> Solid:
    shape = getattr(import_module(f"{__package__}.{family}"), name)()
    solids = shape.solids()
    if len(solids) != 1 or not solids[0].is_valid:
        raise SystemExit(f"{name} is not one valid solid: check its dimensions")
    solids[0].label = name
    return solids[0]


def main() -> None:
    rows = {row["name"]: row for row in yaml.safe_load((FOLDER / "catalogue.yaml").read_text())}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every part")
    names = parser.parse_args().names or list(rows)
    if unknown := [name for name in names if name not in rows]:
        parser.error(f"not in catalogue.yaml: {', '.join(unknown)}")
    for name in names:
        file = FOLDER / f"{rows[name]['number']:02d}_{name}.step"
        export_step(
            build(rows[name]["family"], name), file, write_pcurves=False, timestamp=TIMESTAMP
        )
        print(file.name)


if __name__ == "__main__":
    main()
