"""The monochrome imager against the photon transfer curve, and the dot slide."""

import numpy as np
import pytest

from simgen.geometry import Intrinsics
from simgen.render.source import ActiveImage
from simgen.sensors.infrared import MonoImager
from simgen.sensors.speckle import dot_slide

K = Intrinsics(200, 100, 200, 200, 99.5, 49.5)
PLAIN = MonoImager(
    sensitivity=100, ambient_sensitivity=0.1, blur_px=0, vignetting=0, speckle=0,
    full_well=4095, read_noise=20, gain_pattern=0, bits=12,
)  # fmt: skip


def counts(signal, lux=0, seed=0, unit_seed=0, **changes):
    """One count is one electron. The exposure is 10 ms, and the albedo a half."""
    ones = np.ones((K.height, K.width), np.float32)
    image = ActiveImage(signal * ones, np.empty((*ones.shape, 0), np.float32), ones / 2)
    imager = PLAIN.model_copy(update=changes)
    return imager.expose(K, image, lux, 10, np.random.default_rng(seed), unit_seed).astype(float)


def test_the_variance_is_the_charge_and_the_read_noise():
    frame = counts(1, lux=1000)
    assert frame.mean() == pytest.approx(1500, abs=1)
    assert frame.var() == pytest.approx(1500 + 400, rel=0.04)


def test_only_the_lasers_light_has_speckle():
    assert counts(1, lux=1000, speckle=0.1).var() == pytest.approx(1900 + 100**2, rel=0.04)


def test_a_glint_saturates_whatever_its_speckle():
    assert (counts(100, speckle=0.5) == 4095).all()


def test_the_gain_pattern_belongs_to_the_unit():
    first, same, other = (
        counts(3, seed=seed, unit_seed=unit, gain_pattern=0.05).ravel()
        for seed, unit in ((0, 0), (1, 0), (2, 1))
    )
    assert np.corrcoef(first, same)[0, 1] > 0.8
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.03


def test_the_corners_lose_light():
    frame = counts(3, vignetting=0.4)
    assert frame[:2, :2].mean() / frame[45:55, 95:105].mean() == pytest.approx(0.6, abs=0.03)


def test_light_that_is_not_finite_is_refused():
    with pytest.raises(ValueError, match="finite"):
        counts(np.nan)


def test_a_slide_has_its_share_of_lit_cells():
    slide = dot_slide(np.random.default_rng(0), 256, (128, 64), 0.2, 0)
    assert np.mean(slide == 255) == pytest.approx(0.2, abs=0.015)
    assert (slide == slide[::4, ::2].repeat(4, 0).repeat(2, 1)).all()
