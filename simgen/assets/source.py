"""An object that has been found but not yet read."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simgen.assets import bop_models, ycb, ycb_download
from simgen.assets.load import load_model
from simgen.assets.model import Model

_OFF_CENTRE = 1e-4  # metres; BOP asks for models that are centred
_log = logging.getLogger("simgen")


@dataclass(frozen=True)
class ObjectSource:
    """A user's file has no family or metal."""

    name: str
    """Unique in a run, and safe as a file name."""
    file: Path
    family: str | None = None
    metal: str | None = None
    finish: str | None = None
    obj_id: int = 0
    """Its class in the labels."""
    ycb_id: int | None = None
    """Which YCB object its folder says it is. Loading refuses a mesh that is not that object."""
    unit: str | None = None
    """The user's, for files that state none."""
    known_unit: str | None = None
    """That of the dataset in whose folder it lies."""
    unit_override: str | None = None
    """The user's for this file, whatever it states."""
    bop_id: int | None = None
    """Its entry in the `models_info.json` beside it."""

    def load(self) -> Model:
        if self.ycb_id and self.file == ycb_download.cached_mesh(self.name):
            ycb_download.fetch(ycb.by_id(self.ycb_id))
        model = load_model(self.file, self.unit, known=self.known_unit, override=self.unit_override)
        model = replace(
            model, name=self.name, family=self.family, metal=self.metal, finish=self.finish
        )
        if self.ycb_id:
            return ycb.as_ycb(model, self.ycb_id, self.file)
        if self.bop_id and self.unit_override in (None, self.known_unit):
            if (shift := np.linalg.norm(model.T_model_file[:3, 3])) > _OFF_CENTRE:
                _log.warning(
                    f"Warning: {self.file} has its origin {1000 * shift:.1f} mm from its box's "
                    "centre, to which the new poses refer. To mix them with its own dataset's, "
                    "convert them with T_model_file from models.json."
                )
            stated = bop_models.stated_symmetries(self.file.parent, self.bop_id, model)
            return replace(model, stated_symmetries=stated)
        return model
