"""Renders the twin, writes it, and compares each frame with the real one as it comes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from simgen.config import Config
from simgen.evaluate.gap.clips import Clip, sized
from simgen.evaluate.gap.figures import surface_figures
from simgen.evaluate.gap.pixels import Pixels, compare_pixels, find_regions
from simgen.evaluate.gap.twin import Still, Twin, whole_video
from simgen.formats.dataset import Dataset
from simgen.formats.files import video_name
from simgen.formats.writer import Labelling
from simgen.frame import Frame, Video
from simgen.geometry import transform
from simgen.recorder import Recorder
from simgen.render.blender.process import BlenderProcess
from simgen.runs.identity import portable
from simgen.seeds import draw_seed
from simgen.sensors.profile import CameraProfile

KEPT_PIXELS = 1_500_000
"""On the objects, and again on the plane, over all frames. Beyond that they are sampled."""
_PICTURED_CLIPS = 3
_NOISE = "simgen.render.blender.depth_noise:kinect_azure_noise"


@dataclass(frozen=True, eq=False)
class Pictured:
    """One frame's images by source, for the page."""

    name: str
    colours: dict[str, np.ndarray]
    depths: dict[str, np.ndarray]
    owner: np.ndarray


@dataclass(eq=False)
class Recording:
    videos: list[Video] = field(default_factory=list)
    pixels: dict[tuple[int, int], Pixels] = field(default_factory=dict)
    """By the clip's number and the frame's place in it."""
    frames: list[dict[str, Any]] = field(default_factory=list)
    """Which real frame each of the twin's stands for, its plane and its own figures."""
    pictured: list[Pictured] = field(default_factory=list)


def pixel_budget(twin: Twin) -> int:
    return max(KEPT_PIXELS // sum(len(clip.frames) for clip in twin.clips), 1)


def depth_file(scratch: Path, source: str, number: int, index: int) -> Path:
    """Where the depth of a source that is not written with the twin waits for the baselines."""
    return scratch / f"{source}_{number}_{index}.npy"


class TwinRecorder:
    def __init__(
        self, twin: Twin, profile: CameraProfile, config: Config, scratch: Path | None
    ) -> None:
        self._twin, self._profile, self._config, self._scratch = twin, profile, config, scratch
        self._recording = Recording()

    def write(self, root: Path, done: Callable[[], object]) -> Recording:
        """Calls `done` after each frame."""
        twin, config = self._twin, self._config
        stills = [twin.stills(number, self._profile, config) for number in range(len(twin.clips))]
        videos = self._recording.videos = list(map(whole_video, twin.clips, stills))
        models = {part.obj_id: part.model for video in videos for part in video.parts}
        labelling = Labelling({obj_id: model.name for obj_id, model in models.items()}, models)
        cameras = {
            video.camera: own[0].take.profile.as_written() | {"name": video.camera}
            for video, own in zip(videos, stills, strict=True)
        }
        settings = {key: value for key, value in portable(config).items() if key in SETTINGS}
        settings |= {"twin": True, "sensor": "real", "distractors": {"count": 0}}
        dataset = Dataset(root, ["bop"], labelling, settings, list(cameras.values()))
        with BlenderProcess() as blender, Recorder(config) as recorder:
            dataset.write(
                (video, self._frames(video, own, recorder, blender, done))
                for video, own in zip(videos, stills, strict=True)
            )
        return self._recording

    def _frames(
        self,
        video: Video,
        stills: list[Still],
        recorder: Recorder,
        blender: BlenderProcess,
        done: Callable[[], object],
    ) -> Iterator[Frame]:
        for still in stills:
            for own in recorder.frames(still.plan, still.take):
                frame = replace(own, index=still.first + own.index)
                self._compare(video, still, frame, blender)
                done()
                yield frame

    def _compare(self, video: Video, still: Still, twin: Frame, blender: BlenderProcess) -> None:
        number, index, recording = video.number, twin.index, self._recording
        clip = self._twin.clips[number]
        real, clean = clip.frames[index], twin.labels.depth
        colours = {"real": sized(real.colour, real), "twin": twin.colour}
        seed = draw_seed(self._config.seed, "blenderproc", number, index)
        # Its holes are the picture's darkest pixels. The real picture gives it its best chance.
        noisy = np.maximum(blender.call(_NOISE, clean, colours["real"], seed), 0)
        depths = {"real": sized(real.depth, real), "twin": twin.depth}
        depths |= {"blenderproc": noisy, "clean": clean}
        regions = find_regions(clip, index, twin, still.plane.fitted)
        budget = pixel_budget(self._twin)
        pixels = recording.pixels[number, index] = compare_pixels(regions, depths, colours, budget)
        subject = pixels.where(pixels["owner"] > 0) if video.parts else pixels
        recording.frames.append(
            _described(clip, video, still, twin, depths) | surface_figures(subject)
        )
        if index == 0 and number % -(-len(self._twin.clips) // _PICTURED_CLIPS) == 0:
            name = f"{real.video}, frame {real.number}"
            recording.pictured.append(Pictured(name, colours, depths, regions.owner))
        if self._scratch:
            for source in ("blenderproc", "clean"):
                np.save(depth_file(self._scratch, source, number, index), depths[source])


SETTINGS = (
    *("seed", "metal", "finish", "materials", "table", "room"),
    *("exposure_ms", "exposure_bias", "engine", "samples", "device"),
)
"""The keys of a scene file that bear on a twin."""


def _described(
    clip: Clip, video: Video, still: Still, twin: Frame, depths: dict[str, np.ndarray]
) -> dict[str, Any]:
    real, parts = clip.frames[twin.index], still.plan.scene.labelled
    lowest = [transform(part.T_world_object, part.model.hull)[:, 2].min() for part in parts]
    return {
        "video": real.video,
        "frame": real.number,
        "twin_video": video_name(video),
        "twin_scene_id": video.number,
        "twin_frame": twin.index,
        "plane_fitted": still.plane.fitted,
        "plane_normal": twin.T_world_camera[2, :3].tolist(),
        "plane_distance": float(twin.T_world_camera[2, 3]),
        "lowest_point_mm": 1000 * float(min(lowest)) if lowest else None,
        "image_holes": {source: float(np.mean(depth == 0)) for source, depth in depths.items()},
    }
