"""Each camera against its published figures, and the statistics that those rest on."""

import json
import math
from functools import cache

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from simgen.cli import app
from simgen.errors import SimgenError
from simgen.evaluate import noise
from simgen.evaluate.bench import Bench
from simgen.evaluate.published import CAI, FANKHAUSER, INTEL, KESELMAN, NGUYEN
from simgen.evaluate.ranking import VIEWS, findings, table_roughness_mm
from simgen.evaluate.targets import TARGETS
from simgen.evaluate.validation import check_targets, validate_cameras
from simgen.sensors.profile import bundled_profiles, load_profile
from simgen.storage import CAMERA_PROFILES


@cache
def bench(name):
    return Bench(load_profile(name))


@pytest.mark.parametrize("name", TARGETS)
def test_every_published_target_is_met(name):
    assert [result for result in check_targets(bench(name)) if not result.met] == []


@cache
def ycb_m_findings():
    names = set(bundled_profiles()) - {"d405"}
    return {f.claim: f.holds for f in findings({n: table_roughness_mm(bench(n)) for n in names})}


CONFLICT = "at its published 0.08 px the R200 is smoother than the Xtion; see docs/validation.md"


@pytest.mark.parametrize(
    "claim",
    [
        "Ensenso is the smoothest",
        "Basler is the roughest",
        "Kinect2 is rougher than Xtion",
        pytest.param(
            "R200 is rougher than Xtion", marks=pytest.mark.xfail(reason=CONFLICT, strict=True)
        ),
    ],
)
def test_ycb_m_s_findings_come_out(claim):
    assert ycb_m_findings()[claim] == dict.fromkeys(VIEWS, True)


@pytest.mark.parametrize(
    ("curve", "z", "degrees", "quoted"),
    [
        (NGUYEN, 1, 45, 2.0),
        (NGUYEN, 2.8, 10, 12),
        (FANKHAUSER, 3, 0, 2.7),
        (FANKHAUSER, 1, 75, 3.8),
        (CAI, 2, 0, 3.3),
        (KESELMAN, 2, 0, 8.1),
        (INTEL, 0.5, 0, 1.71),
    ],
)
def test_the_curves_pass_through_the_quoted_points(curve, z, degrees, quoted):
    assert curve.noise_mm(z, math.radians(degrees)) == pytest.approx(quoted, rel=0.02)


def test_changing_noise_fixed_noise_and_bias_are_told_apart():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:100, :100]
    exact, window = 1 / (1 + 0.002 * x + 0.001 * y), np.ones((100, 100), bool)
    frames = exact + 0.01 + rng.normal(0, 0.004, exact.shape) + rng.normal(0, 0.003, (4, 100, 100))
    frames[rng.random(frames.shape) < 0.01] = 0
    assert noise.temporal_deviation(frames, window) == pytest.approx(0.003, rel=0.03)
    assert noise.plane_fit_rms(frames, window) == pytest.approx(0.005, rel=0.03)
    assert noise.errors(frames, window, exact).mean() == pytest.approx(0.01, rel=0.03)
    assert noise.roughness(frames, window) == pytest.approx(0.005 * (24 / 25) ** 0.5, rel=0.03)


def test_a_gentle_wave_is_far_from_a_plane_but_not_rough():
    frames = 1 + 0.01 * np.sin(np.arange(400) / 10) * np.ones((1, 20, 1))
    window = np.ones((20, 400), bool)
    assert noise.plane_fit_rms(frames, window) == pytest.approx(0.01 / 2**0.5, rel=0.03)
    assert noise.roughness(frames, window) < 1e-4


def test_a_straight_slanted_edge_scatters_by_the_rounding_to_pixels():
    y, x = np.mgrid[:200, :60]
    assert noise.edge_scatter_px((x > 10 + 0.137 * y)[None]) == pytest.approx(12**-0.5, rel=0.03)


def test_a_wall_out_of_range_has_no_figures():
    seen = bench("xtion").wall(0.3)
    assert seen.fill == 0
    assert math.isnan(seen.plane_fit_rms_mm)


def own_profile(folder, old, new):
    text = (CAMERA_PROFILES / "pico_flexx.yaml").read_text()
    assert old in text
    (folder / "mine.yaml").write_text(text.replace(old, new))
    return str(folder / "mine.yaml")


def run(out, camera, *options):
    return CliRunner().invoke(app, ["validate", "--camera", camera, "--out", str(out), *options])


def test_the_command_writes_a_plot_and_the_figures_that_it_prints(tmp_path):
    result = run(tmp_path, "pico_flexx", "--json")
    assert result.exit_code == 0
    report = json.loads(result.stdout)
    assert report == json.loads((tmp_path / "validation.json").read_text())
    assert [row["met"] for row in report["targets"]] == [True] * 4
    assert cv2.imread(report["plot"]).std() > 10


def test_a_miss_is_named_and_fails_the_command(tmp_path):
    result = run(tmp_path, own_profile(tmp_path, "[0.1, 7.46]", "[0.1, 1.5]"))
    assert result.exit_code == 1
    (line,) = (line for line in result.stdout.splitlines() if "wall 2 m" in line)
    assert "MISSED" in line


def test_a_camera_of_one_s_own_is_measured_without_targets(tmp_path):
    report = validate_cameras(tmp_path, [own_profile(tmp_path, "name: pico_flexx", "name: mine")])
    assert report.targets == report.findings == []
    assert report.roughness_mm == {"mine": table_roughness_mm(bench("pico_flexx"))}


def test_two_cameras_of_one_name_are_refused(tmp_path):
    with pytest.raises(SimgenError, match="same name"):
        validate_cameras(tmp_path, ["xtion", str(CAMERA_PROFILES / "xtion.yaml")])
