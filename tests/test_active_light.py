"""Projector and ToF light against closed-form answers."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenes import TABLE, box, from_above, place, scene_of
from simgen.geometry import Intrinsics, rigid
from simgen.render.active import ActiveLight
from simgen.render.source import ActiveView, Responses, Source
from simgen.scene.materials import METALS
from simgen.scene.room import FLOOR, Room

EYE = Intrinsics(120, 90, 200, 200, 59.5, 44.5)
FLOOD = np.full((16, 16), 255, np.uint8)
RANGE = Responses(np.linspace(0, 4, 64, dtype=np.float32)[:, None], 4.0)
ASIDE = place(box(0.01, 0.01, 0.01), (0.9, 0, 0.005))


def trace(*parts, pose, slide=FLOOD, baseline=0.0, nm=850, samples=None, **scene):
    source = Source(rigid(None, (baseline, 0, 0)), nm, slide, (0.5, 0.5))
    view = ActiveView(EYE, rigid(), source, RANGE, grid=2)
    return ActiveLight(scene_of(*parts, **scene), samples).trace(view, pose, 0)


def ray_lengths(z):
    rows, columns = np.indices((EYE.height, EYE.width))
    return z * np.sqrt(1 + ((columns - EYE.cx) ** 2 + (rows - EYE.cy) ** 2) / EYE.fx**2)


def measured_range(image):
    return image.responses[..., 0] / image.signal


@pytest.mark.parametrize("z", [0.5, 1.0])
def test_a_wall_follows_the_inverse_square_and_cosine_laws(z):
    image = trace(ASIDE, pose=from_above(z), room=Room((), 500))
    assert image.albedo.mean() == pytest.approx(TABLE.albedo, rel=0.02)
    assert image.signal / image.albedo == pytest.approx(z / ray_lengths(z) ** 3, rel=0.002)
    assert measured_range(image) == pytest.approx(ray_lengths(z), abs=2e-4)


def test_a_painted_plate_follows_the_same_laws():
    image = trace(
        place(box(0.6, 0.6, 0.01), (0, 0, 0.005), finish="painted"), pose=from_above(0.51)
    )
    assert image.signal / image.albedo == pytest.approx(0.5 / ray_lengths(0.5) ** 3, rel=0.003)
    assert measured_range(image) == pytest.approx(ray_lengths(0.5), abs=1e-4)


def test_the_floor_is_lit_past_the_table():
    image = trace(ASIDE, pose=from_above(0.5, y=1.2))
    assert measured_range(image) == pytest.approx(ray_lengths(0.5 - FLOOR), abs=5e-4)


def test_a_dot_of_the_slide_lands_where_the_baseline_puts_it():
    slide = np.zeros((128, 128), np.uint8)
    slide[50:54, 40:44] = 255
    image = trace(ASIDE, pose=from_above(0.5), slide=slide, baseline=0.05)
    weights = image.signal / image.albedo
    rows, columns = np.indices(weights.shape)
    centre = np.average(columns, weights=weights), np.average(rows, weights=weights)
    expected = EYE.cx + 200 * (42 / 128 - 0.5 + 0.05 / 0.5), EYE.cy + 200 * (52 / 128 - 0.5)
    assert centre == pytest.approx(expected, abs=0.05)


def test_a_shadow_lies_on_the_side_away_from_the_source():
    plate = place(box(0.04, 0.2, 0.001), (0, 0, 0.1), finish="painted")
    row = trace(plate, pose=from_above(0.5), baseline=0.1).signal[45]
    # The plate spans columns 50 to 69, and f·B·(1/0.4 − 1/0.5) is 10 pixels.
    assert np.flatnonzero(row < 0.1 * row[0]).tolist() == list(range(40, 50))


def test_metal_has_its_reflectance_at_the_source_s_wavelength():
    plate = place(box(0.6, 0.6, 0.01), (0, 0, 0.005), metal="brass")
    blue, infrared = (trace(plate, pose=from_above(0.5), nm=nm).signal.mean() for nm in (450, 850))
    assert METALS["brass"].reflectance(1, [850]) == pytest.approx(0.94, abs=0.01)
    assert blue / infrared == pytest.approx(0.44 / 0.94, rel=0.03)


def test_a_mirror_shows_the_longer_path_to_the_table():
    turn = Rotation.from_euler("y", 60, degrees=True).as_matrix()
    mirror = place(box(0.1, 0.1, 0.0001), (0, 0, 0.1), turn, finish="polished")
    middle = measured_range(trace(mirror, pose=from_above(0.8), samples=64))[43:47, 59:61]
    # Down 0.7 m, on for 0.2 m at 30° below level, and straight back to the source.
    assert middle.mean() == pytest.approx((0.7 + 0.2 + np.hypot(0.173, 0.8)) / 2, abs=0.02)


@pytest.mark.parametrize("column", [10, 80])
def test_a_wall_throws_late_light_on_the_table_as_the_form_factor_says(column):
    wall = place(box(0.002, 0.4, 0.2), (0.101, 0, 0.1), finish="painted")
    image = trace(wall, pose=from_above(0.5), samples=256)
    excess = (measured_range(image) - ray_lengths(0.5))[40:50, column].mean()

    source, point = np.array([0, 0, 0.5]), np.array([(column - EYE.cx) / 400, 0, 0])
    y, z = np.mgrid[-0.199:0.2:0.002, 0.001:0.2:0.002].reshape(2, -1)
    cells = np.column_stack([np.full_like(y, 0.1), y, z])
    first, second = (np.linalg.norm(cells - end, axis=1) for end in (source, point))
    wall_radiance = image.albedo[:, 105:].mean() * 0.1 / first**3 * (abs(y) < 0.5 * (0.5 - z))
    bounced = wall_radiance * (0.1 - point[0]) * z / (np.pi * second**4) * 0.002**2
    straight = np.linalg.norm(source - point)
    once = bounced @ (first + second - straight) / 2 / (0.5 / straight**3 + bounced.sum())
    # Light that goes table, wall, table comes on top of that.
    assert once < excess < 1.6 * once
