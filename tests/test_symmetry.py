"""Symmetries found from meshes whose groups are known from how they were made."""

import dataclasses

import manifold3d
import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from simgen.assets import symmetry
from simgen.assets.load import load_model, model_from_mesh
from simgen.assets.model import Symmetries, Texture
from simgen.assets.symmetry import find_symmetries, symmetries
from simgen.geometry import rigid, transform
from simgen.storage import CAD_MODELS

Solid = manifold3d.Manifold
TILT = rigid(Rotation.from_rotvec((0.4, -0.9, 0.3)).as_matrix(), (0.3, -0.1, 2))


def rod(diameter, length, sides=48):
    return Solid.cylinder(length, diameter / 2, quality=sides, center=True)


def block(*size):
    return Solid.cube(size, center=True)


def gear(teeth, depth=2.0):
    angles = np.arange(4 * teeth) * np.pi / (2 * teeth)
    radii = 20 + depth * (np.arange(4 * teeth) % 4 < 2)
    outline = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    return manifold3d.CrossSection([outline]).extrude(8).translate((0, 0, -4))


def pierced(solid, *positions):
    for position in positions:
        solid -= rod(1.5, 100, 12).translate(position)
    return solid


def model_of(shape, T=None):
    """From a solid or a mesh in millimetres."""
    if isinstance(shape, Solid):
        mesh = shape.to_mesh()
        shape = trimesh.Trimesh(mesh.vert_properties[:, :3], mesh.tri_verts)
    return model_from_mesh("shape", shape.copy().apply_scale(0.001).apply_transform(
        np.eye(4) if T is None else T
    ))  # fmt: skip


def counts(found):
    return len(found.discrete), len(found.continuous)


def hull(points):
    return trimesh.convex.convex_hull(np.array(points, float))


CUBE = block(20, 20, 20)
NUT = rod(18.5, 8, 6) - rod(10, 9, 31)
WASHER = rod(20, 1, 32) - rod(10, 2, 21)
SHAPES = {
    "hex nut": (NUT, 11, 0),
    "box": (block(10, 20, 30), 3, 0),
    "washer": (WASHER, 1, 1),
    "scalene tetrahedron": (hull([(0, 0, 0), (30, 0, 0), (7, 21, 0), (11, 5, 13)]), 0, 0),
    "16-sided disc": (rod(40, 3, 16), 1, 1),
    "octagonal bar": (rod(20, 60, 8), 15, 0),
    "cone": (Solid.cylinder(30, 10, 0, 40), 0, 1),
    "cone with a shallow flat": (
        Solid.cylinder(30, 10, 0, 96).trim_by_plane((1, 0, 0), -9.6),
        0,
        0,
    ),
    "pin with a lead-in and a shallow flat": (
        (rod(8, 60) + Solid.cylinder(6, 4, 2.5, 48).translate((0, 0, 30))).trim_by_plane(
            (1, 0, 0), -3.7
        ),
        0,
        0,
    ),
    "40-tooth gear": (gear(40) - rod(10, 9), 79, 0),
    "fine knurl with a hub": (gear(97, 0.4) + rod(15, 10).translate((0, 0, 6)), 96, 0),
    "gear with a keyway": (
        gear(40) - rod(10, 9) - block(4, 3, 9).translate((5, 0, 0)).rotate((0, 0, 1.125)),
        1,
        0,
    ),
    "shaft with a keyway": (rod(20, 200) - block(4, 4, 12).translate((10, 0, 70)), 0, 0),
    "collar with a set screw": (
        rod(40, 20) - rod(20, 21) - rod(2, 20, 12).rotate((0, 90, 0)).translate((15, 0, 3)),
        0,
        0,
    ),
    "small hex nut with a careless bore": (
        rod(18.5, 8, 6) - rod(10, 9).translate((0.04, 0, 0)),
        11,
        0,
    ),
    "twisted bar": (manifold3d.CrossSection.square((10, 10), True).extrude(40, 200, 77), 7, 0),
    "cube": (CUBE, 23, 0),
    "unevenly meshed cube": (
        CUBE.split_by_plane((1, 2, 3), 4)[0].refine(9) + CUBE.split_by_plane((1, 2, 3), 4)[1],
        23,
        0,
    ),
    "cube with a pinhole": (pierced(CUBE, (0, 0, 0)), 7, 0),
    "cube with a pinhole aside": (pierced(CUBE, (3, 3, 0)), 1, 0),
    "cube with a corner off": (CUBE.trim_by_plane((-1, -1, -1), -16.5), 2, 0),
    "tetrahedron": (hull([(9, 9, 9), (9, -9, -9), (-9, 9, -9), (-9, -9, 9)]), 11, 0),
    "icosahedron": (trimesh.creation.icosahedron().apply_scale(20), 59, 0),
    "cylinder with equal moments": (rod(20, 16.5), 1, 1),
    "sphere": (trimesh.creation.uv_sphere(10, (16, 16)), 0, 3),
    "bead": (pierced(Solid.sphere(10, 48), (0, 0, 0)), 1, 1),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_group_does_not_depend_on_tilt_or_offset(name):
    shape, *expected = SHAPES[name]
    for T in (None, TILT):
        found = find_symmetries(model_of(shape, T))
        assert counts(found) == tuple(expected)
    if found.discrete and not found.continuous:
        group = np.array([np.eye(4), *found.discrete])
        products = (group[:, None] @ group).reshape(-1, 16)
        assert KDTree(group.reshape(-1, 16)).query(products)[0].max() < 1e-9


def test_a_tilted_nut_turned_by_a_sixth_scores_no_error():
    model = model_of(NUT, TILT)
    T_model_nut = model.T_model_file @ TILT
    sixth = rigid(Rotation.from_euler("z", 60, degrees=True).as_matrix())
    turned = transform(T_model_nut @ sixth @ np.linalg.inv(T_model_nut), model.vertices)
    errors = [
        np.linalg.norm(transform(S, model.vertices) - turned, axis=1).max()
        for S in find_symmetries(model).discrete
    ]
    assert min(errors) < 1e-6


def test_a_tilted_cone_turns_about_its_own_axis():
    model = model_of(SHAPES["cone"][0], TILT)
    ((axis, point),) = find_symmetries(model).continuous
    on_axis = transform(model.T_model_file @ TILT, np.array([(0, 0, 0), (0, 0, 0.03)]))
    assert np.abs(np.cross(on_axis - point, axis)).max() < 1e-6


def test_a_flaw_near_the_tolerance_never_gives_a_false_order():
    found = [
        counts(find_symmetries(model_of(SHAPES["cone"][0].trim_by_plane((1, 0, 0), depth - 10))))
        for depth in np.linspace(0.05, 0.6, 30)
    ]
    assert (found[0], found[-1], set(found)) == ((0, 1), (0, 0), {(0, 1), (0, 0)})


def painted(shape, image):
    """With the image laid on from above and below, 40 mm across."""
    model = model_of(shape)
    uv = model.vertices[model.faces][..., :2] / 0.04 + 0.5
    return dataclasses.replace(model, texture=Texture(image, uv.astype(np.float32)))


def test_a_texture_leaves_only_the_symmetries_that_it_shares():
    y, x = np.mgrid[-128:128, -128:128] + 0.5
    across = x * np.cos(0.3) + y * np.sin(0.3)
    grain = np.random.default_rng(0).integers(-10, 10, (256, 256, 3))
    for marked, expected in [
        (np.hypot(x, y) < 60, (1, 1)),
        (np.abs(across) < 15, (3, 0)),
        ((np.hypot(x - 60, y) < 10) | (np.hypot(x, y - 90) < 10), (0, 0)),
    ]:
        image = (np.where(marked[..., None], (200, 30, 30), (120, 120, 120)) + grain).astype("u1")
        assert counts(find_symmetries(painted(rod(38, 5), image))) == expected


def test_a_thin_plate_with_two_colours_cannot_be_turned_over():
    model = model_of(block(30, 30, 0.2))
    below = model.normals[model.faces][..., 2] < -0.5
    uv = np.stack([0.25 + 0.5 * below, np.full(below.shape, 0.5)], -1).astype(np.float32)
    texture = Texture(np.array([[(250, 250, 250), (20, 20, 200)]], np.uint8), uv)
    assert counts(find_symmetries(dataclasses.replace(model, texture=texture))) == (3, 0)


def test_stated_symmetries_win_and_found_ones_are_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    model = model_of(WASHER, TILT)
    assert counts(symmetries(dataclasses.replace(model, stated_symmetries=Symmetries()))) == (0, 0)
    first = symmetries(model)
    monkeypatch.delattr(symmetry, "find_symmetries")
    again = symmetries(model)
    assert np.array_equal(first.discrete, again.discrete)
    assert np.array_equal(first.continuous, again.continuous)


# By part number, from the parametric sources; a keyway, set screw or thread leaves the rest none.
BUNDLED = {
    **dict.fromkeys((1, 2), (3, 0)),  # four bolt holes
    **dict.fromkeys((4, 15, 23, 27), (1, 0)),  # a half turn about z
    **dict.fromkeys((5, 17, 18), (0, 1)),
    **dict.fromkeys((44, 45), (1, 1)),  # turned, and alike at both ends
    6: (1, 0),  # a half turn about the keyway
    8: (1, 0),  # likewise: at half width, a tooth is centred 0.06° from the keyway
    16: (3, 0),  # one cross hole at half length
    26: (23, 0),
    31: (1, 0),  # one stud is the other, turned over
    33: (1, 0),
    38: (1, 0),  # the thread's own half turn lies 1° from one of the hexagon's
}


def test_the_bundled_parts_have_the_symmetries_of_their_sources():
    paths = sorted(CAD_MODELS.glob("*.step"))
    found = {int(path.name[:2]): counts(find_symmetries(load_model(path))) for path in paths}
    assert found == {number: BUNDLED.get(number, (0, 0)) for number in range(1, 46)}


@pytest.mark.parametrize(
    ("pattern", "unit", "expected"),
    [
        ("freecad_library/608ZZ*", "mm", (1, 1)),
        ("freecad_library/ISO4032*", "mm", (11, 0)),
        ("trimesh_models/featuretype*", "in", (0, 0)),
    ],
)
def test_a_part_has_the_same_symmetries_in_every_file_format(shared_data, pattern, unit, expected):
    paths = sorted((shared_data / "cad").glob(pattern))
    assert len(paths) > 1
    assert {counts(find_symmetries(load_model(path, unit))) for path in paths} == {expected}
