import dataclasses

import numpy as np
import pytest
from PIL import Image
from test_formats import PARTS, dotted_frame, make_frame, make_video

from simgen.report.preview import MAX_ROWS, preview_row, write_preview


def panels(row):
    """The colour, label, clean and sensed panels of a row."""
    return [row[42:, 18 + 406 * i :][:, :400].astype(int) for i in range(4)]


def centre_of(panel, colour):
    ys, xs = np.nonzero(np.abs(panel - colour).max(axis=-1) < 45)
    return np.array([xs.mean(), ys.mean()])


@pytest.fixture(scope="module")
def video():
    return make_video(PARTS[1:2])


@pytest.fixture(scope="module")
def frame(video):
    return make_frame(video, 0)


def test_axes_point_where_the_model_axes_do(video, frame):
    labels = panels(preview_row(video, frame))[1]
    x, y, z = (centre_of(labels, c) for c in [(255, 56, 56), (48, 224, 72), (64, 128, 255)])
    # From this view x runs to the right, and both y and z run up the image, y leaning left.
    assert x[0] > z[0] + 15
    assert max(y[1], z[1]) < x[1] - 5
    assert y[0] < x[0] - 15


def test_both_depths_share_a_scale_and_only_holes_are_black(video, frame):
    depth = frame.labels.depth.copy()
    depth[:, :80], depth[:10, 120:] = 0, 9
    _, _, clean, sensed = panels(preview_row(video, dataclasses.replace(frame, depth=depth)))
    assert (sensed[:, :150] == 0).all()
    assert (sensed[60:, 250:] == clean[60:, 250:]).all()
    assert min(clean.max(axis=-1).min(), sensed[:, 250:].max(axis=-1).min()) > 100
    assert np.abs(clean[0] - clean[-1]).max() > 100


def test_the_crop_enlarges_a_small_part_wherever_it_is(video, frame):
    def tiled(image):
        return np.pad(image, [(600, 30), (20, 1100)] + [(0, 0)] * (image.ndim - 2))

    label = frame.labels.objects[0]
    label = dataclasses.replace(label, visible_box=tuple(np.add(label.visible_box, (20, 600) * 2)))
    instances = tiled(frame.labels.instances)
    labels = type(frame.labels)(instances, tiled(frame.labels.depth), (label,))
    colour = np.dstack([255 * instances] * 3).astype(np.uint8)
    large = dataclasses.replace(frame, colour=colour, depth=labels.depth, labels=labels)
    shown = (panels(preview_row(video, large))[0][..., 0] > 127).sum()
    assert shown == pytest.approx(2.5**2 * label.visible_pixels, rel=0.05)


@pytest.mark.parametrize(("finish", "named"), [("textured", False), ("turned", True)])
def test_the_caption_names_a_metal_only_if_the_part_has_one(video, frame, finish, named):
    parts = [dataclasses.replace(PARTS[1], finish=finish, metal=m) for m in ("copper", "zinc")]
    copper, zinc = (preview_row(make_video((part,)), frame) for part in parts)
    assert (copper != zinc).any() == named


def test_a_frame_with_nothing_in_it_still_has_a_row(video, frame):
    empty = dotted_frame(frame, 0, hidden=1)
    labels = dataclasses.replace(empty.labels, depth=0 * frame.depth)
    row = preview_row(video, dataclasses.replace(empty, depth=labels.depth, labels=labels))
    assert row.shape == preview_row(video, frame).shape
    assert (panels(row)[2][100:160] == 0).all()


@pytest.mark.parametrize("count", [1, 3, 30])
def test_the_sheet_shows_an_even_spread_of_the_rows(tmp_path, video, frame, count):
    shape = preview_row(video, frame).shape
    write_preview(tmp_path / "p.jpg", [np.full(shape, 8 * i, np.uint8) for i in range(count)])
    with Image.open(tmp_path / "p.jpg") as sheet:
        assert sheet.format == "JPEG"
        shown = np.round(np.asarray(sheet)[shape[0] // 2 :: shape[0], 0, 0] / 8)
    assert len(shown) == min(count, MAX_ROWS)
    assert (shown[0], shown[-1]) == (0, count - 1)
    assert (np.diff(shown) > 0).all()
