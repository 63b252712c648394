"""The DAVIS 2017 layout, for XMem, SAM2 and the DAVIS evaluator."""

from pathlib import Path

import numpy as np

from simgen.formats import png
from simgen.formats.files import symlink
from simgen.frame import Labels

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

    def __init__(self, root: Path, name: str, jpegs: Path, first: Labels) -> None:
        seen = [part for part, label in enumerate(first.objects) if label.visible_pixels]
        self.places: dict[int, tuple[str, int]] = {}
        """Each annotated part's sequence and palette index."""
        self._lookups: dict[Path, np.ndarray] = {}
        for number, start in enumerate(range(0, len(seen), _MAX_OBJECTS), 1):
            sequence = name if number == 1 else f"{name}_{number}"
            lookup = np.zeros(len(first.objects) + 1, np.uint8)
            for index, part in enumerate(seen[start : start + _MAX_OBJECTS], 1):
                lookup[part + 1] = index
                self.places[part] = sequence, index
            symlink(root / "JPEGImages" / _LEVEL / sequence, jpegs)
            folder = root / "Annotations" / _LEVEL / sequence
            folder.mkdir()
            self._lookups[folder] = lookup

    def annotate(self, stem: str, instances: np.ndarray) -> None:
        for folder, lookup in self._lookups.items():
            (folder / f"{stem}.png").write_bytes(png.encode(lookup.take(instances), _PALETTE))


def start(root: Path, flat_root: Path) -> None:
    """Make the folders, and under `flat_root` a view of them without the resolution level."""
    for kind in _KINDS:
        (root / kind / _LEVEL).mkdir(parents=True)
        symlink(root / kind / "Full-Resolution", root / kind / _LEVEL)
        symlink(flat_root / kind, root / kind / _LEVEL)


def finish(root: Path) -> None:
    """List the sequences."""
    sequences = sorted(folder.name for folder in (root / "Annotations" / _LEVEL).iterdir())
    listing = root / "ImageSets" / "2017" / "val.txt"
    listing.parent.mkdir(parents=True)
    listing.write_text("".join(f"{sequence}\n" for sequence in sequences))
