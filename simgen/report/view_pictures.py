"""The viewer's pictures of one frame, and the outlines that it draws over them."""

import colorsys
from dataclasses import dataclass
from typing import Any

import cv2
import matplotlib
import numpy as np
from PIL import Image

from simgen.evaluate.check.seen import Patch, Seen, nearest
from simgen.formats.readers.stored import StoredObject
from simgen.geometry import Intrinsics, transform
from simgen.report.pictures import encoded

_LONGEST_SIDE = 960
_QUALITY = 80
DEPTH_COLOURS, DIFFERENCE_COLOURS = (
    matplotlib.colormaps[name](np.linspace(low, high, 64), bytes=True)[:, :3]
    for name, low, high in (("turbo", 0.08, 0.96), ("RdBu", 0.05, 0.95))
)
_LIMITS_MM = (1, 2, 5, 10, 20, 50, 100)
_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T


@dataclass(frozen=True, eq=False)
class Drawn:
    files: dict[str, bytes]
    """By name: the layer, and a suffix."""
    entry: dict[str, Any]
    """What the page's script needs."""
    errors_mm: np.ndarray
    """Sensed less clean depth at some of the objects' pixels."""
    object_pixels: int
    with_depth: int


def object_colour(instance: int) -> tuple[int, ...]:
    """Steps of the golden ratio keep any number of hues apart."""
    hue = (0.11 + 0.618034 * instance) % 1
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(hue, 0.65, 1))


def draw(seen: Seen) -> Drawn | None:
    """None if the frame has no image at all."""
    image = seen.depth if seen.colour is None else seen.colour
    if image is None:
        return None
    height, width = image.shape[:2]
    scale = min(_LONGEST_SIDE / max(width, height), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    labels, files = _labels(seen, (height, width)), {}
    if seen.colour is not None:
        colour = Image.fromarray(seen.colour).resize(size, Image.Resampling.LANCZOS)
        files["colour.jpg"] = encoded(colour, "JPEG", quality=_QUALITY)
    if labels.any():
        files["masks.png"] = _masks(_shrunk(labels, size), seen)
    on_objects = labels > 0
    clean = seen.clean if seen.clean is not None else _from_models(seen, on_objects)
    scales, errors = _depth_pictures(seen.depth, clean, on_objects, size, files)
    entry = scales | {
        "number": seen.frame.number,
        "size": [width, height],
        "objects": [_outline(seen, each) for each in seen.frame.objects],
        "cast": seen.clean is None,
        "files": list(files),
    }
    held = np.zeros(0) if seen.depth is None else seen.depth[on_objects]
    return Drawn(files, entry, errors, held.size, int(np.count_nonzero(held)))


def _labels(seen: Seen, shape: tuple[int, int]) -> np.ndarray:
    """(H, W): 0, or an object's place in the frame plus 1. Copies may share one."""
    labels = np.zeros(shape, np.uint16)
    for place, each in enumerate(seen.frame.objects, 1):
        mask: Patch | None = seen.visible.get(each)
        if each.class_mask and not each.mask:
            with seen.scope.guard():
                mask = seen.decoded.mask(each.class_mask, shape)
        if mask and labels[mask.window].shape == mask.pixels.shape:
            labels[mask.window][mask.pixels] = place
    return labels


def _from_models(seen: Seen, on_objects: np.ndarray) -> np.ndarray | None:
    """The models' depth where they are seen, for layouts that store no clean depth."""
    if not seen.alone or seen.shape is None:
        return None
    depth = np.nan_to_num(nearest(seen.alone, seen.shape), posinf=0)
    return depth * on_objects if on_objects.any() else depth


def _depth_pictures(
    sensed: np.ndarray | None,
    clean: np.ndarray | None,
    on_objects: np.ndarray,
    size: tuple[int, int],
    files: dict[str, bytes],
) -> tuple[dict[str, Any], np.ndarray]:
    """Adds to `files`. Returns their scales, and a sample of the errors on the objects."""
    depths = {name: d for name, d in (("clean", clean), ("sensed", sensed)) if d is not None}
    if not depths:
        return {}, np.zeros(0)
    near, far = _span_mm(list(depths.values()), on_objects)
    for name, depth in depths.items():
        small = 1000 * _shrunk(depth, size)
        files[f"{name}.png"] = _shaded((small - near) / (far - near), small > 0, DEPTH_COLOURS)
    if sensed is None or clean is None:
        return {"depth_mm": [near, far]}, np.zeros(0)
    both, difference = (sensed > 0) & (clean > 0), 1000 * (sensed - clean)
    errors = difference[both & on_objects]
    typical = np.percentile(np.abs(errors), 90) if errors.size else 0
    limit = next((limit for limit in _LIMITS_MM if limit >= typical), _LIMITS_MM[-1])
    levels = _shrunk(difference, size) / (2 * limit) + 0.5
    files["difference.png"] = _shaded(
        levels, _shrunk(both.view(np.uint8), size) > 0, DIFFERENCE_COLOURS[::2]
    )
    scales = {"depth_mm": [near, far], "difference_mm": [-limit, limit]}
    return scales, errors[:: errors.size // 2000 + 1]


def _span_mm(depths: list[np.ndarray], on_objects: np.ndarray) -> tuple[int, int]:
    """Spans the objects, so that their shapes get most of the colours."""
    choices = [depth[on_objects & (depth > 0)] for depth in depths] + [depths[-1][depths[-1] > 0]]
    values = next((each for each in choices if each.size), np.ones(1))
    near, far = 1000 * np.percentile(values, (1, 99))
    spare = max(0.2 * (far - near), 10)
    return int(max(near - spare, 0) // 10 * 10), int(-(-(far + spare) // 10) * 10)


def _shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Without blending, which would invent depths and labels."""
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _shaded(levels: np.ndarray, valid: np.ndarray, colours: np.ndarray) -> bytes:
    """A palette PNG of levels from 0 to 1, black where they are not valid."""
    steps = np.clip(levels * len(colours), 0, len(colours) - 1).astype(np.uint8) + 1
    image = Image.fromarray(steps * valid)
    image.putpalette(bytes(3) + colours.tobytes())
    return encoded(image, "PNG", compress_level=3)


def _masks(labels: np.ndarray, seen: Seen) -> bytes:
    """Each object tinted and outlined, on a clear ground."""
    tints = [(*object_colour(each.instance), 110) for each in seen.frame.objects]
    image = np.array([(0, 0, 0, 0), *tints], np.uint8)[labels]
    edges = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    image[edges & (labels > 0), 3] = 255
    return encoded(Image.fromarray(image), "PNG", compress_level=3)


def _outline(seen: Seen, each: StoredObject) -> dict[str, Any]:
    """An object's row in the list, and its axes and its model's box in pixels."""
    distance = float(np.linalg.norm(each.T_camera_object[:3, 3]))
    entry: dict[str, Any] = {
        "name": each.name,
        "colour": "#{:02x}{:02x}{:02x}".format(*object_colour(each.instance)),
        "visible": None if each.visibility is None else round(100 * each.visibility),
        "distance": round(1000 * distance),
    }
    camera, length = seen.frame.stated_intrinsics, 0.06 * distance
    if camera is None or each.visibility == 0:
        return entry
    if model := seen.models.get(each):
        bounds = np.array([model.hull.min(axis=0), model.hull.max(axis=0)])
        length = 0.45 * float(np.linalg.norm(bounds[1] - bounds[0]))
        entry["cuboid"] = _projected(bounds[_CORNERS, range(3)], each, camera)
    entry["axes"] = _projected(np.vstack([np.zeros(3), length * np.eye(3)]), each, camera)
    return entry


def _projected(points: np.ndarray, each: StoredObject, camera: Intrinsics) -> list[Any] | None:
    """From the image's corner, as the page draws them; None if one is behind the camera."""
    points = transform(each.T_camera_object, points)
    if points[:, 2].min() < 1e-4:
        return None
    return (camera.project(points) + 0.5).round(1).tolist()
