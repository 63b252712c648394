"""The writers, read back with other libraries, on scenes of boxes that are ray cast here."""

import dataclasses
import gc
import io
import itertools
import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.formats import png
from simgen.formats.dataset import FORMATS, Dataset
from simgen.formats.writer import Labelling
from simgen.frame import Frame, Labels, ObjectLabel, Video
from simgen.geometry import Intrinsics, look_at, rigid
from simgen.scene.placed import PlacedPart

K = Intrinsics(160, 90, 150.0, 151.0, 78.5, 45.25)
NAME = "000000_random_orbit_45_d405"


def box_model(name, size):
    mesh = trimesh.creation.box(size)
    mesh.unmerge_vertices()
    normals = np.repeat(mesh.face_normals, 3, axis=0)
    T_model_file = rigid(None, (0.1, 0.2, 0.3))
    return Model(name, np.array(mesh.vertices), mesh.faces.astype(np.int32), normals, T_model_file)


OBJECTS = {
    2: box_model("block", (0.06, 0.04, 0.05)),
    7: box_model("../Düse rgb v1.2", (0.008, 0.01, 0.012)),
}
LABELLING = Labelling({obj_id: model.name for obj_id, model in OBJECTS.items()}, OBJECTS)


def placed(obj_id, position, yaw):
    rotation = Rotation.from_euler("z", yaw).as_matrix()
    return PlacedPart(obj_id, OBJECTS[obj_id], rigid(rotation, position), "brass", "turned")


PARTS = (
    placed(7, (0, 0.032, 0.006), 0.3),  # behind the next at first
    placed(2, (0, 0, 0.025), 0.1),
    placed(2, (-0.15, 0, 0.025), 1.0),  # cut by the image's border at first
    placed(7, (0.05, -0.03, 0.006), 2.0),
    placed(7, (0.33, 0, 0.006), 0.0),  # outside the image at first
)


def make_video(parts=PARTS, frame_count=4, **changes):
    video = Video(
        0, "000000_random", "random", parts, "orbit_45", "d405", K, "arm",
        rigid(None, (0, -0.6, 0)), rigid(None, (0, 0, 0.05)), frame_count,
    )  # fmt: skip
    return dataclasses.replace(video, **changes)


def bounds(mask, dx=0, dy=0):
    ys, xs = np.nonzero(mask)
    return (xs.min() - dx, ys.min() - dy, xs.max() - dx, ys.max() - dy) if len(xs) else None


def make_frame(video, index):
    k = video.intrinsics
    turn = 2 * np.pi * index / video.frame_count
    T_world_camera = look_at((0.2 * np.sin(turn), -0.2 * np.cos(turn), 0.2), (0, 0, 0))
    v, u = np.mgrid[-k.height : 2 * k.height, -k.width : 2 * k.width]
    rays = np.dstack([(u - k.cx) / k.fx, (v - k.cy) / k.fy, np.ones(u.shape)])
    image = np.s_[k.height : 2 * k.height, k.width : 2 * k.width]
    depths, poses, silhouettes = [-0.2 / (rays[image] @ T_world_camera[2, :3])], [], []
    for part in video.parts:
        T = np.linalg.inv(part.T_world_object) @ T_world_camera
        half = part.model.vertices.max(axis=0)
        slabs = np.array([(side * half - T[:3, 3]) / (rays @ T[:3, :3].T) for side in (-1, 1)])
        enter, leave = slabs.min(axis=0).max(axis=-1), slabs.max(axis=0).min(axis=-1)
        silhouettes.append((enter > 0) & (enter < leave))
        depths.append(np.where(silhouettes[-1], enter, np.inf)[image])
        poses.append(np.linalg.inv(T))
    instances, depth = np.argmin(depths, axis=0), np.min(depths, axis=0).astype(np.float32)
    objects = []
    for i, (pose, whole) in enumerate(zip(poses, silhouettes, strict=True), 1):
        x0, y0, x1, y1 = bounds(whole) or (0, 0, -1, -1)
        box, visible = bounds(whole, k.width, k.height), instances == i
        crop = whole[y0 : y1 + 1, x0 : x1 + 1]
        objects.append(ObjectLabel(pose, box, crop, bounds(visible), int(visible.sum())))
    rng = np.random.default_rng(index)
    sensed = (depth + rng.normal(0, 0.001, depth.shape)) * (rng.random(depth.shape) > 0.2)
    colour = (rng.integers(0, 8, (*depth.shape, 3)) + np.array([200, 120, 40])).astype(np.uint8)
    labels = Labels(instances.astype(np.uint16), depth, tuple(objects))
    joints = rng.uniform(-1, 1, 6)
    sensed = sensed.astype(np.float32)
    return Frame(index, 0.05 * index, T_world_camera, joints, 4.5, colour, sensed, labels)


def write(root, video, frames, formats=FORMATS, threads=1):
    dataset = Dataset(root, formats, LABELLING, {"seed": 3})
    with ThreadPoolExecutor(threads) as pool:
        notes = list(pool.map(lambda frame: dataset.write_frame(video, frame), frames))
    dataset.finish([dataset.finish_video(video, sorted(notes, key=lambda note: note["index"]))])
    return root


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def load(path):
    return json.loads(path.read_text())


def contents(root):
    return {
        path.relative_to(root): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def off_surface(depth, mask, matrix, T_camera_object, mesh):
    """How far the masked depth, taken into the model frame, lies from the box's faces at worst."""
    v, u = np.nonzero(mask)
    points = np.linalg.inv(matrix) @ np.array([u, v, np.ones_like(u)]) * depth[v, u]
    points = trimesh.transform_points(points.T, np.linalg.inv(T_camera_object))
    return np.abs((np.abs(points) - mesh.bounds[1]).max(axis=1)).max(initial=0)


@pytest.fixture(scope="module")
def frames():
    return [make_frame(make_video(), index) for index in range(4)]


@pytest.fixture(scope="module")
def root(tmp_path_factory, frames):
    """A dataset that was moved after it was written."""
    folder = tmp_path_factory.mktemp("formats")
    return write(folder / "written", make_video(), frames).rename(folder / "moved")


def test_a_textured_part_is_recorded_with_no_metal(tmp_path, frames):
    parts = (dataclasses.replace(PARTS[0], finish="textured"), *PARTS[1:])
    write(tmp_path, make_video(parts), frames, ("imd",))
    video = load(tmp_path / "imd/videos" / NAME / "video.json")
    assert [part["metal"] for part in video["parts"][:2]] == [None, "brass"]


def test_a_video_keeps_its_images_and_its_record(root, frames):
    folder = root / "imd/videos" / NAME
    video = load(folder / "video.json")
    assert video["T_world_base"][1][3] == -0.6
    assert video["T_flange_camera"][2][3] == 0.05
    assert Intrinsics(**video["intrinsics"]) == K
    assert {(part["metal"], part["finish"]) for part in video["parts"]} == {("brass", "turned")}
    for frame in frames:
        stem = f"{frame.index:06d}"
        assert (pixels(folder / f"rgb/{stem}.png") == frame.colour).all()
        assert np.abs(pixels(folder / f"jpeg/{stem}.jpg") - frame.colour.astype(int)).mean() < 3
        assert (pixels(folder / f"instances/{stem}.png") == frame.labels.instances).all()
        for name, depth, step in [
            ("depth", frame.depth, 1e-3),
            ("depth_fine", frame.depth, 1e-4),
            ("depth_clean", frame.labels.depth, 1e-4),
        ]:
            assert np.abs(pixels(folder / f"{name}/{stem}.png") * step - depth).max() < 0.501 * step
        record = load(folder / f"frames/{stem}.json")
        assert (record["time_s"], record["exposure_ms"]) == (frame.time_s, 4.5)
        assert record["joints"] == frame.joints.tolist()
        for part, seen, label in zip(
            video["parts"], record["parts"], frame.labels.objects, strict=True
        ):
            expected = np.linalg.inv(record["T_world_camera"]) @ part["T_world_object"]
            np.testing.assert_allclose(seen["T_camera_object"], expected, atol=1e-12)
            assert seen["box"] == (label.box and list(label.box))
            assert seen["visibility"] == label.visibility


def test_each_object_sequence_reads_as_ycbineoat(root, frames):
    sequences = sorted((root / "imd/ycbineoat").iterdir())
    assert len(sequences) == len(PARTS)
    for part, folder in enumerate(sequences):
        assert "rgb" not in folder.name
        mesh = trimesh.load(folder / "mesh.obj")
        colours = sorted(folder.glob("rgb/*.png"))
        poses = sorted(folder.glob("annotated_poses/*"))
        for frame, colour, pose in zip(frames, colours, poses, strict=True):
            name = str(colour.relative_to(root))
            mask = pixels(root / name.replace("rgb", "masks"))
            assert (mask == 255 * (frame.labels.instances == part + 1)).all()
            whole = pixels(root / name.replace("rgb", "masks_whole"))
            assert (whole == 255 * frame.labels.objects[part].whole_mask(90, 160)).all()
            depth = pixels(root / name.replace("rgb", "depth")) / 1000
            assert np.abs(depth - frame.depth).max() < 0.000501
            matrix, T = np.loadtxt(folder / "cam_K.txt"), np.loadtxt(pose)
            assert off_surface(frame.labels.depth, mask, matrix, T, mesh) < 1e-6


@pytest.mark.parametrize("layout", ["davis/{}/480p", "davis/{}/Full-Resolution", "davis_flat/{}"])
def test_davis_numbers_the_parts_of_the_first_frame_without_gaps(root, frames, layout):
    assert (root / "imd/davis/ImageSets/2017/val.txt").read_text() == f"{NAME}\n"
    jpegs, masks = (root / "imd" / layout.format(kind) for kind in ("JPEGImages", "Annotations"))
    assert [folder.name for folder in jpegs.iterdir()] == [NAME]
    assert sorted(path.name for path in (jpegs / NAME).iterdir()) == [
        f"00000{i}.jpg" for i in range(4)
    ]
    parts = load(root / "imd/videos" / NAME / "video.json")["parts"]
    assert [part["davis_index"] for part in parts] == [None, 1, 2, 3, None]
    assert (frames[2].labels.instances == 1).any()  # the hidden part does come into view
    for frame in frames:
        with Image.open(masks / NAME / f"{frame.index:06d}.png") as image:
            assert image.mode == "P"
            assert image.getpalette()[:12] == [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0]
            assert (np.asarray(image) == np.array([0, 0, 1, 2, 3, 0])[frame.labels.instances]).all()


def dotted_frame(frame, visible, hidden=0):
    """A frame whose parts are single pixels along the image's rows."""
    instances = np.zeros_like(frame.labels.instances)
    instances.flat[:visible] = np.arange(1, visible + 1)
    boxes = [(i % K.width, i // K.width) * 2 for i in range(visible)]
    objects = [ObjectLabel(np.eye(4), box, np.ones((1, 1), bool), box, 1) for box in boxes]
    objects += [ObjectLabel(np.eye(4), None, np.zeros((0, 0), bool), None, 0)] * hidden
    return dataclasses.replace(frame, labels=Labels(instances, frame.labels.depth, tuple(objects)))


def test_davis_splits_more_than_254_parts_between_sequences(tmp_path, frames):
    write(tmp_path, make_video(PARTS[:1] * 300, 1), [dotted_frame(frames[0], 300)], ["imd"])
    sequences = (tmp_path / "imd/davis/ImageSets/2017/val.txt").read_text().split()
    masks = {s: pixels(tmp_path / f"imd/davis_flat/Annotations/{s}/000000.png") for s in sequences}
    assert [mask.max() for mask in masks.values()] == [254, 46]
    assert (tmp_path / f"imd/davis_flat/JPEGImages/{sequences[1]}/000000.jpg").is_file()
    for i, part in enumerate(load(tmp_path / "imd/videos" / NAME / "video.json")["parts"]):
        assert np.flatnonzero(masks[part["davis_sequence"]] == part["davis_index"]).tolist() == [i]


def test_davis_leaves_out_a_video_that_starts_with_nothing_in_view(tmp_path, frames):
    write(tmp_path, make_video(PARTS[:1], 1), [dotted_frame(frames[0], 0, hidden=1)])
    assert (tmp_path / "imd/davis/ImageSets/2017/val.txt").read_text() == ""
    assert not list((tmp_path / "imd/davis_flat/JPEGImages").iterdir())


def bop_pose(entry, suffix):
    return rigid(np.reshape(entry[f"cam_R_{suffix}"], (3, 3)), entry[f"cam_t_{suffix}"])


def test_bop_poses_models_and_masks_agree_in_millimetres(root, frames):
    scene = root / "bop/d405/test/000000"
    cameras, truths = load(scene / "scene_camera.json"), load(scene / "scene_gt.json")
    assert list(cameras) == list(truths) == ["0", "1", "2", "3"]
    for frame in frames:
        camera, stem = cameras[str(frame.index)], f"{frame.index:06d}"
        depth_mm = pixels(scene / f"depth/{stem}.png") * camera["depth_scale"]
        assert np.abs(depth_mm - frame.depth * 1000).max() < 0.0501
        for i, (truth, part) in enumerate(zip(truths[str(frame.index)], PARTS, strict=True)):
            mesh = trimesh.load(root / f"bop/d405/models/obj_{truth['obj_id']:06d}.ply")
            mask, T = pixels(scene / f"mask_visib/{stem}_{i:06d}.png"), bop_pose(truth, "m2c")
            matrix = np.reshape(camera["cam_K"], (3, 3))
            assert off_surface(frame.labels.depth * 1000, mask, matrix, T, mesh) < 1e-3
            in_world = np.linalg.inv(bop_pose(camera, "w2c")) @ T
            in_world[:3, 3] /= 1000
            np.testing.assert_allclose(in_world, part.T_world_object, atol=1e-12)
    assert load(root / "bop/d405/camera.json") == dataclasses.asdict(K) | {"depth_scale": 0.1}
    info = load(root / "bop/d405/models/models_info.json")["2"]
    assert (info.pop("name"), len(info.pop("symmetries_discrete"))) == ("block", 3)
    assert info == pytest.approx(
        {"diameter": 7700**0.5, "min_x": -30, "min_y": -20, "min_z": -25}
        | {"size_x": 60, "size_y": 40, "size_z": 50}
    )


def test_bop_info_follows_from_the_stored_images(root):
    scene = root / "bop/d405/test/000000"
    infos = load(scene / "scene_gt_info.json")
    for index, i in itertools.product(range(4), range(len(PARTS))):
        info, name = infos[str(index)][i], f"{index:06d}_{i:06d}.png"
        whole, visible = pixels(scene / "mask" / name) > 0, pixels(scene / "mask_visib" / name) > 0
        assert info["px_count_visib"] == visible.sum()
        assert info["px_count_valid"] == (pixels(scene / f"depth/{index:06d}.png")[whole] > 0).sum()
        assert info["visib_fract"] * info["px_count_all"] == pytest.approx(visible.sum())
        if visible.any():
            x0, y0, x1, y1 = bounds(visible)
            assert info["bbox_visib"] == [x0, y0, x1 - x0, y1 - y0]
    hidden, plain, cut, _, outside = infos["0"]
    assert hidden["px_count_all"] > 0
    assert hidden["bbox_obj"] == hidden["bbox_visib"] == outside["bbox_obj"] == [-1] * 4
    assert (plain["bbox_obj"], plain["visib_fract"]) == (plain["bbox_visib"], 1)
    assert cut["bbox_obj"][0] < 0 == cut["bbox_visib"][0]
    assert 0 < cut["visib_fract"] < 1


def test_depth_beyond_16_bits_is_missing_and_never_saturated(tmp_path, frames):
    depth = np.zeros((90, 160), np.float32)
    depth[0, :8] = 6.5535, 6.5536, 7, 65.535, 66, np.inf, np.nan, -1
    labels = dataclasses.replace(frames[0].labels, depth=depth)
    frame = dataclasses.replace(frames[0], depth=depth, labels=labels)
    folder = write(tmp_path, make_video(frame_count=1), [frame]) / "imd/videos" / NAME
    for name in ("depth_fine", "depth_clean"):
        assert pixels(folder / name / "000000.png")[0, :8].tolist() == [65535] + [0] * 7
    assert pixels(folder / "depth/000000.png")[0, 1:8].tolist() == [6554, 7000, 65535, 0, 0, 0, 0]


def test_the_formats_share_their_images(root):
    video, scene = root / "imd/videos" / NAME, root / "bop/d405/test/000000"
    sequence = sorted((root / "imd/ycbineoat").iterdir())[1]
    for one, other in [
        (video / "rgb/000001.png", scene / "rgb/000001.png"),
        (video / "rgb/000001.png", sequence / "rgb/000001.png"),
        (video / "depth_fine/000001.png", scene / "depth/000001.png"),
        (sequence / "masks/000002.png", scene / "mask_visib/000002_000001.png"),
        (sequence / "masks_whole/000002.png", scene / "mask/000002_000001.png"),
    ]:
        assert one.samefile(other)


@pytest.mark.parametrize("threads", [1, 4])
def test_the_bytes_do_not_depend_on_order_threads_or_folder(tmp_path, root, frames, threads):
    assert contents(write(tmp_path, make_video(), frames[::-1], threads=threads)) == contents(root)


def test_writing_again_gives_the_same_files(tmp_path, root, frames):
    write(tmp_path, make_video(), frames[::-1])
    assert contents(write(tmp_path, make_video(), frames)) == contents(root)


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_the_same_alone(tmp_path, root, frames, name):
    write(tmp_path, make_video(), frames, [name])
    assert {path.name for path in tmp_path.iterdir()} == {name, "manifest.json"}
    assert contents(tmp_path / name) == contents(root / name)


def test_the_manifest_comes_last_and_lists_every_cameras_videos(tmp_path, frames):
    dataset = Dataset(tmp_path, FORMATS, LABELLING, {"seed": 3})
    notes = []
    for camera, number in [("my rgbd", 0), ("d405", 1), ("d405", 0)]:
        scene = f"{number:06d}_random"
        video = make_video(frame_count=1, camera=camera, number=number, scene=scene)
        with pytest.raises(ValueError, match="are missing"):
            dataset.finish_video(video, [])
        with pytest.raises(ValueError, match="has no frame 1"):
            dataset.write_frame(video, frames[1])
        notes.append(dataset.finish_video(video, [dataset.write_frame(video, frames[0])]))
    assert not (tmp_path / "manifest.json").exists()
    dataset.finish(notes)
    manifest = load(tmp_path / "manifest.json")
    assert (manifest["format_version"], manifest["config"]) == (1, {"seed": 3})
    assert [entry["obj_id"] for entry in manifest["objects"]] == [2, 7]
    assert manifest["objects"][1]["T_model_file"][2][3] == 0.3
    scenes = ["d405/test/000000", "d405/test/000001", "my_RGBd/test/000000"]
    for video, scene in zip(manifest["videos"], scenes, strict=True):
        assert load(tmp_path / "bop" / scene / "scene_video.json") == video
        assert (tmp_path / "imd/videos" / video["name"]).is_dir()
    assert (tmp_path / "bop/my_RGBd/models/obj_000002.ply").is_file()


def test_an_unknown_format_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(SimgenError, match="Did you mean 'bop'"):
        Dataset(tmp_path, ["imd", "bopp"], LABELLING, {})
    assert not list(tmp_path.iterdir())


def test_frames_leave_nothing_in_memory(tmp_path, frames):
    dataset, video = Dataset(tmp_path, FORMATS, LABELLING, {}), make_video(frame_count=60)
    dataset.write_frame(video, frames[0])
    tracemalloc.start()
    for index in range(1, 60):
        dataset.write_frame(video, dataclasses.replace(frames[1], index=index))
    gc.collect()
    # Python's table of interned path names may be rebuilt at any moment.
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(False, "*/pathlib.py")])
    tracemalloc.stop()
    assert sum(trace.size for trace in kept.traces) < 59 * 500


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1), np.uint8), ((3, 5), np.uint16), ((2, 1, 3), np.uint8), ((720, 1280, 3), np.uint8)],
)
def test_png_is_lossless_at_any_size_and_stride(shape, dtype):
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)[:, ::-1]
    content = png.encode(image)
    Image.open(io.BytesIO(content)).verify()
    assert (pixels(io.BytesIO(content)) == image).all()


def test_png_bytes_are_the_same_in_every_process():
    # Short repeats make ISA-L's output depend on memory addresses, unless that is prevented.
    script = """
import hashlib, numpy as np
from simgen.formats import png
images = np.tile(np.random.default_rng(0).integers(0, 256, (30000, 1, 12), np.uint8), 20)
print(hashlib.sha256(b"".join(map(png.encode, images))).hexdigest())
"""
    assert len({subprocess.check_output([sys.executable, "-c", script]) for _ in range(3)}) == 1
