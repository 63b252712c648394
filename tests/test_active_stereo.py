"""Active stereo, through the tracer, on scenes whose depth is known."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenes import box, cylinder, from_above, place, scene_of
from simgen.errors import SimgenError
from simgen.geometry import rigid
from simgen.render.active import ActiveLight
from simgen.render.labels import Labeller
from simgen.scene.room import Room
from simgen.scene.table import Table
from simgen.sensors.camera import capture
from simgen.sensors.profile import load_profile
from simgen.sensors.stereo import depth_table
from simgen.storage import CAMERA_PROFILES

D435_FILE = Path(__file__).parents[1] / "docs" / "examples" / "d435.yaml"
LUX = 500


def changed(sensor, section, **values):
    return sensor.model_copy(update={section: getattr(sensor, section).model_copy(update=values)})


def strip(sensor, height):
    """The middle rows: the same optics, at less cost."""
    k = replace(sensor.intrinsics, height=height, cy=(height - 1) / 2)
    return sensor.model_copy(update={"intrinsics": k})


R200, ENSENSO, D435 = (
    strip(load_profile(name).sensor, 128) for name in ("r200", "ensenso", str(D435_FILE))
)
AT_WORK = pytest.mark.parametrize(
    ("sensor", "distance"), [(R200, 0.85), (ENSENSO, 0.5)], ids=["r200", "ensenso"]
)


class Stage:
    def __init__(self, *parts, albedo=0.2):
        parts = parts or [place(box(0.001, 0.001, 0.001), (-4.9, -4.9, 0.0005))]
        scene = scene_of(*parts, table=Table(10, 10, albedo, 0), room=Room((), LUX))
        self.light, self.labeller = ActiveLight(scene), Labeller(scene)

    def trace(self, sensor, T_world_sensor):
        return [self.light.trace(v, T_world_sensor, 2 * i) for i, v in enumerate(sensor.views(0))]

    def shoot(self, sensor, T_world_sensor, lux=LUX):
        """The measurement, its error in px of disparity (NaN for holes), and the labels."""
        shot = sensor.measure(self.trace(sensor, T_world_sensor), lux, np.random.default_rng(0), 0)
        labels = self.labeller.label(sensor.intrinsics, T_world_sensor)
        depth, exact = (np.where(z > 0, z, np.nan) for z in (shot.depth, labels.depth))
        return shot, fb(sensor) * (1 / depth - 1 / exact), labels


@cache
def empty(albedo=0.8):
    return Stage(albedo=albedo)


def fb(sensor):
    return sensor.intrinsics.fx * sensor.stereo.baseline


def wall(sensor, distance, albedo=0.8, angle_deg=0, lux=LUX):
    """The error in px in the middle of a wall."""
    turn = rigid(Rotation.from_euler("y", angle_deg, degrees=True).as_matrix())
    error = empty(albedo).shoot(sensor, turn @ from_above(distance), lux)[1]
    middle = int(sensor.intrinsics.cx)
    return error[8:-8, middle - 60 : middle + 60]


def right(error_px):
    return np.mean(abs(error_px) <= 1)


def holes(error_px):
    return np.isnan(error_px).mean()


def rms(values):
    return np.sqrt(np.nanmean(np.square(values)))


def noise_mm(sensor, distance):
    error_px = wall(sensor, distance)
    assert right(error_px) > 0.99
    assert abs(np.nanmean(error_px)) < 0.03
    return 1000 * rms(error_px) * distance**2 / fb(sensor)


@pytest.mark.parametrize(("distance", "published_mm"), [(1, 2.0), (2, 8.1)])
def test_the_r200_has_its_published_noise(distance, published_mm):
    assert noise_mm(R200, distance) == pytest.approx(published_mm, rel=0.3)


@pytest.mark.parametrize(("distance", "published_mm"), [(1, 5.74), (2, 18.3)])
def test_a_users_d435_has_the_noise_that_ahn_measured(distance, published_mm):
    assert noise_mm(D435, distance) == pytest.approx(published_mm, rel=0.3)


def test_a_users_d435_gives_a_whole_frame():
    profile = load_profile(str(D435_FILE))
    k, images = profile.intrinsics, empty().trace(profile.sensor, from_above(0.5))
    grey = [np.full((k.height, k.width, 3), 30, np.float32)]
    shot = capture(profile, grey, np.random.default_rng(0), 0, active=images, illuminance_lux=LUX)
    assert shot.depth.shape == (720, 1280)
    assert np.mean(abs(shot.depth - 0.5) < 0.005) > 0.95
    # Intel's figure for 848×480, in the same thread as the depth unit.
    assert profile.limits[0] == pytest.approx(0.17, rel=0.1)


def test_the_ensenso_is_the_more_precise():
    assert noise_mm(ENSENSO, 1) < noise_mm(R200, 1) / 2


@pytest.mark.parametrize(("size", "published"), [((628, 468), 0.72), ((320, 240), 0.32)])
def test_the_r200_starts_at_its_published_distance(size, published):
    sensor = strip(load_profile("r200").sensor.at_resolution(*size), 64)
    assert sensor.limits[0] == pytest.approx(published, rel=0.03)
    assert right(wall(sensor, 1.05 * published)) > 0.98
    assert right(wall(sensor, 0.95 * published)) == 0


@pytest.mark.parametrize("distance", [0.305, 0.33, 0.392, 0.53, 0.8, 1.1])
def test_the_ensenso_finds_its_whole_rated_range(distance):
    error_px = wall(ENSENSO, distance)
    assert right(error_px) > 0.99
    assert abs(np.nanmean(error_px)) < 0.02


@pytest.mark.parametrize("distance", [0.28, 1.13, 1.5])
def test_the_ensenso_sees_next_to_nothing_outside_its_search(distance):
    assert holes(empty().shoot(ENSENSO, from_above(distance))[1]) > 0.97


@pytest.mark.parametrize("size", [(640, 512), (320, 256), (427, 341)])
def test_a_smaller_ensenso_keeps_its_range(size):
    sensor = strip(load_profile("ensenso").sensor.at_resolution(*size), 64)
    for distance in 0.33, 1.1:
        assert right(wall(sensor, distance)) > 0.95


def test_a_pixel_of_disparity_is_as_deep_as_the_real_ensenso_says():
    """With the search of the unit whose calibration this is."""
    own = changed(ENSENSO, "stereo", first_disparity=-69, disparities=160)
    assert own.limits == pytest.approx((0.292, 0.53), rel=0.01)
    z = depth_table(own.stereo, own.intrinsics)[:: own.stereo.subpixel_steps]
    steps_mm = -1000 * np.diff(z[z > 0])
    assert steps_mm[[-1, 0]] == pytest.approx((0.830, 2.732), rel=0.02)
    assert right(wall(own, 0.3)) > 0.99
    assert right(wall(own, 0.52)) > 0.99


def test_verged_eyes_see_the_same_picture_at_392_mm():
    shot, _, _ = empty().shoot(ENSENSO, from_above(0.102914 / 0.26258))
    left, other = (shot.raw[eye][:, 200:-200].ravel() for eye in ("left", "right"))
    assert np.corrcoef(left, other)[0, 1] > 0.95


@pytest.mark.parametrize(("distance", "blind"), [(0.31, np.s_[:69]), (1.0, np.s_[-159:])])
def test_the_ensenso_is_blind_on_the_left_when_near_and_on_the_right_when_far(distance, blind):
    wide = changed(ENSENSO, "projector", field_deg=(84, 56))
    _, error_px, _ = empty().shoot(wide, from_above(distance))
    assert right(error_px[:, blind]) == 0
    assert right(np.delete(error_px, blind, axis=1)) > 0.98
    # Here the search runs past the image's border, where the left-right test must still hold.
    assert right(np.delete(error_px, blind, axis=1)[:, 10:80]) > 0.95


def test_depth_fades_with_distance_and_sooner_on_a_dark_wall():
    assert right(wall(R200, 4)) > 0.99
    assert rms(wall(R200, 4, albedo=0.2)) > 1.3 * rms(wall(R200, 1, albedo=0.2))
    assert right(wall(R200, 1, albedo=0.03)) > 0.95
    assert right(wall(R200, 4, albedo=0.03)) < 0.1


@AT_WORK
def test_depth_fades_with_the_angle(sensor, distance):
    level, slanted, grazing = (wall(sensor, distance, 0.2, angle) for angle in (0, 55, 80))
    assert rms(slanted[abs(slanted) < 1]) > 1.3 * rms(level)
    assert right(slanted) > 0.9
    assert right(grazing) < 0.7


def test_the_projector_works_in_the_dark_and_sunlight_drowns_it():
    assert right(wall(R200, 3, lux=0)) > 0.99
    assert rms(wall(R200, 3, lux=100_000)) > 1.5 * rms(wall(R200, 3))


def test_gross_mismatches_come_with_weak_dots_and_with_things_too_near():
    def gross(error_px):
        return np.mean(abs(error_px) > 5)

    assert gross(wall(R200, 1)) == 0
    assert 0.001 < gross(wall(R200, 4, albedo=0.1)) < 0.3
    assert 0.01 < gross(wall(R200, 0.5)) < 0.3


@cache
def shaft(finish):
    lying = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    return Stage(place(cylinder(0.04, 0.3), (0, 0, 0.04), lying, finish=finish))


@AT_WORK
def test_polished_metal_is_worse_than_paint(sensor, distance):
    shares = {}
    for finish in "painted", "polished":
        _, error_px, labels = shaft(finish).shoot(sensor, from_above(distance, x=-0.04))
        shares[finish] = right(error_px[labels.instances > 0])
    assert shares["painted"] > 0.7
    assert shares["polished"] < shares["painted"] - 0.2


def test_on_mixed_finishes_holes_and_wrong_depth_rise_with_the_angle():
    errors, angles = [], []
    for finish in "polished", "ground", "turned", "milled", "blasted":
        _, error_px, labels = shaft(finish).shoot(D435, from_above(0.4, x=-0.025))
        k, (_, column) = D435.intrinsics, np.nonzero(labels.instances)
        z = labels.depth[labels.instances > 0]
        ray = np.array([(column - k.cx) / k.fx, np.ones(len(z))])
        normal = (ray * z - [[0.025], [0.36]]) / 0.04
        cosine = -np.sum(normal * ray, 0) / np.hypot(*ray)
        angles.extend(np.degrees(np.arccos(cosine.clip(max=1))))
        errors.extend(error_px[labels.instances > 0])
    errors, angles = np.array(errors), np.array(angles)
    facing, steep = errors[angles < 30], errors[angles > 60]
    assert holes(steep) > 1.5 * holes(facing)
    assert np.mean(abs(steep) > 1) > np.mean(abs(facing) > 1)
    assert np.mean(errors < -1) > np.mean(errors > 1)


@AT_WORK
def test_a_mirror_shows_the_pattern_on_the_table_and_reads_too_far(sensor, distance):
    leaning = Rotation.from_euler("x", 60, degrees=True).as_matrix()
    mirror = Stage(place(box(0.3, 0.06, 0.001), (0, 0, 0.026), leaning, finish="polished"))
    _, error_px, labels = mirror.shoot(sensor, from_above(distance))
    on_mirror = error_px[labels.instances > 0]
    assert np.mean(on_mirror < -1) > 0.1
    assert np.mean(on_mirror < -1) > 5 * np.mean(on_mirror > 1)


@AT_WORK
def test_a_glint_saturates_and_leaves_a_hole(sensor, distance):
    plate = Stage(place(box(0.06, 0.06, 0.002), (0, 0, 0.001), finish="ground"))
    shot, error_px, labels = plate.shoot(sensor, from_above(distance, x=-0.02))
    on_plate, white = labels.instances > 0, shot.raw["left"] == sensor.imager.white
    assert white[on_plate].mean() > 0.3
    assert white[~on_plate].mean() < 0.01
    assert holes(error_px[on_plate & white]) > 0.2


def test_brass_is_darker_than_aluminium_in_blue_light_but_not_in_infrared():
    def brass_over_aluminium(sensor):
        plates = (place(box(1, 1, 0.002), (0, 0, 0.001), metal=m) for m in ("brass", "aluminium"))
        small = sensor.at_resolution(64, 16)
        brass, aluminium = (Stage(p).trace(small, from_above(0.8))[0].signal.mean() for p in plates)
        return brass / aluminium

    assert brass_over_aluminium(ENSENSO) < 0.65
    assert brass_over_aluminium(R200) > 1


def test_small_islands_are_removed():
    images = empty().trace(ENSENSO, from_above(1.5))
    kept, cleaned = (
        np.mean(sensor.measure(images, LUX, np.random.default_rng(0), 0).depth > 0)
        for sensor in (changed(ENSENSO, "stereo", min_region_px=0), ENSENSO)
    )
    assert cleaned < kept / 3


def test_views_are_kept_and_each_unit_has_its_own_dots():
    assert R200.views(0) is R200.views(0)
    left, other = R200.views(0)
    assert left.source is other.source
    assert (left.source.slide != R200.views(1)[0].source.slide).mean() > 0.5


def test_no_light_gives_no_depth():
    dark = [replace(i, signal=0 * i.signal) for i in empty().trace(ENSENSO, from_above(0.5))]
    shot = ENSENSO.measure(dark, 0, np.random.default_rng(0), 0)
    assert np.mean(shot.depth > 0) < 0.001
    assert shot.exposure_ms == ENSENSO.exposure.max_ms


def test_threads_give_the_same_bytes():
    images = empty().trace(ENSENSO, from_above(0.6))

    def frame(seed):
        return ENSENSO.measure(images, LUX, np.random.default_rng(seed), 0).depth.tobytes()

    alone = [frame(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(frame, range(4))) == alone
    assert len(set(alone)) == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("first_disparity: -171", "first_disparity: -300", "beyond infinity.*-263"),
        ("disparities: 256", "disparities: 300", "stereo.disparities: .* 256"),
        ("bits: 8", "bits: 16", "at most 12"),
        ("wavelength_nm: 465", "wavelength_nm: 0.465", "projector.wavelength_nm"),
        ("min_region_px: 150", "published_nearest: [[1023, 330]]", "the search ends at 1.112 m"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    text = (CAMERA_PROFILES / "ensenso.yaml").read_text(encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(SimgenError, match=message):
        load_profile(str(tmp_path / "mine.yaml"))


def test_a_passive_camera_takes_no_shift_that_its_eyes_would_not_have(tmp_path):
    text = (CAMERA_PROFILES / "d405.yaml").read_text(encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(text + "  principal_shift_px: 9\n", encoding="utf-8")
    with pytest.raises(SimgenError, match=r"unknown key .stereo\.principal_shift_px"):
        load_profile(str(tmp_path / "mine.yaml"))
