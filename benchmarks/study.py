"""Do the IMD paper's findings appear on a synthetic sample? Prints the tables of docs/study.md."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import simgen
from simgen.evaluate.papers import IMD_MASKS, IMD_POSES
from simgen.formats.readers.stored import StoredDataset, StoredFrame, VideoFrames

SCENE = Path(__file__).with_suffix(".yaml")
VIEWS = {"top_down": "top-down", "orbit_45": "45°"}
ERRORS = {"te_mm": "TE (mm)", "re_deg": "RE (°)", "re_sym_deg": "RE with symmetry (°)"}
SAM2_MODEL = "facebook/sam2.1-hiera-tiny"
SAM2_SCENES = 4
SAM2_FRAMES = (0, 3, 6)
RESAMPLES = 10_000

Rows = list[dict]
"""One for each object sequence."""


@dataclass(frozen=True)
class SomeFrames(VideoFrames):
    frames: VideoFrames
    places: Sequence[int]

    @property
    def numbers(self) -> list[int]:
        return [self.frames.numbers[place] for place in self.places]

    def read(self, index: int) -> StoredFrame:
        return self.frames[self.places[index]]


def scored(dataset: StoredDataset, folder: Path, protocol: str, **labels: str) -> Rows:
    figures = simgen.evaluate_predictions(dataset, folder, protocol).figures
    assert not figures["missing"], figures["warnings"]
    scenes = {video.name: video.description["scene"] for video in dataset.videos}
    return [row | labels | {"scene": scenes[row["video"]]} for row in figures["by_sequence"]]


def track(dataset: StoredDataset, out: Path, objects: str) -> Rows:
    for protocol in IMD_POSES:
        simgen.baseline(dataset, out / protocol, protocol=protocol)
    return [
        *scored(dataset, out / "tracking", "tracking", objects=objects, run="tracking"),
        *scored(dataset, out / "tracking", "one-shot", objects=objects, run="second half"),
        *scored(dataset, out / "one-shot", "one-shot", objects=objects, run="one-shot"),
    ]


def segment(dataset: StoredDataset, out: Path, objects: str) -> Rows:
    singles = [video for video in dataset.videos if video.description["layout"] == "single"]
    videos = singles[: SAM2_SCENES * len(VIEWS)]
    videos = [replace(video, frames=SomeFrames(video.frames, SAM2_FRAMES)) for video in videos]
    sample = replace(dataset, videos=tuple(videos))
    if not (out / "sam2/predictions.json").exists():
        simgen.baseline(sample, out / "sam2", "sam2", model=SAM2_MODEL)
    return scored(sample, out / "sam2", "tracking", objects=objects)


def select(rows: Rows, **labels: str) -> Rows:
    return [row for row in rows if row.items() >= labels.items()]


def means(rows: Rows, key: str) -> np.ndarray:
    """The mean over sequences, then the same for each resample.

    Whole scenes are drawn, since one scene's sequences are not independent. Every call draws the
    same ones, so that differences are paired.
    """
    _, scene = np.unique([row["scene"] for row in rows], return_inverse=True)
    sums, counts = np.bincount(scene, [row[key] for row in rows]), np.bincount(scene)
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES + 1, len(sums)))
    drawn[0] = np.arange(len(sums))
    return sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1)


def interval(values: np.ndarray, style: str = ".1f") -> str:
    low, high = np.percentile(values[1:], (2.5, 97.5))
    return f"{values[0]:{style}} [{low:{style}}, {high:{style}}]".replace("-", "−")


def change(harder: Rows, easier: Rows, key: str) -> str:
    values = means(harder, key) - means(easier, key)
    low, high = np.percentile(values[1:] * (-1 if key == "iou_mean" else 1), (2.5, 97.5))
    verdict = "appears" if low > 0 else "reversed" if high < 0 else "not shown"
    return f"{interval(values, '+.3f' if key == 'iou_mean' else '+.1f')}: {verdict}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    print(lines[0], "|" + "---|" * len(header), *lines[1:], "", sep="\n")


def print_poses(rows: Rows) -> None:
    for protocol, published in IMD_POSES.items():
        table = []
        for objects in ("YCB", "Metal"):
            for view, name in VIEWS.items():
                own = select(rows, objects=objects, view=view, run=protocol)
                median = f"{np.median([row['te_mm'] for row in own]):.1f}"
                cells = [interval(means(own, key)) for key in ERRORS]
                table.append(["Ours", f"{objects}, {name}", *cells, median])
        table += [[f"Paper's {a}", b, f"{c:.2f}", f"{d:.2f}", "", ""] for a, b, c, d in published]
        print_table([protocol.capitalize(), "Data", *ERRORS.values(), "Median TE"], table)
    tracked, metal = select(rows, run="tracking"), select(rows, objects="Metal")
    pairs = {
        "Metal − YCB": (tracked, "objects", "Metal", "YCB"),
        "45° − top-down, metal": (select(metal, run="tracking"), "view", "orbit_45", "top_down"),
        "45° − top-down, YCB": (select(tracked, objects="YCB"), "view", "orbit_45", "top_down"),
        "One-shot − tracking, metal": (metal, "run", "one-shot", "second half"),
        "One-shot − tracking, YCB": (select(rows, objects="YCB"), "run", "one-shot", "second half"),
    }
    table = []
    for name, (own, label, *sides) in pairs.items():
        harder, easier = (select(own, **{label: side}) for side in sides)
        table.append([name, *(change(harder, easier, key) for key in ERRORS)])
    print_table(["Difference", *ERRORS.values()], table)


def print_masks(rows: Rows) -> None:
    table, metal = [], select(rows, objects="Metal")
    for objects in ("YCB", "Metal"):
        own = select(rows, objects=objects)
        recall = f"{means(own, 'iou_recall')[0]:.3f}"
        table.append(["Ours, SAM 2", objects, interval(means(own, "iou_mean"), ".3f"), recall])
    table += [[f"Paper's {a}", b, f"{c:.3f}", f"{d:.3f}"] for a, b, c, d in IMD_MASKS]
    print_table(["Masks", "Data", "Mean IoU", "Recall at 0.5"], table)
    views = select(metal, view="orbit_45"), select(metal, view="top_down")
    table = [
        ["Metal − YCB", change(metal, select(rows, objects="YCB"), "iou_mean")],
        ["45° − top-down, metal", change(*views, "iou_mean")],
    ]
    print_table(["Difference", "Mean IoU"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="for the datasets and predictions")
    parser.add_argument("--ycb", default="ycb", help="a folder of the YCB objects, if you have one")
    parser.add_argument("--no-sam2", action="store_true", help="leave out the masks")
    options = parser.parse_args()
    datasets = {}
    for objects, source in (("Metal", "parts"), ("YCB", options.ycb)):
        simgen.generate(SCENE, out=options.out / objects.lower(), objects=[source])
        dataset = simgen.open(options.out / objects.lower())
        datasets[objects] = dataset, options.out / "predictions" / objects.lower(), objects
    print_poses([row for each in datasets.values() for row in track(*each)])
    if not options.no_sam2:
        print_masks([row for each in datasets.values() for row in segment(*each)])


if __name__ == "__main__":
    main()
