"""The table and the room, shaded from the light that is kept for them."""

import drjit as dr
import numpy as np

from simgen.render.engine import ROOM_GRAIN_SCALE, TABLE_BODY_SHADE
from simgen.render.fast.paths import AIMS, Path, power_share
from simgen.render.fast.sky import Sky
from simgen.render.fast.table_light import TableLight
from simgen.render.rays import Camera, Float, Lanes, upload
from simgen.render.surroundings import Surroundings
from simgen.render.table_top import TableTop
from simgen.scene.room import PROBE_POINT, Room
from simgen.scene.table import Table


class Backdrop:
    def __init__(self, table: Table, room: Room, probe: np.ndarray) -> None:
        self.geometry = Surroundings(table, room)
        self.sky = Sky(probe)
        self.top = TableTop(table)
        shades = [TABLE_BODY_SHADE if box.of_table else 1 for box in room.boxes] or [1]
        self._shades = upload(np.repeat(shades, 12))

    def path_radiance(self, path: Path, light: TableLight, blur: Lanes) -> Lanes:
        """What a finished path carries. `blur` is how wide, in metres, it sees the table."""
        t = self.geometry.table_distance(path.origin, path.direction)
        on_table = dr.isfinite(t)
        x, y, _ = dr.select(on_table, dr.fma(path.direction, t, path.origin), 0)
        table = light.at(x, y) * self.top.albedo(x, y, blur)
        room, aimed = self.sky.seen(path.direction, ~on_table)
        room *= power_share(path.density, aimed * AIMS)
        found = dr.select(path.weight.y > 0, path.weight * dr.select(on_table, table, room), 0)
        return path.aimed_light + found

    def view(self, camera: Camera, x: Lanes, y: Lanes, light: TableLight) -> Lanes:
        """What these pixels show where no part is in the way."""
        direction = camera.direction(x, y)
        t = -camera.origin.z / direction.z
        point = dr.fma(direction, t, camera.origin)
        # How far the point moves over the table from one pixel to the next.
        step_x, step_y = (
            (step - direction * (step.z / direction.z)) * t for step in (camera.per_x, camera.per_y)
        )
        inside_x = self.geometry.half_length - abs(point.x)
        inside_y = self.geometry.half_width - abs(point.y)
        pixels_inside = dr.minimum(
            inside_x * dr.rsqrt(step_x.x**2 + step_y.x**2),
            inside_y * dr.rsqrt(step_x.y**2 + step_y.y**2),
        )
        faces_top = (direction.z < 0) & (camera.origin.z >= 0)
        coverage = dr.select(faces_top, dr.clip(pixels_inside + 0.5, 0, 1), 0)

        long = dr.sqrt(dr.maximum(dr.squared_norm(step_x), dr.squared_norm(step_y)))
        steps = [step_x * i + step_y * j for i in (-0.25, 0.25) for j in (-0.25, 0.25)]
        x, y, _ = dr.select(coverage > 0, point, 0)
        albedo = self.top.albedo(x, y, 0.3 * long, [(step.x, step.y) for step in steps])
        table = dr.select(coverage > 0, light.at(x, y) * albedo, 0)
        return dr.if_stmt(
            (table,),
            coverage < 1,
            lambda table: dr.lerp(self._room(camera, direction), table, coverage),
            lambda table: table,
        )

    def _room(self, camera: Camera, direction: Lanes) -> Lanes:
        hit = self.geometry.room.first_hit(camera.origin, direction)
        met = dr.isfinite(hit.t)
        point = dr.fma(direction, dr.select(met, hit.t, 1e3), camera.origin)
        flat = point.x + point.z, point.y - point.z, hit.t * dr.norm(camera.per_x)
        grain = self.top.grain(*(length / ROOM_GRAIN_SCALE for length in flat))
        shade = dr.gather(Float, self._shades, hit.prim_index, met)
        light = self.sky.sharp(dr.normalize(point - PROBE_POINT))
        return light * dr.select(met, grain * shade, 1)
