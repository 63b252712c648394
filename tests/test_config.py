import pytest

from simgen.config import Config, load_config, presets
from simgen.errors import SimgenError

TEXT = "# Größe\nseed: 10\nframes: 7\ndistance: 3e-1\ntable:\n  albedo: 0.3\n"


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my scene.yaml"
    path.write_bytes(text.encode(encoding))
    return path


def test_the_demo_shows_every_key_at_its_default():
    assert load_config("demo", {"frames": None}) == Config()
    text = presets()["demo"].read_text(encoding="utf-8")
    assert [key for key in Config.model_fields if f"\n{key}:" not in text] == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8-sig"),
        (TEXT, "utf-16"),
        (TEXT.replace("\n", "\r\n\r\n"), "utf-8"),
        (TEXT.replace("10", "010").replace("7", "'7'"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text, encoding):
    config = load_config(saved(tmp_path, text, encoding))
    assert (config.seed, config.frames, config.distance, config.table.albedo) == (10, 7, 0.3, 0.3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame: 3", "unknown key 'frame'. Did you mean 'frames'"),
        ("table: {albdo: 0.3}", "Did you mean 'table.albedo'"),
        ("layouts: [{layout: single, scens: 2}]", "Did you mean 'layouts.0.scenes'"),
        ("layouts: cluter", "Did you mean 'clutter'"),
        ("layouts: [{layout: single, parts: 2}]", "single has one part"),
        ("metal: aluminum", "Did you mean 'aluminium'"),
        ("cameras: [{camera: xtion, mont: 1}]", "Did you mean 'cameras.0.mount'"),
        ("cameras: [{camera: xtion, mount: [50, 0, 0]}]", "cameras.0.mount.0: .* 1, not 50"),
        ("cameras: [{camera: xtion, name: a/b}]", "cameras.0.name: "),
        ("robot: ur5", "unknown robot 'ur5'"),
        ("frames: 0", "frames: .* greater than or equal to 1, not 0"),
        ("frames: true", "frames: expected a number"),
        ("distance: 0,3", "distance: .* not '0,3'"),
        ("distance: .nan", "distance: .*finite"),
        ("formats: []", "formats: give at least one"),
        ("table: {width: 0.3}", "work_radius of 0.25 m does not fit"),
        ("seed: 1\nseed: 2", "duplicate key"),
        ("seed: [1", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("", "should hold lines of `key: value`"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(tmp_path, text, message):
    with pytest.raises(SimgenError, match=f"my scene.yaml.*{message}"):
        load_config(saved(tmp_path, text))


def test_an_unknown_preset_or_a_missing_file():
    with pytest.raises(SimgenError, match="Did you mean 'imd'"):
        load_config("imdd")
    with pytest.raises(SimgenError, match=r"cannot read nothing\.yaml"):
        load_config("nothing.yaml")


def test_options_replace_keys_and_leave_the_rest_of_a_section(tmp_path):
    config = load_config(saved(tmp_path, TEXT), {"seed": 0, "table.length": 3, "formats": "bop"})
    assert (config.seed, config.frames, config.formats) == (0, 7, ("bop",))
    assert (config.table.length, config.table.albedo) == (3, 0.3)


def test_a_layout_chosen_by_name_keeps_the_preset_s_counts():
    (singles,) = load_config("imd", {"layouts": ["single"]}).layouts
    assert singles.scenes == 45


def test_paths_in_a_scene_file_start_at_the_file(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "parts").mkdir()
    config = load_config(saved(tmp_path, "objects: [mine, parts, a.step]\ncameras: cam.yaml"))
    assert config.objects == (str(tmp_path / "mine"), "parts", str(tmp_path / "a.step"))
    assert [entry.camera for entry in config.cameras] == [str(tmp_path / "cam.yaml")]


def test_a_camera_chosen_by_name_keeps_its_mount(tmp_path):
    path = saved(tmp_path, "cameras: [d405, {camera: xtion, name: high, mount: [0, -0.1, 0]}]")
    for chosen in ("xtion", "high"):
        first, second = load_config(path, {"cameras": [chosen, "astra"]}).cameras
        assert (first.camera, first.name, first.mount) == ("xtion", "high", (0, -0.1, 0))
        assert (second.camera, second.mount) == ("astra", (0, 0, 0))


@pytest.mark.parametrize(
    ("other", "message"),
    [({"formats": "bop"}, "only in the format imd"), ({"sensor": "ideal"}, "no raw")],
)
def test_raw_images_that_would_be_lost_are_refused(other, message):
    with pytest.raises(SimgenError, match=message):
        load_config("demo", {"raw": True, **other})


def test_a_section_and_a_camera_file_given_as_options_keep_what_the_file_says(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path, TEXT + "cameras: [d405, {camera: my.yaml, mount: [0.1, 0, 0]}]")
    config = load_config(path, {"table": {"length": 3}, "cameras": ["my.yaml"]})
    assert (config.table.length, config.table.albedo) == (3, 0.3)
    assert [camera.mount for camera in config.cameras] == [(0.1, 0, 0)]
