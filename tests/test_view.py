import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import stored_runs
from PIL import Image
from typer.testing import CliRunner

import simgen
from simgen.cli import app
from simgen.geometry import transform

NAMES = ("</script><img src=x onerror=alert(1)>", "{{ 7 * 7 }} $\\frac$ & é")


@pytest.fixture(scope="module")
def made():
    return stored_runs.videos(stored_runs.parts(NAMES), ideal=True)


@pytest.fixture(scope="module")
def run(made, tmp_path_factory):
    for _, frames in made:  # the bracket reads 4 mm too near
        for frame in frames:
            frame.depth[frame.labels.instances == 1] -= 0.004
    return stored_runs.write(tmp_path_factory.mktemp("run"), made, ["imd", "bop"])


@pytest.fixture(scope="module")
def index(run):
    return simgen.view(run)


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])


def test_keys_step_through_frames_and_videos_and_names_stay_text(index, open_page):
    page, places = open_page(index), []
    for key in ("ArrowLeft", "ArrowRight", "n", "ArrowLeft", "ArrowRight", "n", "p"):
        page.keyboard.press(key)
        places.append((int(page.input_value("#video")), int(page.input_value("#frame"))))
    assert places == [(0, 0), (0, 1), (1, 0), (0, 2), (1, 0), (1, 0), (0, 0)]
    assert page.locator("#objects td:first-child").all_text_contents()[:2] == list(NAMES)
    assert page.locator("section td", has_text=NAMES[0]).count() == 2
    assert page.locator("img[src=x]").count() == 0


def test_the_layers_and_overlays_show_the_frames_labels(index, made, open_page):
    video, (frame, *_) = made[0]
    page = open_page(index)
    page.keyboard.press("a")

    def colour_on_bracket():
        page.evaluate("Promise.all([picture.decode(), masks.decode()])")
        shot = Image.open(io.BytesIO(page.locator("#stage").screenshot())).convert("RGB")
        scale = min(shot.width / 160, shot.height / 120)
        rows, columns = np.nonzero(frame.labels.instances == 1)
        x = (columns + 0.5 - 80) * scale + shot.width / 2
        y = (rows + 0.5 - 60) * scale + shot.height / 2
        return np.median(np.array(shot)[y.astype(int), x.astype(int)], axis=0)

    tinted = colour_on_bracket()
    page.keyboard.press("m")
    plain = np.median(frame.colour[frame.labels.instances == 1], axis=0)
    assert np.abs(colour_on_bracket() - plain).max() < 12 < np.abs(tinted - plain).max()
    page.get_by_role("button", name="Difference").click()
    red, _, blue = colour_on_bracket()
    assert red > 2 * blue and page.inner_text("#low") == "-5 mm"

    assert page.locator("#lines path").count() == 0
    page.keyboard.press("a")
    page.keyboard.press("c")
    assert (page.locator(".axis").count(), page.locator(".cuboid").count()) == (9, 3)
    drawn = re.findall(r"M([-\d.]+),([-\d.]+)", page.locator(".axis").first.get_attribute("d"))
    origin = transform(frame.labels.objects[0].T_camera_object, np.zeros(3))
    assert np.allclose(np.array(drawn[0], float) - 0.5, video.intrinsics.project(origin), atol=0.06)


def test_the_statistics_are_the_datasets(index, made):
    row = re.search(r"<td>near</td>(.*?)</tr>", index.read_text())[1]
    assert re.findall(r">([^<]+)<", row)[:3] == ["1", "3", "100.0"]
    assert "Every frame is shown" in index.read_text()


def test_without_stored_clean_depth_the_models_stand_in(run, tmp_path):
    frame = data_of(simgen.view(run / "bop/near", tmp_path / "page"))["videos"][0]["frames"][0]
    assert frame["cast"] and frame["difference_mm"] == [-5, 5]


def test_a_large_dataset_is_sampled_and_says_so(made, tmp_path):
    video, frames = made[1]
    many = [replace(frames[0], index=index) for index in range(12)]
    videos = [
        (replace(video, number=n, scene=f"{n:06d}_random", frame_count=12), many) for n in range(3)
    ]
    run = stored_runs.write(tmp_path, videos, ["imd"])
    index = simgen.view(run, frames=10)
    numbers = [[frame["number"] for frame in each["frames"]] for each in data_of(index)["videos"]]
    assert numbers == [[0, 3, 6, 8, 11]] * 2
    assert "10 of the 36 frames, from 2 of the 3 videos" in index.read_text()
    done = CliRunner().invoke(app, ["view", str(run), "--video", "000001", "--frames", "1"])
    assert done.stdout == f"Look at: {index}\n"
    assert [each["name"][:6] for each in data_of(index)["videos"]] == ["000001"]
    assert len(list((index.parent / "pictures").iterdir())) == 5


def test_the_page_disturbs_nothing(run, index, tmp_path):
    assert index == run / "view/index.html" and simgen.check(run).ok
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(simgen.SimgenError, match="in use for something else"):
        simgen.view(run, tmp_path)
    with pytest.raises(simgen.SimgenError, match="no video's name holds 'x'"):
        simgen.view(run, videos=["x"])
    assert (tmp_path / "index.html").read_text() == "mine" and index.exists()


def test_a_damaged_image_is_a_warning_on_the_page(run, tmp_path, open_page):
    copy = shutil.copytree(run / "bop/near", tmp_path / "copy")
    (copy / "test/000000/rgb/000000.png").write_bytes(b"")
    page = open_page(simgen.view(copy, tmp_path / "page"))
    assert "rgb/000000.png cannot be read" in page.inner_text(".warnings")
    assert page.get_by_role("button", name="Colour").is_disabled()
