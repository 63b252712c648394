"""Scoring, from files as each tool writes them, on a scene whose errors are made by hand."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import simgen
from scenes import box, cylinder, place, scene_of
from simgen import SimgenError, evaluate_predictions
from simgen.assets import ycb
from simgen.cli import app
from simgen.evaluate.bop_results import read_table
from simgen.evaluate.pose_checks import is_rigid
from simgen.evaluate.predictions import Masks, Poses
from simgen.formats.dataset import Dataset
from simgen.formats.writer import Labelling
from simgen.frame import Frame, Video
from simgen.geometry import Intrinsics, invert, look_at, rigid
from simgen.render.labels import Labeller

CAMERA = Intrinsics(160, 120, 150, 150, 79.5, 59.5)
MODELS = {1: replace(box(0.06, 0.04, 0.02), name="<b>$block$"), 2: cylinder(0.02, 0.03)}
# The first is never in view, so palette indices are not the parts' numbers.
PLACES = [(1, (0.6, 0, 0.01)), (1, (-0.06, 0, 0.01)), (1, (0.06, 0, 0.01)), (2, (0, 0.06, 0.015))]
HEADER = "scene_id,im_id,obj_id,score,R,t,time"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two videos of four frames, with three parts in view."""
    parts = tuple(replace(place(MODELS[i], at), obj_id=i) for i, at in PLACES)
    labeller, videos = Labeller(scene_of(*parts)), []
    for number, (view, back) in enumerate((("top_down", 0.01), ("orbit_45", 0.25))):
        frames = []
        for index in range(4):
            pose = look_at((0.01 * index, -back, 0.3), (0, 0, 0))
            labels, colour = labeller.label(CAMERA, pose), np.zeros((120, 160, 3), np.uint8)
            frames.append(Frame(index, index / 10, pose, None, 1.0, colour, labels.depth, labels))
        video = Video(
            number, "000000_random", "random", parts, view, "d405", CAMERA, *[None] * 3, 4
        )
        videos.append((video, frames))
    root = tmp_path_factory.mktemp("scored")
    labelling = Labelling({i: model.name for i, model in MODELS.items()}, MODELS)
    Dataset(root, ("imd", "bop", "fat"), labelling, {}).write(videos)
    return root


def seen(root):
    for video in simgen.open(root).videos:
        for frame in video.frames:
            yield from ((video, frame, label) for label in frame.objects if label.visibility)


def moved(T, mm=0.0, degrees=0.0):
    """Shifted along the camera's x axis, and turned about its own z axis."""
    turn = rigid(Rotation.from_euler("z", degrees, degrees=True).as_matrix())
    return rigid(None, (mm / 1000, 0, 0)) @ T @ turn


def write_tracks(root, out, change, folder="poses"):
    """`change(pose, first pose, frame number)` gives the prediction."""
    for sequence in (root / "imd/ycbineoat").iterdir():
        paths = sorted((sequence / "annotated_poses").iterdir())
        (out / sequence.name / folder).mkdir(parents=True)
        for number, path in enumerate(paths):
            pose = change(np.loadtxt(path), np.loadtxt(paths[0]), number)
            np.savetxt(out / sequence.name / folder / path.name, pose)
    return out


def bop_row(video, frame, label, T, score=1.0):
    R, t = (" ".join(map(str, values.ravel())) for values in (T[:3, :3], 1000 * T[:3, 3]))
    return f"{video.scene_id},{frame.number},{label.obj_id},{score},{R},{t},-1"


def write_csv(path, rows):
    path.write_text("\n".join([HEADER, *rows]) + "\n")
    return path


def figures(*arguments, **options):
    return evaluate_predictions(*arguments, **options).figures


@pytest.mark.parametrize("layout", ["imd", "bop"])
def test_a_trackers_errors_are_the_ones_put_in(root, tmp_path, layout):
    write_tracks(root, tmp_path, lambda T, _, n: moved(T, 3 * n, 170), "ob_in_cam")
    found = figures(root / layout, tmp_path)
    assert (found["targets"], found["missing"], found["hidden_at_start"]) == (18, 0, 2)
    assert (found["te_mm"], found["re_deg"]) == pytest.approx((6, 170))
    assert [each["te_mm"] for each in found["by_frame"]] == pytest.approx([3, 6, 9])
    assert [each["re_sym_deg"] for each in found["by_object"]] == pytest.approx([10, 0], abs=0.01)
    assert not found["aligned"] and "--align first" in found["warnings"][0]
    assert figures(root / layout, tmp_path, "one-shot")["te_mm"] == pytest.approx(7.5)


def test_poses_in_the_trackers_own_frame_are_aligned_and_say_so(root, tmp_path):
    def own_frame(T, first, number):
        return moved(T, 4 * (number > 0)) @ invert(first) @ rigid(None, first[:3, 3] + 0.01)

    write_tracks(root, tmp_path, own_frame, "ob_in_cam")
    found = figures(root, tmp_path)
    assert (found["te_mm"], found["add_mm"], found["re_deg"]) == pytest.approx((4, 4, 0), abs=1e-4)
    assert found["aligned"] and any("were aligned" in note for note in found["notes"])
    assert figures(root, tmp_path, align="none")["re_deg"] > 90


def test_missing_and_faulty_poses_are_named_misses(root, tmp_path):
    write_tracks(root, tmp_path, lambda T, _, n: moved(T, 3 * n))
    lost, faulty = (sorted(tmp_path.glob(f"*_00{part}_*"))[0] for part in (1, 2))
    shutil.rmtree(lost)
    np.savetxt(faulty / "poses/000002.txt", np.diag([1, 1, -1, 1]))
    np.savetxt(faulty / "poses/000003.txt", np.full((4, 4), np.nan))
    np.savetxt(faulty / "poses/000099.txt", np.eye(4))
    found = figures(root, tmp_path)
    assert (found["missing"], found["invalid"], found["unknown_frames"]) == (5, 2, 1)
    assert found["add_pass_2cm"] == pytest.approx(13 / 18)
    assert found["te_mm"] == pytest.approx((4 * 6 + 3) / 5)  # each sequence counts once
    for named in (lost.name, "000002.txt", "000003.txt", "000099.txt"):
        assert named in " ".join(found["warnings"])


def test_a_wrong_unit_is_named(root, tmp_path):
    write_tracks(root, tmp_path, lambda T, *_: rigid(T[:3, :3], 1000 * T[:3, 3]))
    assert "1000 times as far" in figures(root, tmp_path)["warnings"][0]


def test_predictions_of_something_else_are_refused(root, tmp_path):
    with pytest.raises(SimgenError, match="holds no predictions"):
        figures(root, tmp_path)
    (tmp_path / "mustard/poses").mkdir(parents=True)
    np.savetxt(tmp_path / "mustard/poses/0.txt", np.eye(4))
    with pytest.raises(SimgenError, match=r"nothing named like .*mustard"):
        figures(root, tmp_path)


def test_predicting_nothing_scores_nothing(root):
    for protocol in ("tracking", "ycbm", "bop"):
        found = figures(root, Poses.tracked({}), protocol)
        assert (found["missing"], found["te_mm"], found["add_auc"]) == (found["targets"], None, 0)


def test_average_recall_keeps_only_the_best_scored_estimates(root, tmp_path):
    rows = []
    for video, frame, label in seen(root):
        T = label.T_camera_object
        if label.obj_id == 1:  # both copies are found, one of them turned end for end
            rows.append(bop_row(video, frame, label, moved(T, 0, 180 * label.instance)))
        elif video.trajectory == "top_down":  # the right estimate is outscored by a wrong one
            rows.append(bop_row(video, frame, label, T, 0.5))
            rows.append(bop_row(video, frame, label, moved(T, 200), 0.9))
    found = figures(root / "bop", write_csv(tmp_path / "a.csv", rows))
    assert [found[key] for key in ("ar", "ar_vsd", "ar_mssd", "ar_mspd")] == pytest.approx(
        [2 / 3] * 4
    )
    assert (found["targets"], found["missing"], found["unmatched"]) == (24, 4, 4)


def test_recall_counts_the_thresholds_that_an_error_is_under(root, tmp_path):
    rows = [
        bop_row(*found, moved(found[2].T_camera_object, 220 * MODELS[found[2].obj_id].diameter))
        for found in seen(root)
    ]
    found = figures(root, write_csv(tmp_path / "a.csv", rows), vsd=False)
    assert found["ar_mssd"] == pytest.approx(0.6) and "ar" not in found


def test_a_targets_file_chooses_the_images(root, tmp_path):
    copy = shutil.copytree(root / "bop/d405", tmp_path / "copy")
    listed = [{"scene_id": 1, "im_id": 2, "obj_id": 1, "inst_count": 2}]
    (copy / "test_targets_bop19.json").write_text(json.dumps(listed))
    rows = [bop_row(*found, found[2].T_camera_object) for found in seen(root)]
    scores = evaluate_predictions(copy, write_csv(tmp_path / "a.csv", rows), vsd=False)
    assert scores.rows["frame"].tolist() == [2, 2] and scores.figures["ar_mssd"] == 1


ROW = "2,3,1,0.5,1 0 0 0 1 0 0 0 1,1.5 -2 1e3,-1"


@pytest.mark.parametrize(
    "content",
    [
        f"{ROW}\n".encode(),
        f"\ufeffResults\r\n\r\n{HEADER}\r\n{ROW}\r\n,,,,,,\r\n".encode(),
        f"sep=;\n{HEADER}\n{ROW}".replace(",", ";").replace(".", ",").encode(),
        f"{HEADER}\n{ROW}".replace(",", "\t").encode("utf-16"),
        b'"T","r","IM_ID","scene_id","obj_id","score"\n"1.5 -2 1000",1 0 0 0 1 0 0 0 1,3,2.0,1,.5',
    ],
)
def test_results_read_alike_however_they_were_saved(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    expected = [2, 3, 1, 0.5, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1.5, -2, 1000]
    assert read_table(tmp_path / "a.csv")[1].tolist() == [expected]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(" 1,1.5", ",1 1.5", "R is"), ("2,3", "2,3.5", "im_id is"), ("0.5", "0,5", "8 cells")],
)
def test_a_faulty_line_is_named(tmp_path, old, new, message):
    with pytest.raises(SimgenError, match=f"line 3: {message}"):
        read_table(write_csv(tmp_path / "a.csv", [ROW, ROW.replace(old, new)]))


def test_real_results_parse_as_rigid_poses(shared_data):
    paths = sorted((shared_data / "formats/bop").glob("*.csv"))
    tables = [read_table(path)[1] for path in paths]
    assert [len(table) for table in tables] == [1645, 1445]
    assert tables[0][0, [0, 1, 2, 15]].tolist() == [2, 96, 6, 1295.476318359375]
    poses = [rigid(row[4:13].reshape(3, 3), row[13:]) for row in np.concatenate(tables)]
    assert is_rigid(np.array(poses)).all()


def write_dope(root, out, describe):
    frames = {}
    for video, frame, label in seen(root):
        name, T = describe(label)
        entry = {"class": name, "location": list(100 * moved(T, 10)[:3, 3])}
        entry["quaternion_xyzw"] = list(Rotation.from_matrix(T[:3, :3]).as_quat())
        frames.setdefault(out / video.name / f"{frame.number:06d}.json", []).insert(0, entry)
    for path, entries in frames.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"objects": [*entries, entries[0]]}))


def test_dopes_duplicates_count_once(root, tmp_path):
    write_dope(root, tmp_path, lambda label: (label.name, label.T_camera_object))
    found = figures(root, tmp_path)
    assert (found["targets"], found["missing"], found["unmatched"]) == (24, 0, 8)
    assert (found["add_mm"], found["add_area_ycbm"]) == pytest.approx((10, 0.09))


def test_dope_is_scored_on_fat_in_fats_own_folders(root, tmp_path):
    for video in simgen.open(root / "fat").videos:
        folder = tmp_path / video.folder.relative_to(root / "fat")
        folder.mkdir(parents=True)
        for path in sorted(video.folder.glob("0*.json"))[1:]:
            shutil.copy(path, folder)
    found = figures(root / "fat", tmp_path)
    assert (found["targets"], found["missing"]) == (24, 6) and found["add_mm"] < 0.01


def test_dopes_ycb_poses_are_in_the_aligned_frame(root, tmp_path):
    can = ycb.by_name("005_tomato_soup_can")
    dataset = simgen.open(root)
    dataset = replace(dataset, models={2: replace(MODELS[2], ycb_id=can.ycb_id)})
    T_model_aligned = invert(can.T_aligned_model)
    write_dope(root, tmp_path, lambda label: (label.name, label.T_camera_object @ T_model_aligned))
    assert figures(dataset, tmp_path, objects=["cylinder"])["add_mm"] == pytest.approx(10)


@pytest.mark.parametrize("layout", ["imd", "bop"])
@pytest.mark.parametrize("per_object", [False, True])
def test_palette_masks(root, tmp_path, layout, per_object):
    expected = []
    for path in sorted((root / "imd/davis/Annotations/480p").glob("*/*.png")):
        true = np.array(Image.open(path))
        predicted = np.roll(true, 3 * int(path.stem) ** 2, axis=1)
        lost = path.stem == "000001" and "top_down" in path.parent.name
        for index in (1, 2, 3):
            a, b = true == index, predicted == index
            expected.append(0 if lost else (a & b).sum() / (a | b).sum())
            folder = tmp_path / path.parent.name / (f"{index:03d}" if per_object else "")
            folder.mkdir(parents=True, exist_ok=True)
            if not lost:
                Image.fromarray(predicted * b if per_object else predicted).save(folder / path.name)
    ious = np.reshape(expected, (2, 4, 3))
    found = figures(root / layout, tmp_path)
    assert (found["iou_mean"], found["missing"]) == pytest.approx((ious[:, 1:].mean(), 3))
    assert found["iou_recall_frames"] == pytest.approx((ious[:, 1:] > 0.5).mean())
    davis = figures(root / layout, tmp_path, "davis")
    assert 0 < davis["iou_recall"] == pytest.approx((ious[:, 1:3].mean(axis=1) > 0.5).mean())


@pytest.mark.parametrize(
    ("pixels", "message"),
    [(np.full((120, 160), 4), "the index 4"), (np.zeros((60, 80)), "is 80×60")],
)
def test_masks_of_another_numbering_or_size_are_refused(root, tmp_path, pixels, message):
    folder = tmp_path / simgen.open(root).videos[0].name
    folder.mkdir()
    Image.fromarray(pixels.astype(np.uint8)).save(folder / "00001.png")
    with pytest.raises(SimgenError, match=message):
        figures(root, tmp_path)


def test_masks_in_memory(root):
    masks = {(v.name, f.number, o.instance): o.mask for v, f, o in seen(root) if o.obj_id == 1}
    assert figures(root, Masks(masks))["iou_mean"] == pytest.approx(2 / 3)


def test_the_command_prints_json_and_writes_a_page(root, tmp_path, open_page):
    tracks, out = write_tracks(root, tmp_path / "p", lambda T, *_: moved(T, 5)), tmp_path / "out"
    arguments = ["eval", root, tracks, "--out", out, "--json", "--published"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    printed = json.loads(result.stdout)
    assert printed == json.loads((out / "report.json").read_text())
    assert (printed["te_mm"], printed["add_mm"], printed["re_deg"]) == pytest.approx((5, 5, 0))
    table = np.genfromtxt(out / "targets.csv", delimiter=",", names=True)
    assert table["te_mm"].tolist() == [5] * 18
    page = open_page(out / "report.html")
    for text in ("5.00 mm", MODELS[1].name, "Published by IMD"):
        assert text in page.inner_text("main")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 3
