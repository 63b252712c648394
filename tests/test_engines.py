"""Both engines against answers that are known, and against each other."""

from contextlib import closing
from dataclasses import replace

import drjit as dr
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenes import ROOM, TABLE, box, cylinder, from_above, place, scene_of
from simgen.assets.catalogue import find_objects
from simgen.errors import SimgenError
from simgen.geometry import Intrinsics, look_at, rigid
from simgen.render.blender.engine import BlenderEngine
from simgen.render.blender.process import BlenderProcess
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.render.probe import direction, irradiance, room_probe
from simgen.scene import materials
from simgen.scene.materials import FINISHES, METALS, Metal
from simgen.sensors.camera import ideal_capture
from simgen.sensors.profile import load_profile

WHITE = np.full((64, 128, 3), 100, np.float32)
SMALL = Intrinsics(96, 72, 300, 300, 47.5, 35.5)


@pytest.fixture(scope="module", params=[FastEngine, BlenderEngine])
def engine(request):
    with closing(request.param()) as engine:
        yield engine


def render(engine, scene, probe, camera, pose, seed=0):
    engine.load(scene, probe, seed)
    return engine.render(camera, [pose], seed)[0]


def lamp(towards, angle):
    """A dark room with one round lamp of this angular radius."""
    v, u = (np.mgrid[:128, :256] + 0.5) / np.reshape([128, 256], (2, 1, 1))
    lit = direction(u, v) @ towards / np.linalg.norm(towards) > np.cos(angle)
    return np.repeat(np.where(lit, 1000, 0.01)[..., None], 3, axis=2).astype(np.float32)


@pytest.mark.parametrize(
    "camera",
    [
        Intrinsics(160, 120, 572.4, 573.6, 15.3, 22.0),
        Intrinsics(91, 141, 572.4, 686.9, -20.6, 30.2),
    ],
)
def test_colour_lines_up_with_the_pinhole_to_a_tenth_of_a_pixel(engine, camera):
    disc = place(cylinder(0.01, 1e-5), (0.05, -0.03, 1e-5), finish="polished")
    scene = scene_of(disc, table=replace(TABLE, albedo=0.001))
    green = render(engine, scene, WHITE, camera, from_above(0.4))[..., 1]
    coverage = np.clip((green - 1) / 70, 0, 1)
    rows, columns = np.indices(green.shape)
    centre = np.average(columns, weights=coverage), np.average(rows, weights=coverage)
    expected = camera.cx + camera.fx * 50 / 400, camera.cy + camera.fy * 30 / 400
    assert centre == pytest.approx(expected, abs=0.1)


def test_the_empty_table_has_the_radiance_of_its_albedo(engine):
    scene = scene_of(place(box(0.01, 0.01, 0.01), (0.6, 0, 0.005)))
    image = render(engine, scene, WHITE, SMALL, from_above(1.0))
    assert image.mean(axis=(0, 1)) == pytest.approx(100 * TABLE.colour, rel=0.02)
    assert 0.01 < image.std() / image.mean() < 0.1


def test_a_polished_face_has_its_metal_s_colour(engine):
    plate = place(box(0.2, 0.2, 0.002), (0, 0, 0.001), metal="brass", finish="polished")
    colour = render(engine, scene_of(plate), WHITE, SMALL, from_above(0.4)).mean(axis=(0, 1))
    kept = colour / (100 * METALS["brass"].reflectance(1.0))
    assert kept == pytest.approx([kept[1]] * 3, abs=0.005)
    assert 0.9 < kept[1] < 1  # marks and smudges take a little


def polished_groove(engine, metal, finish="polished"):
    plate, turn = box(0.1, 0.2, 0.001), Rotation.from_euler
    poses = [((0.035 * s, 0, 0.04), turn("y", -s * np.pi / 4).as_matrix()) for s in (-1, 1)]
    walls = [place(plate, *pose, metal=metal, finish=finish) for pose in poses]
    return render(engine, scene_of(*walls), WHITE, SMALL, from_above(0.25))


def test_a_groove_is_lit_by_its_second_reflection(engine):
    assert polished_groove(engine, "aluminium").mean() == pytest.approx(100 * 0.91**2, rel=0.15)


def test_a_white_groove_is_as_bright_as_the_background(engine, monkeypatch):
    # Tool marks and grain darken a surface on purpose, so a white one has none.
    added = {
        "METALS": Metal("reflects all light", 2700, (1 + 1000j,) * 4),
        "FINISHES": replace(FINISHES["polished"], marks=0.0, grain=0.0),
    }
    for table, entry in added.items():
        monkeypatch.setitem(getattr(materials, table), "white", entry)
        if isinstance(engine, BlenderEngine):
            engine._blender.call(f"{materials.__name__}:{table}.update", {"white": entry})
    image = polished_groove(engine, "white", "white")
    assert image.mean() == pytest.approx(WHITE.mean(), rel=0.1)


def test_a_shadow_falls_away_from_the_lamp(engine):
    scene = scene_of(place(cylinder(0.005, 0.04), (0, 0, 0.02), metal="black_oxide"))
    image = render(engine, scene, lamp((1, 2, 3), 0.1), SMALL, from_above(0.3))[..., 1]
    # The post's middle throws its shadow 20/3 × (1, 2) mm away; a pixel is a millimetre.
    assert image[35 + 13, 47 - 7] < 0.1 * image[35 - 13, 47 + 7]


def test_turning_marks_draw_a_radial_highlight_and_blasting_does_not(engine):
    def towards_over_beside(finish):
        disc = place(cylinder(0.03, 0.002), (0, 0, 0.001), finish=finish)
        image = render(engine, scene_of(disc), lamp((0.5, 0, 1), 0.1), SMALL, from_above(0.3))
        return image[33:39, 22:74].mean() / image[10:62, 45:51].mean()

    assert towards_over_beside("turned") > 3
    assert towards_over_beside("blasted") == pytest.approx(1, abs=0.15)


@pytest.fixture(scope="module")
def workshop():
    """Real parts in a real room, with a view that also reaches past the table."""
    names = ["hollow_cube", "pinion", "pipe_elbow", "coupling_flange", "hex_bolt"]
    parts = []
    for i, source in enumerate(find_objects(names)):
        model, angle = source.load(), 2 * np.pi * i / len(names)
        position = (0.055 * np.cos(angle), 0.055 * np.sin(angle), -model.hull[:, 2].min())
        parts.append(place(model, position, metal=model.metal, finish=model.finish))
    camera = Intrinsics(200, 150, 260, 260, 99.5, 74.5)
    return scene_of(*parts), room_probe(ROOM), camera, look_at((0.05, -0.2, 0.18), (0, 0, 0.01))


def test_the_probe_gives_the_table_its_illuminance(workshop):
    probe = workshop[1]
    v, u = (np.indices(probe.shape[:2]) + 0.5) / np.reshape(probe.shape[:2], (2, 1, 1))
    cosines = np.maximum(direction(u, v)[..., 2], 0) * np.sin(np.pi * v)
    assert 2 * np.pi**2 * (probe[..., 1] * cosines).mean() == pytest.approx(500, rel=0.002)
    assert irradiance(WHITE) == pytest.approx([100 * np.pi] * 3)
    assert probe.max() > 20 * np.median(probe)  # there are windows


def block_from(pose):
    """Four frames of an orbit, as far apart as those that share their paths may be."""
    turns = Rotation.from_rotvec(np.outer(np.radians([0, 2.6, 5.2, 7.8]), [0, 0, 1]))
    return [rigid(turn) @ pose for turn in turns.as_matrix()]


def test_the_fast_engine_meets_the_quality_floor_alone_and_in_a_block(workshop):
    scene, _, camera, pose = workshop
    images = []
    for seed, engine in enumerate([BlenderEngine(320), BlenderEngine(16), FastEngine()]):
        with closing(engine):
            images.append(render(engine, *workshop, seed))
    images.append(engine.render(camera, block_from(pose), 3, together=True)[0])
    labels = Labeller(scene).label(camera, pose)
    profile = load_profile("d405").model_copy(update={"intrinsics": camera})
    truth, cycles, *fasts = (
        ideal_capture(profile, image, labels.depth, 14).colour.astype(float) for image in images
    )
    metal = labels.instances > 0
    for fast, radiance in zip(fasts, images[2:], strict=True):
        assert np.mean((fast - truth)[metal] ** 2) <= np.mean((cycles - truth)[metal] ** 2)
        assert radiance[metal].mean() == pytest.approx(images[0][metal].mean(), rel=0.03)
        assert np.sqrt(np.mean((fast - truth)[~metal] ** 2)) < 255 / 100  # 40 dB


def test_the_engines_show_the_same_room_past_the_table(workshop):
    scene, probe, camera, _ = workshop
    pose = look_at((0.7, 0.3, 0.3), (1.6, 0.9, -0.1))
    with closing(BlenderEngine()) as blender:
        cycles, fast = (render(e, scene, probe, camera, pose) for e in (blender, FastEngine()))
    assert (Labeller(scene).label(camera, pose).depth > 1).mean() > 0.5
    assert np.abs(fast - cycles).mean() < 0.04 * cycles.mean()


def test_the_same_seed_gives_the_same_light_and_another_does_not(engine, workshop):
    first, again, other = (render(engine, *workshop, seed) for seed in (5, 5, 6))
    assert first.tobytes() == again.tobytes() != other.tobytes()


def test_a_new_scene_and_camera_compile_nothing(workshop):
    def kernels(scene, probe, camera, pose, samples):
        with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
            render(engine := FastEngine(samples), scene, probe, camera, pose, seed=samples)
            engine.render(camera, block_from(pose), samples, together=True)
            Labeller(scene).label(camera, pose)
        return {kernel["hash"] for kernel in dr.kernel_history([dr.KernelType.JIT])}

    known = kernels(*workshop, samples=16)
    other = scene_of(
        place(box(0.02, 0.03, 0.01), (0, 0, 0.005)), place(cylinder(0.01, 1), (1, 0, 0))
    )
    assert len(known) > 3
    assert kernels(other, WHITE, SMALL, from_above(0.3), samples=5) <= known


def test_a_fault_in_blender_is_reported_with_its_output():
    with BlenderProcess() as blender, pytest.raises(SimgenError, match="math domain error"):
        blender.call("math:sqrt", -1)
