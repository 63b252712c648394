"""Where rays meet the table and the room."""

import drjit as dr

from simgen.render.rays import Lanes, Triangles, uniform
from simgen.scene.room import Room, box_mesh
from simgen.scene.table import Table


class Surroundings:
    def __init__(self, table: Table, room: Room) -> None:
        self.half_length, self.half_width = uniform([table.length / 2, table.width / 2])
        self.room = Triangles(*box_mesh(room.boxes))

    def table_distance(self, origin: Lanes, direction: Lanes) -> Lanes:
        """To the table's top from above, in lengths of `direction`; infinite for a miss."""
        t = -origin.z / direction.z
        point = dr.fma(direction, t, origin)
        on_top = (abs(point.x) <= self.half_length) & (abs(point.y) <= self.half_width)
        return dr.select((direction.z < 0) & (origin.z >= 0) & on_top, t, dr.inf)

    def distance(self, origin: Lanes, direction: Lanes) -> Lanes:
        """To the table or, past it, the room."""
        t = self.table_distance(origin, direction)
        return dr.minimum(t, self.room.first_hit(origin, direction, active=dr.isinf(t)).t)
