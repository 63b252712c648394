"""Random patterns that tile, from which the surface maps are made."""

import cv2
import numpy as np
from scipy import fft


def tiling_noise(
    rng: np.random.Generator, size: int, *bands: tuple[float, float, float]
) -> np.ndarray:
    """(size, size) float32 with zero mean.

    Each band is (standard deviation, blur along x, blur along y), with the blurs in texels.
    """
    fx = fft.rfftfreq(size).astype(np.float32)[None]
    fy = fft.fftfreq(size).astype(np.float32)[:, None]
    power = np.zeros((size, size // 2 + 1), np.float32)
    for deviation, blur_x, blur_y in bands:
        band = np.exp(-((2 * np.pi * blur_x * fx) ** 2)) * np.exp(-((2 * np.pi * blur_y * fy) ** 2))
        band[0, 0] = 0
        power += band * (deviation**2 / band.mean())
    white = rng.standard_normal((size, size), dtype=np.float32)
    return fft.irfft2(fft.rfft2(white) * np.sqrt(power))


def tiling_strokes(
    rng: np.random.Generator, size: int, count: int, length: float, spread: float = np.pi
) -> np.ndarray:
    """(size, size) float32 from 0 to 1: thin, slightly bent lines that fade towards their ends.

    `length` is the typical one in texels; they lie within about `spread` radians of the x axis.
    """
    canvas = np.zeros((2 * size, 2 * size), np.uint8)
    steps = np.linspace(0, 1, 9)
    for _ in range(count):
        heading = rng.normal(0, spread) + rng.normal(0, 0.25) * steps
        stride = min(rng.exponential(length), size / 2) / len(steps)
        points = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]) * stride, axis=0)
        points = (points + rng.uniform(0.5, 1.5, 2) * size).astype(int).tolist()
        strengths = 255 * rng.uniform(0.4, 1) ** 2 * np.sin(np.pi * (steps[1:] - 1 / 16))
        for start, end, strength in zip(points, points[1:], strengths, strict=False):
            cv2.line(canvas, start, end, float(strength), 1, cv2.LINE_AA)
    return canvas.reshape(2, size, 2, size).max(axis=(0, 2)).astype(np.float32) / 255


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 as the 8-bit texels that both engines look up."""
    return np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)
