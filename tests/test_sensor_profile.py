import json
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from simgen.errors import SimgenError
from simgen.sensors.profile import bundled_profiles, load_profile
from simgen.storage import CAMERA_PROFILES

D405 = load_profile("d405")


def edited(tmp_path, old, new, camera="d405"):
    path = tmp_path / "mine.yaml"
    text = (CAMERA_PROFILES / f"{camera}.yaml").read_bytes()
    assert old.encode() in text
    path.write_bytes(text.replace(old.encode(), new.encode()))
    return str(path)


def test_bundled_profiles_load_under_their_own_names():
    assert len(bundled_profiles()) == 8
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
    assert half.min_distance == pytest.approx(0.055, rel=0.1)  # the maker's figure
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
        ("disparities: 128", "disparities: 512", "stereo.disparities: .* 256"),
        ("disparities: 128", "disparities: 128\n  principal_shift_px: 9", "unknown key"),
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


@pytest.mark.parametrize(
    ("camera", "old", "new", "message"),
    [
        (
            "xtion",
            "  lit_share:",
            "  lit_shar:",
            "Did you mean 'structured_light.projector.lit_share'",
        ),
        (
            "xtion",
            "fx: 570.34",
            "fx: -1",
            "structured_light.intrinsics: fx and fy must be positive",
        ),
        (
            "xtion",
            "y: structured_light",
            "y: active_stereo",
            "`active_stereo:`.* `structured_light:`",
        ),
        ("xtion", "\nstructured_light:", "\nstructured:", "`structured_light:`.* has none"),
        ("xtion", "technology:", "tech:", "technology is missing"),
        ("kinect2", "\ncolour:", "\ncolor:", "Did you mean 'colour'"),
        (
            "pico_flexx",
            "\n  intrinsics:",
            "\n  offset: [0.1, 0, 0]\n  intrinsics:",
            "there is none",
        ),
    ],
)
def test_faults_in_other_technologies_are_named(tmp_path, camera, old, new, message):
    with pytest.raises(SimgenError, match=f"(?s)mine.yaml.*{message}"):
        load_profile(edited(tmp_path, old, new, camera))


def test_a_depth_sensor_shrinks_with_its_camera():
    kinect, pico = load_profile("kinect2"), load_profile("pico_flexx").at_resolution(112, 86)
    assert kinect.at_resolution(480, 270).sensor.intrinsics == kinect.sensor.intrinsics.resized(
        256, 212
    )
    assert pico.intrinsics == pico.sensor.intrinsics and pico.intrinsics.width == 112


def test_unknown_names_and_missing_files(tmp_path):
    with pytest.raises(SimgenError, match="Did you mean 'd405'"):
        load_profile("d450")
    with pytest.raises(SimgenError, match="cannot read"):
        load_profile(str(tmp_path / "none.yaml"))


def test_profiles_import_nothing_heavy():
    code = "import sys, simgen.sensors.profile; print({'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_baseline_in_millimetres_is_refused(tmp_path):
    text = (CAMERA_PROFILES / "d405.yaml").read_text(encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(text.replace("0.018079", "18"), encoding="utf-8")
    with pytest.raises(SimgenError, match=r"stereo\.baseline: give it in metres"):
        load_profile(str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize("name", bundled_profiles())
def test_a_profile_from_the_manifest_loads_as_the_same_camera(tmp_path, name):
    (tmp_path / "again.yaml").write_text(json.dumps(load_profile(name).as_written()))
    assert load_profile(str(tmp_path / "again.yaml")) == load_profile(name)
