"""Objects stand still, so each frame must put them at the same place in the world.

This finds a small move along the optical axis, which hardly changes a silhouette.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.seen import Seen, called


@dataclass(frozen=True)
class Limits:
    shift_mm: float
    turn_deg: float


EXACT = Limits(0.01, 0.01)
MEASURED = {"fat": Limits(1, 0.5), "ycb_video": Limits(10, 5)}
"""By layout. FAT's world poses are computed, and YCB-Video's are refined frame by frame."""


class Stillness:
    """Collects the frames of one scene. `stated` has world poses by instance, where known."""

    def __init__(self, limits: Limits, stated: Mapping[int, np.ndarray]) -> None:
        self._limits, self._stated = limits, stated
        self._names: dict[int, str] = {}
        self._frames: list[tuple[Scope, bool, list[int], np.ndarray]] = []

    def add(self, seen: Seen, sound: bool) -> None:
        """`sound` says that nothing else is wrong with the frame."""
        frame = seen.frame
        if frame.T_world_camera is None or not frame.objects:
            return
        self._names |= {each.instance: called(each) for each in frame.objects}
        instances = [each.instance for each in frame.objects]
        poses = frame.T_world_camera @ np.array([each.T_camera_object for each in frame.objects])
        if self._stated.keys() >= set(instances):
            self._compare(seen.scope, instances, poses, self._stated)
        else:
            self._frames.append((seen.scope, sound, instances, poses))

    def finish(self) -> None:
        """Where no file states an object's place, the sound frames vote."""
        votes: dict[tuple[int, bool], list[np.ndarray]] = defaultdict(list)
        for _, sound, instances, poses in self._frames:
            for instance, pose in zip(instances, poses, strict=True):
                votes[instance, sound].append(pose)
        places = {}
        for instance in {instance for instance, _ in votes}:
            poses = np.array(votes[instance, True] or votes[instance, False])
            place = np.median(poses, axis=0)
            # Other people's objects may really move.
            if self._limits is EXACT or np.mean(self._moved(poses, place[None])[2]) < 0.5:
                places[instance] = place
        for scope, _, instances, poses in self._frames:
            still = [i for i, instance in enumerate(instances) if instance in places]
            if still:
                self._compare(scope, [instances[i] for i in still], poses[still], places)

    def _moved(self, poses: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
        """The shifts in millimetres, the turns in degrees, and which are beyond the limits."""
        change = poses - places
        shifts = 1000 * np.linalg.norm(change[:, :3, 3], axis=1)
        chords = np.linalg.norm(change[:, :3, :3], axis=(1, 2)) / np.sqrt(8)
        turns = np.degrees(2 * np.arcsin(np.minimum(chords, 1)))
        return shifts, turns, (shifts > self._limits.shift_mm) | (turns > self._limits.turn_deg)

    def _compare(
        self,
        scope: Scope,
        instances: list[int],
        poses: np.ndarray,
        places: Mapping[int, np.ndarray],
    ) -> None:
        scope.applied(
            f"An object that stands still must keep its pose in the world within "
            f"{self._limits.shift_mm:g} mm and {self._limits.turn_deg:g}°."
        )
        shifts, turns, moved = self._moved(poses, np.array([places[i] for i in instances]))
        for i in np.flatnonzero(moved):
            scope.fault(
                "pose",
                f"{self._names[instances[i]]} is {shifts[i]:.2f} mm and {turns[i]:.2f}° from "
                "where it stands in the world.",
            )
