import numpy as np
import pytest

from simgen.errors import SimgenError
from simgen.render import device
from simgen.render.device_trial import render_trial


@pytest.fixture(scope="module")
def trial():
    return render_trial("fast", gpu=False)


@pytest.fixture
def choose(monkeypatch):
    """Chooses for Cycles, on a machine that has a GPU's driver, with these trials."""

    def choose(requested, cpu, gpu):
        monkeypatch.setitem(device._DRIVER_FILES, "blenderproc", ("null",))
        monkeypatch.setattr(device, "_trial", lambda _, kind: {"cpu": cpu, "gpu": gpu}[kind])
        return device.choose_device.__wrapped__(requested, "blenderproc")

    return choose


def test_a_gpu_that_agrees_is_used(choose, trial):
    assert choose("auto", trial, trial).gpu
    assert not choose("cpu", trial, trial).gpu


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("colour", lambda image: image * 0.95),
        ("colour", lambda image: image * np.nan),
        ("depth", lambda image: image + 0.0001),
        ("instances", lambda image: np.roll(image, 1, axis=1)),
        ("own light", np.zeros_like),
    ],
)
def test_a_gpu_that_disagrees_is_not_used(choose, trial, name, fault):
    faulty = {**trial, name: fault(trial[name])}
    chosen = choose("auto", trial, faulty)
    assert not chosen.gpu
    assert name in chosen.reason
    with pytest.raises(SimgenError, match=f"{name}.*--device cpu"):
        choose("gpu", trial, faulty)


def test_a_trial_that_crashes_leaves_the_cpu(monkeypatch):
    monkeypatch.setitem(device._DRIVER_FILES, "blenderproc", ("null",))
    monkeypatch.setattr(device, "python_command", lambda *_: ["sh", "-c", "echo no >&2; exit 3"])
    chosen = device.choose_device.__wrapped__("auto", "blenderproc")
    assert str(chosen) == "CPU (the trial render failed with status 3: no)"


def test_asking_for_a_gpu_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setitem(device._DRIVER_FILES, "fast", ())
    with pytest.raises(SimgenError, match="no GPU"):
        device.choose_device.__wrapped__("gpu", "fast")
