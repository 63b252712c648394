"""Runs that are stopped, resumed, extended and shared out all end in one set of files."""

import errno
import gc
import json
import os
import shutil
import signal
import sys
import threading
import weakref
from collections import Counter
from contextlib import closing, suppress

import dask
import psutil
import pytest
import trimesh
from distributed import Client
from PIL import Image
from runs import TINY, arguments, generate, is_gone, stamps, start, tree, wait_for

from simgen import SimgenError, run
from simgen.config import load_config
from simgen.formats.dataset import Dataset
from simgen.plan import Planner
from simgen.recorder import Recorder
from simgen.runs import estimate, remote
from simgen.runs.journal import Journal
from simgen.runs.local_cluster import LocalCluster, share_cores
from simgen.runs.tasks import Shard
from simgen.storage import CAMERA_PROFILES

VIDEO = "imd/videos/{:06d}_single_orbit_45_d405"

# `simgen`, killed outright at the given call of the given function.
KILLED = """
import itertools, os, pkgutil, sys
import simgen.cli, simgen.runs.scene_book
simgen.runs.scene_book._RECORD_EVERY_S = 0
owner, name, fatal = pkgutil.resolve_name(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
function, calls = getattr(owner, name), itertools.count(1)
setattr(owner, name, lambda *a: os.kill(os.getpid(), 9) if next(calls) == fatal else function(*a))
simgen.cli.main()
"""


@pytest.fixture(autouse=True)
def system_checked(unbroken, monkeypatch):
    """The first run has checked it, which takes a process of its own."""
    monkeypatch.setattr(run, "check_system", lambda: None)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    return out, generate(out)


@pytest.fixture(scope="module")
def whole(unbroken):
    return tree(unbroken[0])


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken[0], tmp_path / "copy", symlinks=True)


@pytest.fixture
def looked(monkeypatch):
    """The scene and index of each frame that this process renders."""
    frames, sights = [], Recorder.sights

    def noting(self, plan, take, block):
        frames.extend((plan.number, index) for index in block)
        return sights(self, plan, take, block)

    monkeypatch.setattr(Recorder, "sights", noting)
    return frames


def test_time_is_reported_by_stage(unbroken):
    summary = unbroken[1]
    assert (summary.whole, summary.scenes, summary.videos, summary.frames) == (True, 4, 4, 12)
    stages = {"room and dropping", "scene set-up", "light", "labels", "camera", "files"}
    assert all(summary.seconds_by_stage[stage] > 0 for stage in stages)


def test_kills_while_rendering_and_writing_leave_no_trace(tmp_path, whole):
    for place in [("simgen.recorder:Recorder", "sights", 8), ("pathlib:Path", "replace", 40)]:
        killed = start("-c", KILLED, *place, *arguments(tmp_path))
        output = killed.communicate()[0]
        assert killed.returncode == -signal.SIGKILL, output
        assert not (tmp_path / "manifest.json").exists()
    assert list(tmp_path.rglob("*.partial"))
    finished = stamps(tmp_path / VIDEO.format(0))
    generate(tmp_path)
    assert tree(tmp_path) == whole
    assert finished and stamps(tmp_path / VIDEO.format(0)) == finished


def test_a_full_disk_is_explained_and_costs_only_the_frames_that_it_hit(
    tmp_path, whole, looked, monkeypatch
):
    write = Dataset.write_frame

    def filling(self, video, frame):
        if (video.scene_number, frame.index) == (3, 2):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(self, video, frame)

    with monkeypatch.context() as patch, pytest.raises(SimgenError, match=r"No space.*Make room"):
        patch.setattr(Dataset, "write_frame", filling)
        generate(tmp_path)
    record = tmp_path / ".simgen/begun/000003/0"
    record.write_bytes(record.read_bytes()[:-3])  # as a power cut would leave it
    (tmp_path / VIDEO.format(3) / "frames/000000.json").write_bytes(b"")
    looked.clear()
    generate(tmp_path)
    assert looked == [(3, 0), (3, 2)]
    assert tree(tmp_path) == whole


def test_more_scenes_extend_a_dataset_and_fewer_lose_nothing(tmp_path, whole, looked):
    generate(tmp_path, scenes=2)
    generate(tmp_path)
    assert len(looked) == 12 and tree(tmp_path) == whole
    before = stamps(tmp_path)
    summary = generate(tmp_path, scenes=1)
    assert summary.whole and summary.scenes == 4 and "keeps them all" in summary.warnings[0]
    assert stamps(tmp_path) == before


def test_a_scene_alone_equals_that_scene_in_a_run(copy, whole, looked):
    shutil.rmtree(copy / VIDEO.format(2))
    (copy / ".simgen/done/000002").unlink()
    generate(copy)
    assert {scene for scene, _ in looked} == {2} and tree(copy) == whole


def test_frames_in_memory_are_those_in_the_files(unbroken):
    config = load_config("demo", TINY)
    plan = Planner(config).scene(1)
    with Recorder(config) as recorder:
        frames = list(recorder.frames(plan, plan.takes[0]))
    assert [frame.index for frame in frames] == [0, 1, 2]
    stored = Image.open(unbroken[0] / VIDEO.format(1) / "rgb/000002.png")
    assert stored.tobytes() == frames[2].colour.tobytes()


def test_scenes_leave_nothing_behind(tmp_path, monkeypatch):
    scene, threads = Planner.scene, threading.active_count()
    alive, files, scenes_held = weakref.WeakSet(), [], []

    def counting(self, number):
        files.append(psutil.Process().num_fds())
        if number == 11:
            gc.collect()
            scenes_held.extend(plan.number for plan in alive)
        alive.add(plan := scene(self, number))
        return plan

    monkeypatch.setattr(Planner, "scene", counting)
    generate(tmp_path, scenes=12, frames=1)
    # The scene before may still be on its way to the disk.
    assert set(scenes_held) <= {9, 10}
    assert min(files[-4:]) <= files[0] + 4
    assert threading.active_count() <= threads


def test_another_seed_shares_no_scene_and_another_sensor_moves_nothing(tmp_path, unbroken):
    def poses(root):
        videos = sorted(root.glob("imd/videos/*/video.json"))
        return [str(json.loads(v.read_text())["parts"][0]["T_world_object"]) for v in videos]

    generate(tmp_path / "seed", seed=1, frames=1)
    generate(tmp_path / "ideal", sensor="ideal", frames=1, formats="imd")
    assert len({*poses(tmp_path / "seed"), *poses(unbroken[0])}) == 8
    assert poses(tmp_path / "ideal") == poses(unbroken[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "setting seed was 0 and is now 1"),
        ({"table.length": 1.9}, "setting table.length was 2.0 and is now 1.9"),
        ({"formats": "imd"}, "setting formats was"),
    ],
)
def test_a_changed_config_is_refused(unbroken, change, message):
    before = stamps(unbroken[0])
    with pytest.raises(SimgenError, match=message):
        generate(unbroken[0], scenes=5, **change)
    assert stamps(unbroken[0]) == before


def test_another_version_of_the_format_is_refused(unbroken, monkeypatch):
    monkeypatch.setattr("simgen.runs.identity.FORMAT_VERSION", 99)
    with pytest.raises(SimgenError, match=r"simgen format was \d+ and is now 99"):
        generate(unbroken[0])


def test_inputs_may_move_but_not_change(tmp_path):
    def inputs(name, size=30, grey=90, baseline="0.018079"):
        folder = tmp_path / name
        folder.mkdir()
        trimesh.creation.box((size, 20, 10)).export(folder / "block.stl")
        Image.new("RGB", (8, 8), (grey,) * 3).save(folder / "cloth.png")
        profile = (CAMERA_PROFILES / "d405.yaml").read_text().replace("0.018079", baseline)
        (folder / "mine.yaml").write_text(profile)
        files = {"objects": "block.stl", "cameras": "mine.yaml", "table.textures": "cloth.png"}
        paths = {key: str(folder / file) for key, file in files.items()}
        return {"unit": "mm", "scenes": 1, "frames": 1, **paths}

    out = tmp_path / "out"
    generate(out, **inputs("first"))
    before = stamps(out)
    assert not any(bytes(tmp_path) in path.read_bytes() for path in before)
    assert generate(out, **inputs("moved")).whole
    for name, change, message in [
        ("mesh", {"size": 31}, "object block has changed"),
        ("picture", {"grey": 91}, "file cloth.png has changed"),
        ("profile", {"baseline": "0.02"}, "stereo.baseline was 0.018079 and is now 0.02"),
    ]:
        with pytest.raises(SimgenError, match=message):
            generate(out, **inputs(name, **change))
    assert stamps(out) == before


def test_a_second_run_is_kept_out(copy, looked):
    with closing(Journal(copy).locks()) as other:
        assert other.take("run")
        for shard in (None, "1/2"):
            with pytest.raises(SimgenError, match="another run is writing"):
                generate(copy, scenes=5, shard=shard)
        assert other.take("run", shared=True)
        with pytest.raises(SimgenError, match="other shards are making 4 scenes"):
            generate(copy, scenes=5, shard="1/2")
    assert not looked and (copy / "manifest.json").exists()


@pytest.mark.parametrize("count", [3, 6])
def test_the_last_shard_finishes_the_same_dataset(tmp_path, whole, looked, count):
    ends = [generate(tmp_path, shard=(i, count)).whole for i in range(count, 0, -1)]
    assert ends == [False] * (count - 1) + [True]
    assert len(looked) == 12 and tree(tmp_path) == whole


@pytest.mark.parametrize(("scenes", "count"), [(1, 1), (1, 5), (3, 7), (8, 3), (100, 4)])
def test_shards_take_every_frame_once(scenes, count):
    tasks = [task for index in range(count) for task in Shard(index, count).tasks(scenes)]
    frames = [(t.scene, frame) for t in tasks for frame in range(t.first, 9, t.step)]
    assert sorted(frames) == [(scene, frame) for scene in range(scenes) for frame in range(9)]


def test_no_shard_is_stuck_with_one_layout():
    assert min(Counter(task.scene % 4 for task in Shard(0, 4).tasks(1000)).values()) > 40


@pytest.mark.parametrize(
    "options",
    [{"shard": "4/3"}, {"shard": "0/0"}, {"shard": "two"}, {"workers": 0}, {"scheduler": ""}],
)
def test_impossible_options_are_refused(tmp_path, options):
    with pytest.raises(SimgenError, match=f"--{next(iter(options))}"):
        generate(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_scene_that_keeps_failing_is_named_and_the_rest_are_kept(tmp_path, whole, monkeypatch):
    sights, faults = Recorder.sights, Counter({1: 1, 2: 3})

    def failing(self, plan, take, block):
        if faults[plan.number]:
            faults[plan.number] -= 1
            raise SimgenError("the engine stopped")
        return sights(self, plan, take, block)

    monkeypatch.setattr(Recorder, "sights", failing)
    with pytest.raises(SimgenError, match=r"^scene 000002_single keeps failing: the engine stop"):
        generate(tmp_path)
    assert Journal(tmp_path).done_scenes() == {0, 1, 3}
    generate(tmp_path)
    assert tree(tmp_path) == whole


def test_a_dry_run_foresees_the_size_and_writes_nothing(tmp_path, unbroken, looked):
    summary = generate(tmp_path / "out", scenes=10_000, dry_run=True)
    assert not summary.whole and not list(tmp_path.iterdir()) and len(looked) == 2
    files = {inode: path for path, (inode, _) in stamps(unbroken[0], "*00000[0-2].*").items()}
    assert summary.expected.frames == pytest.approx(30_000) and summary.expected.seconds > 0
    size = sum(512 * path.stat().st_blocks for path in files.values())
    assert summary.expected.bytes / 30_000 == pytest.approx(size / 12, rel=0.5)


def test_a_long_run_first_says_what_to_expect(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(run, "LONG_RUN_FRAMES", 12)
    monkeypatch.setattr(estimate.os, "statvfs", lambda _: os.statvfs_result([1000] + [1] * 9))
    summary = generate(tmp_path)
    assert "for the 12 frames" in summary.expected.describe()
    assert "has 1.00B free" in summary.warnings[-1]
    assert tree(tmp_path) == whole


def test_two_workers_from_a_plain_script_give_the_same_files(tmp_path, whole):
    script = tmp_path / "script.py"
    script.write_text(
        f"import simgen\nsimgen.generate(out={str(tmp_path / 'out')!r}, workers=2, **{TINY})"
    )
    process = start(script, DISPLAY="", WAYLAND_DISPLAY="")
    wait_for(lambda: Journal(tmp_path / "out").done_scenes() or process.poll() is not None)
    family = [parent := psutil.Process(process.pid), *parent.children()]
    sockets = [socket for member in family for socket in member.net_connections()]
    hosts = [socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN]
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert set(hosts) == {"127.0.0.1"} and len(hosts) <= 3  # the scheduler and each worker
    assert all(map(is_gone, family)) and tree(tmp_path / "out") == whole


def test_two_workers_on_a_scheduler_share_one_scene_and_one_may_die(tmp_path):
    settings = {"scenes": 1, "frames": 60}
    generate(tmp_path / "alone", **settings)
    out, address_file = tmp_path / "shared", tmp_path / "scheduler.json"
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    cluster = [
        start("-m", "dask", "scheduler", *local, "--port=0", "--scheduler-file", address_file)
    ]
    try:
        wait_for(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        worker = ["-m", "dask", "worker", address, *local, "--no-nanny", "--nthreads=2"]
        cluster += [start(*worker, "--local-directory", tmp_path) for _ in range(2)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2)
            client.run(remote.leave, "")  # so that both have imported simgen

        def is_at_work(process):
            files = psutil.Process(process.pid).open_files()
            return any(file.path == str(out / ".simgen/lock") for file in files)

        def kill_one_that_is_rendering():
            wait_for(lambda: all(map(is_at_work, cluster[1:])) and (out / "imd").exists())
            cluster[1].kill()

        killer = threading.Thread(target=kill_one_that_is_rendering)
        killer.start()
        generate(out, scheduler=address, **settings)
        killer.join()
        assert sorted(str(process.poll()) for process in cluster) == ["-9", "None", "None"]
    finally:
        for process in cluster:
            process.kill()
            process.communicate()
    assert tree(out) == tree(tmp_path / "alone")


def test_a_scene_that_kills_its_workers_is_named(tmp_path, monkeypatch):
    def work(run_id, job, task):
        if task.scene == 1:
            os.kill(os.getpid(), signal.SIGKILL)

    before = psutil.Process().children()
    monkeypatch.setattr(remote, "work", work)
    monkeypatch.setattr(remote, "device", lambda *_: "none")
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        pytest.raises(SimgenError, match=r"scene 000001_single keeps failing: 2 workers died"),
    ):
        generate(tmp_path, workers=2, scenes=3, frames=1)
    assert psutil.Process().children() == before


def test_workers_that_cannot_start_are_an_error(monkeypatch):
    command = [sys.executable, "-c", "exit('no such luck')"]
    monkeypatch.setattr("simgen.runs.local_cluster.python_command", lambda *_: command)
    with pytest.raises(SimgenError, match="no such luck"), LocalCluster(1) as cluster:
        wait_for(lambda: not cluster.keep_up())


def test_workers_share_the_cores():
    assert share_cores([2, 3, 4, 5, 9], 2) == [[2, 3, 4], [5, 9]]
    assert share_cores([2, 3], 3) == [[2], [3], [2]]


@pytest.mark.parametrize(
    ("number", "option"),
    [(signal.SIGINT, "--engine=blenderproc"), (signal.SIGTERM, "--workers=2")],
)
def test_a_signal_leaves_no_process(tmp_path, number, option):
    process = start("-m", "simgen", *arguments(tmp_path, scenes=100), option)

    def helpers():
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(process.pid).children()
            return [child for child in children if "-m" in child.cmdline()]

    children = wait_for(helpers)
    process.send_signal(number)
    output = process.communicate()[0]
    assert process.returncode == 128 + number and "Traceback" not in output, output
    assert "Run the same command" in output
    wait_for(lambda: all(map(is_gone, children)))


def test_a_child_dies_with_a_parent_that_is_killed_outright():
    child = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    spawn = "import subprocess, sys, simgen.child as c; subprocess.run(c.python_command(*sys.argv))"
    parent = start("-c", spawn, child)
    orphan = psutil.Process(int(parent.stdout.readline()))
    parent.kill()
    wait_for(lambda: is_gone(orphan))
    parent.communicate()
