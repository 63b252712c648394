"""What one stage writes, the next understands: names, numbers and inputs between them."""

import json
import shutil

import numpy as np
import pytest
import stored_runs
import trimesh
from PIL import Image

import simgen
from scenes import place
from simgen import SimgenError
from simgen.assets.catalogue import find_objects
from simgen.config import load_config
from simgen.coverage import check_splits
from simgen.plan import Planner
from simgen.runs.identity import describe_differences, identify
from simgen.scene.setting import Setting

WIDE = {"wide": stored_runs.CAMERAS["wide"]}


def identity(**settings):
    config = load_config("demo", {"objects": ["hollow_cube"], **settings})
    return identify(config, Planner(config))


def save_block(path, length=30, origin=0):
    trimesh.creation.box((length, 20, 10)).apply_translation((origin, 0, 0)).export(path)


def save_picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (4, 4)).save(path)


def test_a_part_whose_origin_has_moved_is_another_input(tmp_path):
    def of(origin):
        save_block(tmp_path / "block.stl", origin=origin)
        return identity(objects=[f"{tmp_path}/block.stl:mm"])

    assert describe_differences(of(0), of(0)) == ""
    assert "object block" in describe_differences(of(0), of(16))


def test_a_changed_distractor_is_another_input(tmp_path):
    def of(length):
        save_block(tmp_path / "block.stl", length)
        return identity(distractors={"count": 1, "objects": [f"{tmp_path}/block.stl:mm"]})

    assert describe_differences(of(30), of(31)) == "distractor block has changed"


def test_output_and_hidden_folders_among_the_inputs_are_no_input(tmp_path):
    save_block(tmp_path / "block.stl")
    save_picture(tmp_path / "wood/oak.png")
    settings = {
        "distractors": {"count": 1, "objects": [f"{tmp_path}:mm"]},
        "table.textures": [str(tmp_path)],
    }
    before = identity(**settings)
    (tmp_path / "out/.simgen").mkdir(parents=True)
    save_picture(tmp_path / "out/imd/rgb/000000.png")
    save_picture(tmp_path / ".thumbnails/oak.png")
    (tmp_path / "slurm-1.out").write_text("Rendering")
    config = load_config("demo", settings)
    assert Setting(config.table, config.room, 0).textures == [tmp_path / "wood/oak.png"]
    assert describe_differences(before, identity(**settings)) == ""


def test_a_tilde_in_the_output_folder_is_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/draft.txt").touch()
    with pytest.raises(SimgenError, match="thesis already holds something"):
        simgen.generate(out="~/thesis", objects=["hollow_cube"], frames=1, dry_run=True)


def test_fixed_poses_in_both_splits_are_announced():
    def warnings(*heights, scenes, formats=("yolo",)):
        poses = [[{"object": "hollow_cube", "position": [0, 0, z]}] for z in heights]
        layouts = [{"layout": "fixed", "poses": each} for each in poses]
        config = load_config("demo", {"layouts": layouts, "formats": formats})
        return check_splits(Planner(config), scenes)

    assert "both train and val" in warnings(0.1, scenes=2)[0]
    assert not warnings(0.1, 0.2, scenes=2)
    assert not warnings(0.1, scenes=2, formats=["bop"])


@pytest.mark.parametrize("names", [("支架", "滚子"), ("Träger", "Trager"), ("a_16k", "a")])
@pytest.mark.parametrize("layout", ["fat", "bop"])
def test_dope_is_scored_under_the_classes_that_it_was_trained_on(tmp_path, names, layout):
    made = stored_runs.videos(stored_runs.parts(names), WIDE)
    run = stored_runs.write(tmp_path / "run", made, ["fat", "bop"])
    (video,) = simgen.open(run / "fat").videos
    (tmp_path / "dope").mkdir()
    for file in video.folder.glob("0*.json"):
        shutil.copy(file, tmp_path / "dope")
    figures = simgen.evaluate_predictions(run / layout, tmp_path / "dope").figures
    assert figures["missing"] == 0
    assert figures["add_mm"] < 1e-3


@pytest.mark.parametrize("camera", ["davis", "models"])
def test_a_camera_may_be_called_like_a_folder_of_a_format(tmp_path, camera):
    made = stored_runs.videos(stored_runs.parts(), {camera: WIDE["wide"]})
    run = stored_runs.write(tmp_path, made)
    for layout in ("imd", "bop", "fat"):
        assert [video.camera for video in simgen.open(run / layout).videos] == [camera]
    assert simgen.check(run).ok


def test_a_class_of_one_s_own_never_takes_the_number_of_a_ycb_object_in_a_later_folder(tmp_path):
    pose = {"location": [0, 0, 50], "quaternion_xyzw": [0, 0, 0, 1]}
    for folder, name in (("a", "widget"), ("b", "002_master_chef_can_16k")):
        entry = {"class": name, "segmentation_class_id": 9}
        entry["fixed_model_transform"] = np.eye(4).tolist()
        (tmp_path / folder).mkdir()
        for file, content in (
            ("_object_settings.json", {"exported_objects": [entry]}),
            ("000000.json", {"objects": [{"class": name, **pose}]}),
        ):
            (tmp_path / folder / file).write_text(json.dumps(content))
    assert [frame.objects[0].obj_id for frame in simgen.open(tmp_path)] == [22, 1]


@pytest.mark.parametrize(
    ("separator", "point", "encoding"),
    [(";", ".", "utf-8-sig"), (";", ",", "utf-8"), ("\t", ",", "utf-16"), (", ", ".", "utf-8")],
)
def test_a_pose_saved_by_a_spreadsheet_is_the_same_pose(tmp_path, separator, point, encoding):
    made = stored_runs.videos(stored_runs.parts()[:1], WIDE)
    run = stored_runs.write(tmp_path / "run", made, ["imd"])
    (tmp_path / "poses").mkdir()
    for frame in made[0][1]:
        rows = frame.labels.objects[0].T_camera_object
        lines = (separator.join(f"{x:.9f}".replace(".", point) for x in row) for row in rows)
        (tmp_path / f"poses/{frame.index}.txt").write_text("\r\n".join(lines), encoding)
    figures = simgen.evaluate_predictions(run, tmp_path / "poses").figures
    assert figures["missing"] == 0
    assert figures["add_mm"] < 1e-3
    assert str(tmp_path) not in json.dumps(figures)


@pytest.mark.parametrize(
    "symmetry",
    [
        {"symmetries_continuous": [{"axis": [0, 0, 0], "offset": [0, 0, 0]}]},
        {"symmetries_discrete": [np.diag([1, 1, -1, 1]).ravel().tolist()]},
        {"symmetries_discrete": [np.diag([2, 2, 2, 1]).ravel().tolist()]},
    ],
)
def test_an_impossible_symmetry_is_refused_for_rendering_and_for_scoring(tmp_path, symmetry):
    run = stored_runs.write(tmp_path, stored_runs.videos(stored_runs.parts(), WIDE), ["bop"])
    models = run / "bop/wide/models"
    stored_runs.edit_json(models / "models_info.json", lambda info: info["3"].update(symmetry))
    with pytest.raises(SimgenError, match=r"models_info\.json"):
        find_objects([str(models)])[0].load()
    with pytest.raises(SimgenError, match=r"models_info\.json"):
        simgen.open(run)


@pytest.mark.parametrize("origin", [0, 1.5])
def test_an_off_centre_bop_model_is_announced_and_never_stands_in_for_the_new_one(
    tmp_path, caplog, origin
):
    (models := tmp_path / "models").mkdir()
    save_block(models / "obj_000001.ply", origin=origin)
    (models / "models_info.json").write_text('{"1": {"diameter": 37.4}}')
    part = place(find_objects([str(models)])[0].load(), (0, 0, 0.005))
    assert ("origin 1.5 mm from" in caplog.text) == bool(origin)
    run = stored_runs.write(tmp_path / "run", stored_runs.videos((part,), WIDE), ["imd"])
    given = simgen.open(run, models=models).models
    if origin:
        with pytest.raises(SimgenError, match=r"1\.5 mm off"):
            given[1]
    else:
        assert given[1].hull.max(axis=0) == pytest.approx([0.015, 0.01, 0.005])
