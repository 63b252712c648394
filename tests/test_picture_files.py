"""Users' pictures and panoramas, as people save them."""

import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from simgen.assets.model import Texture
from simgen.errors import SimgenError
from simgen.render import probe
from simgen.render.probe import irradiance, room_probe
from simgen.render.rays import mi
from simgen.scene.picture import fit_textures, load_picture
from simgen.scene.room import Room, make_room
from simgen.scene.table import Table
from simgen.seeds import stream

GREY = np.array([[0, 60, 120], [180, 220, 255]], np.uint8)
RGB = np.dstack([GREY, GREY[::-1], 255 - GREY])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_every_kind_of_png_gives_the_same_picture(tmp_path, bits, channels):
    stored = GREY if channels == 1 else np.dstack([RGB[..., ::-1], GREY | 255])[..., :channels]
    path = tmp_path / "Tisch größe.PNG"
    path.write_bytes(cv2.imencode(".png", stored if bits == 8 else stored * np.uint16(257))[1])
    picture = load_picture(path, 0.3)
    assert np.array_equal(picture.image, np.dstack([GREY] * 3) if channels == 1 else RGB)
    assert picture.height == pytest.approx(0.2)


def test_what_is_transparent_is_white(tmp_path):
    Image.fromarray(np.dstack([GREY * 0, GREY])).save(tmp_path / "a.png")
    assert np.array_equal(load_picture(tmp_path / "a.png", 1).image[..., 0], 255 - GREY)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    blocks = GREY.repeat(16, axis=0).repeat(16, axis=1)
    Image.fromarray(blocks).save(tmp_path / "a.jpg", exif=exif)
    image = load_picture(tmp_path / "a.jpg", 1).image
    assert image[8::16, 8::16, 1] == pytest.approx(np.rot90(GREY, -1).astype(int), abs=2)


def test_a_picture_that_cannot_be_used_is_named(tmp_path):
    whole = cv2.imencode(".png", stream(0, "noise").integers(256, size=(64, 64), dtype=np.uint8))[1]
    (tmp_path / "cut.png").write_bytes(whole[:2000])
    (tmp_path / "page.png").write_text("<html>")
    for name in ("cut.png", "page.png", "absent.png"):
        with pytest.raises(SimgenError, match=name):
            load_picture(tmp_path / name, 1)
    with pytest.raises(SimgenError, match="width above 0"):
        load_picture(tmp_path / "cut.png", 0)


def test_large_textures_shrink_in_linear_light_but_vertex_colours_never_do():
    stripes = np.zeros((2100, 2100, 3), np.uint8)
    stripes[::2] = 255
    scan, atlas = (Texture(stripes, np.zeros((n, 3, 2), np.float32)) for n in (16_000, 500_000))
    smaller, same = fit_textures([scan, atlas])
    assert smaller.shape == (1050, 1050, 3)
    assert (smaller == 188).all()  # half of white's light, in sRGB
    assert same is stripes
    assert sum(image.size // 3 for image in fit_textures([scan] * 16)) <= 4096**2


def save_panorama(path, image):
    mi.Bitmap(np.ascontiguousarray(image, np.float32)).write(str(path))
    return Room((), 500, hdr=path)


@pytest.mark.parametrize(("name", "height"), [("a.hdr", 16), ("b.EXR", 1100)])
def test_a_panorama_keeps_its_layout_and_gives_the_asked_light(tmp_path, name, height):
    image = np.ones((height, 2 * height, 3)) * (1, 2, 4)
    image[: height // 2, : height // 2] *= 9
    room = save_panorama(tmp_path / name, image)
    light = room_probe(Room((), 300, hdr=room.hdr, light_tint=(1.2, 1.0, 0.7)))
    assert light.shape[1] == 2 * len(light) <= 2048
    rows = len(light)
    assert light[rows // 4, rows // 4] / light[rows // 4, rows] == pytest.approx([9] * 3, rel=0.02)
    assert irradiance(light) / irradiance(light)[1] == pytest.approx((1.2, 1.0, 0.7))
    assert irradiance(light) @ (0.2126, 0.7152, 0.0722) == pytest.approx(300)


def test_an_overflowed_sun_stays_bright_and_bad_texels_go_dark(tmp_path):
    image = np.ones((384, 768, 4))
    image[10, 10:14, :3] = np.reshape([6e4, np.inf, np.nan, -5], (4, 1))
    light = room_probe(save_panorama(tmp_path / "a.exr", image))
    assert light[10, 10:14, 0] / light[99, 99, 0] == pytest.approx([6e4, 6e4, 0, 0])


def test_a_panorama_that_cannot_be_used_is_named_with_the_cause(tmp_path):
    noise = stream(0, "noise").random((32, 64, 3))
    for name in ("cut.hdr", "cut.exr"):
        path = save_panorama(tmp_path / name, noise).hdr
        path.write_bytes(path.read_bytes()[:2000])
    save_panorama(tmp_path / "square.hdr", np.ones((32, 32, 3)))
    save_panorama(tmp_path / "night.hdr", np.zeros((32, 64, 3)))
    (tmp_path / "page.hdr").write_text("<html>")
    (tmp_path / "photo.jpg").touch()
    causes = {
        "cut.hdr": "cut short",
        "cut.exr": "cut short",
        "page.hdr": "cannot be read",
        "square.hdr": "twice as wide",
        "night.hdr": "black",
        "photo.jpg": "Use an .hdr",
        "absent.hdr": "no such",
    }
    for name, cause in causes.items():
        with pytest.raises(SimgenError, match=f"{name}: .*{cause}"):
            room_probe(Room((), 500, hdr=tmp_path / name))


def test_a_real_panorama_reads_as_opencv_reads_it(shared_data):
    path = shared_data / "hdri" / "lebombo_1k.hdr"
    theirs = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1]
    ours = room_probe(Room((), 500, hdr=path))
    assert np.allclose(ours, theirs * 500 / irradiance(theirs), rtol=1e-3, atol=1e-3)


def test_a_room_is_rendered_once_for_all_callers_and_tables(monkeypatch):
    calls = []

    class Blender:
        def __enter__(self):
            return self

        def __exit__(self, *exception):
            pass

        def call(self, *arguments):
            calls.append(arguments)
            time.sleep(0.2)  # lets the other callers find the probe missing too
            return np.ones((4, 8, 3), np.float32)

    monkeypatch.setattr(probe, "BlenderProcess", Blender)
    rooms = [make_room(stream(91, "once"), Table(2, 1, a, 0), 500, False) for a in (0.1, 0.3, 0.5)]
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(room_probe, rooms))) == 3
    assert len(calls) == 1
