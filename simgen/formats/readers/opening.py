"""Tells which layout a folder holds, and opens it."""

from pathlib import Path

from simgen.errors import SimgenError
from simgen.formats.readers import bop, imd
from simgen.formats.readers.files import folders_in, names_in, read_json, reading
from simgen.formats.readers.stored import StoredDataset
from simgen.storage import expand_home


def open_dataset(path: str | Path, models: None = None) -> StoredDataset:
    """Open a dataset."""
    path = expand_home(str(path)).resolve()
    for folder in (path / "imd", path):
        if videos := imd.video_folders(folder):
            return imd.read(videos)
    level = [path / "bop" if (path / "bop").is_dir() else path]
    names = {}
    for top in (path, *path.parents[:4]):
        if (top / "manifest.json").exists():
            with reading(top / "manifest.json"):
                objects = read_json(top / "manifest.json")["objects"]
                names = {each["obj_id"]: each["name"] for each in objects}
            break
    for _ in range(4):
        if scenes := [folder for folder in level if bop.is_scene(names_in(folder))]:
            return bop.read(scenes, names)
        level = [child for folder in level for child in folders_in(folder)]
    raise SimgenError(f"{path} holds no dataset")
