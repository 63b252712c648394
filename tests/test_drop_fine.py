"""Meshes of very many triangles, which touch through a coarser copy."""

import manifold3d
import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import pdist

from simgen.assets.load import model_from_mesh
from simgen.geometry import invert, rigid, transform
from simgen.scene import statics
from simgen.scene.body import make_body
from simgen.scene.contact import Contacts
from simgen.scene.contact_mesh import MOST_FACES
from simgen.scene.settled import CLEARANCE, Pile


def test_fine_rings_lie_on_each_other_without_crossing(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    ring = trimesh.creation.torus(0.03, 0.01, 240, 120)
    ring.vertices[:, 2] = 0.007 * np.tanh(ring.vertices[:, 2] / 0.002)
    body = make_body(model_from_mesh("ring", ring), 7850)
    assert len(body.triangles) < MOST_FACES < len(ring.faces)
    pile, solids = Pile(), []
    for place in ((0, 0, 0.0072), (0.003, 0.001, 0.0215)):
        T, supports = pile.settle(body, rigid(translation=place) @ invert(body.T_body_object))
        pile.add(body, T, supports)
        vertices = 1000 * transform(T @ body.T_body_object, np.array(ring.vertices))
        solids.append(manifold3d.Manifold(manifold3d.Mesh64(vertices, ring.faces.astype("u8"))))
    assert solids[0].bounding_box()[2] == pytest.approx(1000 * CLEARANCE, abs=0.002)
    assert 0.015 < solids[0].min_gap(solids[1], 0.25) < 0.25


@pytest.mark.parametrize("middle", [0.0, 0.02])
def test_a_body_gives_the_same_way_when_contacts_are_taken_a_few_at_a_time(monkeypatch, middle):
    rng = np.random.default_rng(0)
    points = rng.uniform(-0.01, 0.01, (3000, 3)) * (1, 1, 0) + (middle, 0, 0)
    normals = np.tile([0.0, 0, 1], (len(points), 1))
    contacts = Contacts(points, normals, 0.02 * (points[:, 0] - middle) ** 2 + 1e-5)
    centre = np.array([0, 0, 0.01])
    at_once = statics.give(contacts, centre, 0.03)
    monkeypatch.setattr(statics, "MOST_CONTACTS", 10)
    assert statics.give(contacts, centre, 0.03) == pytest.approx(at_once, abs=1e-9)
    assert at_once[2] < -9e-6


@pytest.mark.parametrize("seed", range(4))
def test_the_diameter_of_a_nearly_round_lump_is_its_farthest_pair(seed):
    lump = trimesh.creation.icosphere(4, 0.02)
    lump.vertices *= 1 + 0.05 * np.sin(
        lump.vertices @ np.random.default_rng(seed).normal(0, 60, (3, 1))
    )
    model = model_from_mesh("lump", lump)
    assert model.diameter == pytest.approx(pdist(model.vertices).max(), rel=1e-12)
