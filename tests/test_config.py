import pytest

from simgen.config import Config, load_config, presets
from simgen.errors import SimgenError

TEXT = "# Größe\nseed: 10\nframes: 7\ndistance: 3e-1\ntable:\n  albedo: 0.3\n"
ALIAS_BOMB = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
MERGE_BOMB = "a0: &a0 {k: 1}\n" + "".join(
    f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60)
)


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
    assert (config.seed, config.frames, config.distance, *config.table.albedo) == (
        10,
        7,
        0.3,
        0.3,
        0.3,
    )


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
        ("table:\n\talbedo: 0.3", "line 2: there is a tab"),
        ("seed: 1\nframes:\xa02\nraw: true", "no-break spaces"),
        ("exclude: [*nut]", "quotes round a pattern"),
        ("seed: 1\0", "not plain text"),
        ("seed: &a [*a]", "Use fewer aliases"),
        pytest.param(ALIAS_BOMB, "Use fewer aliases", id="aliases of aliases"),
        pytest.param(MERGE_BOMB, "Use fewer aliases", id="merges of merges"),
        pytest.param("seed: " + "[" * 1200, "nested too deeply", id="deep"),
        pytest.param("#" * 500_001, "limit of 500 kB", id="large"),
        ("table: {albedo: [0.5, 0.1]}", r"table.albedo: .* as in \[0.1, 0.5\]"),
        ("table: {albedo: [0.1, 0.2, 0.3]}", r"a number or \[low, high\]"),
        ("table: {albedo: [0.1, .inf]}", r"a number or \[low, high\]"),
        ("room: {illuminance_lux: [0, 5]}", "between 0.01 and 200000"),
        ("layouts: {layout: random, parts: 2.5}", "whole numbers"),
        ("layouts: {layout: random, parts: 2001}", "between 1 and 2000"),
        ("layouts: {layout: random, parts: [3, 8], mean_parts: 9}", "mean_parts must lie"),
        ("layouts: fixed", "takes poses"),
        ("materials: {a: {metl: brass}}", "Did you mean 'materials.a.metal'"),
        ("materials: {a: {finish: [ground, polishd]}}", "Did you mean 'polished'"),
        ("materials: [brass]", "materials should hold lines"),
        ("frames: 100001", "less than or equal to 100000"),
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
    assert (config.table.length, config.table.albedo) == (3, (0.3, 0.3))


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
    assert (config.table.length, config.table.albedo) == (3, (0.3, 0.3))
    assert [camera.mount for camera in config.cameras] == [(0.1, 0, 0)]


def test_an_option_reaches_into_lists_and_materials_and_its_paths_start_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"layouts.parts": [2, 3], "materials.a*.metal": "brass", "room.hdr": "skies"}
    config = load_config("train", options | {"objects": "mine/"})
    assert [entry.parts for entry in config.layouts] == [(2, 3), (2, 3)]
    assert config.materials["a*"].metal == ("brass",)
    assert (*config.objects, *config.room.hdr) == (str(tmp_path / "mine"), str(tmp_path / "skies"))
    with pytest.raises(SimgenError, match=r"cannot set seed\.low"):
        load_config("demo", {"seed.low": 1})


@pytest.mark.parametrize("preset", presets())
def test_a_config_survives_being_written_as_json(preset):
    config = load_config(preset)
    assert Config.model_validate_json(config.model_dump_json()) == config
