"""Views from a shell."""

import re
from functools import partial

import numpy as np
import pytest
from test_motion import disc

from scenes import ROOM
from simgen.config import load_config
from simgen.coverage import check_coverage
from simgen.errors import SimgenError
from simgen.motion.clearance import WorkArea
from simgen.motion.shell import Shell, plan_shell
from simgen.plan import Planner
from simgen.seeds import stream
from simgen.sensors.profile import load_profile

NUT, HOUSING = disc(0.005, 0.004, (0.1, -0.05)), disc(0.15, 0.2)


def views(points, count=100, others=(), nearest=None, **ranges):
    areas, streams = [WorkArea.around(points), *others], partial(stream, 0)
    return plan_shell(Shell(**ranges), points, areas, ROOM, streams, count, nearest)


def seen(path, points):
    T = np.linalg.inv(path.T_world_camera)
    return points @ T[:, :3, :3].transpose(0, 2, 1) + T[:, None, :3, 3]


def planned(**settings):
    layouts = {"layout": "single", "scenes": 2}
    own = {"trajectories": "shell", "frames": None, "objects": "hex_nut", "layouts": layouts}
    return Planner(load_config("demo", own | settings))


def test_views_fill_the_ranges_and_keep_to_them():
    ranges = {"distance": [0.5, 0.7], "elevation_deg": [30, 60], "roll_deg": [-10, 20]}
    path = views(HOUSING, 300, aim=[0.2, 0.4], **ranges)
    right, down, forward, place = path.T_world_camera[:, :3].transpose(2, 0, 1)
    depth = seen(path, np.array([[0, 0, 0.1]]))[:, 0, 2]
    aim = place + forward * ((0.1 - place[:, 2]) / forward[:, 2])[:, None]
    for values, (low, high) in (
        (depth, (0.5, 0.7)),
        (np.degrees(np.arcsin(-forward[:, 2])), (30, 60)),
        (np.degrees(np.arctan2(-right[:, 2], -down[:, 2])), (-10, 20)),
        (np.degrees(np.arctan2(forward[:, 1], forward[:, 0])), (-180, 180)),
        (np.hypot(aim[:, 0], aim[:, 1]) / np.hypot(0.15, 0.1), (0.2, 0.4)),
    ):
        slack = 0.03 * (high - low)
        assert low - 1e-5 < values.min() < low + slack and high - slack < values.max() < high + 1e-5
    assert not path.velocities.any() and path.joints is None


@pytest.mark.parametrize(("points", "least_px"), [(NUT, 25), (HOUSING, 250)])
def test_small_and_large_parts_are_well_seen_and_in_the_d405_s_range(points, least_px):
    d405, in_camera = load_profile("d405"), seen(views(points), points)
    pixels = d405.intrinsics.project(in_camera)
    assert np.ptp(pixels, axis=1).max(axis=1).min() > least_px
    assert ((pixels > 0) & (pixels < (1279, 719))).all(axis=2).mean(axis=1).min() > 0.6
    assert in_camera[..., 2].min() > d405.limits[0]


def test_views_of_a_huge_part_stay_in_the_room_and_out_of_the_part():
    places = views(disc(0.6, 0.5), zoom=[1, 3]).T_world_camera[:, :3, 3]
    low, high = np.array([(box.low, box.high) for box in ROOM.boxes]).transpose(1, 0, 2)
    assert ((places > low.min(axis=0)) & (places < high.max(axis=0))).all()
    assert not ((places[:, None] > low - 0.2) & (places[:, None] < high + 0.2)).all(axis=2).any()
    assert ((np.hypot(places[:, 0], places[:, 1]) > 0.6) | (places[:, 2] > 0.5)).all()


def test_views_avoid_a_distractor():
    def inside(path):
        x, y, z = path.T_world_camera[:, :3, 3].T
        return ((np.hypot(x - 0.2, y) < 0.06) & (z < 0.3)).sum()

    post = WorkArea(np.array([0.2, 0, 0.15]), 0.06, 0.3)
    assert inside(views(NUT)) > 0 == inside(views(NUT, others=[post]))


def test_a_distance_moves_every_view_alike():
    usual, far = views(HOUSING), views(HOUSING, nearest=0.6)
    shift = seen(far, HOUSING)[..., 2] - seen(usual, HOUSING)[..., 2]
    np.testing.assert_allclose(shift, 0.6 - usual.distance)


@pytest.mark.parametrize(("distance", "obstacle"), [(0.1, "the parts"), (9, "the room")])
def test_a_shell_with_no_free_place_is_refused(distance, obstacle):
    with pytest.raises(SimgenError, match=f"would hit {obstacle}. Set shell.distance"):
        views(HOUSING, distance=distance)


@pytest.mark.parametrize("ranges", [{"elevation_deg": [60, 30]}, {"aim": 2}, {"zoom": "far"}])
def test_a_faulty_range_is_named(ranges):
    with pytest.raises(SimgenError, match=f"shell.{next(iter(ranges))}"):
        load_config("demo", {"shell": ranges})


def test_a_view_depends_on_the_seed_and_scene_but_not_on_the_count_or_cameras():
    def poses(scene=0, **settings):
        return planned(**settings).scene(scene).takes[-1].trajectory.T_world_camera

    usual = poses()
    assert len(usual) == 25
    assert np.array_equal(poses(frames=3, cameras=["xtion", "d405"]), usual[:3])
    for other in (poses(1), poses(seed=1)):
        assert not np.isclose(other[:, 2, 2], usual[:, 2, 2]).any()


def test_a_camera_that_cannot_measure_so_near_is_told_what_to_set():
    planner = planned(cameras="xtion")
    with pytest.raises(SimgenError, match=r"xtion measures from 0\.46") as refusal:
        check_coverage(planner, [planner.scene(0)])
    distance = float(re.search(r"--set distance=([\d.]+)$", str(refusal.value))[1])
    planner = planned(cameras="xtion", distance=distance)
    assert check_coverage(planner, [planner.scene(0)]) == []
