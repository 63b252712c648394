import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from simgen.errors import SimgenError
from simgen.sensors.profile import bundled_profiles, load_profile
from simgen.storage import CAMERA_PROFILES

D405 = load_profile("d405")


def edited(tmp_path, old, new):
    path = tmp_path / "mine.yaml"
    text = (CAMERA_PROFILES / "d405.yaml").read_bytes()
    assert old.encode() in text
    path.write_bytes(text.replace(old.encode(), new.encode()))
    return str(path)


def test_bundled_profiles_load_under_their_own_names():
    assert "d405" in bundled_profiles()
    assert [load_profile(name).name for name in bundled_profiles()] == bundled_profiles()


def test_the_d405_agrees_with_its_datasheet():
    k = D405.intrinsics
    field_deg = np.degrees(2 * np.arctan([k.width / 2 / k.fx, k.height / 2 / k.fy]))
    assert field_deg == pytest.approx((87, 58), abs=3)
    assert D405.min_distance == pytest.approx(0.1, rel=0.1)
    left, right = D405.eyes
    assert (left == np.eye(4)).all()
    assert right[:3, 3] == pytest.approx((0.018, 0, 0), abs=0.0002)


def test_a_lower_resolution_keeps_the_view():
    half = D405.at_resolution(640, 360)
    point = np.array([0.1, -0.05, 0.3])
    assert 2 * (half.intrinsics.project(point) + 0.5) == pytest.approx(
        D405.intrinsics.project(point) + 0.5
    )
    assert half.min_distance == pytest.approx(D405.min_distance / 2)
    assert D405.at_resolution(1280, 720) == D405


@pytest.mark.parametrize("size", [(8, 8), (1920, 1080)])
def test_impossible_resolutions_are_refused(size):
    with pytest.raises(SimgenError, match="16×16 to 1280×720"):
        D405.at_resolution(*size)


def test_a_users_file_loads_and_is_frozen(tmp_path):
    mine = load_profile(edited(tmp_path, "baseline: 0.018079", "baseline: 0.05"))
    assert mine.eyes[1][0, 3] == 0.05
    with pytest.raises(ValidationError):
        mine.depth_unit = 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("read_noise:", "reed_noise:", "unknown key 'imager.reed_noise'"),
        ("cy: 369.77", "cy: 369.77, k1: 0.1", "unknown key 'intrinsics.k1'"),
        ("fx: 647.52", "fx: 0", "must be positive"),
        ("disparities: 128", "disparities: 256", "stereo.disparities: .* 128"),
        ("[21, 15]", "[20, 15]", "odd"),
        ("[0.07, 0.5]", "[0.5, 0.07]", "nearest distance"),
        ("min_ms: 0.02", "min_ms: 50", "min_ms must not"),
        ("passive_stereo", "sonar", "unknown technology 'sonar'.*passive_stereo"),
        ("name: d405", "name: my camera", "name: "),
        ("name: d405", "name: [", "not valid YAML"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(SimgenError, match=message):
        load_profile(edited(tmp_path, old, new))


def test_unknown_names_and_missing_files(tmp_path):
    with pytest.raises(SimgenError, match="Did you mean 'd405'"):
        load_profile("d450")
    with pytest.raises(SimgenError, match="cannot read"):
        load_profile(str(tmp_path / "none.yaml"))


def test_profiles_import_nothing_heavy():
    code = "import sys, simgen.sensors.profile; print({'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
