"""Reads BOP's results files, also after a spreadsheet has saved them."""

import csv
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from simgen.errors import SimgenError
from simgen.evaluate.predictions import Poses
from simgen.formats.readers.stored import StoredVideo

_COLUMNS = ("scene_id", "im_id", "obj_id", "score", "R", "t")
_SIZES = (1, 1, 1, 1, 9, 3)
_HEADER = re.compile(r"\bim[_ ]id\b", re.IGNORECASE)
_FORM = "BOP's results have the columns scene_id,im_id,obj_id,score,R,t,time."
_CHUNK = 50_000
_TITLE_LINES = 20


def read_bop_results(path: Path, videos: Sequence[StoredVideo]) -> Poses:
    """`videos` are those that its scene numbers refer to."""
    lines, table = read_table(path)
    scenes, video = np.unique(table[:, 0].astype(int), return_inverse=True)
    names: dict[int | None, list[str]] = {}
    for each in videos:
        names.setdefault(each.scene_id, []).append(each.name)
    if set(names) == {None}:
        raise SimgenError(
            f"{path} names scenes by number, and this dataset's have none. Give its BOP copy."
        )
    for scene in scenes.tolist():
        if len(names.get(scene, ())) > 1:
            raise SimgenError(
                f"scene {scene} in {path} could be {' or '.join(names[scene][:2])}. Give the "
                "folder of one camera or split as the dataset, or choose one with --camera."
            )
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = table[:, 4:13].reshape(-1, 3, 3), table[:, 13:] / 1000
    return Poses(
        [names.get(scene, [f"scene {scene}"])[0] for scene in scenes.tolist()],
        video,
        table[:, 1].astype(int),
        poses,
        obj_id=table[:, 2].astype(int),
        score=table[:, 3].copy(),
        protocol="bop",
        method=path.stem.partition("_")[0] or path.stem,
        source=lambda index: f"line {lines[index]}",
        notes=["Read as BOP's results, in millimetres."],
    )


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each row's line number, and its (N, 16) numbers: three ids, the score, R and t in mm."""
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    lines, tables = [], []
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        rows = _rows(path, file)
        while chunk := list(itertools.islice(rows, _CHUNK)):
            lines.append(np.array([line for line, _ in chunk]))
            tables.append(_numbers(path, chunk))
    if not tables:
        raise SimgenError(f"{path} holds no predictions. {_FORM}")
    return np.concatenate(lines), np.concatenate(tables)


def _rows(path: Path, file: TextIO) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each line's number, and its cells in the order of `_COLUMNS`."""
    top = list(itertools.islice(file, _TITLE_LINES))
    # The toolkit also reads a file without a header.
    skipped = next((i + 1 for i, line in enumerate(top) if _HEADER.search(line)), 0)
    sample = top[skipped - 1] if skipped else "".join(top)
    delimiter = max("\t;|,", key=sample.count) if skipped or ";" not in sample else ";"
    places = _places(path, sample, delimiter) if skipped else list(range(len(_COLUMNS)))
    width = sample.count(delimiter) + 1 if skipped else len(_COLUMNS) + 1
    pick, least = itemgetter(*places), max(places) + 1
    body = itertools.chain(top[skipped:], file)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if not any(map(str.strip, row)) or row[0].startswith("#"):
                continue
            line = skipped + reader.line_num
            if len(row) < least or (len(row) > width and any(map(str.strip, row[width:]))):
                raise SimgenError(f"{path}, line {line}: {len(row)} cells, not {width}. {_FORM}")
            if not _HEADER.match(row[places[1]]):  # files joined end to end repeat it
                yield line, pick(row)
    except csv.Error as error:
        raise SimgenError(f"{path}, line {skipped + reader.line_num}: {error}. {_FORM}") from None


def _places(path: Path, header: str, delimiter: str) -> list[int]:
    names = [
        name.strip().strip('"# ').lower().replace(" ", "_") for name in header.split(delimiter)
    ]
    for column in _COLUMNS:
        if names.count(column.lower()) != 1:
            raise SimgenError(f"{path} needs one column named {column}. {_FORM}")
    return [names.index(column.lower()) for column in _COLUMNS]


def _numbers(path: Path, chunk: list[tuple[int, tuple[str, ...]]]) -> np.ndarray:
    """All rows at once. Only if that fails are they gone through, to name the faulty one."""
    # A comma inside a cell is a decimal one. An infinity between the cells keeps them apart.
    texts = [" inf ".join(cells).replace(",", ".") for _, cells in chunk]
    gaps = np.cumsum(np.add(_SIZES[:-1], 1)) - 1
    try:
        table = np.loadtxt(texts, ndmin=2, comments=None)
        if table.shape[1] == sum(_SIZES) + len(gaps) and np.isinf(table[:, gaps]).all():
            table = np.delete(table, gaps, axis=1)
            if _are_ids(table[:, :3]):
                return table
    except ValueError:
        pass
    return np.array([_row_numbers(f"{path}, line {line}", cells) for line, cells in chunk])


def _row_numbers(where: str, cells: tuple[str, ...]) -> list[float]:
    numbers = []
    for column, size, cell in zip(_COLUMNS, _SIZES, cells, strict=True):
        try:
            values = [float(word) for word in cell.replace(",", ".").replace("−", "-").split()]
        except ValueError:
            values = []
        is_id = column.endswith("_id")
        if len(values) != size or (is_id and not _are_ids(np.array(values))):
            one = "a whole number" if is_id else "a number"
            wanted = f"{size} numbers with spaces between" if size > 1 else one
            raise SimgenError(f"{where}: {column} is {cell[:60]!r}. It must be {wanted}.")
        numbers += values
    return numbers


def _are_ids(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values < 2**31) & (values == np.floor(values))).all())
