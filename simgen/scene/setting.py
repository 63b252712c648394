"""Each scene's table and room, drawn from the scene file's ranges."""

import colorsys
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from simgen.errors import SimgenError
from simgen.scene.board import marker_board
from simgen.scene.picture import load_picture
from simgen.scene.room import PANORAMA_SUFFIXES, Room, Triple, make_room
from simgen.scene.table import Table
from simgen.scene_settings import RoomConfig, TableConfig
from simgen.seeds import stream
from simgen.storage import JOURNAL, expand_home

_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_BRIGHTEST = 0.9


class Setting:
    """Scenes are told apart by `key`, and no draw depends on another scene's."""

    def __init__(self, table: TableConfig, room: RoomConfig, seed: int) -> None:
        self._table, self._room, self._seed = table, room, seed
        self.textures = _files("table.textures", table.textures, _PICTURES)
        self.panoramas = _files("room.hdr", room.hdr, PANORAMA_SUFFIXES)
        self._plain = Table(table.length, table.width, table.albedo.middle, seed)
        if table.markers:
            self._plain = replace(self._plain, board=marker_board())

    def table(self, *key: str | int) -> Table:
        config, rng = self._table, stream(self._seed, "table", *key)
        albedo, saturation = config.albedo.draw_ratio(rng), config.saturation.draw(rng)
        hue = config.hue_deg.draw(rng) / 360 % 1
        if self.textures and rng.random() < config.texture_share:
            file = self.textures[rng.integers(len(self.textures))]
            cover = load_picture(file, config.texture_width.draw_ratio(rng))
            return replace(self._plain, cover=cover)
        table = replace(self._plain, albedo=albedo, seed=int(rng.integers(2**30)))
        if saturation:
            tint = np.array(colorsys.hsv_to_rgb(hue, saturation, 1))
            tint *= min(1 / tint.mean(), _BRIGHTEST / albedo)
            table = replace(table, tint=_triple(tint))
        return table

    def room(self, distance: float, *key: str | int) -> Room:
        """With space for a camera at `distance`. Its boxes are those of one of `count` rooms."""
        config, rng = self._room, stream(self._seed, "lighting", *key)
        number = int(rng.integers(config.count))
        lux, warmth = config.illuminance_lux.draw_ratio(rng), config.warmth.draw(rng)
        lamps = stream(self._seed, "lamps", number).random() < config.lamps
        shape = stream(self._seed, "room", *([number] if number else []))
        tint = 2 ** (warmth * np.array([0.5, 0, -0.5]))
        room = replace(
            make_room(shape, self._plain, lux, lamps, distance), light_tint=_triple(tint)
        )
        if self.panoramas and rng.random() < config.hdr_share:
            hdr = self.panoramas[rng.integers(len(self.panoramas))]
            turn = float(np.radians(config.hdr_turn_deg.draw(rng)))
            table = tuple(box for box in room.boxes if box.of_table)
            return replace(room, boxes=table, hdr=hdr, hdr_turn=turn)
        return room


def _files(key: str, names: Sequence[str], suffixes: Sequence[str]) -> list[Path]:
    """The files that are named, and those of these kinds in the folders that are."""
    files = []
    for path in (expand_home(name).absolute() for name in names):
        if not path.exists():
            raise SimgenError(f"{key}: there is no file or folder {path}. Check the path.")
        inside = sorted(_files_under(path)) if path.is_dir() else [path]
        found = [file for file in inside if file.suffix.lower() in suffixes and file.is_file()]
        if not found:
            raise SimgenError(f"{key}: {path} must be, or hold, a {' or '.join(suffixes)} file")
        files += found
    return files


def _files_under(folder: Path) -> Iterator[Path]:
    """Without what is hidden, and without any run's output, whose frames are pictures too."""
    for top, folders, names in os.walk(folder):
        shown = (name for name in folders if not name.startswith("."))
        folders[:] = [name for name in shown if not Path(top, name, JOURNAL).exists()]
        yield from (Path(top, name) for name in names if not name.startswith("."))


def _triple(values: np.ndarray) -> Triple:
    red, green, blue = values.tolist()
    return red, green, blue
