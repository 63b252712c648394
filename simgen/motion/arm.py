"""A six-jointed arm: its forward kinematics, its limits and the room that it takes up."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

_MIN_WRIST_BEND = np.radians(10)  # the wrist is singular where joint 5 is 0 or 180°
_SPHERES_PER_CAPSULE = 12


class Infeasible(Exception):
    """The arm cannot make a motion. The message says what stops it."""


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    origins: np.ndarray
    """(6, 4, 4) `T_parent_link` with the joint at zero, as in a URDF."""
    axes: np.ndarray
    """(6, 3), each in its own link's frame."""
    limits: np.ndarray
    """(2, 6) lower and upper, in radians."""
    top_speeds: np.ndarray
    """(6,) rad/s."""
    spine: tuple[tuple[int, tuple[float, float, float], float], ...]
    """A chain of capsules from the base's foot to the flange: the link (from 0) in which each
    one ends, where in that link's frame, and its radius. Our own rough stand-in for the castings.
    """
    wrist_capsules: int
    """How many of them, at the flange's end, are too near the camera to be checked against it."""

    def step(self, joint: int, angles: np.ndarray) -> np.ndarray:
        """`T_parent_link` (F, 4, 4) of one joint (from 0) at these angles (F,)."""
        turns = np.tile(np.eye(4), (len(angles), 1, 1))
        turns[:, :3, :3] = Rotation.from_rotvec(angles[:, None] * self.axes[joint]).as_matrix()
        return self.origins[joint] @ turns

    def link_poses(self, joints: np.ndarray) -> np.ndarray:
        """`T_base_link` (F, 6, 4, 4) for joint angles (F, 6)."""
        poses = [self.step(0, joints[:, 0])]
        for joint in range(1, 6):
            poses.append(poses[-1] @ self.step(joint, joints[:, joint]))
        return np.stack(poses, axis=1)

    def within_limits(self, joints: np.ndarray) -> np.ndarray:
        """The same angles (F, 6), less the rounding error that carries a full turn past a limit."""
        clipped = np.clip(joints, *self.limits)
        excess = np.abs(joints - clipped).max(axis=0)
        if excess.max() > 1e-12:
            joint, degrees = excess.argmax() + 1, np.degrees(excess.max())
            raise Infeasible(f"joint {joint} would pass its limit by {degrees:.1f}°")
        return clipped

    def check_motion(self, joints: np.ndarray, times_s: np.ndarray) -> None:
        """Raise `Infeasible` if a finely sampled motion is too fast or nears a singular wrist."""
        speeds = np.abs(np.diff(joints, axis=0) / np.diff(times_s)[:, None]).max(axis=0)
        worst = (speeds / self.top_speeds).argmax()
        if speeds[worst] > self.top_speeds[worst]:
            raise Infeasible(
                f"joint {worst + 1} would have to turn at {np.degrees(speeds[worst]):.0f}°/s, "
                f"and its top speed is {np.degrees(self.top_speeds[worst]):.0f}°/s"
            )
        if np.abs(np.sin(joints[:, 4])).min() < np.sin(_MIN_WRIST_BEND):
            raise Infeasible("the wrist would straighten into a singularity")

    def envelope(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Spheres along the C capsules: base-frame centres (F, C, S, 3) and radii (C, 1)."""
        poses = self.link_poses(joints)
        ends = np.stack([poses[:, link, :3] @ (*end, 1) for link, end, _ in self.spine], axis=1)
        spans = np.diff(ends, axis=1, prepend=0)
        back = np.linspace(1, 0, _SPHERES_PER_CAPSULE)[:, None]
        radii = np.array([[radius] for *_, radius in self.spine])
        return ends[:, :, None] - back * spans[:, :, None], radii
