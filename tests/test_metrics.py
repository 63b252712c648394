"""The errors against BOP's own figures, against plain formulas, and against their laws."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from simgen.assets import ycb
from simgen.assets.model import Symmetries
from simgen.evaluate import metrics
from simgen.geometry import Intrinsics, rigid, transform

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
CAMERA = Intrinsics(640, 480, 600, 610, 320, 240)
POINTS = np.random.default_rng(0).uniform(-0.03, 0.03, (400, 3))
AXIS, CENTRE = np.array([0.6, 0, 0.8]), np.array([0.001, 0.002, 0])
FLIP = rigid(Rotation.from_rotvec([0, np.pi, 0]).as_matrix())
WASHER = Symmetries((FLIP,), ((AXIS, CENTRE),))


def vectors(limit):
    return st.lists(st.floats(-limit, limit), min_size=3, max_size=3).map(np.array)


poses = st.builds(
    lambda turn, shift: rigid(Rotation.from_rotvec(turn).as_matrix(), np.add(shift, (0, 0, 0.5))),
    vectors(3) | vectors(1e-4),
    vectors(0.1),
)


def errors(E, G, points=POINTS, symmetries=WASHER, K=CAMERA.matrix):
    """In millimetres, degrees and pixels."""
    E, G = E[None], G[None]
    return {
        "te": 1000 * metrics.translation_error(E, G)[0],
        "re": np.degrees(metrics.rotation_error(E, G)[0]),
        "add": 1000 * metrics.add(E, G, points)[0],
        "adi": 1000 * metrics.add_s(E, G, points)[0],
        "mssd": 1000 * metrics.mssd(E, G, points, symmetries)[0],
        "mspd": metrics.mspd(E, G, points, symmetries, K)[0],
    }


def test_errors_equal_the_bop_toolkits(shared_data):
    stated = json.loads((shared_data / "formats/bop/pose_error_vectors.json").read_text())
    assert len(stated["cases"]) > 5
    for case in stated["cases"]:
        mesh = shared_data / "ycb" / case["model"] / "google_16k/textured.obj"
        points = np.loadtxt([line[2:] for line in mesh.open() if line.startswith("v ")])
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        E, G = (
            rigid(np.reshape(case[f"R_{kind}"], (3, 3)), np.divide(case[f"t_{kind}"], 1000))
            for kind in ("est", "gt")
        )
        symmetries = ycb.by_id(case["obj_id"]).symmetries
        found = errors(E, G, points, symmetries, np.reshape(stated["K"], (3, 3)))
        assert found == pytest.approx({key: case[key] for key in found}, abs=1e-4, rel=0)


def test_the_three_areas_of_a_worked_example():
    example = np.array([0.01, 0.03, 0.05, np.inf])
    assert metrics.posecnn_area(example) == pytest.approx(0.65)
    assert metrics.dope_area(example) == pytest.approx(0.52496, abs=5e-6)
    assert metrics.ycbm_areas(example).mean() == pytest.approx(0.0525)


@seeded
@given(poses, poses)
def test_errors_equal_their_definitions(E, G):
    estimated, true = transform(E, POINTS), transform(G, POINTS)
    alike = np.array([transform(G @ S, POINTS) for S in metrics.symmetry_transforms(WASHER)])
    shifts = CAMERA.project(alike) - CAMERA.project(estimated)
    expected = {
        "te": 1000 * np.linalg.norm((E - G)[:3, 3]),
        "re": np.degrees(Rotation.from_matrix(E[:3, :3] @ G[:3, :3].T).magnitude()),
        "add": 1000 * np.linalg.norm(estimated - true, axis=1).mean(),
        "adi": 1000 * cdist(true, estimated).min(axis=1).mean(),
        "mssd": 1000 * np.linalg.norm(alike - estimated, axis=2).max(axis=1).min(),
        "mspd": np.linalg.norm(shifts, axis=2).max(axis=1).min(),
    }
    assert errors(E, G) == pytest.approx(expected, abs=1e-4)


@seeded
@given(poses, poses, poses)
def test_moving_the_camera_changes_no_error_in_space(E, G, move):
    before, after = errors(E, G), errors(move @ E, move @ G)
    del before["mspd"], after["mspd"]
    assert after == pytest.approx(before, abs=1e-4)


@seeded
@given(poses, poses)
def test_the_symmetric_angle_is_the_least_over_all_turns(E, G):
    turned = G @ metrics.symmetry_transforms(WASHER)
    sampled = metrics.rotation_error(np.broadcast_to(E, turned.shape), turned).min()
    exact = metrics.rotation_error(E[None], G[None], WASHER)[0]
    assert sampled - np.pi / 315 - 1e-9 <= exact <= sampled + 1e-9


@seeded
@given(poses, st.floats(-4, 4))
def test_a_symmetry_costs_nothing(G, angle):
    E = G @ rigid(Rotation.from_rotvec(angle * AXIS).as_matrix()) @ FLIP
    assert metrics.rotation_error(E[None], G[None], WASHER)[0] < 1e-7
    assert metrics.rotation_error(E[None], G[None])[0] == pytest.approx(np.pi)


@seeded
@given(st.lists(st.floats(0, 0.2) | st.just(np.inf), min_size=1, max_size=30).map(np.array))
def test_the_areas_agree_and_a_miss_lowers_them(values):
    exact = metrics.ycbm_areas(values).mean() / 0.1
    assert metrics.dope_area(values) == pytest.approx(exact, abs=2e-4)
    assert exact - 1e-12 <= metrics.posecnn_area(values) <= 1 + 1e-12
    for area in (metrics.dope_area, metrics.posecnn_area):
        lowered = area(values) * len(values) / (len(values) + 1)
        assert area(np.append(values, np.inf)) == pytest.approx(lowered)


def test_vsd_counts_visible_pixels_only():
    # Equal; 20 mm off; only true; only estimated; both hidden; both over a hole in the depth.
    true = np.array([1, 1, 1, 0, 1, 1.0])
    estimated = np.array([1, 1.02, 0, 1, 1, 1])
    sensed = np.array([1, 1, 1, 2, 0.5, 0])
    tolerances = np.array([0.01, 0.03])
    assert metrics.vsd(estimated, true, sensed, tolerances) == pytest.approx([3 / 5, 2 / 5])
    assert metrics.vsd(0 * true, 0 * true, sensed, tolerances).tolist() == [1, 1]
