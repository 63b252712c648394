"""Reading a mesh file and the files that it names: materials, buffers and textures."""

import hashlib
import io
import os
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from simgen.assets.meshfiles.soup import MOST_BYTES, BadFileError

MOST_PIXELS = 80_000_000
# Larger images are reduced to this many pixels, more than an object covers in any frame.
KEPT_PIXELS = 2048**2
# Pillow would hand some other formats to outside programs.
_IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "TGA")


def read_within_limit(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise BadFileError("is not a plain file. Name a mesh file.")
    if size > MOST_BYTES:
        raise BadFileError(
            f"is too large: {path.name} has {size / 1e6:,.0f} MB, and the limit is "
            f"{MOST_BYTES / 1e6:,.0f} MB. Export it more coarsely, or in a binary format."
        )
    return path.read_bytes()


@dataclass
class SideFiles:
    """The files that one mesh file names. Only local files are read; no address is fetched."""

    folder: Path
    digests: dict[str, str] = field(default_factory=dict)
    """Of every name that was asked for; empty for one that was not found."""
    _images: dict[str, np.ndarray] = field(default_factory=dict)

    def find(self, name: str) -> bytes | None:
        """The file as named or, since folders get moved, of that name beside the mesh."""
        if re.search(r"(^|/)(?!file:)[a-z][a-z0-9+.-]+://", name, re.IGNORECASE):
            raise BadFileError(
                f"names the address {name!r}, and simgen fetches nothing that a file names. "
                "Save it beside the mesh and name it there."
            )
        written = self.folder / name.replace("\\", "/")
        # Windows ignores case.
        places = [written.parent, self.folder, self.folder / "textures"]
        candidates = (
            file
            for place in filter(os.path.isdir, places)
            for file in (place / written.name, *sorted(place.iterdir()))
            if file.name.lower() == written.name.lower() and file.is_file()
        )
        file = next(candidates, None)
        content = None if file is None else read_within_limit(file)
        self.digests[name] = "" if content is None else hashlib.sha256(content).hexdigest()
        return content

    def read(self, name: str, kind: str) -> bytes:
        content = self.find(name)
        if content is None:
            raise missing(kind, name)
        return content

    def image(self, name: str) -> np.ndarray:
        if name not in self._images:
            self._images[name] = decode_image(self.read(name, "texture"), name)
        return self._images[name]


def missing(kind: str, name: str) -> BadFileError:
    return BadFileError(
        f"needs the {kind} {name!r}, which is missing. "
        "Put it beside the mesh, or export the mesh without it."
    )


def decode_image(content: bytes, name: str) -> np.ndarray:
    """(H, W, 3) uint8, reduced to `KEPT_PIXELS`. Transparency is dropped."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=_IMAGE_FORMATS)
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I;16"):
                return reduced(np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3))
            return reduced(np.asarray(image.convert("RGB")))
    except Image.DecompressionBombError:
        raise BadFileError(
            f"has a texture, {name!r}, over the limit of {MOST_PIXELS:,} pixels. Scale it down."
        ) from None
    except (OSError, ValueError, SyntaxError):
        raise BadFileError(
            f"has a texture, {name!r}, that is damaged or not an image. Save it as PNG or JPEG."
        ) from None


def reduced(image: np.ndarray, pixels: float = KEPT_PIXELS) -> np.ndarray:
    """The image, scaled down if it has more than so many pixels."""
    scale = np.sqrt(pixels / (image.shape[0] * image.shape[1]))
    if scale >= 1:
        return image
    height, width = (max(int(side * scale), 1) for side in image.shape[:2])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX))
