import os
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet
import pytest
import trimesh
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from simgen.assets.catalogue import find_objects
from simgen.assets.load import load_model, model_from_mesh
from simgen.errors import SimgenError
from simgen.geometry import rigid, transform
from simgen.scene.body import make_body
from simgen.scene.drop import drop
from simgen.scene.materials import METALS
from simgen.scene.physics import open_world

measure = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "settling.py"))["measure"]


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIMGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def parts():
    return [source.load() for source in find_objects(["parts"])]


def dropped(models, seed, crowded=False, work_radius=0.25):
    densities = [METALS[model.metal or "steel"].density for model in models]
    rng = np.random.default_rng(seed)
    return drop(models, densities, rng, crowded=crowded, work_radius=work_radius)


def box(*size):
    return model_from_mesh("box", trimesh.creation.box(size))


def lowest(model, T):
    return transform(T, model.vertices)[:, 2].min()


@pytest.mark.parametrize(
    ("height", "gap_mm", "overlap_mm"), [(0.01502, 0.025, 0), (0.0153, 0.5, 0), (0.0147, 0, 0.5)]
)
def test_the_measure_sees_floating_and_sinking(height, gap_mm, overlap_mm):
    poses = [rigid(translation=(0, 0, z)) for z in (0.005, height)]
    found = measure([box(0.02, 0.02, 0.01)] * 2, poses)
    assert (found.gap_mm, found.overlap_mm) == pytest.approx((gap_mm, overlap_mm), abs=0.011)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_clutter_is_whole_dense_and_exact(parts, seed):
    poses = dropped(parts, seed, crowded=True)
    found = measure(parts, poses)
    assert len(poses) == 45
    assert found.gap_mm <= 0.2 and found.overlap_mm == 0
    assert found.radius_mm <= 250 and found.height_mm < 140
    assert found.touching >= 15 and found.resting >= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_heap_stays_put_when_every_part_is_free_to_move(seed):
    sizes = np.random.default_rng(seed).uniform((0.02, 0.015, 0.004), (0.07, 0.03, 0.015), (16, 3))
    models = [box(*size) for size in sizes]
    poses = dropped(models, seed, crowded=True)
    assert measure(models, poses).resting >= 3
    scale, client = 50, {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    pybullet.setGravity(0, 0, -9.81 * scale, **client)
    pybullet.setPhysicsEngineParameter(fixedTimeStep=2e-4, numSolverIterations=100, **client)
    pybullet.createMultiBody(
        0, pybullet.createCollisionShape(pybullet.GEOM_PLANE, **client), **client
    )
    for size, T in zip(sizes, poses, strict=True):
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=size * scale / 2, **client
        )
        pose = T[:3, 3] * scale, Rotation.from_matrix(T[:3, :3]).as_quat()
        pybullet.createMultiBody(7850 * size.prod(), shape, -1, *pose, **client)
    for handle in range(len(sizes) + 1):
        pybullet.changeDynamics(handle, -1, lateralFriction=0.6**0.5, **client)
    for _ in range(1000):  # time enough to fall 200 mm
        pybullet.stepSimulation(**client)
    ends = [pybullet.getBasePositionAndOrientation(i + 1, **client)[0] for i in range(len(sizes))]
    pybullet.disconnect(**client)
    assert np.abs(np.divide(ends, scale) - [T[:3, 3] for T in poses]).max() < 2e-4


def test_each_part_alone_lies_at_the_centre_with_its_weight_over_its_feet(parts):
    for seed, model in enumerate(parts):
        (T,) = dropped([model], seed)
        mesh = trimesh.Trimesh(model.vertices, model.faces).apply_transform(T)
        feet = mesh.vertices[mesh.vertices[:, 2] < 1e-4, :2]
        assert 0 <= mesh.bounds[0, 2] < 5e-5
        assert Delaunay(feet).find_simplex(mesh.center_mass[:2]) >= 0, model.name
        assert np.hypot(*mesh.vertices[:, :2].T).max() < 0.58 * model.diameter  # Jung's theorem


@pytest.mark.parametrize("seed", range(4))
def test_a_group_lies_close_but_apart(parts, seed):
    group = parts[seed::9]
    found = measure(group, dropped(group, seed))
    assert found.gap_mm <= 0.2 and found.overlap_mm == 0 and found.off_table == 0
    assert found.touching <= 2 and found.radius_mm < 150


def test_a_block_lands_on_any_face_but_mostly_on_its_largest():
    block = box(0.04, 0.03, 0.02)
    upright = [np.abs(dropped([block], seed)[0][2, :3]).argmax() for seed in range(40)]
    counts = np.bincount(upright)
    assert counts.min() > 0 and counts.argmax() == 2


def test_an_origin_outside_the_part_does_not_shift_it():
    (centred,) = (source.load() for source in find_objects(["gusset_bracket"]))
    bracket = replace(centred, vertices=centred.vertices + np.array([0.13, 0.05, -0.02]))
    for seed in range(5):
        (T,) = dropped([bracket], seed)
        points = transform(T, bracket.vertices)
        assert 0 <= points[:, 2].min() < 2e-4
        assert np.hypot(*points[:, :2].T).max() < 0.58 * bracket.diameter


def test_a_thin_washer_lies_flat_on_the_table():
    washer = model_from_mesh("washer", trimesh.creation.annulus(0.005, 0.01, 0.001))
    for seed in range(50):
        (T,) = dropped([washer], seed)
        assert 0 <= lowest(washer, T) < 2e-4
        assert abs(T[2, 2]) > np.cos(np.radians(1))


def test_a_small_table_is_refused_at_once(parts):
    with pytest.raises(SimgenError, match=r"45 parts do not fit within 0\.1 m.*radius of about"):
        dropped(parts, 0, crowded=True, work_radius=0.1)
    with pytest.raises(SimgenError, match=r"is 0\.132 m across"):
        dropped(parts, 0, crowded=True, work_radius=0.06)


def test_tries_are_bounded_and_leave_no_client():
    with pytest.raises(SimgenError, match="last of 3 starts, box found no place in 30 tries"):
        dropped([box(0.06, 0.06, 0.005)] * 2, 0, crowded=True, work_radius=0.044)
    assert not any(pybullet.isConnected(client) for client in range(4))


def test_a_ball_falls_through_a_ring():
    ring = make_body(model_from_mesh("ring", trimesh.creation.annulus(0.02, 0.03, 0.01)), 7850)
    ball = make_body(model_from_mesh("ball", trimesh.creation.icosphere(2, 0.005)), 7850)
    with open_world() as world:
        world.fix(ring, rigid(translation=(0, 0, 0.005)) @ np.linalg.inv(ring.T_body_object))
        through, on_top = (
            world.fall(ball, rigid(translation=(x, 0, 0.02)), (0, 0, 0))[2, 3] for x in (0, 0.025)
        )
    assert (through, on_top) == pytest.approx((0.005, 0.015), abs=3e-4)


def test_a_flat_sheet_is_refused():
    sheet = trimesh.Trimesh([(0, 0, 0), (0.02, 0, 0), (0, 0.02, 0)], [(0, 1, 2)])
    with pytest.raises(SimgenError, match="sheet: it is flat"):
        dropped([model_from_mesh("sheet", sheet)], 0)


def test_real_step_files_and_an_open_mesh_settle_together(shared_data):
    folder = shared_data / "cad" / "freecad_library"
    closed = [
        load_model(path)
        for pattern in ("608*.step", "DIN4*", "ISO*.step")
        for path in folder.glob(pattern)
    ]
    whole = box(0.03, 0.02, 0.01)
    holed = replace(whole, faces=whole.faces[1:])
    poses = dropped([*closed, holed] * 2, 0, crowded=True)
    found = measure([*closed, whole] * 2, poses)
    assert found.gap_mm <= 0.2 and found.overlap_mm == 0 and found.touching >= 2


def test_a_new_process_with_a_cold_cache_gives_the_same_bytes_and_one_notice(tmp_path):
    script = """
import numpy as np, trimesh
from simgen.assets.load import model_from_mesh
from simgen.scene.drop import drop
ring = model_from_mesh("ring", trimesh.creation.annulus(0.01, 0.02, 0.005))
def scene(seed):
    poses = drop([ring] * 8, [7850] * 8, np.random.default_rng(seed), crowded=True, work_radius=0.2)
    return np.array(poses).tobytes().hex()
"""
    (tmp_path / "temp").mkdir()
    folders = {"SIMGEN_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "temp")}
    command = [sys.executable, "-c", script + "print(scene(0), end='')"]
    run = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True)
    here = {}
    exec(script, here)
    assert here["scene"](1) != here["scene"](0) == run.stdout
    (notice,) = run.stderr.splitlines()  # nothing from CoACD or pybullet themselves
    assert notice.startswith("Making a collision shape for ring")
    assert not list((tmp_path / "temp").iterdir())
