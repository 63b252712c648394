import subprocess
import tempfile
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from simgen.assets import collision
from simgen.assets.catalogue import entries, find_objects
from simgen.assets.collision import convex_pieces, decompose, shipped_pieces
from simgen.assets.load import model_from_mesh
from simgen.errors import SimgenError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "collision"


@pytest.fixture
def ring():
    return model_from_mesh("ring", trimesh.creation.annulus(0.02, 0.03, 0.01))


def part(name):
    return find_objects([name])[0].load()


def outside(points, pieces):
    """How far each point is beyond the faces of the piece that comes nearest to holding it."""
    planes = [ConvexHull(piece).equations for piece in pieces]
    return np.min([(points @ p[:, :3].T + p[:, 3]).max(axis=1) for p in planes], axis=0)


@pytest.mark.parametrize("entry", entries(), ids=lambda entry: entry.name)
def test_shipped_pieces_are_fresh_and_cover_their_part(entry):
    model = part(entry.name)
    pieces = shipped_pieces(model)
    assert pieces, "run: python -m simgen.assets.collision"
    assert outside(model.vertices[::5], pieces).max() < 2e-4
    # Where CoACD remeshes a part, on a grid of 50 cells, it grows by up to half a cell.
    assert outside(np.vstack(pieces), [model.hull]).max() < model.diameter / 100


def test_nothing_else_is_shipped():
    assert {path.stem for path in collision.SHIPPED.iterdir()} == {e.name for e in entries()}


@pytest.mark.parametrize("name", ["sleeve_bushing", "hex_nut", "hollow_cube", "shaft_collar"])
def test_shipped_bores_are_open(name):
    assert outside(np.zeros((1, 3)), shipped_pieces(part(name))) > 0.002


def test_shipped_pieces_are_found_for_another_tessellation(cache):
    model = part("spur_gear")
    noise = np.random.default_rng(0).normal(0, 1e-9, model.vertices.shape)
    vertices, faces = trimesh.remesh.subdivide(model.vertices + noise, model.faces)
    assert convex_pieces(replace(model, vertices=vertices, faces=faces))
    assert not cache.exists()


def test_shipped_pieces_are_not_taken_for_another_shape_or_other_settings(ring, monkeypatch):
    model = part("bevel_gear")
    assert shipped_pieces(replace(ring, name=model.name)) is None
    assert shipped_pieces(replace(model, vertices=model.vertices * 1.005)) is None
    assert shipped_pieces(replace(model, vertices=model.vertices * (1, 1, -1))) is None
    monkeypatch.setattr(collision, "SETTINGS", "{}")
    assert shipped_pieces(model) is None


def test_cold_hot_and_damaged_caches_give_the_same_bytes(ring, cache, monkeypatch):
    cold = [piece.tobytes() for piece in convex_pieces(ring)]
    (file,) = cache.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    assert [piece.tobytes() for piece in convex_pieces(ring)] == cold
    monkeypatch.delattr(collision, "decompose")
    assert [piece.tobytes() for piece in convex_pieces(ring)] == cold


def test_decomposing_says_one_line_and_leaves_nothing(ring, capfd, caplog, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert outside(np.zeros((1, 3)), decompose(ring)) > 0.015
    assert capfd.readouterr() == ("", "")
    assert ["collision shape for ring" in line for line in caplog.messages] == [True]
    assert not list(tmp_path.iterdir())


def test_a_failed_decomposition_is_reported_and_not_cached(ring, cache, monkeypatch):
    monkeypatch.setattr(collision, "SETTINGS", '{"threshold": 5}')  # which CoACD refuses
    with pytest.raises(SimgenError, match="collision shape for ring: CoACD stopped"):
        convex_pieces(ring)
    assert not cache.exists()


def test_a_slow_decomposition_is_reported(ring, monkeypatch):
    monkeypatch.setattr(collision, "TIME_LIMIT_S", 0.001)
    with pytest.raises(SimgenError, match="ring: CoACD had not finished"):
        convex_pieces(ring)


def test_an_empty_decomposition_is_reported(ring, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: np.savez(command[-2]))
    with pytest.raises(SimgenError, match="ring: CoACD gave no usable pieces"):
        convex_pieces(ring)
