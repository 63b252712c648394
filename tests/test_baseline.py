"""The baselines, on scenes whose depth comes from an independent ray caster."""

import json
import shutil
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import trimesh
from reference_caster import depth_of
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import simgen
from scenes import box, cylinder, place, scene_of
from simgen import SimgenError
from simgen.assets.load import model_from_mesh
from simgen.cli import app
from simgen.evaluate.baseline import segment_dataset, track_dataset
from simgen.evaluate.baseline.tracker import DepthFrame, Start, track
from simgen.formats.dataset import Dataset
from simgen.formats.writer import Labelling
from simgen.frame import Frame, Video
from simgen.geometry import Intrinsics, invert, look_at, rigid, transform
from simgen.render.labels import Labeller

CAMERA = Intrinsics(200, 150, 220, 220, 99.5, 74.5)
# At the parts' distance. Along a flat face only the outline tells where a part is.
PIXEL_MM = 1.6
TABLE = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]]) * 0.2
_CORNERS = [(0, 0, 0), (70, 0, 0), (0, 40, 0), (50, 30, 0), (0, 0, 30), (25, 0, 20), (0, 30, 30)]
WEDGE = model_from_mesh("wedge", trimesh.convex.convex_hull(np.array(_CORNERS) / 1000))
DISC, BLOCK = cylinder(0.015, 0.015), box(0.09, 0.05, 0.015)
TINY_SAM2 = "facebook/sam2.1-hiera-tiny"


def standing(model, x, y):
    return model, rigid(translation=(x, y, -model.vertices[:, 2].min()))


PARTS = [standing(WEDGE, -0.04, -0.02), standing(DISC, 0.04, -0.03), standing(BLOCK, 0.02, 0.05)]


def orbit(degrees):
    angle = np.radians(degrees)
    return look_at((0.25 * np.sin(angle), -0.25 * np.cos(angle), 0.25), (0, 0, 0))


def film(shots, table=True, noise=0.0):
    """Frames, starts and true poses for each shot, which is a `T_world_camera` and its parts."""
    frames, truth, starts, rng = [], [], {}, np.random.default_rng(0)
    for T_world_camera, parts in shots:
        poses = [invert(T_world_camera) @ T for _, T in parts]
        meshes = [transform(T, m.vertices)[m.faces] for T, (m, _) in zip(poses, parts, strict=True)]
        meshes += [transform(invert(T_world_camera), TABLE)] * table
        layers = np.array([depth_of(each, CAMERA.matrix, 150, 200) for each in meshes])
        depth = layers.min(axis=0) + rng.normal(0, noise, (150, 200))
        masks = (layers == layers.min(axis=0)) & np.isfinite(layers)
        starts = starts or {i: Start(poses[i], masks[i], parts[i][0]) for i in range(len(parts))}
        frames.append(DepthFrame(np.where(np.isfinite(depth), depth, 0), CAMERA))
        truth.append(poses)
    return frames, starts, np.array(truth)


@cache
def circling(step, count, noise=0.0):
    return film([(orbit(step * i), PARTS) for i in range(count)], noise=noise)


def errors(poses, truth):
    """(frames, parts) in mm, and in degrees."""
    estimates = np.array([list(each.values()) for each in poses])
    steps = (np.linalg.inv(truth) @ estimates).reshape(-1, 4, 4)
    shift, turn = np.linalg.norm(steps[:, :3, 3], axis=1), Rotation.from_matrix(steps[:, :3, :3])
    shape = truth.shape[:2]
    return 1000 * shift.reshape(shape), np.degrees(turn.magnitude()).reshape(shape)


@pytest.mark.parametrize("protocol", ["tracking", "one-shot"])
@pytest.mark.parametrize(("step", "count"), [(8, 8), (45, 8), (120, 3)])
def test_exact_depth_gives_the_pose_whatever_the_step(step, count, protocol):
    frames, starts, truth = circling(step, count)
    mm, degrees = errors(track(frames, starts, protocol), truth)
    assert mm.max() < PIXEL_MM
    assert np.median(mm[1:]) < 0.2
    assert degrees[:, 0].max() < 1


def test_a_symmetric_block_is_followed_all_the_way_round():
    frames, starts, truth = circling(45, 8)
    assert errors(track(frames, starts), truth)[1][:, 2].max() < 1


def test_noise_holes_and_outliers_do_not_lose_it():
    frames, starts, truth = circling(8, 8, 0.001)
    spoilt, rng = [], np.random.default_rng(1)
    for frame in frames:
        draw = rng.random(frame.depth.shape)
        wrong = frame.depth * rng.uniform(0.8, 1.2, draw.shape)
        depth = np.select([draw < 0.2, draw < 0.25, draw < 0.3], [0, np.nan, wrong], frame.depth)
        spoilt.append(DepthFrame(depth, CAMERA))
    mm, degrees = errors(track(spoilt, starts), truth)
    assert mm.max() < 3 * PIXEL_MM
    assert mm[1:].mean() < 1
    assert degrees[:, [0, 2]].max() < 4


def test_a_thin_plate_is_not_dragged_onto_the_table():
    plate = [standing(box(0.05, 0.03, 0.004), 0.03, 0.02)]
    frames, starts, truth = film([(orbit(10 * i), plate) for i in range(8)], noise=0.0005)
    assert errors(track(frames, starts), truth)[0].max() < PIXEL_MM


def test_noise_does_not_spin_a_disc():
    frames, starts, truth = film([(orbit(0), PARTS[1:2])] * 25, noise=0.0005)
    assert errors(track(frames, starts), truth)[1].max() < 5


@pytest.mark.parametrize("table", [True, False])
def test_an_object_that_is_lifted_and_tipped_is_followed(table):
    turns = Rotation.from_euler("x", np.arange(12)[:, None] * 3, degrees=True).as_matrix()
    moves = [rigid(turn, (0.002 * i, 0, 0.004 * i)) for i, turn in enumerate(turns)]
    shots = [(orbit(60), [(WEDGE, PARTS[0][1] @ move)]) for move in moves]
    frames, starts, truth = film(shots, table)
    mm, degrees = errors(track(frames, starts), truth)
    assert mm.max() < 1.5
    assert degrees.max() < 2


def test_it_finds_objects_again_after_frames_without_depth():
    frames, starts, truth = circling(8, 8)
    blank = DepthFrame(np.zeros((150, 200)), CAMERA)
    poses = track([*frames[:2], *[blank] * 5, frames[7]], starts)
    assert np.array_equal(poses[6][0], poses[1][0])
    assert errors(poses, truth)[0][7].max() < 1


def test_an_object_that_leaves_the_view_does_not_fly_off():
    shots = [[standing(WEDGE, 0.02 * i, 0)] for i in range(2, 13)]
    frames, starts, truth = film([(orbit(0), parts) for parts in shots])
    for frame in frames:
        frame.depth[np.random.default_rng(0).random((150, 200)) < 0.8] = 0
    last = track(frames + frames[-1:] * 30, starts)[-1][0]
    assert np.linalg.norm(last[:3, 3] - truth[-1, 0, :3, 3]) < 0.15


def test_the_top_of_a_large_box_is_not_taken_for_the_table():
    parts = [standing(box(0.2, 0.14, 0.07), 0, 0)]
    frames, starts, truth = film([(orbit(15 * i), parts) for i in range(8)], noise=0.0005)
    assert errors(track(frames, starts), truth)[0].max() < 3 * PIXEL_MM


def test_without_a_mesh_the_masked_points_are_followed():
    frames, starts, truth = circling(8, 8)
    bare = {0: starts[0]._replace(model=None), 1: Start(truth[0, 1], np.zeros((150, 200), bool))}
    poses = track(frames[:4], bare)[1:]
    assert all(list(each) == [0] for each in poses)
    mm, degrees = errors(poses, truth[1:4, :1])
    assert mm.max() < 2
    assert degrees.max() < 3


def test_one_shot_takes_each_frame_of_the_second_half_alone():
    frames, starts, _ = circling(8, 8, 0.001)
    forwards = track(frames, starts, "one-shot")
    backwards = track(frames[:4] + frames[:3:-1], starts, "one-shot")
    np.testing.assert_equal(forwards[4:], backwards[:3:-1])
    np.testing.assert_equal(forwards[:4], track(frames[:4], starts))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """One video of four frames, with a first part that is never in view."""
    models = {1: DISC, 2: replace(WEDGE, name="../we dge"), 3: BLOCK}
    spots = [(0.9, 0, 0.0075), PARTS[0][1][:3, 3], PARTS[2][1][:3, 3]]
    parts = tuple(replace(place(models[i], at), obj_id=i) for i, at in enumerate(spots, 1))
    labeller, frames = Labeller(scene_of(*parts)), []
    for index in range(4):
        labels = labeller.label(CAMERA, orbit(10 * index))
        colour = np.full((150, 200, 3), 60, np.uint8)
        for (model, T), paint in zip(PARTS[::2], [(220, 40, 40), (40, 220, 220)], strict=True):
            triangles = transform(invert(orbit(10 * index)) @ T, model.vertices)[model.faces]
            colour[abs(depth_of(triangles, CAMERA.matrix, 150, 200) - labels.depth) < 1e-4] = paint
        frames.append(Frame(index, index, orbit(10 * index), None, 1, colour, labels.depth, labels))
    video = Video(0, "000000_random", "random", parts, "orbit_45", "d405", CAMERA, *[None] * 3, 4)
    root = tmp_path_factory.mktemp("tracked")
    labelling = Labelling({i: model.name for i, model in models.items()}, models)
    Dataset(root, ("imd", "bop", "fat"), labelling, {}).write([(video, frames)])
    return root


@pytest.mark.parametrize(("path", "warned"), [("shell", True), ("orbit_45", False)])
def test_views_that_are_no_video_bring_a_warning(root, tmp_path, path, warned):
    dataset = simgen.open(root / "imd")
    videos = tuple(replace(video, trajectory=path) for video in dataset.videos)
    summary = simgen.baseline(replace(dataset, videos=videos), tmp_path)
    assert any("too far apart" in warning for warning in summary.warnings) == warned


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("layout", "protocol", "targets"),
    [("imd", "tracking", 6), ("bop", "one-shot", 4), ("fat", "tracking", 6)],
)
def test_eval_reads_the_output_with_no_options(root, tmp_path, layout, protocol, targets):
    paths = str(root / layout), str(tmp_path)
    ran = CliRunner().invoke(app, ["baseline", paths[0], "--out", paths[1], "--protocol", protocol])
    assert f"simgen eval {paths[0]} {paths[1]}" in ran.output
    figures = json.loads(CliRunner().invoke(app, ["eval", *paths, "--json"]).stdout)
    assert (figures["protocol"], figures["targets"], figures["missing"]) == (protocol, targets, 0)
    assert not figures["warnings"]
    assert not figures["aligned"]
    assert figures["te_mm"] < 1
    assert figures["re_deg"] < 1
    dataset = simgen.open(root / layout)
    in_memory = simgen.evaluate_predictions(dataset, track_dataset(dataset, protocol))
    assert in_memory.figures["te_mm"] == pytest.approx(figures["te_mm"])


@pytest.mark.parametrize("protocol", ["tracking", "one-shot"])
def test_no_later_label_and_no_camera_pose_is_used(root, tmp_path, protocol):
    copy = shutil.copytree(root / "bop/d405", tmp_path / "copy")
    (scene,) = (copy / "test").iterdir()
    poses, cameras = (
        json.loads((scene / f"scene_{each}.json").read_text()) for each in ("gt", "camera")
    )
    unturned = np.eye(3).ravel().tolist()
    for frame in "123":
        for label in poses[frame]:
            label.update(cam_R_m2c=unturned, cam_t_m2c=[0, 0, 900])
    for camera in cameras.values():
        camera.update(cam_R_w2c=unturned, cam_t_w2c=[1, 2, 3])
    (scene / "scene_gt.json").write_text(json.dumps(poses))
    (scene / "scene_camera.json").write_text(json.dumps(cameras))
    masks = list(scene.glob("mask*/00000[123]_*.png"))
    assert masks
    for path in masks:
        path.write_bytes(b"not a picture")
    simgen.baseline(root / "bop", tmp_path / "a", protocol=protocol)
    simgen.baseline(copy, tmp_path / "b", protocol=protocol)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_only_its_own_untouched_output_is_replaced(root, tmp_path):
    simgen.baseline(root, tmp_path)
    first = contents(tmp_path)
    simgen.baseline(root, tmp_path)
    assert contents(tmp_path) == first
    with pytest.raises(SimgenError, match="new or empty"):
        simgen.baseline(root, tmp_path, protocol="one-shot")
    next(tmp_path.rglob("000002.txt")).write_text("mine")
    edited, dataset = contents(tmp_path), contents(root)
    for out in (tmp_path, root, tmp_path / "predictions.json"):
        with pytest.raises(SimgenError, match="new or empty"):
            simgen.baseline(root, out)
    assert (contents(tmp_path), contents(root)) == (edited, dataset)


def test_a_run_that_fails_leaves_nothing_to_score(root, tmp_path):
    copy = shutil.copytree(root / "bop/d405", tmp_path / "copy")
    next(copy.glob("test/*/depth/000003.png")).write_bytes(b"cut short")
    with pytest.raises(SimgenError, match=r"000003\.png"):
        simgen.baseline(copy, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_a_videos_name_cannot_lead_out_of_the_folder(root, tmp_path):
    dataset = simgen.open(root)
    dataset = replace(dataset, videos=(replace(dataset.videos[0], name="../outside"),))
    with pytest.raises(SimgenError, match="cannot name a folder"):
        simgen.baseline(dataset, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sam"}, "sam2"),
        ({"protocol": "oneshot"}, "one-shot"),
        ({"method": "sam2", "protocol": "one-shot"}, "for poses"),
        ({"model": "meshes"}, "--models"),
        ({"method": "sam2"}, r'pip install "\.\[sam2\]"'),
    ],
)
def test_bad_choices_and_a_missing_extra_are_named(root, tmp_path, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "simgen.evaluate.baseline.sam2", raising=False)
    with pytest.raises(SimgenError, match=message):
        simgen.baseline(root, tmp_path, **options)


def test_real_xtion_frames_are_tracked(shared_data, tmp_path):
    dataset = simgen.open(shared_data / "real/xtion_ycb_video", models=shared_data / "ycb")
    simgen.baseline(dataset, tmp_path)
    figures = simgen.evaluate_predictions(dataset, tmp_path).figures
    assert (figures["targets"], figures["missing"]) == (3, 0)
    assert figures["add_mm"] < 3


def test_sam2_follows_two_parts_and_keeps_few_frames(root, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="the sam2 extra is not installed")
    pytest.importorskip("transformers", reason="the sam2 extra is not installed")
    from simgen.evaluate.baseline import sam2

    model, kept = sam2._load(TINY_SAM2), []
    model.config.num_maskmem = model.config.max_object_pointers_in_encoder = 2
    model.register_forward_pre_hook(lambda _, given: kept.append(given[0]))
    monkeypatch.setattr(sam2, "_load", lambda name: model)
    simgen.baseline(root, tmp_path, "sam2", model=TINY_SAM2)
    figures = simgen.evaluate_predictions(root, tmp_path).figures
    assert (figures["targets"], figures["missing"]) == (6, 0)
    assert figures["iou_mean"] > 0.9
    assert list(kept[-1].processed_frames) == [3]
    assert list(kept[-1].output_dict_per_obj[0]["non_cond_frame_outputs"]) == [2, 3]
    dataset = simgen.open(root)
    in_memory = simgen.evaluate_predictions(dataset, segment_dataset(dataset, model=TINY_SAM2))
    assert in_memory.figures["iou_mean"] == pytest.approx(figures["iou_mean"])
