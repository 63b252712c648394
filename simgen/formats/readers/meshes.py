"""A dataset's own model files, each in the frame that its poses refer to."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from simgen.assets import ycb
from simgen.assets.bop_models import MODELS_INFO, model_stem, read_symmetries, ycb_id
from simgen.assets.model import Model, Symmetries
from simgen.formats.readers.files import finite, names_in, read_json, reading
from simgen.geometry import rigid, transform

_NUMBERED = re.compile(r"obj_(\d+)\.(ply|obj)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class MeshFile:
    path: Path
    unit: float
    """Metres to one of the file's units."""
    name: str
    symmetries: Symmetries | None = None
    ycb_id: int | None = None
    T_model_file: np.ndarray = field(default_factory=rigid)

    def __call__(self) -> Model:
        import trimesh  # here, so that opening a dataset stays quick

        with reading(self.path), self.path.open("rb") as file:
            kind = self.path.suffix[1:].lower()
            mesh = trimesh.load_mesh(file, kind, process=False, skip_materials=True)
            if not len(mesh.faces) or mesh.faces.max() >= len(mesh.vertices):
                raise ValueError("it has no whole triangles")
            return Model(
                name=self.name,
                vertices=transform(self.T_model_file, finite(mesh.vertices, -1, 3) * self.unit),
                faces=np.asarray(mesh.faces, np.int32),
                normals=trimesh.unitize(mesh.vertex_normals @ self.T_model_file[:3, :3].T),
                T_model_file=self.T_model_file,
                file_unit=self.unit,
                ycb_id=self.ycb_id,
                stated_symmetries=self.symmetries,
            )


@dataclass(frozen=True, eq=False)
class EvenMesh:
    """The model that a loader gives, meshed as BOP's writer does it for `models_eval`."""

    load: Callable[[], Model]

    def __call__(self) -> Model:
        from simgen.formats.bop_eval_model import even_model  # so that opening stays quick

        return even_model(self.load())


class Models(Mapping[int, Model]):
    """Models by `obj_id`, each read once, when first asked for."""

    def __init__(self, loaders: Mapping[int, Callable[[], Model]]) -> None:
        self.loaders = dict(sorted(loaders.items()))
        self._read: dict[int, Model] = {}

    def __getitem__(self, obj_id: int) -> Model:
        if obj_id not in self._read:
            self._read.setdefault(obj_id, self.loaders[obj_id]())
        return self._read[obj_id]

    def __contains__(self, obj_id: object) -> bool:
        return obj_id in self.loaders

    def __iter__(self) -> Iterator[int]:
        return iter(self.loaders)

    def __len__(self) -> int:
        return len(self.loaders)


def numbered_meshes(folder: Path) -> dict[int, Path]:
    """The files named like `obj_000005.ply`. PLY comes before OBJ."""
    matches = filter(None, map(_NUMBERED.fullmatch, names_in(folder)))
    return {int(match[1]): folder / match[0] for match in matches}


def bop_models(folder: Path) -> dict[int, MeshFile]:
    """The meshes of a BOP `models` folder, with the symmetries in its `models_info.json`."""
    paths, listing = numbered_meshes(folder), folder / MODELS_INFO
    info = read_json(listing) if listing.exists() else {}
    described = described_models(folder) or described_models(folder.parent / "models")
    meshes = {}
    with reading(listing):
        entries = {int(obj_id): entry for obj_id, entry in info.items()}
        for obj_id in paths.keys() | entries.keys():
            stem, entry = model_stem(obj_id), entries.get(obj_id)
            known = ycb.by_id(obj_id) if entry and ycb_id(obj_id, entry) else None
            named = described.get(obj_id) or known
            meshes[obj_id] = MeshFile(
                paths.get(obj_id, folder / f"{stem}.ply"),
                0.001,
                named.name if named else stem,
                None if entry is None else read_symmetries(entry, 0.001),
                named.ycb_id if named else None,
            )
    return meshes


def described_models(folder: Path) -> dict[int, MeshFile]:
    """The meshes, in metres, that simgen lists in a folder's `models.json`."""
    listing = folder / "models.json"
    with reading(listing):
        return {
            entry["obj_id"]: described_mesh(
                entry, folder / f"{model_stem(entry['obj_id'])}.obj", rigid()
            )
            for entry in (read_json(listing) if listing.exists() else ())
        }


def described_mesh(entry: Mapping[str, Any], path: Path, T_model_file: np.ndarray) -> MeshFile:
    symmetries = read_symmetries(entry, 1.0)
    return MeshFile(path, 1.0, entry["name"], symmetries, entry.get("ycb_id"), T_model_file)
