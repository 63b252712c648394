"""The same numbers in every format: read back from the files, and held against closed forms."""

import dataclasses

import cv2
import igl
import numpy as np
import pytest
import trimesh
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from ruamel.yaml import YAML
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from test_formats import bop_pose, load, pixels

from scenes import box, cylinder, from_above, scene_of
from simgen.assets import ycb
from simgen.assets.load import load_model, model_from_mesh
from simgen.assets.model import Texture
from simgen.errors import SimgenError
from simgen.formats import coco, fat, fat_objects, yolo
from simgen.formats.bop_eval_model import even_mesh
from simgen.formats.dataset import FORMATS, Dataset
from simgen.formats.writer import Labelling
from simgen.frame import Frame, Video
from simgen.geometry import Intrinsics, rigid, transform
from simgen.render.labels import Labeller
from simgen.scene.placed import PlacedPart
from simgen.storage import CAD_MODELS

REFERENCE = Intrinsics(640, 480, 600.0, 600.0, 319.5, 239.5)
SKEWED = Intrinsics(640, 480, 572.4, 573.6, 325.3, 242.0)
SMALL = REFERENCE.resized(160, 120)
T_WORLD_CAMERA = from_above(0.9, 0.02, -0.03)
TURN = Rotation.from_rotvec((0.7, -0.4, 1.1)).as_matrix()
PLATE = box(0.04, 0.04, 0.001)


def seen(model, position, rotation=None, obj_id=1, finish="blasted"):
    """A part at this pose in the camera's frame."""
    return PlacedPart(obj_id, model, T_WORLD_CAMERA @ rigid(rotation, position), "brass", finish)


def shoot(parts, camera=REFERENCE, number=0, name="cam"):
    """A video of one frame, whose sensed depth is exact."""
    labels = Labeller(scene_of(*parts)).label(camera, T_WORLD_CAMERA)
    colour = np.repeat(50 * labels.instances[..., None], 3, axis=2).astype(np.uint8)
    scene = f"{number:06d}_random"
    video = Video(
        number, scene, "random", tuple(parts), "ur5_snapshots", name, camera, None, None, None, 1
    )
    return video, [Frame(0, 0.0, T_WORLD_CAMERA, None, None, colour, labels.depth, labels)]


def write(root, *shots, formats=FORMATS, unused=(), **options):
    used = {part.obj_id: part.model for video, _ in shots for part in video.parts}
    names = {obj_id: model.name for obj_id, model in used.items()} | dict(unused)
    Dataset(root, formats, Labelling(names, used, **options), {}).write(shots)
    return root


def fat_folder(root, camera="cam"):
    (folder,) = root.glob(f"fat/{camera}/*/snapshots")
    return folder


def fat_pose(entry):
    """In centimetres."""
    return rigid(Rotation.from_quat(entry["quaternion_xyzw"]).as_matrix(), entry["location"])


def filled(polygon, shape):
    """As Ultralytics fills a polygon."""
    return cv2.fillPoly(np.zeros(shape, np.uint8), [polygon.astype(np.int32)], 1) > 0


def masks_by_format(root, camera):
    """The first part's visible mask."""
    shape = (camera.height, camera.width)
    (line, *_) = next(root.glob("yolo/labels/train/*")).read_text().splitlines()
    files = {
        "coco": COCO(root / "coco/annotations/instances_train.json"),
        "bop's coco": COCO(root / "bop/cam/test/000000/scene_gt_coco.json"),
    }
    return {
        "imd": pixels(next(root.glob("imd/videos/*/instances/000000.png"))) == 1,
        "bop": pixels(root / "bop/cam/test/000000/mask_visib/000000_000000.png") > 0,
        "fat": pixels(fat_folder(root) / "000000.seg.png") == 12,
        "yolo": filled(np.array(line.split()[1:], float).reshape(-1, 2) * shape[::-1], shape),
        **{name: file.annToMask(file.anns[1]) > 0 for name, file in files.items()},
    }


@pytest.mark.parametrize(("unit", "side"), [("mm", 40), ("cm", 4), ("m", 0.04)])
def test_a_cube_in_any_unit_is_written_in_each_format_s_own(tmp_path, unit, side):
    trimesh.creation.box([side] * 3).export(tmp_path / "cube.stl")
    root = write(tmp_path, shoot([seen(load_model(tmp_path / "cube.stl", unit), (0, 0, 0.3))]))
    for name, mask in masks_by_format(root, REFERENCE).items():
        assert mask[197:283, 277:363].sum() == mask.sum() == 86 * 86, name
    scene, folder = root / "bop/cam/test/000000", fat_folder(root)
    assert pixels(scene / "depth/000000.png")[240, 320] == 2800
    assert pixels(folder / "000000.depth.png")[240, 320] == 2800
    assert load(scene / "scene_gt.json")["0"][0]["cam_t_m2c"] == pytest.approx([0, 0, 300])
    (entry,) = load(folder / "000000.json")["objects"]
    assert entry["location"] == pytest.approx([0, 0, 30])
    assert entry["bounding_box"] == {"top_left": [197, 277], "bottom_right": [282, 362]}
    (label,) = load(root / "coco/annotations/instances_train.json")["annotations"]
    assert (label["bbox"], label["area"]) == ([277, 197, 86, 86], 86 * 86)


def test_far_and_empty_depth_is_missing_in_bop_and_fat(tmp_path):
    video, (frame,) = shoot([seen(PLATE, (0, 0, 0.3))], SMALL)
    depth = frame.depth.copy()
    depth[0, :3] = 0.3, 7, 0
    write(tmp_path, (video, [dataclasses.replace(frame, depth=depth)]), formats=["bop", "fat"])
    scene = tmp_path / "bop/cam/test/000000"
    for path in (scene / "depth/000000.png", fat_folder(tmp_path) / "000000.depth.png"):
        assert pixels(path)[0, :3].tolist() == [3000, 0, 0]
    assert load(scene / "scene_camera.json")["0"]["depth_scale"] == 0.1


def test_each_camera_s_intrinsics_come_back_from_every_format(tmp_path):
    parts, cameras = [seen(PLATE, (0, 0, 0.3))], {"first": SMALL, "second": SKEWED}
    root = write(tmp_path, *(shoot(parts, k, name=name) for name, k in cameras.items()))
    for name, k in cameras.items():
        (settings,) = load(fat_folder(root, name) / "_camera_settings.json")["camera_settings"]
        lens = {"fx": k.fx, "fy": k.fy, "cx": k.cx, "cy": k.cy, "s": 0}
        assert settings["intrinsic_settings"] == {"resX": k.width, "resY": k.height, **lens}
        assert settings["captured_image_size"] == {"width": k.width, "height": k.height}
        stored = load(root / f"bop/{name}/test/000000/scene_camera.json")["0"]["cam_K"]
        assert stored == [k.fx, 0, k.cx, 0, k.fy, k.cy, 0, 0, 1]
        assert load(root / f"bop/{name}/camera.json").items() >= dataclasses.asdict(k).items()
        assert (np.loadtxt(next(root.glob(f"imd/ycbineoat/*{name}*/cam_K.txt"))) == k.matrix).all()


@pytest.mark.parametrize(
    "camera",
    [
        SKEWED,
        dataclasses.replace(SKEWED, width=479, height=641),
        dataclasses.replace(SKEWED, fy=1.2 * 572.4),
    ],
)
def test_a_disc_is_centred_where_the_pinhole_puts_it_in_every_format(tmp_path, camera):
    root = write(tmp_path, shoot([seen(cylinder(0.01, 1e-5), (0.05, 0.03, 0.4))], camera))
    centre = pytest.approx((396.85, 242 + camera.fy * 0.075), abs=0.1)
    masks = masks_by_format(root, camera)
    masks["depth"] = pixels(fat_folder(root) / "000000.depth.png") == 4000
    for name, mask in masks.items():
        assert tuple(np.argwhere(mask).mean(axis=0)[::-1]) == centre, name
    (entry,) = load(fat_folder(root) / "000000.json")["objects"]
    assert tuple(entry["projected_cuboid_centroid"]) == centre


@pytest.fixture(scope="module")
def ell(tmp_path_factory):
    """An L whose file has it turned and far from the origin: its mesh, and its dataset."""
    arms = [
        trimesh.creation.box(bounds=[(0, 0, 0), (0.08, 0.02, 0.02)]),
        trimesh.creation.box(bounds=[(0, 0.02, 0), (0.02, 0.05, 0.02)]),
    ]
    source = trimesh.util.concatenate(arms).apply_transform(rigid(TURN.T, (0.4, -1.2, 0.1)))
    part = seen(model_from_mesh("ell", source), (0.05, 0.03, 0.3), TURN @ TURN)
    return source, write(tmp_path_factory.mktemp("ell"), shoot([part], SKEWED))


def posed_meshes(root):
    """The first part's mesh from each format, in the camera's frame and in metres."""
    truth = load(root / "bop/cam/test/000000/scene_gt.json")["0"][0]
    ply = trimesh.load(root / f"bop/cam/models/obj_{truth['obj_id']:06d}.ply")
    entry = load(fat_folder(root) / "000000.json")["objects"][0]
    exported = load(fat_folder(root) / "_object_settings.json")["exported_objects"]
    (F,) = (np.array(e["fixed_model_transform"]) for e in exported if e["class"] == entry["class"])
    obj = trimesh.load(root / "fat/models" / entry["class"] / "google_16k/textured.obj")
    sequence = min(root.glob("imd/ycbineoat/*"))
    pose = np.loadtxt(sequence / "annotated_poses/000000.txt")
    return {
        "bop": ply.apply_transform(bop_pose(truth, "m2c")).apply_scale(0.001),
        "fat": obj.apply_transform(fat_pose(entry) @ F.T).apply_scale(0.01),
        "imd": trimesh.load(sequence / "mesh.obj").apply_transform(pose),
    }


def test_plain_projection_of_each_format_s_mesh_covers_its_mask(ell):
    _, root = ell
    masks = masks_by_format(root, SKEWED)
    for name, mesh in posed_meshes(root).items():
        assert (mesh.centroid > 0).all()
        assert mesh.volume > 0, "the pose is a mirror image"
        fine = np.zeros((480 * 8, 640 * 8), np.uint8)
        for corners in mesh.triangles @ SKEWED.matrix.T:
            cv2.fillConvexPoly(fine, np.rint(8 * corners[:, :2] / corners[:, 2:]).astype(int), 1)
        drawn = fine[::8, ::8] > 0
        assert (drawn & masks[name]).sum() / (drawn | masks[name]).sum() > 0.98


def test_fat_s_camera_data_takes_the_world_to_the_camera(ell):
    folder = fat_folder(ell[1])
    record, (part,) = load(folder / "000000.json"), load(folder / "_video.json")["parts"]
    camera = {key.removesuffix("_worldframe"): v for key, v in record["camera_data"].items()}
    T_world_object = np.array(part["T_world_object"])
    T_world_object[:3, 3] *= 100
    expected = fat_pose(record["objects"][0])
    np.testing.assert_allclose(fat_pose(camera) @ T_world_object, expected, atol=1e-9)


def test_every_format_puts_each_vertex_of_the_user_s_mesh_at_one_point(ell):
    source, root = ell
    (entry,) = load(fat_folder(root) / "000000.json")["objects"]
    (exported,) = load(fat_folder(root) / "_object_settings.json")["exported_objects"]
    T = fat_pose(entry) @ np.transpose(exported["fixed_model_transform"])
    expected = transform(T, source.vertices) / 100
    for mesh in posed_meshes(root).values():
        assert KDTree(mesh.vertices).query(expected)[0].max() < 1e-7


def test_pnp_on_fat_s_cuboid_recovers_the_pose(tmp_path):
    write(tmp_path, shoot([seen(box(0.02, 0.04, 0.06), (0.03, -0.02, 0.3), TURN)]), formats=["fat"])
    (entry,) = load(fat_folder(tmp_path) / "000000.json")["objects"]
    # Front, then rear; each from top right to top left, bottom left and bottom right.
    face = [(1, -2), (-1, -2), (-1, 2), (1, 2)]
    corners = np.array([(x, y, z) for z in (3.0, -3.0) for x, y in face])
    _, turn, shift = cv2.solvePnP(
        corners, np.array(entry["projected_cuboid"]), REFERENCE.matrix, None
    )
    expected = rigid(TURN, (3, -2, 30))
    permuted = np.transpose(entry["pose_transform_permuted"])
    permuted[:3, :3] = permuted[:3, :3] @ [(0, 0, 1), (1, 0, 0), (0, -1, 0)]
    for pose in (rigid(cv2.Rodrigues(turn)[0], shift.ravel()), fat_pose(entry), permuted):
        np.testing.assert_allclose(pose, expected, atol=1e-5)


def stand_in(known):
    return dataclasses.replace(box(*known.size), name=known.name, ycb_id=known.ycb_id)


def test_real_ycbm_frames_follow_from_their_poses(shared_data):
    folder = shared_data / "formats/ycbm_frames"
    entries = [entry for path in sorted(folder.glob("0*")) for entry in load(path)["objects"]]
    points = np.concatenate([entry["cuboid"] for entry in entries])
    projected = np.concatenate([entry["projected_cuboid"] for entry in entries])
    (fx, cx), (fy, cy) = (
        np.polyfit(points[:, i] / points[:, 2], projected[:, i], 1) for i in (0, 1)
    )
    assert (fx, fy, cx, cy) == pytest.approx((537.7640, 533.3196, 481.5971, 273.2865), abs=1e-4)
    camera = Intrinsics(960, 540, fx, fy, cx, cy)
    # The files' rotations passed through 32-bit floats, and are only this close to orthonormal.
    stored = np.array([entry["pose_transform_permuted"] for entry in entries])[:, :3, :3]
    grain = np.abs(stored @ stored.transpose(0, 2, 1) - np.eye(3)).max()
    assert grain < 1e-5
    # No corner is further than 15 cm, or 150 pixels, from its centroid.
    tolerances = {"pose_transform_permuted": grain, "quaternion_xyzw": grain}
    tolerances |= {"cuboid": 15 * grain, "projected_cuboid": 150 * grain}
    for entry in entries:
        pose = fat_pose(entry)
        pose[:3, 3] /= 100
        cuboid = fat_objects.cuboid_cm(stand_in(ycb.by_name(entry["class"])))
        ours = fat_objects.pose_fields(pose, cuboid, camera)
        assert set(entry) - set(ours) == {"bounding_box", "class", "visibility"}
        ours["quaternion_xyzw"] *= np.sign(entry["quaternion_xyzw"][3])
        for key, value in ours.items():
            tolerance = tolerances.get(key, 1e-10)
            np.testing.assert_allclose(value, entry[key], rtol=0, atol=tolerance, err_msg=key)
        assert (
            entry["visibility"]
            <= fat_objects.share_in_image(ours["projected_cuboid"], 960, 540) + 1e-6
        )
    for real in load(folder / "_object_settings.json")["exported_objects"]:
        ours = fat_objects.fixed_model_transform(stand_in(ycb.by_name(real["class"])))
        np.testing.assert_allclose(ours, real["fixed_model_transform"], atol=3e-3)


def test_a_ycb_scene_has_ycbm_s_folders_keys_and_frames(tmp_path):
    cracker, mug = (stand_in(ycb.by_id(number)) for number in (2, 14))
    parts = [seen(mug, (0.15, 0, 0.6), TURN, 14), seen(cracker, (-0.1, 0, 0.6), obj_id=2)]
    root = write(tmp_path, shoot(parts, SMALL))
    folder = root / "fat/cam/003_025-000000/snapshots"
    assert {path.name for path in folder.glob("0*")} == {
        f"000000.{suffix}" for suffix in ("jpg", "png", "json", "depth.png", "seg.png")
    }
    assert np.unique(pixels(folder / "000000.seg.png")).tolist() == [0, 24, 168]
    entry = load(folder / "000000.json")["objects"][1]
    assert (entry["class"], len(entry)) == ("003_cracker_box", 10)
    # The aligned y axis points down the box, which is the scan's −z.
    np.testing.assert_allclose(fat_pose(entry)[:3, 1], (0, 0, -1), atol=1e-5)
    meshes = posed_meshes(root)
    assert KDTree(meshes["fat"].vertices).query(meshes["bop"].vertices)[0].max() < 1e-7


@pytest.fixture(scope="module")
def plates():
    """Clear, half hidden, half outside the image, and hidden; then the two that hide."""
    places = [(-0.1, -0.06), (0.02, -0.06), (0.16, 0.06), (-0.04, 0.06)]
    parts = [seen(PLATE, (x, y, 0.3), obj_id=i) for i, (x, y) in enumerate(places, 1)]
    covers = [(0.04, -0.06), (-0.04, 0.06)]
    return shoot(parts + [seen(PLATE, (x, y, 0.299), obj_id=5) for x, y in covers])


def test_visibility_has_each_format_s_meaning(tmp_path, plates):
    root = write(tmp_path, plates)
    infos = load(root / "bop/cam/test/000000/scene_gt_info.json")["0"]
    assert [info["visib_fract"] for info in infos] == pytest.approx(
        [1, 0.5, 0.5, 0, 1, 1], abs=0.02
    )
    assert infos[3]["bbox_visib"] == [-1] * 4
    entries = load(fat_folder(root) / "000000.json")["objects"]
    assert {entry["instance_id"]: entry["visibility"] for entry in entries} == pytest.approx(
        {1: 1, 2: 0.5, 3: 0.5, 5: 1, 6: 1}, abs=0.02
    )
    assert (pixels(fat_folder(root) / "000000.is.png") == plates[1][0].labels.instances).all()
    targets = load(root / "bop/cam/test_targets_bop19.json")
    assert {t["obj_id"]: t["inst_count"] for t in targets} == {1: 1, 2: 1, 3: 1, 5: 2}
    assert load(root / "bop/cam/test_targets_bop24.json") == [{"scene_id": 0, "im_id": 0}]
    in_bop = load(root / "bop/cam/test/000000/scene_gt_coco.json")["annotations"]
    in_coco = load(root / "coco/annotations/instances_train.json")["annotations"]
    assert [label["category_id"] for label in in_coco] == [1, 2, 3, 5, 5]
    assert (in_bop[1]["bbox"][2], in_coco[1]["bbox"][2]) == (80, 40)
    lines = next(root.glob("yolo/labels/train/*")).read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["0", "1", "2", "4", "4"]


@pytest.mark.parametrize(("gate", "visibility"), [(False, 1), (True, 0.75)])
def test_only_the_depth_gate_lets_sensed_depth_change_fat_s_labels(tmp_path, gate, visibility):
    video, (frame,) = shoot([seen(PLATE, (0, 0, 0.3))])
    depth = frame.depth.copy()
    depth[:240, :320] -= 0.041
    depth[:240, 320:] += 0.039
    depth[240:, :320] = 0
    shot = (video, [dataclasses.replace(frame, depth=depth)])
    folder = fat_folder(write(tmp_path, shot, formats=["fat"], fat_depth_gate=gate))
    assert load(folder / "000000.json")["objects"][0]["visibility"] == visibility
    assert np.count_nonzero(pixels(folder / "000000.seg.png")) == 80 * 80 * visibility


@pytest.mark.parametrize(("ids", "greys"), [((22, 255), [22, 255]), ((1, 257), [1, 2])])
def test_fat_s_grey_levels_stay_distinct_with_many_classes(tmp_path, ids, greys):
    parts = [seen(PLATE, (x, 0, 0.3), obj_id=i) for x, i in zip((-0.05, 0.05), ids, strict=True)]
    folder = fat_folder(write(tmp_path, shoot(parts, SMALL), formats=["fat"]))
    exported = load(folder / "_object_settings.json")["exported_objects"]
    assert [entry["segmentation_class_id"] for entry in exported] == greys
    assert [entry["class"] for entry in exported] == [f"box_{i}" for i in ids]
    assert pixels(folder / "000000.seg.png")[60, [55, 105]].tolist() == greys


def test_fat_refuses_more_classes_in_a_scene_than_it_can_tell_apart(tmp_path):
    parts = [seen(PLATE, (0, 0, -1), obj_id=i) for i in range(1, 257)]
    with pytest.raises(SimgenError, match="256 different objects"):
        write(tmp_path, shoot(parts, SMALL), formats=["fat"])


def test_fat_s_class_names_are_folders_that_differ_in_any_case():
    names = dict(enumerate(["nut", "Nut", "nut_2", "../x", "齿轮", "轴", "a_16k", "Düse"], 1))
    classes = fat.class_names(names)
    assert len({name.lower() for name in classes.values()}) == len(names)
    assert [classes[i] for i in (3, 4, 7, 8)] == ["nut_2", "_x", "a_16k_7", "Duse"]


@pytest.mark.parametrize("finish", ["textured", "blasted"])
def test_a_model_s_texture_is_written_and_counted_only_where_it_is_shown(tmp_path, finish):
    model = box(0.02, 0.04, 0.06)
    image = np.zeros((16, 16, 3), np.uint8)
    image[:8, :8], image[:8, 8:], image[8:, :8] = 255 * np.eye(3)
    uv = model.vertices[model.faces][..., :2] / (0.04, 0.08) + 0.5
    model = dataclasses.replace(model, texture=Texture(image, uv.astype(np.float32)))
    root = write(tmp_path, shoot([seen(model, (0, 0, 0.3), finish=finish)], SMALL))
    info = load(root / "bop/cam/models_eval/models_info.json")["1"]
    assert len(info.get("symmetries_discrete", [])) == (0 if finish == "textured" else 3)
    for name, mesh in posed_meshes(root).items():
        assert (mesh.visual.kind == "texture") == (finish == "textured"), name
        if finish == "textured":
            right, low = (mesh.vertices[:, :2] > 0).T.astype(int)
            colours = trimesh.visual.uv_to_color(mesh.visual.uv, mesh.visual.material.image)
            assert (colours[:, :3] == image[4 + 8 * low, 4 + 8 * right]).all(), name


def test_bop_s_symmetries_are_in_millimetres(tmp_path):
    prism = trimesh.creation.cylinder(0.02, 0.01, sections=3)
    root = write(tmp_path, shoot([seen(model_from_mesh("prism", prism), (0, 0, 0.3))], SMALL))
    listed = load(root / "bop/cam/models/models_info.json")["1"]["symmetries_discrete"]
    points = trimesh.load(root / "bop/cam/models/obj_000001.ply").vertices
    assert len(listed) == 5
    for S in np.reshape(listed, (-1, 4, 4)):
        assert KDTree(points).query(transform(S, points))[0].max() < 1e-4


def test_the_even_mesh_gives_the_errors_of_the_whole_surface():
    model = load_model(CAD_MODELS / "21_angle_bracket.step")
    vertices, faces = even_mesh(model)
    mesh = trimesh.Trimesh(model.vertices, model.faces)
    dense, _ = trimesh.sample.sample_surface(mesh, 20_000, seed=0)
    errors = [
        np.linalg.norm(points @ TURN - points, axis=1)
        for points in (vertices, dense, model.vertices)
    ]
    assert errors[0].mean() == pytest.approx(errors[1].mean(), rel=0.025)
    assert errors[2].mean() != pytest.approx(errors[1].mean(), rel=0.05)
    assert errors[0].max() == pytest.approx(errors[2].max(), rel=0.006)
    squares, _, _ = igl.point_mesh_squared_distance(dense[:2000], vertices, faces)
    assert np.sqrt(squares.max()) < 0.02 * model.diameter


def test_coco_and_yolo_split_by_scene_and_keep_their_ids_as_scenes_are_added(tmp_path):
    parts = [seen(PLATE, (x, 0, 0.3), obj_id=3) for x in (-0.05, 0.05)]
    shots = [shoot(parts, SMALL, n, camera) for n in range(3) for camera in ("a", "b")]
    options = {"formats": ["coco", "yolo"], "unused": {1: "no", 9: "1_000: 'ü'"}}
    few = write(tmp_path / "few", *shots[:4], **options)
    root = write(tmp_path / "all", *shots, **options).rename(tmp_path / "moved")
    data = YAML(typ="safe").load("%YAML 1.1\n---\n" + (root / "yolo/data.yaml").read_text())
    assert data.pop("names") == {0: "no", 1: "box", 2: "1_000: 'ü'"}
    image_ids, label_ids = [], []
    for split, scenes in [("train", {0, 2}), ("val", {1})]:
        truth, before = (COCO(f / f"coco/annotations/instances_{split}.json") for f in (root, few))
        names = {image["file_name"] for image in truth.imgs.values()}
        assert {int(name[:6]) for name in names} == scenes
        assert {path.name for path in (root / "yolo" / data[split]).iterdir()} == names
        assert all(
            (root / "coco" / split / n).samefile(root / "yolo" / data[split] / n) for n in names
        )
        assert before.anns.items() <= truth.anns.items()
        image_ids += truth.imgs
        label_ids += truth.anns
        found = [
            {key: label[key] for key in ("image_id", "category_id")}
            | {"segmentation": truth.annToRLE(label), "score": 1}
            for label in truth.anns.values()
        ]
        scores = COCOeval(truth, truth.loadRes(found), "bbox")
        scores.evaluate(), scores.accumulate(), scores.summarize()
        assert scores.stats[0] == pytest.approx(1)
    assert (sorted(image_ids), sorted(label_ids)) == (list(range(1, 7)), list(range(1, 13)))


def test_the_validation_share_holds_for_every_layout_in_a_cycle():
    validates = np.array([coco.split_of(n, 0.25) == "val" for n in range(400)])
    assert validates.reshape(-1, 4).mean(axis=0) == pytest.approx([0.25] * 4, abs=0.03)
    assert [coco.split_of(n, 0.001) for n in range(2)] == ["train", "val"]
    assert coco.split_of(1, 0) == "train"


def test_one_scene_gives_a_warning_and_no_validation_set(tmp_path, plates, caplog):
    write(tmp_path, plates, formats=["coco", "yolo"])
    assert load(tmp_path / "coco/annotations/instances_val.json")["images"] == []
    assert YAML(typ="safe").load(tmp_path / "yolo/data.yaml")["val"] == "images/train"
    assert "no scene is set aside for validation" in caplog.text


def blobs(seed):
    noise = np.random.default_rng(seed).random((40, 50)).astype(np.float32)
    return cv2.GaussianBlur(noise, (0, 0), 0.3 + seed % 4) > 0.49


def whole(mask):
    return mask, (slice(0, mask.shape[0]), slice(0, mask.shape[1]))


def test_run_lengths_decode_to_the_mask():
    for mask in [*map(blobs, range(8)), np.ones((3, 4), bool), np.eye(4, dtype=bool)]:
        counts = coco.run_lengths(whole(mask), *mask.shape)
        assert (counts[1:] > 0).all()
        assert (np.repeat(np.arange(len(counts)) % 2, counts) == mask.T.ravel()).all()


def test_a_polygon_keeps_every_hole_and_piece():
    for seed in range(40):
        count, pieces = cv2.connectedComponents(blobs(seed).astype(np.uint8))
        for mask in (pieces == piece for piece in range(1, count)):
            outline = yolo.polygon(whole(mask))
            assert len(outline) >= 3
            assert (filled(outline, mask.shape) == mask).all()
    apart = np.zeros((20, 40), bool)
    apart[2:9, 1:10] = apart[5:18, 15:25] = apart[17, 30] = True
    apart[8:12, 18:21] = False
    drawn = filled(yolo.polygon(whole(apart)), apart.shape)
    assert (drawn >= apart).all()
    assert (drawn & ~apart).sum() == 5 + 5  # one line across each gap
