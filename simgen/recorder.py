"""A plan to frames: light and labels on this thread, the camera on others."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simgen.config import Config
from simgen.frame import Frame, Labels
from simgen.plan import ScenePlan, visible_eyes
from simgen.render.blender.engine import BlenderEngine
from simgen.render.blocks import frame_blocks
from simgen.render.device import choose_device
from simgen.render.engine import Engine
from simgen.render.probe import room_probe
from simgen.render.source import ActiveImage
from simgen.seeds import draw_seed, stream
from simgen.sensors.camera import Capture, capture, ideal_capture
from simgen.sensors.motion_blur import Motion
from simgen.stopwatch import Stopwatch
from simgen.takes import RigCamera, Take

if TYPE_CHECKING:
    from simgen.render.active import ActiveLight
    from simgen.render.labels import Labeller


def side_threads() -> int:
    """How many threads it takes for the camera and the files to keep up with the light."""
    return min(len(os.sched_getaffinity(0)), 4)


def sees_room(config: Config, cameras: Iterable[RigCamera]) -> bool:
    """Whether any of the cameras needs the room's light."""
    return any(visible_eyes(config, camera.profile) for camera in cameras)


def take_blocks(config: Config, plan: ScenePlan, take: Take) -> list[range]:
    """The take's frames, in the runs that are rendered at once."""
    poses = take.trajectory.T_world_camera[: take.video.frame_count]
    if config.engine == "fast" and visible_eyes(config, take.profile):
        return frame_blocks(plan.scene, take.profile.intrinsics, poses)
    return [range(index, index + 1) for index in range(len(poses))]


@dataclass(frozen=True, eq=False)
class Sight:
    """What reaches a camera in one frame, and what is really there."""

    plan: ScenePlan
    take: Take
    index: int
    radiance: list[np.ndarray]
    active: list[ActiveImage]
    labels: Labels


class Recorder:
    """Renders any frames of any plan. It keeps the last scene set up, which takes seconds.

    Use it from one thread, as a context manager. Only `develop` may be called from others.
    """

    def __init__(self, config: Config) -> None:
        self.device = choose_device(config.device, config.engine)
        self._config = config
        self._plan: ScenePlan | None = None
        self._engine: Engine | None = None
        self._tracer: ActiveLight | None = None
        self._labeller: Labeller | None = None
        self.stopwatch = Stopwatch()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the scene and the engine. A later frame would set them up anew."""
        if self._engine:
            self._engine.close()
        self._plan = self._engine = self._tracer = self._labeller = None

    def frames(self, plan: ScenePlan, take: Take) -> Iterator[Frame]:
        """The frames of one of the plan's takes, in order."""
        pending: deque[Future[Frame]] = deque()
        with ThreadPoolExecutor(side_threads()) as pool:
            for block in take_blocks(self._config, plan, take):
                pending += (pool.submit(self.develop, s) for s in self.sights(plan, take, block))
                while len(pending) > max(side_threads(), len(block)):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def set_up(self, plan: ScenePlan) -> None:
        if plan is self._plan:
            return
        # Importing these starts Dr.Jit, which has to follow the choice of the device.
        from simgen.render.active import ActiveLight
        from simgen.render.labels import Labeller

        config, self._plan = self._config, None
        with self.stopwatch.timing("scene set-up"):
            if sees_room(config, (take.camera for take in plan.takes)):
                probe = room_probe(plan.scene.room)
                self._engine = self._engine or self._start_engine()
                self._engine.load(plan.scene, probe, draw_seed(config.seed, "light", plan.name))
            traced = config.sensor == "real" and any(take.profile.sensor for take in plan.takes)
            self._tracer = ActiveLight(plan.scene, config.samples) if traced else None
            self._labeller = Labeller(plan.scene)
        self._plan = plan

    def sights(self, plan: ScenePlan, take: Take, block: range) -> list[Sight]:
        """One of `take_blocks`; or any one frame, which then has a noise of its own."""
        self.set_up(plan)
        assert self._labeller
        sights, eyes = [], self._render(take, block)
        for number, index in enumerate(block):
            radiance, active = [images[number] for images in eyes], self._trace(take, index)
            with self.stopwatch.timing("labels"):
                T_world_camera = take.trajectory.T_world_camera[index]
                labels = self._labeller.label(take.profile.intrinsics, T_world_camera)
            sights.append(Sight(plan, take, index, radiance, active, labels))
        return sights

    def look(self, plan: ScenePlan, take: Take, index: int) -> Sight:
        return self.sights(plan, take, range(index, index + 1))[0]

    def develop(self, sight: Sight) -> Frame:
        """What the camera makes of a sight."""
        trajectory, index = sight.take.trajectory, sight.index
        with self.stopwatch.timing("camera"):
            shot = self._capture(sight)
        return Frame(
            index=index,
            time_s=float(trajectory.times_s[index]),
            T_world_camera=trajectory.T_world_camera[index],
            joints=None if trajectory.joints is None else trajectory.joints[index],
            exposure_ms=shot.exposure_ms,
            colour=shot.colour,
            depth=shot.depth,
            labels=sight.labels,
            raw=shot.raw,
        )

    def _start_engine(self) -> Engine:
        if self._config.engine == "blenderproc":
            return BlenderEngine(self._config.samples, gpu=self.device.gpu)
        from simgen.render.fast.engine import FastEngine

        return FastEngine(self._config.samples)

    def _render(self, take: Take, block: range) -> list[list[np.ndarray]]:
        """Eye by eye. Eyes share no paths, since stereo would match on their common noise."""
        poses, images = take.trajectory.T_world_camera[block], []
        for eye, T_camera_eye in enumerate(visible_eyes(self._config, take.profile)):
            assert self._engine
            seed = draw_seed(self._config.seed, "paths", *_identity(take), block.start, eye)
            with self.stopwatch.timing("light"):
                view = take.profile.intrinsics, list(poses @ T_camera_eye)
                images.append(self._engine.render(*view, seed, together=len(block) > 1))
        return images

    def _trace(self, take: Take, index: int) -> list[ActiveImage]:
        if not (self._tracer and take.profile.sensor):
            return []
        T_world_sensor = take.trajectory.T_world_camera[index] @ take.profile.T_camera_sensor
        seed = draw_seed(self._config.seed, "own light", *_identity(take), index)
        with self.stopwatch.timing("own light"):
            views = take.profile.sensor.views(self._unit_seed(take))
            return [
                self._tracer.trace(view, T_world_sensor, draw_seed(seed, number))
                for number, view in enumerate(views)
            ]

    def _unit_seed(self, take: Take) -> int:
        return draw_seed(self._config.seed, "unit", take.profile.name)

    def _capture(self, sight: Sight) -> Capture:
        config, plan, take, depth = self._config, sight.plan, sight.take, sight.labels.depth
        if config.sensor == "ideal":
            return ideal_capture(
                take.profile,
                sight.radiance[0],
                depth,
                plan.exposure_ms,
                exposure_bias=plan.exposure_bias,
            )
        return capture(
            take.profile,
            sight.radiance,
            stream(config.seed, "noise", *_identity(take), sight.index),
            self._unit_seed(take),
            plan.exposure_ms,
            exposure_bias=plan.exposure_bias,
            active=sight.active,
            illuminance_lux=plan.scene.room.illuminance_lux,
            motion=Motion(take.trajectory.velocities[sight.index], depth),
            keep_raw=config.raw,
        )


def _identity(take: Take) -> tuple[str, ...]:
    return take.video.scene, take.video.camera, take.video.trajectory
