"""Several cameras in one run, judged from the files alone."""

import json
import re

import numpy as np
import pytest
from test_render_command import command, contents, image, render

import simgen
from scenes import gofa_flange_poses
from simgen.sensors.profile import bundled_profiles, load_profile

SCENE = {
    "layouts": {"layout": "random", "parts": 3},
    "trajectories": "orbit_45",
    "frames": 2,
    "samples": 4,
    "progress": False,
}
RIG = [
    {"camera": "d405", "resolution": [320, 180], "mount": [0.06, 0, 0.2]},
    {"camera": "xtion", "resolution": [320, 240]},
    {"camera": "pico_flexx", "mount": [-0.03, 0.02, 0.01]},
]
ON_THE_ARM = {**SCENE, "distance": 0.7, "raw": True, "formats": ["imd", "bop"]}


def video(out, camera):
    return out / "imd" / "videos" / f"000000_random_orbit_45_{camera}"


def read(path):
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return simgen.generate(out=tmp_path_factory.mktemp("three"), cameras=RIG, **ON_THE_ARM).out


@pytest.fixture(scope="module")
def eight(tmp_path_factory):
    settings = {**SCENE, "distance": 0.9, "robot": "none", "finish": "painted", "raw": True}
    return simgen.generate(
        out=tmp_path_factory.mktemp("eight"), cameras=bundled_profiles(), **settings
    ).out


def test_more_cameras_leave_the_others_files_unchanged(three, tmp_path):
    second_xtion = {**RIG[1], "name": "other", "mount": [0, -0.05, 0]}
    simgen.generate(out=tmp_path, cameras=["kinect2", RIG[0], second_xtion, *RIG[1:]], **ON_THE_ARM)
    before, after = contents(three), contents(tmp_path)
    dataset = [path for path in before if ".simgen" not in path.parts]  # not the journal
    changed = {path.name for path in dataset if before[path] != after[path]}
    assert len(before) > 200
    assert changed == {"manifest.json", "preview.jpg", "val.txt"}  # these list every video


def test_a_camera_without_colour_is_the_same_alone(three, tmp_path):
    simgen.generate(out=tmp_path, cameras=RIG[2], **ON_THE_ARM)
    assert contents(video(tmp_path, "pico_flexx")) == contents(video(three, "pico_flexx"))


def test_stored_poses_follow_the_mounts_and_the_arm(three):
    for index in range(2):
        origin = np.array(
            read(video(three, "xtion") / f"frames/00000{index}.json")["T_world_camera"]
        )
        for entry in RIG:
            folder = video(three, entry["camera"])
            fixed, frame = read(folder / "video.json"), read(folder / f"frames/00000{index}.json")
            T_world_camera, expected = np.array(frame["T_world_camera"]), np.eye(4)
            expected[:3, 3] = entry.get("mount", 0)
            np.testing.assert_allclose(np.linalg.inv(origin) @ T_world_camera, expected, atol=1e-9)
            flange = fixed["T_world_base"] @ gofa_flange_poses(np.array([frame["joints"]]))[0]
            np.testing.assert_allclose(flange @ fixed["T_flange_camera"], T_world_camera, atol=1e-9)
            for part, label in zip(fixed["parts"], frame["parts"], strict=True):
                T_world_object = T_world_camera @ label["T_camera_object"]
                np.testing.assert_allclose(T_world_object, part["T_world_object"], atol=1e-9)


@pytest.mark.parametrize("camera", bundled_profiles())
def test_sensed_depth_lies_on_the_exact_depth_in_whole_units(eight, camera):
    profile, folder = load_profile(camera), video(eight, camera)
    sensed, clean = (
        image(folder / kind / "000001.png") / 10 for kind in ("depth_fine", "depth_clean")
    )
    colour, k = image(folder / "rgb/000001.png"), profile.intrinsics
    assert colour.shape == (k.height, k.width, 3) and colour.std() > 3
    assert (np.ptp(colour, axis=2) == 0).all() == (camera in ("pico_flexx", "basler_tof"))
    near = (clean > 800) & (clean < 1000)
    near[:, : k.width // 4] = near[:, -k.width // 4 :] = False
    assert (sensed[near] > 0).mean() > 0.5
    # The table slopes by 1 to 4 mm a pixel; ToF cameras have a bias of their own.
    limit_mm = 15 if profile.technology == "time_of_flight" else 3
    assert abs(np.median((sensed - clean)[near & (sensed > 0)])) < limit_mm
    counts = sensed / (profile.depth_unit * 1000)
    assert np.abs(counts - counts.round()).max() < 1e-6


def test_without_a_robot_its_fields_are_null(eight):
    fixed, frame = (
        read(video(eight, "r200") / name) for name in ("video.json", "frames/000001.json")
    )
    assert (
        fixed["robot"]
        is fixed["T_world_base"]
        is fixed["T_flange_camera"]
        is frame["joints"]
        is None
    )


@pytest.mark.parametrize("camera", ["d405", "r200", "ensenso"])
def test_a_raw_pair_agrees_with_its_stored_intrinsics_and_poses(eight, camera):
    folder = video(eight, camera)
    fixed, clean = read(folder / "video.json"), image(folder / "depth_clean/000000.png") / 1e4
    k = fixed["intrinsics"]
    v, u = np.mgrid[-60:60, -60:60] + np.array([k["height"] // 2, k["width"] // 2])[:, None, None]
    rays = np.dstack([(u - k["cx"]) / k["fx"], (v - k["cy"]) / k["fy"], np.ones(u.shape)])

    def seen(eye, shift=0):
        pixels, stored = image(folder / "raw" / eye / "000000.png"), fixed["raw"][eye]
        own, origin = stored["intrinsics"], np.array(stored["T_camera_eye"])[:3, 3]
        x, y, z = (rays * clean[v, u, None] - origin).reshape(-1, 3).T
        column, row = own["fx"] * x / z + own["cx"] + shift, own["fy"] * y / z + own["cy"]
        return np.atleast_3d(pixels)[row.round().astype(int), column.round().astype(int), 0]

    agreement = [np.corrcoef(seen("left"), seen("right", shift))[0, 1] for shift in range(-3, 4)]
    assert np.argmax(agreement) == 3 and agreement[3] > 0.6


def test_every_camera_keeps_raw_images_of_the_stored_size(eight):
    for camera in bundled_profiles():
        raw = read(video(eight, camera) / "video.json")["raw"]
        assert raw
        for name, stored in raw.items():
            size = stored["intrinsics"]["height"], stored["intrinsics"]["width"]
            assert image(video(eight, camera) / "raw" / name / "000001.png").shape[:2] == size


def test_only_a_real_moving_camera_blurs(tmp_path):
    def detail(sensor):
        out = tmp_path / sensor
        dim = {"room": {"illuminance_lux": 20}, "exposure_ms": 100, "resolution": [640, 360]}
        simgen.generate(
            out=out, sensor=sensor, **{**SCENE, **dim, "trajectories": "top_down", "frames": 8}
        )
        rgb = out / "imd/videos/000000_random_top_down_d405/rgb"
        still, moving = (image(rgb / f"00000{i}.png")[..., 1].astype(float) for i in (0, 1))
        return (
            np.sort(np.abs(np.diff(moving)), None)[-300:].mean()
            / np.sort(np.abs(np.diff(still)), None)[-300:].mean()
        )

    assert detail("real") < 0.5 and detail("ideal") > 0.8


def test_the_ideal_sensor_serves_every_camera(tmp_path):
    settings = {**SCENE, "frames": 1, "resolution": [160, 120]}
    simgen.generate(out=tmp_path, cameras=bundled_profiles(), sensor="ideal", **settings)
    for camera in bundled_profiles():
        colour, sensed, clean = (
            image(video(tmp_path, camera) / kind / "000000.png")
            for kind in ("rgb", "depth_fine", "depth_clean")
        )
        assert sensed.any() and np.array_equal(sensed, clean)
        assert 60 < colour.mean() < 160
        assert (np.ptp(colour, axis=2) == 0).all() == (camera in ("pico_flexx", "basler_tof"))


def test_the_command_that_a_refusal_suggests_gives_depth_on_the_parts(tmp_path):
    options = ["--camera", "r200", "--layout", "random", "--frames", 1, "--set", "finish=painted"]
    refused = command("render", "--out", tmp_path, *options)
    assert refused.returncode == 1 and not list(tmp_path.iterdir())
    suggested = re.search(r"Use (--set .*)", refused.stderr)[1].split()
    done = render(tmp_path, *options, *suggested, "--json")
    assert json.loads(done.stdout)["valid_depth_on_parts"] > 0.5 and "Warning" not in done.stderr


def test_parts_out_of_view_are_announced_before_rendering(tmp_path):
    done = render(tmp_path, "--camera", "pico_flexx", "--layout", "random", "--frames", 1)
    assert done.stderr.index("Warning: parts leave the view") < done.stderr.index("Rendering")
