"""The ycbm preset, on the bundled parts: its rig and its marker board, judged from the files."""

import json

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from test_render_command import contents

import simgen
from simgen.config import load_config
from simgen.coverage import check_coverage
from simgen.geometry import Intrinsics, invert, rigid
from simgen.plan import Planner
from simgen.scene.board import marker_board, marker_layout
from simgen.sensors.profile import bundled_profiles

SNAPSHOTS = {
    "objects": "parts",
    "scenes": 1,
    "trajectories": "ur5_snapshots",
    "formats": "imd",
    "samples": 2,
    "progress": False,
}


def read(path):
    return json.loads(path.read_text())


def video(out, camera):
    return out / "imd" / "videos" / f"000000_random_ur5_snapshots_{camera}"


def detect(image, layout):
    """Marker ids (M,) and their pixel corners (M, 4, 2)."""
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, layout["dictionary"]))
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    corners, ids, _ = cv2.aruco.ArucoDetector(dictionary, settings).detectMarkers(image)
    return ids.ravel(), np.concatenate(corners).astype(float)


def pose_errors(out, camera, index):
    """Of the pose that OpenCV finds: millimetres, degrees, and the markers that it used."""
    folder, layout = video(out, camera), read(out / "manifest.json")["marker_board"]
    ids, pixels = detect(cv2.imread(str(folder / f"rgb/{index:06d}.png")), layout)
    k = read(folder / "video.json")["intrinsics"]
    K = Intrinsics(*(k[key] for key in ("width", "height", "fx", "fy", "cx", "cy"))).matrix
    points = np.array(layout["corners"])[ids].reshape(-1, 3)
    _, turn, shift = cv2.solvePnP(points, pixels.reshape(-1, 2), K, None)
    found = invert(rigid(cv2.Rodrigues(turn)[0], shift.ravel()))
    error = invert(np.array(read(folder / f"frames/{index:06d}.json")["T_world_camera"])) @ found
    degrees = np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude())
    return 1000 * np.linalg.norm(error[:3, 3]), degrees, len(ids)


def test_the_stated_corners_are_those_of_the_picture():
    board, layout = marker_board(), marker_layout()
    ids, pixels = detect(board.image, layout)
    assert sorted(ids) == layout["ids"] == list(range(21))
    world = ((pixels + 0.5) / len(board.image) - 0.5) * (board.width, -board.width)
    corners = np.array(layout["corners"])
    np.testing.assert_allclose(world, corners[ids, :, :2], atol=1e-4)
    np.testing.assert_allclose(corners[0].mean(axis=0), 0, atol=1e-12)
    assert np.abs(corners[1:]).max(axis=2).min() > load_config("ycbm").table.work_radius


def test_opencv_recovers_the_camera_s_pose_from_the_markers(tmp_path):
    cameras = ["xtion", "kinect2"]
    simgen.generate("ycbm", out=tmp_path, cameras=cameras, frames=2, **SNAPSHOTS)
    for camera in cameras:
        for index in range(2):
            millimetres, degrees, markers = pose_errors(tmp_path, camera, index)
            assert millimetres < 5 and degrees < 0.5 and markers >= 12


def test_the_preset_is_the_paper_s_rig_and_no_camera_is_refused():
    planner = Planner(load_config("ycbm", {"objects": "parts"}))
    plan = planner.scene(0)
    check_coverage(planner, [plan])
    counts = {(t.video.trajectory, t.video.camera): t.video.frame_count for t in plan.takes}
    slower = {"basler_tof": 130, "ensenso": 87, "pico_flexx": 44}
    for camera in set(bundled_profiles()) - {"d405"}:
        assert counts.pop(("ur5_snapshots", camera)) == 9
        assert counts.pop(("ur5_trajectory", camera)) == slower.get(camera, 259)
    assert not counts and planner.scene_count == 32


def test_three_cameras_agree_at_nine_anchors_and_a_fourth_changes_none(tmp_path):
    rig = [
        {"camera": "xtion", "resolution": [64, 48]},
        {"camera": "kinect2", "resolution": [80, 45], "mount": [0.1, -0.05, 0]},
        {"camera": "pico_flexx", "resolution": [56, 43], "mount": [-0.1, 0, 0.02]},
    ]
    fourth = {"camera": "basler_tof", "resolution": [40, 30]}
    three, four = (
        simgen.generate("ycbm", out=tmp_path / str(len(cameras)), cameras=cameras, **SNAPSHOTS).out
        for cameras in (rig, [fourth, *rig])
    )
    rigs, objects = [], []
    for entry in rig:
        folder = video(three, entry["camera"])
        assert contents(folder) == contents(video(four, entry["camera"]))
        frames = [read(folder / f"frames/{index:06d}.json") for index in range(9)]
        poses = np.array([frame["T_world_camera"] for frame in frames])
        labels = [[part["T_camera_object"] for part in frame["parts"]] for frame in frames]
        rigs.append(poses @ invert(rigid(None, entry.get("mount", (0, 0, 0)))))
        objects.append(poses[:, None] @ labels)
    assert np.ptp(rigs, axis=0).max() < 1e-9 and np.ptp(objects, axis=(0, 1)).max() < 1e-9
    assert np.ptp(rigs[0][:, :3, 3], axis=0).min() > 0.2
