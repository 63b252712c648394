"""The rotations that leave a model looking the same, found from its mesh and texture.

Every such rotation fixes the surface's centroid. Moments propose the axes, and each proposal is
accepted only if it carries the whole surface onto itself.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets.model import Model, Symmetries
from simgen.assets.symmetry_axes import Moments
from simgen.assets.symmetry_surface import Surface
from simgen.geometry import rigid
from simgen.storage import cache_dir, write_atomically

# Part of the cache's key: raise it when a change here can change a result.
_METHOD = b"7"
MOST_TURNS = 360
# Each regular solid's group, the lowest degree of moment that shows it, and its axes' order.
_REGULAR = (("I", 6, 5), ("O", 4, 4), ("T", 3, 3))


def symmetries(model: Model) -> Symmetries:
    """The model's stated symmetries; failing those, the ones found from it, which are cached."""
    if model.stated_symmetries is not None:
        return model.stated_symmetries
    key = hashlib.sha256(_METHOD + model.fingerprint.encode() + model.normals.tobytes())
    cached = cache_dir("symmetries") / f"{key.hexdigest()}.json"
    try:
        discrete, continuous = json.loads(cached.read_bytes())
    except (FileNotFoundError, ValueError):
        found = find_symmetries(model)
        write_atomically(
            cached,
            json.dumps([found.discrete, found.continuous], default=np.ndarray.tolist).encode(),
        )
        return found
    return Symmetries(
        tuple(map(np.array, discrete)),
        tuple((np.array(axis), np.array(point)) for axis, point in continuous),
    )


def find_symmetries(model: Model) -> Symmetries:
    """A closed group. A sphere has three continuous axes, the nearest that BOP's form comes."""
    moments = Moments(model)
    surface = Surface(model, moments.centroid)
    group = _largest_group(surface, moments)
    centre = surface.centre
    return Symmetries(
        tuple(rigid(R, centre - R @ centre) for R in group.rotations[1:].round(15) + 0.0),
        tuple(
            (axis, centre - axis * (axis @ centre) * (len(group.axes) == 1)) for axis in group.axes
        ),
    )


@dataclass(frozen=True, eq=False)
class _Group:
    rotations: np.ndarray
    """(N, 3, 3), the identity first."""
    axes: tuple[np.ndarray, ...] = ()
    """Of continuous symmetry."""


def _largest_group(surface: Surface, moments: Moments) -> _Group:
    if moments.distinct_axis is not None:
        # Every symmetry keeps this axis or reverses it.
        return _about_axis(surface, moments.distinct_axis)
    if surface.first_misfit(Rotation.random(999, rng=0).as_matrix()) is None:
        return _Group(np.eye(3)[None], tuple(np.eye(3)))
    axes = list(moments.principal_axes)
    for name, degree, order in _REGULAR:
        for pair in moments.extreme_axes(degree):
            axes += list(pair)
            rotations = _regular_group(name, order, [surface.tidy_axis(axis) for axis in pair])
            if rotations is not None and surface.first_misfit(rotations[1:]) is None:
                return _Group(rotations)
    distinct = [a for i, a in enumerate(axes) if all(abs(a @ b) < 1 - 1e-7 for b in axes[:i])]
    groups = [_about_axis(surface, axis) for axis in distinct]
    return max(groups, key=lambda group: (len(group.axes), len(group.rotations)))


def _regular_group(name: str, order: int, axes: list[np.ndarray]) -> np.ndarray | None:
    """That group's rotations, turned so that two of its axes of this order lie on `axes`."""
    if len(axes) < 2:
        return None
    group = Rotation.create_group(name)
    turns = group[np.isclose(group.magnitude(), 2 * np.pi / order)].as_rotvec()
    own = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    gaps = np.abs(own[1:] @ own[0] - axes[0] @ axes[1])
    if gaps.min() > 0.03:
        return None
    turn, _ = Rotation.align_vectors(axes, [own[0], own[1 + gaps.argmin()]])
    return (turn * group[np.argsort(group.magnitude(), stable=True)] * turn.inv()).as_matrix()


def _about_axis(surface: Surface, axis: np.ndarray) -> _Group:
    """The turns about an axis, and the half turns that reverse it."""
    axis = surface.tidy_axis(axis)
    # Steps of the golden angle come close to every angle and repeat none.
    any_turn = _turns(axis, np.arange(1, 1000) * np.pi * (3 - np.sqrt(5)))
    if surface.first_misfit(any_turn) is None:
        flip = _flip(surface, axis, any_turn, span=0)
        return _Group(np.array([np.eye(3)] if flip is None else [np.eye(3), flip]), (axis,))
    turns = _equal_turns(surface, axis, any_turn)
    flip = _flip(surface, axis, turns, span=np.pi / len(turns))
    return _Group(turns if flip is None else np.concatenate([turns, turns @ flip]))


def _equal_turns(surface: Surface, axis: np.ndarray, any_turn: np.ndarray) -> np.ndarray:
    """The most equal turns that all fit a surface which is not round."""
    telling = surface.worst_points(any_turn, 12)
    orders = np.arange(MOST_TURNS, 1, -1)
    for point, share in zip(telling, np.linspace(0.07, 0.93, len(telling)), strict=True):
        angles = 2 * np.pi * np.clip(np.rint(share * orders), 1, orders - 1) / orders
        orders = orders[surface.misfit(point, _turns(axis, angles)) <= 1]
    flaw = surface.misfit(telling[0], any_turn)
    for order in orders:
        turns = _turns(axis, 2 * np.pi * np.arange(order) / order)
        # A flaw that barely exceeds the tolerance lets some turns pass by luck. It must recur.
        recurs = surface.misfit(telling[0], turns @ any_turn[flaw.argmax()]).min() > flaw.max() / 2
        if (
            (recurs or flaw.max() > 2)
            and all(surface.misfit(point, turns).max() <= 1 for point in telling)
            and surface.first_misfit(turns[1:]) is None
        ):
            return turns
    return np.eye(3)[None]


def _flip(surface: Surface, axis: np.ndarray, turns: np.ndarray, span: float) -> np.ndarray | None:
    """A half turn about a line across `axis`, which fits when followed by any of `turns`.

    The line is sought over `span` radians, beyond which `turns` repeat it.
    """
    across = np.eye(3)[np.abs(axis).argmin()]
    across = across - axis * (axis @ across)
    across /= np.linalg.norm(across)

    def flips(angles: np.ndarray) -> np.ndarray:
        lines = _turns(axis, angles) @ across
        return 2 * lines[:, :, None] * lines[:, None, :] - np.eye(3)

    # Each point that refutes one angle is tried on all the others, so that few are tried in full.
    angles = np.arange(0, span or surface.fine_angle, surface.fine_angle)
    worst = np.zeros(len(angles))
    while len(angles):
        best = worst.argmin()
        point = surface.first_misfit(turns @ flips(angles[[best]]))
        if point is None:
            angle = _middle_of_fit(surface, flips, angles[best], span) if span else 0.0
            return flips(np.array([angle]))[0]
        worst = np.maximum(worst, surface.misfit(point, flips(angles)))
        worst[best] = np.inf
        angles, worst = angles[worst <= 1], worst[worst <= 1]
    return None


def _middle_of_fit(
    surface: Surface, flips: Callable[[np.ndarray], np.ndarray], angle: float, span: float
) -> float:
    """The middle of the range round `angle` in which `flips` fit, or a whole degree near it."""
    ends = []
    for side in (-1, 1):
        reach = side * surface.fine_angle / 4
        while (
            abs(reach) < span / 4
            and surface.first_misfit(flips(np.r_[angle + reach]), 1024) is None
        ):
            reach *= 2
        inside, outside = angle, angle + reach
        telling = surface.worst_points(flips(np.r_[outside]), 32, among=2048)
        for _ in range(8):
            middle = (inside + outside) / 2
            fits = surface.misfit(telling, flips(np.r_[middle])).max() <= 1
            inside, outside = (middle, outside) if fits else (inside, middle)
        ends.append(inside)
    middle = float(np.mean(ends))
    whole = np.radians(np.rint(np.degrees(middle)))
    return whole if abs(whole - middle) < (ends[1] - ends[0]) / 8 else middle


def _turns(axis: np.ndarray, angles: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(angles[:, None] * axis).as_matrix()
