"""What a scene holds and how it varies: the train preset, distractors, materials, fixed poses."""

import gc
import json
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pybullet
import pytest
import trimesh

import simgen
from scenes import box
from simgen.config import load_config
from simgen.coverage import check_coverage
from simgen.errors import SimgenError
from simgen.geometry import transform
from simgen.plan import Planner
from simgen.scene import distractors
from simgen.scene.body import make_body
from simgen.scene.drop import NoPlace, drop
from simgen.scene.scene import Scene
from simgen.sensors.exposure import choose_exposure
from simgen.sensors.profile import load_profile

FEW = {"objects": ["hex_nut", "v_block", "clevis_pin"], "layouts.parts": [2, 4], "frames": 2}


def train(**settings):
    return Planner(load_config("train", FEW | settings))


def demo(**settings):
    return Planner(load_config("demo", {"trajectories": "shell", "frames": 1, **settings}))


def saved_box(folder, name, extents_mm, centre_mm=(0, 0, 0)):
    path = folder / f"{name}.stl"
    trimesh.creation.box(extents_mm).apply_translation(centre_mm).export(path)
    return {"objects": path, "unit": "mm"}


def objects(plan):
    return [(p.model.digest, p.T_world_object.tobytes(), p.metal) for p in plan.scene.parts]


def everything(plan):
    views = [take.trajectory.T_world_camera.tobytes() for take in plan.takes]
    return objects(plan), plan.scene.table, plan.scene.room, plan.exposure_bias, views


@pytest.fixture(scope="module")
def plans():
    planner = train()
    return [planner.scene(number) for number in range(8)]


def test_a_scene_planned_alone_is_the_scene_of_a_run_of_any_length(plans):
    assert everything(train(scenes=10_000).scene(7)) == everything(plans[7])


def test_nothing_about_recording_moves_an_object(plans):
    recording = {"engine": "blenderproc", "cameras": ["xtion", "pico_flexx"], "formats": "imd"}
    recording |= {"frames": 3, "sensor": "ideal", "resolution": None, "exposure_ms": [1, 9]}
    assert objects(train(**recording).scene(3)) == objects(plans[3])


def test_seeds_0_and_1_share_no_scene(plans):
    other = train(seed=1)
    poses = [pose for plan in (*plans, *map(other.scene, range(4))) for _, pose, _ in objects(plan)]
    assert len(set(poses)) == len(poses)


def test_each_scene_has_its_own_look_within_the_file_s_ranges(plans):
    for values, (low, high) in [
        ([plan.scene.table.albedo for plan in plans], (0.06, 0.6)),
        ([plan.scene.room.illuminance_lux for plan in plans], (150, 2000)),
        ([np.log2(np.divide(*plan.scene.room.light_tint[::2])) for plan in plans], (-0.4, 0.4)),
        ([plan.exposure_bias for plan in plans], (-0.7, 0.7)),
    ]:
        assert len(set(values)) == len(plans) and low <= min(values) and max(values) <= high
    assert len({plan.scene.table.tint for plan in plans}) == len(plans)
    assert max(plan.scene.table.colour.max() for plan in plans) <= 0.9
    looks = [{(p.obj_id, p.metal, p.finish) for p in plan.scene.labelled} for plan in plans]
    assert [len(look) for look in looks] == [len({i for i, *_ in look}) for look in looks]
    assert len(set.union(*looks)) > 6


def test_the_rooms_come_from_a_small_pool():
    planner = train()
    assert len({planner.room(number).boxes for number in range(80)}) == 8


def test_planning_leaves_no_scene_and_no_physics_client_behind():
    def alive():
        gc.collect()
        return sum(type(thing) is Scene for thing in gc.get_objects())

    planner, before = train(), alive()
    assert all(planner.scene(number).takes for number in range(3))
    assert alive() == before and not any(map(pybullet.isConnected, range(4)))


@pytest.mark.parametrize(("extents_mm", "least"), [((10, 6, 3), 10), ((300, 200, 80), 3)])
def test_a_folder_of_one_small_or_large_part_needs_no_settings(tmp_path, extents_mm, least):
    saved_box(tmp_path, "block", extents_mm)
    planner = Planner(load_config("train", {"objects": tmp_path, "unit": "mm"}))
    plans = [planner.scene(0), planner.scene(1)]
    assert check_coverage(planner, plans) == []
    for plan in plans:
        assert least <= len(plan.scene.labelled) == len(plan.takes[0].video.parts) <= 20
        assert len({part.wear_offset for part in plan.scene.parts}) == len(plan.scene.parts)
        assert plan.takes[0].video.frame_count == 25


def test_with_fill_a_scene_whose_parts_find_no_place_has_fewer(monkeypatch):
    def two_at_most(models, *args, **kwargs):
        if len(models) > 2:
            raise NoPlace("no place")
        return drop(models, *args, **kwargs)

    monkeypatch.setattr("simgen.scene.layouts.drop", two_at_most)
    assert len(train(**{"layouts.parts": 9}).scene(0).scene.parts) == 2
    with pytest.raises(SimgenError, match="000000_random: no place"):
        train(**{"layouts.parts": 9, "layouts.fill": None}).scene(0)


def test_a_part_too_large_for_the_work_area_is_told_what_to_set(tmp_path):
    with pytest.raises(SimgenError, match=r"Raise table\.work_radius to 0\.66"):
        train(**saved_box(tmp_path, "beam", (1100, 50, 50))).scene(0)


def test_a_d405_at_640_by_480_has_square_pixels_and_the_real_mode_s_focal_length():
    k = train().cameras[0].profile.intrinsics
    assert (k.width, k.height) == (640, 480) and 380 < k.fx == k.fy < 395
    assert (k.cx, k.cy) == pytest.approx((319.5 - 0.97 * 0.6, 239.5 + 10.27 * 0.6))


def test_a_stop_of_bias_doubles_the_exposure():
    light, d405 = np.full((72, 128, 3), 100, np.float32), load_profile("d405")
    usual, brighter = (choose_exposure(d405, light, bias=stops).time_ms for stops in (0, 1))
    assert brighter == pytest.approx(2 * usual)


def test_32_scenes_of_3_to_8_distinct_parts_have_a_mean_of_5_and_many_upright(tmp_path):
    for number in range(9):
        saved_box(tmp_path, f"tall{number}", (30, 40, 80 + number))
    layout = {"layout": "random", "parts": [3, 8], "mean_parts": 5, "upright": 0.7}
    planner = demo(objects=tmp_path, unit="mm", exclude="*ALL4", layouts=layout)
    scenes = [planner.scene(number).scene.parts for number in range(32)]
    counts = [len({part.obj_id for part in parts}) for parts in scenes]
    assert counts == list(map(len, scenes)) and set(counts) == set(range(3, 9))
    assert np.mean(counts) == pytest.approx(5, abs=0.05)
    parts = sum(scenes, ())
    assert {part.obj_id for part in parts} == set(range(1, 10)) - {5}
    assert 0.6 < np.mean([part.T_world_object[2, 2] > 0.999 for part in parts]) < 0.85


def test_a_weighed_object_falls_with_its_own_mass():
    body = make_body(replace(box(0.1, 0.1, 0.1), mass=0.3), 7850)
    assert (body.mass, *body.inertia) == pytest.approx((0.3, *[0.3 * 0.1**2 / 6] * 3))


def test_distractors_come_last_and_are_in_no_video(plans):
    assert any(not part.obj_id for plan in plans for part in plan.scene.parts)
    for plan in plans:
        parts = plan.takes[0].video.parts
        assert all(part.obj_id for part in parts) and plan.scene.parts[: len(parts)] == parts


def test_no_generated_distractor_has_a_part_s_shape_at_any_size_or_turn(tmp_path):
    def names(**settings):
        many = {"distractors.count": 30, "layouts": {"layout": "random", "parts": 1}}
        return [p.model.name for p in demo(**many, **settings).scene(0).scene.parts[1:]]

    (name, _), *_ = Counter(names(**saved_box(tmp_path, "cube", (20, 20, 20)))).most_common()
    shape = distractors._shape(int(name.rpartition("_")[2]))
    twin = trimesh.Trimesh(500 * shape.vertices, shape.faces)
    twin.apply_transform(trimesh.transformations.euler_matrix(1, 2, 3)).export(tmp_path / "a.stl")
    beside_twin = names(objects=tmp_path / "a.stl", unit="mm")
    assert len(beside_twin) == 30 and name not in beside_twin


def test_a_user_s_distractor_that_is_a_labelled_object_is_left_out(caplog):
    own = {"count": 4, "objects": ["hex_nut", "pipe_elbow"]}
    parts = train(distractors=own).scene(0).scene.parts
    assert [p.model.name for p in parts if not p.obj_id] == ["pipe_elbow"] * 4
    assert "hex_nut is left out" in caplog.text
    with pytest.raises(SimgenError, match="each is shaped like a labelled object"):
        train(distractors=own | {"objects": "hex_nut"}).check_inputs()


def looks(**settings):
    parts = demo(layouts="clutter", **settings).scene(0).scene.parts
    return {part.model.name: (part.metal, part.finish) for part in parts}


def test_a_part_s_own_material_beats_a_pattern_before_it_and_the_global_one():
    materials = {"hex_*": {"metal": "brass", "finish": "ground"}, "Hex_Nut": {"metal": "zinc"}}
    names = ["hex_nut", "hex_bolt", "v_block"]
    assert looks(objects=names, metal="copper", finish="blasted", materials=materials) == {
        "hex_nut": ("zinc", "ground"),
        "hex_bolt": ("brass", "ground"),
        "v_block": ("copper", "blasted"),
    }


def test_only_its_own_entry_takes_a_texture_from_a_part(tmp_path):
    mesh = trimesh.creation.box((20, 30, 40))
    mesh.visual.vertex_colors = np.random.default_rng(0).integers(256, size=(8, 3), dtype=np.uint8)
    mesh.export(tmp_path / "toy.ply")
    toy = {"objects": tmp_path, "unit": "mm", "metal": "copper", "finish": "ground"}
    assert looks(**toy)["toy"][1] == "textured"
    assert looks(**toy, materials={"toy": {"finish": "polished"}})["toy"] == ("copper", "polished")
    assert looks(**toy, materials={"toy": {"metal": "brass"}})["toy"] == ("brass", "ground")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"materials": {"hexnut": {"metal": "zinc"}}}, "materials: .*Did you mean 'hex_nut'"),
        ({"finish": "textured"}, "hex_nut has no texture"),
        ({"exclude": "*"}, "exclude leaves none"),
        ({"room.hdr": "nowhere"}, "room.hdr: there is no file or folder"),
        ({"table.textures": __file__}, r"table.textures: .* a \.png or"),
        ({"distractors": {"objects": "pinion", "count": 0}}, r"distractors\.count is 0"),
    ],
)
def test_what_cannot_be_met_is_refused_before_any_scene(settings, message):
    with pytest.raises(SimgenError, match=message):
        train(**settings).check_inputs()


@pytest.mark.parametrize(("key", "name"), [("table.textures", "a.png"), ("room.hdr", "a.hdr")])
def test_a_damaged_image_in_a_folder_is_named_before_any_scene(tmp_path, key, name):
    (tmp_path / name).write_text("cut short")
    with pytest.raises(SimgenError, match=f"{name}: cannot be read"):
        train(**{key: tmp_path}).check_inputs()


def fixed(tmp_path, *poses):
    block = saved_box(tmp_path, "block", (40, 20, 10), centre_mm=(100, 0, 5))
    layout = {"layout": "fixed", "poses": [{"object": "block", **pose} for pose in poses]}
    return demo(**block, layouts=layout).scene(0).scene.parts


def test_a_fixed_pose_is_kept_in_either_frame(tmp_path, caplog):
    parts = fixed(
        tmp_path,
        {"position": [0, 0, 0], "rotation_deg": [0, 0, 90], "frame": "file"},
        {"position": [0, 0.1, 0.015], "quaternion_xyzw": [0, 0, 0.7071, 0.7071]},  # on the first
        {"position": [0.1, 0, 0.01], "rotation_deg": [90, 0, 90]},
    )
    corners = [transform(part.T_world_object, part.model.vertices) * 1000 for part in parts]
    assert np.array([[*c.min(axis=0), *c.max(axis=0)] for c in corners]) == pytest.approx(
        np.array([[-10, 80, 0, 10, 120, 10], [-10, 80, 10, 10, 120, 20], [95, -20, 0, 105, 20, 20]])
    )
    assert not caplog.text


def test_impossible_fixed_poses_are_announced_and_kept(tmp_path, caplog):
    places = [[0, 0, 0.002], [0.01, 0.005, 0.006], [0.2, 0, 0.005], [0.2, 0, 0.005]]
    parts = fixed(tmp_path, *({"position": place} for place in places))
    assert [part.T_world_object[:3, 3].tolist() for part in parts] == places
    assert "(poses.0) reaches 3.0 mm into the table" in caplog.text
    assert "(poses.1) runs into block (poses.0)" in caplog.text
    assert "(poses.3) runs into block (poses.2)" in caplog.text
    with pytest.raises(SimgenError, match="Did you mean 'block'"):
        fixed(tmp_path, {"object": "blok", "position": [0, 0, 0]})


def test_a_user_s_images_are_used_and_a_blinded_sensor_changes_no_label(tmp_path):
    cv2.imwrite(str(tmp_path / "sky.hdr"), np.ones((8, 16, 3), np.float32))
    cv2.imwrite(str(tmp_path / "green.png"), np.full((4, 4, 3), (40, 200, 40), np.uint8))
    settings = FEW | {"scenes": 1, "resolution": [160, 120], "samples": 1, "formats": "bop"}
    settings |= {"room": {"hdr": tmp_path, "hdr_share": 1, "illuminance_lux": 1e5}}
    settings |= {"distractors": {"count": 2}}
    settings |= {"table": {"textures": tmp_path, "texture_share": 1}, "progress": False}
    simgen.generate("train", out=tmp_path / "ideal", sensor="ideal", **settings)
    blind = simgen.generate("train", out=tmp_path / "blind", exposure_ms=10_000, **settings)
    assert blind.valid_depth_on_parts < 0.05

    folders = [tmp_path / run / "bop/d405/train/000000" for run in ("ideal", "blind")]
    blue, green, red = np.median(cv2.imread(str(folders[0] / "rgb/000000.png")), axis=(0, 1))
    assert green > 2 * max(red, blue)
    ideal, real = (
        [path.read_bytes() for path in (*sorted(f.glob("mask*/*")), f / "scene_gt.json")]
        for f in folders
    )
    assert len(ideal) > 8 and ideal == real
    ideal, real = (json.loads((f / "scene_gt_info.json").read_text())["0"] for f in folders)
    assert {key for a, b in zip(ideal, real, strict=True) for key in a if a[key] != b[key]} == {
        "px_count_valid"
    }


def test_a_test_set_from_the_same_seed_has_other_scenes():
    def first_pose(split):
        settings = {"objects": ["v_block"], "layouts.parts": 1, "split": split, "frames": 1}
        return Planner(load_config("train", settings)).scene(0).scene.parts[0].T_world_object

    train, val, test = map(first_pose, ("train", "val", "test"))
    assert not any(np.allclose(a, b) for a, b in ((train, val), (train, test), (val, test)))
    assert np.array_equal(train, first_pose("train"))
