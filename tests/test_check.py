import json
import shutil

import numpy as np
import pytest
import stored_runs
from PIL import Image
from scipy.io import loadmat, savemat
from scipy.spatial.transform import Rotation
from stored_runs import edit_json
from typer.testing import CliRunner

import simgen
from scenes import box, place
from simgen.cli import app
from simgen.formats import fat_objects
from simgen.formats.readers.fat import stored_pose
from simgen.geometry import Intrinsics

VIDEO = "000000_random_shell_near"
BOP = "bop/near/test/000000"
FAT = "fat/near/p003_p007-000000/shell"
IMD = f"imd/videos/{VIDEO}"
SEQUENCE = f"imd/ycbineoat/{VIDEO}_000_bracket"
NEAR = {"near": stored_runs.CAMERAS["near"]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    made = stored_runs.videos(stored_runs.parts(), NEAR)
    return stored_runs.write(tmp_path_factory.mktemp("run"), made)


@pytest.fixture
def run(original, tmp_path):
    """A copy without hard links, so that each file can be damaged alone."""
    return shutil.copytree(original, tmp_path / "run", symlinks=True)


def alone(run, name):
    """One format, with no manifest and no other format to compare it with."""
    return (run / name).rename(run.parent / "alone")


def places(result):
    return {(problem.format, problem.video, problem.frame) for problem in result.problems}


def edit_image(path, change):
    Image.fromarray(change(np.array(Image.open(path)))).save(path)


@pytest.mark.parametrize(
    ("ideal", "distractor", "gate"),
    [(False, True, True), (True, True, False), (False, False, False)],
)
def test_own_output_passes_whole_and_format_by_format(tmp_path, ideal, distractor, gate):
    made = stored_runs.videos(stored_runs.parts(), ideal=ideal, distractor=distractor)
    config = {"sensor": "ideal" if ideal else "real", "distractors": {"count": int(distractor)}}
    run = stored_runs.write(tmp_path / "run", made, config=config, fat_depth_gate=gate)
    result = simgen.check(run)
    assert result.problems == ()
    assert (len(result.formats), result.videos, result.frames) == (5, 2, 6)
    for folder, frames in (("fat", 6), ("coco", 6), ("yolo", 6), ("bop/wide", 3), (IMD, 3)):
        result = simgen.check(run / folder)
        assert (result.problems, result.frames) == ((), frames)


def moved(T, shift_mm, turn_deg):
    T = np.array(T)
    T[:3, 3] += np.divide(shift_mm, 1000)
    T[:3, :3] = T[:3, :3] @ Rotation.from_euler("z", turn_deg, degrees=True).as_matrix()
    return T


def move_in_imd(folder, part, *motion):
    def change(frame):
        entry = frame["parts"][part]
        entry["T_camera_object"] = moved(entry["T_camera_object"], *motion).tolist()

    edit_json(folder / f"videos/{VIDEO}/frames/000001.json", change)


def move_in_bop(folder, part, *motion, frames="1"):
    def change(table):
        for entry in (table[frame][part] for frame in frames):
            T = np.eye(4)
            T[:3, :3] = np.reshape(entry["cam_R_m2c"], (3, 3))
            T[:3, 3] = np.divide(entry["cam_t_m2c"], 1000)
            T = moved(T, *motion)
            entry.update(cam_R_m2c=T[:3, :3].ravel().tolist(), cam_t_m2c=(1000 * T[:3, 3]).tolist())

    edit_json(folder / "near/test/000000/scene_gt.json", change)


def move_in_fat(folder, part, *motion):
    """Every field that repeats the pose moves with it."""

    def change(frame):
        entry = frame["objects"][part]
        size = np.linalg.norm(np.subtract(entry["cuboid"], entry["cuboid"][0])[[1, 3, 4]], axis=1)
        fields = fat_objects.pose_fields(moved(stored_pose(entry), *motion), size, NEAR["near"])
        entry.update({key: value.tolist() for key, value in fields.items()})

    edit_json(folder / FAT.removeprefix("fat/") / "000001.json", change)


@pytest.mark.parametrize("name", ["imd", "bop", "fat"])
@pytest.mark.parametrize(
    "motion", [((2, 0, 0), 0), ((0, -2, 0), 0), ((0, 0, 2), 0), ((0, 0, -2), 0), ((0, 0, 0), 1)]
)
def test_a_moved_or_turned_pose_fails_in_each_format_alone(run, name, motion):
    folder = alone(run, name)
    # The roller, whose turn about its own axis changes no image.
    {"imd": move_in_imd, "bop": move_in_bop, "fat": move_in_fat}[name](folder, 1, *motion)
    result = simgen.check(folder)
    assert places(result) == {(name, VIDEO, 1)}
    expected = f"object 1 (roller) is {np.linalg.norm(motion[0]):.2f} mm and {motion[1]:.2f}°"
    assert any(problem.message.startswith(expected) for problem in result.problems)


@pytest.mark.parametrize("shift", [2, -2])
def test_silhouettes_alone_show_a_move_along_the_optical_axis(tmp_path, shift):
    made = stored_runs.videos(stored_runs.parts(), NEAR, stored_runs.EYES[:1])
    folder = alone(stored_runs.write(tmp_path / "run", made, ["bop"]), "bop")
    move_in_bop(folder, 0, (0, 0, shift), 0, frames="0")
    assert places(simgen.check(folder)) == {("bop", VIDEO, 0)}


def test_a_ray_that_grazes_an_edge_may_fall_either_way(tmp_path):
    """The cube's top edges run exactly through pixel centres, 26 px from the image's."""
    camera = Intrinsics(81, 81, 260.0, 260.0, 40, 40)
    cube = place(box(0.04, 0.04, 0.04), (0, 0, 0.02))
    made = stored_runs.videos((cube,), {"near": camera}, [(0, -1e-12, 0.24)], distractor=False)
    folder = alone(stored_runs.write(tmp_path / "run", made, ["bop"]), "bop")
    for shift_mm, passes in ((0.001, True), (-0.002, True), (0.05, False)):
        move_in_bop(folder, 0, (shift_mm, 0, 0), 0, frames="0")
        assert simgen.check(folder).ok == passes


def test_a_fat_field_that_disagrees_with_the_pose_is_named(run):
    edit_json(run / FAT / "000002.json", lambda f: f["objects"][0]["projected_cuboid"].reverse())
    (problem,) = simgen.check(run / "fat").problems
    assert problem.frame == 2 and "projected_cuboid" in problem.message


@pytest.mark.parametrize(
    "name",
    [
        f"{BOP}/mask_visib/000001_000000.png",
        f"{BOP}/mask/000001_000000.png",
        f"{FAT}/000001.seg.png",
        f"{FAT}/000001.is.png",
        f"{IMD}/instances/000001.png",
        f"{SEQUENCE}/masks/000001.png",
        f"{SEQUENCE}/masks_whole/000001.png",
        f"imd/davis/Annotations/480p/{VIDEO}/000001.png",
    ],
)
def test_a_blanked_mask_fails(run, name):
    edit_image(run / name, np.zeros_like)
    layout = name.partition("/")[0]
    assert places(simgen.check(run / layout)) == {(layout, VIDEO, 1)}


def test_a_blank_mask_fails_although_its_counts_agree(tmp_path):
    made = stored_runs.videos(stored_runs.parts(), NEAR, distractor=False)
    run = stored_runs.write(tmp_path, made, ["bop"], {"distractors": {"count": 0}})
    edit_image(run / BOP / "mask_visib/000001_000000.png", np.zeros_like)
    blank = {"px_count_visib": 0, "visib_fract": 0, "bbox_visib": [-1] * 4}
    edit_json(run / BOP / "scene_gt_info.json", lambda table: table["1"][0].update(blank))
    assert any("that nothing hides" in p.message for p in simgen.check(run).problems)


def test_swapped_masks_fail(run):
    one, other = (run / BOP / f"mask_visib/000002_00000{part}.png" for part in (1, 3))
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])
    edit_image(run / FAT / "000000.is.png", lambda image: np.array([0, 1, 4, 3, 2], "u2")[image])
    assert places(simgen.check(run)) == {("bop", VIDEO, 2), ("fat", VIDEO, 0)}


def test_any_missing_file_fails(tmp_path):
    made = stored_runs.videos(
        stored_runs.parts()[:1], {"wide": stored_runs.CAMERAS["wide"]}, [stored_runs.EYES[0]]
    )
    run = stored_runs.write(tmp_path / "run", made)
    files = [path for path in run.rglob("*") if path.is_file() or path.is_symlink()]
    assert len(files) > 45
    unnoticed = []
    for path in files:
        folder = run / path.relative_to(run).parts[0]
        if path.name != "manifest.json":
            path.rename(tmp_path / "aside")
            if simgen.check(folder).ok:
                unnoticed.append(path)
            (tmp_path / "aside").rename(path)
    assert unnoticed == []
    assert simgen.check(run).ok


def test_a_missing_video_fails(run):
    shutil.rmtree(run / "bop/near/test")
    assert not simgen.check(run).ok


@pytest.mark.parametrize(
    ("name", "keep"),
    [
        (f"{BOP}/rgb/000001.png", 0.5),
        (f"{IMD}/depth_clean/000001.png", 0.999),
        (f"{FAT}/000001.jpg", 0.7),
        (f"{FAT}/000001.json", 0.5),
        (f"coco/train/{VIDEO}_000001.png", 0),
        (f"yolo/labels/train/{VIDEO}_000001.txt", 0.5),
    ],
)
def test_a_truncated_file_is_named(run, name, keep):
    content = (run / name).read_bytes()
    (run / name).write_bytes(content[: int(keep * len(content))])
    (problem,) = simgen.check(run).problems
    assert (problem.frame, problem.kind) == (1, "file") and name in problem.message


def test_coco_and_yolo_must_hold_the_frames_masks(run):
    edit_json(run / "coco/annotations/instances_train.json", lambda c: c["annotations"].pop(0))
    (run / f"yolo/labels/train/{VIDEO}_000002.txt").write_text("")
    assert places(simgen.check(run)) == {("coco", VIDEO, 0), ("yolo", VIDEO, 2)}


def test_a_wrong_depth_scale_fails(run):
    bop, fat = run / BOP, run / FAT
    edit_json(bop / "scene_camera.json", lambda table: table["0"].update(depth_scale=1.0))
    edit_image(bop / "depth/000001.png", lambda depth: depth // 10)
    edit_image(fat / "000002.depth.png", lambda depth: (depth * 1.2).astype(np.uint16))
    assert places(simgen.check(run / "bop")) == {("bop", VIDEO, 0), ("bop", VIDEO, 1)}
    (problem,) = simgen.check(run / "fat").problems
    assert problem.frame == 2 and "1.2 times" in problem.message


def test_an_unfinished_run_is_named_as_such(run):
    (run / ".simgen").mkdir()
    (run / "manifest.json").unlink()
    (problem,) = simgen.check(run).problems
    assert "unfinished" in problem.message


def test_the_command_reports_by_text_json_and_status(run, tmp_path):
    passed = CliRunner().invoke(app, ["check", str(run)])
    assert passed.exit_code == 0 and "Passed: 3 frames in 1 video" in passed.stdout
    (run / BOP / "depth/000002.png").unlink()
    failed = CliRunner().invoke(app, ["check", str(run)])
    assert failed.exit_code == 1 and f"bop, {VIDEO}, frame 2: " in failed.stdout
    figures = json.loads(CliRunner().invoke(app, ["check", str(run), "--json"]).stdout)
    assert not figures["ok"] and [problem["frame"] for problem in figures["problems"]] == [2]
    (tmp_path / "empty").mkdir()
    with pytest.raises(simgen.SimgenError, match="holds no dataset"):
        simgen.check(tmp_path / "empty")


def test_other_peoples_bop_gets_looser_rules(run):
    folder = alone(run, "bop")
    (folder / "near/test/000000/scene_video.json").unlink()
    move_in_bop(folder, 0, (1, 0, 0), 0)
    result = simgen.check(folder)
    assert result.ok and result.tolerances[0].startswith("Measured labels")
    move_in_bop(folder, 0, (12, 0, 0), 0)
    move_in_bop(folder, 1, (0, 0, 20), 0, frames="2")
    assert places(simgen.check(folder)) == {("bop", "test_000000", 1), ("bop", "test_000000", 2)}


@pytest.mark.parametrize("name", ["xtion_ycb_video", "mp6d_metal"])
def test_real_captures_pass_until_they_are_damaged(shared_data, tmp_path, name):
    folder = tmp_path / name
    shutil.copytree(shared_data / "real" / name, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    models = shared_data / "ycb" if name == "xtion_ycb_video" else None
    assert simgen.check(folder, models).problems == ()
    first, second = sorted(folder.glob("*-meta.mat"))
    edit_image(folder / first.name.replace("meta.mat", "label.png"), np.zeros_like)
    meta = {key: value for key, value in loadmat(second).items() if key[0] != "_"}
    meta["poses"][:, 3, 0] *= 1.04
    savemat(second, meta)
    found = {(problem.frame, problem.kind) for problem in simgen.check(folder, models).problems}
    assert found >= {(int(first.name[:6]), "mask"), (int(second.name[:6]), "depth")}
