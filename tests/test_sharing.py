"""Frames that share their paths must show what each would show alone."""

import cv2
import numpy as np
import pytest
from runs import TINY, generate, tree

from scenes import ROOM, box, cylinder, place, scene_of
from simgen.config import load_config
from simgen.geometry import Intrinsics, look_at
from simgen.plan import Planner
from simgen.recorder import Recorder, take_blocks
from simgen.render.blocks import frame_blocks
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.render.probe import room_probe
from simgen.runs.scene_book import SceneBook
from simgen.runs.tasks import Task
from simgen.seeds import stream
from simgen.sensors.camera import capture
from simgen.sensors.profile import load_profile

CAMERA = Intrinsics(200, 150, 420, 420, 99.5, 74.5)
# The path is slow at its ends, so that there some of so few frames are near enough to share.
VIDEO = {"scenes": 1, "frames": 100, "formats": ["bop"], "samples": 2}


def orbit(step_degrees, count=4):
    angles = np.radians(step_degrees) * np.arange(count)
    eyes = np.column_stack([0.22 * np.sin(angles), -0.22 * np.cos(angles), [0.16] * count])
    return np.array([look_at(eye, (0, 0, 0.02)) for eye in eyes])


def parts(finish):
    """A thin black post in front of two bright parts, so that each view has other edges hidden."""
    return scene_of(
        place(cylinder(0.022, 0.04), (-0.025, 0.01, 0.02), metal="aluminium", finish=finish),
        place(box(0.04, 0.04, 0.04), (0.025, 0.01, 0.02), metal="aluminium", finish=finish),
        place(box(0.004, 0.004, 0.09), (0.015, -0.06, 0.045), metal="black_oxide", finish=finish),
    )


def engine_on(scene, probe, samples=None):
    engine = FastEngine(samples)
    engine.load(scene, probe, 0)
    return engine


@pytest.fixture(scope="module")
def chequered():
    """A room whose reflection shows every turn of the view."""
    rows, columns = np.indices((96, 192)) // 8
    return np.repeat(20 + 200 * ((rows + columns) % 2)[..., None], 3, axis=2).astype(np.float32)


@pytest.mark.parametrize("frame", [0, 3])
def test_highlights_do_not_lag_and_edges_leave_no_ghost(chequered, frame):
    scene, poses = parts("polished"), orbit(2.6)
    assert frame_blocks(scene, CAMERA, poses) == [range(4)]
    engine = engine_on(scene, chequered, 256)
    alone, again = (engine.render(CAMERA, [poses[frame]], seed)[0] for seed in (1, 2))
    shared = engine.render(CAMERA, list(poses), 3, together=True)[frame]
    on_parts = Labeller(scene).label(CAMERA, poses[frame]).instances > 0

    def error(image):
        """Blurred, since noise averages out and a misplaced reflection does not."""
        return np.abs(cv2.blur(image - alone, (3, 3)))[on_parts] / alone[on_parts].mean()

    assert error(shared).mean() < 1.5 * error(again).mean()
    assert np.percentile(error(shared), 99.5) < 1.5 * np.percentile(error(again), 99.5)
    assert shared[on_parts].mean() == pytest.approx(alone[on_parts].mean(), rel=0.003)


def test_sharing_leaves_the_d405_s_errors_on_polished_metal():
    profile = load_profile("d405")
    profile = profile.model_copy(update={"intrinsics": Intrinsics(320, 240, 650, 650, 160, 120)})
    scene, poses, k = parts("polished"), orbit(1.8), profile.intrinsics
    engine, labeller = engine_on(scene, room_probe(ROOM)), Labeller(scene)

    def holes_and_wrong(together):
        eyes = [engine.render(k, poses @ T, 10 * i, together) for i, T in enumerate(profile.eyes)]
        ratios = []
        for pose, pair in zip(poses, zip(*eyes, strict=True), strict=True):
            labels, depth = (
                labeller.label(k, pose),
                capture(profile, pair, stream(0, "noise"), 0).depth,
            )
            ratios.append((depth / labels.depth)[labels.instances > 0])
        ratio = np.concatenate(ratios)
        return np.mean(ratio == 0), np.mean((ratio > 0) & (abs(ratio - 1) > 0.02))

    alone = holes_and_wrong(False)
    assert sum(alone) > 0.2
    assert holes_and_wrong(True) == pytest.approx(alone, abs=0.03)


def test_only_four_near_frames_make_a_block():
    scene, singles = parts("turned"), [range(i, i + 1) for i in range(10)]
    assert frame_blocks(scene, CAMERA, orbit(1, 10)) == [range(4), range(4, 8), *singles[8:]]
    assert frame_blocks(scene, CAMERA, orbit(4, 10)) == singles
    assert frame_blocks(scene, CAMERA.resized(4000, 3000), orbit(1, 10)) == singles
    panning = np.array([look_at((0, -0.2, 0.2), (0.02 * i, 0, 0)) for i in range(4)])
    assert frame_blocks(scene, CAMERA, panning) == singles[:4]


def test_a_block_with_no_part_in_view_shows_the_table(chequered):
    engine = engine_on(parts("turned"), chequered)
    poses = [look_at((0.3 + 0.001 * i, 0, 0.1), (0.32, 0, 0)) for i in range(4)]
    assert np.array_equal(engine.render(CAMERA, poses, 0, True), engine.render(CAMERA, poses, 0))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    config = load_config("demo", TINY | VIDEO)
    plan = Planner(config).scene(0)
    assert {len(block) for block in take_blocks(config, plan, plan.takes[0])} == {1, 4}
    assert Task(0).blocks(config, plan)[0].indices == range(4)
    out = tmp_path_factory.mktemp("whole")
    generate(out, **VIDEO)
    return tree(out)


def test_shards_render_each_block_once_and_give_the_same_files(tmp_path, whole, monkeypatch):
    rendered, sights = [], Recorder.sights

    def noting(self, plan, take, block):
        rendered.extend(block)
        return sights(self, plan, take, block)

    monkeypatch.setattr(Recorder, "sights", noting)
    for shard in range(3):
        generate(tmp_path, shard=(shard, 3), **VIDEO)
    assert sorted(rendered) == list(range(100)) and tree(tmp_path) == whole


def test_a_run_that_stops_within_a_block_resumes_to_the_same_files(tmp_path, whole, monkeypatch):
    write = SceneBook.write

    def failing(self, number, *frame):
        if number == 2:
            raise KeyboardInterrupt
        write(self, number, *frame)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SceneBook, "write", failing)
        generate(tmp_path, **VIDEO)
    generate(tmp_path, **VIDEO)
    assert tree(tmp_path) == whole
