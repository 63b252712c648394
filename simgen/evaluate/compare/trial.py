"""Show each scene to every camera under every condition, and measure what they make of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from statistics import fmean

import numpy as np

from simgen.bars import progress_bar
from simgen.config import Config
from simgen.errors import SimgenError
from simgen.evaluate.baseline.tracker import DepthFrame, Start, Tracker
from simgen.evaluate.compare.measures import Row, depth_row, pose_row
from simgen.evaluate.compare.placing import Placer, Stand
from simgen.evaluate.compare.question import Condition, Question
from simgen.evaluate.shapes import Shape
from simgen.frame import Frame
from simgen.motion.trajectory import STILL_PATHS
from simgen.plan import ScenePlan
from simgen.recorder import Recorder
from simgen.scene.room import Room
from simgen.seeds import stream
from simgen.takes import RigCamera, Take

FRAMES = (3, 6)
"""The fewest and most of a clip, unless the user says."""
PIXEL_BUDGET = 1_250_000
"""Traced pixels on parts, for the costliest camera in the mean scene. Clips shorten to keep it."""
MOST_TRACKED = 8
"""Parts of one scene."""
_LEAST_IN_RANGE = 0.5
_LEAST_SHOWN = 0.3  # a part that others hide more than this leaves is not tracked


@dataclass(eq=False)
class Entry:
    """One camera under one condition."""

    condition: Condition
    camera: RigCamera
    stands: list[Stand]
    """By scene, as are `rows`."""
    rows: list[list[Row]] = field(default_factory=list)
    sample: tuple[Take, Frame] | None = None
    """The very first frame, for the scenes as they are."""

    @property
    def name(self) -> str:
        return self.camera.profile.name

    @property
    def cannot_measure(self) -> str | None:
        """Why it is neither rendered nor ranked."""
        if blocked := next((stand for stand in self.stands if stand.obstacle), None):
            return blocked.obstacle
        share = np.mean([stand.in_range for stand in self.stands])
        if share >= _LEAST_IN_RANGE:
            return None
        near, far = self.camera.profile.limits
        distance = np.median([stand.distance for stand in self.stands])
        return (
            f"it measures from {near:.2f} to {far:.2f} m, and at {distance:.2f} m "
            f"{1 - share:.0%} of the parts lie outside that"
        )


class Trial:
    def __init__(self, config: Config, placer: Placer, question: Question, progress: bool) -> None:
        self._config, self._placer, self._progress = config, placer, progress
        self.question, planner = question, placer.planner
        numbers = progress_bar(
            "Dropping parts", "scene", progress, iterable=range(planner.scene_count)
        )
        self.plans = list(map(planner.scene, numbers))
        self._shape = cache(Shape)
        stand = cache(placer.stand)
        self.entries = [
            Entry(
                condition,
                camera,
                [
                    stand(plan, camera, condition.distances.get(camera.profile.name))
                    for plan in self.plans[: question.sweep_scenes if condition.sweep else None]
                ],
            )
            for condition in question.conditions([c.profile.name for c in planner.cameras])
            for camera in planner.cameras
        ]
        self._able = [entry for entry in self.entries if not entry.cannot_measure]
        if not self._able:
            reasons = (
                f"{e.name}: {e.cannot_measure}" for e in self.entries[: len(planner.cameras)]
            )
            raise SimgenError(
                f"no camera can measure the parts ({'; '.join(reasons)}). "
                "Give another --distance, or none, so that each camera takes its own."
            )
        self.frames = config.frames or self._affordable_frames()

    def run(self) -> None:
        """Fill in each entry's rows."""
        total = (
            self.frames * len(self._config.trajectories) * sum(len(e.stands) for e in self._able)
        )
        bar = progress_bar("Comparing", "frame", self._progress, total=total)
        with Recorder(self._config) as recorder, bar:
            for plan in self.plans:
                for staged, clips in self._stagings(plan):
                    for entry, takes in clips.items():
                        rows = (
                            self._measure(recorder, staged, t, entry, bar.update) for t in takes
                        )
                        entry.rows.append(list(chain.from_iterable(rows)))

    def _affordable_frames(self) -> int:
        main = [entry for entry in self._able if not entry.condition.sweep] or self._able
        pixels = max(fmean(stand.traced_pixels for stand in entry.stands) for entry in main)
        return int(np.clip(PIXEL_BUDGET / max(pixels, 1), *FRAMES))

    def _stagings(self, plan: ScenePlan) -> Iterator[tuple[ScenePlan, dict[Entry, list[Take]]]]:
        """The scene once for each light and finish, with every take that is made in it."""
        farthest: defaultdict[Condition, float] = defaultdict(float)
        for entry in self._able:
            distances = (stand.distance for stand in entry.stands)
            farthest[entry.condition] = max(farthest[entry.condition], *distances)
        groups: defaultdict[tuple[Room, str | None], list[Entry]] = defaultdict(list)
        for entry in (entry for entry in self._able if plan.number < len(entry.stands)):
            sweep, value = entry.condition.sweep, entry.condition.value
            room = self._placer.room(plan, farthest[entry.condition])
            room = replace(room, illuminance_lux=value) if sweep == "light" else room
            groups[room, value if sweep == "finish" else None].append(entry)
        for (room, finish), entries in groups.items():
            parts = (
                replace(p, finish=finish) if finish and p.obj_id else p for p in plan.scene.parts
            )
            staged = replace(plan, scene=replace(plan.scene, parts=tuple(parts), room=room))
            clips = {
                e: self._placer.clips(staged, e.camera, e.stands[plan.number].distance, self.frames)
                for e in entries
            }
            yield replace(staged, takes=tuple(chain.from_iterable(clips.values()))), clips

    def _measure(
        self,
        recorder: Recorder,
        plan: ScenePlan,
        take: Take,
        entry: Entry,
        tick: Callable[[], object],
    ) -> Iterator[Row]:
        parts, tracker, tracked = take.video.parts, None, []
        for frame in recorder.frames(plan, take):
            if not (entry.sample or entry.condition.sweep):
                entry.sample = take, frame
            rows = {i: depth_row(frame, i, self.question.tolerance_mm) for i in range(len(parts))}
            seen = DepthFrame(frame.depth, take.profile.intrinsics)
            if tracker:
                poses = tracker.follow(seen)
                for i in tracked:
                    if row := rows[i]:
                        truth = frame.labels.objects[i].T_camera_object
                        row |= pose_row(
                            poses.get(i), truth, self._shape(parts[i].model), row["valid"]
                        )
            elif take.video.trajectory not in STILL_PATHS and take.video.frame_count > 1:
                tracked = self._tracked(plan, frame)
                tracker = Tracker(seen, _starts(take, frame, tracked))
            yield from (row | {"part": parts[i].model.name} for i, row in rows.items() if row)
            tick()

    def _tracked(self, plan: ScenePlan, first: Frame) -> list[int]:
        """A part that the camera misses is among them, and lost; one that others bury is not."""
        labels, shape = first.labels.objects, first.depth.shape
        order = stream(self._config.seed, "tracked", plan.name).permutation(len(labels)).tolist()
        return [
            index
            for index in order
            if labels[index].visible_pixels >= _LEAST_SHOWN * labels[index].whole_mask(*shape).sum()
        ][:MOST_TRACKED]


def _starts(take: Take, first: Frame, tracked: Sequence[int]) -> dict[int, Start]:
    labels = first.labels
    return {
        i: Start(
            labels.objects[i].T_camera_object, labels.instances == i + 1, take.video.parts[i].model
        )
        for i in tracked
        if labels.objects[i].visible_pixels
    }
