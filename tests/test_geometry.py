"""Laws of the transforms and the pinhole camera, on seeded samples."""

import cv2
import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from simgen.geometry import Intrinsics, invert, look_at, rigid, transform

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def vectors(limit):
    return st.tuples(*[st.floats(-limit, limit)] * 3).map(np.array)


turns = st.one_of(vectors(np.pi), vectors(1e-7)).map(Rotation.from_rotvec)
poses = st.builds(lambda turn, shift: rigid(turn.as_matrix(), shift), turns, vectors(10))
sizes = st.integers(1, 4000)
cameras = st.builds(Intrinsics, sizes, sizes, *[st.floats(10, 5000)] * 2, *[st.floats(0, 4000)] * 2)
in_front = vectors(1).map(lambda point: point + np.array([0, 0, 1.1]))


@seeded
@given(poses, poses)
def test_the_inverse_is_the_matrix_inverse_and_reverses_a_product(T_a_b, T_b_c):
    assert np.allclose(invert(T_a_b), np.linalg.inv(T_a_b), atol=1e-9)
    assert np.allclose(invert(T_a_b @ T_b_c), invert(T_b_c) @ invert(T_a_b), atol=1e-9)


@seeded
@given(turns, vectors(10), poses, vectors(10))
def test_points_are_turned_then_shifted_and_frames_cancel(turn, shift, T_b_c, point):
    T_a_b = rigid(turn.as_matrix(), shift)
    assert np.allclose(transform(T_a_b, point), turn.apply(point) + shift, atol=1e-9)
    stacked = np.tile(point, (2, 4, 1))
    in_steps = transform(T_a_b, transform(T_b_c, stacked))
    assert np.allclose(transform(T_a_b @ T_b_c, stacked), in_steps, atol=1e-9)


@seeded
@given(vectors(5), vectors(5))
def test_a_camera_that_looks_at_a_point_has_it_ahead_and_the_sky_up(eye, target):
    assume(np.linalg.norm((target - eye)[:2]) > 1e-3)
    T_world_camera = look_at(eye, target)
    rotation, ahead = T_world_camera[:3, :3], (0, 0, np.linalg.norm(target - eye))
    assert np.allclose(rotation @ rotation.T, np.eye(3)) and np.linalg.det(rotation) > 0
    assert np.allclose(transform(invert(T_world_camera), target), ahead, atol=1e-9)
    assert abs(rotation[2, 0]) < 1e-9 and rotation[2, 1] < 0


@seeded
@given(cameras, in_front)
def test_projection_is_opencvs(camera, point):
    expected, _ = cv2.projectPoints(point[None], np.zeros(3), np.zeros(3), camera.matrix, None)
    assert np.allclose(camera.project(point), expected.ravel(), atol=1e-6)


@seeded
@given(cameras, sizes, sizes, in_front)
def test_resizing_keeps_a_points_place_between_the_images_edges(camera, width, height, point):
    def share(of):
        return (of.project(point) + 0.5) / (of.width, of.height)

    assert np.allclose(share(camera.resized(width, height)), share(camera), atol=1e-8)
