"""Record videos: light and labels on this thread, the camera and the files on others."""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from simgen.config import Config
from simgen.formats.dataset import Dataset
from simgen.formats.writer import Note
from simgen.frame import Frame, Labels
from simgen.plan import ScenePlan, Take, visible_eyes
from simgen.render.active import ActiveLight
from simgen.render.blender.engine import BlenderEngine
from simgen.render.engine import Engine
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.render.source import ActiveImage
from simgen.report.preview import MAX_ROWS, preview_row
from simgen.seeds import draw_seed, stream
from simgen.sensors.camera import Capture, capture, ideal_capture
from simgen.sensors.motion_blur import Motion

_THREADS = min(os.cpu_count() or 1, 4)


@dataclass
class Tally:
    """What the frames so far add up to."""

    pixels: Counter[str]
    """Keyed by `all`, `on_parts` and, of those, `with_depth`."""
    seconds: Counter[str]
    """By stage. Stages overlap, so they sum to more than the time that passed."""

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds.update({stage: time.perf_counter() - start})


@dataclass(frozen=True, eq=False)
class _Sight:
    """What reaches a camera in one frame, and what is really there."""

    radiance: list[np.ndarray]
    active: list[ActiveImage]
    labels: Labels


class Recorder:
    def __init__(self, config: Config, dataset: Dataset, on_frame: Callable[[], object]) -> None:
        self._config, self._dataset, self._on_frame = config, dataset, on_frame
        self._engine: Engine | None = None
        self._pool = ThreadPoolExecutor(_THREADS)
        self.tally = Tally(Counter(), Counter())
        self.video_notes: list[Note] = []
        self.preview_rows: list[np.ndarray] = []

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        if self._engine:
            self._engine.close()

    def record(self, plan: ScenePlan, probe: np.ndarray | None) -> None:
        """`probe` is the room's light, or None if no camera sees it."""
        config = self._config
        with self.tally.timing("scene set-up"):
            if probe is not None:
                engine_class = FastEngine if config.engine == "fast" else BlenderEngine
                self._engine = self._engine or engine_class(config.samples)
                self._engine.load(plan.scene, probe, draw_seed(config.seed, "light", plan.name))
            traced = config.sensor == "real" and any(take.profile.sensor for take in plan.takes)
            tracer = ActiveLight(plan.scene, config.samples) if traced else None
            labeller = Labeller(plan.scene)
        for take in plan.takes:
            notes: dict[int, Note] = {}
            pending: deque[Future[tuple[Frame, Tally]]] = deque()
            for index, T_world_camera in enumerate(take.trajectory.T_world_camera):
                radiance, active = self._render(take, index), self._trace(tracer, take, index)
                with self.tally.timing("labels"):
                    labels = labeller.label(take.profile.intrinsics, T_world_camera)
                sight = _Sight(radiance, active, labels)
                pending.append(self._pool.submit(self._store, take, index, sight, notes))
                while pending and (len(pending) > _THREADS or pending[0].done()):
                    self._count(take, *pending.popleft().result())
            for future in pending:
                self._count(take, *future.result())
            in_order = [notes[index] for index in sorted(notes)]
            self.video_notes.append(self._dataset.finish_video(take.video, in_order))

    def _render(self, take: Take, index: int) -> list[np.ndarray]:
        eyes = visible_eyes(self._config, take.profile)
        if not eyes:
            return []
        assert self._engine
        poses = [take.trajectory.T_world_camera[index] @ T_camera_eye for T_camera_eye in eyes]
        seed = draw_seed(self._config.seed, "paths", *_identity(take), index)
        with self.tally.timing("light"):
            return self._engine.render(take.profile.intrinsics, poses, seed)

    def _trace(self, tracer: ActiveLight | None, take: Take, index: int) -> list[ActiveImage]:
        if not (tracer and take.profile.sensor):
            return []
        T_world_sensor = take.trajectory.T_world_camera[index] @ take.profile.T_camera_sensor
        seed = draw_seed(self._config.seed, "own light", *_identity(take), index)
        with self.tally.timing("own light"):
            views = take.profile.sensor.views(self._unit_seed(take))
            return [
                tracer.trace(view, T_world_sensor, draw_seed(seed, number))
                for number, view in enumerate(views)
            ]

    def _unit_seed(self, take: Take) -> int:
        return draw_seed(self._config.seed, "unit", take.profile.name)

    def _capture(self, take: Take, index: int, sight: _Sight) -> Capture:
        config, depth = self._config, sight.labels.depth
        if config.sensor == "ideal":
            return ideal_capture(take.profile, sight.radiance[0], depth, config.exposure_ms and config.exposure_ms.middle)
        return capture(
            take.profile,
            sight.radiance,
            stream(config.seed, "noise", *_identity(take), index),
            self._unit_seed(take),
            config.exposure_ms and config.exposure_ms.middle,
            active=sight.active,
            illuminance_lux=config.room.illuminance_lux.middle,
            motion=Motion(take.trajectory.velocities[index], depth),
            keep_raw=config.raw,
        )

    def _store(
        self, take: Take, index: int, sight: _Sight, notes: dict[int, Note]
    ) -> tuple[Frame, Tally]:
        trajectory, labels, tally = take.trajectory, sight.labels, Tally(Counter(), Counter())
        with tally.timing("camera"):
            shot = self._capture(take, index, sight)
        frame = Frame(
            index=index,
            time_s=float(trajectory.times_s[index]),
            T_world_camera=trajectory.T_world_camera[index],
            joints=None if trajectory.joints is None else trajectory.joints[index],
            exposure_ms=shot.exposure_ms,
            colour=shot.colour,
            depth=shot.depth,
            labels=labels,
            raw=shot.raw,
        )
        with tally.timing("files"):
            notes[index] = self._dataset.write_frame(take.video, frame)
        on_parts = shot.depth[labels.instances > 0]
        with_depth = int(np.count_nonzero(on_parts))
        tally.pixels.update(all=shot.depth.size, on_parts=len(on_parts), with_depth=with_depth)
        return frame, tally

    def _count(self, take: Take, frame: Frame, tally: Tally) -> None:
        self.tally.pixels.update(tally.pixels)
        self.tally.seconds.update(tally.seconds)
        if frame.index == 0 and len(self.preview_rows) < MAX_ROWS:
            self.preview_rows.append(preview_row(take.video, frame))
        self._on_frame()


def _identity(take: Take) -> tuple[str, ...]:
    return take.video.scene, take.video.camera, take.video.trajectory
