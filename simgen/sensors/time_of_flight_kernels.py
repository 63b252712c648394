"""The inner loops of time-of-flight decoding. They run along rows, so that they vectorise."""

import numpy as np

from simgen.sensors.kernel import kernel

f32 = np.float32


@kernel
def smooth(
    a: np.ndarray,
    b: np.ndarray,
    usable: np.ndarray,
    sharpness: np.float32,
    max_difference: np.float32,
) -> np.ndarray:
    """(2, H, W): the pairs (a, b), averaged with the 3×3 neighbours that point the same way.

    It is 0 where a pixel is not usable, or differs too much from its neighbours.
    """
    height, width = a.shape
    unit_a = np.zeros((height + 2, width + 2), np.float32)
    unit_b, length = np.zeros_like(unit_a), np.zeros_like(unit_a)
    for y in range(height):
        for x in range(width):
            size = np.sqrt(a[y, x] * a[y, x] + b[y, x] * b[y, x])
            length[y + 1, x + 1] = size if usable[y, x] else f32(0)
            unit_a[y + 1, x + 1] = a[y, x] / max(size, f32(1e-9))
            unit_b[y + 1, x + 1] = b[y, x] / max(size, f32(1e-9))
    out = np.zeros((2, height, width), np.float32)
    for y in range(height):
        own_a, own_b, sum_a, sum_b = unit_a[y + 1, 1:], unit_b[y + 1, 1:], out[0, y], out[1, y]
        weights, differences = np.zeros(width, np.float32), np.zeros(width, np.float32)
        for n in range(9):
            row, first = y + n // 3, n % 3
            near_a, near_b, sizes = unit_a[row, first:], unit_b[row, first:], length[row, first:]
            for x in range(width):
                da, db = near_a[x] - own_a[x], near_b[x] - own_b[x]
                present = f32(1) if sizes[x] > 0 else f32(0)
                difference = present * f32(0.25) * (da * da + db * db)
                # (1 − t/8)⁸ stands in for exp(−t), which does not vectorise.
                weight = present * max(f32(1) - f32(0.125) * sharpness * difference, f32(0))
                weight *= weight
                weight *= weight
                weight *= weight
                sum_a[x] += weight * sizes[x] * near_a[x]
                sum_b[x] += weight * sizes[x] * near_b[x]
                weights[x] += weight
                differences[x] += difference
        for x in range(width):
            kept = length[y + 1, x + 1] > 0 and differences[x] <= max_difference
            factor = f32(1) / weights[x] if kept else f32(0)
            sum_a[x] *= factor
            sum_b[x] *= factor
    return out


@kernel
def unwrap(shares: np.ndarray, wraps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the joint span that fits best, and by how many radians the phases miss it.

    `shares` is (shots, H, W), and shot i wraps `wraps[i]` times in the joint span. Each wrap of
    the fastest shot is tried. The shots count in proportion to their frequencies.
    """
    shots, height, width = shares.shape
    fastest, total, norm = 0, f32(0), f32(0)
    for shot in range(shots):
        fastest = shot if wraps[shot] > wraps[fastest] else fastest
        total, norm = total + wraps[shot], norm + wraps[shot] * wraps[shot]
    best, least = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    turns, along = np.empty(width, np.float32), np.empty(width, np.float32)
    squares = np.empty(width, np.float32)
    for y in range(height):
        anchor, found, miss = shares[fastest, y], best[y], least[y]
        miss[:] = np.inf
        for wrap in range(int(wraps[fastest])):
            turns[:], along[:], squares[:] = 0, 0, 0
            for shot in range(shots):
                row, count, ratio = shares[shot, y], wraps[shot], wraps[shot] / wraps[fastest]
                for x in range(width if shot != fastest else 0):
                    off = row[x] - (anchor[x] + f32(wrap)) * ratio
                    off -= np.floor(off + f32(0.5))
                    turns[x] += off
                    along[x] += off * count
                    squares[x] += off * off
            for x in range(width):
                error = squares[x] - along[x] * along[x] / norm
                share = (anchor[x] + f32(wrap)) / wraps[fastest] + turns[x] / total
                found[x] = share if error < miss[x] else found[x]
                miss[x] = min(error, miss[x])
        for x in range(width):
            found[x] -= np.floor(found[x]) if shots > 1 else f32(0)
            miss[x] = f32(2 * np.pi) * np.sqrt(max(miss[x], f32(0)))
    return best, least
