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


def corner_radiosity(point, wall_albedo, cell=0.01):
    """The table's mean range at `point`, beside a wall at x = 0.1, by finite elements."""
    a, b = np.mgrid[-0.195:0.2:cell, 0.005:0.2:cell].reshape(2, -1)
    wall = np.column_stack([np.full_like(a, 0.1), a, b])
    a, b = np.mgrid[-0.245:0.1:cell, -0.245:0.25:cell].reshape(2, -1)
    table = np.vstack([np.column_stack([a, b, 0 * a]), point])
    apart = np.linalg.norm(wall[:, None] - table, axis=2)
    form = wall[:, 2:] * (0.1 - table[:, 0]) / (np.pi * apart**4) * cell**2
    to_wall, to_table = (np.linalg.norm(cells - (0, 0, 0.5), axis=1) for cells in (wall, table))
    in_beam = abs(wall[:, 1]) < 0.5 * (0.5 - wall[:, 2])
    # A tiny phase for each metre carries the mean path length along.
    delay = lambda metres: np.exp(1e-3j * metres)  # noqa: E731
    on_wall = in_beam * 0.1 / to_wall**3 * delay(to_wall)
    on_table = lit = 0.5 / to_table**3 * delay(to_table)
    for _ in range(4):
        from_wall = wall_albedo * (on_wall + form * delay(apart) @ (TABLE.albedo * on_table))
        on_table = lit + from_wall @ (form * delay(apart))
    return (np.angle(on_table[-1]) / 1e-3 + to_table[-1]) / 2


@pytest.mark.parametrize("column", [10, 80])
def test_a_wall_throws_late_light_on_the_table_as_radiosity_says(column):
    wall = place(box(0.002, 0.4, 0.2), (0.101, 0, 0.1), finish="painted")
    image = trace(wall, pose=from_above(0.5), samples=256)
    excess = (measured_range(image) - ray_lengths(0.5))[40:50, column].mean()
    point = np.array([(column - EYE.cx) / 400, 0, 0])
    expected = corner_radiosity(point, image.albedo[:, 105:].mean()) - np.hypot(point[0], 0.5)
    assert expected > 0.001
    assert excess == pytest.approx(expected, rel=0.15)
