import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import stored_runs
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reference_caster import depth_of
from scipy.io import loadmat
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from stored_runs import edit_json

import simgen
from simgen import SimgenError
from simgen.formats import png
from simgen.formats.readers.files import read_pixels
from simgen.geometry import Intrinsics, invert, rigid, transform
from simgen.render.model_depth import model_depth


@pytest.fixture(scope="module")
def made():
    return stored_runs.videos(stored_runs.parts())


@pytest.fixture(scope="module")
def run(made, tmp_path_factory):
    return stored_runs.write(tmp_path_factory.mktemp("run"), made)


def assert_read_as_written(dataset, made):
    written = [(video, frame) for video, frames in made for frame in frames]
    for read, (video, frame) in zip(dataset, written, strict=True):
        assert (read.number, read.intrinsics) == (frame.index, video.intrinsics)
        assert np.array_equal(read.colour, frame.colour)
        assert np.abs(read.depth - frame.depth).max() < 5.1e-5
        assert np.allclose(read.T_world_camera, frame.T_world_camera, atol=1e-9)
        labels = frame.labels.objects
        kept = [i for i, one in enumerate(labels) if one.visible_pixels or dataset.layout != "fat"]
        assert [each.instance for each in read.objects] == kept
        for each in read.objects:
            part, pose = video.parts[each.instance], labels[each.instance].T_camera_object
            assert (each.obj_id, each.name) == (part.obj_id, part.model.name)
            assert np.allclose(each.T_camera_object, pose, atol=1e-9)
            assert np.array_equal(each.mask(), frame.labels.instances == each.instance + 1)
            gaps, _ = KDTree(part.model.vertices).query(dataset.models[each.obj_id].vertices)
            assert gaps.max() < 1e-7


@pytest.mark.parametrize("layout", ["imd", "bop", "fat"])
def test_each_format_reads_back_as_it_was_written(run, made, layout):
    dataset = pickle.loads(pickle.dumps(simgen.open(run / layout)))
    assert dataset.layout == layout
    assert_read_as_written(dataset, made)
    assert len(dataset.models[7].stated_symmetries.continuous) == 1
    assert len(dataset.eval_models[3].vertices) > len(dataset.models[3].vertices)
    frame = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(dataset))[4]))
    assert frame.objects[0].mask().any()


@pytest.mark.parametrize("layout", ["imd", "fat"])
def test_add_does_not_depend_on_whether_a_run_has_bop(run, made, layout, tmp_path):
    alone = pickle.loads(pickle.dumps(simgen.open(stored_runs.write(tmp_path, made, [layout]))))
    turn = Rotation.from_euler("xyz", [0.2, 0.1, 0.3])

    def add(model):
        return np.linalg.norm(turn.apply(model.vertices) - model.vertices, axis=1).mean()

    expected = add(simgen.open(run / "bop").eval_models[3])
    assert add(alone.eval_models[3]) == pytest.approx(expected, rel=0.005)
    assert add(alone.models[3]) != pytest.approx(expected, rel=0.05)


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(
    size=st.tuples(st.integers(8, 61), st.integers(8, 61)),
    lens=st.tuples(*[st.floats(30, 200)] * 2, *[st.floats(0, 1)] * 2),
    eye=st.tuples(st.floats(0.01, 0.4), st.floats(-0.4, 0.4), st.floats(0.2, 0.6)),
    turn=st.tuples(*[st.floats(-3.14, 3.14)] * 3),
    first_id=st.sampled_from([1, 21, 22, 255, 256, 999]),
    name=st.text(st.characters(exclude_categories=["C"]), min_size=1, max_size=12),
)
def test_any_camera_pose_and_name_survive_every_format(
    tmp_path_factory, made, size, lens, eye, turn, first_id, name
):
    camera = Intrinsics(*size, *lens[:2], lens[2] * size[0], lens[3] * size[1])
    bracket = made[0][0].parts[0]
    pose = rigid(Rotation.from_rotvec(turn).as_matrix(), (0, 0, 0.05))
    model = replace(bracket.model, name=name)
    part = replace(bracket, obj_id=first_id, T_world_object=pose, model=model)
    videos = stored_runs.videos((part,), {name: camera}, [eye], ideal=True)
    folder = stored_runs.write(tmp_path_factory.mktemp("any"), videos)
    for layout in ("imd", "bop", "fat"):
        assert_read_as_written(simgen.open(folder / layout), videos)
    assert simgen.check(folder).problems == ()  # it reads COCO and YOLO back


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(["grey", "deep", "colour"]))
def test_png_is_decoded_as_pillow_does(tmp_path_factory, height, width, kind):
    shape = (height, width, 3) if kind == "colour" else (height, width)
    image = np.random.default_rng(height).integers(0, 65536, shape)
    image = image.astype(np.uint16 if kind == "deep" else np.uint8)
    path = tmp_path_factory.getbasetemp() / "image.png"
    path.write_bytes(png.encode(image))
    assert np.array_equal(read_pixels(path), np.array(Image.open(path)))
    Image.fromarray(image).save(path)
    assert np.array_equal(read_pixels(path), image)


def test_a_run_opens_from_any_level_and_indexes_like_a_list(run):
    levels = {"": 6, "imd/videos": 6, "bop/near": 3, "bop/near/test/000000": 3, "fat/wide": 3}
    assert {folder: len(simgen.open(run / folder)) for folder in levels} == levels
    dataset = simgen.open(str(run))
    assert dataset.layout == "imd" and [v.camera for v in dataset.videos] == ["near", "wide"]
    assert (dataset[np.int64(4)].number, dataset[-1].number, len(dataset[1:4])) == (1, 2, 3)
    with pytest.raises(IndexError):
        dataset[6]
    assert 3 in simgen.open(next(run.glob("fat/wide/*/shell"))).models


def test_a_fat_video_copied_without_its_models_keeps_ids_and_poses(run, tmp_path):
    folder = next(run.glob("fat/near/*/shell"))
    copied = simgen.open(shutil.copytree(folder, tmp_path / "video"))[1]
    for one, other in zip(copied.objects, simgen.open(folder)[1].objects, strict=True):
        assert (one.obj_id, one.instance) == (other.obj_id, other.instance)
        assert np.allclose(one.T_camera_object, other.T_camera_object)


def test_a_run_that_lacks_a_video_is_refused(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run", symlinks=True)
    shutil.rmtree(copy / "imd/videos/000000_random_shell_wide")
    with pytest.raises(SimgenError, match="lacks the video 000000_random_shell_wide"):
        simgen.open(copy)


def test_reading_and_checking_need_no_blender_and_reading_no_ray_caster(run):
    code = (
        "import simgen, sys; data = simgen.open(sys.argv[1]); data[0].colour; data.models[3];"
        "heavy = {'bpy', 'blenderproc', 'pybullet', 'mitsuba', 'drjit'};"
        "assert not heavy & {*sys.modules}; assert simgen.check(sys.argv[1]).ok;"
        "assert heavy & {*sys.modules} == {'mitsuba', 'drjit'}"
    )
    subprocess.run([sys.executable, "-c", code, run], check=True)


def test_other_peoples_bop_with_sensors_splits_jpeg_and_grey(tmp_path):
    K = [50, 0, 15.5, 0, 50, 11.5, 0, 0, 1]
    truth = {"obj_id": 2, "cam_R_m2c": np.eye(3).ravel().tolist(), "cam_t_m2c": [1, 2, 500]}
    for split, sensor, kind, suffix in [
        ("train_pbr", "", "rgb", "jpg"),
        ("val", "_xyz", "gray", "tif"),
        ("val", "_cam1", "rgb", "png"),
    ]:
        scene = tmp_path / split / "000048"
        for name, image, ending in (
            (kind, np.full((24, 32), 90, np.uint8), suffix),
            ("depth", np.full((24, 32), 1000, np.uint16), "png"),
        ):
            (scene / f"{name}{sensor}").mkdir(parents=True)
            (scene / f"{name}{sensor}/._000007.{ending}").write_text("macOS")
            Image.fromarray(image).save(scene / f"{name}{sensor}/000007.{ending}")
        table = json.dumps({"7": {"cam_K": K, "depth_scale": 0.5}})
        (scene / f"scene_camera{sensor}.json").write_text(table, "utf-8-sig")
        (scene / f"scene_gt{sensor}.json").write_text(json.dumps({"7": [truth, truth]}))
    (tmp_path / "models").mkdir()
    trimesh.creation.box((10, 20, 30)).apply_translation((40, 0, 0)).export(
        tmp_path / "models/obj_000002.ply"
    )
    flip = [1, 0, 0, 0, 0, -1, 0, 6, 0, 0, -1, 0, 0, 0, 0, 1]
    info = {"2": {"diameter": 37.4, "symmetries_discrete": [flip]}}
    (tmp_path / "models/models_info.json").write_text(json.dumps(info))

    dataset = simgen.open(tmp_path)
    names = ["train_pbr_000048", "val_000048_cam1", "val_000048_xyz"]
    assert [(video.name, video.scene_id) for video in dataset.videos] == [(n, 48) for n in names]
    for frame in dataset:
        assert (frame.number, frame.intrinsics) == (7, Intrinsics(32, 24, 50, 50, 15.5, 11.5))
        assert frame.colour.shape == (24, 32, 3) and np.allclose(frame.depth, 0.5)
        assert [(each.instance, each.mask) for each in frame.objects] == [(0, None), (1, None)]
        assert np.allclose(frame.objects[0].T_camera_object[:3, 3], (0.001, 0.002, 0.5))
    model = dataset.models[2]
    assert np.allclose(model.vertices.mean(axis=0), (0.04, 0, 0))
    assert model.stated_symmetries.discrete[0][1, 3] == pytest.approx(0.006)
    with pytest.raises(SimgenError, match="not the one that the poses refer to"):
        simgen.open(tmp_path, {2: replace(model, vertices=model.vertices - (0.04, 0, 0))}).models[2]
    edit_json(tmp_path / "val/000048/scene_gt_xyz.json", lambda t: t["7"][0].pop("cam_t_m2c"))
    with pytest.raises(SimgenError, match=r"scene_gt_xyz\.json lacks the key 'cam_t_m2c'"):
        simgen.open(tmp_path)[2]


def test_fat_sides_are_videos_and_copies_are_followed_by_their_place(run, made, tmp_path):
    source = next(run.glob("fat/near/*/shell"))
    shutil.copy(source / "_object_settings.json", tmp_path)
    for index in range(3):
        content = json.loads((source / f"00000{index}.json").read_text())
        for entry in content["objects"]:
            del entry["instance_id"]
        if index == 1:
            del content["objects"][1]
        (tmp_path / f"00000{index}.json").write_text(json.dumps(content))
        shutil.copy(source / f"00000{index}.seg.png", tmp_path)
    frames = simgen.open(tmp_path)[:]
    assert [[each.instance for each in f.objects] for f in frames] == [[0, 1, 2], [0, 2], [0, 1, 2]]
    roller = frames[0].objects[1]
    assert roller.mask is None
    assert np.array_equal(roller.class_mask(), np.isin(made[0][1][0].labels.instances, (2, 4)))

    cameras = json.loads((source / "_camera_settings.json").read_text())["camera_settings"]
    right = cameras[0] | {"intrinsic_settings": cameras[0]["intrinsic_settings"] | {"cx": 70}}
    both = {"camera_settings": [cameras[0] | {"name": "left"}, right | {"name": "right"}]}
    (tmp_path / "_camera_settings.json").write_text(json.dumps(both))
    for index, side in enumerate(("left", "right", "left")):
        (tmp_path / f"00000{index}.json").rename(tmp_path / f"00000{index}.{side}.json")
    videos = simgen.open(tmp_path).videos
    found = [(v.camera, list(v.frames.numbers), v.frames[0].intrinsics.cx) for v in videos]
    assert found == [("left", [0, 2], 81.3), ("right", [1], 70)]


@pytest.mark.parametrize(("name", "limit"), [("ycbm_frames", 1e-5), ("ndds_frames", 1e-3)])
def test_real_fat_objects_stand_still_under_either_meaning_of_camera_data(shared_data, name, limit):
    poses = {}
    for frame in simgen.open(shared_data / "formats" / name):
        for each in frame.objects:
            poses.setdefault(each.instance, []).append(frame.T_world_camera @ each.T_camera_object)
        assert frame.T_world_camera[2, 3] > 0
    spread = np.max([np.ptp(each, axis=0) for each in poses.values()], axis=0)
    assert len(poses) > 1 and spread[:3, 3].max() < limit and spread[:3, :3].max() < 1e-3


def test_real_ycbm_gives_its_own_pose_back_and_says_what_it_lacks(shared_data):
    frame = simgen.open(shared_data / "formats/ycbm_frames")[0]
    box = frame.objects[0]
    assert (box.obj_id, box.name) == (2, "003_cracker_box")
    stored = box.T_camera_object @ box.T_object_stored
    assert np.allclose(stored[:3, 3], (-0.303727, 0.096543, 0.882929), atol=1e-6)
    with pytest.raises(SimgenError, match="intrinsics"):
        _ = frame.intrinsics
    ndds = simgen.open(shared_data / "formats/ndds_frames")[0]
    assert np.median(ndds.depth[ndds.objects[1].mask()]) == pytest.approx(5.5, abs=0.1)


@pytest.mark.parametrize(
    ("name", "obj_ids"), [("xtion_ycb_video", [8, 14, 21]), ("mp6d_metal", [1])]
)
def test_real_depth_lies_on_the_models_at_the_poses_read(shared_data, name, obj_ids):
    dataset = simgen.open(
        shared_data / "real" / name, shared_data / "ycb" if 8 in obj_ids else None
    )
    frame = pickle.loads(pickle.dumps(dataset))[0]
    posed = [each for each in frame.objects if each.obj_id in dataset.models]
    assert [each.obj_id for each in posed] == obj_ids
    for each in posed:
        cast = model_depth(dataset.models[each.obj_id], each.T_camera_object, frame.intrinsics)
        gaps = (frame.depth - cast)[each.mask() & (cast > 0) & (frame.depth > 0)]
        assert np.median(np.abs(gaps)) < 0.002
        assert np.mean(cast[each.mask()] > 0) > 0.93


def test_ycb_video_poses_move_to_bops_frame(shared_data):
    folder = shared_data / "real/xtion_ycb_video"
    stored, mug = (
        loadmat(folder / "000001-meta.mat")["poses"][..., 1],
        simgen.open(folder)[0].objects[1],
    )
    shift = np.array([-8.4675, -0.6995, -1.6145]) / 1000  # BOP's published offset for the mug
    assert np.allclose(mug.T_camera_object[:3, 3], stored[:, 3] - stored[:, :3] @ shift, atol=1e-6)
    with pytest.raises(SimgenError, match="no model in parts is named like"):
        simgen.open(folder, "parts")


def test_a_capture_needs_its_unit_and_intrinsics_and_runs_no_pickle(tmp_path):
    colour = np.full((6, 8, 3), (10, 20, 30), np.uint8)
    np.save(tmp_path / "color_raw_10.npy", colour[..., ::-1])
    Image.fromarray(colour).save(tmp_path / "color_9.png")
    for number in (9, 10, 11):
        np.save(tmp_path / f"depth_raw_{number}.npy", np.full((6, 8), 100 * number, np.uint16))
    frame = simgen.open(tmp_path)[0]
    for lacking in ("depth", "intrinsics"):
        with pytest.raises(SimgenError, match="Give"):
            getattr(frame, lacking)
    camera = Intrinsics(8, 6, 9, 9, 4, 3)
    dataset = simgen.open(tmp_path, intrinsics=camera, depth_unit=1e-4)
    assert [float(f.depth[0, 0]) for f in dataset] == pytest.approx([0.09, 0.1])
    assert all(np.array_equal(f.colour, colour) and f.intrinsics == camera for f in dataset)
    assert "depth_raw_11.npy" in dataset.notes[0]
    with pytest.raises(SimgenError, match="are 8×6"):
        simgen.open(tmp_path, intrinsics=camera.resized(16, 12))
    np.save(tmp_path / "depth_raw_9.npy", np.full((6, 8), None), allow_pickle=True)
    with pytest.raises(SimgenError, match=r"depth_raw_9\.npy cannot be read"):
        _ = dataset[0].depth


@pytest.mark.parametrize("position", [(0, 0, 0.3), (0.09, 0.05, 0.3), (0.5, 0, 0.3), (0, 0, 4)])
def test_model_depth_agrees_with_a_second_ray_caster(made, position):
    model, camera = made[0][0].parts[0].model, stored_runs.CAMERAS["near"]
    off_centre = replace(model, vertices=model.vertices + np.array([0.2, -0.1, 0]))
    pose = rigid(Rotation.from_rotvec((0.4, 0.9, 0.2)).as_matrix(), position)
    triangles = transform(pose, model.vertices)[model.faces]
    expected = np.nan_to_num(depth_of(triangles, camera.matrix, 120, 160), posinf=0)
    cast = model_depth(off_centre, pose @ invert(rigid(translation=(0.2, -0.1, 0))), camera)
    assert np.abs(cast - expected).max() < 1e-5
