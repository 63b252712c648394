"""Follows each page of the manual in an empty folder, at a small size.

Every `sh` line and `python` block is run, in order, unless `NOT_RUN` says why not. A `yaml` block
is saved under the name on its first line. `text` is for what is neither input nor code.
"""

import argparse
import contextlib
import functools
import importlib.util
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
import typer
from doc_pages import PAGES, ROOT, anchors, blocks, commands, links
from pydantic import BaseModel

import simgen
from simgen.cli import app
from simgen.config import Config
from simgen.sensors.profile import bundled_profiles, load_profile

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# A command or a Python block that matches is only parsed.
NOT_RUN = {
    r"^make ": "it is what runs these tests",
    r"^pip install ": "it needs the network",
    r"^srun ": "it needs SLURM",
    r"^dask |--scheduler ": "it needs other machines; test_runs.py has a cluster on this one",
    r"^python benchmarks/": "it takes minutes",
    r"^python -m (cad_models\.source|simgen\.assets\.collision)": "it rewrites tracked files",
    r"--(method|baseline) sam2|\"sam2\"": "SAM 2 needs PyTorch, and its weights the network",
    r"^simgen eval data masks$": "it scores what SAM 2 wrote",
    r"^yolo |^from torch": "PyTorch and Ultralytics are not dependencies",
}

# Every run has the one room of seed 0, which other tests light too.
TINY = {"samples": 1, "frames": 2, "resolution": [128, 72], "room": {"count": 1, "lamps": False}}
SMALL = {
    "render": TINY | {"scenes": 1},
    "compare": TINY | {"scenes": 1, "layouts.parts": 2},
}
FEWER = {
    "compare": ["--sweep-scenes", "1"],
    "gap": ["--frames", "4", "--samples", "1"],
    "validate": ["--camera", "pico_flexx"],
}


def _bundled(path):
    shutil.copy(next((ROOT / "cad_models").glob(f"??_{path.name}")), path)


def _my_parts(path):
    """Convex, or with a bundled collision shape, so that nothing has to be cut."""
    path.mkdir()
    _bundled(path / "hex_nut.step")
    trimesh.creation.box((40, 25, 10)).export(path / "spacer block.stl")


def _capture(path):
    settings = TINY | {"frames": 4, "trajectories": ["top_down"], "formats": ["bop"], "scenes": 1}
    simgen.generate(out="recorded", objects=["hollow_cube"], progress=False, **settings)
    shutil.copytree("recorded/bop/d405", path)


def _shots(path):
    """A bare table, seen at a slant."""
    path.mkdir()
    rng = np.random.default_rng(0)
    depth = 4000 / (1 + np.linspace(-0.1, 0.1, 480)[:, None]) + rng.normal(0, 5, (480, 640))
    cv2.imwrite(str(path / "depth_0.png"), depth.astype(np.uint16))
    cv2.imwrite(str(path / "color_0.png"), rng.integers(90, 130, (480, 640, 3), np.uint8))


# What the pages take a reader to have. Each is made if the page's code names it.
INPUTS = {
    "my_parts": _my_parts,
    "motor_bracket.step": _bundled,
    "pins.glb": lambda path: trimesh.creation.cylinder(4, 30).export(path),
    "plate.stl": lambda path: trimesh.creation.box((2, 1, 0.25)).export(path),
    "capture": _capture,
    "shots": _shots,
    "docs": lambda path: path.symlink_to(ROOT / "docs"),
}


def reason_not_run(code):
    return next((why for pattern, why in NOT_RUN.items() if re.search(pattern, code)), None)


def steps(page):
    for block in blocks(page):
        assert block.language in ("sh", "python", "yaml", "text"), f"line {block.line}"
        for code in commands(block) if block.language == "sh" else [block.text]:
            if block.language != "text":
                yield block.language, code


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """An empty folder, with a Python API that keeps to the small sizes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIMGEN_YCB_URL", "no-downloads")
    for name, module in list(sys.modules.items()):
        if name.startswith("simgen.cli.") and hasattr(module, "stopping_at_once"):
            # It would keep the signals of pytest's own process.
            monkeypatch.setattr(module, "stopping_at_once", contextlib.nullcontext)
    for name, command in (("generate", "render"), ("compare", "compare")):
        small = functools.partial(_call_with, getattr(simgen, name), SMALL[command])
        monkeypatch.setitem(vars(simgen), name, small)


def _call_with(function, small, *arguments, **settings):
    return function(*arguments, **settings | small)


def run_simgen(words, request):
    small = SMALL.get(words[0], {})
    options = [f"--set={key}={json.dumps(value)}" for key, value in small.items()]
    options += [f"--{key}={small[key]}" for key in ("scenes", "frames", "samples") if key in small]
    if {"ycb", "ycbm"} & set(words) and words[0] == "render":
        ycb = request.getfixturevalue("shared_data") / "ycb"
        names = ("007_tuna_fish_can", "009_gelatin_box", "061_foam_brick")
        options += [f"--objects={ycb / name}" for name in names]
        options += ["--set=layouts.parts=3", "--set=layouts.mean_parts=null"]
    assert not app([*words, *options, *FEWER.get(words[0], ())], standalone_mode=False)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, reader, request):
    todo = [(language, code) for language, code in steps(page) if not reason_not_run(code)]
    text, names = "\n".join(code for _, code in todo), {}
    for name, make in INPUTS.items():
        if re.search(rf"[ \"]{re.escape(name)}\b", text):
            make(Path(name))
    for language, code in todo:
        print(f"\n>>> {code}")
        if language == "yaml":
            named = re.match(r"# (\S+\.yaml)\n", code)
            assert named, "start the block with its file's name, as a comment"
            assert text.count(named[1]) > 1, "no command reads the file"
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif code.startswith("simgen "):
            run_simgen(shlex.split(code, comments=True)[1:], request)
        else:
            subprocess.run(["bash", "-ec", code], check=True)


class Parsed(Exception):
    pass


def parse_script(path, arguments, monkeypatch):
    """Runs it as far as its own parser."""

    def stop(parser):
        assert not parser.parse_known_args(arguments)[1]
        raise Parsed

    assert "parse_args()" in path.read_text(), "it would run to its end"
    with monkeypatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", stop)
        patch.syspath_prepend(path.parent)
        runpy.run_path(str(path), run_name="__main__")


def parse_command(words, monkeypatch):
    match words:
        case ["srun", *rest]:
            parse_command(rest, monkeypatch)
        case ["simgen", name, *rest]:
            typer.main.get_command(app).commands[name].make_context(name, rest)
        case ["dask", name, *rest]:
            runpy.run_module(f"distributed.cli.dask_{name}")["main"].make_context(name, rest)
        case ["make", *targets]:
            subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True)
        case ["pip", "install", *_, target]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            extras = [f".[{extra}]" for extra in project["optional-dependencies"]]
            assert target in (".", *extras) or not target.startswith(".")
        case ["python", "-m", module, *rest]:
            assert importlib.util.find_spec(module)
            assert not any(word.startswith("-") for word in rest), "these take no options"
        case ["python", script, *rest]:
            parse_script(ROOT / script, rest, monkeypatch)
        case ["yolo", _, _, *settings]:
            assert all("=" in setting for setting in settings)
        case _:
            pytest.fail(f"nothing parses {words}")


@pytest.mark.parametrize(
    ("language", "code"),
    [step for page in PAGES for step in steps(page) if reason_not_run(step[1])],
    ids=lambda value: value.partition("\n")[0],
)
def test_what_cannot_be_run_parses(language, code, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)
    if language == "python":
        compile(code, "block", "exec")
    else:
        parse_command(shlex.split(code, comments=True), monkeypatch)


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link for link in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


def unmentioned(names, page):
    quoted = re.findall(r"`([^`\n]+)`", (ROOT / "docs" / page).read_text())
    return sorted(set(names) - set(re.findall(r"\w+", " ".join(quoted))))


def keys(settings):
    for key, value in settings:
        yield key
        for each in value if isinstance(value, tuple) else [value]:
            if isinstance(each, BaseModel):
                yield from keys(each)


def test_the_references_are_complete():
    assert unmentioned(simgen.__all__, "python.md") == []
    assert unmentioned(keys(Config()), "scenes.md") == ["mount", "name"]
    assert unmentioned(["mount", "name"], "cameras.md") == []
    for camera in bundled_profiles():
        assert unmentioned(set(keys(load_profile(camera))) - {"sensor"}, "camera-profiles.md") == []


def test_every_option_is_in_the_manual():
    shown = set(re.findall(r"--[a-z-]+", "".join(page.read_text() for page in PAGES)))
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            spellings = {word for word in (*option.opts, *option.secondary_opts) if word[0] == "-"}
            assert not spellings or spellings & shown, f"simgen {name} {spellings}"
