"""Time-of-flight cameras on traced scenes: corners, edges and metal."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenes import box, cylinder, from_above, place, scene_of
from simgen.geometry import Intrinsics
from simgen.render.active import ActiveLight
from simgen.render.source import Responses
from simgen.sensors.profile import load_profile
from simgen.sensors.time_of_flight import Confidence, Smoothing

CAMERAS = ["kinect2", "pico_flexx", "basler_tof"]
SIDE = 48


def camera(name):
    """The central pixels alone."""
    sensor = load_profile(name).sensor
    k = sensor.intrinsics
    window = Intrinsics(SIDE, SIDE, k.fx, k.fy, (SIDE - 1) / 2, (SIDE - 1) / 2)
    imager = sensor.imager.model_copy(update={"vignetting": 0})
    return sensor.model_copy(update={"intrinsics": window, "imager": imager})


def depths(sensor, parts, height, samples=None, frames=6):
    """(frames, H, W) from straight above, NaN at holes."""
    image = ActiveLight(scene_of(*parts), samples).trace(sensor.views(0)[0], from_above(height), 0)
    seen = [sensor.measure([image], 500, np.random.default_rng(i), 0).depth for i in range(frames)]
    return np.where(np.array(seen) > 0, seen, np.nan)


def tangents(sensor):
    return (np.arange(SIDE) - sensor.intrinsics.cx) / sensor.intrinsics.fx


def slope(degrees, finish, height=0.3):
    """A plate whose upper face passes through (0, 0, height), and leans towards +x."""
    rotation = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    centre = np.array([0, 0, height]) - rotation[:, 2] * 0.001
    return place(box(0.6, 0.6, 0.002), centre, rotation, finish=finish)


def slope_depth(sensor, degrees, z):
    return z / (1 - tangents(sensor) * np.tan(np.radians(degrees)))


@pytest.mark.parametrize("name", CAMERAS)
def test_a_concave_corner_reads_too_far_by_the_mean_delay_of_its_light(name):
    sensor, walls = camera(name), [slope(45, "painted"), slope(-45, "painted")]
    ramp = replace(sensor.views(0)[0], responses=Responses(np.float32([[0], [4]]), 4))
    left = np.s_[..., 2 : SIDE // 2 - 3]

    def read_and_mean_range(parts):
        image = ActiveLight(scene_of(*parts), 64).trace(ramp, from_above(1.3), 0)
        ranges = image.responses[..., 0][left] / image.signal[left]
        return np.nanmean(depths(sensor, parts, 1.3, 64, frames=20)[left]), ranges.mean()

    alone, corner = np.array([read_and_mean_range(parts) for parts in (walls[:1], walls)])
    truth = slope_depth(sensor, 45, 1)[left].mean()
    assert alone[0] == pytest.approx(truth, abs=0.002)
    assert corner[0] > truth + 0.002
    read, delay = corner - alone
    assert read == pytest.approx(delay, rel=0.3)


@pytest.mark.parametrize("name", CAMERAS)
def test_a_mirror_confidently_reads_as_what_it_reflects(name):
    # At 45° the mirror shows an upright white wall, 0.25 m further along the folded ray.
    upright = place(box(0.002, 0.6, 0.6), (0.251, 0, 0.3), finish="painted")
    seen = depths(camera(name), [slope(45, "polished"), upright], 1.1)[:, 16:32, 16:32]
    assert np.isfinite(seen).mean() > 0.7
    assert np.nanmedian(seen) == pytest.approx(0.8 + 0.25, abs=0.05)


@pytest.mark.parametrize("name", CAMERAS)
def test_polished_metal_does_worse_than_paint(name):
    sensor, lying = camera(name), Rotation.from_euler("x", 90, degrees=True).as_matrix()
    t = tangents(sensor)
    # The ray (t z, z) meets the circle of radius 0.06 about (0, 0.9).
    on_part = abs(t) < 0.05
    truth = (0.9 - np.sqrt(0.81 - (1 + t[on_part] ** 2) * (0.81 - 0.06**2))) / (1 + t[on_part] ** 2)

    def good(finish):
        part = place(cylinder(0.06, 0.4), (0, 0, 0.06), lying, finish=finish)
        return np.mean(abs(depths(sensor, [part], 0.96)[..., on_part] - truth) < 0.025)

    assert good("painted") > 0.9
    assert good("polished") < 0.6


@pytest.mark.parametrize("name", CAMERAS)
def test_more_samples_do_not_move_the_holes_on_metal(name):
    tilts = Rotation.random(9, rng=0).as_matrix()
    finishes = ["polished", "turned", "milled"] * 3
    parts = [
        place(
            cylinder(0.025, 0.05), (0.055 * (i % 3 - 1), 0.055 * (i // 3 - 1), 0.04), tilt, finish=f
        )
        for i, (tilt, f) in enumerate(zip(tilts, finishes, strict=True))
    ]
    few, many = (np.isnan(depths(camera(name), parts, 0.7, n)).mean() for n in (16, 256))
    assert many > 0.01
    assert abs(few - many) < 0.03


def ledge(height, degrees=5):
    """A plate whose edge crosses the axis nearly upright in the image. It covers the left."""
    rotation = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    centre = np.array([0, 0, height - 0.0005]) - 0.3 * rotation[:, 0]
    return place(box(0.6, 0.8, 0.001), centre, rotation, finish="painted")


@pytest.mark.parametrize(
    ("name", "step"), [("kinect2", 0.08), ("pico_flexx", 0.03), ("basler_tof", 0.1)]
)
def test_pixels_fly_between_a_ledge_and_the_table(name, step):
    frames = depths(camera(name), [ledge(step)], 0.7 + step, frames=24)
    seen = np.ma.masked_invalid(frames).mean(axis=0).filled(0)
    flying = abs(seen - 0.7 - step / 2) < step / 4
    assert flying.any(axis=1).mean() > 0.5
    assert not flying[:, :18].any()
    assert not flying[:, 32:].any()


@pytest.mark.parametrize("name", CAMERAS)
def test_the_filters_drop_most_pixels_that_fly_far(name):
    sensor = camera(name)
    lenient = {
        "edge_filter": sensor.edge_filter.model_copy(update={"either": 100}),
        "smoothing": Smoothing(sharpness=sensor.smoothing.sharpness),
        "confidence": Confidence(min_amplitude=sensor.confidence.min_amplitude),
    }
    unfiltered, filtered = (
        np.sum(abs(depths(one, [ledge(0.5)], 1.3) - 1.05) < 0.15)
        for one in (sensor.model_copy(update=lenient), sensor)
    )
    assert unfiltered > 20
    assert filtered < 0.2 * unfiltered


def test_the_kinect_s_lateral_noise_is_as_published():
    """The published 1.6 mm is for any distance. Ours grows with it, so this holds only to 2 m."""
    sensor, spreads = camera("kinect2"), []
    for z in (0.8, 1.3, 1.9):
        plate = abs(depths(sensor, [ledge(0.25)], z + 0.25) - z) < 0.03
        edges = plate.sum(axis=2).T * z / sensor.intrinsics.fx
        rows = np.arange(SIDE)
        spreads.append(np.std(edges - np.polyval(np.polyfit(rows, edges, 1), rows[:, None])))
    assert np.mean(spreads) == pytest.approx(0.0016, rel=0.3)
