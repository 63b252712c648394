import numpy as np
import pybullet
import pytest
from pybullet_utils.bullet_client import BulletClient
from scipy.optimize import linprog
from scipy.spatial.transform import Rotation

from scenes import gofa_flange_poses
from simgen.errors import SimgenError
from simgen.geometry import Intrinsics, rigid
from simgen.motion import gofa
from simgen.motion.arm import Infeasible
from simgen.motion.paths import PATHS
from simgen.motion.trajectory import plan_trajectory

K = Intrinsics(1280, 720, 647.0, 646.0, 636.2, 364.9)
EYES = [np.eye(4), rigid(None, (0.018, 0, 0))]

# Origin, axis, limits in degrees and top speed in degrees a second.
JOINTS = [
    ("0 0 0.265", "0 0 1", -180, 180, 125),
    ("0 0 0", "0 1 0", -180, 180, 125),
    ("0 0 0.444", "0 1 0", -225, 85, 140),
    ("0 0 0.110", "1 0 0", -180, 180, 200),
    ("0.470 0 0", "0 1 0", -180, 180, 200),
    ("0.101 0 0.080", "1 0 0", -180, 180, 200),
]
LOWER, UPPER, TOP_SPEED = np.radians([joint[2:] for joint in JOINTS]).T


def disc(radius, height, centre=(0, 0)):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    ring = radius * np.column_stack([np.cos(angles), np.sin(angles)]) + centre
    return np.array([(x, y, z) for x, y in ring for z in (0, height)])


def scatter(seed):
    rng = np.random.default_rng(seed)
    points = disc(1, 0)[rng.choice(180, 12)] * rng.uniform(0, 0.25, (12, 1))
    points[:, 2] = rng.uniform(0, 0.13, 12)
    return np.vstack([points, points * (1, 1, 0)]) + rng.uniform(-0.05, 0.05, 3) * (1, 1, 0)


SCENES = {
    "tiny": disc(0.0095, 0.003, (0.03, -0.02)),
    "tall": disc(0.02, 0.13),
    "clutter": disc(0.25, 0.1, (-0.01, 0.02)),
    **{f"scatter{seed}": scatter(seed) for seed in range(5)},
}
every_path = pytest.mark.parametrize("name", PATHS)
every_scene = pytest.mark.parametrize("points", SCENES.values(), ids=SCENES)


class BulletArm:
    def __init__(self, folder):
        inertia = 'ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"'
        mass = f'<inertial><mass value="1"/><inertia {inertia}/></inertial>'
        xml = [f'<link name="l{i}">{mass}</link>' for i in range(8)]
        for i, (origin, axis, *_) in enumerate(JOINTS):
            xml.append(
                f'<joint name="j{i}" type="continuous"><parent link="l{i}"/>'
                f'<child link="l{i + 1}"/><origin xyz="{origin}"/><axis xyz="{axis}"/></joint>'
            )
        xml.append(
            '<joint name="flange" type="fixed"><parent link="l6"/><child link="l7"/>'
            f'<origin rpy="0 {np.pi / 2} 0"/></joint>'
        )
        (folder / "gofa.urdf").write_text(f'<robot name="gofa">{"".join(xml)}</robot>')
        self.bullet = BulletClient(pybullet.DIRECT)
        self.body = self.bullet.loadURDF(str(folder / "gofa.urdf"), useFixedBase=True)

    def flange(self, joints):
        for i, angle in enumerate(joints):
            self.bullet.resetJointState(self.body, i, angle)
        position, xyzw = self.bullet.getLinkState(self.body, 6, computeForwardKinematics=True)[:2]
        return rigid(Rotation.from_quat(xyzw).as_matrix(), position)

    def jacobian(self, joints):
        rest = [0.0] * 6
        return np.vstack(
            self.bullet.calculateJacobian(self.body, 6, [0, 0, 0], list(joints), rest, rest)
        )


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return BulletArm(tmp_path_factory.mktemp("arm"))


def border_gap_px(T_world_camera, points):
    """How near any point comes to the border of any eye's image."""
    gaps = []
    for eye in EYES:
        T = np.linalg.inv(T_world_camera @ eye)
        u, v, w = K.matrix @ (T[:, :3, :3] @ points.T + T[:, :3, 3:]).transpose(1, 0, 2).reshape(
            3, -1
        )
        assert (w > 0).all()
        gaps += [u / w, v / w, K.width - 1 - u / w, K.height - 1 - v / w]
    return np.min(gaps)


def test_forward_kinematics_agree_with_pybullet(arm):
    joints = np.random.default_rng(0).uniform(LOWER, UPPER, (50, 6))
    expected = [arm.flange(angles) for angles in joints]
    np.testing.assert_allclose(gofa_flange_poses(joints), expected, rtol=0, atol=1e-9)


@every_path
@every_scene
@pytest.mark.parametrize("distance", [None, 0.7])
def test_the_arm_can_make_the_recorded_motion(arm, name, points, distance):
    path = plan_trajectory(name, points, K, EYES, None, distance)
    flanges = path.T_world_base @ np.array([arm.flange(angles) for angles in path.joints])
    np.testing.assert_allclose(
        flanges @ path.T_flange_camera, path.T_world_camera, rtol=0, atol=1e-9
    )
    np.testing.assert_allclose(flanges[:, 2, 2], -1)
    assert ((path.joints >= LOWER) & (path.joints <= UPPER)).all()
    speeds = np.diff(path.joints, axis=0) / np.diff(path.times_s)[:, None]
    assert (np.abs(speeds) < TOP_SPEED).all()
    assert min(np.linalg.svd(arm.jacobian(q))[1][-1] for q in path.joints[::5]) > 0.03
    assert distance in (None, path.distance)


@every_path
@every_scene
def test_every_point_stays_in_both_eyes_and_no_nearer_camera_would_do(name, points):
    path = plan_trajectory(name, points, K, EYES, 1000)
    gap = border_gap_px(path.T_world_camera, points)
    assert gap > 3
    assert path.distance >= 0.25
    if path.distance > 0.25:
        assert gap < 4.1
        # A linear program slides the camera in its own frame, as far forward as it can go.
        T = np.linalg.inv(np.concatenate([path.T_world_camera[::5] @ eye for eye in EYES]))
        seen = (T[:, :3, :3] @ points.T + T[:, :3, 3:]).transpose(0, 2, 1).reshape(-1, 3)
        u, v, w = K.matrix
        sides = np.array([u - 4 * w, v - 4 * w, (K.width - 5) * w - u, (K.height - 5) * w - v])
        best = linprog((0, 0, -1), sides, (seen @ sides.T).min(axis=0), bounds=(None, None))
        assert abs(best.x[2]) < 1e-4


def test_top_down_is_a_square_looking_down_that_stops_at_its_corners():
    path = plan_trajectory("top_down", SCENES["tiny"], K, EYES, None)
    np.testing.assert_allclose(path.times_s, 0.03 * np.arange(200))
    np.testing.assert_allclose(path.T_world_camera[:, 2, 2], -1)
    offsets = path.T_world_camera[:, :3, 3] - (0.03, -0.02, 0.0015)
    np.testing.assert_allclose(offsets[:, 2], 0.25)
    np.testing.assert_allclose(np.abs(offsets[:, :2]).max(axis=1), 0.05, atol=1e-5)
    corners = 0.05 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    np.testing.assert_allclose(offsets[::50, :2], corners, atol=1e-5)
    assert np.abs(np.diff(offsets, 2, axis=0)).max() / 0.03**2 < 0.5  # m/s²


def test_orbit_45_is_a_full_upright_circle_at_45_degrees():
    path = plan_trajectory("orbit_45", SCENES["tiny"], K, EYES, None)
    np.testing.assert_allclose(path.times_s, 0.05 * np.arange(200))
    right, down, forward, position = path.T_world_camera[:, :3].transpose(2, 0, 1)
    np.testing.assert_allclose(forward[:, 2], -np.sqrt(0.5))
    np.testing.assert_allclose(right[:, 2], 0, atol=1e-12)
    assert (down[:, 2] < 0).all()
    assert np.abs(position + 0.25 * forward - (0.03, -0.02, 0.0015)).max() < 1e-5
    bearing = np.degrees(np.unwrap(np.arctan2(forward[:, 1], forward[:, 0])))
    assert (np.diff(bearing) > 0).all()
    assert 358 < bearing[-1] - bearing[0] < 360


@every_path
@pytest.mark.parametrize("frames", [1, 2, 10, 600])
def test_the_number_of_frames_only_samples_the_same_motion(name, frames):
    whole = plan_trajectory(name, SCENES["clutter"], K, EYES, 3000)
    path = plan_trajectory(name, SCENES["clutter"], K, EYES, frames)
    assert path.distance == whole.distance
    assert (path.T_world_base == whole.T_world_base).all()
    for field in ("times_s", "joints", "T_world_camera"):
        expected = getattr(whole, field)[:: 3000 // frames]
        np.testing.assert_allclose(getattr(path, field), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("frames", [4, 1000])
def test_the_orbit_s_velocity_is_that_of_a_turning_body(frames):
    path = plan_trajectory("orbit_45", SCENES["tiny"], K, EYES, frames).mounted((0.1, 0.02, -0.05))
    at = frames // 4
    rotation, position = path.T_world_camera[at, :3, :3], path.T_world_camera[at, :3, 3]
    turning = (0, 0, 2 * np.pi / 9.8)  # a turn in 10 s, less what the two ramps lose
    expected = [np.cross(turning, position - (0.03, -0.02, 0)), turning] @ rotation
    np.testing.assert_allclose(path.velocities[at], expected.ravel(), atol=1e-5)
    np.testing.assert_allclose(path.velocities[0], 0, atol=1e-4)


def test_top_down_rests_at_its_corners_and_cruises_between_them():
    path = plan_trajectory("top_down", SCENES["tiny"], K, EYES, 8)
    expected = np.zeros((8, 6))
    expected[1::2, :2] = 0.1 / 1.3 * np.array([(1, 0), (0, -1), (-1, 0), (0, 1)])
    np.testing.assert_allclose(path.velocities, expected, atol=1e-5)


@pytest.mark.parametrize("frames", [1, None])
@pytest.mark.parametrize(
    ("name", "points", "distance", "reason"),
    [
        ("top_down", SCENES["tiny"], 1.2, "mm out of reach"),
        ("top_down", disc(0.6, 0.05), None, "mm out of reach"),
        ("orbit_45", SCENES["tiny"], 0.8, r"joint 1 would have to turn at \d+°/s"),
        ("top_down", SCENES["tall"], 0.08, "camera would hit the parts"),
        ("top_down", SCENES["tiny"], 0.02, "camera would hit the table"),
        ("top_down", disc(0.55, 0.02), 0.4, "arm would hit the parts"),
        ("orbit_45", SCENES["tiny"], float("nan"), "positive number"),
        ("orbit_45", SCENES["tiny"], -0.3, "positive number"),
        ("orbit45", SCENES["tiny"], None, "Did you mean 'orbit_45'"),
    ],
)
def test_impossible_paths_are_refused(name, points, distance, reason, frames):
    with pytest.raises(SimgenError, match=reason):
        plan_trajectory(name, points, K, EYES, frames, distance)


def test_joint_limits_and_the_wrist_singularity_are_refused():
    with pytest.raises(Infeasible, match=r"joint 3 would pass its limit by 5\.0°"):
        gofa.ARM.within_limits(np.radians([[0, 0, 90, 0, 30, 0]]))
    with pytest.raises(Infeasible, match="singularity"):
        gofa.ARM.check_motion(np.radians([[0, 45, 40, 0, 5, 0]] * 2), np.array([0, 1]))
