"""Parts at the poses that a scene file gives. Nothing moves them."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from simgen.assets.model import Model
from simgen.geometry import invert, rigid, transform
from simgen.scene.contact import Surface
from simgen.scene.placed import PlacedPart
from simgen.scene_settings import PoseConfig

_TOLERANCE = 2e-4


def fixed_pose(pose: PoseConfig, model: Model) -> np.ndarray:
    """`T_world_object`, of the model frame whichever frame the pose is given for."""
    if pose.quaternion_xyzw:
        rotation = Rotation.from_quat(pose.quaternion_xyzw)
    else:
        rotation = Rotation.from_euler("xyz", pose.rotation_deg or (0, 0, 0), degrees=True)
    T_world_frame = rigid(rotation.as_matrix(), pose.position)
    return T_world_frame @ invert(model.T_model_file) if pose.frame == "file" else T_world_frame


def impossibilities(parts: Sequence[PlacedPart]) -> Iterator[str]:
    """A sentence for each part that is sunk in the table, or whose surface crosses another's."""
    hulls = [transform(part.T_world_object, part.model.hull) for part in parts]
    low, high = (np.array([end(hull, axis=0) for hull in hulls]) for end in (np.min, np.max))
    surface = cache(lambda i: Surface(_slightly_shrunk(parts[i])))
    names = [f"{part.model.name} (poses.{i})" for i, part in enumerate(parts)]
    for i, name in enumerate(names):
        if low[i, 2] < -_TOLERANCE:
            yield f"{name} reaches {-1000 * low[i, 2]:.1f} mm into the table. Raise its z by that"
        near = ((low[:i] < high[i]) & (high[:i] > low[i])).all(axis=1)
        for other in np.flatnonzero(near).tolist():
            if surface(other).contacts(surface(i).triangles, 0.0) is None:
                yield f"{name} runs into {names[other]}. Both stay where they were put"
                break


def _slightly_shrunk(part: PlacedPart) -> np.ndarray:
    """(F, 3, 3) world triangles, so that parts which are stacked exactly do not meet."""
    scale = 1 - _TOLERANCE / max(part.model.diameter, 10 * _TOLERANCE)
    return transform(part.T_world_object, scale * part.model.vertices)[part.model.faces]
