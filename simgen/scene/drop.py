"""Drop parts onto the table, one at a time, into a scene that is checked to be at rest."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from simgen.assets.collision import solid_hull
from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.geometry import enclosing_circle, rigid, transform
from simgen.scene.body import Body, make_body, prepare_bodies
from simgen.scene.physics import World, open_world
from simgen.scene.settled import Pile
from simgen.scene.spots import LEAST_SHOWN, Plan
from simgen.scene.statics import Rejected, Support

log = logging.getLogger(__name__)

MOST_STARTS = 3
MOST_TRIES = 30
RELEASE_HEIGHT = 0.002
# Parts that lie apart are aimed this far from their neighbours.
GAPS = (0.005, 0.025)
# In a crowd, a part is aimed beside the others or, by this chance, with this share of its outline
# over them, and is sent towards the centre at this speed (m/s). After so many failures it is
# aimed apart instead. All were chosen by eye.
OVERLAP_CHANCE = 0.4
OVERLAPS = (0.1, 0.35)
SHOVE = 0.15
CROWDED_TRIES = 8
# A part that will not stand upright is tumbled after so many failures.
UPRIGHT_TRIES = 4
# A part that keeps rolling away, as a thin pin does, is lowered into place after so many failures.
FALLING_TRIES = 15


class NoPlace(SimgenError):
    """These parts cannot all lie in the work area, though fewer might."""


def drop(
    models: Sequence[Model],
    densities: Sequence[float],
    rng: np.random.Generator,
    *,
    crowded: bool,
    work_radius: float,
    upright: ArrayLike = False,
) -> tuple[np.ndarray, ...]:
    """`T_world_object` of each model, at rest within `work_radius` of the origin.

    Densities are in kg/m³. Crowded parts touch, lean and lie on each other; otherwise they lie
    a little apart where there is room. Those marked in `upright` are set down with their z axis up;
    the others tumble. Raises `SimgenError` if a part finds no place.
    """
    if not models:
        return ()
    _refuse_if_too_small(models, work_radius)
    prepare_bodies(models)
    made = {pair: make_body(*pair) for pair in zip(models, densities, strict=True)}
    bodies = [made[pair] for pair in zip(models, densities, strict=True)]
    # Mostly the large first, so that the small fill the gaps and are not buried.
    sizes = [body.radius for body in bodies] * rng.lognormal(0, 0.35, len(bodies))
    order = np.argsort(-sizes, kind="stable").tolist()
    poses = _place_all(
        bodies, order, np.broadcast_to(upright, len(bodies)), rng, crowded, work_radius
    )
    points = np.vstack([transform(poses[i], body.hull) for i, body in enumerate(bodies)])
    x, y, _ = enclosing_circle(points)
    centring = rigid(translation=(-x, -y, 0))
    return tuple(centring @ poses[i] @ body.T_body_object for i, body in enumerate(bodies))


def _place_all(
    bodies: list[Body],
    order: list[int],
    upright: np.ndarray,
    rng: np.random.Generator,
    crowded: bool,
    radius: float,
) -> dict[int, np.ndarray]:
    """`T_world_body` by number. If a body finds no place, all start again with that one first."""
    for _ in range(MOST_STARTS):
        poses = {}
        with open_world() as empty, open_world() as world:
            table = _Table(empty, world, rng, crowded, radius, Plan(bodies, radius))
            try:
                for i in order:
                    poses[i] = table.place(bodies[i], upright[i])
                return poses
            except Rejected as fault:
                reason = str(fault)
        order = [i, *(other for other in order if other != i)]
    raise NoPlace(
        f"cannot place {len(bodies)} parts within {radius:g} m of the centre. In the last of "
        f"{MOST_STARTS} starts, {bodies[i].name} found no place in {MOST_TRIES} tries; most often "
        f"it {reason}. Use a larger table.work_radius or fewer parts."
    )


@dataclass
class _Table:
    """One scene in the making."""

    empty: World
    world: World
    rng: np.random.Generator
    crowded: bool
    work_radius: float
    plan: Plan
    pile: Pile = field(default_factory=Pile)

    def place(self, body: Body, upright: bool) -> np.ndarray:
        """Drop a body until it lands well, and keep it there. Returns `T_world_body`."""
        faults: Counter[str] = Counter()
        for failures in range(MOST_TRIES):
            try:
                T_world_body, supports = self._try(body, failures, upright)
            except Rejected as fault:
                log.debug("%s %s", body.name, fault)
                faults[str(fault)] += 1
                continue
            self.pile.add(body, T_world_body, supports)
            self.plan.add(body, T_world_body)
            self.world.fix(body, T_world_body)
            return T_world_body
        raise Rejected(faults.most_common(1)[0][0])

    def _try(self, body: Body, failures: int, upright: bool) -> tuple[np.ndarray, list[Support]]:
        rng = self.rng
        # A first fall on an empty table gives the outline with which to look for a place.
        rotation = _land(self.empty, body, rng, upright and failures < UPRIGHT_TRIES)
        if self.crowded and failures < CROWDED_TRIES:
            gap, speed = 0.0, SHOVE
            overlap = rng.uniform(*OVERLAPS) if rng.random() < OVERLAP_CHANCE else 0.0
        else:
            gap, speed, overlap = rng.uniform(*GAPS), 0.0, 0.0
        spot = self.plan.spot(body, rotation, gap, overlap)
        below = self.plan.highest_under(body, rigid(rotation, (*spot, 0)))
        T_world_body = _above(body, rotation, (*spot, below))
        push = -speed * spot / max(np.hypot(*spot), 1e-9)
        if failures < FALLING_TRIES:
            T_world_body = self.world.fall(body, T_world_body, (*push, 0))
        if np.hypot(*T_world_body[:2, 3]) > np.hypot(*spot) + max(body.radius, 0.015):
            raise Rejected("rolled away")
        T_world_body, supports = self.pile.settle(body, T_world_body)
        if np.hypot(*transform(T_world_body, body.hull)[:, :2].T).max() > self.work_radius:
            raise Rejected("left the work area")
        if self.plan.buries(body, T_world_body):
            raise Rejected("hid another part or was hidden")
        return T_world_body, supports


def _land(empty: World, body: Body, rng: np.random.Generator, upright: bool) -> np.ndarray:
    """The rotation in which a body ends up on an empty table, set down or falling anyhow."""
    if upright:
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        start = _above(body, turn @ body.T_body_object[:3, :3].T, (0, 0, 0))
        return empty.fall(body, start, (0, 0, 0))[:3, :3]
    start = _above(body, Rotation.random(rng=rng).as_matrix(), (0, 0, 0))
    return empty.fall(body, start, (0, 0, -0.3))[:3, :3]  # as fast as from 5 mm higher


def _above(body: Body, rotation: np.ndarray, point: tuple[float, ...]) -> np.ndarray:
    """The pose with the body's centre over `point`, and its underside just higher."""
    x, y, z = point
    return rigid(rotation, (x, y, z + RELEASE_HEIGHT - (body.hull @ rotation[2]).min()))


def _refuse_if_too_small(models: Sequence[Model], work_radius: float) -> None:
    """Stop before any slow work where the parts plainly cannot fit."""
    # A convex body's mean outline is a quarter of its surface (Cauchy).
    outlines = sum(n * solid_hull(model).area / 4 for model, n in Counter(models).items())
    longest = max(models, key=lambda model: model.diameter)
    if not longest.diameter <= 2 * work_radius:
        raise SimgenError(
            f"{longest.name} is {longest.diameter:.3g} m across and does not fit within "
            f"{work_radius:g} m of the centre. Raise table.work_radius to "
            f"{0.6 * longest.diameter:.2g}, on a table that holds it, or check the part's unit."
        )
    if LEAST_SHOWN * outlines > np.pi * work_radius**2:
        raise NoPlace(
            f"{len(models)} parts do not fit within {work_radius:g} m of the centre without "
            f"burying each other. Use a table.work_radius of about {np.sqrt(outlines):.2g} m, "
            "or fewer parts."
        )
