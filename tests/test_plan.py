from collections import Counter

import numpy as np
import pytest
from reference_caster import depth_of

from simgen.assets.catalogue import find_objects
from simgen.config import load_config
from simgen.errors import SimgenError
from simgen.plan import Planner
from simgen.scene.room import box_mesh


def plan(preset="demo", **settings):
    planner = Planner(load_config(preset, settings))
    return [planner.scene(number) for number in range(planner.scene_count)]


def poses(plans):
    return [(p.obj_id, p.T_world_object.tobytes()) for plan in plans for p in plan.scene.parts]


def test_imd_is_the_paper_s_protocol():
    plans = plan("imd")
    videos = [take.video for plan in plans for take in plan.takes]
    assert (len(plans), len(videos), sum(len(v.parts) for v in videos)) == (55, 110, 256)
    assert [video.number for video in videos] == list(range(110))
    assert {video.frame_count for video in videos} == {200}
    scenes = videos[::2]
    assert Counter(v.layout for v in scenes) == {
        "single": 45,
        "similar": 5,
        "random": 4,
        "clutter": 1,
    }
    assert sorted(v.parts[0].obj_id for v in scenes if v.layout == "single") == list(range(1, 46))
    families = [{p.model.family for p in v.parts} for v in scenes if v.layout == "similar"]
    assert [len(f) for f in families] == [1] * 5 and len(set.union(*families)) == 5
    distances = [take.trajectory.distance for plan in plans for take in plan.takes]
    assert min(distances) == pytest.approx(0.25) and max(distances) <= 0.7


def test_only_the_seed_moves_objects():
    layouts = ["single", "random"]
    first = poses(plan(layouts=layouts))
    others = {"engine": "blenderproc", "frames": 9, "sensor": "ideal", "formats": "bop"}
    assert poses(plan(layouts=layouts, resolution=[320, 180], **others)) == first
    assert poses(plan(layouts=layouts, scenes=3))[: len(first)] == first
    assert not set(poses(plan(layouts=layouts, seed=1))) & set(first)


def test_one_metal_and_finish_for_all():
    (only,) = plan(layouts="random", metal="copper", finish="polished")
    assert {(p.metal, p.finish) for p in only.scene.parts} == {("copper", "polished")}


def test_objects_without_families_are_grouped_by_proportions(tmp_path):
    names = ["drive_shaft", "splined_shaft", "spur_gear", "weld_neck_flange"]
    for source in find_objects(names):
        (tmp_path / f"{source.name}.step").write_bytes(source.file.read_bytes())
    plans = plan(objects=tmp_path, layouts={"layout": "similar", "parts": 2, "scenes": 4})
    groups = {tuple(p.model.name for p in each.scene.parts) for each in plans}
    assert groups == {tuple(names[:2]), tuple(names[2:])}


def test_a_scene_that_cannot_be_made_is_named():
    with pytest.raises(SimgenError, match=r"scene 000000_single: .*reach.*robot=none"):
        plan(layouts="single", distance=2)
    with pytest.raises(SimgenError, match="scene 000000_clutter: "):
        plan(layouts="clutter", **{"table.work_radius": 0.05})


def test_every_part_is_in_both_eyes_all_along_both_paths():
    (only,) = plan(layouts="random", frames=200, seed=3)
    points = np.column_stack([only.scene.outline, np.ones(len(only.scene.outline))])
    for take in only.takes:
        for eye in take.profile.eyes:
            seen = np.linalg.inv(take.trajectory.T_world_camera @ eye) @ points.T
            pixels = take.profile.intrinsics.project(seen[:, :3].transpose(0, 2, 1))
            assert (pixels >= 0).all() and (pixels <= (1279, 719)).all()


def test_the_path_is_the_same_for_any_cameras_and_without_the_robot():
    (alone,) = plan(layouts="random")
    (others,) = plan(layouts="random", cameras="pico_flexx", resolution=[64, 48], robot="none")
    for a, b in zip(alone.takes, others.takes, strict=True):
        assert np.array_equal(a.trajectory.T_world_camera, b.trajectory.T_world_camera)
        assert a.trajectory.joints is not None and b.trajectory.joints is None


@pytest.mark.parametrize("distance", [1.5, 1.6, 3, 10])
def test_the_room_never_hides_the_parts(distance):
    K = np.array([[100.0, 0, 0], [0, 100, 0], [0, 0, 1]])  # one pixel, on the optical axis
    for seed in range(3):
        (only,) = plan(layouts="single", distance=distance, robot="none", frames=8, seed=seed)
        vertices, faces = box_mesh(only.scene.room.boxes)
        for take in only.takes:
            for T in np.linalg.inv(take.trajectory.T_world_camera):
                triangles = (vertices @ T[:3, :3].T + T[:3, 3])[faces]
                ahead = triangles[(triangles[..., 2] > 0).all(axis=1)]
                assert distance < depth_of(ahead, K, 1, 1)[0, 0] < np.inf


def test_the_room_grows_only_for_a_far_camera():
    usual, near, far = (
        Planner(load_config("demo", {"distance": d})).room(0) for d in (None, 1.5, 3)
    )
    assert usual == near != far


@pytest.mark.parametrize(
    ("mount", "distance", "message"),
    [((0, 0, 0.24), None, "d405 on top_down would hit"), ((1, 1, -1), 1.5, "would hide the parts")],
)
def test_a_mount_that_meets_the_table_or_the_room_is_refused(mount, distance, message):
    camera = {"camera": "d405", "mount": mount}
    with pytest.raises(SimgenError, match=message):
        plan(layouts="single", cameras=camera, distance=distance, robot="none")


def test_two_cameras_of_one_model_need_names():
    second = {"camera": "d405", "mount": [0.1, 0, 0]}
    with pytest.raises(SimgenError, match="2 cameras are called 'd405'"):
        plan(layouts="single", cameras=["d405", second])


def test_a_bundled_part_keeps_its_class_in_any_selection(tmp_path):
    (mine := tmp_path / "mine.step").write_bytes(find_objects(["pinion"])[0].file.read_bytes())
    assert plan(objects="hex_nut", layouts="single")[0].scene.parts[0].obj_id == 38
    assert [source.obj_id for source in find_objects([str(mine), "hex_nut"])] == [46, 38]
    assert [source.obj_id for source in find_objects([str(mine)])] == [1]


def test_objects_that_are_passed_over_or_lacking_are_announced(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "parts").mkdir()
    (folder / "mine.step").write_bytes(find_objects(["pinion"])[0].file.read_bytes())
    find_objects(["parts", "./parts"])
    plan(objects=["hex_nut", "pinion"], layouts={"layout": "random", "parts": 10})
    for message in ("write ./parts", "2 parts to hand, not 10"):
        assert message in caplog.text
