import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from simgen.assets.catalogue import entries, find_objects
from simgen.assets.load import model_from_mesh
from simgen.geometry import rigid, transform
from simgen.scene.materials import FINISHES, METALS
from simgen.scene.parts_mesh import spindle_frame


@pytest.mark.parametrize(
    ("metal", "published"),
    [  # physicallybased.info, which integrates whole spectra
        ("steel", (0.53, 0.51, 0.49)),
        ("stainless", (0.67, 0.64, 0.60)),
        ("aluminium", (0.92, 0.92, 0.92)),
        ("brass", (0.91, 0.78, 0.42)),
        ("copper", (0.93, 0.62, 0.52)),
        ("zinc", (0.81, 0.84, 0.87)),
    ],
)
def test_head_on_reflectance_is_the_published_colour(metal, published):
    assert METALS[metal].reflectance(1.0) == pytest.approx(published, abs=0.07)


def test_oil_darkens_magnetite_and_everything_mirrors_at_grazing_incidence():
    assert METALS["black_oxide"].reflectance(1.0) == pytest.approx([0.087] * 3, abs=0.005)
    for metal in METALS.values():
        assert metal.reflectance(1e-4) == pytest.approx([1] * 3, abs=0.01)


def test_the_parts_use_every_metal_and_finish():
    assert {entry.metal for entry in entries()} == set(METALS)
    assert {entry.finish for entry in entries()} == set(FINISHES) - {"painted", "textured"}


def test_the_spindle_of_a_shaft_along_x_far_from_its_origin():
    along_x = rigid(Rotation.from_euler("y", 90, degrees=True).as_matrix(), (0.3, 0.2, 0.1))
    shaft = trimesh.creation.cylinder(0.01, 0.08, sections=96, transform=along_x)
    T_model_spindle = spindle_frame(model_from_mesh("shaft", shaft))
    assert abs(T_model_spindle[0, 2]) == 1
    assert T_model_spindle[1:3, 3] == pytest.approx([0, 0], abs=1e-6)


def test_the_spindle_of_an_eccentric_shaft_is_not_its_box_centre():
    model = find_objects(["eccentric_shaft"])[0].load()
    T_model_spindle = spindle_frame(model)
    on_axis = transform(model.T_model_file, np.zeros(3))
    assert np.hypot(*on_axis[:2]) > 1e-4
    assert T_model_spindle[:3, 2] == pytest.approx([0, 0, 1])
    assert T_model_spindle[:2, 3] == pytest.approx(on_axis[:2])
