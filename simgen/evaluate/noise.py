"""Statistics of depth frames of a flat target. Each ignores holes, and is NaN without any depth.

`frames` is (N, H, W) z in metres with 0 for holes, and `window` is (H, W) bool. Results are metres.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_LOCAL_SIDE = 5


def plane_fit_rms(frames: np.ndarray, window: np.ndarray) -> float:
    """The RMS along z from the plane that fits each frame best: fixed and changing noise alike."""
    residuals = []
    for frame in frames:
        y, x = np.nonzero(window & (frame > 0))
        z, basis = frame[y, x].astype(float), np.column_stack([x, y, np.ones(len(x))])
        if len(z) > basis.shape[1]:
            # It is a plane's inverse depth that is linear in the image.
            residuals.append(z - 1 / (basis @ np.linalg.lstsq(basis, 1 / z)[0]))
    return _rms(np.concatenate([[], *residuals]))


def temporal_deviation(frames: np.ndarray, window: np.ndarray) -> float:
    """A pixel's standard deviation from frame to frame, pooled over those that never drop out."""
    steady = frames[:, window & (frames > 0).all(axis=0)].astype(float)
    return _rms(steady.std(axis=0, ddof=1))


def errors(frames: np.ndarray, window: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Each depth in the window less the (H, W) `exact` one. Their mean is the bias."""
    return (frames - exact)[window & (frames > 0)]


def roughness(frames: np.ndarray, window: np.ndarray) -> float:
    """The RMS of each pixel from the plane fitted to the 5×5 round it, where none is a hole."""
    half = _LOCAL_SIDE // 2
    blocks = sliding_window_view(frames, (_LOCAL_SIDE,) * 2, axis=(1, 2))
    blocks = blocks[:, window[half:-half, half:-half]].astype(float)
    blocks = blocks[(blocks > 0).all(axis=(2, 3))]
    # At the middle of a square, the plane that fits best has the square's mean.
    return _rms(blocks[:, half, half] - 1 / (1 / blocks).mean(axis=(1, 2)))


def level_spacing(frames: np.ndarray, window: np.ndarray) -> float:
    """The usual gap between the distinct depths that occur."""
    levels = np.unique(frames[window & (frames > 0)])
    return float(np.median(np.diff(levels))) if len(levels) > 1 else math.nan


def edge_scatter_px(covered: np.ndarray) -> float:
    """The RMS of each row's first true pixel from a straight line, for (N, H, W) bool."""
    frame, row = np.nonzero(covered.any(axis=2))
    if len(set(row)) < 3:
        return math.nan
    column = covered.argmax(axis=2)[frame, row]
    return _rms(column - np.polyval(np.polyfit(row, column, 1), row))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if values.size else math.nan
