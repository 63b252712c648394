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
from simgen.formats.dataset import Dataset, VideoWriter
from simgen.frame import Frame, Labels
from simgen.plan import ScenePlan, Take
from simgen.render.blender.engine import BlenderEngine
from simgen.render.engine import Engine
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.report.preview import MAX_ROWS, preview_row
from simgen.seeds import draw_seed, stream
from simgen.sensors.camera import capture, ideal_capture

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


class Recorder:
    def __init__(self, config: Config, dataset: Dataset, on_frame: Callable[[], object]) -> None:
        self._config, self._dataset, self._on_frame = config, dataset, on_frame
        engine_class = FastEngine if config.engine == "fast" else BlenderEngine
        self._engine: Engine = engine_class(config.samples)
        self._pool = ThreadPoolExecutor(_THREADS)
        self.tally = Tally(Counter(), Counter())
        self.preview_rows: list[np.ndarray] = []

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._engine.close()

    def record(self, plan: ScenePlan, probe: np.ndarray) -> None:
        with self.tally.timing("scene set-up"):
            self._engine.load(plan.scene, probe, draw_seed(self._config.seed, "light", plan.name))
            labeller = Labeller(plan.scene)
        for take in plan.takes:
            writer = self._dataset.video(take.video)
            pending: deque[Future[tuple[Frame, Tally]]] = deque()
            for index, T_world_camera in enumerate(take.trajectory.T_world_camera):
                radiance = self._render(take, index)
                with self.tally.timing("labels"):
                    labels = labeller.label(take.profile.intrinsics, T_world_camera)
                pending.append(
                    self._pool.submit(self._store, take, index, radiance, labels, writer)
                )
                while pending and (len(pending) > _THREADS or pending[0].done()):
                    self._count(take, *pending.popleft().result())
            for future in pending:
                self._count(take, *future.result())
            writer.close()

    def _render(self, take: Take, index: int) -> list[np.ndarray]:
        eyes = take.profile.eyes if self._config.sensor == "real" else take.profile.eyes[:1]
        poses = [take.trajectory.T_world_camera[index] @ T_camera_eye for T_camera_eye in eyes]
        seed = draw_seed(self._config.seed, "paths", *_identity(take), index)
        with self.tally.timing("light"):
            return self._engine.render(take.profile.intrinsics, poses, seed)

    def _store(
        self,
        take: Take,
        index: int,
        radiance: list[np.ndarray],
        labels: Labels,
        writer: VideoWriter,
    ) -> tuple[Frame, Tally]:
        config, trajectory, tally = self._config, take.trajectory, Tally(Counter(), Counter())
        with tally.timing("camera"):
            if config.sensor == "ideal":
                shot = ideal_capture(take.profile, radiance[0], labels.depth, config.exposure_ms)
            else:
                rng = stream(config.seed, "noise", *_identity(take), index)
                unit = draw_seed(config.seed, "unit", take.profile.name)
                shot = capture(take.profile, radiance, rng, unit, config.exposure_ms)
        frame = Frame(
            index=index,
            time_s=float(trajectory.times_s[index]),
            T_world_camera=trajectory.T_world_camera[index],
            joints=trajectory.joints[index],
            exposure_ms=shot.exposure_ms,
            colour=shot.colour,
            depth=shot.depth,
            labels=labels,
        )
        with tally.timing("files"):
            writer.write(frame)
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
