"""simgen compare: its measures on frames made by hand, its statistics, and small whole runs."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import simgen
from simgen.assets.catalogue import find_objects
from simgen.config import CameraConfig, load_config
from simgen.errors import SimgenError
from simgen.evaluate.compare import statistics
from simgen.evaluate.compare.evidence import evidence
from simgen.evaluate.compare.measures import RANKED, depth_row, pose_row, summarise
from simgen.evaluate.compare.placing import Placer
from simgen.evaluate.compare.question import read_question
from simgen.evaluate.compare.trial import Trial
from simgen.evaluate.shapes import Shape
from simgen.frame import Frame, Labels, ObjectLabel
from simgen.geometry import rigid
from simgen.recorder import Recorder
from simgen.sensors.profile import bundled_profiles, load_profile
from simgen.storage import CAMERA_PROFILES

VALID, ERROR, PIXELS, POSE = RANKED
TINY = {"objects": "hollow_cube", "samples": 1, "progress": False, "finish": "painted"}


def frame_with(errors_mm, left=2):
    """A part of 4×5 pixels at 1 m, whose first column is `left`. A NaN error is a hole."""
    instances, x0 = np.zeros((6, 10), np.uint16), max(left, 0)
    instances[1:5, x0 : left + 5] = 1
    depth = np.ones((6, 10), np.float32)
    depth[instances > 0] = np.nan_to_num(1 + np.divide(errors_mm, 1000))
    box, seen = (left, 1, left + 4, 4), (x0, 1, left + 4, 4)
    label = ObjectLabel(np.eye(4), box, np.ones((4, 5), bool), seen, int(instances.sum()))
    labels = Labels(instances, np.ones((6, 10), np.float32), (label,))
    return Frame(0, 0, np.eye(4), None, None, np.zeros((6, 10, 3), np.uint8), depth, labels)


def test_depth_figures_worked_by_hand():
    row = depth_row(frame_with([2] * 6 + [-4] * 5 + [50] * 4 + [np.nan] * 5), 0, 10)
    figures = summarise([row | {"part": "a"}], "a", load_profile("kinect2"))
    assert figures["valid_depth_percent"] == 75
    assert figures["depth_error_mm"] == pytest.approx((12 + 20 + 90) / 20, abs=1e-3)
    assert figures["wrong_depth_percent"] == pytest.approx(100 * 4 / 15)
    assert figures["median_error_mm"] == pytest.approx(4, abs=1e-3)
    # Its 20 colour pixels have a focal length near 530, and the sensor's one near 365.
    assert figures["smallest_part_px"] == pytest.approx(20 * (365 / 530) ** 2, rel=0.05)


def test_dropping_the_worst_depths_never_lowers_the_error():
    errors = np.geomspace(0.1, 100, 20)
    kept = [np.where(np.arange(20) < count, errors, np.nan) for count in range(20, -1, -1)]
    found = [depth_row(frame_with(each), 0, 10)["error_mm"] for each in kept]
    assert (np.diff(found) >= -1e-9).all() and found[0] < found[-1] == 10


def test_what_the_border_cuts_off_counts_as_holes():
    assert depth_row(frame_with([0] * 8, left=-3), 0, 10)["valid"] == 8 / 20


def test_a_lost_or_blind_track_costs_the_most_and_a_symmetry_nothing():
    shape = Shape(find_objects(["hollow_cube"])[0].load())
    truth, most = rigid(None, (0, 0, 0.5)), 500 * shape.model.diameter
    near = rigid(None, (0.003, 0, 0)) @ truth @ shape.symmetries.discrete[0]
    assert pose_row(near, truth, shape, 1) == {"pose_mm": pytest.approx(3, abs=0.1), "lost": False}
    for estimate, valid in ((None, 1), (np.eye(4), 1), (truth * np.nan, 1), (truth, 0)):
        row = pose_row(estimate, truth, shape, valid)
        assert row == {"pose_mm": pytest.approx(most), "lost": True}


def scenes(rng, shared, factor=1.0):
    return {m.key: factor * shared * rng.lognormal(0, 0.05, len(shared)) for m in RANKED}


def test_intervals_and_tests_are_scipy_s():
    rng = np.random.default_rng(0)
    shared = rng.uniform(10, 60, 9)
    a, b = scenes(rng, shared), scenes(rng, shared, 1.2)
    b[POSE.key][0] = np.nan
    found = statistics.estimate(a[ERROR.key], ERROR)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(a[ERROR.key], 0).confidence_interval()
    )
    assert statistics.estimate(a[PIXELS.key], PIXELS).mean + 1 == pytest.approx(
        stats.gmean(a[PIXELS.key] + 1)
    )
    pairs = {pair.measure: pair for pair in statistics.pairs({"a": a, "b": b})}
    for key in (VALID.key, POSE.key):
        test = stats.ttest_rel(a[key], b[key], nan_policy="omit")
        assert pairs[key].p == pytest.approx(test.pvalue)
        ends = pairs[key].difference.low, pairs[key].difference.high
        assert ends == pytest.approx(test.confidence_interval())
    # Only the pairing shows it.
    assert stats.ttest_ind(a[VALID.key], b[VALID.key]).pvalue > 0.1
    assert [pairs[m.key].better for m in RANKED] == ["b", "a", "b", "a"]


def test_holm_s_method_worked_by_hand():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_equal_cameras_are_seldom_told_apart():
    rng = np.random.default_rng(1)
    runs = ({name: scenes(rng, rng.uniform(10, 60, 8)) for name in "abc"} for _ in range(60))
    assert sum(any(pair.better for pair in statistics.pairs(run)) for run in runs) <= 7


@pytest.mark.parametrize(
    ("count", "factor", "told"), [(8, 2, True), (2, 2, False), (8, 1.01, False)]
)
def test_a_sure_difference_needs_three_scenes_and_a_size(count, factor, told):
    a = {m.key: np.full(count, 40.0) for m in RANKED}
    pairs = statistics.pairs({"a": a, "b": {key: factor * a[key] for key in a}})
    assert [bool(pair.better) for pair in pairs] == [told] * 4


@pytest.mark.parametrize("camera", ["d405", "pico_flexx", "xtion"])
def test_a_fitted_distance_is_the_nearest_with_the_parts_in_view_and_in_the_rated_range(camera):
    placer = Placer(load_config("compare", {"cameras": camera}))
    plan, (rig,) = placer.planner.scene(0), placer.planner.cameras
    nearest = max(rig.profile.rated_range[0], rig.profile.limits[0])

    def suits(distance):
        (take,) = placer.clips(plan, rig, distance, 72)
        T, k = np.linalg.inv(take.trajectory.T_world_camera), take.profile.intrinsics
        seen = plan.scene.outline @ T[:, :3, :3].transpose(0, 2, 1) + T[:, None, :3, 3]
        seen = np.concatenate([seen - eye[:3, 3] for eye in (np.eye(4), *take.profile.eyes)])
        pixels = k.project(seen) + 0.5
        inside = (pixels >= 0).all() and (pixels <= (k.width, k.height)).all()
        return inside and seen[..., 2].min() >= nearest

    distance = placer.stand(plan, rig, None).distance
    assert suits(distance) and not suits(distance - 0.02)


def test_clips_shorten_where_the_parts_fill_the_view():
    def frames(distance):
        names = ["d405", "ensenso"]
        config = load_config("compare", {"cameras": names, "scenes": 1})
        question = read_question(names, distance, {}, (), 1, 10)
        return Trial(config, Placer(config), question, False).frames

    assert (frames(0.5), frames(0.13)) == (6, 3)


def test_only_bundled_profiles_claim_validation(tmp_path):
    def found(camera, profile=None):
        return evidence(CameraConfig(camera=camera), profile or load_profile(str(camera)))

    (tmp_path / "d405.yaml").write_text((CAMERA_PROFILES / "d405.yaml").read_text())
    assert "not validated" in found(tmp_path / "d405.yaml")["standing"]
    assert not found(tmp_path / "d405.yaml")["check"]
    assert (
        "not at this one" in found("d405", load_profile("d405").at_resolution(64, 36))["standing"]
    )
    manual = (CAMERA_PROFILES.parent / "docs" / "validation.md").read_text().splitlines()
    for camera in bundled_profiles():
        for role in ("check", "fitted", "given"):
            rows = [r for r in manual if r.startswith(f"| {camera} |") and f"| {role} |" in r]
            assert len(found(camera)[role]) == len(rows)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """The pico flexx, its twin, a noisy copy, and a Kinect2 that stands too near."""
    folder, set_up = tmp_path_factory.mktemp("compare"), set()
    profile = load_profile("pico_flexx").as_written() | {"name": "noisy", "description": "<b>&"}
    profile["time_of_flight"]["imager"]["speckle"] *= 6
    (folder / "noisy.yaml").write_text(json.dumps(profile))
    cameras = [
        folder / "noisy.yaml",
        "kinect2",
        "pico_flexx",
        {"camera": "pico_flexx", "name": "twin"},
    ]
    with pytest.MonkeyPatch.context() as patch:
        real = Recorder.set_up
        patch.setattr(Recorder, "set_up", lambda self, plan: (set_up.add(plan), real(self, plan)))
        result = simgen.compare(
            out=folder,
            cameras=cameras,
            distance=0.3,
            scenes=5,
            frames=2,
            sweep={"distance": [0.6, 0.02], "finish": "polished", "light": [500, 100_000]},
            sweep_scenes=1,
            resolution=[160, 120],
            **TINY,
        )
    assert len(set_up) == 5 + 2  # once a scene, and again only for another finish or light
    return result


def by_name(cameras):
    return {camera["camera"]: camera for camera in cameras}


def test_a_twin_ties_a_noisy_copy_ranks_lower_and_one_out_of_range_is_not_ranked(done):
    cameras = by_name(done.figures["cameras"])
    ranks = {name: camera["rank"] for name, camera in cameras.items()}
    assert ranks == {"pico_flexx": 1, "twin": 1, "noisy": 3, "kinect2": None}
    assert cameras["noisy"]["ranks"][ERROR.key] == 3
    assert cameras["twin"]["measures"] != cameras["pico_flexx"]["measures"]
    assert cameras["kinect2"]["measures"] is None and "0.50" in cameras["kinect2"]["cannot_measure"]
    verdict = done.figures["verdict"]
    assert "cannot be told apart on any measure" in verdict and "kinect2 cannot measure" in verdict
    assert cameras["twin"]["measures"]["lost_percent"]["mean"] < 50


def test_sweeps_change_what_they_name(done):
    def mean(cameras, measure):
        return by_name(cameras)["twin"]["measures"][measure.key]["by_scene"][0]

    main, sweeps = done.figures["cameras"], done.figures["sweeps"]
    touching, far = sweeps["distance"]
    assert all("would hit" in camera["cannot_measure"] for camera in touching["cameras"])
    assert mean(far["cameras"], PIXELS) == pytest.approx(mean(main, PIXELS) / 4, rel=0.2)
    polished, usual, sunlit = (point["cameras"] for point in sweeps["finish"] + sweeps["light"])
    assert mean(polished, ERROR) > 1.2 * mean(main, ERROR)
    assert mean(usual, ERROR) == mean(main, ERROR) != mean(sunlit, ERROR)
    assert mean(polished, PIXELS) == mean(sunlit, PIXELS) == mean(main, PIXELS)


def test_the_page_and_the_json_hold_the_result(done, open_page):
    assert json.loads(done.page.with_suffix(".json").read_text()) == done.figures
    page = open_page(done.page)
    text = page.inner_text("main")
    for words in (done.figures["verdict"], "not been checked against real frames", "<b>&"):
        assert words in text
    assert "The model of the noisy is not validated" in text
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 5


def test_the_command_prints_json_and_takes_one_camera_s_distance(tmp_path):
    options = (
        "--camera pico_flexx --camera basler_tof --objects hollow_cube --scenes 1 --frames 1 "
        "--samples 1 --set resolution=[64,48] --distance basler_tof=0.7 --sweep light=5e1,900 "
        "--json"
    )
    command = [sys.executable, "-m", "simgen", "compare", "--out", tmp_path, *options.split()]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    distances = {name: c["distance_m"] for name, c in by_name(figures["cameras"]).items()}
    assert distances["basler_tof"] == {"fixed": True, "median": 0.7, "by_scene": [0.7]}
    assert not distances["pico_flexx"]["fixed"]
    assert [point["value"] for point in figures["sweeps"]["light"]] == [50, 900]
    assert "fewer than 3 scenes" in figures["verdict"]
    assert "Nothing was tracked" in figures["warnings"][-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cameras": "d405"}, "two cameras or more"),
        ({"distances": {"xtoin": 1}}, "Did you mean 'xtion'"),
        ({"distances": {"xtion": 900}}, r"distance\.xtion"),
        ({"sweep": "lihgt"}, "Did you mean 'sweep.light'"),
        ({"sweep": {"finish": ["shiny"]}}, "unknown finish"),
        ({"sweep": {"light": [-1]}}, r"sweep\.light"),
        ({"tolerance_mm": 0}, "tolerance_mm"),
        ({"sensor": "ideal"}, "sensor=real"),
        ({"distance": 0.25}, "no camera can measure"),
    ],
)
def test_bad_questions_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(SimgenError, match=message):
        given = TINY | {"cameras": ["xtion", "r200"], "scenes": 1} | settings
        simgen.compare(out=tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()
