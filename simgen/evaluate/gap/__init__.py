"""Measures the gap between a real capture and its simulated twin. docs/gap.md walks through it."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from simgen.bars import progress_bar
from simgen.config import Config, load_config
from simgen.errors import SimgenError, unknown_name
from simgen.evaluate.gap import methods
from simgen.evaluate.gap.cautions import cautions, fit_cautions
from simgen.evaluate.gap.clips import DEFAULT_FRAMES, Capture, open_capture
from simgen.evaluate.gap.figures import all_figures
from simgen.evaluate.gap.fit import Fitter, split
from simgen.evaluate.gap.pixels import pooled
from simgen.evaluate.gap.recording import SETTINGS, Pictured, Recording, TwinRecorder
from simgen.evaluate.gap.twin import Twin
from simgen.formats.files import write_json, write_text
from simgen.formats.readers.given import Given
from simgen.geometry import Intrinsics
from simgen.render.device import choose_device
from simgen.sensors.kernel import guard_numba_cache
from simgen.sensors.profile import CameraProfile, load_profile
from simgen.storage import check_writable, expand_home
from simgen.system import check_system

__all__ = ["Gap", "measure_gap"]

_MARK = ".simgen-gap"


@dataclass(frozen=True, eq=False)
class Gap:
    out: Path
    figures: dict[str, Any]
    """What `simgen gap --json` prints."""
    pictured: Sequence[Pictured]


def measure_gap(
    real: str | Path,
    *,
    camera: str | Path,
    out: str | Path,
    models: Given = None,
    fit: bool = False,
    frames: int = DEFAULT_FRAMES,
    intrinsics: Intrinsics | Sequence[Intrinsics] = (),
    depth_unit: float | None = None,
    baselines: Sequence[str] = ("tracker",),
    predictions: tuple[str | Path, str | Path] | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Gap:
    """Render the twin of a capture into `out/twin`, and save the figures as `out/report.json`.

    `simgen.report.gap.write_gap_page` makes the page from the result.

    Args:
        camera: The bundled name or profile file of the camera that recorded it.
        models: Meshes, as `simgen.open` takes them.
        fit: Also tune the profile and finish, and write them into `out/fit`.
        frames: The most that are compared. A longer capture is sampled.
        intrinsics: For a capture without poses, one for each size of image; else the profile's.
        depth_unit: Likewise, in metres a count.
        baselines: The built-in methods to run on both.
        predictions: Your own method's, on the capture and on an earlier run's twin.
        settings: Keys of a scene file, such as `{"finish": "blasted", "samples": 64}`.
    """
    if not isinstance(frames, int) or frames < 1:
        raise SimgenError(f"--frames takes a whole number from 1, not {frames!r}")
    out, profile = expand_home(str(out)).absolute(), load_profile(str(camera))
    config = _config(settings or {})
    methods.check_choices(baselines, predictions)
    capture = open_capture(real, models, profile, frames, intrinsics, depth_unit)
    _check_materials(capture, config)
    shares = split(capture) if fit else None
    _check_folder(out, [real, camera, models, *(predictions or ())])
    on_real = methods.score_real(capture, predictions[0]) if predictions else None
    check_system()
    guard_numba_cache()
    choose_device(config.device, config.engine)
    with threadpool_limits(1, "blas"), tempfile.TemporaryDirectory(prefix="simgen-") as temporary:
        twin, scratch = Twin(capture.clips), Path(temporary) if baselines else None
        total = sum(len(clip.frames) for clip in capture.clips)
        _clear(out)
        with progress_bar("Twin", "frame", progress, total=total) as bar:
            recording = TwinRecorder(twin, profile, config, scratch).write(out / "twin", bar.update)
        figures = _figures(capture, profile, recording)
        if scratch:
            methods.add_baselines(figures, baselines, capture, recording, out / "twin", scratch)
        if predictions and on_real:
            methods.add_own(figures, on_real, predictions[1], capture, recording, out / "twin")
        if shares:
            with progress_bar("Fitting", " trials", progress) as bar:
                fitter = Fitter(twin, profile, config, bar.update)
                figures["fit"] = fitter.fit(shares, recording, out / "fit")
            figures["warnings"] += fit_cautions(figures["fit"])
    write_json(out / "report.json", figures)
    return Gap(out, figures, recording.pictured)


def _config(settings: Mapping[str, Any]) -> Config:
    for key in settings:
        if (section := key.partition(".")[0]) not in SETTINGS:
            raise SimgenError(unknown_name("setting of a twin", section, SETTINGS))
    config = load_config("demo", settings)
    own = [(each.metal, each.finish) for each in config.materials.values()]
    for metals, finishes in [(config.metal, config.finish), *own]:
        if max(len(metals or ()), len(finishes or ())) > 1:
            raise SimgenError("an object of a twin has one metal and one finish. Give one of each.")
    return config


def _check_materials(capture: Capture, config: Config) -> None:
    names = {c.models[each.obj_id].name.lower() for c in capture.clips for each in c.objects(0)}
    for pattern in config.materials:
        if not any(fnmatchcase(name, pattern.lower()) for name in names):
            raise SimgenError(f"materials: {unknown_name('object', pattern, sorted(names))}")


def _check_folder(out: Path, inputs: Sequence[object]) -> None:
    check_writable(out)
    if out.is_dir() and any(out.iterdir()) and not (out / _MARK).exists():
        raise SimgenError(
            f"{out} holds other files. Give --out a new folder, or one that `simgen gap` made."
        )
    for path in (expand_home(str(each)) for each in inputs if isinstance(each, str | Path)):
        if path.exists() and any(
            path.resolve().is_relative_to(folder) or path.resolve() == folder.parent
            for folder in [out.resolve() / "twin" / "bop"]
        ):
            raise SimgenError(
                f"{path} lies in the twin, which this run would replace. Move it, or give another "
                "--out."
            )


def _clear(out: Path) -> None:
    """An earlier run's twin and report go. Its fit stays, since this run may be using it."""
    write_text(out / _MARK, "")
    for name in ("twin/manifest.json", "report.json", "report.html"):
        (out / name).unlink(missing_ok=True)
    if (out / "twin" / "bop").exists():
        shutil.rmtree(out / "twin" / "bop")


def _figures(capture: Capture, profile: CameraProfile, recording: Recording) -> dict[str, Any]:
    parts = {part.obj_id: part for video in recording.videos for part in video.parts}
    pixels = pooled(list(recording.pixels.values()))
    subject = pixels["exact"][pixels["owner"] > 0] if capture.posed else pixels["exact"]
    if not len(subject):
        raise SimgenError(
            f"nothing in {capture.dataset.root} can be compared: no model shows where its mask is, "
            "or no plane is bare. Run `simgen check` on it."
        )
    figures: dict[str, Any] = {
        "capture": capture.dataset.name,
        "camera": profile.name,
        "posed": capture.posed,
        "frames_in_capture": len(capture.dataset),
        "frames_compared": len(recording.frames),
        "distance": float(np.median(subject)),
        "materials": {
            part.model.name: f"{part.finish} {part.metal}"
            if part.finish not in ("textured", "painted")
            else part.finish
            for part in parts.values()
        },
        **all_figures(pixels, {n: part.model.name for n, part in parts.items()}, capture.posed),
        "methods": [],
        "frames": recording.frames,
    }
    warnings = [*capture.warnings, *cautions(figures, profile, capture)]
    notes = list(capture.notes)
    if bare := sorted(set(figures["materials"].values()) - {"textured"}):
        notes.append(
            f"Meshes without a texture are shown as {', '.join(bare)}. Holes depend strongly on "
            "that: give --finish and --metal, or let --fit choose the finish."
        )
    return {"notes": notes, "warnings": warnings} | figures
