"""The UR5, against pybullet, and YCB-M's path, against the real one."""

import itertools

import numpy as np
import pybullet
import pytest
from pybullet_utils.bullet_client import BulletClient
from scipy.spatial.transform import Rotation

from simgen.errors import SimgenError
from simgen.geometry import rigid
from simgen.motion import ur5
from simgen.motion.anchors import plan_anchors
from simgen.motion.arm import Infeasible
from simgen.motion.clearance import WorkArea

# Origin, and roll, pitch and yaw in half turns, from Universal Robots' description.
JOINTS = [
    ("0 0 0.089159", (0, 0, 0)),
    ("0 0 0", (0.5, 0, 0)),
    ("-0.425 0 0", (0, 0, 0)),
    ("-0.39225 0 0.10915", (0, 0, 0)),
    ("0 -0.09465 0", (0.5, 0, 0)),
    ("0 0.0823 0", (0.5, 1, 1)),
]
TRAVEL = np.radians([360, 360, 180, 360, 360, 360])
HEAP = [WorkArea(np.array([0, 0, 0.2]), radius=0.3, top=0.3)]
SMALL = [WorkArea(np.array([0, 0, 0.02]), radius=0.15, top=0.04)]


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    """From joint angles (F, 6) to pybullet's `T_base_link` (F, 6, 4, 4)."""
    inertia = '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    xml = [
        f'<link name="l{i}"><inertial><mass value="1"/>{inertia}</inertial></link>'
        for i in range(7)
    ]
    for i, (xyz, half_turns) in enumerate(JOINTS):
        rpy = " ".join(str(np.pi * turn) for turn in half_turns)
        xml.append(
            f'<joint name="j{i}" type="continuous"><parent link="l{i}"/><child link="l{i + 1}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="0 0 1"/></joint>'
        )
    urdf = tmp_path_factory.mktemp("arm") / "ur5.urdf"
    urdf.write_text(f'<robot name="ur5">{"".join(xml)}</robot>')
    bullet = BulletClient(pybullet.DIRECT)
    body = bullet.loadURDF(str(urdf), useFixedBase=True)

    def at(angles):
        bullet.resetJointStatesMultiDof(body, range(6), [[angle] for angle in angles])
        states = bullet.getLinkStates(body, range(6), computeForwardKinematics=True)
        return [rigid(Rotation.from_quat(s[1]).as_matrix(), s[0]) for s in states]

    return lambda joints: np.array([at(angles) for angles in joints])


def figures(T_world_camera):
    """Length; least and greatest distance to the table point in view; the same for elevation."""
    places, sine = T_world_camera[:, :3, 3], -T_world_camera[:, 2, 2]
    distance, elevation = places[:, 2] / sine, np.degrees(np.arcsin(sine))
    # Every fourth frame, since the real poses jitter by millimetres.
    length = np.linalg.norm(np.diff(places[[*range(0, len(places), 4), 0]], axis=0), axis=1).sum()
    return length, distance.min(), distance.max(), elevation.min(), elevation.max()


def test_forward_kinematics_agree_with_pybullet(links):
    joints = np.random.default_rng(0).uniform(-TRAVEL, TRAVEL, (50, 6))
    np.testing.assert_allclose(ur5.ARM.link_poses(joints), links(joints), rtol=0, atol=1e-9)


def test_every_branch_reaches_the_pose_and_exactly_one_is_the_original(links):
    joints = np.random.default_rng(1).uniform(-np.pi, np.pi, (100, 6))
    flanges, found = links(joints)[:, 5], np.zeros(len(joints), int)
    for branch in itertools.product((1, -1), repeat=3):
        solved = ur5.solve(flanges, branch)
        reached = np.isfinite(solved).all(axis=1)
        assert reached.sum() > 50
        np.testing.assert_allclose(links(solved[reached])[:, 5], flanges[reached], atol=1e-8)
        found += np.abs(solved - joints).max(axis=1) < 1e-6
    assert (found == 1).all()


@pytest.mark.parametrize("place", [(1.1, 0, 0.3), (0.05, 0, 0.5), (0, 0, 0.5)])
def test_a_pose_too_far_or_over_the_base_is_refused(place):
    with pytest.raises(Infeasible, match="out of reach"):
        ur5.follow(rigid(None, place)[None], (1, 1, 1))


@pytest.mark.parametrize(("distance", "areas"), [(None, HEAP), (0.25, SMALL), (0.65, HEAP)])
def test_the_arm_can_make_the_recorded_motion(links, distance, areas):
    path = plan_anchors("ur5_trajectory", areas, 30, distance=distance)
    poses = path.T_world_base @ links(path.joints)
    np.testing.assert_allclose(poses[:, 5] @ path.T_flange_camera, path.T_world_camera, atol=1e-9)
    assert (np.abs(path.joints) < TRAVEL).all()
    assert np.abs(np.diff(path.joints, axis=0)).max() * 30 < np.pi
    shoulder, elbow, wrist = poses[:, 1:4, 2, 3].T
    assert (elbow > (shoulder + wrist) / 2).all() and poses[:, 2:, 2, 3].min() > 0.06
    assert figures(path.T_world_camera)[1] == pytest.approx(distance or 0.5)


@pytest.mark.parametrize(("rate", "count"), [(30, 259), (15, 130), (10, 87), (5, 44)])
def test_each_frame_rate_passes_through_the_nine_snapshots(rate, count):
    stops, path = (plan_anchors(name, HEAP, rate) for name in ("ur5_snapshots", "ur5_trajectory"))
    np.testing.assert_allclose(path.times_s, np.arange(count) / rate)
    misses = np.abs(stops.T_world_camera[:, None] - path.T_world_camera).max(axis=(2, 3))
    passes = (misses < 1e-9).argmax(axis=1)
    assert len(passes) == 9 and misses.min(axis=1).max() < 1e-9 and (np.diff(passes) > 0).all()
    np.testing.assert_allclose(stops.joints, path.joints[passes], atol=1e-9)
    assert not stops.velocities.any()
    assert np.linalg.norm(path.velocities[1:-1, :3], axis=1).min() > 0.02
    np.testing.assert_allclose(path.velocities[[0, -1]], 0, atol=1e-4)


def test_frames_only_sample_the_same_motion_and_the_robot_changes_no_pose():
    whole, few = (plan_anchors("ur5_trajectory", HEAP, 30, frames) for frames in (120, 4))
    np.testing.assert_allclose(few.times_s, [0, 2.15, 4.3, 6.45])
    np.testing.assert_allclose(few.joints, whole.joints[::30], atol=1e-9)
    free = plan_anchors("ur5_trajectory", HEAP, 30, 4, with_robot=False)
    assert np.array_equal(free.T_world_camera, few.T_world_camera) and free.joints is None
    nine, three, many = (plan_anchors("ur5_snapshots", HEAP, 30, n) for n in (None, 3, 200))
    assert np.array_equal(three.T_world_camera, nine.T_world_camera[::3])
    assert np.array_equal(many.T_world_camera, nine.T_world_camera)


@pytest.mark.parametrize(
    ("areas", "distance", "reason"),
    [
        (HEAP, 1.0, "out of reach"),
        (SMALL, 0.1, "would hit the table"),
        ([*SMALL, WorkArea(np.array([0, 0.8, 0.3]), 0.05, 0.6)], None, "would hit the parts"),
    ],
)
def test_an_impossible_path_is_refused_even_for_one_frame(areas, distance, reason):
    with pytest.raises(SimgenError, match=f"{reason}.*robot=none"):
        plan_anchors("ur5_snapshots", areas, 30, 1, distance)


def test_the_path_is_like_the_real_one(shared_data):
    rows = np.loadtxt(shared_data / "formats/ycbm_kinect2_path.csv", delimiter=",", skiprows=1)
    real = np.array([rigid(Rotation.from_quat(row[4:]).as_matrix(), row[1:4]) for row in rows])
    ours = plan_anchors("ur5_trajectory", HEAP, 30).T_world_camera
    assert len(ours) == len(real)
    assert figures(ours) == pytest.approx(figures(real), rel=0.05)
