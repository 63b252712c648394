"""What a dataset holds, in figures and plots, for the viewer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from simgen.formats.readers.stored import StoredFrame, StoredVideo
from simgen.report.document import Block, Plot, Section, Table
from simgen.report.plots import COLOURS, new_figure
from simgen.report.view_pictures import Drawn

_OPEN_ROWS, _MOST_ROWS = 15, 500


@dataclass
class _Depth:
    pixels: int = 0
    with_depth: int = 0
    errors_mm: list[np.ndarray] = field(default_factory=list)


class Statistics:
    def __init__(self) -> None:
        self.frames = 0
        self._in_view: list[int] = []
        self._elevations: list[float] = []
        self._objects: dict[tuple[int, str], list[tuple[float, float]]] = defaultdict(list)
        self._depth: dict[str | None, _Depth] = defaultdict(_Depth)

    @property
    def kinds(self) -> int:
        return len(self._objects)

    def add_labels(self, frame: StoredFrame, world_is_upright: bool) -> None:
        self.frames += 1
        in_view = [each for each in frame.objects if each.visibility != 0]
        self._in_view.append(len(in_view))
        for each in in_view:
            distance = float(np.linalg.norm(each.T_camera_object[:3, 3]))
            visibility = np.nan if each.visibility is None else each.visibility
            self._objects[each.obj_id, each.name].append((1000 * distance, 100 * visibility))
        if world_is_upright and frame.T_world_camera is not None:
            downwards = np.clip(-frame.T_world_camera[2, 2], -1, 1)
            self._elevations.append(np.degrees(np.arcsin(downwards)))

    def add_depth(self, camera: str | None, drawn: Drawn) -> None:
        depth = self._depth[camera]
        depth.pixels += drawn.object_pixels
        depth.with_depth += drawn.with_depth
        depth.errors_mm.append(drawn.errors_mm)

    def sections(self, videos: Sequence[tuple[StoredVideo, int]], basis: str) -> list[Section]:
        """`videos` come with their lengths; `basis` says which frames were counted."""
        sections = [Section("Cameras", self._cameras(videos))]
        if self._objects:
            sections.append(Section("Labels", [basis, self._plot(), self._object_table()]))
        rows = [
            {"Video": video.name, "Camera": video.camera, "Path": video.trajectory, "Frames": count}
            for video, count in videos[:_MOST_ROWS]
        ]
        caption = (
            "All videos" if len(videos) <= _MOST_ROWS else f"The first of {len(videos):,} videos"
        )
        return [*sections, Section("Videos", [Table(rows, caption, len(rows) > _OPEN_ROWS)])]

    def _cameras(self, videos: Sequence[tuple[StoredVideo, int]]) -> list[Block]:
        counts, frames = Counter(video.camera for video, _ in videos), Counter[str | None]()
        for video, count in videos:
            frames[video.camera] += count
        rows = []
        for camera in counts:
            depth = self._depth[camera]
            errors = np.concatenate([np.zeros(0), *depth.errors_mm])
            rows.append(
                {
                    "Camera": camera,
                    "Videos": counts[camera],
                    "Frames": frames[camera],
                    "Objects' pixels with depth, %": (
                        100 * depth.with_depth / depth.pixels if depth.pixels else None
                    ),
                    "Median error, mm": _median(errors),
                    "Median absolute error, mm": _median(np.abs(errors)),
                }
            )
        said = "Depth is measured on the objects, in the frames shown above, as sensed less clean."
        return [Table(rows), said]

    def _plot(self) -> Plot:
        distances, visibilities = np.concatenate(list(self._objects.values())).T
        series = {
            "Objects in view, a frame": np.array(self._in_view),
            "Distance of an object, mm": distances,
            "Visible share of an object, %": visibilities[np.isfinite(visibilities)],
            "Camera's tilt below level, °": np.array(self._elevations),
        }
        series = {label: values for label, values in series.items() if values.size}
        figure, panels = new_figure(len(series), height=2.6)
        for axes, (label, values) in zip(panels, series.items(), strict=True):
            whole = values.dtype.kind == "i" and np.ptp(values) < 40
            bins = np.arange(values.min() - 1.5, values.max() + 2).tolist() if whole else 20
            axes.hist(values.round(3), bins, color=COLOURS[0], edgecolor="white")
            axes.set_xlabel(label)
            axes.locator_params(nbins=5, integer=True)
        panels[0].set_ylabel("Count")
        return Plot(figure, "How the labels are spread.")

    def _object_table(self) -> Table:
        rows = []
        for (obj_id, name), sightings in sorted(self._objects.items()):
            distances, visibilities = np.array(sightings).T
            rows.append(
                {
                    "Id": str(obj_id),
                    "Object": name,
                    "Times in view": len(sightings),
                    "Median distance, mm": _median(distances),
                    "Median visible share, %": _median(visibilities),
                }
            )
        return Table(rows, "Objects", len(rows) > _OPEN_ROWS)


def _median(values: np.ndarray) -> float | None:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if finite.size else None
