"""Follows rigid objects through depth images, from their poses and masks in the first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from simgen.assets.model import Model
from simgen.errors import SimgenError, unknown_name
from simgen.evaluate.baseline.search import Resting, Search, difference
from simgen.evaluate.baseline.surface import Surface
from simgen.evaluate.baseline.view import View, find_table
from simgen.geometry import Intrinsics, invert, transform

PROTOCOLS = ("tracking", "one-shot")

# In units of fit, and scaled by a track's `doubt`: the worse the depth, the more a guess counts.
_TRUST_FOLLOWING = 0.11
_TRUST_ALONE = 0.03
_LIFTING_COST = 0.3
_WORSE = 0.25
"""So far below its usual fit, an object is looked for all over the table."""
# Not scaled.
_LEAST_FIT = 0.03
_ICP_ALLOWANCE = 0.05
_GAINS = (0.7, 0.7, 0.3)
"""The share of a place's surprise that goes into its velocity."""


class Frame(Protocol):
    """All that the tracker reads of a frame."""

    @property
    def depth(self) -> np.ndarray:
        """(H, W) z in metres, 0 where there is none."""

    @property
    def intrinsics(self) -> Intrinsics: ...


class DepthFrame(NamedTuple):
    depth: np.ndarray
    intrinsics: Intrinsics


class Start(NamedTuple):
    """What is given of an object in the first frame. It needs a mask or a model."""

    T_camera_object: np.ndarray
    mask: np.ndarray | None
    """(H, W) bool."""
    model: Model | None = None
    """Without one, the masked points stand in for it."""


@dataclass(frozen=True, eq=False)
class _Track:
    surface: Surface
    pose: np.ndarray
    """`T_camera_surface`."""
    usual_fit: float
    resting: Resting | None
    place: np.ndarray
    velocity: np.ndarray
    """Of the place, in a frame."""
    steps: int = 0

    @property
    def doubt(self) -> float:
        return float(np.clip(1 - self.usual_fit, 0.15, 1))


class Tracker:
    """Objects are followed independently, and share only the table's plane."""

    def __init__(self, first: Frame, starts: Mapping[int, Start]) -> None:
        view, surfaces = _view(first), {}
        of_model = {s.model: Surface.of_model(s.model) for s in starts.values() if s.model}
        others = view.depth.copy()
        for instance, (T_camera_object, mask, model) in starts.items():
            if mask is not None:
                others[np.asarray(mask, bool)] = 0
            if model:
                surfaces[instance] = of_model[model]
            elif mask is not None:
                masked = replace(view, depth=np.where(mask, view.depth, 0))
                if surface := Surface.of_view(masked, T_camera_object):
                    surfaces[instance] = surface
        poses = {i: starts[i].T_camera_object @ s.T_object_surface for i, s in surfaces.items()}
        background = _with_table(replace(view, depth=others), poses, surfaces)
        view = replace(view, table=background.table)
        self._tracks = {i: _begin(view, surfaces[i], poses[i]) for i in surfaces}

    def follow(self, frame: Frame) -> dict[int, np.ndarray]:
        """Each object's `T_camera_object` in the next frame."""
        view = self._look(frame)
        self._tracks = {i: _followed(track, view) for i, track in self._tracks.items()}
        return _poses(self._tracks)

    def locate(self, frame: Frame) -> dict[int, np.ndarray]:
        """The same for a frame from any time. Nothing of it is remembered."""
        view = self._look(frame)
        return _poses({i: _located(track, view) for i, track in self._tracks.items()})

    def _look(self, frame: Frame) -> View:
        poses = {i: track.pose for i, track in self._tracks.items() if track.resting}
        return _with_table(_view(frame), poses, {i: self._tracks[i].surface for i in poses})


def track(
    frames: Sequence[Frame], starts: Mapping[int, Start], protocol: str = "tracking"
) -> list[dict[int, np.ndarray]]:
    """For each frame, `T_camera_object` by the keys of `starts`. The first frame's are as given.

    Under `one-shot` the first half is tracked, and each later frame is taken alone. An object that
    has neither a model nor depth in its mask gets no later pose.
    """
    return list(track_lazily(frames, starts, protocol))


def track_lazily(
    frames: Sequence[Frame], starts: Mapping[int, Start], protocol: str
) -> Iterator[dict[int, np.ndarray]]:
    if protocol not in PROTOCOLS:
        raise SimgenError(unknown_name("protocol", protocol, PROTOCOLS))
    tracker = Tracker(frames[0], starts)
    yield {instance: start.T_camera_object for instance, start in starts.items()}
    for index in range(1, len(frames)):
        alone = protocol == "one-shot" and index >= len(frames) // 2
        yield (tracker.locate if alone else tracker.follow)(frames[index])


def _view(frame: Frame) -> View:
    depth = np.asarray(frame.depth, np.float32)
    return View(np.where(np.isfinite(depth), depth, 0), frame.intrinsics)


def _with_table(
    view: View, poses: Mapping[int, np.ndarray], surfaces: Mapping[int, Surface]
) -> View:
    if not poses:
        return view
    centres = np.array([pose[:3, 3] for pose in poses.values()])
    radii = np.array([surfaces[instance].radius for instance in poses])
    return replace(view, table=find_table(view, centres, radii))


def _poses(tracks: Mapping[int, _Track]) -> dict[int, np.ndarray]:
    return {i: each.pose @ invert(each.surface.T_object_surface) for i, each in tracks.items()}


def _begin(view: View, surface: Surface, pose: np.ndarray) -> _Track:
    table, still = view.table, np.zeros(3)
    sunk = 0.3 * surface.radius + 2 * view.margin
    # A plane that cuts the object is not its table.
    if not table or table.heights(transform(pose, surface.points)).min() < -sunk:
        return _Track(surface, pose, 0, None, still, still)
    resting = Resting.on(table, surface, pose)
    fit = resting.fit(view, pose[None])[0]
    return _Track(surface, pose, fit, resting, resting.place(table, pose), still)


def _refined(surface: Surface, view: View, guess: np.ndarray) -> tuple[np.ndarray, float]:
    """The pose after ICP and its fit, unless ICP made that clearly worse."""
    poses = np.array([guess, surface.slide(view, surface.register(view, guess))])
    before, after = surface.fit(view, poses)
    return (poses[1], after) if after > before - _ICP_ALLOWANCE else (guess, before)


def _best(search: Search, places: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
    """The best of the places, the pose that it leads to, and that pose's fit."""
    guesses = search.resting.poses(search.table, np.array(places))
    best = (search.resting.fit(search.view, guesses) - search.surprise(np.array(places))).argmax()
    pose, _ = _refined(search.resting.surface, search.view, guesses[best])
    return places[best], pose, search.resting.fit(search.view, pose[None])[0]


def _free(track: _Track, view: View) -> _Track:
    """Without a table there is only ICP from the last pose."""
    pose, fit = _refined(track.surface, replace(view, table=None), track.pose)
    return replace(track, pose=pose) if fit > _LEAST_FIT else track


def _followed(track: _Track, view: View) -> _Track:
    if not (track.resting and view.table):
        return _free(track, view)
    expected = track.place + track.velocity
    search = Search(track.resting, view, view.table, expected, _TRUST_FOLLOWING, track.doubt)
    places = [search.near(expected)]
    place, pose, fit = _best(search, places)
    if track.steps < 2 or fit < track.usual_fit - _WORSE * track.doubt:
        place, pose, fit = _best(search, places + search.anywhere())
        # It may have been lifted or tipped over.
        moved, _ = _refined(track.surface, view, track.pose)
        moved_fit = track.resting.fit(view, moved[None])[0]
        if moved_fit - _LIFTING_COST * track.doubt > max(fit, 0):
            place, pose, fit = track.resting.place(view.table, moved), moved, moved_fit
    # What is barely seen, or not at all, coasts to a halt.
    unseen = not len(view.points_within(pose[:3, 3], track.surface.radius, 1000))
    if unseen or fit < min(_LEAST_FIT, track.usual_fit - _WORSE):
        pose = track.resting.poses(view.table, expected[None])[0]
        return replace(track, pose=pose, place=expected, velocity=0.8 * track.velocity)
    # The place is from before ICP, whose noise would add up to a spin.
    velocity = _velocity(track, difference(place, expected), fit)
    usual_fit = 0.8 * track.usual_fit + 0.2 * fit
    return _Track(track.surface, pose, usual_fit, track.resting, place, velocity, track.steps + 1)


def _velocity(track: _Track, change: np.ndarray, fit: float) -> np.ndarray:
    """A leap is a correction, not a change of speed, unless the video begins with a sure one."""
    far = np.linalg.norm(change[:2]) > 2 * track.surface.radius
    leaps = np.array([far, far, abs(change[2]) > 0.5])
    return track.velocity + np.where(leaps, track.steps == 0 and fit > 0.5, _GAINS) * change


def _located(track: _Track, view: View) -> _Track:
    if not (track.resting and view.table):
        return _free(track, view)
    search = Search(track.resting, view, view.table, track.place, _TRUST_ALONE, track.doubt)
    return replace(track, pose=_best(search, [search.near(track.place), *search.anywhere()])[1])
