"""Time-of-flight cameras on walls whose light is known in closed form."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from simgen.errors import SimgenError
from simgen.geometry import Intrinsics
from simgen.render.source import ActiveImage
from simgen.sensors.profile import load_profile
from simgen.storage import CAMERA_PROFILES

CAMERAS = ["kinect2", "pico_flexx", "basler_tof"]
FAST_MODE = {"[80.32, 60.24] # Royale": "[60.24]", "max_ms: 2.0": "max_ms: 0.5"}


def middle(sensor, width=24, height=48, **changes):
    """The sensor's central pixels alone."""
    k = sensor.intrinsics
    window = Intrinsics(width, height, k.fx, k.fy, (width - 1) / 2, (height - 1) / 2)
    imager = sensor.imager.model_copy(update={"vignetting": 0})
    return sensor.model_copy(update={"intrinsics": window, "imager": imager} | changes)


def camera(name, **changes):
    return middle(load_profile(name).sensor, **changes)


def edited(tmp_path, name, replacements):
    text = (CAMERA_PROFILES / f"{name}.yaml").read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "mine.yaml").write_text(text)
    return load_profile(str(tmp_path / "mine.yaml")).sensor


def wall(sensor, z, degrees=0, albedo=0.8):
    """The image of a matte wall that crosses the axis at z, and its true depth."""
    (view,), k = sensor.views(0), sensor.intrinsics
    y, x = np.indices((k.height, k.width))
    rays = np.dstack([(x - k.cx) / k.fx, (y - k.cy) / k.fy, np.ones(x.shape)])
    normal = np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))])
    depth = z * normal[2] / (rays @ normal)
    points = rays * depth[..., None]
    beam = points - sensor.emitter.position
    out, back = np.linalg.norm(beam, axis=2), np.linalg.norm(points, axis=2)
    signal = albedo * (beam @ normal) / out**3 * (beam[..., 2] / out) ** sensor.emitter.falloff
    bins = np.linspace(0, view.responses.max_range, len(view.responses.weights))
    responses = [signal * np.interp((out + back) / 2, bins, w) for w in view.responses.weights.T]
    planes = signal, np.dstack(responses), np.broadcast_to(albedo, x.shape)
    return ActiveImage(*(plane.astype(np.float32) for plane in planes)), depth


def measure(sensor, image, lux=500, seed=0):
    return sensor.measure([image], lux, np.random.default_rng(seed), 0)


def errors_mm(sensor, z, lux=500, frames=8, **surface):
    """(frames, H, W), NaN at holes."""
    image, truth = wall(sensor, z, **surface)
    depths = np.array([measure(sensor, image, lux, seed).depth for seed in range(frames)])
    return 1000 * np.where(depths > 0, depths - truth, np.nan)[:, 2:-2, 2:-2]


def noise_mm(sensor, z, **conditions):
    return np.nanstd(errors_mm(sensor, z, **conditions))


@pytest.mark.parametrize(
    ("name", "z", "degrees", "published"),
    [
        ("kinect2", 1, 0, 1.3),
        ("kinect2", 2, 0, 1.7),
        ("kinect2", 3, 0, 2.7),
        ("kinect2", 1, 75, 3.8),
        ("kinect2", 2, 75, 8.8),
        ("pico_flexx", 0.5, 0, 2.0),
        ("pico_flexx", 1, 0, 2.1),
        ("pico_flexx", 2, 0, 3.3),
    ],
)
def test_noise_on_a_wall_is_as_published(name, z, degrees, published):
    assert noise_mm(camera(name), z, degrees=degrees) == pytest.approx(published, rel=0.3)


@pytest.mark.parametrize("name", CAMERAS)
def test_a_wall_is_flat_and_in_its_place_to_the_corners(name):
    errors = errors_mm(load_profile(name).sensor.at_resolution(104, 84), 1.2, frames=4)
    blocks = np.nanmean(errors.reshape(4, 8, 10, 10, 10), axis=(0, 2, 4))
    assert abs(blocks).max() < 4


@pytest.mark.parametrize("name", CAMERAS)
def test_noise_rises_as_the_signal_falls_and_with_ambient_light(name):
    sensor = camera(name)
    fixed = camera(name, shutter=sensor.shutter.model_copy(update={"min_ms": 1, "max_ms": 1}))
    dim = noise_mm(fixed, 1.2, albedo=0.3)
    assert dim > 1.3 * noise_mm(fixed, 1.2)
    assert noise_mm(fixed, 1.2, albedo=0.3, lux=40_000) > 1.25 * dim


@pytest.mark.parametrize("name", CAMERAS)
@pytest.mark.parametrize("lux", [0, 5000])
def test_ambient_light_or_its_lack_does_not_move_a_dim_wall(name, lux):
    shutter = camera(name).shutter.model_copy(update={"min_ms": 1, "max_ms": 1})
    sensor = camera(name, shutter=shutter)
    dim, bright = errors_mm(sensor, 1.2, lux, frames=30, albedo=0.35), errors_mm(sensor, 1.2)
    assert np.nanmean(dim) == pytest.approx(np.nanmean(bright), abs=0.2 * np.nanstd(dim))


def test_the_basler_is_the_noisiest_on_a_table():
    kinect, pico, basler = (noise_mm(camera(name), 1, albedo=0.2) for name in CAMERAS)
    assert basler > 2 * max(kinect, pico)


def test_the_basler_has_many_holes_where_the_others_have_few():
    sensors = [load_profile(name).sensor for name in CAMERAS]
    kinect, pico, basler = (
        np.isnan(errors_mm(sensor, 1, frames=1, degrees=40, albedo=0.2)).mean()
        for sensor in sensors
    )
    assert basler > 0.1
    assert basler > 2 * max(kinect, pico)


@pytest.mark.parametrize("name", CAMERAS)
def test_a_glint_saturates_to_a_white_hole(name):
    sensor, albedo = camera(name, width=64, height=64), np.full((64, 64), 0.5)
    albedo[30:35, 30:35] = 50
    seen = measure(sensor, wall(sensor, 1, albedo=albedo)[0])
    assert not seen.depth[31:34, 31:34].any()
    assert (seen.raw["amplitude"][31:34, 31:34] == sensor.imager.white).all()
    assert (seen.intensity[31:34, 31:34] == 255).all()
    assert seen.depth[:25].all()


@pytest.mark.parametrize("name", CAMERAS)
def test_no_light_gives_no_depth(name):
    assert np.isnan(errors_mm(camera(name), 1, albedo=0)).mean() > 0.999


def test_the_exposure_follows_the_light_within_its_limits():
    sensor = camera("pico_flexx")
    times = [measure(sensor, wall(sensor, z)[0]).exposure_ms for z in (0.2, 0.4, 3)]
    assert times[1] / times[0] == pytest.approx(4, rel=0.1)
    assert times[2] == pytest.approx(2)


def test_the_kinect_stops_at_its_cut_offs():
    sensor = camera("kinect2")
    walls = [(0.48, 0.2), (0.52, 0.2), (4.4, 0.8), (4.6, 0.8)]
    filled = [np.isfinite(errors_mm(sensor, z, albedo=albedo)).mean() for z, albedo in walls]
    assert filled == pytest.approx([0, 1, 1, 0], abs=0.01)


def test_the_pico_flexx_wraps_at_2_49_m_in_its_fast_mode_only(tmp_path):
    fast = middle(edited(tmp_path, "pico_flexx", FAST_MODE))
    assert fast.limits[1] == pytest.approx(2.49, abs=0.005)
    assert np.nanmedian(errors_mm(fast, 2.3)) == pytest.approx(0, abs=10)
    assert np.nanmedian(errors_mm(fast, 3)) == pytest.approx(-2490, abs=15)
    assert np.nanmedian(errors_mm(camera("pico_flexx"), 3)) == pytest.approx(0, abs=10)


@pytest.mark.parametrize(("name", "span"), [("kinect2", 18.74), ("pico_flexx", 7.465)])
def test_several_frequencies_unwrap_up_to_their_joint_span(name, span):
    sensor = camera(name, cut_off=(0.1, 30))
    for z in np.linspace(0.5, span - 0.2, 25):
        assert abs(errors_mm(sensor, z, frames=1, albedo=0.5 * z**2, lux=0)).max() < 20
    beyond = errors_mm(sensor, span + 1, albedo=span**2 / 2, lux=0)
    assert np.median(beyond) == pytest.approx(-1000 * span, abs=20)


def test_wiggling_has_four_periods_a_wrap_and_calibration_shrinks_it(tmp_path):
    fast = edited(tmp_path, "pico_flexx", FAST_MODE | {"[0, 0.07, 0, 0.015]": "[0, 0.07]"})
    distances = 0.3 + np.arange(24) / 24 * 2.488 * 3 / 4

    def waves(calibration):
        sensor = middle(fast, calibration=calibration)
        bias = [np.nanmean(errors_mm(sensor, z, frames=2, albedo=z**2)) for z in distances]
        return abs(np.fft.rfft(bias)) / 12

    raw = waves(0)
    assert raw.argmax() == 3
    # To first order, a harmonic of size h bends the phase by h radians.
    assert raw[3] == pytest.approx(0.07 * 2488 / (2 * np.pi), rel=0.05)
    assert waves(0.85)[3] == pytest.approx(0.15 * raw[3], rel=0.1)
    assert waves(1)[3] < 0.3


@pytest.mark.parametrize("name", ["kinect2", "pico_flexx"])
def test_a_few_millimetres_of_wiggling_are_left(name):
    sensor = camera(name)
    bias = [np.nanmean(errors_mm(sensor, z, frames=2)) for z in np.arange(0.8, 2.4, 0.04)]
    assert 2 < np.ptp(bias) < 10


@pytest.mark.parametrize("name", ["kinect2", "pico_flexx"])
def test_frequencies_that_disagree_give_a_hole(name):
    sensor = camera(name)
    near, far = wall(sensor, 1)[0], wall(sensor, 1.25, albedo=1.25)[0]
    near.responses[..., :2] = far.responses[..., :2]
    assert not measure(sensor, near).depth.any()


def test_the_picture_shows_the_albedo():
    sensor = camera("basler_tof")
    albedo = np.where(np.arange(24) < 8, 0.8, 0.2)
    picture = measure(sensor, wall(sensor, 1, albedo=albedo)[0]).intensity
    assert picture.dtype == np.uint8
    assert picture[:, :6].mean() > 240
    assert picture[:, 15:].mean() / picture[:, :6].mean() == pytest.approx(0.25**0.4545, rel=0.03)
    assert 120 < measure(sensor, wall(sensor, 1)[0]).intensity.mean() < 180


@pytest.mark.parametrize("name", CAMERAS)
def test_a_seed_gives_the_same_bytes_on_any_thread(name):
    sensor = camera(name)
    image = wall(sensor, 1)[0]
    with ThreadPoolExecutor(2) as pool:
        a, b, c = pool.map(lambda seed: measure(sensor, image, seed=seed).depth, (1, 1, 2))
    assert a.dtype == np.float32
    assert a.tobytes() == b.tobytes() != c.tobytes()
    assert sensor.views(0)[0] is sensor.views(0)[0]


def test_another_modulation_needs_only_a_profile(tmp_path):
    changes = {"[80.32, 60.24] # Royale": "[20, 100, 50]", "phase_steps: 4": "phase_steps: 5"}
    assert abs(np.mean(errors_mm(middle(edited(tmp_path, "pico_flexx", changes)), 3.3))) < 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[80, 16, 120]", "[80, 16.3]", "whole multiples"),
        ("[80, 16, 120]", "[80, 16, 120, 40]", "at most 3"),
        ("[80, 16, 120]", "[400]", "wraps at 0.375 m"),
        ("[0.03, 0.08, 0.01, 0.02]", "[0.12, 0, -0.12, 0.12]", "harmonics"),
        ("  calibration:", "  pulsed: {pulse_ns: 50, edge: 0.1}\n  calibration:", "either"),
        ("phase_steps:", "phase_step:", "Did you mean"),
        ("[-0.04, 0, 0]", "[-40, 0, 0]", "in metres"),
        ("[[305, 0.611], [500", "[[605, 0.611], [500", "rising"),
        ("min_ms: 1.0", "min_ms: 2.0", "above max_ms"),
    ],
)
def test_a_faulty_profile_is_explained(tmp_path, old, new, message):
    with pytest.raises(SimgenError, match=message):
        edited(tmp_path, "kinect2", {old: new})


@pytest.mark.parametrize("name", CAMERAS)
def test_a_white_board_leaves_noisier_depth_on_dark_things_beside_it(name):
    errors = errors_mm(camera(name), 1, albedo=np.where(np.arange(24) < 14, 0.75, 0.07))
    board, dark = errors[..., :11], errors[..., 17:]
    assert np.isfinite(board).mean() > 0.95 and np.isfinite(dark).mean() > 0.9
    assert np.nanstd(dark) > np.nanstd(board)
