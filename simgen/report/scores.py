"""The report of `simgen eval`."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simgen.evaluate import papers
from simgen.evaluate.scores import Scores
from simgen.evaluate.summaries import RECALLS
from simgen.evaluate.truth import DETECTION, PROTOCOLS
from simgen.formats.files import write_text
from simgen.report.document import Block, Figures, Report, Section, Table, cell_text

_HEADINGS = {
    "targets": "Targets",
    "missing": "Missing",
    "iou_mean": "Mean IoU",
    "iou_recall": "Recall, sequences",
    "iou_recall_frames": "Recall, frames",
    "ar": "AR",
    "ar_vsd": "AR, VSD",
    "ar_mssd": "AR, MSSD",
    "ar_mspd": "AR, MSPD",
    "te_mm": "TE, mm",
    "re_deg": "RE, °",
    "re_sym_deg": "Sym. RE, °",
    "add_mm": "ADD, mm",
    "adds_mm": "ADD-S, mm",
    "add_pass_2cm": "ADD ≤ 2 cm",
    "adds_pass_2cm": "ADD-S ≤ 2 cm",
    "add_auc": "ADD area",
    "adds_auc": "ADD-S area",
}
_MASKS = ("iou_mean", "iou_recall", "iou_recall_frames")
_ERRORS = ("te_mm", "re_deg", "re_sym_deg", "add_mm", "adds_mm")
_RATES = ("add_pass_2cm", "add_auc", "adds_pass_2cm", "adds_auc")
_MOST_ROWS = 2000
_POSE_TERMS = (
    "A target is one object in one frame. TE is the distance between the predicted and true "
    "origins. RE is the angle between the rotations, as IMD gives it; the symmetric RE forgives "
    "turns that leave the part looking the same. ADD is the mean distance between the model's "
    "points in the two poses, and ADD-S that to the nearest point. An area is that under the pass "
    "rate up to 10 cm; in per cent it equals YCB-M's figure in 10⁻³."
)
_MASK_TERMS = (
    "A target is one object in one frame. IoU is averaged over each object sequence, then over "
    "the sequences. Recall is the share of sequences with a mean above 0.5, as IMD appears to "
    "count it, or of frames above 0.5, as DAVIS does."
)


def scores_report(scores: Scores, published: bool = False, plots: bool = True) -> Report:
    """With `published`, the papers' own figures stand alongside."""
    figures = scores.figures
    masks, protocol = figures["kind"] == "masks", figures["protocol"]
    keys = _main_keys(figures)
    drawn: Mapping[str, list[Block]] = {}
    if plots:
        from simgen.report.score_plots import score_plots  # here, as matplotlib loads slowly

        drawn = score_plots(scores)
    sections = [Section("Masks", [_table(figures, ("view", "camera"), _MASKS)])] if masks else []
    if protocol == "bop":
        sections.append(Section("Average recall", [_table(figures, ("view", "camera"), RECALLS)]))
    if not masks:
        sections += [
            Section("Mean errors", [_table(figures, ("view", "camera"), _ERRORS)]),
            Section("Pass rates", [_table(figures, ("camera",), _RATES)]),
        ]
    sections = [Section(s.title, [*s.blocks, *drawn.get(s.title, ())]) for s in sections]
    if published:
        sections.append(Section("Published figures", _published(figures)))
    details = [_listing(figures, key, keys) for key in ("object", "video", "sequence")]
    means = "all predictions" if protocol in DETECTION else "each object sequence, then of those"
    terms = _MASK_TERMS if masks else f"{_POSE_TERMS} Errors are means of {means}."
    sections += [
        Section("In detail", details),
        Section("How it was scored", [" ".join([PROTOCOLS[protocol], *figures["notes"]]), terms]),
    ]
    headline = {_HEADINGS[key]: _cell(key, figures[key]) for key in keys[:5]}
    headline["Missing"] = f"{figures['missing']:,} of {figures['targets']:,}"
    about = {"Dataset": figures["dataset"], "Layout": figures["layout"]}
    title = f"Scores of {figures['method']}"
    return Report(title, _summary(figures), sections, headline, figures["warnings"], about)


def _main_keys(figures: Figures) -> list[str]:
    keys = {
        "bop": (*RECALLS, "te_mm", "re_sym_deg"),
        "ycbm": (*_RATES, "add_mm", "te_mm"),
    }.get(figures["protocol"], (*_MASKS, *_ERRORS[:4], "add_pass_2cm"))
    return [key for key in keys if key in figures]


def _cell(key: str, value: Any) -> object:
    return f"{value:.1%}" if key in _RATES else value


def _cells(figures: Figures, keys: Sequence[str]) -> dict[str, object]:
    shown = [key for key in ("targets", "missing", *keys) if key in figures]
    return {_HEADINGS[key]: _cell(key, figures[key]) for key in shown}


def _table(figures: Figures, groupings: Sequence[str], keys: Sequence[str]) -> Table:
    rows = [{"": "All"} | _cells(figures, keys)]
    for grouping in groupings:
        if len(groups := figures[f"by_{grouping}"]) > 1:
            rows += [{"": each[grouping] or "other"} | _cells(each, keys) for each in groups]
    return Table(rows)


def _listing(figures: Figures, grouping: str, keys: Sequence[str]) -> Table:
    groups = figures[f"by_{grouping}"]
    rows = [{grouping.title(): each[grouping]} | _cells(each, keys) for each in groups[:_MOST_ROWS]]
    cut = f", the first of {len(groups):,}" if len(groups) > len(rows) else ""
    return Table(rows, f"By {grouping}{cut}", folded=grouping != "object" or len(rows) > 50)


def _summary(figures: Figures) -> str:
    shown = {
        key: cell_text(_cell(key, value)) for key, value in figures.items() if key in _HEADINGS
    }
    found = figures["targets"] - figures["missing"]
    text = f"{found:,} of {figures['targets']:,} targets have a prediction"
    text += f", under the {figures['protocol']} protocol. "
    if figures["kind"] == "masks":
        return text + (
            f"The mean IoU is {shown['iou_mean']}, and {figures['iou_recall']:.0%} of the "
            f"{figures['sequences']:,} object sequences average above 0.5."
        )
    if "ar" in figures:
        text += f"BOP's average recall is {shown['ar']}. "
    elif figures["protocol"] == "bop":
        text += "VSD was skipped, so there is no overall average recall. "
    if found:
        text += (
            f"On average the predictions are off by {shown['te_mm']} mm and {shown['re_deg']}°, "
            f"or {shown['re_sym_deg']}° allowing for symmetry. "
        )
    return (
        text
        + f"{shown['add_pass_2cm']} of the targets are within the 2 cm of ADD that a grasp needs."
    )


def _published(figures: Figures) -> list[Block]:
    caution = (
        "These are the papers' own figures, of other methods on real captures: compare trends."
    )
    if figures["protocol"] in DETECTION:
        rows = [{"Camera": name, "ADD area": f"{a:.2f}%"} for name, a in papers.YCBM_AREAS.items()]
        return [caution, Table(rows, "Published by YCB-M: DOPE on six of its objects")]
    table: Sequence[tuple]
    if figures["kind"] == "masks":
        headings, table, number = ("Mean IoU", "Recall"), papers.IMD_MASKS, "I"
    else:
        headings, table, number = ("TE, mm", "RE, °"), papers.IMD_POSES[figures["protocol"]], "II"
        caution += " IMD leaves out the sequences that BundleSDF lost."
    listed = [dict(zip(("Method", "Dataset", *headings), row, strict=True)) for row in table]
    return [caution, Table(listed, f"Published by IMD, table {number}")]


def write_targets(path: Path, scores: Scores) -> None:
    """A CSV with a line for each object in each frame."""
    write_text(path, _target_lines(scores))


def _target_lines(scores: Scores) -> Iterator[str]:
    keys = [key for key in scores.rows if key not in ("video", "sequence")]
    names = [_csv_cell(each["sequence"]) for each in scores.figures["by_sequence"]]
    yield ",".join(["sequence", *keys]) + "\n"
    form = ",".join("%.6g" if scores.rows[key].dtype == float else "%d" for key in keys)
    table = np.column_stack([scores.rows[key] for key in ("sequence", *keys)])
    for chunk in np.array_split(table, len(table) // 10_000 + 1):
        yield "".join(
            f"{names[int(row[0])]},{(form % tuple(row[1:])).replace('nan', '')}\n"
            for row in chunk.tolist()
        )


def _csv_cell(name: str) -> str:
    """Quoted as needed, and never a spreadsheet's formula."""
    buffer = io.StringIO()
    csv.writer(buffer).writerow([name if name[:1].isalnum() else f"'{name}"])
    return buffer.getvalue().removesuffix("\r\n")
