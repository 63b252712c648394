from collections import Counter

import numpy as np
import pytest
import trimesh

from simgen.assets.catalogue import entries, find_objects
from simgen.storage import CAD_MODELS


@pytest.fixture(scope="module")
def parts():
    return {source.name: source.load() for source in find_objects(["parts"])}


def in_file_mm(model):
    return (model.vertices - model.T_model_file[:3, 3]) * 1000


def test_the_catalogue_lists_nine_families_of_five_and_every_file():
    assert [entry.number for entry in entries()] == list(range(1, 46))
    assert [entry.file for entry in entries()] == sorted(CAD_MODELS.glob("*.step"))
    assert list(Counter(entry.family for entry in entries()).values()) == [5] * 9


def test_every_metal_and_finish_is_used():
    metals = "steel stainless aluminium brass copper zinc titanium black_oxide"
    finishes = "polished ground turned milled blasted"
    assert {entry.metal for entry in entries()} == set(metals.split())
    assert {entry.finish for entry in entries()} == set(finishes.split())


def test_diameters_match_the_imd_paper(parts):
    mm = np.array([model.diameter for model in parts.values()]) * 1000
    figures = [mm.min(), mm.max(), mm.mean(), mm.std(), mm.std(ddof=1)]
    assert figures == pytest.approx([19.4, 132, 57.1, 26.2, 26.2], abs=1)


def test_the_parts_stay_light(parts):
    assert sum(entry.file.stat().st_size for entry in entries()) < 15e6
    assert sum(len(model.faces) for model in parts.values()) < 400_000


@pytest.mark.parametrize("name", [entry.name for entry in entries()])
def test_a_part_is_one_closed_solid_with_outward_normals(parts, name):
    model = parts[name]
    points, index = np.unique(model.vertices, axis=0, return_inverse=True)
    mesh = trimesh.Trimesh(points, index[model.faces], process=False)
    assert mesh.is_volume and mesh.body_count == 1
    assert np.allclose(mesh.bounds.sum(axis=0), 0, atol=1e-12)
    assert np.allclose(np.linalg.norm(model.normals, axis=1), 1)
    agreement = (model.normals[model.faces] * mesh.face_normals[:, None]).sum(axis=2)
    assert np.average(agreement.min(axis=1), weights=mesh.area_faces) > 0.99


@pytest.mark.parametrize("name", [entry.name for entry in entries() if entry.finish == "turned"])
def test_a_turned_part_is_round_about_its_files_z_axis(parts, name):
    model = parts[name]
    (x, y, _), (nx, ny, nz) = in_file_mm(model).T, model.normals.T
    # The normals of a surface of revolution pass through its axis; threads miss it by a little.
    round_about_z = (abs(x * ny - y * nx) < 0.3) & (abs(nz) < 0.99)
    areas = trimesh.triangles.area(model.vertices[model.faces])
    assert np.average(round_about_z[model.faces].all(axis=1), weights=areas) > 0.15


@pytest.mark.parametrize(
    ("name", "pitch", "root_radius", "heights"),
    [("hex_bolt", 1.75, 10.106 / 2, (-42, -20)), ("hex_nut", 1.5, 10 / 2, (1.5, 6.5))],
)
def test_threads_are_right_handed_helices(parts, name, pitch, root_radius, heights):
    x, y, z = in_file_mm(parts[name]).T
    root = (abs(np.hypot(x, y) - root_radius) < 0.01) & (heights[0] < z) & (z < heights[1])
    phase = 2 * np.pi * z[root] / pitch - np.arctan2(y[root], x[root])
    # A root a quarter of a pitch wide has its edges 45° either side of one helix.
    assert root.sum() > 100
    assert abs(np.exp(1j * phase).mean()) > 0.69


def test_the_spur_gears_flanks_are_involutes(parts):
    (x, y, _), (nx, ny, nz) = in_file_mm(parts["spur_gear"]).T, parts["spur_gear"].normals.T
    lever = abs(x * ny - y * nx)
    flank = (np.hypot(x, y) > 35) & (abs(nz) < 0.01) & (lever > 1)
    # Every normal of an involute touches the base circle: module 2, 36 teeth, 20°.
    assert flank.sum() >= 4 * 36
    assert np.allclose(lever[flank], 36 * np.cos(np.radians(20)), atol=0.1)
