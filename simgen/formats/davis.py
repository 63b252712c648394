"""The DAVIS 2017 layout, for XMem, SAM2 and the DAVIS evaluator."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from simgen.formats import png
from simgen.formats.files import symlink, write_text
from simgen.storage import write_atomically

_LEVEL = "480p"  # the readers' default folder; the images keep their size
_KINDS = ("JPEGImages", "Annotations")
_MAX_OBJECTS = 254  # 0 is background and 255 void


def _palette() -> bytes:
    """PASCAL VOC's colours, which DAVIS uses: an index's bits are dealt to the three channels."""
    return bytes(
        sum((index >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
        for index in range(256)
        for channel in range(3)
    )


_PALETTE = _palette()


class DavisVideo:
    """A video's DAVIS sequences: one, unless it starts with no part in view or more than 254.

    The readers take the objects from the first frame and want them numbered from 1 without gaps,
    so a part that is hidden there stays background throughout.
    """

    def __init__(self, root: Path, name: str, first_visible_pixels: Sequence[int]) -> None:
        seen = [part for part, pixels in enumerate(first_visible_pixels) if pixels]
        self.places: dict[int, tuple[str, int]] = {}
        """Each annotated part's sequence and palette index."""
        self._root = root
        self._lookups: dict[str, np.ndarray] = {}
        for number, start in enumerate(range(0, len(seen), _MAX_OBJECTS), 1):
            sequence = name if number == 1 else f"{name}_{number}"
            self._lookups[sequence] = np.zeros(len(first_visible_pixels) + 1, np.uint8)
            for index, part in enumerate(seen[start : start + _MAX_OBJECTS], 1):
                self._lookups[sequence][part + 1] = index
                self.places[part] = sequence, index

    def annotate(self, stem: str, instances: np.ndarray) -> None:
        for sequence, lookup in self._lookups.items():
            path = self._root / "Annotations" / _LEVEL / sequence / f"{stem}.png"
            write_atomically(path, png.encode(lookup.take(instances), _PALETTE))

    def finish(self, jpegs: Path) -> list[str]:
        """Link the images, and give the sequences' names."""
        for sequence in self._lookups:
            symlink(self._root / "JPEGImages" / _LEVEL / sequence, jpegs)
        return list(self._lookups)


def finish(root: Path, flat_root: Path, sequences: Iterable[str]) -> None:
    """List the sequences, and make under `flat_root` a view without the resolution level."""
    for kind in _KINDS:
        (root / kind / _LEVEL).mkdir(parents=True, exist_ok=True)
        symlink(root / kind / "Full-Resolution", root / kind / _LEVEL)
        symlink(flat_root / kind, root / kind / _LEVEL)
    listing = root / "ImageSets" / "2017" / "val.txt"
    write_text(listing, (f"{sequence}\n" for sequence in sorted(sequences)))
