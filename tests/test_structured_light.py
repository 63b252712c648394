"""The Xtion and the Astra, on traced scenes. Their noise on walls is in test_validation.py."""

import json
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import scipy.io
import trimesh
from scipy.spatial.transform import Rotation

from scenes import box, cylinder, from_above, place, scene_of
from simgen.assets.load import model_from_mesh
from simgen.errors import SimgenError
from simgen.evaluate.noise import edge_scatter_px, plane_fit_rms
from simgen.geometry import Intrinsics, invert, look_at, rigid
from simgen.render.active import ActiveLight
from simgen.render.labels import Labeller
from simgen.scene.placed import PlacedPart
from simgen.scene.table import Table
from simgen.sensors.profile import load_profile
from simgen.sensors.registration import register
from simgen.storage import CAMERA_PROFILES

XTION, ASTRA = (load_profile(name).sensor for name in ("xtion", "astra"))
FOCAL_BASELINE = 570.34 * 0.075
MIDDLE = np.s_[140:340, 220:420]
BIG_TABLE = Table(6, 6, 0.2, seed=0)


def trace(sensor, scene, pose, samples=None):
    return ActiveLight(scene, samples).trace(sensor.views(0)[0], pose, 0)


def sense(sensor, image, lux=500, seed=0):
    return sensor.measure([image], lux, np.random.default_rng(seed), 0).depth


@cache
def wall(sensor, distance):
    speck = place(box(0.001, 0.001, 0.001), (2.9, 2.9, 0))
    return trace(sensor, scene_of(speck, table=BIG_TABLE), from_above(distance))


def false_depth(depth, distance):
    return (depth > 0) & (abs(depth / distance - 1) > 0.1)


def test_disparity_comes_in_eighths_of_a_pixel_and_favours_none():
    speck = place(box(0.001, 0.001, 0.001), (0.9, 0.6, 0))
    depth = sense(XTION, trace(XTION, scene_of(speck), look_at((0, -0.6, 0.6), (0, 0, 0))))[MIDDLE]
    eighths = 8 * FOCAL_BASELINE / depth[depth > 0]
    assert abs(eighths - np.rint(eighths)).max() < 1e-3
    shares = np.bincount(np.rint(eighths).astype(int) % 8) / len(eighths)
    assert shares == pytest.approx([1 / 8] * 8, abs=0.025)


@pytest.mark.parametrize("distance", [0.47, 0.56, 1.3, 2.0])
def test_a_wall_is_in_its_place_even_nearer_than_the_rated_range(distance):
    depth = sense(XTION, wall(XTION, distance))[MIDDLE]
    assert np.mean(depth > 0) > 0.99
    disparity = FOCAL_BASELINE / depth[depth > 0]
    assert disparity.mean() == pytest.approx(FOCAL_BASELINE / distance, abs=0.03)


@pytest.mark.parametrize("distance", [0.3, 0.45])
def test_the_xtion_gives_nothing_nearer_than_its_cut_off(distance):
    assert not sense(XTION, wall(XTION, distance)).any()


@cache
def plate():
    """0.2 m square, at 0.7 m, before the table at 1 m. Its edges are 81.5 px from the middle."""
    part = place(box(0.2, 0.2, 0.001), (0, 0, 0.3), finish="painted")
    return sense(XTION, trace(XTION, scene_of(part), from_above(1)))


def test_the_shadow_lies_on_the_left_alone():
    holes = (plate()[170:300] == 0).mean(axis=0)
    left, right = holes[180:260].sum(), holes[370:450].sum()
    assert left == pytest.approx(FOCAL_BASELINE * (1 / 0.7 - 1), abs=4)
    assert right < 4


def test_a_straight_edge_comes_out_ragged():
    on_plate = abs(plate()[None, 170:300] - 0.7) < 0.02
    # Nguyen's lateral noise is 0.8 px, and rounding to pixels gives this upright edge none.
    assert 0.4 < edge_scatter_px(on_plate) < 1.6


def test_neither_texture_nor_darkness_matters():
    seen = wall(XTION, 1)
    blank = replace(
        seen, signal=seen.signal * 0.2 / seen.albedo, albedo=np.full_like(seen.albedo, 0.2)
    )
    cases = ((seen, 500), (blank, 500), (seen, 0))
    depths = np.array([sense(XTION, image, lux)[MIDDLE] for image, lux in cases])
    assert np.mean(depths > 0) > 0.998
    spreads = [depth[depth > 0].std() for depth in depths]
    assert max(spreads) < 1.15 * min(spreads)


def test_sunlight_drowns_the_dots():
    assert np.mean(sense(XTION, wall(XTION, 2), lux=100_000) > 0) < 0.05


def test_the_astra_has_false_depth_at_the_left_border_of_near_walls():
    near, far = (false_depth(sense(ASTRA, wall(ASTRA, z)), z) for z in (0.6, 2.0))
    assert near[:, :48].sum() > 50
    assert near[:, 48:].sum() < near[:, :48].sum() / 5
    assert far.sum() < near.sum() / 5
    assert not false_depth(sense(XTION, wall(XTION, 0.6)), 0.6).any()


def holes_on_parts(sensor, finishes, samples=None):
    tilts = Rotation.random(12, rng=0).as_matrix()
    parts = [
        place(
            cylinder(0.03, 0.06), (0.08 * (i % 4 - 1.5), 0.08 * (i // 4 - 1), 0.045), tilt, finish=f
        )
        for i, (tilt, f) in enumerate(zip(tilts, finishes * 12, strict=False))
    ]
    scene, pose = scene_of(*parts), look_at((0, -0.4, 0.6), (0, 0, 0))
    on_parts = Labeller(scene).label(sensor.intrinsics, pose).instances > 0
    return np.mean(sense(sensor, trace(sensor, scene, pose, samples))[on_parts] == 0)


@pytest.mark.parametrize("sensor", [XTION, ASTRA], ids=["xtion", "astra"])
def test_polished_metal_is_mostly_holes_and_paint_is_not(sensor):
    assert holes_on_parts(sensor, ["polished"]) > 0.6
    assert holes_on_parts(sensor, ["painted"]) < 0.2


def test_more_samples_do_not_move_the_holes_on_metal():
    finishes = ["polished", "turned", "milled", "ground", "blasted"]
    few, many = (holes_on_parts(XTION, finishes, samples) for samples in (16, 256))
    assert abs(few - many) < 0.03


def test_the_same_seed_gives_the_same_depth_and_another_does_not():
    first, again, other = (sense(XTION, wall(XTION, 1), seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_smaller_image_keeps_the_limits():
    small = XTION.at_resolution(160, 120)
    depth = sense(small, wall(small, 0.5))[30:90, 40:120]
    assert np.mean(abs(depth - 0.5) < 0.005) > 0.98
    assert np.mean(sense(small, wall(small, 0.4)) > 0) < 0.01


@pytest.mark.parametrize("cut_off", ["[9.9, 0.46]", "[0.01, 9.9]", "[0.46, 100]"])
def test_a_search_that_cannot_be_made_is_refused(tmp_path, cut_off):
    path = tmp_path / "mine.yaml"
    path.write_text((CAMERA_PROFILES / "xtion.yaml").read_text().replace("[0.46, 9.9]", cut_off))
    with pytest.raises(SimgenError, match="cut_off"):
        load_profile(str(path))


def table_frame(depth, k):
    """`T_world_camera`, from two bare patches of the real frame's table."""
    bare = np.zeros(depth.shape, bool)
    bare[230:330, 20:170] = bare[300:440, 560:620] = True
    y, x = np.nonzero(bare & (depth > 0))
    points = np.column_stack([x, y, np.ones(len(x))]) @ np.linalg.inv(k.matrix).T
    centre, normal = trimesh.points.plane_fit(points * depth[y, x, None])
    return invert(look_at(centre, centre - normal * np.sign(normal @ centre)))


def posed_objects(data, meta, T_world_camera):
    names = (data / "real/xtion_ycb_video/classes.txt").read_text().split()
    shifts = json.loads((data / "ycb/derived_google16k_to_ycbvideo.json").read_text())["objects"]
    for number, pose in zip(
        meta["cls_indexes"].flat, meta["poses"].transpose(2, 0, 1), strict=True
    ):
        name = names[int(number) - 1]
        model = model_from_mesh(
            name, trimesh.load_mesh(data / "ycb" / name / "google_16k/textured.obj")
        )
        T_camera_file = rigid(pose[:, :3], pose[:, 3]) @ rigid(translation=shifts[name]["t_m"])
        T_world_object = T_world_camera @ T_camera_file @ invert(model.T_model_file)
        yield PlacedPart(1, model, T_world_object, "aluminium", "painted")


@pytest.mark.filterwarnings("ignore:invalid value")  # the scans have a few faces without a normal
def test_the_twin_of_a_real_frame_has_its_holes_and_its_noise(shared_data):
    stem = shared_data / "real/xtion_ycb_video/000001"
    real = cv2.imread(f"{stem}-depth.png", cv2.IMREAD_UNCHANGED) / 10_000
    on_objects = cv2.imread(f"{stem}-label.png", cv2.IMREAD_UNCHANGED) > 0
    k = Intrinsics(640, 480, 1066.778, 1067.487, 312.9869, 241.3109)
    pose = table_frame(real, k)
    parts = posed_objects(shared_data, scipy.io.loadmat(f"{stem}-meta.mat"), pose)
    scene = scene_of(*parts, table=Table(2, 1.4, 0.1, seed=0))
    own = sense(XTION, trace(XTION, scene, pose @ rigid(translation=XTION.offset)))
    twin = register(own, XTION.intrinsics, XTION.offset, k).round(3)
    exact, patch = Labeller(scene).label(k, pose).depth, np.zeros(real.shape, bool)
    patch[240:320, 30:150] = True

    def figures(depth):
        error = (depth - exact)[on_objects & (depth > 0)]
        deviation = np.median(abs(error - np.median(error)))
        return np.mean(depth[on_objects] == 0), deviation, plane_fit_rms(depth[None], patch)

    (real_holes, *real_noise), (twin_holes, *twin_noise) = figures(real), figures(twin)
    assert twin_holes == pytest.approx(real_holes, abs=0.03)
    assert twin_noise == pytest.approx(real_noise, rel=0.3)
