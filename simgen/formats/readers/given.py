"""Matches the models that a user gives to a dataset's classes, and relates their frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simgen.assets import ycb
from simgen.assets.bop_models import MODELS_INFO
from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.formats.readers.meshes import (
    MeshFile,
    Models,
    bop_models,
    described_models,
    numbered_meshes,
)
from simgen.geometry import invert, rigid
from simgen.storage import expand_home

Given = str | Path | Mapping[int, Model] | None
"""A folder or file of meshes, anything else that `--objects` takes, or models by `obj_id`."""

Loaders = Mapping[int, Callable[[], Model]]
# Metres. Resampled and rescanned meshes of one object differ by less.
_SAME_BOX = 0.002
# Boxes whose sizes agree this well are of one mesh, which must then be in the same place too.
_SAME_MESH = 2e-5


@dataclass(frozen=True, eq=False)
class ObjectClass:
    """A kind of object, and the frame that the files' poses of it refer to: the stored frame."""

    obj_id: int
    name: str
    ycb_id: int | None = None
    T_stored_model: np.ndarray | None = None
    """Where the model's frame is known without its mesh."""
    T_stored_file: np.ndarray | None = None
    """Otherwise: from the mesh file's own frame, in metres."""


@dataclass(frozen=True, eq=False)
class ModelFrames:
    models: Models

    def T_stored_model(self, kind: ObjectClass) -> np.ndarray:
        if kind.T_stored_model is not None:
            return kind.T_stored_model
        if kind.T_stored_file is None or kind.obj_id not in self.models:
            return rigid()
        return kind.T_stored_file @ invert(self.models[kind.obj_id].T_model_file)


def classes_of(meshes: Mapping[int, MeshFile]) -> list[ObjectClass]:
    return [ObjectClass(obj_id, mesh.name, mesh.ycb_id) for obj_id, mesh in meshes.items()]


def choose_models(
    classes: Sequence[ObjectClass], own: Loaders, given: Given
) -> tuple[Models, ModelFrames]:
    """The dataset's `own` models, with the given ones in their place."""
    loaders = dict(own)
    ycb_ids = {each.obj_id: each.ycb_id for each in classes}
    for obj_id, load in _given_loaders(classes, given).items():
        loaders[obj_id] = _InFrame(load, own.get(obj_id), ycb_ids.get(obj_id))
    models = Models(loaders)
    return models, ModelFrames(models)


def _given_loaders(classes: Sequence[ObjectClass], given: Given) -> Loaders:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {obj_id: _Ready(model) for obj_id, model in given.items()}
    folder = expand_home(str(given)).absolute()
    for place in (folder, folder / "models"):
        if (place / MODELS_INFO).exists():
            return bop_models(place)
        if numbered_meshes(place):
            return described_models(place) or bop_models(place)
    from simgen.assets.catalogue import find_objects  # here, since it loads the CAD libraries

    sources = find_objects([str(given)])
    if not classes and all(source.ycb_id for source in sources):  # BOP's ycbv, without models
        return {source.ycb_id: source.load for source in sources if source.ycb_id}
    by_name = {source.name.lower(): source for source in sources}
    loaders = {c.obj_id: by_name[c.name.lower()].load for c in classes if c.name.lower() in by_name}
    if not loaders:
        wanted = ", ".join(each.name for each in classes[:3]) or "obj_000001.ply"
        raise SimgenError(
            f"no model in {given} is named like an object of the dataset, such as {wanted}. "
            "Give the dataset's own models."
        )
    return loaders


@dataclass(frozen=True, eq=False)
class _Ready:
    model: Model

    def __call__(self) -> Model:
        return self.model


@dataclass(frozen=True, eq=False)
class _InFrame:
    """Loads a given model, and refuses it if the poses are known to refer to another."""

    load: Callable[[], Model]
    own: Callable[[], Model] | None
    ycb_id: int | None

    def __call__(self) -> Model:
        model = self.load()
        if self.ycb_id:
            expected = np.outer((-0.5, 0.5), ycb.by_id(self.ycb_id).size)
        elif isinstance(self.own, MeshFile) and self.own.path.exists():
            expected = _bounds(self.own())
        else:
            return model
        low, high = _bounds(model) - expected
        misfit, same_mesh = np.abs([low, high]).max(), np.abs(high - low).max() < _SAME_MESH
        if misfit > (5 * _SAME_MESH if same_mesh else _SAME_BOX):
            raise SimgenError(
                f"the given model {model.name} is not the one that the poses refer to: its box "
                f"is {1000 * misfit:.1f} mm off. Give the dataset's own models, in their own unit."
            )
        return model


def _bounds(model: Model) -> np.ndarray:
    return np.array([model.vertices.min(axis=0), model.vertices.max(axis=0)])
