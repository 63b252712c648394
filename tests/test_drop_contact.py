"""Contacts, masses and statics, against answers worked out by hand or by another library."""

from dataclasses import replace

import manifold3d
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from simgen.assets.load import model_from_mesh
from simgen.geometry import invert, rigid, transform
from simgen.scene.body import make_body
from simgen.scene.contact import Contacts, Surface
from simgen.scene.settled import Pile
from simgen.scene.spots import Plan
from simgen.scene.statics import TABLE, Rejected, Support, stands


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))


def box(*size_mm, density=7850):
    mesh = trimesh.creation.box(np.divide(size_mm, 1000))
    return make_body(model_from_mesh("box", mesh), density)


def put(pile, body, position_mm, turn_deg=(0, 0, 0)):
    """Settle a body from this pose of its model, and give the model's final pose."""
    turn = Rotation.from_rotvec(turn_deg, degrees=True).as_matrix()
    T_world_object = rigid(turn, np.divide(position_mm, 1000))
    T_world_body, supports = pile.settle(body, T_world_object @ invert(body.T_body_object))
    pile.add(body, T_world_body, supports)
    return T_world_body @ body.T_body_object


def test_distances_and_crossings_agree_with_manifold():
    rng = np.random.default_rng(0)
    ring = trimesh.creation.annulus(0.5, 1, 0.3, sections=11)
    surface = Surface(np.array(ring.triangles))
    crossings = 0
    for _ in range(200):
        T = rigid(Rotation.random(rng=rng).as_matrix(), rng.uniform(-1.2, 1.2, 3))
        bar = trimesh.creation.box((1.5, 0.2, 0.1), T)
        a, b = (
            manifold3d.Manifold(manifold3d.Mesh64(np.array(m.vertices), m.faces.astype(np.uint64)))
            for m in (ring, bar)
        )
        gap, found = a.min_gap(b, 0.4), surface.contacts(np.array(bar.triangles), 0.4)
        crossings += gap == 0
        assert (found is None) == (gap == 0)
        assert found is None or found.gaps.min(initial=0.4) == pytest.approx(gap, abs=1e-9)
    assert 30 < crossings < 170


def test_mass_and_inertia_of_a_steel_block():
    body = box(10, 20, 40)
    assert body.mass == pytest.approx(0.0628)
    assert body.inertia == pytest.approx(0.0628 / 12 * np.array([500, 1700, 2000]) * 1e-6)


def test_centre_of_mass_of_a_cone():
    model = model_from_mesh("cone", trimesh.creation.cone(0.01, 0.04))
    centre = invert(make_body(model, 1000).T_body_object)[:3, 3]
    assert centre == pytest.approx((0, 0, -0.01), abs=1e-9)


@pytest.mark.parametrize("fault", ["open end", "inside out"])
def test_a_faulty_mesh_has_its_solids_mass(fault):
    whole = trimesh.creation.cylinder(0.01, 0.02, sections=12)
    model = model_from_mesh("faulty", whole)
    ends = model.vertices[model.faces, 2].min(axis=1) > 0
    faces = model.faces[~ends] if fault == "open end" else model.faces[:, ::-1]
    assert make_body(replace(model, faces=faces), 1000).mass == pytest.approx(0.006, rel=0.05)


@pytest.mark.parametrize(("slope_deg", "holds"), [(20, True), (30, False)])
def test_friction_holds_a_block_on_a_gentle_slope_only(slope_deg, holds):
    T = rigid(Rotation.from_euler("y", slope_deg, degrees=True).as_matrix())
    corners = transform(T, np.array([(x, y, -1) for x in (-20, 20) for y in (-20, 20)]) / 1000)
    support = Support(0, TABLE, Contacts(corners, np.tile(T[:3, 2], (4, 1)), np.zeros(4)))
    assert stands([box(40, 40, 2)], [np.zeros(3)], [support]) == holds


def test_a_hovering_crooked_block_comes_down_flat_on_another():
    pile = Pile()
    put(pile, box(40, 40, 10), (0, 0, 4.5))
    T = put(pile, box(20, 20, 10), (3, 0, 17), turn_deg=(4, 3, 20))
    assert T[2, 3] == pytest.approx(0.015, abs=5e-5)
    assert T[2, 2] == pytest.approx(1, abs=1e-6)


def test_a_plank_past_the_edge_tips_until_it_leans():
    pile = Pile()
    put(pile, box(40, 40, 5), (0, 0, 2.5))
    plank = box(60, 20, 2)
    T = put(pile, plank, (25, 0, 6.1))
    assert transform(T @ invert(plank.T_body_object), plank.hull)[:, 2].min() < 5e-5
    assert np.degrees(np.arccos(T[2, 2])) == pytest.approx(np.degrees(np.arcsin(5 / 35)), abs=0.5)


@pytest.mark.parametrize(("density", "holds"), [(4000, True), (7850, False)])
def test_a_load_that_would_tip_the_part_below_is_rejected(density, holds):
    # The plank is 10.8 g, 10 mm inside the edge; a cube 20 mm outside it may be 5.4 g.
    pile = Pile()
    put(pile, box(20, 40, 10), (0, 0, 5))
    put(pile, box(100, 20, 2, density=2700), (0, 0, 11.1))
    cube = box(10, 10, 10, density=density)
    if holds:
        assert put(pile, cube, (30, 0, 17.2))[2, 3] == pytest.approx(0.017, abs=1e-4)
    else:
        with pytest.raises(Rejected, match="would tip"):
            put(pile, cube, (30, 0, 17.2))


def test_a_disc_may_not_stand_on_its_rim_though_a_roller_may_lie():
    disc, roller = (
        make_body(model_from_mesh("round", trimesh.creation.cylinder(0.01, h, sections=64)), 7850)
        for h in (0.001, 0.04)
    )
    with pytest.raises(Rejected, match="balanced"):
        put(Pile(), disc, (0, 0, 10), turn_deg=(90, 0, 0))
    assert put(Pile(), roller, (0, 0, 10), (90, 0, 0))[2, 3] == pytest.approx(0.01, abs=5e-5)


def test_a_body_deep_in_another_is_rejected():
    pile = Pile()
    put(pile, box(40, 40, 10), (0, 0, 5))
    with pytest.raises(Rejected, match="ran into"):
        put(pile, box(20, 20, 10), (0, 0, 10))


@pytest.mark.parametrize("lid_first", [True, False])
@pytest.mark.parametrize(("x_mm", "buried"), [(0, True), (27, True), (33, False)])
def test_a_part_more_than_half_under_another_is_buried(lid_first, x_mm, buried):
    placed = [
        (body, rigid(translation=np.divide(at_mm, 1000)) @ invert(body.T_body_object))
        for body, at_mm in ((box(60, 50, 2), (0, 0, 20)), (box(20, 16, 10), (x_mm, 0, 5)))
    ]
    first, second = placed if lid_first else placed[::-1]
    plan = Plan([body for body, _ in placed], 0.25)
    plan.add(*first)
    assert plan.buries(*second) == buried
