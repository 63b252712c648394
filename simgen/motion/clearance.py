"""What must stay out of the way of a camera and of the arm that carries it."""

import itertools
from dataclasses import dataclass

import numpy as np

from simgen.errors import SimgenError
from simgen.geometry import enclosing_circle, transform
from simgen.motion import gofa
from simgen.scene.room import ROOMY_UP_TO, Room

_CAMERA_RADIUS = 0.04  # a sphere round the left eye that holds the D405's 42 mm body


@dataclass(frozen=True, eq=False)
class WorkArea:
    """The smallest upright cylinder round the parts."""

    centre: np.ndarray
    radius: float
    top: float

    @classmethod
    def around(cls, points: np.ndarray) -> "WorkArea":
        x, y, radius = enclosing_circle(points)
        bottom, top = points[:, 2].min(), points[:, 2].max()
        return cls(np.array([x, y, (bottom + top) / 2]), radius, top)

    def gap(self, points: np.ndarray) -> np.ndarray:
        """The distance to the cylinder from each world point (..., 3)."""
        beside = np.linalg.norm(points[..., :2] - self.centre[:2], axis=-1) - self.radius
        return np.hypot(np.maximum(beside, 0), np.maximum(points[..., 2] - self.top, 0))


def camera_collision(places: np.ndarray, area: WorkArea) -> str | None:
    """What a camera at these world points (F, 3) would hit."""
    if places[:, 2].min() < _CAMERA_RADIUS:
        return "the table"
    return "the parts" if area.gap(places).min() < _CAMERA_RADIUS else None


def check_arm(
    joints: np.ndarray, T_world_base: np.ndarray, camera: np.ndarray, area: WorkArea
) -> None:
    """Raise `gofa.Infeasible` if the arm (F, 6) hits something, or its `camera` (F, 3) does."""
    centres, radii = gofa.envelope(joints)
    links = transform(T_world_base, centres)
    to_camera = np.linalg.norm(links - camera[:, None, None], axis=-1)
    gaps = {
        "the arm would hit the table": (links[..., 2] - radii)[:, 1:],  # the base stands on it
        "the arm would hit the parts": area.gap(links) - radii,
        "the camera would hit the arm": (to_camera - radii)[:, :-1] - _CAMERA_RADIUS,
    }
    for collision, gap in gaps.items():
        if gap.min() < 0:
            raise gofa.Infeasible(collision)


def check_sight(camera: str, places: np.ndarray, parts: np.ndarray, room: Room) -> None:
    """Refuse eyes at the world `places` (F, 3) that are not free to see the `parts` (N, 3)."""
    if obstacle := camera_collision(places, WorkArea.around(parts)):
        raise SimgenError(f"{camera} would hit {obstacle}. Change its mount, or the distance")
    corners = np.array(list(itertools.product(*zip(parts.min(0), parts.max(0), strict=True))))
    targets = np.vstack([corners, corners.mean(axis=0)])
    boxes = np.reshape([(box.low, box.high) for box in room.boxes if not box.of_table], (-1, 2, 3))
    ends = np.vstack([places, targets])
    nearby = ((boxes[:, 0] < ends.max(axis=0)) & (boxes[:, 1] > ends.min(axis=0))).all(axis=1)
    for box in boxes[nearby]:
        with np.errstate(divide="ignore", invalid="ignore"):
            slabs = (box[:, None, None] - targets) / (places[:, None] - targets)
        enter, leave = slabs.min(axis=0).max(axis=-1), slabs.max(axis=0).min(axis=-1)
        if (np.maximum(enter, 0) < np.minimum(leave, 1)).any():
            raise SimgenError(
                f"the room's walls, ceiling or fittings would hide the parts from {camera}. "
                f"Shorten its mount, or give a distance above {ROOMY_UP_TO} m, "
                "for which the room grows"
            )
