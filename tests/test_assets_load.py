import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cascadio
import numpy as np
import pytest
import trimesh

from simgen.assets.load import load_model, model_from_mesh
from simgen.errors import SimgenError
from simgen.storage import CAD_MODELS

BUSH = CAD_MODELS / "17_flanged_bushing.step"  # 34 mm across, 24 mm long, with a 20 mm bore


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def triangles(model):
    return trimesh.Trimesh(model.vertices, model.faces, process=False)


def outwards(points):
    return trimesh.unitize(points * [1, 1, 0])


def as_bytes(model):
    arrays = model.vertices, model.faces, model.normals, model.T_model_file
    return [array.tobytes() for array in arrays]


def test_a_mesh_is_centred_on_its_box_and_keeps_its_sharp_edges():
    box = trimesh.creation.box([0.01, 0.02, 0.03]).apply_translation([1, 2, 3])
    model = model_from_mesh("box", box)
    assert np.allclose(abs(model.vertices), [0.005, 0.01, 0.015])
    assert np.allclose(model.T_model_file @ [1, 2, 3, 1], [0, 0, 0, 1])
    assert len(model.vertices) == 24
    assert np.allclose(model.normals[model.faces], box.face_normals[:, None])
    assert np.allclose(box.centroid, [1, 2, 3]), "the caller's mesh must not move"


def test_an_unwelded_cylinder_gets_a_smooth_wall_and_flat_caps():
    cylinder = trimesh.creation.cylinder(0.01, 0.03, sections=32)
    cylinder.unmerge_vertices()
    model = model_from_mesh("cylinder", cylinder)
    cap = abs(model.normals[:, 2]) > 0.5
    assert (cap.sum(), (~cap).sum()) == (2 * 33, 2 * 32)
    assert np.array_equal(np.unique(model.normals[cap], axis=0), [[0, 0, -1], [0, 0, 1]])
    assert np.allclose(model.normals[~cap], outwards(model.vertices[~cap]))


def test_a_meshs_flat_face_stays_flat_where_a_fillet_runs_into_it():
    angles = np.linspace(0, np.pi / 2, 7)
    fillet = np.column_stack([18 + 2 * np.cos(angles), 8 + 2 * np.sin(angles)])
    disc = trimesh.creation.revolve(np.vstack([[0, 0], [20, 0], fillet, [0, 10]]) / 1000)
    model = model_from_mesh("disc", disc)
    top = model.faces[triangles(model).face_normals[:, 2] > 0.9999]
    assert np.array_equal(np.unique(model.normals[top].reshape(-1, 3), axis=0), [[0, 0, 1]])


def test_a_mesh_without_a_surface_is_refused():
    with pytest.raises(SimgenError, match="nothing has no surface"):
        model_from_mesh("nothing", trimesh.Trimesh([[0, 0, 0]] * 3, [[0, 1, 2]], process=False))


def test_a_step_bore_is_round_and_has_the_true_surfaces_normals():
    model = load_model(BUSH)
    mesh = triangles(model)
    assert np.allclose(mesh.extents, [0.034, 0.034, 0.024], atol=7e-5)
    assert np.allclose(model.T_model_file[:3, 3], [0, 0, -0.012], atol=2e-5)
    points = model.vertices - model.T_model_file[:3, 3]
    radius = np.hypot(*points[:, :2].T)
    bore = model.faces[(radius[model.faces] < 0.010001).all(axis=1)]
    assert np.allclose(model.normals[bore.ravel()], -outwards(points[bore.ravel()]), atol=1e-5)
    chord_middles = (points[bore] + np.roll(points[bore], 1, axis=1)) / 2
    assert np.hypot(chord_middles[..., 0], chord_middles[..., 1]).min() > 0.010 - 3.5e-5


def test_a_steps_flat_face_stays_flat_where_a_fillet_runs_into_it():
    model = load_model(CAD_MODELS / "21_angle_bracket.step")
    level = model.faces[triangles(model).face_normals[:, 2] > 0.99999]
    assert len(level) > 10
    assert np.allclose(model.normals[level], [0, 0, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("file", "size_mm"),
    [
        ("freecad_library/608ZZ_Ball_Bearing.step", [22, 22, 7]),
        ("freecad_library/LM12uu.step", [21, 30, 21]),
        ("trimesh_models/featuretype.STEP", [127, 63.5, 34.925]),  # drawn in inches
    ],
)
def test_other_peoples_files_load_at_their_true_size(shared_data, file, size_mm):
    model = load_model(shared_data / "cad" / file)
    assert np.allclose(np.ptp(model.vertices, axis=0) * 1000, size_mm, atol=0.07)


def test_a_step_file_has_the_volume_of_its_own_stl(shared_data):
    nut = shared_data / "cad/freecad_library/ISO4032_Hex_Nut_M10.step"
    expected = trimesh.load_mesh(nut.with_suffix(".stl")).volume * 1e-9
    assert triangles(load_model(nut)).volume == pytest.approx(expected, rel=0.01)


def test_every_body_of_an_assembly_is_kept(shared_data):
    model = load_model(shared_data / "cad/freecad_library/GT2Pulley-V2.stp")
    assert trimesh.Trimesh(model.vertices, model.faces).body_count == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: "solid part\nendsolid part\n", "is not a STEP file"),
        (lambda text: text[: len(text) // 2], "is truncated"),
        (lambda text: text[:300] + "((\nEND-ISO-10303-21;\n", "is damaged"),
        (lambda text: re.sub(r"(?s)DATA;.*ENDSEC;", "DATA;\nENDSEC;", text), "holds no"),
        (lambda text: text.replace("CYLINDRICAL_SURFACE", "UNHEARD_OF", 1), "leaves a hole"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_in_silence(tmp_path, capfd, spoil, message):
    file = tmp_path / "bad part.STP"
    file.write_text(spoil(BUSH.read_text()))
    for _ in ("cold", "hot"):
        with pytest.raises(SimgenError, match=rf"bad part\.STP .*{message}"):
            load_model(file)
    assert capfd.readouterr() == ("", "")


def test_missing_files_and_other_types_are_refused(tmp_path):
    with pytest.raises(SimgenError, match=r"gone\.step: No such file"):
        load_model(tmp_path / "gone.step")
    with pytest.raises(SimgenError, match=r"part\.iges: export the part as STEP, STL"):
        load_model(tmp_path / "part.iges")


def test_the_cache_follows_content_and_changes_no_byte(tmp_path, monkeypatch):
    file = tmp_path / "part.step"
    file.write_bytes((CAD_MODELS / "15_clevis_pin.step").read_bytes())
    pin = load_model(file)
    file.write_bytes(BUSH.read_bytes())
    cold = load_model(file)
    assert cold.digest != pin.digest
    monkeypatch.delattr(cascadio, "load")
    assert as_bytes(load_model(BUSH)) == as_bytes(cold)


def test_processes_that_share_a_cache_agree(cache, monkeypatch):
    nut = CAD_MODELS / "38_hex_nut.step"
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        models = list(pool.map(load_model, [nut] * 4))
    assert len(list((cache / "meshes").iterdir())) == 1
    monkeypatch.setenv("SIMGEN_CACHE", str(cache / "another"))
    alone = as_bytes(load_model(nut))
    assert all(as_bytes(model) == alone for model in models)


def test_a_flat_sheet_is_refused():
    with pytest.raises(SimgenError, match=r"flat_sheet\.step is a flat sheet"):
        load_model(Path(__file__).parent / "data" / "flat_sheet.step")
