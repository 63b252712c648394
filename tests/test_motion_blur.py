"""Motion blur, against the streaks of points that are projected at each end of the exposure."""

import numpy as np
import pytest
from scipy.linalg import expm

from simgen.geometry import Intrinsics
from simgen.sensors.camera import capture
from simgen.sensors.motion_blur import MAX_STREAK_PX, Motion, smear
from simgen.sensors.profile import load_profile

K = Intrinsics(320, 200, 300.0, 310.0, 158.0, 101.0)
WALL = np.full((200, 320), 0.5, np.float32)


def dot(x, y):
    light = np.zeros((200, 320, 3), np.float32)
    light[y, x] = 1, 2, 3
    return light


def moments(image):
    pixels, weights = np.mgrid[:200, :320][::-1].reshape(2, -1), image[..., 0].ravel()
    return np.average(pixels, 1, weights), np.cov(pixels, aweights=weights, bias=True)


def streak(x, y, z, velocity, seconds, baseline):
    """From where an eye sees a point as the exposure starts, to where it does as it ends."""
    point = np.array([*np.linalg.inv(K.matrix) @ (x, y, 1) * z + (baseline, 0, 0), 1])
    twist = np.zeros((4, 4))
    twist[:3, :3], twist[:3, 3] = np.cross(np.eye(3), velocity[3:]), velocity[:3]
    start, end = (
        (expm(-twist * t) @ point)[:3] - (baseline, 0, 0) for t in (-seconds / 2, seconds / 2)
    )
    return K.project(end) - K.project(start)


@pytest.mark.parametrize("baseline", [0, 0.1])
@pytest.mark.parametrize(
    "velocity",
    [
        (0.1, 0, 0, 0, 0, 0),
        (0, 0.7, 0, 0, 0, 0),
        (0, 0, 2, 0, 0, 0),
        (0, 0, 0, 1, 0, 0),
        (0, 0, 0, 0, -3, 0),
        (0, 0, 0, 0, 0, 4),
        (0.5, 0.3, -0.6, 0.9, -1.8, -1.5),
    ],
)
def test_a_point_becomes_a_centred_streak_of_the_right_length(velocity, baseline):
    blurred = smear(dot(250, 60), K, Motion(np.array(velocity, float), WALL), 20, baseline)
    expected = streak(250, 60, 0.5, velocity, 0.02, baseline)
    length = np.linalg.norm(expected)
    centre, spread = moments(blurred)
    along = expected @ spread @ expected / length**2
    assert np.sqrt(12 * along) == pytest.approx(length, abs=0.4)
    assert np.trace(spread) - along < 0.2
    # Where streaks grow across the image, as in a zoom, their light truly leans outwards a little.
    lean = length**2 / 400 if any(velocity[2:]) else 1e-4
    assert centre == pytest.approx((250, 60), abs=lean)
    assert blurred.sum(axis=(0, 1)) == pytest.approx((1, 2, 3), rel=0.05)


def test_each_eye_blurs_a_near_plate_by_its_own_view_of_it():
    depth = WALL.copy()
    depth[:, 200:240] = 0.25  # the right eye sees it 60 px further left
    motion = Motion(np.array([0, 0.2, 0, 0, 0, 0]), depth)
    for baseline, x, z in [(0, 220, 0.25), (0, 160, 0.5), (0.05, 160, 0.25), (0.05, 195, 0.5)]:
        spread = moments(smear(dot(x, 100), K, motion, 20, baseline))[1]
        assert np.sqrt(12 * spread[1, 1]) == pytest.approx(310 * 0.004 / z, abs=0.25)


def test_rest_changes_nothing_and_even_light_stays_even_to_the_borders():
    light = np.random.default_rng(0).random((200, 320, 3), np.float32)
    np.testing.assert_allclose(smear(light, K, Motion(np.zeros(6), WALL), 30), light, rtol=1e-6)
    fast = Motion(np.array([1, -2, 0.5, 1, 2, 3]), WALL * (light[..., 0] > 0.1))
    np.testing.assert_allclose(smear(np.ones_like(light), K, fast, 30, 0.02), 1, rtol=1e-5)


def test_an_endless_streak_is_shortened():
    blurred = smear(dot(160, 100), K, Motion(np.array([1.0, 0, 0, 0, 0, 0]), WALL), 10_000)
    assert np.sqrt(12 * moments(blurred)[1][0, 0]) == pytest.approx(MAX_STREAK_PX, abs=0.5)


def test_both_of_the_d405_s_pictures_blur_by_their_exposure_time():
    profile = load_profile("d405").at_resolution(320, 180)
    k, period = profile.intrinsics, 16
    wave = np.exp(2j * np.pi * np.arange(320) / period)
    light = np.tile((1 + 0.5 * wave.real)[:, None], (180, 1, 3)).astype(np.float32)
    motion = Motion(np.array([8 * 0.5 / k.fx / 0.02, 0, 0, 0, 0, 0]), WALL[:180])  # 8 px in 20 ms

    def stripes(motion):
        rng = np.random.default_rng(0)
        shot = capture(profile, [light * 30] * 2, rng, 0, 20, motion=motion, keep_raw=True)
        pictures = np.array([shot.raw[eye].pixels[:, 32:-32, 1] for eye in ("left", "right")])
        linear = ((pictures / 255 + 0.099) / 1.099) ** 2.22
        return linear.mean(axis=1) @ wave[32:-32]

    # A complex ratio, so a shift would show as its phase.
    assert stripes(motion) / stripes(None) == pytest.approx([np.sinc(8 / period)] * 2, abs=0.02)
