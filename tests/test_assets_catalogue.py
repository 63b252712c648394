import shutil

import pytest

from simgen.assets.catalogue import entries, find_objects
from simgen.errors import SimgenError
from simgen.storage import CAD_MODELS


def names(*specs):
    return [source.name for source in find_objects([str(spec) for spec in specs])]


def test_parts_come_in_catalogue_order_and_once_each():
    everything = [entry.name for entry in entries()]
    assert names("parts") == names("parts", "pinion") == everything
    assert names("hex_nut", "pinion", "hex_nut") == ["hex_nut", "pinion"]


def test_a_bundled_part_is_a_users_file_with_a_catalogue_row(tmp_path):
    file = shutil.copy(CAD_MODELS / "26_hollow_cube.step", tmp_path / "my cube.STP")
    ours, theirs = (source.load() for source in find_objects(["hollow_cube", str(file)]))
    assert ours.digest == theirs.digest
    described = [(model.name, model.family, model.metal, model.finish) for model in (ours, theirs)]
    assert described == [
        ("hollow_cube", "blocks", "aluminium", "milled"),
        ("my_cube", None, None, None),
    ]


def test_a_folder_gives_its_step_files_sorted_and_unread(tmp_path):
    for name in ("b.STEP", "a (rev 2).stp", "côté.step", "._b.STEP", "notes.txt"):
        (tmp_path / name).touch()
    assert names(tmp_path) == ["a_rev_2", "b", "côté"]


@pytest.mark.parametrize("files", [("a b.step", "a_b.stp"), ("Arm.step", "arm.stp")])
def test_two_files_may_not_share_a_name(tmp_path, files):
    for name in files:
        (tmp_path / name).touch()
    with pytest.raises(SimgenError, match="Rename one"):
        names(tmp_path)


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["hex_nutt"], "Did you mean 'hex_nut'"),
        (["gone.step"], r"no file or folder .*gone\.step"),
        (["part.iges"], "export the part as STEP, STL"),
        (["part.iges:feet"], "unknown unit 'feet'"),
        (["."], "holds no STEP, STL"),
        ([""], "unknown object"),
        ([], "no objects"),
    ],
)
def test_bad_specs_are_explained(tmp_path, monkeypatch, specs, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "part.iges").touch()
    with pytest.raises(SimgenError, match=message):
        find_objects(specs)
