"""Gears and a sprocket. Each is a turned blank with teeth cut into it."""

from math import pi, radians, sin, tan

from build123d import Part, Pos, Rot, Solid, extrude

from .machining import SHARP, bolt_circle, hole, hub_keyway, mirror_z, set_screw_hole, stepped, turn
from .teeth import involute, polar, toothed


def spur_gear(module: float = 2, teeth: int = 36, width: float = 16, bore: float = 15) -> Part:
    tip = module * (teeth / 2 + 1)
    rim, hub, web = tip - 4.5 * module, bore / 2 + 6, 0.3 * width
    lower = [(bore / 2, 0), (hub, 0), (hub, web), (rim, web), (rim, 0), (tip, 0, 1)]
    blank = turn(mirror_z(lower, width), 0.7)
    gear = blank & extrude(Pos(0, 0, -1) * involute(module, teeth), width + 2)
    return (
        gear - bolt_circle(hole(10, web, width - web), rim + hub, 6, 0) - hub_keyway(bore, 5, 2.3)
    )


def pinion(module: float = 1.25, teeth: int = 15, width: float = 10, bore: float = 6) -> Part:
    hub = module * (teeth - 3.5)
    blank = stepped((module * (teeth + 2), width), (hub, 9), bore=bore)
    gear = blank & extrude(Pos(0, 0, -1) * involute(module, teeth), width + 11)
    return gear - set_screw_hole(3.3, hub, width + 4.5)


def helical_gear(
    module: float = 1.75, teeth: int = 22, width: float = 15, helix_angle: float = 20
) -> Part:
    shape, bore = involute(module, teeth).outer_wire(), 14
    twist = tan(radians(helix_angle)) / (module * teeth / 2) * 180 / pi  # degrees a millimetre
    levels = (-1, width / 2, width + 1)
    cut = Solid.make_loft([Pos(0, 0, z) * Rot(0, 0, twist * z) * shape for z in levels])
    blank = stepped((module * (teeth + 2), width), bore=bore, edge=0.8)
    return (blank & cut) - hub_keyway(bore, 5, 2.3)


def bevel_gear(module: float = 2, teeth: int = 20, face: float = 9, bore: float = 10) -> Part:
    """A mitre gear: its teeth run towards the apex of a 45° pitch cone."""
    pitch, heel_z, lean = module * teeth / 2, 14, sin(pi / 4)
    apex, toe = heel_z + pitch, 1 - face * lean / pitch

    def on_cone(height: float, scale: float) -> tuple[float, float]:
        """`height` modules above the pitch cone, at `scale` of the way from apex to heel."""
        rise = height * module * lean
        return (pitch + rise) * scale, apex - (pitch - rise) * scale

    back, front = on_cone(-2, 1), on_cone(-1.8, toe)
    hub = [(bore / 2, 0), (12, 0), (12, back[1])]
    cone = [back, (*on_cone(1, 1), 0.3), (*on_cone(1, toe), 0.3), front, (bore / 2, front[1])]
    # A level section stretches the teeth radially by 1 / cos 45°.
    shape = involute(module, teeth, pressure_angle=15, height=1.45).outer_wire()
    levels = [Pos(0, 0, z) * shape.scale((apex - z) / pitch, (0, 0, 0)) for z in (-1, apex - 8)]
    gear = turn(hub + cone) & Solid.make_loft(levels, ruled=True)
    return gear - set_screw_hole(4.2, 24, 5.5)


def sprocket(pitch: float = 12.7, roller: float = 8.51, teeth: int = 15, bore: float = 16) -> Part:
    radius, width, hub = pitch / 2 / sin(pi / teeth), 7.2, 38
    tip, seat = radius + 0.4 * roller, 0.505 * roller
    centre = polar(radius, -pi / teeth)
    seating = [centre + polar(seat, pi - pi / teeth - radians(a)) for a in (6, 35, 62)]
    # A roller leaves its seat on an arc about the next roller.
    pivot = polar(radius, pi / teeth)
    reach = (seating[-1] - pivot).length
    flank = [pivot + polar(reach, radians(a)) for a in (-80, -57)]
    shape = toothed([seating, [seating[-1], *flank]], teeth)
    rim = [(tip - 6, 0), (tip, 1.3, SHARP), (tip, width - 1.3, SHARP), (tip - 6, width)]
    boss = [(hub / 2, width), (hub / 2, 22), (bore / 2, 22)]
    body = turn([(bore / 2, 0), *rim, *boss], 0.8) & extrude(Pos(0, 0, -1) * shape, 24)
    return body - hub_keyway(bore, 5, 2.3) - set_screw_hole(5, hub, 14.5)
