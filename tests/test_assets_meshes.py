"""Users' mesh files: dialects, colours, repair, units and faults."""

import codecs
import os

import numpy as np
import pytest
import trimesh
from mesh_files import (
    COLOURS,
    POINTS,
    TRIANGLES,
    colours_at,
    data_uri,
    gltf,
    obj,
    ply,
    quarters,
    threemf,
)
from PIL import Image
from scipy.spatial.distance import cdist, pdist

from simgen.assets import load
from simgen.assets.catalogue import find_objects
from simgen.assets.collision import convex_pieces, patched_mesh
from simgen.assets.load import load_model, model_from_mesh
from simgen.assets.meshfiles import side_files, soup
from simgen.errors import SimgenError

PYRAMID = trimesh.Trimesh(POINTS, TRIANGLES)
ENCODINGS = ("ascii", "binary_little_endian", "binary_big_endian")
COLOURED = {
    **{
        f"{encoding} {colouring}.ply": ply(encoding, colouring)
        for encoding in ENCODINGS
        for colouring in ("texture_uv", "st", "texcoord", "uchar", "float")
    },
    "textured.OBJ": obj(),
    "painted.obj": obj(textured=False),
    "beside.gltf": gltf("my%20map.png"),
    "embedded.gltf": gltf(data_uri(quarters())),
    "painted.gltf": gltf(),
    "painted.3mf": threemf(group=5),
    "textured.3MF": threemf(group=6),
}
TEXT = {
    "a.obj": obj(),
    "a.ply": ply("ascii", "texcoord"),
    "a.stl": PYRAMID.export(file_type="stl_ascii").encode(),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Saves a file beside a material and its texture, and loads it."""
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / ".cache"))
    (tmp_path / "my map.png").write_bytes(quarters())
    (tmp_path / "part.mtl").write_text("newmtl skin\nmap_Kd -bm 1 C:\\Users\\me\\My Map.PNG\n")

    def save_and_load(name, content, unit="mm"):
        if isinstance(content, trimesh.Trimesh | trimesh.Scene):
            content = content.export(file_type=name.rpartition(".")[2].lower())
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_model(tmp_path / name, unit)

    return save_and_load


def size_mm(model):
    return 1000 * np.ptp(model.vertices, axis=0)


def volume_mm3(model):
    return trimesh.Trimesh(1000 * model.vertices, model.faces, process=False).volume


@pytest.mark.parametrize("name", COLOURED)
def test_every_dialect_shows_the_same_colour_in_each_corner(read, name):
    model = read(name, COLOURED[name])
    assert volume_mm3(model) == pytest.approx(40 * 40 * 30 / 3)
    in_file = 1000 * (model.vertices - model.T_model_file[:3, 3])
    point = cdist(in_file, POINTS).argmin(axis=1)[model.faces]
    for k, corner in enumerate(np.eye(3)):
        assert np.allclose(colours_at(model, corner), COLOURS[point[:, k]], atol=1)


def test_vertex_colours_blend_across_a_face(read):
    model = read("a.ply", ply("ascii", "uchar"))
    corners = np.stack([colours_at(model, corner) for corner in np.eye(3)], axis=1)
    for weights in ([0.2, 0.3, 0.5], [0.5, 0.5, 0], [0, 0.5, 0.5]):
        assert np.allclose(colours_at(model, weights), weights @ corners, atol=5)


def test_several_materials_and_a_repeating_image_share_one_texture(read, tmp_path):
    (tmp_path / "two.mtl").write_text("newmtl a\nKd 0 0.2 1\nnewmtl b\nmap_Kd my map.png\n")
    points = "".join(f"v {x} {y} {z}\n" for x, y, z in POINTS)
    faces = "usemtl a\nf 1 2 3 4\nusemtl b\nf 2/1 1/2 5/3\nusemtl a\nf 3 2 5\nf 4 3 5\nf 1 4 5\n"
    model = read("a.obj", f"mtllib two.mtl\n{points}vt -0.9 3.1\nvt 1.9 3.1\nvt 0.9 4.9\n{faces}")
    corners = np.stack([colours_at(model, corner) for corner in np.eye(3)], axis=1).round()
    plain = (corners == (0, 51, 255)).all(axis=(1, 2))
    assert plain.sum() == 5
    assert np.array_equal(corners[~plain][0], COLOURS[[0, 3, 2]])
    assert 0 <= model.texture.corner_uv.min() < model.texture.corner_uv.max() <= 1


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.glb"])
def test_one_flat_colour_leaves_the_part_metal(read, name):
    box = trimesh.creation.box([0.02] * 3)
    box.visual.vertex_colors = (200, 200, 90, 255)
    assert read(name, box, "m").texture is None


def test_a_large_image_is_reduced_and_a_huge_one_refused(read, tmp_path, monkeypatch):
    with Image.open(tmp_path / "my map.png") as image:
        image.resize((4096, 4096), Image.Resampling.NEAREST).save(tmp_path / "my map.png", "bmp")
    assert read("a.obj", obj()).texture.image.shape == (2048, 2048, 3)
    monkeypatch.setattr(side_files, "MOST_PIXELS", 1000)
    with pytest.raises(SimgenError, match="over the limit of 1,000 pixels"):
        read("b.ply", ply("ascii", "st"))


@pytest.mark.parametrize("name", TEXT)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b" \n\n  "),
        lambda text: text.replace(b" ", b"\t").replace(b"my\t", b"my "),
        lambda text: text.replace(b"40.0", b"40").replace(b"40", b"4,0e+1"),
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.rstrip(),
    ],
)
def test_text_as_people_save_it_gives_the_same_model(read, name, resave):
    assert read(name, resave(TEXT[name])).fingerprint == read(name, TEXT[name]).fingerprint


def test_concave_polygons_and_relative_indices(read):
    outline = [(20, 10), (10, 10), (10, 20), (0, 20), (0, 0), (20, 0)]  # an L
    outline = outline[-1:] + outline[:-1]  # from a corner that cannot see all the others
    polygons = [[(*p, 5) for p in outline], [(*p, 0) for p in outline[::-1]]]
    sides = zip(outline, outline[1:] + outline[:1], strict=True)
    polygons += [[(*p, 0), (*q, 0), (*q, 5), (*p, 5)] for p, q in sides]
    text = "".join(
        "".join("v {} {} {}\n".format(*point) for point in polygon)
        + f"f {' '.join(f'{i}//1' for i in range(-len(polygon), 0))}\n"
        for polygon in polygons
    )
    model = read("a.obj", text)
    mesh = trimesh.Trimesh(1000 * model.vertices, model.faces)
    assert (mesh.volume, mesh.area) == pytest.approx((300 * 5, 2 * 300 + 80 * 5))


@pytest.mark.parametrize("origin", [0, 20_000])
def test_doubled_and_flipped_faces_leave_the_clean_cylinders_normals(read, origin):
    rng, clean = np.random.default_rng(0), trimesh.creation.cylinder(10, 30, sections=32)
    faces = clean.faces.copy()
    flipped, doubled, both = rng.permutation(len(faces))[:39].reshape(3, 13)
    faces[flipped] = faces[flipped, ::-1]
    faces = rng.permutation(np.vstack([faces, faces[doubled], faces[both, ::-1]]))
    model = read("a.STL", trimesh.Trimesh(clean.vertices + origin, faces, process=False))
    assert (len(model.faces), len(model.vertices)) == (128, 2 * 33 + 2 * 32)
    assert np.allclose(model.T_model_file[:3, 3], -origin / 1000)
    corners, normals = model.vertices[model.faces], model.normals[model.faces]
    cap = np.ptp(corners[..., 2], axis=1) < 1e-6
    expected = corners * np.where(cap[:, None, None], (0, 0, 1), (1, 1, 0))
    cosines = (normals * expected).sum(axis=2) / np.linalg.norm(expected, axis=2)
    assert cosines.min() > np.cos(np.radians(1))


def box(side, x=0, inverted=False):
    mesh = trimesh.creation.box([side] * 3).apply_translation([x, 0, 0])
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1] if inverted else mesh.faces)


@pytest.mark.parametrize(
    ("bodies", "volume"),
    [
        ([box(20, inverted=True)], 8000),
        ([box(20), box(10, x=40, inverted=True)], 9000),
        ([box(20), box(10, inverted=True)], 7000),  # a cavity
        ([box(20, inverted=True), box(10)], 7000),
        ([box(20), box(20, inverted=True)], 8000),  # two-sided
        ([box(20), box(20).apply_scale([-1, 1, 1]).apply_translation([20, 0, 0])], 16000),
    ],
)
def test_several_bodies_face_outwards(read, bodies, volume):
    assert volume_mm3(read("a.stl", trimesh.util.concatenate(bodies))) == pytest.approx(volume)


def test_an_open_mesh_is_kept_open_but_weighed_and_dropped_as_a_solid(read, caplog):
    whole = box(20)
    model = read(
        "a.stl", trimesh.Trimesh(whole.vertices, whole.faces[whole.face_normals[:, 2] < 1, ::-1])
    )
    assert len(model.faces) == 10
    assert "a.stl has large holes" in caplog.text
    assert ((model.normals * model.vertices).sum(axis=1) > 0).all()
    assert patched_mesh(model).volume == pytest.approx(8e-6)
    assert len(convex_pieces(model)) == 1


def test_the_diameter_is_the_largest_distance():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        points = trimesh.unitize(rng.normal(size=(200, 3))) * rng.choice([0.3, 1], 3)
        model = model_from_mesh("blob", trimesh.convex.convex_hull(points[points[:, 0] > -0.2]))
        assert model.diameter == pytest.approx(pdist(model.vertices).max(), rel=1e-12)


def test_gltf_nodes_are_placed_and_its_axes_kept(read):
    nodes = [
        {"children": [1, 2], "scale": [0.001] * 3, "translation": [5, 0, 0]},
        {"mesh": 0},
        {"mesh": 0, "scale": [1, 1, -2], "translation": [0, 100, 0]},
    ]
    model = read("a.gltf", gltf(nodes=nodes), unit="in")
    assert np.allclose(size_mm(model), [40, 140, 90])
    assert np.allclose(model.T_model_file[:3, 3], [-5.02, -0.07, 0.015])
    assert volume_mm3(model) == pytest.approx(3 * 16000)


def test_a_binary_gltf_by_another_writer_keeps_its_texture(read, tmp_path):
    mesh = PYRAMID.copy().apply_scale(0.001)
    with Image.open(tmp_path / "my map.png") as image:
        mesh.visual = trimesh.visual.TextureVisuals(
            np.full((5, 2), (0.1, 0.9)), trimesh.visual.material.PBRMaterial(baseColorTexture=image)
        )
        assert np.allclose(colours_at(read("a.glb", mesh), [1, 0, 0]), COLOURS[1])


def test_3mf_has_its_own_unit_and_places_its_components(read):
    twice = """<object id="2"><components><component objectid="1"/>
        <component objectid="1" transform="0 1 0 1 0 0 0 0 1 50 0 0"/></components></object>"""
    turned = '<item objectid="2" transform="0 1 0 -1 0 0 0 0 1 0 0 7"/>'
    model = read("a.3mf", threemf("centimeter", objects=twice, build=turned))
    assert np.allclose(size_mm(model), [400, 900, 300])
    assert np.allclose(model.T_model_file[:3, 3], [0.2, -0.45, -0.22])
    assert volume_mm3(model) == pytest.approx(2 * 16e6)


@pytest.mark.parametrize(("unit", "side"), [("mm", 40), ("cm", 4), ("m", 0.04), ("in", 40 / 25.4)])
def test_a_cube_is_the_same_in_every_unit(read, unit, side):
    model = read("cube.stl", box(side, x=side), unit)
    assert np.allclose(abs(model.vertices), 0.02)
    assert np.allclose(model.T_model_file @ [side * model.file_unit, 0, 0, 1], [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("side", "unit", "message"),
    [
        (40, None, "states no unit. Give --unit: mm makes it 40 × 40 × 40 mm; cm makes it 400 ×"),
        (40, "m", "is 40 × 40 × 40 m in m, .*--unit"),
        (0.04, "mm", "is 0.04 × 0.04 × 0.04 mm in mm"),
    ],
)
def test_a_missing_or_absurd_unit_is_refused_with_the_sizes(read, side, unit, message):
    with pytest.raises(SimgenError, match=rf"cube\.stl {message}"):
        read("cube.stl", box(side), unit)


def test_a_wrong_stated_unit_is_overridden_for_that_file_alone(read, tmp_path, caplog):
    with pytest.raises(SimgenError, match=r"40 × 40 × 30 m .* --objects .*wrong\.3mf:UNIT"):
        read("wrong.3mf", threemf("meter"))
    read("right.3mf", threemf("centimeter"))
    assert size_mm(read("wrong.glb", box(40))) == pytest.approx(40)
    assert "so it is in mm" in caplog.text
    sources = find_objects([str(tmp_path), f"{tmp_path}/wrong.3mf:mm"], "in")
    sizes = {source.name: size_mm(source.load())[0] for source in sources}
    assert sizes == pytest.approx({"right": 400, "wrong": 40})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *((f"a{suffix}", b"", "is empty") for suffix in load.READERS),
        *((f"a{suffix}", b"<html>Not found</html>\n" * 9, "[Ee]xport") for suffix in load.READERS),
        ("a.stl", PYRAMID.export(file_type="stl")[:-30], "truncated"),
        ("a.stl", TEXT["a.stl"][:-200], "truncated"),
        ("a.ply", TEXT["a.ply"][:-30], "truncated"),
        ("a.ply", ply("binary_little_endian", "uchar")[:-5], "truncated"),
        ("a.obj", obj()[:-5], "truncated"),
        ("a.obj", obj() + b"f 1 2 9\n", "a vertex that is not there"),
        ("a.glb", PYRAMID.export(file_type="glb")[:-20], "truncated"),
        ("a.gltf", gltf()[:-20], "truncated"),
        ("a.3mf", threemf()[:-100], "truncated"),
        ("a.3mf", threemf(build='<item objectid="9"/>'), "'9', which is not there"),
        ("a.obj", obj().replace(b"30.0", b"nan"), "not numbers"),
        ("a.ply", TEXT["a.ply"].replace(b" 30", b" inf"), "not numbers"),
        ("a.stl", TEXT["a.stl"].replace(b"30.0", b"NaN"), "not numbers"),
        ("a.obj", b"v 0 0 0\nv 1 1 1\n", "holds no faces"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.stl", box(10, x=3e6), "Move the part near the origin"),
        ("a.ply", TEXT["a.ply"].replace(b"my map", b"gone"), r"texture 'gone\.png', which is miss"),
        ("a.obj", obj().replace(b"part.mtl", b"gone.mtl"), r"'gone\.mtl', which is missing"),
        ("a.gltf", gltf("gone.png"), r"texture 'gone\.png', which is missing"),
        ("a.gltf", gltf("part.mtl"), "not an image"),
        ("a.gltf", gltf("https://example.invalid/my map.png"), "fetches nothing"),
        ("a.gltf", gltf(extensionsRequired=["KHR_draco_mesh_compression"]), "without compression"),
        ("a.ply", TEXT["a.ply"].replace(b"face 5", b"face 9000000"), "limit is 5,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_in_one_line_that_names_it(read, name, content, message):
    with pytest.raises(SimgenError, match=rf"^[^\n]*{name} [^\n]*{message}[^\n]*$"):
        read(name, content)


@pytest.mark.parametrize("name", ["a.obj", "a.stl", "b.stl", "a.gltf", "a.3mf"])
def test_too_many_triangles_are_refused(read, name, monkeypatch):
    monkeypatch.setattr(soup, "MOST_TRIANGLES", 5)
    with pytest.raises(SimgenError, match="the limit is 5"):
        read(name, (TEXT | {"b.stl": PYRAMID, "a.gltf": gltf(), "a.3mf": threemf()})[name])


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "a.stl").touch()
    os.truncate(tmp_path / "a.stl", 50_000_000_000)
    with pytest.raises(SimgenError, match="limit is 1,000 MB"):
        find_objects([str(tmp_path)], "mm")[0].load()


def test_a_file_is_parsed_once_until_it_or_its_texture_changes(read, tmp_path, monkeypatch):
    cold = read("a.obj", obj())
    with monkeypatch.context() as patch:
        patch.setitem(load.READERS, ".obj", None)
        assert read("a.obj", obj()).fingerprint == cold.fingerprint
    Image.fromarray(cold.texture.image[::-1]).save(tmp_path / "my map.png")
    repainted = read("a.obj", obj())
    assert repainted.digest == cold.digest
    assert repainted.fingerprint != cold.fingerprint


@pytest.mark.parametrize(
    ("part", "suffixes", "unit"),
    [
        ("trimesh_models/featuretype", ("STEP", "STL", "3MF"), "in"),
        ("freecad_library/ISO4032_Hex_Nut_M10", ("step", "stl"), "mm"),
        ("freecad_library/608ZZ_Ball_Bearing", ("step", "stl"), "mm"),
    ],
)
def test_a_real_part_is_one_size_in_every_format(shared_data, part, suffixes, unit):
    first, *others = (load_model(shared_data / f"cad/{part}.{s}", unit) for s in suffixes)
    for other in others:
        assert other.file_unit == first.file_unit
        assert np.allclose(size_mm(other), size_mm(first), atol=0.1)
        assert volume_mm3(other) == pytest.approx(volume_mm3(first), rel=0.01)
