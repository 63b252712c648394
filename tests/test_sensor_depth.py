"""The D405's depth, on flat surfaces whose images and depth are known in closed form."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import pytest

from simgen.geometry import Intrinsics
from simgen.sensors.camera import capture
from simgen.sensors.profile import load_profile

D405 = load_profile("d405")
TABLE = 30.0  # cd/m²
GOOD = 0.075  # contrast of a good texture


def changed(profile, section, **values):
    return profile.model_copy(update={section: getattr(profile, section).model_copy(update=values)})


def cropped(width, height, f=D405.intrinsics.fx):
    """The middle of the D405's image: its optics, at less cost."""
    k = Intrinsics(width, height, f, f, (width - 1) / 2, (height - 1) / 2)
    return D405.model_copy(update={"intrinsics": k})


CROP = cropped(480, 240)
INSIDE = np.s_[10:-10, 135:-10]


@cache
def grain(seed):
    noise = np.random.default_rng(seed).standard_normal((1024, 1024), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 3)
    return smooth / smooth.std()


@dataclass
class Plane:
    """z = depth + slope · (x, y), between the bounds, with grains that look about a pixel wide."""

    depth: float
    slope: tuple = (0, 0)
    bounds: tuple = (-9, 9, -9, 9)
    contrast: float = GOOD
    luminance: float = TABLE
    mirrors: "Plane | None" = None  # the virtual image that is seen in place of the surface
    seed: int = 0
    f: float = D405.intrinsics.fx

    def hit(self, eye_x, u, v):
        z = (self.depth + self.slope[0] * eye_x) / (1 - self.slope[0] * u - self.slope[1] * v)
        return eye_x + u * z, v * z, z

    def light(self, eye_x, u, v):
        if self.mirrors:
            return self.mirrors.light(eye_x, u, v)
        x, y, _ = self.hit(eye_x, u, v)
        at = [np.float32(a * 3 * self.f / self.depth % 1023) for a in (x, y)]
        texture = cv2.remap(grain(self.seed), *at, cv2.INTER_LINEAR)
        return self.luminance * (1 + self.contrast * texture)


def trace(planes, eye_x, u, v):
    light, depth = np.zeros(u.shape, np.float32), np.full(u.shape, np.inf)
    for plane in planes:
        x, y, z = plane.hit(eye_x, u, v)
        x0, x1, y0, y1 = plane.bounds
        seen = (x0 <= x) & (x < x1) & (y0 <= y) & (y < y1) & (z > 0) & (z < depth)
        light[seen], depth[seen] = plane.light(eye_x, u, v)[seen], z[seen]
    return light, depth


def render(profile, planes):
    """Each eye's radiance, from 2×2 rays a pixel, and the left eye's exact depth."""
    k = profile.intrinsics

    def rays(n):
        x, y = ((np.arange(n * size) + 0.5) / n - 0.5 for size in (k.width, k.height))
        return np.meshgrid((x - k.cx) / k.fx, (y - k.cy) / k.fy)

    eyes = []
    for T_camera_eye in profile.eyes:
        light = trace(planes, T_camera_eye[0, 3], *rays(2))[0]
        grey = light.reshape(k.height, 2, k.width, 2).mean((1, 3))
        eyes.append(np.repeat(grey[..., None], 3, 2))
    return eyes, trace(planes, 0, *rays(1))[1]


def sense(profile, *planes, seed=0):
    eyes, exact = render(profile, planes)
    return capture(profile, eyes, np.random.default_rng(seed), unit_seed=1).depth, exact


def disparity(profile, depth):
    return profile.intrinsics.fx * profile.stereo.baseline / depth


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def filled(depth):
    return np.mean(depth > 0)


def wall_error(distance, **texture):
    depth, exact = sense(CROP, Plane(distance, **texture))
    assert filled(depth[INSIDE]) > 0.995
    return (depth - exact)[INSIDE][depth[INSIDE] > 0]


@pytest.mark.parametrize(("distance", "published_mm"), [(0.2, 0.27), (0.3, 0.62), (0.5, 1.71)])
def test_noise_on_a_textured_wall_is_the_published_008_px(distance, published_mm):
    assert 1000 * rms(wall_error(distance)) == pytest.approx(published_mm, rel=0.3)


@pytest.mark.parametrize(("distance", "limit_mm"), [(0.2, 2.8), (0.5, 10)])
def test_error_is_within_the_datasheet(distance, limit_mm):
    error_mm = 1000 * wall_error(distance)
    assert np.percentile(abs(error_mm), 99.9) < limit_mm
    assert abs(error_mm.mean()) < limit_mm / 20


def test_twice_the_distance_has_four_times_the_noise():
    assert rms(wall_error(0.7)) / rms(wall_error(0.35)) == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("contrast", [GOOD, 0.3])
@pytest.mark.parametrize("slope", [(0, 0.3), (0.3, 0.2), (1, 0), (-1, 0), (0, 1)])
def test_slanted_walls_show_no_pull_to_whole_pixels(slope, contrast):
    depth, exact = (a[INSIDE] for a in sense(CROP, Plane(0.3, slope, contrast=contrast)))
    assert filled(depth) > 0.995
    true = disparity(CROP, exact[depth > 0])
    error = disparity(CROP, depth[depth > 0]) - true
    eighth = (true % 1 * 8).astype(int)
    assert abs(np.bincount(eighth, error) / np.bincount(eighth)).max() < 0.025
    assert rms(error) < 0.12


def test_depth_is_in_whole_units_and_steps_of_a_32nd_pixel():
    depth, _ = sense(CROP, Plane(0.6, (0, 0.5)))
    assert depth.dtype == np.float32
    values = np.unique(depth[depth > 0]).astype(float)
    assert abs(values * 1e4 - np.rint(values * 1e4)).max() < 0.01
    steps = 32 * disparity(CROP, values)
    assert abs(steps - np.rint(steps)).max() < 0.1
    assert np.median(np.diff(steps)) == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize("true", [2.3, 15.5, 31.2, 32.7, 63.4, 64.4, 95.6, 125.4])
def test_the_whole_search_range_is_found(true):
    # At the nearest distance, a step of 0.1 mm would be 0.13 px.
    profile = cropped(320, 64).model_copy(update={"depth_unit": 1e-5 if true > 30 else 1e-4})
    profile = changed(profile, "stereo", published_nearest=())
    depth, _ = sense(profile, Plane(disparity(profile, true), contrast=0.2))
    assert np.median(disparity(profile, depth[INSIDE])) == pytest.approx(true, abs=0.05)


@pytest.mark.parametrize(
    ("size", "published"),
    [
        ((1280, 720), 0.1),
        ((848, 480), 0.07),
        ((640, 360), 0.055),
        ((480, 270), 0.045),
        ((424, 240), 0.04),
    ],
)
def test_walls_vanish_at_the_nearest_distance(size, published):
    mode = D405.at_resolution(*size)
    f = mode.intrinsics.fx
    profile = cropped(320, 96, f)
    assert mode.min_distance == pytest.approx(published, rel=0.01)
    assert filled(sense(profile, Plane(1.02 * published, f=f))[0][INSIDE]) > 0.98
    assert filled(sense(profile, Plane(0.97 * published, f=f))[0]) < 0.02
    assert filled(sense(profile, Plane(0.7 * published, f=f))[0]) < 0.02


def test_a_shorter_search_ends_farther_away():
    profile = changed(cropped(320, 96), "stereo", disparities=64)
    assert filled(sense(profile, Plane(1.03 * profile.min_distance))[0][INSIDE]) > 0.98
    assert filled(sense(profile, Plane(0.95 * profile.min_distance))[0]) < 0.02


def test_depth_goes_past_the_rated_range_until_sixteen_bits_run_out():
    assert np.median(sense(CROP, Plane(2))[0]) == pytest.approx(2, rel=0.01)
    assert filled(sense(CROP, Plane(9, contrast=0.2))[0]) == 0


def test_blank_dim_and_saturated_surfaces_give_holes():
    half = (0, 9, -9, 9)
    textured, other = np.s_[10:-10, 50:220], np.s_[:, 260:]
    for surface in {"contrast": 0}, {"luminance": 0.2}, {"luminance": 3000}:
        eyes, _ = render(CROP, [Plane(0.3), Plane(0.299, bounds=half, **surface)])
        depth = capture(CROP, eyes, np.random.default_rng(0), 1, exposure_ms=17).depth
        assert filled(depth[textured]) > 0.995
        assert filled(depth[other]) < 0.03, surface


def test_gain_does_not_make_up_for_dim_light():
    assert rms(wall_error(0.3, luminance=TABLE / 6)) > 1.5 * rms(wall_error(0.3))
    assert filled(sense(CROP, Plane(0.3, luminance=TABLE / 200))[0]) < 0.2


def test_texture_along_the_baseline_gives_holes():
    stripes = np.random.default_rng(0).uniform(15, 45, (240, 1, 1))
    eye = np.broadcast_to(stripes, (240, 480, 3)).astype(np.float32, order="C")
    assert filled(capture(CROP, [eye, eye], np.random.default_rng(0), 1).depth) < 0.03


def test_a_mirror_reads_as_its_reflection_and_has_more_holes_than_paint():
    bounds = (-0.04, 0.04, -0.04, 0.04)
    mirror, exact = sense(CROP, Plane(0.4), Plane(0.35, bounds=bounds, mirrors=Plane(0.9, seed=1)))
    paint, _ = sense(CROP, Plane(0.4), Plane(0.35, bounds=bounds, seed=1))
    plate = exact < 0.36
    assert np.median(paint[plate]) == pytest.approx(0.35, abs=0.001)
    assert np.median(mirror[plate & (mirror > 0)]) == pytest.approx(0.9, abs=0.01)
    assert filled(mirror[plate]) < filled(paint[plate]) - 0.05


def test_edges_line_up_and_the_shadow_lies_on_one_side():
    profile = changed(cropped(480, 240, f=600), "stereo", baseline=0.05)
    depth, exact = sense(profile, Plane(0.4), Plane(0.3, bounds=(0, 0.06, -0.04, 0.04), seed=1))
    rows, columns = np.nonzero(exact < 0.35)
    left, right, top, bottom = columns.min(), columns.max(), rows.min(), rows.max()
    near = abs(depth - 0.3) < 0.01
    across, down = near[top + 10 : bottom - 10], near[:, left + 10 : right - 10]
    assert abs(np.median(479 - across[:, ::-1].argmax(1)) - right) <= 2
    assert abs(np.median(down.argmax(0)) - top) <= 2
    assert abs(np.median(239 - down[::-1].argmax(0)) - bottom) <= 2
    holes = depth[top + 10 : bottom - 10] == 0
    assert np.median(holes[:, left - 50 : left + 20].sum(1)) == pytest.approx(25, abs=3)
    assert np.median(holes[:, right - 20 : right + 50].sum(1)) <= 2


@pytest.mark.parametrize("distance", [0.12, 0.3, 0.7])
def test_the_blind_band_is_as_wide_as_the_disparity(distance):
    depth, _ = sense(CROP, Plane(distance))
    blind = int(disparity(CROP, distance))
    assert filled(depth[:, :blind]) < 0.005
    assert filled(depth[10:-10, blind + 6 : blind + 16]) > 0.99


def test_a_part_of_20_mm_keeps_its_height_and_spreads_under_4_px_a_side():
    part = Plane(0.48, bounds=(0, 0.02, 0, 0.02), luminance=2 * TABLE, seed=1)
    depth, exact = sense(CROP, Plane(0.5), part)
    assert np.median(depth[exact < 0.49]) == pytest.approx(0.48, abs=0.005)
    raised = (depth > 0) & (depth < 0.49)
    assert 0 <= (np.sqrt(raised.sum()) - np.sqrt((exact < 0.49).sum())) / 2 < 4


def test_a_cable_is_fattened_as_by_the_real_camera():
    """In a real frame, a black cable 7 px wide above a marble table is 11 to 12 px in depth."""
    cable = Plane(0.27, bounds=(0, 0.003, -1, 1), luminance=13, contrast=0)
    depth, exact = sense(CROP, Plane(0.46, contrast=0.1), cable)
    assert (exact < 0.35).sum(1).mean() == 7
    assert ((depth > 0) & (depth < 0.35)).sum(1).mean() == pytest.approx(11.5, abs=1.5)


@pytest.mark.parametrize("size", [(640, 360), (160, 90), (33, 17), (16, 16)])
def test_smaller_images_give_depth(size):
    profile = D405.at_resolution(*size)
    shift = 3
    grey = np.random.default_rng(0).uniform(10, 50, (size[1], size[0] + shift)).astype(np.float32)
    eyes = [np.dstack([grey[:, start : start + size[0]]] * 3) for start in (0, shift)]
    result = capture(profile, eyes, np.random.default_rng(0), 1)
    assert result.colour.shape == (size[1], size[0], 3)
    assert disparity(profile, np.median(result.depth)) == pytest.approx(shift, abs=0.12)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("imager", "blur_px", 0.3),
        ("imager", "vignetting", 0.5),
        ("imager", "sensitivity", 1.0),
        ("imager", "channel_response", (0.9, 1, 0.9)),
        ("imager", "full_well", 5000),
        ("imager", "read_noise", 20),
        ("imager", "gain_pattern", 0.02),
        ("imager", "dark_pattern", 10),
        ("imager", "bits", 8),
        ("stereo", "subpixel_steps", 8),
        ("stereo", "step_penalty", 1),
        ("stereo", "jump_penalty", 80),
        ("stereo", "uniqueness", 60),
        ("stereo", "left_right_px", 0),
        ("stereo", "min_correlation", 0.6),
        ("stereo", "window_px", (9, 9)),
        ("stereo", "min_region_px", 20000),
    ],
)
def test_every_setting_changes_the_depth(section, key, value):
    profile = cropped(160, 64)
    eyes, _ = render(profile, [Plane(0.4, contrast=0.03)])
    before, after = (
        capture(p, eyes, np.random.default_rng(0), 1).depth
        for p in (profile, changed(profile, section, **{key: value}))
    )
    assert np.mean(before != after) > 0.01


def test_threads_give_the_same_bytes():
    eyes, _ = render(CROP, [Plane(0.4, (0.2, 0.5))])

    def frame(seed):
        result = capture(CROP, eyes, np.random.default_rng(seed), 1)
        return result.colour.tobytes() + result.depth.tobytes()

    alone = [frame(seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(frame, range(8))) == alone
    assert len(set(alone)) == 8


def test_noise_at_15_cm_lies_between_the_two_published_figures():
    """Intel's 0.08 px is 0.15 mm. A user found 0.51 mm on wood, in depth stored to 1 mm."""
    profile = CROP.model_copy(update={"depth_unit": 0.001})
    depth, exact = (a[INSIDE] for a in sense(profile, Plane(0.15, (0, 0.3))))
    assert 0.15 < 1000 * rms((depth - exact)[depth > 0]) < 0.51
