"""Compare cameras on a user's parts, and say what came of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simgen.config import Config, load_config
from simgen.errors import SimgenError
from simgen.evaluate.compare.evidence import in_words
from simgen.evaluate.compare.measures import MEASURES, RANKED, Measure
from simgen.evaluate.compare.placing import Placer
from simgen.evaluate.compare.question import read_question
from simgen.evaluate.compare.results import Results, run_comparison
from simgen.evaluate.compare.verdict import listed
from simgen.report.compare_plots import SWEEP_LABELS, heading, pictures, ranking_plot, sweep_plot
from simgen.report.document import Block, Figures, Report, Section, Table
from simgen.report.page import write_report
from simgen.storage import check_writable


@dataclass(frozen=True, eq=False)
class Comparison:
    figures: dict[str, Any]
    """What `report.json` holds."""
    report: Report
    page: Path


def compare(
    scene: str | Path = "compare",
    *,
    out: str | Path,
    distances: Mapping[str, float] | None = None,
    sweep: Mapping[str, Any] | Sequence[str] | str = (),
    sweep_scenes: int = 6,
    tolerance_mm: float = 10,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Rank cameras on the same scenes, and write `report.html` and `report.json` into `out`.

    `settings` replace keys of the scene file, as in `compare(out="c", cameras=["d405", "xtion"])`.
    The key `distance` fixes every camera's, and `distances` those of some, by name, in metres.
    `sweep` names any of `distance`, `finish` and `light`, or maps them to values; it uses the first
    `sweep_scenes`. A depth that is further off than `tolerance_mm` is grossly wrong.
    """
    config, own = load_config(scene, settings), distances or {}
    return compare_config(config, Path(out), own, sweep, sweep_scenes, tolerance_mm, progress)


def compare_config(
    config: Config,
    out: Path,
    distances: Mapping[str, Any],
    sweep: Mapping[str, Any] | Sequence[str] | str,
    sweep_scenes: int,
    tolerance_mm: float,
    progress: bool,
) -> Comparison:
    if config.sensor != "real":
        raise SimgenError(
            "every camera is perfect with the ideal sensor. Compare with sensor=real."
        )
    placer = Placer(config)
    names = [camera.profile.name for camera in placer.planner.cameras]
    question = read_question(names, config.distance, distances, sweep, sweep_scenes, tolerance_mm)
    check_writable(out)
    results = run_comparison(config, placer, question, progress)
    report = comparison_report(results, config)
    return Comparison(results.figures, report, write_report(out, report, results.figures))


def comparison_report(results: Results, config: Config) -> Report:
    figures = results.figures
    able = [camera for camera in figures["cameras"] if camera["measures"]]
    samples = {camera["camera"]: results.samples[camera["camera"]] for camera in able}
    sections = [
        Section("Ranking", _ranking(figures, able)),
        Section("What each camera sees", list(pictures(samples, figures["tolerance_mm"]))),
        Section("Which differences are real", _differences(figures)),
        *(Section(f"Sweep of {name}", _sweep(figures, name)) for name in figures["sweeps"]),
        Section("How well the models are validated", _validation(figures["cameras"])),
        Section("Part by part", _by_part(figures["parts"]) if able else []),
    ]
    return Report(
        "Which camera suits these parts?",
        figures["verdict"],
        [section for section in sections if section.blocks],
        headline=dict(_leads(able)),
        warnings=figures["warnings"],
        about={
            **{camera["camera"]: camera["description"] for camera in figures["cameras"]},
            "The parts": ", ".join(Path(name).name for name in config.objects),
            "The scenes": f"{len(figures['scenes'])}, from seed {config.seed}",
            "The frames": f"{figures['frames']} of {listed(config.trajectories)} in each scene",
        },
    )


def _leads(cameras: Sequence[Figures]) -> Iterator[tuple[str, str]]:
    for measure in RANKED:
        if names := [c["camera"] for c in cameras if c["ranks"].get(measure.key) == 1]:
            best = "no clear lead" if len(names) == len(cameras) else ", ".join(names)
            yield f"Best on {measure.name}", best


def _figure(value: float) -> str:
    size = abs(value)
    return f"{value:,.{0 if size >= 99.95 or not size else 1 if size >= 1 else 2}f}"


def _estimate(found: Figures) -> str | None:
    if found["mean"] is None:
        return None
    ends = "" if found["low"] is None else f" ({_figure(found['low'])} to {_figure(found['high'])})"
    return _figure(found["mean"]) + ends


def _cells(camera: Figures, measures: Sequence[Measure]) -> dict[str, str | None]:
    found = camera["measures"]
    return {heading(m): _estimate(found[m.key]) if found else None for m in measures}


def _distance(camera: Figures) -> str:
    found = camera["distance_m"]
    low, high = min(found["by_scene"]), max(found["by_scene"])
    spread = " (fixed)" if found["fixed"] else f" ({low:.2f} to {high:.2f})" if low < high else ""
    return f"{found['median']:.2f}{spread}"


def _place(camera: Figures, among: Sequence[Figures]) -> dict[str, object]:
    rank = "cannot measure" if camera["cannot_measure"] else camera["rank"]
    if camera["rank"] and sum(other["rank"] == rank for other in among) > 1:
        rank = f"{rank}, tied"
    return {"Camera": camera["camera"], "Rank": rank}


def _means_over(scenes: int) -> str:
    return f"Means over {scenes} scenes, with 95% intervals" if scenes > 1 else "In one scene"


def _ranking(figures: Figures, able: Sequence[Figures]) -> list[Block]:
    tolerance = f"{figures['tolerance_mm']:g} mm"
    return [
        Table(
            [_place(camera, able) | _cells(camera, RANKED) for camera in figures["cameras"]],
            _means_over(len(figures["scenes"])),
        ),
        *([ranking_plot(able)] if able else []),
        Table(
            [
                {"Camera": camera["camera"], "Distance, m": _distance(camera)}
                | _cells(camera, [m for m in MEASURES if not (m.matters or m.geometric)])
                for camera in figures["cameras"]
            ],
            "Behind those figures",
        ),
        "Every part weighs the same. Valid depth is the share of a part that has any depth, right "
        f"or wrong. Depth error is the mean over the whole part, where a hole counts as "
        f"{tolerance}; so does a depth further off, which is grossly wrong. Pixels are the "
        "depth sensor's own, on each scene's smallest part. Pose error is how far the built-in "
        "depth tracker misplaces a part's worst point, allowing for symmetry; a lost track counts "
        "as half the part's diameter. The rank goes by how often another camera is clearly better.",
    ]


def _differences(figures: Figures) -> list[Block]:
    measures = {measure.key: measure for measure in RANKED}
    grid: dict[tuple[str, str], dict[str, str]] = {}
    details = []
    for pair in figures["pairs"]:
        measure, names = measures[pair["measure"]], (pair["first"], pair["second"])
        title = {"Cameras": " against ".join(names)}
        grid.setdefault(names, dict(title))[measure.name.capitalize()] = (
            pair["better"] or "not clear"
        )
        details.append(
            title
            | {
                "Measure": f"{measure.name}, {'ratio' if measure.geometric else measure.unit}",
                "Difference": _estimate(pair["difference"]),
                "Adjusted p": pair["adjusted_p"],
                "Large enough to matter": pair["matters"],
            }
        )
    if not grid:
        return []
    return [
        Table(list(grid.values()), "The better of each two"),
        '"Not clear" means that they cannot be told apart: the difference is too small to matter, '
        "or too uncertain. The cameras are compared scene by scene, so two can differ clearly even "
        "where their own intervals overlap. More scenes resolve finer differences.",
        Table(details, "Paired t-tests, with Holm's correction", folded=True),
    ]


def _sweep(figures: Figures, name: str) -> list[Block]:
    points = figures["sweeps"][name]
    scenes = len(points[0]["cameras"][0]["distance_m"]["by_scene"])
    rows = [
        {SWEEP_LABELS[name]: point["value"] if name == "finish" else f"{point['value']:g}"}
        | _place(camera, point["cameras"])
        | _cells(camera, RANKED)
        for point in points
        for camera in point["cameras"]
    ]
    names = [camera["camera"] for camera in figures["cameras"]]
    return [sweep_plot(name, points, names), Table(rows, _means_over(scenes))]


def _validation(cameras: Sequence[Figures]) -> list[Block]:
    roles = {"check": "Checked", "fitted": "Fitted", "given": "Given"}
    counts, details = [], []
    for camera in cameras:
        found, name = camera["validation"], {"Camera": camera["camera"]}
        tally = {title: len(found[role]) for role, title in roles.items()}
        counts.append(name | tally | {"The model is": found["standing"]})
        details.append(
            name | {title: in_words(found[role]) or None for role, title in roles.items()}
        )
    return [
        Table(counts, "Published figures that each model meets"),
        "Only the checked figures are evidence for a model. A number was tuned to meet each fitted "
        "one, and a given one follows from a published setting. simgen validate measures them all.",
        Table(details, "What was checked and fitted", folded=True),
    ]


def _by_part(parts: Sequence[Figures]) -> list[Block]:
    return [
        Table(
            [
                {"Part": part["part"], "Diameter, mm": part["diameter_mm"]}
                | {
                    name: own[m.key.removeprefix("smallest_")]
                    for name, own in part["cameras"].items()
                }
                for part in parts
            ],
            "Depth pixels on each part" if m.geometric else heading(m),
            folded=True,
        )
        for m in RANKED
    ]
