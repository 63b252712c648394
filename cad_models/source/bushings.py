"""Bushes and a collar."""

from build123d import Box, Cylinder, Part, Pos

from .machining import (
    bolt_circle,
    hole,
    hub_keyway,
    radial,
    round_corner,
    stepped,
    turn,
)


def sleeve_bushing(bore: float = 16, diameter: float = 22, length: float = 22) -> Part:
    r, middle = diameter / 2, length / 2
    oil_groove = [
        (r, middle - 2.8),
        (r - 0.8, middle - 2),
        (r - 0.8, middle + 2),
        (r, middle + 2.8),
    ]
    body = turn([(bore / 2, 0), (r, 0), *oil_groove, (r, length), (bore / 2, length)], 0.6)
    return body - radial(middle) * Cylinder(1.3, 2 * diameter)


def flanged_bushing(bore: float = 20, diameter: float = 26, length: float = 24) -> Part:
    return stepped((diameter + 8, 4), (diameter - 1, 1.8), (diameter, length - 5.8), bore=bore)


def drill_bushing(bore: float = 8, diameter: float = 15, length: float = 16) -> Part:
    r, head = diameter / 2, diameter / 2 + 2
    outside = [(head, 0), (head, 4), (r - 0.4, 4), (r - 0.4, 5.2), (r, 5.6), (r, length - 1.5)]
    lead_in = [(r - 0.5, length), (bore / 2, length), round_corner(bore / 2, 0, 2)]
    return turn(outside + lead_in)


def shaft_collar(bore: float = 16, diameter: float = 34, width: float = 13) -> Part:
    screw = (bore + diameter) / 4
    body = stepped((diameter, width), bore=bore, edge=0.7)
    body -= Pos(diameter / 2, 0, width / 2) * Box(diameter, 1.5, width + 2)
    clamp = hole(4.5, -diameter, diameter, counterbore=(7.5, diameter - 4))
    return body - Pos(screw, 0, 0) * radial(width / 2) * clamp


def taper_bushing(bore: float = 19, flange: float = 52, length: float = 26) -> Part:
    r, thickness = bore / 2 + 7, 8
    disc = [(bore / 2, 0), (flange / 2, 0), (flange / 2, thickness), (r, thickness)]
    body = turn([*disc, (r - 1.5, length), (bore / 2, length)], 0.6)
    body -= bolt_circle(hole(5.5, 0, thickness), flange / 2 + r, 3, start=90)
    body -= bolt_circle(hole(4.2, 0, thickness), flange / 2 + r, 2, start=0)
    split = Pos(0, -flange / 2, 0) * Box(1.5, flange, 3 * length)
    return body - split - hub_keyway(bore, 6, 2.8)
