"""Generate a dataset, from a scene file to a finished folder."""

import logging
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simgen.config import Config, load_config
from simgen.coverage import check_coverage
from simgen.errors import SimgenError
from simgen.formats.dataset import Dataset
from simgen.formats.writer import Labelling
from simgen.plan import Planner, ScenePlan, visible_eyes
from simgen.render.probe import room_probe
from simgen.report.preview import write_preview
from simgen.system import check_system


@dataclass(frozen=True)
class Summary:
    out: Path
    formats: tuple[str, ...]
    scenes: int
    videos: int
    object_sequences: int
    frames: int
    part_pixels: float
    """The share of all pixels that show a part."""
    valid_depth_on_parts: float
    """The share of those for which the camera gave a depth."""
    seconds: float
    seconds_by_stage: dict[str, float]
    """Stages overlap, so these sum to more than `seconds`."""
    warnings: tuple[str, ...]
    """About parts that a camera misses. They were also logged before rendering began."""


def generate(
    scene: str | Path = "demo", *, out: str | Path, progress: bool = True, **settings: Any
) -> Summary:
    """Render a preset or a scene file into the folder `out`, which must be new or empty.

    `settings` replace keys of the scene file, as in `generate("imd", out="d", frames=10)`.
    """
    return run(load_config(scene, settings), Path(out), progress)


def run(config: Config, out: Path, progress: bool = True) -> Summary:
    start = time.perf_counter()
    planner = Planner(config)
    _check_unused(out)
    _check_writable(out)
    check_system()
    with ThreadPoolExecutor(1) as background:
        lit = any(visible_eyes(config, camera.profile) for camera in planner.cameras)
        lighting = background.submit(room_probe, planner.scene(0).scene.room) if lit else None
        scenes = planner.scene_count
        planning = map(planner.scene, range(scenes))
        plans = list(tqdm(planning, "Dropping parts", scenes, unit="scene", disable=not progress))
        warnings = check_coverage(planner, plans)
        for warning in warnings:
            logging.getLogger("simgen").warning("Warning: %s", warning)
        # Importing the engines starts LLVM, so it has to follow the check of the system.
        from simgen.recorder import Recorder

        probe = lighting.result() if lighting else None
    planned = time.perf_counter()

    videos = [take.video for plan in plans for take in plan.takes]
    frames = sum(video.frame_count for video in videos)
    dataset = _open_dataset(config, out, plans)
    with (
        tqdm(None, "Rendering", frames, unit="frame", smoothing=0.02, disable=not progress) as bar,
        closing(Recorder(config, dataset, bar.update)) as recorder,
    ):
        for plan in plans:
            bar.set_postfix_str(plan.name)
            recorder.record(plan, probe)
    write_preview(out / "preview.jpg", recorder.preview_rows)
    dataset.finish(recorder.video_notes)

    pixels = recorder.tally.pixels
    return Summary(
        out=out,
        formats=config.formats,
        scenes=len(plans),
        videos=len(videos),
        object_sequences=sum(len(video.parts) for video in videos),
        frames=frames,
        part_pixels=pixels["on_parts"] / pixels["all"],
        valid_depth_on_parts=pixels["with_depth"] / max(pixels["on_parts"], 1),
        seconds=time.perf_counter() - start,
        seconds_by_stage={"room and dropping": planned - start, **recorder.tally.seconds},
        warnings=tuple(warnings),
    )


def _check_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SimgenError(f"{out} already holds something. Choose a new or empty folder.")


def _check_writable(out: Path) -> None:
    """Try, in the nearest folder that exists, what the formats will do."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    try:
        with tempfile.TemporaryDirectory(dir=nearest) as folder:
            Path(folder, "file").touch()
            Path(folder, "symbolic").symlink_to("file")
            Path(folder, "hard").hardlink_to(Path(folder, "file"))
    except OSError as error:
        raise SimgenError(
            f"cannot write a dataset to {out} ({error.strerror}). "
            "Choose a folder that you can write to, on a file system that has links."
        ) from error


def _open_dataset(config: Config, out: Path, plans: Sequence[ScenePlan]) -> Dataset:
    _check_unused(out)
    objects = {part.obj_id: part.model for plan in plans for part in plan.scene.parts}
    resolved = config.model_dump(mode="json")
    cameras = {take.profile.name: take.profile.as_written() for take in plans[0].takes}
    labelling = Labelling({obj_id: model.name for obj_id, model in objects.items()}, objects)
    return Dataset(out, config.formats, labelling, resolved, [*cameras.values()])
