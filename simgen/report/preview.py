"""`preview.jpg`: a row for each of a few videos, with colour, labels and both depths."""

import colorsys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from simgen.frame import Frame, Video
from simgen.geometry import Window, transform
from simgen.report.pictures import encoded
from simgen.storage import write_atomically

MAX_ROWS = 8

_PANEL_WIDTH, _PANEL_HEIGHT = 400, 260
_GAP, _MARGIN, _CAPTION_HEIGHT, _HEADER_HEIGHT = 6, 18, 42, 34
_LEFTS = [_MARGIN + column * (_PANEL_WIDTH + _GAP) for column in range(4)]
_WIDTH = _LEFTS[-1] + _PANEL_WIDTH + _MARGIN
_HEADINGS = ("Colour", "Masks and poses", "Clean depth", "Sensed depth (black: none)")
_PAPER, _INK, _FAINT_INK = (24, 26, 30), (236, 238, 241), (152, 159, 170)
_AXIS_COLOURS = ((255, 56, 56), (48, 224, 72), (64, 128, 255))
_ROOM_ROUND_PARTS = 1.2
_MAX_ZOOM = 2.5
_OVERSAMPLING = 3  # the overlay is drawn large and shrunk, for smooth lines

# Turbo without its dark ends, which would pass for holes. Near is red.
_DEPTH_COLOURS = cv2.applyColorMap(
    np.linspace(232, 22, 256).astype(np.uint8)[None], cv2.COLORMAP_TURBO
)[0, :, ::-1]


def preview_row(video: Video, frame: Frame) -> np.ndarray:
    """One captioned row of the preview, as (H, W, 3) uint8 RGB of a fixed size."""
    window = _window(frame)
    near_mm, far_mm = _depth_range_mm(frame, window)
    panels = (
        frame.colour[window],
        _labelled(video, frame, window),
        _coloured_depth(frame.labels.depth[window], near_mm, far_mm),
        _coloured_depth(frame.depth[window], near_mm, far_mm),
    )
    row = Image.new("RGB", (_WIDTH, _CAPTION_HEIGHT + _PANEL_HEIGHT), _PAPER)
    for left, panel in zip(_LEFTS, panels, strict=True):
        image = Image.fromarray(panel)
        size = (_PANEL_WIDTH, _PANEL_HEIGHT)
        row.paste(
            ImageOps.pad(image, size, Image.Resampling.LANCZOS, _PAPER), (left, _CAPTION_HEIGHT)
        )
    _caption(row, video, frame)
    _depth_scale(row, near_mm, far_mm)
    return np.asarray(row)


def write_preview(path: Path, rows: Sequence[np.ndarray]) -> None:
    """Write the rows as one JPEG. Of more than `MAX_ROWS`, an even spread is shown."""
    shown = np.linspace(0, len(rows) - 1, min(len(rows), MAX_ROWS)).round().astype(int)
    header = Image.new("RGB", (_WIDTH, _HEADER_HEIGHT), _PAPER)
    draw = ImageDraw.Draw(header)
    for left, heading in zip(_LEFTS, _HEADINGS, strict=True):
        draw.text((left + _PANEL_WIDTH / 2, _HEADER_HEIGHT - 4), heading, _INK, _font(18), "ms")
    footer = np.full((_MARGIN, _WIDTH, 3), _PAPER, np.uint8)
    sheet = np.vstack([np.asarray(header), *(rows[index] for index in shown), footer])
    write_atomically(path, encoded(Image.fromarray(sheet), "JPEG", quality=92, subsampling="4:4:4"))


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)  # Pillow's own, so the same on every machine


def _window(frame: Frame) -> Window:
    """The rows and columns to show: all visible parts, in a panel's shape if the image allows."""
    size = np.array(frame.depth.shape[::-1])
    boxes = np.array([label.visible_box for label in frame.labels.objects if label.visible_box])
    if not len(boxes):
        return slice(0, size[1]), slice(0, size[0])
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0) + 1
    # Counted in the smallest tiles of a panel's shape, so that the crop fills a panel exactly.
    tiles_a_panel = np.gcd(_PANEL_WIDTH, _PANEL_HEIGHT)
    tile = np.array([_PANEL_WIDTH, _PANEL_HEIGHT]) // tiles_a_panel
    needed = np.ceil((high - low) / tile).max()
    wanted = np.ceil(max(needed * _ROOM_ROUND_PARTS, tiles_a_panel / _MAX_ZOOM))
    extent = np.minimum(tile * int(max(min(wanted, (size // tile).min()), needed)), size)
    x, y = np.clip((low + high - extent) // 2, 0, size - extent)
    return slice(y, y + extent[1]), slice(x, x + extent[0])


def _depth_range_mm(frame: Frame, window: Window) -> tuple[int, int]:
    """Spans the parts and what lies just round them, so that their shapes get most colours."""
    depth_mm = frame.labels.depth[window] * 1000
    on_parts = (frame.labels.instances[window] > 0).astype(np.uint8)
    shown = (cv2.dilate(on_parts, np.ones((15, 15), np.uint8)) > 0) & (depth_mm > 0)
    spanned = depth_mm[shown if shown.any() else depth_mm > 0]
    if not spanned.size:
        return 0, 1000
    near, far = spanned.min(), spanned.max()
    # The spare at each end shows the sensor's noise on a flat table instead of clipping it.
    spare = max(0.08 * (far - near), 3)
    return int(max(near - spare, 0) // 5 * 5), int(-(-(far + spare) // 5) * 5)


def _coloured_depth(depth: np.ndarray, near_mm: int, far_mm: int) -> np.ndarray:
    level = np.clip((depth * 1000 - near_mm) / (far_mm - near_mm), 0, 1)
    return _DEPTH_COLOURS[np.rint(level * 255).astype(np.uint8)] * (depth > 0)[..., None]


def _labelled(video: Video, frame: Frame, window: Window) -> np.ndarray:
    """The dimmed image with each part tinted and outlined, and its model axes on top."""
    grey = cv2.cvtColor(frame.colour[window], cv2.COLOR_RGB2GRAY)
    zoom = _OVERSAMPLING * min(_PANEL_WIDTH / grey.shape[1], _PANEL_HEIGHT / grey.shape[0])
    size = round(grey.shape[1] * zoom), round(grey.shape[0] * zoom)
    grey = cv2.resize(grey, size)[..., None].astype(np.float32)
    instances: np.ndarray = cv2.resize(
        frame.labels.instances[window], size, interpolation=cv2.INTER_NEAREST_EXACT
    )
    # Steps of the golden ratio keep any number of hues apart.
    hues = (0.11 + 0.618034 * np.arange(len(video.parts))) % 1
    tints = np.array([(0, 0, 0), *(colorsys.hsv_to_rgb(hue, 0.55, 1) for hue in hues)], np.float32)
    tint, on_part = tints[instances], instances[..., None] > 0
    image = np.where(on_part, tint * (70 + 0.6 * grey), 0.42 * grey)
    edges = cv2.morphologyEx(instances, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) > 0
    canvas = np.where(edges[..., None] & on_part, 255 * tint, image).astype(np.uint8)

    corner = np.array([window[1].start, window[0].start])
    for part, label in zip(video.parts, frame.labels.objects, strict=True):
        ends = np.vstack([np.zeros(3), 0.45 * part.model.diameter * np.eye(3)])
        ends = transform(label.T_camera_object, ends)
        if label.visible_pixels and (ends[:, 2] > 0).all():
            pixels = (video.intrinsics.project(ends) - corner + 0.5) * zoom - 0.5
            _draw_axes(canvas, pixels, ends[1:, 2], bold=len(video.parts) < 12)
    return canvas


def _draw_axes(canvas: np.ndarray, pixels: np.ndarray, depths: np.ndarray, bold: bool) -> None:
    """Lines from `pixels[0]` to the three tips after it, the farthest first."""
    origin, *tips = pixels.round().astype(int).tolist()
    width = _OVERSAMPLING * 2 + (1 if bold else -2)
    for axis in np.argsort(-depths):
        cv2.line(canvas, origin, tips[axis], _PAPER, width + _OVERSAMPLING, cv2.LINE_AA)
        cv2.line(canvas, origin, tips[axis], _AXIS_COLOURS[axis], width, cv2.LINE_AA)


def _caption(row: Image.Image, video: Video, frame: Frame) -> None:
    parts = f"{len(video.parts)} parts"
    if len(video.parts) == 1:
        only = video.parts[0]
        parts = f"{only.model.name[:40]}, {only.finish} {only.stated_metal or ''}".rstrip()
    position = f"frame {frame.index} ({frame.time_s:.2f} s)"
    details = "  ·  ".join((parts, video.trajectory, video.camera, position))
    draw, baseline = ImageDraw.Draw(row), _CAPTION_HEIGHT - 9
    draw.text((_MARGIN, baseline), video.scene, _INK, _font(16), "ls")
    left = _MARGIN + draw.textlength(video.scene, _font(16)) + 16
    draw.text((left, baseline), details, _FAINT_INK, _font(15), "ls")


def _depth_scale(row: Image.Image, near_mm: int, far_mm: int) -> None:
    """A colour bar centred over the two depth panels."""
    half, middle, baseline = len(_DEPTH_COLOURS) // 2, _LEFTS[3] - _GAP // 2, _CAPTION_HEIGHT - 9
    bar = Image.fromarray(np.repeat(_DEPTH_COLOURS[None], 9, axis=0))
    row.paste(bar, (middle - half, baseline - 9))
    draw = ImageDraw.Draw(row)
    draw.text((middle - half - 8, baseline), f"{near_mm} mm", _FAINT_INK, _font(14), "rs")
    draw.text((middle + half + 8, baseline), f"{far_mm} mm", _FAINT_INK, _font(14), "ls")
