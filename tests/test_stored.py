"""What an earlier release wrote still opens, whole. Never change the files in stored/: add more."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import simgen
from simgen import SimgenError
from simgen.config import load_config
from simgen.plan import Planner
from simgen.sensors.profile import load_profile
from simgen.settings_file import parse_yaml

STORED = Path(__file__).parent / "stored" / "version_1"
PROFILES = ["passive_stereo", "active_stereo", "structured_light", "continuous_wave", "pulsed"]
POSITIONS = [(0, 0, 0.005), (0.06, 0, 0.005)]
TURN = Rotation.from_euler("z", 30, degrees=True).as_matrix()


@pytest.fixture
def dataset(tmp_path):
    with tarfile.open(STORED / "dataset.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "dataset"


def test_a_stored_dataset_passes_the_check(dataset):
    result = simgen.check(dataset)
    assert result.problems == ()
    assert (result.formats, result.frames) == (("imd", "fat", "bop", "coco", "yolo"), 4)


@pytest.mark.parametrize("layout", ["imd", "bop", "fat"])
def test_a_stored_dataset_shows_what_its_scene_file_asked_for(dataset, layout):
    opened = simgen.open(dataset / layout)
    assert len(opened) == 4
    for frame in opened.videos[1].frames:
        assert frame.colour.shape == (45, 80, 3)
        poses = np.array([frame.T_world_camera @ part.T_camera_object for part in frame.objects])
        assert np.allclose(poses[:, :3, 3], POSITIONS, atol=1e-6)
        assert np.allclose(poses[:, :3, :3], [TURN, np.eye(3)], atol=1e-5)
        for part in frame.objects:
            size = np.ptp(opened.models[part.obj_id].vertices, axis=0)
            assert part.name == "block" and np.allclose(size, (0.04, 0.025, 0.01))
            depth = np.median(frame.depth[part.mask()])
            assert depth == pytest.approx(part.T_camera_object[2, 3], rel=0.2)


def test_a_stored_scene_file_gives_its_scenes():
    planner = Planner(load_config(STORED / "scene.yaml"))
    planner.check_inputs()
    parts = planner.scene(1).scene.parts
    assert planner.scene_count == 2
    assert np.allclose([part.T_world_object[:3, 3] for part in parts], POSITIONS)
    assert {part.metal for part in parts} == {"brass"}


def holds(read, stated):
    if isinstance(stated, dict):
        return all(holds(read[key], value) for key, value in stated.items())
    return read == stated


@pytest.mark.parametrize("name", PROFILES)
def test_a_stored_profile_keeps_every_number(name):
    path = STORED / f"{name}.yaml"
    assert holds(load_profile(str(path)).as_written(), parse_yaml(path))


@pytest.mark.parametrize("use", [simgen.open, simgen.check, simgen.view])
@pytest.mark.parametrize("folder", [".", "bop/eye"])
def test_a_dataset_of_a_later_version_is_refused(dataset, use, folder):
    (dataset / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(SimgenError, match=r"manifest\.json is at format version 2.*Update simgen"):
        use(dataset / folder)


@pytest.mark.parametrize("load", [load_config, load_profile])
@pytest.mark.parametrize(
    ("version", "message"), [(2, "version 2.*Update simgen"), ("one", "whole number from 1")]
)
def test_settings_of_a_later_version_are_refused_before_their_keys(
    tmp_path, load, version, message
):
    path = tmp_path / "later.yaml"
    path.write_text(f"format_version: {version}\nsome_new_key: 1\n")
    with pytest.raises(SimgenError, match=message):
        load(str(path))
