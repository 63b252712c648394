"""Folders of objects, BOP's and YCB's among them, and YCB's download."""

import io
import json
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import trimesh
from mesh_files import obj, quarters, threemf
from PIL import Image
from scipy.io import loadmat
from scipy.spatial import KDTree

from simgen.assets import ycb, ycb_download
from simgen.assets.catalogue import find_objects
from simgen.errors import SimgenError
from simgen.geometry import invert, rigid, transform

CAN = "002_master_chef_can"


def numbers(*specs, unit=None):
    return {source.name: source.obj_id for source in find_objects(list(map(str, specs)), unit)}


def save(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def bop_folder(folder, info):
    """Each object is a 10 × 20 × 30 mm box whose centre is at x = 5 mm."""
    box = trimesh.creation.box([10, 20, 30]).apply_translation([5, 0, 0])
    for obj_id in info:
        save(folder / f"obj_{obj_id:06d}.ply", box.export(file_type="ply"))
    save(folder / "models_info.json", json.dumps(info).encode("utf-8-sig"))
    return folder


def test_subfolders_are_searched_and_a_part_in_two_formats_counts_once(tmp_path, caplog):
    files = ["nut.STL", "nut.step", "a/m6.obj", "b/m6.obj", "mug/mug.glb", ".git/x.stl"]
    for name in [*files, "out/.simgen/run.json", "out/imd/nut.obj"]:
        save(tmp_path / name)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert numbers(tmp_path) == {"nut": 1, "a_m6": 2, "b_m6": 3, "mug": 4}
    assert find_objects([str(tmp_path)])[0].file.name == "nut.step"
    assert "not nut.STL" in caplog.text


def test_each_set_keeps_its_numbers_alone_and_none_collide_when_mixed(tmp_path):
    bop, own = bop_folder(tmp_path / "lm/models", {3: {}, 7: {}}), save(tmp_path / "own.stl")
    bop_folder(tmp_path / "lm/models_eval", {3: {}, 7: {}})
    assert list(numbers("ycb").values()) == list(range(1, 22))
    assert numbers(bop) == numbers(bop.parent) == {"obj_000003": 3, "obj_000007": 7}
    assert numbers(own, "003_cracker_box") == {"own": 22, "003_cracker_box": 2}
    mixed = numbers(own, bop / "obj_000003.ply", "003_cracker_box", "hex_nut")
    assert mixed == {"own": 74, "obj_000003": 69, "003_cracker_box": 47, "hex_nut": 38}
    two = numbers(bop, bop_folder(tmp_path / "tless/models", {3: {}}))
    assert two == {"lm_models_obj_000003": 3, "obj_000007": 7, "tless_models_obj_000003": 10}


def test_a_bop_folder_of_ycb_objects_and_others_keeps_all_its_ids(tmp_path):
    box = {"diameter": 269.573, "size_x": 71.73, "size_y": 163.977, "size_z": 213.486}
    folder = bop_folder(tmp_path / "models", {2: box, 22: {}})
    found = numbers(folder, save(tmp_path / "own.stl"))
    assert found == {"003_cracker_box": 2, "obj_000022": 22, "own": 23}


def test_a_bop_folder_gives_its_unit_and_its_symmetries_in_the_model_frame(tmp_path):
    half_turn = [-1, 0, 0, 10, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]
    axis = {"axis": [0, 0, 2], "offset": [5, 0, 1]}
    info = {1: {"symmetries_discrete": [half_turn], "symmetries_continuous": [axis]}, 2: {}}
    first, second = (s.load() for s in find_objects([str(bop_folder(tmp_path, info))], "in"))
    assert np.allclose(np.ptp(first.vertices, axis=0), [0.01, 0.02, 0.03])
    assert np.allclose(first.stated_symmetries.discrete, [np.diag([-1, -1, 1, 1])])
    assert np.allclose(first.stated_symmetries.continuous, [[(0, 0, 1), (0, 0, 0.001)]])
    assert (second.stated_symmetries.discrete, second.ycb_id) == ((), None)
    save(tmp_path / "models_info.json", b'{"1": {')
    with pytest.raises(SimgenError, match=r"models_info\.json is not BOP's"):
        numbers(tmp_path)


def test_a_stand_in_never_passes_for_a_ycb_object(tmp_path):
    (source,) = find_objects([str(save(tmp_path / "003_cracker_box.3mf", threemf()))])
    model = source.load()
    assert (model.name, model.ycb_id, model.mass) == ("own_003_cracker_box", None, None)
    known = ycb.by_name("003_cracker_box")
    same_box = trimesh.creation.box(known.size, known.T_scan_model).export(file_type="obj")
    save(tmp_path / "set/003_cracker_box/google_16k/textured.obj", same_box.encode())
    with pytest.raises(SimgenError, match="is not YCB's mesh of 003_cracker_box"):
        find_objects([str(tmp_path / "set")])[0].load()


def test_ycbm_leaves_out_only_the_master_chef_can():
    assert [known.name for known in ycb.objects() if not known.in_ycbm] == [CAN]


@pytest.fixture(scope="module")
def real(shared_data):
    return [source.load() for source in find_objects([str(shared_data / "ycb")])]


def test_a_local_copy_is_recognised_at_every_level(shared_data, real):
    assert [model.ycb_id for model in real] == list(range(1, 22))
    assert all(model.texture for model in real)
    assert real[1].mass == 0.411
    for inner in ("", "google_16k", "google_16k/textured.obj"):
        assert numbers(shared_data / "ycb/011_banana" / inner) == {"011_banana": 10}


def test_the_model_frame_and_symmetries_are_bops(shared_data, real):
    info = json.loads((shared_data / "formats/bop/ycbv_models_info.json").read_text())
    for model in real:
        entry, stated = info[str(model.ycb_id)], model.stated_symmetries
        low = [entry[f"min_{axis}"] for axis in "xyz"]
        assert np.allclose(1000 * model.vertices.min(axis=0), low, atol=0.15)
        assert len(stated.discrete) == len(entry.get("symmetries_discrete", []))
        assert len(stated.continuous) == len(entry.get("symmetries_continuous", []))
        for turn in stated.discrete:
            gaps = KDTree(model.vertices).query(transform(turn, model.vertices[::20]))[0]
            assert np.median(gaps) < 0.003


def test_a_ycbv_folder_is_ycb(shared_data, real, tmp_path):
    save(
        tmp_path / "models_info.json",
        (shared_data / "formats/bop/ycbv_models_info.json").read_bytes(),
    )
    trimesh.Trimesh(1000 * real[9].vertices, real[9].faces).export(tmp_path / "obj_000010.ply")
    model = find_objects([str(tmp_path)])[0].load()
    assert (model.name, model.ycb_id, model.mass) == ("011_banana", 10, 0.066)


def test_the_aligned_frames_are_ycbms(shared_data, real):
    settings = json.loads((shared_data / "formats/ycbm_frames/_object_settings.json").read_text())
    for model, entry in zip(real, settings["exported_objects"], strict=True):
        T_aligned_file = ycb.T_aligned_model(model) @ model.T_model_file
        assert np.allclose(
            100 * T_aligned_file[:3].T,
            np.array(entry["fixed_model_transform"])[:, :3],
            rtol=0,
            atol=1e-4,
        )
        aligned = transform(ycb.T_aligned_model(model), model.vertices)
        assert np.allclose(abs(aligned).max(axis=0), ycb.cuboid(model) / 2, atol=2e-6)


def test_ycb_videos_poses_put_the_meshes_on_its_real_depth(shared_data, real):
    folder = shared_data / "real/xtion_ycb_video"
    meta = loadmat(folder / "000001-meta.mat")
    depth, label = (np.asarray(Image.open(folder / f"000001-{k}.png")) for k in ("depth", "label"))
    for k, ycb_id in enumerate(meta["cls_indexes"].ravel()):
        model, pose = real[int(ycb_id) - 1], meta["poses"][..., k]
        rows, columns = np.nonzero((label == ycb_id) & (depth > 0))
        rays = (
            np.column_stack([columns, rows, 0 * rows + 1])
            @ np.linalg.inv(meta["intrinsic_matrix"]).T
        )
        seen = (rays * depth[rows, columns, None] / 10_000)[::20]
        surface = KDTree(
            trimesh.sample.sample_surface(
                trimesh.Trimesh(model.vertices, model.faces), 100_000, seed=0
            )[0]
        )
        T_camera_video = rigid(pose[:, :3], pose[:, 3])
        shifted, unshifted = (
            np.median(surface.query(transform(invert(T), seen))[0])
            for T in (T_camera_video @ ycb.T_ycbvideo_model(model), T_camera_video)
        )
        assert shifted < min(0.001, unshifted)


def archive(mesh=None, extra=(), leave_out=None):
    files = {
        "textured.obj": mesh or obj().replace(b"part.mtl", b"textured.mtl"),
        "textured.mtl": b"newmtl skin\nmap_Kd texture_map.png\n",
        "texture_map.png": quarters(),
    }
    members = {
        f"{CAN}/google_16k/{name}": data for name, data in files.items() if name != leave_out
    }
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, data in (members | dict.fromkeys(extra, b"x")).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


# The tests' pyramid, shrunk to 40 mm in YCB's metres.
GOOD = obj().replace(b"part.mtl", b"textured.mtl")
for length in (b"20", b"30", b"40"):
    GOOD = GOOD.replace(length + b".0", b"0.0" + length)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server that gives its `answers` in turn, and a table that lists the pyramid."""
    answers, asked = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = answers.pop(0) if answers else b""
            self.send_response(200 if body else 503)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    pyramid = replace(
        ycb.by_id(1),
        size=np.array([0.04, 0.04, 0.03]),
        diameter=0.04 * 2**0.5,
        T_scan_model=rigid(translation=(0.02, 0.02, 0.015)),
    )
    monkeypatch.setattr(ycb, "objects", lambda: (pyramid,))
    monkeypatch.setattr(ycb_download, "PAUSES_S", (0, 0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("SIMGEN_YCB_URL", f"http://127.0.0.1:{server.server_port}/google/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield answers, asked, server
        server.shutdown()


def test_a_download_is_retried_until_it_is_whole_and_then_kept(mirror, tmp_path, capsys):
    answers, asked, _ = mirror
    answers += [b"", archive(GOOD)[:-6], archive(GOOD, extra=["../../../escaped"])]
    (source,) = find_objects(["ycb"])
    assert not asked
    assert [source.load().mass, source.load().ycb_id] == [0.414, 1]
    assert asked == [f"/google/{CAN}_google_16k.tgz"] * 3
    assert "100%" in capsys.readouterr().err
    assert sorted(p.name for p in source.file.parent.iterdir()) == sorted(ycb_download.MEMBERS)
    assert not list(tmp_path.rglob("escaped"))


def test_runs_that_start_together_download_once(mirror):
    answers, asked, _ = mirror
    answers.append(archive(GOOD))
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda source: source.load(), find_objects([CAN]) * 3))
    assert len(asked) == len({model.fingerprint for model in models}) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (b"", "answered 503"),
        (b"<html>Please log in</html>", "not a whole archive"),
        (archive(GOOD, leave_out="texture_map.png"), "not a whole archive"),
        (archive(GOOD.replace(b"0.030", b"0.035")), "not this object's mesh"),
    ],
    ids=["down", "portal", "no texture", "another mesh"],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(mirror, tmp_path, answer, reason):
    mirror[0].extend([answer] * 3)
    with pytest.raises(SimgenError, match=f"{reason}.*--objects FOLDER.*--objects parts works now"):
        find_objects(["ycb"])[0].load()
    assert not list((tmp_path / "cache/ycb").rglob("texture*"))


def test_no_connection_is_explained(mirror):
    mirror[2].shutdown()
    mirror[2].server_close()
    with pytest.raises(SimgenError, match=r"connection failed.*--objects parts works now"):
        find_objects(["ycb"])[0].load()
