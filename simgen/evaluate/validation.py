"""Measure cameras on flat targets, and set the results beside the published figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from simgen.bars import passing_bar
from simgen.errors import SimgenError
from simgen.evaluate.bench import Bench
from simgen.evaluate.plot import Sweep, plot_sweeps
from simgen.evaluate.ranking import DISTANCE, Finding, findings, table_roughness_mm
from simgen.evaluate.targets import TARGETS, Goal, Role
from simgen.sensors.profile import TECHNOLOGIES, bundled_profiles, load_profile
from simgen.storage import write_atomically

_DISTANCES = 9
_FARTHEST = 3.1  # m; few published curves go further
_ANGLES_DEG = (0, 15, 30, 45, 60, 68, 75)


@dataclass(frozen=True)
class Result:
    camera: str
    scene: str
    quantity: str
    measured_mm: float
    """NaN if the camera gave too little depth, which is a miss."""
    goal: Goal
    met: bool
    role: Role
    source: str


@dataclass(frozen=True)
class Report:
    targets: list[Result]
    roughness_mm: dict[str, dict[str, float]]
    """By camera, then by view."""
    findings: list[Finding]
    sweeps: list[Sweep]
    plot: Path

    @property
    def missed(self) -> list[Result]:
        return [result for result in self.targets if not result.met]

    def to_json(self) -> str:
        """With null for what could not be measured."""
        return to_json(self, indent=2, inf_nan_mode="null").decode()

    def tables(self) -> dict[str, list[dict[str, str]]]:
        """Rows of text by title, leaving out a table that has none."""
        met = len(self.targets) - len(self.missed)
        tables = {
            f"Published targets, in mm: {met} of {len(self.targets)} met": [
                _row(result) for result in self.targets
            ],
            f"Residual from a 5×5 local plane on the table at {DISTANCE:g} m, in mm": [
                {"camera": camera} | {view: _figure(value) for view, value in views.items()}
                for camera, views in self.roughness_mm.items()
            ],
            "YCB-M's findings": [
                {"finding": finding.claim}
                | {view: "yes" if holds else "NO" for view, holds in finding.holds.items()}
                for finding in self.findings
            ],
        }
        return {title: rows for title, rows in tables.items() if rows}


def validate_cameras(out: Path, cameras: Sequence[str] = ()) -> Report:
    """Write `validation.png` and `validation.json` to `out`, for names or paths of profiles.

    Without `cameras`, all that are bundled. Published figures are found by a profile's name.
    """
    profiles = [load_profile(camera) for camera in dict.fromkeys(cameras or bundled_profiles())]
    if len({profile.name for profile in profiles}) < len(profiles):
        raise SimgenError("two of the cameras have the same name. Change `name:` in one profile")
    profiles.sort(key=lambda profile: TECHNOLOGIES.index(profile.technology))
    out.mkdir(parents=True, exist_ok=True)
    results, roughness, sweeps = [], {}, []
    for profile in passing_bar("camera", iterable=profiles):
        bench = Bench(profile)
        results += check_targets(bench)
        roughness[profile.name] = table_roughness_mm(bench)
        sweeps.append(_sweep(bench))
    report = Report(results, roughness, findings(roughness), sweeps, out / "validation.png")
    write_atomically(report.plot, plot_sweeps(sweeps))
    write_atomically(out / "validation.json", report.to_json().encode())
    return report


def check_targets(bench: Bench) -> list[Result]:
    """Each published target of the bench's camera."""
    name, results = bench.profile.name, []
    for t in TARGETS.get(name, ()):
        value = t.measure(bench)
        met = t.goal.low <= value <= t.goal.high
        results.append(Result(name, t.scene, t.quantity, value, t.goal, met, t.role, t.source))
    return results


def _sweep(bench: Bench) -> Sweep:
    """Over the rated range, as far as the camera really sees; angles at 1 m, if that is well in."""
    profile = bench.profile
    near = 1.15 * profile.limits[0]
    far = min(profile.rated_range[1], 0.95 * profile.limits[1], max(_FARTHEST, 2 * near))
    distances = np.linspace(near, max(far, near), _DISTANCES).round(3).tolist()
    middle = 1.0 if 1.2 * near < 1 < far / 1.2 else float(f"{math.sqrt(near * far):.1g}")
    return Sweep(
        profile.name,
        profile.technology,
        wall=[bench.wall(z) for z in distances],
        table=[bench.table(z) for z in distances],
        turned=[bench.wall(middle, angle) for angle in _ANGLES_DEG],
    )


def _row(result: Result) -> dict[str, str]:
    return {
        "camera": result.camera,
        "scene": result.scene,
        "quantity": result.quantity,
        "measured": _figure(result.measured_mm),
        "published": result.goal.published,
        "tolerance": result.goal.tolerance,
        "result": "met" if result.met else "MISSED",
        "use": result.role,
        "source": result.source,
    }


def _figure(value: float) -> str:
    if math.isnan(value):
        return "none"
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}"
