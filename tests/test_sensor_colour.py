"""The imager's noise, the exposure control and the colour picture."""

import cv2
import numpy as np
import pytest

from simgen.errors import SimgenError
from simgen.sensors.camera import capture, ideal_capture
from simgen.sensors.exposure import Exposure, choose_exposure
from simgen.sensors.imager import expose
from simgen.sensors.profile import load_profile

FULL = load_profile("d405")
WIDTH, HEIGHT = 320, 180
# Fewer pixels of the real size, and so with the real noise.
D405 = FULL.model_copy(update={"intrinsics": FULL.intrinsics.resized(WIDTH, HEIGHT)})
EVEN = D405.model_copy(update={"imager": D405.imager.model_copy(update={"vignetting": 0})})
MIDDLE = np.s_[70:110, 140:180]


def flat(light):
    return np.full((HEIGHT, WIDTH, 3), light, np.float32)


def shoot(radiance, profile=D405, seed=0, **options):
    return capture(profile, [radiance, radiance], np.random.default_rng(seed), 1, **options)


def ideal(radiance, **options):
    return ideal_capture(D405, radiance, np.zeros((HEIGHT, WIDTH), np.float32), **options)


def green_electrons(luminance, frame, unit, gain=1.0):
    rngs = np.random.default_rng([0, frame]), np.random.default_rng([1, unit])
    raw = expose(EVEN.imager, EVEN.intrinsics, flat(luminance), Exposure(10, gain), *rngs)
    return raw[::2, 1::2] * EVEN.imager.full_well / 1023 / gain


def bt709_to_linear(picture):
    value = picture / 255
    return np.where(value < 0.081, value / 4.5, ((value + 0.099) / 1.099) ** (1 / 0.45))


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


@pytest.mark.parametrize(("luminance", "gain"), [(1, 15), (10, 4), (50, 1), (200, 1)])
def test_photon_transfer_follows_emva_1288(luminance, gain):
    imager = EVEN.imager
    a, b = (green_electrons(luminance, frame, 0, gain) for frame in (0, 1))
    mean = luminance * 10 * imager.sensitivity
    rounding = (imager.full_well / 1023 / gain) ** 2 / 12
    assert a.mean() == pytest.approx(mean, rel=0.005)
    assert (a - b).var() / 2 == pytest.approx(mean + imager.read_noise**2 + rounding, rel=0.05)


def test_the_fixed_pattern_belongs_to_the_unit():
    def mean_of_frames(unit, first):
        return np.mean([green_electrons(200, first + i, unit) for i in range(40)], 0)

    a, again, other = mean_of_frames(0, 0), mean_of_frames(0, 40), mean_of_frames(1, 80)
    fixed = np.sqrt(np.cov(a.ravel(), again.ravel())[0, 1])
    assert fixed / a.mean() == pytest.approx(EVEN.imager.gain_pattern, rel=0.05)
    assert abs(correlation(a, other)) < 0.03


def test_the_eyes_share_the_exposure_but_no_noise(monkeypatch):
    raws = []
    monkeypatch.setattr("simgen.sensors.camera.stereo_depth", lambda _, *eyes: raws.extend(eyes))
    patterned = EVEN.imager.model_copy(update={"gain_pattern": 0.02})
    profile = EVEN.model_copy(update={"imager": patterned})
    capture(profile, [flat(30), flat(60)], np.random.default_rng(0), 1)
    left, right = (raw[::2, 1::2] for raw in raws)
    assert right.mean() / left.mean() == pytest.approx(2, rel=0.005)
    assert abs(correlation(left, right)) < 0.03


def test_noise_is_white():
    noise = green_electrons(50, 0, 0)
    for shift in [(0, 1), (1, 0), (1, 1), (0, 2), (0, 8), (0, 64)]:
        assert abs(correlation(noise, np.roll(noise, shift, (0, 1)))) < 0.03


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.2, 0.1), (0.1, 0.3, 1)])
def test_colour_lines_up_with_the_pixel_grid(tint):
    """Discs at random sub-pixel places keep their centres, in each channel."""
    rng = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(np.arange(20, 310, 30), np.arange(15, 170, 30)), -1).reshape(-1, 2)
    centres = grid + rng.uniform(-1, 1, grid.shape)
    y, x = np.indices((HEIGHT, WIDTH))
    cover = sum(np.clip(7.5 - np.hypot(x - cx, y - cy), 0, 1) for cx, cy in centres)
    radiance = (10 + 100 * cover[..., None] * tint).astype(np.float32)
    light = bt709_to_linear(shoot(radiance, EVEN, exposure_ms=15).colour)
    light -= light[cover == 0].mean(0)
    errors = []
    for cx, cy in centres:
        near = np.hypot(x - round(cx), y - round(cy)) < 13
        offsets = np.stack([x[near] - cx, y[near] - cy])
        errors.append(offsets @ light[near] / light[near].sum(0))
    assert abs(np.mean(errors, 0)).max() < 0.03


@pytest.mark.parametrize("light", [(30, 30, 30), (60, 20, 5), (5, 40, 10), (10, 20, 70)])
def test_colours_come_out_as_bt709(light):
    expected = np.multiply(light, 20 * D405.imager.sensitivity / D405.imager.full_well)
    for result in shoot(flat(light), exposure_ms=20), ideal(flat(light), exposure_ms=20):
        assert result.exposure_ms == 20
        assert result.colour.dtype == np.uint8
        seen = bt709_to_linear(result.colour[MIDDLE]).mean((0, 1))
        assert seen == pytest.approx(expected, rel=0.03)


def test_a_coloured_glint_clips_to_white():
    assert (shoot(flat((3000, 2500, 1200)), exposure_ms=20).colour == 255).all()


def test_corners_are_darker():
    light = bt709_to_linear(shoot(flat(30)).colour)
    darkest = light[:6, :6].mean() / light[MIDDLE].mean()
    assert darkest == pytest.approx(1 - D405.imager.vignetting, abs=0.03)


def test_exposure_time_rises_first_and_then_gain():
    bright, table, dim = (shoot(flat(light)) for light in (300, 30, 3))
    assert table.exposure_ms == pytest.approx(10 * bright.exposure_ms, rel=0.001)
    assert dim.exposure_ms == D405.exposure.max_ms
    for result in bright, dim:
        assert result.colour.mean() == pytest.approx(table.colour.mean(), abs=0.5)
    assert dim.colour[MIDDLE].std() > 1.8 * table.colour[MIDDLE].std()


def test_exposure_stops_at_its_limits():
    limits = D405.exposure
    assert choose_exposure(D405, flat(0)) == Exposure(limits.max_ms, limits.max_gain)
    assert choose_exposure(D405, flat(1e7)) == Exposure(limits.min_ms, 1)
    assert np.mean(shoot(flat(0)).depth > 0) < 0.02  # noise alone matches now and then


def test_passing_glints_do_not_make_a_video_flicker():
    rng = np.random.default_rng(0)
    times = []
    for _ in range(12):
        radiance = np.full((720, 1280, 3), 30, np.float32)
        for x, y in rng.integers((1280, 720), size=(rng.integers(10, 40), 2)):
            radiance[y : y + 5, x : x + 5] = rng.uniform(1000, 50000)
        times.append(choose_exposure(FULL, radiance).time_ms)
    assert max(times) / min(times) < 1.01


def test_the_ideal_camera_is_sharp_noiseless_and_exact():
    radiance = flat(20)
    radiance[:, 100:] = 40
    exact = np.random.default_rng(0).uniform(0.05, 3, (HEIGHT, WIDTH)).astype(np.float32)
    exact[0] = 0
    result = ideal_capture(D405, radiance, exact)
    assert len(np.unique(result.colour)) == 2
    assert result.exposure_ms == shoot(radiance).exposure_ms
    assert result.depth.dtype == np.float32
    assert abs(result.depth - exact).max() < 0.0000503
    assert abs(result.depth * 1e4 - np.rint(result.depth * 1e4)).max() < 0.01
    assert not result.depth[0].any()


def test_bad_input_is_refused():
    with pytest.raises(SimgenError, match="exposure_ms"):
        shoot(flat(30), exposure_ms=0)
    with pytest.raises(ValueError, match="finite"):
        shoot(flat(np.nan))
    with pytest.raises(ValueError, match="float32"):
        shoot(flat(30)[1:])
    with pytest.raises(ValueError, match="2 eyes"):
        capture(D405, [flat(30)], np.random.default_rng(0), 1)


def test_grain_is_like_a_real_frame(shared_data):
    def grain(rgb):
        luma = rgb @ (0.299, 0.587, 0.114)
        return (luma - cv2.GaussianBlur(luma, (0, 0), 2))[4:-4, 4:-4].std()

    real = np.load(shared_data / "real/d405/color_raw_20251010_231202.npy")[..., ::-1]
    for x, y in [(440, 140), (850, 120), (1120, 400), (880, 260), (980, 620)]:  # plain plastic
        patch = real[y : y + 48, x : x + 48]
        level = bt709_to_linear(patch).mean((0, 1))
        light = level * D405.imager.full_well / D405.imager.sensitivity / 32
        ours = shoot(flat(light), EVEN, exposure_ms=32).colour
        assert grain(ours) == pytest.approx(grain(patch), rel=0.3)
