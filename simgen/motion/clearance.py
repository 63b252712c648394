"""What must stay out of the way of a camera and of the arm that carries it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simgen.errors import SimgenError
from simgen.geometry import enclosing_circle, transform
from simgen.motion.arm import Arm, Infeasible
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


def camera_collision(
    places: np.ndarray, areas: Sequence[WorkArea], radius: float = _CAMERA_RADIUS
) -> str | None:
    """What a camera at these world points (F, 3) would hit."""
    if places[:, 2].min() < radius:
        return "the table"
    return "the parts" if any(area.gap(places).min() < radius for area in areas) else None


def check_arm(
    arm: Arm,
    joints: np.ndarray,
    T_world_base: np.ndarray,
    camera: np.ndarray,
    areas: Sequence[WorkArea],
    camera_radius: float = _CAMERA_RADIUS,
) -> None:
    """Raise `Infeasible` if the arm (F, 6) hits something, or its `camera` (F, 3) hits the arm."""
    centres, radii = arm.envelope(joints)
    links = transform(T_world_base, centres)
    to_camera = np.linalg.norm(links - camera[:, None, None], axis=-1) - radii
    gaps = {
        "the arm would hit the table": (links[..., 2] - radii)[:, 1:],  # the base stands on it
        "the arm would hit the parts": np.array([area.gap(links) - radii for area in areas]),
        "the camera would hit the arm": to_camera[:, : -arm.wrist_capsules] - camera_radius,
    }
    for collision, gap in gaps.items():
        if (gap < 0).any():
            raise Infeasible(collision)


def free_share(places: np.ndarray, parts: np.ndarray, room: Room, margin: float = 0) -> float:
    """How much of the way from the `parts` (N, 3) to the world `places` (F, 3) the room leaves
    free, from 0 to 1, with its boxes grown by `margin`."""
    corners = np.array(list(itertools.product(*zip(parts.min(0), parts.max(0), strict=True))))
    targets = np.vstack([corners, corners.mean(axis=0)])
    boxes = np.reshape([(box.low, box.high) for box in room.boxes if not box.of_table], (-1, 2, 3))
    boxes = boxes + np.array([[-margin], [margin]])
    ends, share = np.vstack([places, targets]), 1.0
    nearby = ((boxes[:, 0] < ends.max(axis=0)) & (boxes[:, 1] > ends.min(axis=0))).all(axis=1)
    for box in boxes[nearby]:
        with np.errstate(divide="ignore", invalid="ignore"):
            slabs = (box[:, None, None] - targets) / (places[:, None] - targets)
        enter, leave = np.maximum(slabs.min(axis=0).max(axis=-1), 0), slabs.max(axis=0).min(axis=-1)
        share = enter[enter < leave].min(initial=share)
    return share


def check_sight(
    camera: str, places: np.ndarray, parts: np.ndarray, areas: Sequence[WorkArea], room: Room
) -> None:
    """Refuse eyes at the world `places` (F, 3) that are not free to see the `parts` (N, 3)."""
    if obstacle := camera_collision(places, areas):
        raise SimgenError(f"{camera} would hit {obstacle}. Change its mount, or the distance")
    if free_share(places, parts, room) < 1:
        raise SimgenError(
            f"the room's walls, ceiling or fittings would hide the parts from {camera}. "
            f"Shorten its mount, or give a distance above {ROOMY_UP_TO} m, "
            "for which the room grows"
        )
