"""Small hand-made scenes whose right answers are known."""

import numpy as np
import trimesh

from simgen.assets.load import model_from_mesh
from simgen.geometry import rigid
from simgen.motion import gofa
from simgen.scene.placed import PlacedPart
from simgen.scene.room import make_room
from simgen.scene.scene import Scene
from simgen.scene.table import Table
from simgen.seeds import stream

TABLE = Table(2.0, 1.4, 0.2, seed=0)
ROOM = make_room(stream(0, "room"), TABLE, 500, lamps=False)


def box(*extents):
    return model_from_mesh("box", trimesh.creation.box(extents))


def cylinder(radius, height):
    return model_from_mesh("cylinder", trimesh.creation.cylinder(radius, height, sections=128))


def place(model, position, rotation=None, metal="aluminium", finish="blasted"):
    return PlacedPart(1, model, rigid(rotation, position), metal, finish)


def scene_of(*parts, table=TABLE, room=ROOM):
    return Scene(parts, table, room)


def from_above(height, x=0.0, y=0.0):
    """A camera that looks straight down, with world x to the right and world y up."""
    return rigid(np.diag([1.0, -1, -1]), (x, y, height))


def gofa_flange_poses(joints):
    """`T_base_flange` (F, 4, 4) for joint angles (F, 6). The flange's z is the last link's x."""
    return gofa.ARM.link_poses(joints)[:, 5] @ rigid([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
