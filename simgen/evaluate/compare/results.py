"""Run a comparison, and gather its figures as the JSON holds them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from simgen.config import Config
from simgen.evaluate.compare import statistics
from simgen.evaluate.compare.evidence import evidence
from simgen.evaluate.compare.measures import MEASURES, Row, smallest, summarise
from simgen.evaluate.compare.placing import Placer
from simgen.evaluate.compare.question import Question
from simgen.evaluate.compare.trial import Entry, Trial
from simgen.evaluate.compare.verdict import verdict
from simgen.evaluate.targets import NOT_CHECKED
from simgen.frame import Frame
from simgen.sensors.kernel import guard_numba_cache
from simgen.system import check_system
from simgen.takes import Take

_BLIND_PERCENT = 5
_MISLEADING_PERCENT = 25


@dataclass(frozen=True, eq=False)
class Results:
    figures: dict[str, Any]
    """docs/choosing-a-camera.md lists the keys."""
    samples: Mapping[str, tuple[Take, Frame]]
    """The first frame of each camera that could measure."""


def run_comparison(config: Config, placer: Placer, question: Question, progress: bool) -> Results:
    check_system()
    guard_numba_cache()
    with threadpool_limits(1, "blas"):
        trial = Trial(config, placer, question, progress)
        trial.run()
    main = [entry for entry in trial.entries if not entry.condition.sweep]
    cameras, pairs = _ranked(trial, main)
    profiles = {
        e.name: (given, e.camera.profile) for given, e in zip(config.cameras, main, strict=True)
    }
    for camera in cameras:
        given, profile = profiles[camera["camera"]]
        camera |= {"description": profile.description, "validation": evidence(given, profile)}
    parts, stock = _parts(trial, main), len(placer.planner.sources)
    figures = {
        "verdict": verdict(cameras, pairs, len(trial.plans)),
        "warnings": list(_warnings(config, cameras, len(trial.plans), len(parts), stock)),
        "seed": config.seed,
        "scenes": [plan.name for plan in trial.plans],
        "trajectories": list(config.trajectories),
        "frames": trial.frames,
        "tolerance_mm": question.tolerance_mm,
        "cameras": cameras,
        "pairs": list(map(asdict, pairs)),
        "sweeps": _sweeps(trial),
        "parts": parts,
    }
    return Results(figures, {entry.name: entry.sample for entry in main if entry.sample})


def _by_scene(trial: Trial, entry: Entry) -> dict[str, np.ndarray]:
    scenes = [
        summarise(rows, smallest(plan.scene.labelled), entry.camera.profile)
        for plan, rows in zip(trial.plans, entry.rows, strict=False)
    ]
    return {m.key: np.array([scene[m.key] for scene in scenes]) for m in MEASURES}


def _ranked(
    trial: Trial, entries: Sequence[Entry]
) -> tuple[list[dict[str, Any]], list[statistics.Pair]]:
    """The cameras of one condition, best first, and last those that cannot measure."""
    values = {entry.name: _by_scene(trial, entry) for entry in entries if entry.rows}
    pairs = statistics.pairs(values)
    cameras = [
        _camera(entry, values.get(entry.name), statistics.ranks(entry.name, pairs))
        for entry in entries
    ]
    ranked = [camera for camera in cameras if camera["ranks"]]
    defeats = [sum(rank - 1 for rank in camera["ranks"].values()) for camera in ranked]
    for camera, own in zip(ranked, defeats, strict=True):
        camera["rank"] = 1 + sum(other < own for other in defeats)
    return sorted(cameras, key=_order), pairs


def _order(camera: Mapping[str, Any]) -> tuple[float, ...]:
    if camera["cannot_measure"]:
        return (np.inf,)
    return camera["rank"] or 0, camera["measures"]["depth_error_mm"]["mean"] or 0


def _camera(
    entry: Entry, values: statistics.Scenes | None, ranks: dict[str, int]
) -> dict[str, Any]:
    stands, distances = entry.stands, [stand.distance for stand in entry.stands]
    return {
        "camera": entry.name,
        "rank": None,
        "cannot_measure": entry.cannot_measure,
        "distance_m": {
            "fixed": entry.name in entry.condition.distances,
            "median": float(np.median(distances)),
            "by_scene": distances,
        },
        "scenes_with_parts": {
            "out_of_range": sum(not stand.whole_in_range for stand in stands),
            "out_of_rated_range": sum(not stand.rated for stand in stands),
            "out_of_view": sum(not stand.in_view for stand in stands),
        },
        "ranks": ranks,
        "measures": values
        and {
            m.key: asdict(statistics.estimate(values[m.key], m))
            | {"by_scene": [_number(value) for value in values[m.key]]}
            for m in MEASURES
        },
    }


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _sweeps(trial: Trial) -> dict[str, list[dict[str, Any]]]:
    sweeps: dict[str, list[dict[str, Any]]] = {}
    for condition in dict.fromkeys(entry.condition for entry in trial.entries):
        if condition.sweep:
            cameras, pairs = _ranked(trial, [e for e in trial.entries if e.condition is condition])
            point = {
                "value": condition.value,
                "cameras": cameras,
                "pairs": list(map(asdict, pairs)),
            }
            sweeps.setdefault(condition.sweep, []).append(point)
    return sweeps


def _parts(trial: Trial, entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Each part that some scene holds, from the smallest up."""
    models = {p.model.name: p.model for plan in trial.plans for p in plan.scene.labelled}
    found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for entry in entries:
        rows: defaultdict[str, list[Row]] = defaultdict(list)
        for row in (row for scene in entry.rows for row in scene):
            rows[row["part"]].append(row)
        for name, own in rows.items():
            figures = summarise(own, name, entry.camera.profile).items()
            found[name][entry.name] = {
                key.removeprefix("smallest_"): _number(value) for key, value in figures
            }
    return [
        {"part": name, "diameter_mm": 1000 * model.diameter, "cameras": found[name]}
        for name, model in sorted(models.items(), key=lambda item: (item[1].diameter, item[0]))
    ]


def _warnings(
    config: Config, cameras: Sequence[Mapping[str, Any]], scenes: int, shown: int, stock: int
) -> Iterator[str]:
    yield f"{NOT_CHECKED} Use this to make a short list, and try your parts on a real camera."
    for camera in cameras:
        if not camera["cannot_measure"]:
            yield from _camera_warnings(camera, scenes)
    if shown < stock:
        yield f"The scenes hold {shown} of the {stock} parts. More --scenes would show more."
    if any(entry.poses for entry in config.layouts):
        yield "Scenes of fixed poses repeat, so their intervals cover only the view and the noise."
    measured = [camera["measures"] for camera in cameras if camera["measures"]]
    if any(measures["pose_error_mm"]["mean"] is None for measures in measured):
        yield "Nothing was tracked: that takes two frames or more of a moving path, as orbit_45 is."


def _camera_warnings(camera: Mapping[str, Any], scenes: int) -> Iterator[str]:
    name, counts = camera["camera"], camera["scenes_with_parts"]
    if not camera["validation"]["check"]:
        yield f"The model of the {name} is {camera['validation']['standing']}."
    if count := counts["out_of_range"]:
        yield f"In {count} of {scenes} scenes parts leave the range of the {name}, and lose depth."
    elif count := counts["out_of_rated_range"]:
        yield f"In {count} of {scenes} scenes the {name} works outside its rated range."
    if count := counts["out_of_view"]:
        yield (
            f"In {count} of {scenes} scenes parts leave the view of the {name}. "
            "What is cut off counts as holes."
        )
    if (camera["measures"]["valid_depth_percent"]["mean"] or 0) < _BLIND_PERCENT:
        yield f"The {name} gives next to no depth on these parts, however many pixels it has."
    elif (wrong := camera["measures"]["wrong_depth_percent"]["mean"]) > _MISLEADING_PERCENT:
        yield f"Valid depth flatters the {name}: {wrong:.0f}% of its depths are grossly wrong."
