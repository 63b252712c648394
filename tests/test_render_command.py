"""`simgen render` as a user runs it, judged from the files alone."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from reference_caster import depth_of

import simgen
from simgen import system

SMALL = ["--layout", "random", "--frames", "2", "--set", "resolution=[320, 180]"]


def command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "simgen", *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
    )


def render(out, *arguments, **environment):
    done = command("render", "--out", out, *arguments, **environment)
    assert done.returncode == 0, done.stderr
    return done


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def image(path):
    return np.array(Image.open(path))


@pytest.fixture(scope="module")
def clutter(tmp_path_factory):
    out = tmp_path_factory.mktemp("clutter") / "out"
    formats = ["--format", "imd", "--format", "bop"]
    done = render(out, "--layout", "clutter", "--frames", "1", "--samples", "4", *formats)
    return out, done


@pytest.mark.parametrize(("number", "path"), [(0, "top_down"), (1, "orbit_45")])
def test_labels_agree_with_an_independent_ray_caster(clutter, number, path):
    root = clutter[0] / "bop" / "d405"
    scene = root / "test" / f"{number:06d}"
    K = np.reshape(json.loads((scene / "scene_camera.json").read_text())["0"]["cam_K"], (3, 3))
    truths = json.loads((scene / "scene_gt.json").read_text())["0"]
    assert sorted(truth["obj_id"] for truth in truths) == list(range(1, 46))
    triangles = []
    for truth in truths:
        mesh = trimesh.load(root / "models" / f"obj_{truth['obj_id']:06d}.ply")
        posed = mesh.triangles @ np.reshape(truth["cam_R_m2c"], (3, 3)).T + truth["cam_t_m2c"]
        triangles.append(posed)
    alone = [depth_of(posed, K, 720, 1280) for posed in triangles]
    nearest, on_parts = np.min(alone, axis=0), np.isfinite(alone).any(axis=0)
    owner = np.where(on_parts, np.argmin(alone, axis=0), -1)

    visible, whole = (
        np.array([image(scene / kind / f"000000_{i:06d}.png") > 0 for i in range(45)])
        for kind in ("mask_visib", "mask")
    )
    wrong = np.where(visible.any(axis=0), visible.argmax(axis=0), -1) != owner
    video = clutter[0] / "imd" / "videos" / f"000000_clutter_{path}_d405"
    # A ray within a thousandth of a pixel of an edge may rightly land on either side of it.
    everything = np.concatenate(triangles)
    nudged = [K + np.outer(step, (0, 0, 1e-3)) for step in (*np.eye(3)[:2], *-np.eye(3)[:2])]
    answers = np.array([nearest, *(depth_of(everything, k, 720, 1280) for k in nudged)])
    stored = image(video / "depth_clean" / "000000.png") / 10
    error_mm = np.abs(stored - answers).min(axis=0)[np.isfinite(answers).all(axis=0)]
    print(f"{wrong.sum()} of {on_parts.sum()} wrong; depth errors {np.sort(error_mm)[-5:]} mm")
    assert visible.sum(axis=0).max() == 1
    assert wrong.sum() < 0.002 * on_parts.sum()
    assert (whole != np.isfinite(alone)).sum() < 0.002 * whole.sum()
    assert not (visible & ~whole).any()
    assert error_mm.max() < 0.15


def test_the_d405_does_worse_on_metal_than_on_the_table(clutter):
    video = clutter[0] / "imd" / "videos" / "000000_clutter_top_down_d405"
    sensed, clean, instances = (
        image(video / kind / "000000.png")[:, 100:].astype(float)
        for kind in ("depth_fine", "depth_clean", "instances")
    )
    good = np.abs(sensed - clean) < 0.02 * clean
    assert good[instances == 0].mean() > 0.9
    assert 0.2 < good[instances > 0].mean() < good[instances == 0].mean() - 0.1


def test_a_run_shows_its_progress_and_ends_with_a_summary_and_a_preview(clutter):
    out, done = clutter
    assert "2/2 [" in done.stderr
    assert "videos: 2, object sequences: 90, frames: 2" in done.stdout
    assert image(out / "preview.jpg").std() > 20
    assert json.loads((out / "manifest.json").read_text())["config"]["samples"] == 4
    (camera,) = json.loads((out / "manifest.json").read_text())["cameras"]
    assert (camera["name"], camera["stereo"]["baseline"]) == ("d405", 0.018079)


def test_the_same_seed_gives_the_same_bytes_with_any_cache(tmp_path):
    render(tmp_path / "cold", *SMALL, SIMGEN_CACHE=str(tmp_path / "cache"))
    simgen.generate(out=tmp_path / "again", layouts="random", frames=2, resolution=(320, 180))
    assert len(contents(tmp_path / "cold")) > 50
    assert contents(tmp_path / "cold") == contents(tmp_path / "again")


def test_blenderproc_renders_the_same_dataset(tmp_path):
    options = [*SMALL, "--trajectory", "orbit_45", "--set", "exposure_ms=1"]
    for engine in ("fast", "blenderproc"):
        summary = json.loads(
            render(tmp_path / engine, *options, "--engine", engine, "--json").stdout
        )
        assert summary["frames"] == 2 and summary["valid_depth_on_parts"] > 0.3
    fast, blender = contents(tmp_path / "fast"), contents(tmp_path / "blenderproc")
    assert fast.keys() == blender.keys()
    for path in fast:
        if path.parent.name in ("frames", "instances", "depth_clean", "masks", "annotated_poses"):
            assert fast[path] == blender[path]
    colour = "imd/videos/000000_random_orbit_45_d405/rgb/000001.png"
    a, b = (image(tmp_path / engine / colour).astype(float) for engine in ("fast", "blenderproc"))
    assert 0 < np.abs(a - b).mean() < 0.03 * a.mean()


def test_the_ideal_sensor_gives_the_clean_depth_of_a_user_s_part(tmp_path):
    step = tmp_path / "Mein Würfel.STP"
    step.write_bytes(next(Path(__file__).parents[1].glob("cad_models/*cube.step")).read_bytes())
    out = tmp_path / "out"
    simgen.generate(out=out, objects=step, frames=1, sensor="ideal", resolution=(160, 90))
    videos = list((out / "imd" / "videos").iterdir())
    assert len(videos) == 8
    for video in videos:
        sensed, clean = (image(video / k / "000000.png") for k in ("depth_fine", "depth_clean"))
        assert sensed.all() and np.array_equal(sensed, clean)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--camera", "d450"], "Did you mean 'd405'"),
        (["--set", "frames"], "KEY=VALUE"),
        (["--set", "exposure=3"], "Did you mean 'exposure_ms'"),
        (["--objects", "missing.step"], "missing.step"),
        (["--layout", "single", "--set", "distance=3"], "robot=none"),
        (["--layout", "single", "--camera", "kinect2"], "--set distance="),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(tmp_path, arguments, message):
    done = command("render", "--out", tmp_path / "out", *arguments)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "already holds something" in command("render", "--out", tmp_path).stderr
    assert contents(tmp_path) == {Path("notes.txt"): b"mine"}


def test_an_unwritable_folder_is_refused_before_work_starts(tmp_path):
    (tmp_path / "file").touch()
    done = command("render", "--out", tmp_path / "file" / "out")
    assert "cannot write a dataset" in done.stderr and "Dropping" not in done.stderr


def test_an_unusable_llvm_is_named_before_work_starts(tmp_path):
    done = command("render", "--out", tmp_path / "out", DRJIT_LIBLLVM_PATH="libm.so.6")
    assert done.returncode == 1 and "sudo apt-get install libllvm15" in done.stderr
    assert "Dropping" not in done.stderr and "Traceback" not in done.stderr


def test_a_missing_library_is_named_with_its_package(monkeypatch):
    monkeypatch.setitem(system.LIBRARIES, "libnowhere.so.1", "libnowhere1")
    with pytest.raises(simgen.SimgenError, match=r"(?s)libnowhere\.so\.1.*install libnowhere1$"):
        system.check_system()


@pytest.mark.parametrize(
    ("kind", "count", "name"),
    [("parts", 45, "hollow_cube"), ("materials", 15, "turned"), ("scenes", 5, "imd")],
)
def test_list(kind, count, name):
    assert len(json.loads(command("list", kind, "--json").stdout)) == count
    assert name in command("list", kind).stdout


def test_the_cameras_are_listed_with_both_ranges():
    rows = {row["name"]: row for row in json.loads(command("list", "cameras", "--json").stdout)}
    assert rows["xtion"]["rated_m"] == "0.8 to 3.5"
    assert float(rows["xtion"]["real_m"].split()[0]) < 0.56  # a real frame has depth there


def test_the_wheel_holds_the_data_folders_and_the_licence(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert sum(n.startswith("simgen/data/cad_models/") and n.endswith(".step") for n in names) == 45
    assert {"simgen/data/scenes/imd.yaml", "simgen/data/camera_profiles/d405.yaml"} < set(names)
    assert any("/cad_models/collision/" in name for name in names)
    assert any(name.endswith("/LICENSE") for name in names)
