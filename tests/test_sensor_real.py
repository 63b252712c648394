"""Depth against real D405 frames.

A real colour frame, less its noise, is put on a wall at the real frame's distance, or on the
shape that the real camera measured. Matching it should be about as precise as the real camera was
on the same texture, and fail where that did.
"""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from simgen.geometry import Intrinsics
from simgen.sensors.camera import capture
from simgen.sensors.profile import load_profile

D405 = load_profile("d405")
GRAIN = 1.7  # variance of a real frame's plain patches, in grey levels²


def twin(bgr, fb, shift, profile):
    """Disparities of this picture seen `shift` pixels apart, in all or at each pixel."""
    picture = bgr[..., ::-1].astype(np.float32)
    smooth = cv2.GaussianBlur(picture, (0, 0), 2.5)
    energy = cv2.GaussianBlur(((picture - smooth) ** 2).mean(2), (0, 0), 3)[..., None]
    value = (smooth + (picture - smooth) * np.sqrt(1 - GRAIN / np.maximum(energy, GRAIN))) / 255
    linear = np.where(value < 0.081, value / 4.5, ((value + 0.099) / 1.099) ** (1 / 0.45))
    left = linear * np.float32(profile.imager.full_well / profile.imager.sensitivity / 32)
    height, width = left.shape[:2]
    y, x = np.indices((height, width), np.float32)
    seen_at = np.minimum.accumulate((x - shift)[:, ::-1], axis=1)[:, ::-1]  # near hides far
    source = np.float32([np.interp(x[0], row, x[0], right=2 * width) for row in seen_at])
    right = cv2.remap(left, source, y, cv2.INTER_LANCZOS4)
    f = fb / profile.stereo.baseline
    update = {
        "intrinsics": Intrinsics(width, height, f, f, width / 2, height / 2),
        # The picture has been through the real lens already.
        "imager": profile.imager.model_copy(update={"blur_px": 0, "vignetting": 0}),
    }
    rng = np.random.default_rng(0)
    return disparities(
        capture(profile.model_copy(update=update), [left, right], rng, 1, 32).depth, fb
    )


def disparities(depth, fb):
    return fb / np.where(depth > 0, depth, np.nan)


def shape_of(real):
    """Real disparities, smoothed, with each hole filled from its nearest edge."""
    _, nearest = ndimage.distance_transform_edt(np.isnan(real), return_indices=True)
    return cv2.GaussianBlur(ndimage.median_filter(real[tuple(nearest)], 9), (0, 0), 1.5)


def roughness(patch):
    """RMS about a quadric, and the residual's correlation 4 px along and 4 px down."""
    valid = np.isfinite(patch)
    y, x = np.indices(patch.shape) / 100
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], -1)
    residual = patch - terms @ np.linalg.lstsq(terms[valid], patch[valid])[0]
    variance = np.nanmean(residual**2)
    along = np.nanmean(residual[:, 4:] * residual[:, :-4]) / variance
    return np.sqrt(variance), along, np.nanmean(residual[4:] * residual[:-4]) / variance


@pytest.fixture(scope="module")
def frames(shared_data):
    folder = shared_data / "real" / "d405"
    tray = np.load(folder / "color_raw_20251010_231202.npy")
    table = cv2.imread(str(folder / "color_20251010_223706.png"))
    return {
        "tray": (
            disparities(np.load(folder / "depth_raw_20251010_231202.npy") * 1e-4, 11.14),
            twin(tray, 11.14, 34.3, D405),
        ),
        "table": (
            disparities(np.load(folder / "depth_raw_20251010_223706.npy") * 1e-4, 6.87),
            twin(table, 6.87, 15.2, D405.at_resolution(848, 480)),
        ),
    }


@pytest.mark.parametrize(
    ("frame", "x", "y"),
    [
        ("tray", 520, 470),
        ("tray", 110, 130),
        ("table", 200, 100),
        ("table", 230, 190),
        ("table", 420, 30),
    ],
)
def test_noise_is_like_the_real_cameras_on_the_same_texture(frames, frame, x, y):
    real, ours = (roughness(d[y : y + 100, x : x + 100]) for d in frames[frame])
    assert ours[0] == pytest.approx(real[0], rel=0.3)
    assert ours[1:] == pytest.approx(real[1:], abs=0.15)


def test_holes_are_where_the_real_camera_has_them(frames):
    real, ours = (np.isfinite(d) for d in frames["tray"])
    assert ours[real].mean() > 0.85
    assert real[~ours].mean() < 0.15
    for black_bowl in np.s_[200:400, 880:1060], np.s_[520:640, 910:1050]:
        assert max(real[black_bowl].mean(), ours[black_bowl].mean()) < 0.15
    real, ours = (np.isfinite(d) for d in frames["table"])
    assert ours.mean() == pytest.approx(real.mean(), abs=0.03)


@pytest.mark.parametrize(
    ("colour", "stamp", "fb", "size"),
    [
        ("color_raw_20251010_231202.npy", "231202", 11.14, (1280, 720)),
        ("color_raw_20251010_230711.npy", "230711", 6.87, (848, 480)),
        ("color_20251010_223706.png", "223706", 6.87, (848, 480)),
    ],
)
def test_on_the_real_shape_about_as_much_is_filled(shared_data, colour, stamp, fb, size):
    folder = shared_data / "real" / "d405"
    picture = (np.load if colour.endswith("npy") else cv2.imread)(str(folder / colour))
    measured = disparities(np.load(folder / f"depth_raw_20251010_{stamp}.npy") * 1e-4, fb)
    simulated = twin(picture, fb, shape_of(measured), D405.at_resolution(*size))
    real, ours = np.isfinite(measured), np.isfinite(simulated)
    assert ours.mean() == pytest.approx(real.mean(), abs=0.12)
    assert np.mean(real == ours) > 0.75
