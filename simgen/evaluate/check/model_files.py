"""Whether a dataset's meshes can be read, and are the ones that it describes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from simgen.assets.model import Model
from simgen.errors import SimgenError
from simgen.evaluate.check.findings import Scope
from simgen.formats.readers.files import inside, read_json, read_pixels, reading
from simgen.formats.readers.meshes import MeshFile

_NAMES_A_FILE = re.compile(rb"^(?:comment TextureFile|mtllib|map_Kd) ([^\r\n]+)", re.MULTILINE)
_HEADER_BYTES = 1000


class ReadableModels(Mapping[int, Model]):
    """The models that can be read. One that cannot is reported, once, and then left out."""

    def __init__(self, models: Mapping[int, Model], scope: Scope) -> None:
        self._models, self._scope = models, scope
        self._tried: dict[int, Model | None] = {}

    def __getitem__(self, obj_id: int) -> Model:
        if obj_id not in self._tried:
            self._tried[obj_id] = None
            with self._scope.guard():
                self._tried[obj_id] = self._models.get(obj_id)
        if (model := self._tried[obj_id]) is None:
            raise KeyError(obj_id)
        return model

    def __iter__(self) -> Iterator[int]:
        return (obj_id for obj_id in self._models if obj_id in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def lacking(self) -> list[int]:
        """Those that were asked for, and that the dataset does not claim to have."""
        return sorted(obj_id for obj_id in self._tried if obj_id not in self._models)


def check_own_models(
    folder: Path, models: Mapping[int, Model], used: Iterable[int], scope: Scope
) -> None:
    """`folder` has the `models.json` that describes these models."""
    with scope.guard(), reading(folder / "models.json"):
        diameters = {e["obj_id"]: float(e["diameter"]) for e in read_json(folder / "models.json")}
        if lacking := sorted(set(used) - diameters.keys()):
            raise ValueError(f"it lacks object {lacking[0]}")
        for obj_id, diameter in diameters.items():
            if obj_id in models and abs(models[obj_id].diameter - diameter) > 0.002 * diameter:
                scope.fault(
                    "file",
                    f"the mesh of {models[obj_id].name} is {1000 * models[obj_id].diameter:.2f} mm "
                    f"across, and {folder / 'models.json'} says {1000 * diameter:.2f} mm.",
                )


def check_textures(meshes: Iterable[object], scope: Scope) -> None:
    for mesh in meshes:
        if isinstance(mesh, MeshFile):
            with scope.guard():
                _follow(mesh.path, levels=2)


def _follow(path: Path, levels: int) -> None:
    """Reads the material and the picture that a mesh names at its start."""
    with reading(path), path.open("rb") as file:
        names = _NAMES_A_FILE.findall(file.read(_HEADER_BYTES))
        named = [inside(path.parent, name.decode()) for name in names]
    for other in named:
        if other.suffix == ".mtl" and levels:
            _follow(other, levels - 1)
        else:
            read_pixels(other)


def require(path: Path, same_as: Path | None = None) -> None:
    """A file or folder must be there; a link must lead to `same_as`, unless it became a copy."""
    with reading(path):
        path.stat()
        if same_as and path.is_symlink() and not path.samefile(same_as):
            raise SimgenError(f"{path} does not lead to {same_as}. Copy or render it again.")
