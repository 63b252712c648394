"""Scenes that hold more than the table or a format can take."""

import numpy as np
import pytest
import trimesh

import simgen
from simgen.config import load_config
from simgen.formats import fat
from simgen.plan import Planner
from simgen.scene import layouts
from simgen.scene.drop import NoPlace, drop


def test_parts_that_find_no_place_are_left_out_only_within_the_range(monkeypatch, caplog):
    def two_at_most(models, *arguments, **options):
        if len(models) > 2:
            raise NoPlace("no place")
        return drop(models, *arguments, **options)

    def parts(count):
        entry = {"layout": "random", "parts": count, "copies": 8}
        config = load_config("demo", {"objects": "hex_nut", "layouts": [entry]})
        return Planner(config).scene(0).scene.parts

    monkeypatch.setattr(layouts, "drop", two_at_most)
    assert len(parts([2, 40])) == 2
    assert "found no place in a random scene" in caplog.text
    for count in (3, [3, 40]):
        with pytest.raises(simgen.SimgenError, match="no place"):
            parts(count)


def test_too_many_classes_for_fat_are_refused_before_any_rendering(tmp_path, monkeypatch):
    monkeypatch.setattr(fat, "_MOST_CLASSES", 1)
    for index in range(2):
        trimesh.creation.box(np.add((20, 30, 10), index)).export(tmp_path / f"box{index}.stl")
    settings = {"objects": tmp_path, "unit": "mm", "layouts": "clutter", "formats": "fat"}
    with pytest.raises(simgen.SimgenError, match=r"^scene 000000_clutter has 2 different objects"):
        simgen.generate(out=tmp_path / "out", **settings)
    assert not list((tmp_path / "out").rglob("*.png"))
