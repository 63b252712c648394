"""Textures, pictures on the table and HDR light, in all three tracers, against known answers."""

from contextlib import closing
from dataclasses import replace

import cv2
import drjit as dr
import numpy as np
import pytest

from scenes import ROOM, TABLE, box, cylinder, from_above, place, scene_of
from simgen.assets.model import Texture
from simgen.errors import SimgenError
from simgen.geometry import Intrinsics, look_at, rigid
from simgen.render.active import ActiveLight
from simgen.render.blender.engine import BlenderEngine
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.render.probe import direction, room_probe
from simgen.render.source import ActiveView, Source
from simgen.scene.room import Room
from simgen.scene.table import Picture

WHITE = np.full((16, 32, 3), 100, np.float32)
EYE = Intrinsics(64, 48, 300, 300, 31.5, 23.5)  # from 0.3 m, a pixel is a millimetre
ASIDE = place(box(0.004, 0.004, 0.004), (0.9, 0, 0.002))
QUARTERS = np.array([[[255, 0, 0], [0, 188, 0]], [[0, 0, 0], [255, 255, 255]]], np.uint8)
LINEAR = np.array([[[1, 0, 0], [0, 0.503, 0]], [[0, 0, 0], [1, 1, 1]]])
PRINT = QUARTERS.repeat(150, axis=0).repeat(201, axis=1)


@pytest.fixture(scope="module", params=[FastEngine, BlenderEngine])
def engine(request):
    with closing(request.param(8)) as engine:
        yield engine


def render(engine, scene, pose, probe=WHITE, camera=EYE):
    engine.load(scene, probe, 0)
    return engine.render(camera, [pose], 0)[0]


def active_albedo(scene, nm):
    source = Source(rigid(), nm, np.full((16, 16), 255, np.uint8), (0.5, 0.5))
    return ActiveLight(scene).trace(ActiveView(EYE, rigid(), source), from_above(0.3), 0).albedo


def card(image, x=0.0, side=0.024, repeats=1):
    """A thin square that shows the image upright from above."""
    model = box(side, side, 1e-4)
    uv = repeats * (0.5 + model.vertices[model.faces][..., :2] * (1, -1) / side)
    model = replace(model, texture=Texture(image, uv.astype(np.float32)))
    return place(model, (x, 0, 5e-5), finish="textured")


def quarters(image, x=32, y=24, half=(12, 12), margin=1):
    """(2, 2, ...) the means of the four quarters round a pixel corner, clear of their edges."""
    rows, columns = (
        [slice(start + margin, start + side - margin) for start in (middle - side, middle)]
        for middle, side in ((y, half[1]), (x, half[0]))
    )
    return np.array([[image[r, c].mean(axis=(0, 1)) for c in columns] for r in rows])


def test_each_part_shows_its_own_texture_upright_and_sharp(engine):
    other = card(PRINT[::-1, ::-1][::3, ::3].copy(), x=0.016)
    image = (
        render(
            engine,
            scene_of(card(PRINT, x=-0.016), place(box(0.004, 0.004, 1e-4), (0, 0.03, 0)), other),
            from_above(0.3),
        )
        / 100
    )
    assert quarters(image, x=16) == pytest.approx(LINEAR, rel=0.03, abs=0.01)
    assert quarters(image, x=48) == pytest.approx(LINEAR[::-1, ::-1], rel=0.03, abs=0.01)
    black, white = image[26:34, 15], image[26:34, 16]
    assert 0 <= black.min() <= black.max() < 0.06
    assert white.min() > 0.85


def test_a_texture_repeats_and_shows_only_with_its_finish(engine):
    painted = replace(card(PRINT, x=0.016), finish="painted")
    image = render(engine, scene_of(card(PRINT, x=-0.016, repeats=2), painted), from_above(0.3))
    for x, y in ((10, 18), (22, 30)):
        assert quarters(image / 100, x, y, (6, 6)) == pytest.approx(LINEAR, rel=0.03, abs=0.01)
    assert quarters(image / 100, x=48) == pytest.approx(np.full((2, 2, 3), 0.44), abs=0.04)


@pytest.mark.parametrize("red", ["tint", "cover", "board", "texture"])
def test_a_steel_cube_s_side_reflects_the_red_that_it_stands_on(engine, red):
    paint = np.full((4, 4, 3), (200, 30, 30), np.uint8)
    parts = [place(box(0.02, 0.02, 0.02), (0, 0, 0.01), metal="steel", finish="polished")]
    if red == "texture":
        scene = scene_of(*parts, card(paint, x=0.025, side=0.03))
    else:
        value = (2.89, 0.065, 0.065) if red == "tint" else Picture(paint, 0.2)
        scene = scene_of(*parts, table=replace(TABLE, **{red: value}))
    image = render(engine, scene, look_at((0.2, 0, 0.2), (0.01, 0, 0.01)))
    side = image[21:27, 28:36].mean(axis=(0, 1))
    # Steel keeps 0.52 of a table that has an albedo of 0.58 and is partly shaded by the cube.
    assert 20 < side[0] < 31
    assert side[1:].max() < side[0] / 10


def test_a_cover_repeats_upright_and_keeps_a_faint_grain(engine):
    table = replace(TABLE, cover=Picture(PRINT, 0.0268))  # 20 mm high
    image = render(engine, scene_of(ASIDE, table=table), from_above(0.3, 3 * 0.0268, -0.04)) / 100
    assert quarters(image, half=(13, 10)) == pytest.approx(LINEAR, abs=0.03)
    assert quarters(image, 45, 34, (13, 10), margin=2) == pytest.approx(
        LINEAR[::-1, ::-1], abs=0.03
    )
    assert 0.003 < image[26:32, 34:43, 1].std() < 0.04


@pytest.mark.parametrize("height", [0.03, 0.9])
def test_a_board_lies_where_it_should_to_a_fraction_of_a_texel(engine, height):
    texel, paper = 0.0003, np.zeros((1001, 2001, 3), np.uint8)
    side = round(height * 250)
    paper[200 : 200 + side, 1500 : 1500 + side] = 255
    x, y = (1500 + side / 2 - 1000.5) * texel, (500.5 - 200 - side / 2) * texel
    table = replace(TABLE, board=Picture(paper, 2001 * texel))
    pixel = height / 300
    pose = from_above(height, x - 1.3 * pixel, y + 0.6 * pixel)
    green = render(engine, scene_of(ASIDE, table=table), pose)[..., 1]
    # Clipped below white, so that the paper's grain has no weight.
    weights = np.clip(green / 100 - 0.01, 0, 0.9)
    rows, columns = np.indices(green.shape)
    centre = np.average(columns, weights=weights), np.average(rows, weights=weights)
    assert centre == pytest.approx((31.5 + 1.3, 23.5 + 0.6), abs=0.06)


def test_a_board_ends_at_its_edges_and_fine_print_does_not_alias(engine):
    stripes = np.zeros((400, 600, 3), np.uint8)
    stripes[:, np.arange(600) % 14 < 7] = 255  # a little over two pairs to a pixel
    table = replace(TABLE, board=Picture(stripes, 0.02))
    green = render(engine, scene_of(ASIDE, table=table), from_above(0.3))[..., 1] / 100
    assert green[19:29, 23:41].mean() == pytest.approx(0.48, abs=0.07)
    assert green[19:29, 23:41].mean(axis=0).std() < 0.1  # one texel a pixel would give 0.5
    for beyond in (green[:16], green[32:], green[:, :21], green[:, 43:]):
        assert beyond.mean() == pytest.approx(TABLE.albedo, abs=0.02)


def test_both_engines_shift_the_belt_alike_for_another_seed(engine):
    def belt(seed):
        return scene_of(ASIDE, table=replace(TABLE, seed=seed))

    image = render(engine, belt(2**40 + 7), from_above(0.3))[..., 1]
    same, other = (active_albedo(belt(seed), 850) for seed in (2**40 + 7, 0))
    assert np.corrcoef(image.ravel(), same.ravel())[0, 1] > 0.6
    assert np.corrcoef(image.ravel(), other.ravel())[0, 1] < 0.3


@pytest.mark.parametrize("on", ["part", "cover", "board"])
def test_a_projector_sees_the_colour_s_own_band_or_in_infrared_the_brightest(on):
    square = Picture(QUARTERS.repeat(100, axis=0).repeat(100, axis=1), 0.024)
    if on == "part":
        scene = scene_of(card(square.image))
    else:
        scene = scene_of(ASIDE, table=replace(TABLE, **{on: square}))
    for nm, expected in ((450, LINEAR[..., 2]), (550, LINEAR[..., 1]), (850, LINEAR.max(axis=2))):
        assert quarters(active_albedo(scene, nm)) == pytest.approx(expected, abs=0.03)


def test_a_panorama_s_sun_shows_and_shades_from_where_it_was_turned(engine, tmp_path):
    v, u = (np.mgrid[:128, :256] + 0.5) / np.reshape([128, 256], (2, 1, 1))
    sun = direction(u, v) @ np.array([1, 0, 1]) / 2**0.5 > np.cos(0.05)  # the image's middle column
    cv2.imwrite(str(tmp_path / "sun.hdr"), np.dstack([np.where(sun, 9e4, 1)] * 3).astype("f4"))
    body = tuple(b for b in ROOM.boxes if b.of_table)
    room = Room(body, 500, hdr=tmp_path / "sun.hdr", hdr_turn=np.pi / 2)
    scene = scene_of(place(cylinder(0.003, 0.02), (0, 0, 0.01), metal="black_oxide"), room=room)
    above = render(engine, scene, from_above(0.3), room_probe(room))[..., 1]
    assert above[:15].mean() == pytest.approx(500 / np.pi * TABLE.albedo, rel=0.06)
    assert above[31:39, 31:33].mean() < 0.1 * above[:15].mean()

    skywards = look_at((0.1, 0, 0.1), (0.1, 1, 1.1))
    sky = engine.render(EYE, [skywards], 0)[0][..., 1]
    assert np.argwhere(sky > sky.max() / 2).mean(axis=0) == pytest.approx((23.5, 31.5), abs=1.5)
    assert not Labeller(scene).label(EYE, skywards).depth.any()


def test_textures_and_pictures_compile_nothing():
    def kernels(scene):
        with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
            render(FastEngine(2), scene, from_above(0.3))
            active_albedo(scene, 850)
        return {kernel["hash"] for kernel in dr.kernel_history([dr.KernelType.JIT])}

    known = kernels(scene_of(place(box(0.01, 0.01, 0.01), (0, 0, 0.005))))
    table = replace(TABLE, seed=3, cover=Picture(PRINT, 0.1), board=Picture(QUARTERS, 0.02))
    assert len(known) > 3
    assert kernels(scene_of(card(PRINT), card(QUARTERS, 0.03), table=table)) <= known


def test_asking_cycles_for_a_gpu_gives_one_or_says_that_there_is_none():
    try:
        engine = BlenderEngine(2, gpu=True)
    except SimgenError as error:
        assert "--device cpu" in str(error)
    else:
        with closing(engine):
            image = render(engine, scene_of(ASIDE), from_above(1.0))
        assert image.mean() == pytest.approx(100 * TABLE.albedo, rel=0.05)
