"""Falling, in pybullet: one body at a time, onto the table and the bodies fixed before it."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from simgen.geometry import rigid
from simgen.scene.body import Body

# Bullet's tolerances suit metre-sized bodies, so its world is this much larger, gravity included.
# Its fixed margin of 0.001 round each piece becomes 0.1 mm.
SCALE = 10.0
GRAVITY = 9.81
TIME_STEP_S = 1 / 500
FRICTION = 0.4
# A body has stopped when no point of it moves this far between two looks.
STILL = 1e-4
STEPS_PER_LOOK = 20
MOST_LOOKS = 40


class World:
    """A table at z = 0 in a pybullet client. Poses are `T_world_body`, in metres."""

    def __init__(self, pybullet: ModuleType, client: int) -> None:
        self._pybullet, self._client = pybullet, client
        self._shapes: dict[Body, int] = {}
        self._call("setGravity", 0, 0, -GRAVITY * SCALE)
        self._call(
            "setPhysicsEngineParameter",
            fixedTimeStep=TIME_STEP_S,
            numSolverIterations=20,
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
        )
        # Without a shape to draw, pybullet reads each body's mesh file again to make one.
        self._looks = self._call("createVisualShape", pybullet.GEOM_BOX, halfExtents=(1, 1, 1))
        self._add(self._call("createCollisionShape", pybullet.GEOM_PLANE), 0.0, np.eye(4))

    def fix(self, body: Body, T_world_body: np.ndarray) -> None:
        """Put a body here for good."""
        self._add(self._shape(body), 0.0, T_world_body)

    def fall(self, body: Body, T_world_body: np.ndarray, velocity: ArrayLike) -> np.ndarray:
        """Where a body let go with this velocity (m/s) stops, or is when time runs out."""
        handle = self._add(self._shape(body), body.mass, T_world_body)
        self._call(
            "changeDynamics",
            handle,
            -1,
            mass=body.mass,
            localInertiaDiagonal=body.inertia * SCALE**2,
        )
        self._call("resetBaseVelocity", handle, np.multiply(velocity, SCALE))
        for _ in range(MOST_LOOKS):
            for _ in range(STEPS_PER_LOOK):
                self._pybullet.stepSimulation(self._client)
            before, T_world_body = T_world_body, self._pose(handle)
            change = T_world_body - before
            if np.abs(change[:3, 3]).max() + np.abs(change[:3, :3]).max() * body.radius < STILL:
                break
            # A belt's rolling resistance, which Bullet's own rolling friction makes jitter.
            linear, angular = self._call("getBaseVelocity", handle)
            slowed = np.multiply(linear, (0.8, 0.8, 1)), np.multiply(angular, 0.8)
            self._call("resetBaseVelocity", handle, *slowed)
        self._call("removeBody", handle)
        return T_world_body

    def _pose(self, handle: int) -> np.ndarray:
        position, quaternion_xyzw = self._call("getBasePositionAndOrientation", handle)
        return rigid(Rotation.from_quat(quaternion_xyzw).as_matrix(), np.divide(position, SCALE))

    def _add(self, shape: int, mass: float, T_world_body: np.ndarray) -> int:
        handle = self._call(
            "createMultiBody",
            mass,
            shape,
            self._looks,
            basePosition=T_world_body[:3, 3] * SCALE,
            baseOrientation=Rotation.from_matrix(T_world_body[:3, :3]).as_quat(),
            useMaximalCoordinates=True,
        )
        # Bullet multiplies the coefficients of the two bodies in a contact.
        self._call("changeDynamics", handle, -1, lateralFriction=FRICTION**0.5)
        return handle

    def _shape(self, body: Body) -> int:
        if body not in self._shapes:
            # An OBJ file is pybullet's only way to a shape of more than 16 convex pieces.
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "pieces.obj")
                path.write_text("".join(_as_obj(piece * SCALE) for piece in body.pieces))
                self._shapes[body] = self._call(
                    "createCollisionShape", self._pybullet.GEOM_MESH, fileName=str(path)
                )
        return self._shapes[body]

    def _call(self, function: str, *args: object, **kwargs: object) -> Any:
        return getattr(self._pybullet, function)(*args, **kwargs, physicsClientId=self._client)


@contextlib.contextmanager
def open_world() -> Iterator[World]:
    """An empty table in a client of its own, so that no scene depends on the one before."""
    pybullet = _import_quietly()
    client = pybullet.connect(pybullet.DIRECT)
    try:
        yield World(pybullet, client)
    finally:
        pybullet.disconnect(client)


def _as_obj(points: np.ndarray) -> str:
    """One OBJ object. Bullet takes the hull of its faces' corners, so any faces will do."""
    points = np.resize(points, (-(-len(points) // 3) * 3, 3))
    corners = "v %.6f %.6f %.6f\n" * 3
    return "o piece\n" + (corners + "f -3 -2 -1\n") * (len(points) // 3) % tuple(points.ravel())


def _import_quietly() -> ModuleType:
    """pybullet writes its build time to the standard error, from C, as it loads."""
    standard_error = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        import pybullet
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
    return pybullet
