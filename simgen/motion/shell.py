"""Still views from random places on a shell round the parts, as training sets want them."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from simgen.errors import SimgenError
from simgen.motion.clearance import WorkArea, camera_collision, free_share
from simgen.motion.framing import aimed
from simgen.motion.paths import MAX_DISTANCE
from simgen.motion.trajectory import Trajectory
from simgen.scene.room import Room
from simgen.setting_types import Range, within
from simgen.settings_file import Section

VIEWS = 25
_FILL = np.sin(np.radians(25))  # at the fitted distance, the parts fill a view 50° high
_LEAST_GAP = 0.14  # the D405 measures from 0.1 m
_CAMERA_RADIUS = 0.06  # room for a second eye
_ROOM_MARGIN = 0.25  # room for a rig
_TRIES = 200


class Shell(Section):
    """The ranges from which each view is drawn. See docs/paths.md."""

    distance: Annotated[Range, within(0.01, MAX_DISTANCE)] | None = None
    zoom: Annotated[Range, within(0.1, 20)] = Range(1.0, 1.6)
    """Times the distance that fits the parts; used where `distance` is not given."""
    elevation_deg: Annotated[Range, within(5, 90)] = Range(25.0, 90.0)
    roll_deg: Annotated[Range, within(-180, 180)] = Range(-30.0, 30.0)
    aim: Annotated[Range, within(0, 1)] = Range(0.0, 0.5)
    """From the parts' centre to the point in view, as a share of the radius that is framed."""

    def farthest(self, nearest: float | None) -> float:
        """The distance for which the room must have space. Fitted views keep inside any room."""
        if self.distance is None:
            return nearest or 0
        return (nearest or self.distance.low) + self.distance.high - self.distance.low


def plan_shell(
    shell: Shell,
    points_world: np.ndarray,
    areas: Sequence[WorkArea],
    room: Room,
    view_stream: Callable[[int], np.random.Generator],
    views: int | None = None,
    distance: float | None = None,
) -> Trajectory:
    """Views of the parts whose hull vertices are `points_world` (N, 3), clear of all `areas`.

    View k draws from `view_stream(k)` alone. `distance` moves the shell's inner face there.
    """
    centre = WorkArea.around(points_world).centre
    radius = float(np.linalg.norm(points_world - centre, axis=1).max())
    fitted = max(radius / _FILL, radius + _LEAST_GAP)
    low, high = shell.distance or (fitted * shell.zoom.low, fitted * shell.zoom.high)
    low, high = distance or low, (distance or low) + high - low
    nearest_allowed = low if distance or shell.distance else 0

    def view(rng: np.random.Generator) -> np.ndarray:
        for _ in range(_TRIES):
            depth = rng.uniform(low, high)
            pose = _draw(shell, rng, centre, min(fitted, depth) * _FILL, depth)
            # A fitted shell gives way to the room; one that the user gave is kept to.
            ahead = 0.0 if shell.distance else 1 - _free(pose, points_world, room)
            pose[:3, 3] += 1.05 * ahead * depth * pose[:3, 2]
            obstacle = camera_collision(pose[None, :3, 3], areas, _CAMERA_RADIUS)
            if _free(pose, points_world, room) < 1 or depth * (1 - 1.05 * ahead) < nearest_allowed:
                obstacle = "the room"
            if not obstacle:
                return pose
        raise SimgenError(
            f"on the shell at {low:.3g} to {high:.3g} m, the camera would hit {obstacle}. Set "
            f"shell.distance to something like [{fitted:.2f}, {1.6 * fitted:.2f}], "
            "or change shell.elevation_deg"
        )

    poses = np.array([view(view_stream(index)) for index in range(views or VIEWS)])
    times_s = np.arange(len(poses), dtype=float)
    return Trajectory("shell", low, times_s, poses, np.zeros((len(poses), 6)))


def _free(pose: np.ndarray, points_world: np.ndarray, room: Room) -> float:
    return free_share(pose[None, :3, 3], points_world, room, _ROOM_MARGIN)


def _draw(
    shell: Shell, rng: np.random.Generator, centre: np.ndarray, radius: float, depth: float
) -> np.ndarray:
    """One `T_world_camera`, in which `centre` has this `depth`."""
    sine = rng.uniform(*np.sin(np.radians(shell.elevation_deg)))  # evenly over the shell's area
    angles = rng.uniform(0, 360), np.degrees(np.arcsin(sine)), shell.roll_deg.draw(rng)
    towards = rng.uniform(0, 2 * np.pi)
    offset = radius * shell.aim.draw(rng) * np.array([np.cos(towards), np.sin(towards), 0])
    pose = aimed((centre + offset)[None], np.array([angles]), np.array([depth]))[0]
    pose[:3, 3] -= (offset @ pose[:3, 2]) * pose[:3, 2]
    return pose
