"""Mesh files as people save them, from loading to the picture."""

import numpy as np
import pytest
import trimesh
from PIL import Image

from scenes import from_above, place, scene_of
from simgen.assets.load import load_model
from simgen.geometry import Intrinsics, look_at
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.seeds import stream

EYE = Intrinsics(48, 48, 300, 300, 23.5, 23.5)  # from 0.3 m, a pixel is a millimetre
CORNERS = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [1, 1, 1]]], np.uint8)
SLAB = trimesh.creation.box((40, 40, 1))
UV = 0.5 + SLAB.vertices[:, :2] / 40  # with v upwards, as files have it


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))


def render(scene, pose, light, samples):
    engine = FastEngine(samples)
    engine.load(scene, light.astype(np.float32), 0)
    return engine.render(EYE, [pose], 0)[0]


def write_ply(path, colouring, binary):
    header = ["ply", f"format {'binary_little_endian' if binary else 'ascii'} 1.0"]
    header += ["comment TextureFile quarters.png"] * (colouring != "vertex colours")
    header += ["element vertex 8", *(f"property float {axis}" for axis in "xyz")]
    vertices = [[point.astype("<f4")] for point in SLAB.vertices]
    faces = [[np.uint8([3]), face.astype("<i4")] for face in SLAB.faces]
    for vertex, (u, v) in zip(vertices, UV.astype(int), strict=True):
        if colouring == "vertex colours":
            vertex.append(255 * CORNERS[1 - v, u])
        elif colouring == "vertex uv":
            vertex.append(np.array([u, v], "<f4"))
    if colouring == "vertex colours":
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    elif colouring == "vertex uv":
        header += ["property float texture_u", "property float texture_v"]
    header += ["element face 12", "property list uchar int vertex_indices"]
    if colouring == "face uv":
        header += ["property list uchar float texcoord"]
        for face in faces:
            face += [np.uint8([6]), UV[face[1]].astype("<f4").ravel()]
    rows = [
        b"".join(field.tobytes() for field in row)
        if binary
        else " ".join(str(number) for field in row for number in field).encode() + b"\n"
        for row in vertices + faces
    ]
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + b"".join(rows))


def write_obj(path):
    path.with_suffix(".mtl").write_text("newmtl print\nmap_Kd quarters.png\n")
    lines = [f"mtllib {path.stem}.mtl", "usemtl print"]
    lines += [f"v {x} {y} {z}" for x, y, z in SLAB.vertices] + [f"vt {u} {v}" for u, v in UV]
    lines += ["f " + " ".join(f"{i}/{i}" for i in face) for face in SLAB.faces + 1]
    path.write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("colouring", "binary"),
    [
        *((c, b) for c in ("vertex uv", "face uv", "vertex colours") for b in (False, True)),
        ("obj", False),
    ],
)
def test_every_dialect_shows_the_same_colour_in_each_corner(tmp_path, colouring, binary):
    Image.fromarray(255 * CORNERS.repeat(8, 0).repeat(8, 1)).save(tmp_path / "quarters.png")
    if colouring == "obj":
        write_obj(path := tmp_path / "slab.obj")
    else:
        write_ply(path := tmp_path / "slab.ply", colouring, binary)
    slab = place(load_model(path, "mm"), (0, 0, -0.0004), finish="textured")
    image = render(scene_of(slab), from_above(0.3), np.ones((16, 32, 3)), 8)
    # 1.5 mm from the edges, blended vertex colours have lost up to 7.5% in sRGB, or 16% of light.
    assert image[5::37, 5::37] == pytest.approx(CORNERS.astype(float), abs=0.25)


def test_doubled_and_flipped_faces_leave_no_blotches(tmp_path):
    clean = trimesh.creation.cylinder(14, 20, sections=32)
    doubled, flipped = stream(0, "faults").permutation(len(clean.faces))[:26].reshape(2, -1)
    triangles = np.array(clean.triangles)
    triangles[flipped] = triangles[flipped, ::-1]
    triangles = np.concatenate([triangles, triangles[doubled[::2]], triangles[doubled[1::2], ::-1]])
    faulty = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False)
    light = np.ones((16, 32, 3))
    light[2:5, 4:12] = 20
    pose, images = look_at((0.1, -0.2, 0.2), (0, 0, 0.01)), []
    for name, mesh in (("clean.stl", clean), ("faulty.stl", faulty)):
        mesh.export(tmp_path / name)
        scene = scene_of(place(load_model(tmp_path / name, "mm"), (0, 0, 0.01), finish="turned"))
        images.append(render(scene, pose, light, 16))
    on_part = Labeller(scene).label(EYE, pose).instances > 0
    assert on_part.sum() > 500
    assert images[1][on_part] == pytest.approx(images[0][on_part], rel=0.02)
