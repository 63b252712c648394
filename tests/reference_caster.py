"""A second ray caster, which shares nothing with simgen's: float64, one triangle at a time."""

import numba
import numpy as np


@numba.njit
def depth_of(triangles, K, height, width):
    """(height, width) z of (F, 3, 3) camera-frame triangles in front of it; infinite off them."""
    depth = np.full((height, width), np.inf)
    for corners in triangles:
        u = K[0, 0] * corners[:, 0] / corners[:, 2] + K[0, 2]
        v = K[1, 1] * corners[:, 1] / corners[:, 2] + K[1, 2]
        area = (u[1] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (v[1] - v[0])
        if area == 0:
            continue
        for y in range(max(int(np.ceil(v.min())), 0), min(int(v.max()) + 1, height)):
            for x in range(max(int(np.ceil(u.min())), 0), min(int(u.max()) + 1, width)):
                a = ((u[1] - x) * (v[2] - y) - (u[2] - x) * (v[1] - y)) / area
                b = ((u[2] - x) * (v[0] - y) - (u[0] - x) * (v[2] - y)) / area
                if min(a, b, 1 - a - b) >= 0:
                    z = 1 / (a / corners[0, 2] + b / corners[1, 2] + (1 - a - b) / corners[2, 2])
                    depth[y, x] = min(depth[y, x], z)
    return depth
