"""Tunes a camera profile and a finish to one part of a capture, and tries them on another."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from simgen.config import Config
from simgen.errors import SimgenError
from simgen.evaluate.gap.clips import Capture, Clip
from simgen.evaluate.gap.figures import Figures, colour_figures, depth_figures
from simgen.evaluate.gap.knobs import knobs_of, search
from simgen.evaluate.gap.pixels import PLANE, Pixels, Regions, compare_pixels, find_regions, pooled
from simgen.evaluate.gap.recording import SETTINGS, Recording, pixel_budget
from simgen.evaluate.gap.twin import Twin, adapted, material
from simgen.formats.files import write_text
from simgen.recorder import Recorder, Sight
from simgen.scene.materials import FINISHES
from simgen.sensors.profile import CameraProfile

Place = tuple[int, int]
"""A clip's number and a frame's place in it."""

_FITTED_FRAMES, _HELD_OUT_FRAMES = 2, 4
# What counts as a distance of 1: a difference, or for the sizes a factor.
_DIFFERENCES = {"holes": 0.03, "outliers": 0.03, "lightness": 10}
_FACTORS = {"noise_mm": 1.3, "detail": 2}
_LEAST_SIZE = 0.01


@dataclass(frozen=True)
class Share:
    """Some objects, or the plane, in some frames."""

    places: Sequence[Place]
    owners: Sequence[int]


@dataclass(frozen=True)
class Split:
    by: str
    fitted: Share
    held_out: Share


def split(capture: Capture) -> Split:
    """By clip if there are several. Neighbouring frames are so alike that objects come next."""
    clips = capture.clips
    places = [(n, i) for n, clip in enumerate(clips) for i in range(len(clip.frames))]
    owners = sorted({each.obj_id for clip in clips for each in clip.objects(0)}) or [PLANE]
    if len(clips) > 1:
        by, halves = "clips", [[p for p in places if p[0] % 2 == side] for side in (0, 1)]
    elif len(owners) > 1:
        fitted, held = _spread(places, _FITTED_FRAMES), _spread(places, _HELD_OUT_FRAMES)
        return Split("objects", Share(fitted, owners[::2]), Share(held, owners[1::2]))
    elif len(places) > 1:
        by, halves = "frames", [places[: len(places) // 2], places[len(places) // 2 :]]
    else:
        raise SimgenError(
            "--fit needs two frames or two kinds of object, so that it can be checked on what it "
            "did not fit. Give a longer capture, or more --frames."
        )
    fitted, held = _spread(halves[0], _FITTED_FRAMES), _spread(halves[1], _HELD_OUT_FRAMES)
    return Split(by, Share(fitted, owners), Share(held, owners))


def _spread(places: Sequence[Place], most: int) -> list[Place]:
    return [places[i] for i in np.unique(np.linspace(0, len(places) - 1, most).astype(int))]


def summary(pixels: Pixels, source: str) -> Figures:
    """The figures that a fit goes by, and those that it is checked by too."""
    colour = colour_figures(pixels).get(source, {})
    return depth_figures(pixels, source) | {key: colour.get(key) for key in ("lightness", "detail")}


def distance(real: Figures, twin: Figures) -> float:
    """The RMS of the gaps, each in its own tolerance. What either lacks is left out."""
    known = [key for key in real if real[key] is not None and twin[key] is not None]
    gaps = [(twin[key] - real[key]) / _DIFFERENCES[key] for key in known if key in _DIFFERENCES]
    gaps += [
        math.log(max(twin[key], _LEAST_SIZE) / max(real[key], _LEAST_SIZE), _FACTORS[key])
        for key in known
        if key in _FACTORS
    ]
    return math.sqrt(math.fsum(gap * gap for gap in gaps) / len(gaps))


@dataclass(frozen=True, eq=False)
class _View:
    """A frame's light, which any profile of the same geometry can develop."""

    clip: Clip
    sight: Sight
    regions: Regions
    colour: np.ndarray
    depth: np.ndarray


class Fitter:
    def __init__(
        self, twin: Twin, profile: CameraProfile, config: Config, done: Callable[[], object]
    ) -> None:
        """`done` is called after each trial."""
        self._twin, self._profile, self._config, self._done = twin, profile, config, done
        self._recorder = Recorder(config)

    def fit(self, shares: Split, before: Recording, folder: Path) -> Figures:
        """Writes `camera.yaml` and `scene.yaml` into the folder."""
        olds = {
            name: pooled([before.pixels[place] for place in share.places]).of(share.owners)
            for name, share in (("fitted", shares.fitted), ("held_out", shares.held_out))
        }
        if not all(len(pixels["owner"]) for pixels in olds.values()):
            raise SimgenError(
                f"--fit splits the capture by {shares.by}, and one half shows nothing to compare. "
                "Give a longer capture, or more --frames."
            )
        with self._recorder:
            config, views, finishes = self._best_finish(shares.fitted)
            profile = search(self._profile, lambda trial: self._distance(views, trial) ** 2)
            news = {"fitted": self._pixels(views, profile)}
            news["held_out"] = self._pixels(self._views(shares.held_out, config), profile)
        _write(folder, self._twin, profile, config, float(np.median(olds["fitted"]["exact"])))
        figures: Figures = {
            "split_by": shares.by,
            "camera": f"{folder.name}/camera.yaml",
            "scene": f"{folder.name}/scene.yaml",
            "finish": config.finish[0] if finishes and config.finish else None,
            "finish_distances": finishes,
            "changes": [
                {"key": k.key(profile), "before": k.value(self._profile), "after": k.value(profile)}
                for k in knobs_of(profile)
            ],
        }
        for name, old in olds.items():
            figures[name] = self._about(getattr(shares, name)) | _before_and_after(old, news[name])
        return figures

    def _about(self, share: Share) -> Figures:
        clips = self._twin.clips
        frames = [clips[number].frames[index] for number, index in share.places]
        return {
            "frames": [{"video": frame.video, "frame": frame.number} for frame in frames],
            "objects": [clips[0].models[owner].name for owner in share.owners if owner > 0],
        }

    def _best_finish(self, share: Share) -> tuple[Config, list[_View], dict[str, float]]:
        """Tries each finish with the given profile, if `finish` has a say on any of the objects."""
        names = [name for name in FINISHES if name != "textured"]
        configs = [self._config.model_copy(update={"finish": (name,)}) for name in names]
        shown = {each.obj_id for n, _ in share.places for each in self._twin.clips[n].objects(0)}
        models = [self._twin.clips[0].models[owner] for owner in shown & set(share.owners)]
        if all(material(model, configs[0]) == material(model, configs[1]) for model in models):
            return self._config, self._views(share, self._config), {}
        distances: dict[str, float] = {}
        for name, config in zip(names, configs, strict=True):
            views = self._views(share, config)
            distances[name] = self._distance(views, self._profile)
            if distances[name] == min(distances.values()):
                best = config, views
        return *best, distances

    def _views(self, share: Share, config: Config) -> list[_View]:
        views = []
        for number, index in share.places:
            clip, stills = (
                self._twin.clips[number],
                self._twin.stills(number, self._profile, config),
            )
            still = [each for each in stills if each.first <= index][-1]
            sight = self._recorder.look(still.plan, still.take, index - still.first)
            regions = find_regions(clip, index, self._recorder.develop(sight), still.plane.fitted)
            own = np.isin(regions.owner, share.owners)
            regions = replace(regions, owner=regions.owner * own, patches=regions.patches * own)
            real = clip.frames[index]
            views.append(_View(clip, sight, regions, real.colour, real.depth))
        return views

    def _pixels(self, views: Sequence[_View], profile: CameraProfile) -> Pixels:
        frames = []
        for view in views:
            take = view.sight.take
            camera = replace(take.camera, profile=adapted(profile, view.clip.intrinsics))
            twin = self._recorder.develop(replace(view.sight, take=replace(take, camera=camera)))
            depths = {"real": view.depth, "twin": twin.depth}
            colours = {"real": view.colour, "twin": twin.colour}
            frames.append(compare_pixels(view.regions, depths, colours, pixel_budget(self._twin)))
        self._done()
        return pooled(frames)

    def _distance(self, views: Sequence[_View], profile: CameraProfile) -> float:
        pixels = self._pixels(views, profile)
        return distance(summary(pixels, "real"), summary(pixels, "twin"))


def _before_and_after(old: Pixels, new: Pixels) -> Figures:
    real, before, after = summary(old, "real"), summary(old, "twin"), summary(new, "twin")
    return {
        "real": real,
        "before": before | {"distance": distance(real, before)},
        "after": after | {"distance": distance(real, after)},
    }


def _write(folder: Path, twin: Twin, profile: CameraProfile, config: Config, z: float) -> None:
    """The profile has the capture's intrinsics, if it has only one set."""
    lenses = {clip.intrinsics for clip in twin.clips}
    written = (adapted(profile, *lenses) if len(lenses) == 1 else profile).as_written()
    written["name"] = f"{profile.name[:56]}_fitted"
    keys = "".join(f"\n#   {knob.key(profile)}" for knob in knobs_of(profile))
    _write_yaml(folder / "camera.yaml", f"The {profile.name}. Fitted to a capture:{keys}", written)
    settings, usual = config.model_dump(mode="json"), Config().model_dump(mode="json")
    scene = {key: settings[key] for key in SETTINGS if settings[key] != usual[key]}
    scene |= {"cameras": ["./camera.yaml"], "distance": round(z, 2), "robot": "none"}
    _write_yaml(
        folder / "scene.yaml", "The fitted camera and finish, as far off as captured", scene
    )


def _write_yaml(path: Path, comment: str, content: dict[str, Any]) -> None:
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 200
    yaml.dump(content, text)
    write_text(path, f"# {comment}\n{text.getvalue()}")
