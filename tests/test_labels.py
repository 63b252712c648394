from dataclasses import replace

import numpy as np
import pytest

from scenes import box, cylinder, from_above, place, scene_of
from simgen.geometry import Intrinsics, invert, look_at, transform
from simgen.render.labels import Labeller
from simgen.scene.drop import drop
from simgen.scene.room import FLOOR

CAMERA = Intrinsics(640, 480, 600, 600, 319.5, 239.5)


def label(*parts, camera=CAMERA, pose=None):
    return Labeller(scene_of(*parts)).label(camera, from_above(0.4) if pose is None else pose)


def test_a_cube_has_its_analytic_mask_depth_and_pose():
    labels = label(place(box(0.04, 0.04, 0.04), (0, 0, 0.1)))
    (cube,) = labels.objects
    assert cube.box == cube.visible_box == (277, 197, 362, 282)
    assert cube.visible_pixels == 86 * 86
    assert cube.T_camera_object[:3, 3] == pytest.approx([0, 0, 0.3])
    # Two values only: depth is z, and is not blended at edges.
    assert labels.depth == pytest.approx(np.where(labels.instances == 1, 0.28, 0.4), abs=1e-6)


@pytest.mark.parametrize(
    "camera",
    [
        Intrinsics(640, 480, 572.4, 573.6, 325.3, 242.0),
        Intrinsics(481, 641, 572.4, 686.9, 225.3, 342.0),
    ],
)
def test_a_disc_lies_where_the_pinhole_puts_it(camera):
    disc = place(cylinder(0.01, 1e-5), (0.05, -0.03, 0.1))
    rows, columns = np.nonzero(label(disc, camera=camera, pose=from_above(0.5)).instances)
    expected = camera.cx + camera.fx * 50 / 400, camera.cy + camera.fy * 30 / 400
    assert (columns.mean(), rows.mean()) == pytest.approx(expected, abs=0.1)


def test_visibility_of_clear_half_hidden_half_outside_and_hidden_plates():
    plate = box(0.04, 0.04, 0.001)
    labels = label(
        place(plate, (0.02, 0, 0.0015)),
        place(plate, (0, 0, 0.0005)),
        place(plate, (0.4 * 320 / 600, 0, 0.0005)),
        place(box(0.01, 0.01, 0.0005), (0.03, 0, 0.0003)),
    )
    clear, half_hidden, half_outside, hidden = labels.objects
    assert [o.visibility for o in labels.objects] == pytest.approx([1, 0.5, 0.5, 0], abs=0.02)
    assert half_outside.box[2] > 640 and half_outside.visible_box[2] == 639
    assert hidden.visible_box is None and hidden.silhouette.sum() == pytest.approx(225, abs=31)
    both = clear.whole_mask(480, 640) | half_hidden.whole_mask(480, 640)
    assert np.array_equal(both, np.isin(labels.instances, [1, 2]))


def test_parts_out_of_sight_or_behind_the_camera_are_listed_as_empty():
    cube = box(0.02, 0.02, 0.02)
    labels = label(place(cube, (0, 0, 0.6)), place(cube, (0.5, 0, 0.3)))
    assert [(o.box, o.visibility) for o in labels.objects] == [(None, 0)] * 2
    assert not labels.instances.any()


def test_a_part_that_reaches_past_the_camera_is_labelled_where_it_shows():
    camera = CAMERA.resized(160, 120)
    labels = label(place(box(0.02, 0.02, 0.6), (0.03, 0, 0.3)), camera=camera)
    column = 140
    assert labels.instances[60, column] == 1
    assert labels.depth[60, column] == pytest.approx(0.02 * camera.fx / (column - camera.cx))


def test_past_the_table_there_is_floor():
    scene = scene_of(place(box(0.02, 0.02, 0.02), (0, 0, 0.01)))
    pose = look_at((0.8, 0, 0.3), (1.0, 0, 0))
    depth = Labeller(scene).label(CAMERA, pose).depth
    rows, columns = np.mgrid[150:480, :640]
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(CAMERA.matrix).T
    x, _, z = transform(pose, rays * depth[150:, :, None]).T
    assert (x > 1.001).mean() > 0.2
    assert z == pytest.approx(np.where(x > 1.0001, FLOOR, 0), abs=1e-4)


def test_the_pose_is_the_inverse_camera_pose_times_the_object_pose():
    part = place(box(0.01, 0.02, 0.03), (0.02, 0.01, 0.015))
    pose = look_at((0.2, -0.1, 0.3), (0, 0, 0))
    (labelled,) = label(part, pose=pose).objects
    assert invert(labelled.T_camera_object) @ np.linalg.solve(pose, part.T_world_object) == (
        pytest.approx(np.eye(4))
    )


def test_a_wide_view_of_a_plate_before_a_wall_has_two_depths():
    wide = Intrinsics(1280, 720, 674.4, 649.5, 639.5, 359.5)  # 87° × 58°
    labels = label(place(box(0.1, 0.1, 1e-6), (0, 0, 0.1)), camera=wide)
    assert labels.instances.any() and not labels.instances[0].any()
    assert labels.depth == pytest.approx(np.where(labels.instances == 1, 0.3, 0.4), abs=2e-6)


def test_a_distractor_hides_a_part_and_has_depth_but_no_label():
    plate = box(0.04, 0.04, 0.001)
    cover = replace(place(plate, (0.02, 0, 0.0015)), obj_id=0)
    labels = label(place(plate, (0, 0, 0.0005)), cover)
    (part,) = labels.objects
    assert part.visibility == pytest.approx(0.5, abs=0.02)
    assert labels.instances.max() == 1 and not labels.instances[:, 320:].any()
    assert labels.depth[240, 330] == pytest.approx(0.398, abs=1e-6)


def test_a_dropped_part_whose_origin_is_far_outside_it_is_seen_where_its_pose_says():
    centred = box(0.06, 0.03, 0.01)
    offset = np.array([0.13, 0.05, -0.02])
    model = replace(centred, vertices=centred.vertices + offset)
    (T,) = drop([model], [7850], np.random.default_rng(0), crowded=False, work_radius=0.25)
    labels = label(place(model, T[:3, 3], T[:3, :3]), pose=look_at((0.2, 0.1, 0.25), (0, 0, 0)))
    rows, columns = np.nonzero(labels.instances)
    rays = np.column_stack([(columns - 319.5) / 600, (rows - 239.5) / 600, np.ones(len(rows))])
    points = rays * labels.depth[rows, columns, None]
    in_box = transform(invert(labels.objects[0].T_camera_object), points) - offset
    assert len(points) > 1000
    assert np.abs((np.abs(in_box) - (0.03, 0.015, 0.005)).max(axis=1)).max() < 2e-4
