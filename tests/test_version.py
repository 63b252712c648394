import tomllib
from pathlib import Path

from typer.testing import CliRunner

from simgen.cli import app


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    ran = CliRunner().invoke(app, ["--version"])
    assert (ran.exit_code, ran.output) == (0, f"simgen {project['version']}\n")
