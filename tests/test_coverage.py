"""Cameras that cannot see or measure the parts, and whether the advice that they get works."""

import re

import numpy as np
import pytest

from simgen.config import load_config
from simgen.coverage import check_coverage
from simgen.errors import SimgenError
from simgen.plan import Planner
from simgen.sensors.profile import bundled_profiles
from simgen.settings_file import parse_yaml


def plan(**settings):
    planner = Planner(load_config("demo", {"layouts": "random", "frames": 8, **settings}))
    return planner, [planner.scene(0)]


def advice(message):
    return {key: parse_yaml(value) for key, value in re.findall(r"--set (\w+)=([\w.]+)", message)}


def refusal(**settings):
    with pytest.raises(SimgenError, match="would give no depth") as error:
        check_coverage(*plan(**settings))
    return str(error.value)


@pytest.mark.parametrize(
    ("settings", "robot"),
    [
        ({"cameras": "xtion"}, None),
        ({"cameras": "r200"}, "none"),
        ({"cameras": bundled_profiles()}, "none"),
        (
            {"cameras": {"camera": "kinect2", "mount": [0, 0, 0.1]}, "trajectories": "top_down"},
            None,
        ),
        ({"cameras": "ensenso", "distance": 2, "robot": "none"}, None),
    ],
)
def test_the_distance_that_a_refusal_names_works(settings, robot):
    changes = advice(refusal(**settings))
    assert changes.get("robot") == robot
    planner, (only,) = plan(**settings | changes)
    assert check_coverage(planner, [only]) == []
    for take in only.takes:
        T = np.linalg.inv(take.trajectory.T_world_camera)
        z = T[:, 2, :3] @ only.scene.outline.T + T[:, 2, 3:]
        assert take.profile.limits[0] < z.min() and z.max() < take.profile.limits[1]


def test_cameras_with_no_distance_in_common_are_told_to_part():
    far_back = {"camera": "ensenso", "mount": [0, 0, -0.6]}
    assert "render the ensenso in another run" in refusal(cameras=["r200", far_back])


def test_one_part_in_range_in_one_frame_is_enough():
    _, (only,) = plan(cameras="kinect2", trajectories="orbit_45", distance=0.5)
    T = np.linalg.inv(only.takes[0].trajectory.T_world_camera)
    beyond_centre = (T[:, 2, :3] @ only.scene.outline.T + T[:, 2, 3:]).max() - 0.5
    edge = {"cameras": "kinect2", "trajectories": "orbit_45"}
    warnings = check_coverage(*plan(**edge, distance=0.5 - beyond_centre + 0.002))
    assert "some will have no depth" in warnings[0]
    assert "from 0.50 to 4.50 m" in refusal(**edge, distance=0.5 - beyond_centre - 0.002)


def test_the_real_limits_count_and_not_the_rated_ones_and_the_ideal_sensor_has_none():
    assert check_coverage(*plan(cameras=["xtion", "d405"], distance=0.65)) == []
    warnings = check_coverage(*plan(cameras="r200", sensor="ideal"))
    assert not [warning for warning in warnings if "depth" in warning]


def test_parts_that_leave_the_view_get_the_distance_that_keeps_them_in():
    def overshoot_px(plans):
        worst = -np.inf
        for take in plans[0].takes:
            k, T = take.profile.intrinsics, np.linalg.inv(take.trajectory.T_world_camera)
            seen = plans[0].scene.outline @ T[:, :3, :3].transpose(0, 2, 1) + T[:, None, :3, 3]
            size = np.array([k.width, k.height])
            worst = max(worst, (np.abs(k.project(seen) - (size - 1) / 2) - size / 2).max())
        return worst

    (warning,) = check_coverage(*plan(cameras=["d405", "pico_flexx"]))
    assert "leave the view of the pico_flexx" in warning
    distance = advice(warning)["distance"]
    enough, less = (plan(cameras="pico_flexx", distance=distance - d)[1] for d in (0, 0.05))
    assert overshoot_px(enough) < 0 < overshoot_px(less)


def test_depth_too_far_for_the_fine_images_is_announced():
    (warning,) = check_coverage(*plan(cameras="astra", distance=7, robot="none"))
    assert "beyond 6.55 m" in warning


def test_ycbm_s_own_path_gets_one_line_and_no_advice_to_leave_it():
    def warnings(**settings):
        planner = Planner(load_config("ycbm", {"objects": "parts", "frames": 9, **settings}))
        return check_coverage(planner, [planner.scene(0)])

    (line,) = warnings()
    assert "r200" in line and "pico_flexx" not in line and not advice(line)
    assert advice(warnings(cameras="r200", distance=0.55, robot="none")[0])
