from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from simgen.assets.catalogue import find_objects
from simgen.config import load_config
from simgen.errors import SimgenError
from simgen.plan import plan_cameras, plan_scenes
from simgen.scene.layouts import Stock


def plan(preset="demo", **settings):
    config = load_config(preset, settings)
    return list(plan_scenes(config, find_objects(config.objects), plan_cameras(config)))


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


def test_objects_without_families_are_grouped_by_proportions():
    names = ["drive_shaft", "splined_shaft", "spur_gear", "weld_neck_flange"]
    stock = Stock([replace(source, family=None) for source in find_objects(names)], seed=0)
    groups = {tuple(p.obj_id for p in stock.arrange("similar", i, 2, 0.25)) for i in range(4)}
    assert groups == {(1, 2), (3, 4)}


def test_a_scene_that_cannot_be_made_is_named():
    with pytest.raises(SimgenError, match=r"scene 000000_single: .*reach"):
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
