"""Reads YCB-Video's layout, which other datasets such as MP6D have adopted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from simgen.assets import ycb
from simgen.assets.bop_models import model_stem
from simgen.formats.readers.files import (
    DepthFile,
    LabelFile,
    LabelMask,
    finite,
    image_size,
    names_in,
    reading,
)
from simgen.formats.readers.given import Given, ModelFrames, ObjectClass, choose_models
from simgen.formats.readers.instances import Sighting, follow
from simgen.formats.readers.meshes import MeshFile, numbered_meshes
from simgen.formats.readers.stored import (
    StoredDataset,
    StoredFrame,
    StoredObject,
    StoredVideo,
    VideoFrames,
)
from simgen.geometry import Intrinsics, invert, rigid, transform
from simgen.storage import expand_home

_META = re.compile(r"(\d+)-meta\.mat")
_KEYS = ("cls_indexes", "poses", "intrinsic_matrix", "factor_depth", "rotation_translation_matrix")
# No depth camera sees as far as 30 m or as near as 30 mm, so a distance tells its own unit.
_METRES_BELOW = 30
# Nor does one count in centimetres or more, so a smaller `factor_depth` is to the millimetre.
_LEAST_COUNTS_A_METRE = 100
_SAME_BOX_PX = 1.0


def is_video(names: Sequence[str]) -> bool:
    """Whether a folder with these entries holds frames."""
    return any(map(_META.fullmatch, names))


@dataclass(frozen=True, eq=False)
class _Meta:
    obj_ids: list[int]
    poses: list[np.ndarray]
    lens: tuple[float, float, float, float]
    unit: float
    """Metres to one unit of the file's poses."""
    depth_step: float
    T_world_camera: np.ndarray | None


def _read_meta(path: Path) -> _Meta:
    from scipy.io.matlab import MatReadError, loadmat  # here, since other layouts do without

    with reading(path), path.open("rb") as file:
        try:
            meta = loadmat(file, variable_names=_KEYS)
        except (MatReadError, NotImplementedError) as error:
            raise ValueError(error) from None
        obj_ids = meta["cls_indexes"].ravel().astype(int).tolist()
        poses = finite(meta["poses"], 3, 4, len(obj_ids)).transpose(2, 0, 1)
        factor = float(finite(meta["factor_depth"]))
        unit = 0.001 if (np.abs(poses[:, 2, 3]) > _METRES_BELOW).any() else 1.0
        (fx, _, cx), (_, fy, cy), _ = finite(meta["intrinsic_matrix"], 3, 3).tolist()
        world = meta.get("rotation_translation_matrix")
        return _Meta(
            obj_ids,
            [rigid(pose[:, :3], pose[:, 3] * unit) for pose in poses],
            (fx, fy, cx, cy),
            unit,
            (1 if factor >= _LEAST_COUNTS_A_METRE else 0.001) / factor,
            None if world is None else invert(rigid(world[:3, :3], world[:3, 3] * unit)),
        )


def read(folders: Sequence[Path], top: Path, given: Given) -> StoredDataset:
    """`top` is the folder that was asked for, which holds `folders`."""
    first = folders[0] / next(filter(_META.fullmatch, names_in(folders[0])))
    meta, places = _read_meta(first), [folders[0], *folders[0].parents[:2]]
    classes = _classes(places, _boxes(first))
    notes = ["The poses are stored in millimetres."] if meta.unit != 1 else []
    homes = [folders[0], *(place / name for place in places for name in ("models", "models_cad"))]
    if isinstance(given, str | Path) and numbered_meshes(expand_home(str(given))):
        if not any(each.ycb_id for each in classes.values()):
            homes, given = [expand_home(str(given)).absolute()], None
    elif given is None and classes.get(1, ObjectClass(1, "")).ycb_id:
        given = next((home for home in homes if (home / classes[1].name).is_dir()), None)
    paths = next(filter(None, map(numbered_meshes, homes)), {})
    meshes = {n: MeshFile(path, meta.unit, model_stem(n)) for n, path in paths.items()}
    if meshes.keys().isdisjoint(meta.obj_ids):
        meshes = _renumbered(meshes, meta, list(_boxes(first).values()), notes)
    for obj_id in {*meshes, *meta.obj_ids} - classes.keys():
        classes[obj_id] = _plain_class(obj_id)
    meshes = {n: replace(mesh, name=classes[n].name) for n, mesh in meshes.items()}
    models, frames = choose_models(list(classes.values()), meshes, given)
    videos = []
    for folder in folders:
        name = "_".join(folder.relative_to(top).parts) or folder.name
        scene_id = int(folder.name) if folder.name.isdecimal() else None
        stored = _VideoFrames(folder, name, classes, frames)
        videos.append(StoredVideo(name, stored, folder, scene_id=scene_id))
    return StoredDataset(top, "ycb_video", tuple(videos), models, models, tuple(notes))


def _lines(path: Path) -> list[list[str]]:
    with reading(path):
        return [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def _boxes(meta: Path) -> dict[str, np.ndarray]:
    """By class name: the box round its projected model, if the frame has a file of them."""
    path = meta.with_name(meta.name.replace("meta.mat", "box.txt"))
    with reading(path):
        return {row[0]: finite(row[1:], 4) for row in (_lines(path) if path.exists() else ())}


def _classes(places: Sequence[Path], boxes: Mapping[str, np.ndarray]) -> dict[int, ObjectClass]:
    lists = [place / name for place in places for name in ("classes.txt", "image_sets/classes.txt")]
    if path := next(filter(Path.exists, lists), None):
        names = [" ".join(row) for row in _lines(path)]
    else:
        names = [each.name for each in ycb.objects()] if any(map(ycb.by_name, boxes)) else []
    classes = {}
    for obj_id, name in enumerate(names, 1):
        if known := ycb.by_name(name):
            classes[obj_id] = ObjectClass(obj_id, known.name, known.ycb_id, known.T_ycbvideo_model)
        else:
            classes[obj_id] = replace(_plain_class(obj_id), name=name)
    return classes


def _plain_class(obj_id: int) -> ObjectClass:
    return ObjectClass(obj_id, model_stem(obj_id), T_stored_file=rigid())


def _renumbered(
    meshes: Mapping[int, MeshFile], meta: _Meta, boxes: Sequence[np.ndarray], notes: list[str]
) -> dict[int, MeshFile]:
    """Gives a mesh to the class at whose pose it fills the box that the files state."""
    renumbered, camera = dict(meshes), Intrinsics(0, 0, *meta.lens)
    for number, mesh in meshes.items() if len(boxes) == len(meta.obj_ids) else ():
        vertices, fits = mesh().vertices, []
        for obj_id, pose, box in zip(meta.obj_ids, meta.poses, boxes, strict=True):
            pixels = camera.project(transform(pose, vertices))
            if (
                np.abs(np.hstack([pixels.min(axis=0), pixels.max(axis=0)]) - box).max()
                < _SAME_BOX_PX
            ):
                fits.append(obj_id)
        if len(fits) == 1:
            renumbered[fits[0]] = renumbered.pop(number)
            notes.append(
                f"{mesh.path.name} is taken as the model of class {fits[0]}, whose stated box it "
                f"fills to within {_SAME_BOX_PX:g} pixel."
            )
    return renumbered


class _VideoFrames(VideoFrames):
    def __init__(
        self, folder: Path, name: str, classes: Mapping[int, ObjectClass], frames: ModelFrames
    ) -> None:
        self._folder, self._name, self._classes, self._frames = folder, name, classes, frames

    @cached_property
    def _stems(self) -> list[str]:
        return sorted((m[1] for m in map(_META.fullmatch, names_in(self._folder)) if m), key=int)

    @cached_property
    def numbers(self) -> Sequence[int]:
        return list(map(int, self._stems))

    def _file(self, index: int, ending: str) -> Path:
        return self._folder / f"{self._stems[index]}-{ending}"

    @cached_property
    def _first(self) -> list[Sighting]:
        return list(map(Sighting, _read_meta(self._file(0, "meta.mat")).obj_ids))

    def read(self, index: int) -> StoredFrame:
        meta, labels = _read_meta(self._file(index, "meta.mat")), self._file(index, "label.png")
        image, objects = LabelFile(labels), []
        # A video lists all its objects in every frame. One that is new goes by its class.
        _, instances = follow([self._first, list(map(Sighting, meta.obj_ids))])
        for place, (obj_id, pose) in enumerate(zip(meta.obj_ids, meta.poses, strict=True)):
            kind = self._classes.get(obj_id) or _plain_class(obj_id)
            T_stored_object, copies = self._frames.T_stored_model(kind), meta.obj_ids.count(obj_id)
            instance = instances[place]
            if instance >= len(self._first):
                instance = len(self._first) + obj_id + 256 * meta.obj_ids[:place].count(obj_id)
            objects.append(
                StoredObject(
                    obj_id,
                    kind.name,
                    instance,
                    pose @ T_stored_object,
                    mask=LabelMask(image, obj_id) if copies == 1 else None,
                    class_mask=LabelMask(image, obj_id),
                    T_object_stored=invert(T_stored_object),
                )
            )
        colours = [self._file(index, f"color.{suffix}") for suffix in ("png", "jpg")]
        colour = next(filter(Path.exists, colours), colours[0])
        depth = DepthFile(self._file(index, "depth.png"), meta.depth_step)
        sized = next(filter(Path.exists, (colour, depth.path, labels)), None)
        intrinsics = Intrinsics(*image_size(sized), *meta.lens) if sized else None
        number = self.numbers[index]
        return StoredFrame(
            self._name, number, intrinsics, tuple(objects), meta.T_world_camera, colour, depth
        )
