"""Depth registered to colour, against planes and plates whose images are known."""

import numpy as np
import pytest

from simgen.geometry import Intrinsics
from simgen.sensors.registration import register

SENSOR = Intrinsics(256, 212, 183.4, 182.4, 121.3, 103.6)
FINER = Intrinsics(480, 270, 538.1, 533.3, 240.8, 136.4)
COARSER = Intrinsics(100, 80, 150.3, 151.0, 48.2, 41.1)
OFFSETS = [(-0.052, 0, 0), (0.05, -0.04, 0), (0.03, 0.02, -0.02), (0, 0, 0)]
every_camera = pytest.mark.parametrize("colour", [FINER, COARSER], ids=["finer", "coarser"])


def rays(k):
    v, u = np.mgrid[: k.height, : k.width]
    return np.dstack([(u - k.cx) / k.fx, (v - k.cy) / k.fy, np.ones(u.shape)])


def plane(k, origin, normal):
    """z from a camera at `origin` to the plane normal · p = 1."""
    return ((1 - np.dot(normal, origin)) / (rays(k) @ normal)).astype(np.float32)


def plate(k, origin):
    """A plate of 0.2 m square at z = 0.5, before a wall at z = 1."""
    on_plate = (np.abs(origin + rays(k) * (0.5 - origin[2]))[..., :2] < 0.1).all(axis=-1)
    return (np.where(on_plate, 0.5, 1) - origin[2]).astype(np.float32)


@every_camera
@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("normal", [(0.7, 0, 1), (-0.7, 0, 1), (0, 0.7, 1), (0.4, -0.5, 1)])
def test_a_slanted_wall_is_whole_and_not_shifted(colour, offset, normal):
    registered = register(plane(SENSOR, offset, normal), SENSOR, offset, colour)
    truth = plane(colour, (0, 0, 0), normal)
    assert registered.all()
    # Inverse depth is linear in the image, so its error gives the shift in the sensor's pixels.
    shift = (1 / registered - 1 / truth) * SENSOR.fx / np.hypot(*normal[:2])
    assert abs(shift.mean()) < 0.04
    assert np.abs(shift).max() < 0.8


@pytest.mark.parametrize("offset", OFFSETS)
def test_noise_opens_no_cracks_and_keeps_its_size_and_mean(offset):
    noisy = np.random.default_rng(0).normal(1, 0.004, (212, 256)).astype(np.float32)
    registered = register(noisy, SENSOR, offset, FINER)
    assert registered.all()
    assert registered.mean() == pytest.approx(1 + offset[2], abs=1e-4)
    assert registered.std() == pytest.approx(0.004, rel=0.03)


@every_camera
@pytest.mark.parametrize("side", [-1, 1])
def test_a_plate_leaves_a_shadow_on_the_side_away_from_the_sensor(colour, side):
    offset = (0.052 * side, 0, 0)
    registered = register(plate(SENSOR, offset), SENSOR, offset, colour)
    assert set(np.unique(registered)) == {0, 0.5, 1}
    row, pixel = registered[round(colour.cy)], max(colour.fx / SENSOR.fx, 1)
    shadow, on_plate = np.flatnonzero(row == 0), np.flatnonzero(row == 0.5)
    assert len(shadow) == pytest.approx(colour.fx * 0.052 * (1 / 0.5 - 1 / 1), abs=1)
    assert (np.sign(shadow - colour.cx) == -side).all()
    edges = colour.cx + colour.fx * np.array([-0.2, 0.2])
    assert on_plate[[0, -1]] == pytest.approx(edges, abs=pixel / 2 + 1)
    assert np.ptp(on_plate) + 1 == len(on_plate)  # the wall that the plate hides stays hidden


def test_holes_stay_holes_of_the_same_size():
    depth = np.ones((212, 256), np.float32)
    depth[80:130:2, 100:150:2] = 0
    holes = register(depth, SENSOR, (0.03, 0, 0), FINER) == 0
    area = FINER.fx * FINER.fy / (SENSOR.fx * SENSOR.fy)
    assert holes.sum() == pytest.approx(25 * 25 * area, rel=0.05)
