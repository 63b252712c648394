"""`simgen gap`, on a small render that stands for a real capture, and on a real one."""

import json
import shutil

import cv2
import numpy as np
import pytest

import simgen
from simgen.evaluate.gap.figures import surface_figures
from simgen.evaluate.gap.knobs import knobs_of, tuned
from simgen.evaluate.gap.pixels import Regions, compare_pixels
from simgen.evaluate.truth import sequence_name
from simgen.report.gap import write_gap_page
from simgen.sensors.profile import bundled_profiles, load_profile

# With one sample, the depth is so noisy that a fit cannot tell the finishes apart.
QUICK = {"camera": "xtion", "baselines": (), "settings": {"samples": 4, "finish": "painted"}}
SCENE = "test/000000"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    out = tmp_path_factory.mktemp("capture")
    simgen.generate(
        out=out, progress=False, objects=["hollow_cube", "v_block"], cameras=["xtion"],
        layouts=[{"layout": "random", "parts": 2}], trajectories=["top_down"], frames=2,
        distance=0.55, robot="none", resolution=[320, 240], finish="painted", samples=4,
        formats=["bop"],
    )  # fmt: skip
    return out / "bop/xtion"


@pytest.fixture(scope="module")
def gap(capture, tmp_path_factory):
    out = tmp_path_factory.mktemp("gap")
    return simgen.measure_gap(capture, out=out, fit=True, **QUICK | {"baselines": ["tracker"]})


def test_the_twin_has_the_captures_poses_lens_and_plane_and_is_a_sound_dataset(capture, gap):
    assert simgen.check(gap.out / "twin").ok
    for real, twin in zip(simgen.open(capture), simgen.open(gap.out / "twin"), strict=True):
        assert twin.intrinsics == real.intrinsics
        assert twin.T_world_camera[2] == pytest.approx(real.T_world_camera[2], abs=0.004)
        for one, other in zip(real.objects, twin.objects, strict=True):
            assert other.T_camera_object == pytest.approx(one.T_camera_object, abs=2e-5)


def test_a_camera_has_little_gap_to_itself_and_the_page_shows_it(gap, open_page):
    real, twin = (gap.figures["plane"][source] for source in ("real", "twin"))
    assert twin["noise_mm"] == pytest.approx(real["noise_mm"], rel=0.25)
    assert [each["protocol"] for each in gap.figures["methods"]] == ["tracking", "one-shot"]
    assert json.loads((gap.out / "report.json").read_text()) == gap.figures
    assert str(gap.out.parent) not in json.dumps(gap.figures)  # the report gets forwarded
    assert "Held out" in open_page(write_gap_page(gap)).inner_text("main")


def test_the_fit_is_checked_on_other_objects_and_can_be_rendered(gap, tmp_path):
    fit = gap.figures["fit"]
    assert fit["finish"] == "painted"
    assert set(fit["fitted"]["objects"]).isdisjoint(fit["held_out"]["objects"])
    few = {"objects": ["v_block"], "layouts": ["single"], "trajectories": ["top_down"]}
    made = simgen.generate(gap.out / fit["scene"], out=tmp_path, frames=1, progress=False, **few)
    assert made.valid_depth_on_parts > 0.3


def test_only_the_plane_of_the_real_depth_reaches_the_twin(capture, gap, tmp_path):
    spoilt = shutil.copytree(capture, tmp_path / "real")
    for frame in simgen.open(spoilt):
        path = str(frame.depth_file.path)
        depth, on = cv2.imread(path, -1), sum(each.mask() for each in frame.objects) > 0
        depth[on & (depth > 0)] -= 200
        depth[::2][on[::2]] = 0
        cv2.imwrite(path, depth)
    other = simgen.measure_gap(spoilt, out=tmp_path / "out", **QUICK)
    assert other.figures["objects"]["real"]["bias_mm"] == pytest.approx(-20, abs=3)
    assert other.figures["objects"]["real"]["holes"] > 0.45
    for one, two in zip(*(simgen.open(g.out / "twin") for g in (gap, other)), strict=True):
        assert one.depth.any() and np.array_equal(one.depth, two.depth)


def test_own_predictions_are_scored_on_both(capture, gap, tmp_path):
    for name, source, shift in (("a", capture, 0.003), ("b", gap.out / "twin", 0.005)):
        for frame in simgen.open(source):
            for each in frame.objects:
                folder = tmp_path / name / sequence_name(frame.video, each.instance, each.name)
                (folder / "poses").mkdir(parents=True, exist_ok=True)
                pose = each.T_camera_object.copy()
                pose[0, 3] += shift
                np.savetxt(folder / f"poses/{frame.number:06d}.txt", pose)
    both = tmp_path / "a", tmp_path / "b"
    result = simgen.measure_gap(capture, out=tmp_path / "out", predictions=both, **QUICK)
    (own,) = result.figures["methods"]
    assert (own["real"]["te_mm"], own["twin"]["te_mm"]) == pytest.approx((3, 5), abs=0.01)


def test_images_without_poses_are_sampled_and_compared_on_their_plane(capture, tmp_path):
    for kind in ("rgb", "depth"):
        shutil.copytree(capture / SCENE / kind, tmp_path / "shots" / kind)
    options = QUICK | {"depth_unit": 1e-4, "frames": 1}
    figures = simgen.measure_gap(tmp_path / "shots", out=tmp_path / "out", **options).figures
    assert (figures["frames_compared"], figures["frames_in_capture"]) == (1, 2)
    height = simgen.open(capture)[0].T_world_camera[2, 3]
    assert figures["frames"][0]["plane_distance"] == pytest.approx(height, abs=0.002)
    assert "objects" not in figures


def test_a_folder_of_other_files_is_left_alone(capture, tmp_path):
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(simgen.SimgenError, match="holds other files"):
        simgen.measure_gap(capture, out=tmp_path, **QUICK)
    assert (tmp_path / "report.json").read_text() == "mine"


def test_the_figures_of_known_noise():
    ones = np.ones((300, 300), np.float32)
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=ones.shape), (0, 0), 2)
    depth = (1.002 + 0.001 * noise / noise.std()).astype(np.float32)
    depth[:30] = 0
    regions = Regions(ones.astype(int), ones.astype(int), ones, ones, ones, ones)
    found = surface_figures(compare_pixels(regions, {"real": depth}, {}, 10**6), ["real"])["real"]
    # Noise blurred by sigma is half correlated at 2 sigma sqrt(ln 2).
    known = {"holes": 0.1, "bias_mm": 2, "mad_mm": 0.6745, "noise_mm": 1, "correlation_px": 3.33}
    assert {key: found[key] for key in known} == pytest.approx(known, rel=0.06)


@pytest.mark.parametrize("name", bundled_profiles())
def test_every_camera_can_be_tuned_and_read_back(name, tmp_path):
    profile = load_profile(name)
    changed = tuned(profile, dict.fromkeys(knobs_of(profile), 1))
    (tmp_path / "mine.yaml").write_text(json.dumps(changed.as_written()))
    assert load_profile(str(tmp_path / "mine.yaml")).as_written() == changed.as_written()
    assert changed.as_written() != profile.as_written()


def test_the_twin_of_a_real_xtion_frame_has_its_holes_and_noise(shared_data, tmp_path):
    real, options = shared_data / "real/xtion_ycb_video", {"camera": "xtion", "frames": 1}
    gap = simgen.measure_gap(real, models=shared_data / "ycb", out=tmp_path, **options)
    real, twin, other = (gap.figures["objects"][s] for s in ("real", "twin", "blenderproc"))
    assert (real["holes"], real["mad_mm"]) == pytest.approx((0.081, 0.84), rel=0.05)
    assert (other["holes"], other["mad_mm"]) == pytest.approx((0.072, 0.41), rel=0.02)
    assert twin["holes"] == pytest.approx(0.081, abs=0.03)
    assert twin["mad_mm"] == pytest.approx(0.84, rel=0.3)
    assert twin["hole_iou"] > 2 * other["hole_iou"]
