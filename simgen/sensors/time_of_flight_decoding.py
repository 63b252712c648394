"""From a time-of-flight camera's raw samples to depth and intensity."""

from functools import lru_cache

import cv2
import numpy as np

from simgen.geometry import Intrinsics
from simgen.sensors.depth_sensor import Measurement
from simgen.sensors.time_of_flight import Confidence, Curve, EdgeFilter, TimeOfFlight
from simgen.sensors.time_of_flight_capture import Capture
from simgen.sensors.time_of_flight_kernels import smooth, unwrap
from simgen.sensors.time_of_flight_modulation import Modulation

f32 = np.float32

TABLE_STEPS = 16384
PICTURE_WHITE_QUANTILE = 0.99
PICTURE_HEADROOM = 3
"""White is at least this many times the median, so that parts stand out on a bare table."""
PICTURE_GAMMA = 2.2
NEIGHBOURS = np.ones((3, 3), np.uint8)


def decode(sensor: TimeOfFlight, capture: Capture) -> Measurement:
    modulation, white = sensor.modulation, sensor.imager.white
    shots = [_read_shot(sensor, samples) for samples in capture.samples]
    shares, smoothed, amplitudes = (np.array(planes) for planes in zip(*shots, strict=True))
    wraps = np.rint(modulation.span / modulation.spans).astype(f32)
    share, mismatch = unwrap(shares, wraps)
    depth = _z(share * f32(modulation.span), sensor.intrinsics, sensor.emitter.position)
    depth *= _confident(sensor.confidence, smoothed, mismatch)
    amplitude = amplitudes.mean(axis=0)
    near, far = sensor.cut_off
    kept = (depth >= near) & (depth <= far) & ~_flying(sensor.edge_filter, depth, amplitude)
    amplitude[capture.samples.max(axis=(0, 1)) == white] = white
    counts = np.rint(np.minimum(amplitude, white)).astype(np.uint16)
    return Measurement(
        np.where(kept, depth, f32(0)), {"amplitude": counts}, capture.exposure_ms, _picture(counts)
    )


def _read_shot(sensor: TimeOfFlight, samples: np.ndarray) -> tuple[np.ndarray, ...]:
    """The share of the span; the amplitude after smoothing, 0 if rejected; and that before it."""
    modulation, smoothing = sensor.modulation, sensor.smoothing
    # Not a matrix product, whose rounding depends on the CPU.
    a, b = (np.add.reduce(row[:, None, None] * samples) for row in modulation.unmixing.astype(f32))
    unsaturated = samples.max(axis=0) < sensor.imager.white
    pair = smooth(a, b, unsaturated, f32(smoothing.sharpness), f32(smoothing.max_difference))
    share = modulation.read(*pair)
    table = _wiggling(modulation)
    share -= sensor.calibration * table.take((share * TABLE_STEPS + 0.5).astype(np.intp))
    return share, modulation.amplitude(*pair), modulation.amplitude(a, b)


@lru_cache(maxsize=8)
def _wiggling(modulation: Modulation) -> np.ndarray:
    """The error in each share read, from 0 to 1, as a factory finds it with a moving wall."""
    true = np.linspace(0, 1, TABLE_STEPS + 1)
    error = (modulation.read(*modulation.pair(true)) - true + 0.5) % 1 - 0.5
    return np.interp(true, true + error, error).astype(f32)


def _z(ranges: np.ndarray, k: Intrinsics, emitter: tuple[float, float, float]) -> np.ndarray:
    """Where each pixel's ray meets the ellipsoid of paths from the emitter that are this long."""
    cosine, towards_emitter = _rays(k, emitter)
    gap = float(np.linalg.norm(emitter))
    path = np.maximum(2 * ranges, f32(gap + 1e-3))
    return cosine * (path * path - gap**2) / (2 * (path - towards_emitter))


@lru_cache(maxsize=8)
def _rays(k: Intrinsics, emitter: tuple[float, float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's unit ray, dotted with the axis and with the emitter's position."""
    x, y = (np.arange(k.width) - k.cx) / k.fx, (np.arange(k.height)[:, None] - k.cy) / k.fy
    cosine = (1 + x**2 + y**2) ** -0.5
    return cosine.astype(f32), (cosine * (x * emitter[0] + y * emitter[1] + emitter[2])).astype(f32)


def _confident(limits: Confidence, amplitudes: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    weakest, strongest = amplitudes.min(axis=0), amplitudes.max(axis=0)
    return (
        (weakest >= limits.min_amplitude)
        & (amplitudes.sum(axis=0) >= limits.min_total_amplitude)
        & (weakest >= (1 - limits.max_amplitude_mismatch) * strongest)
        & (mismatch <= _along(limits.max_phase_mismatch, strongest))
    )


def _flying(limits: EdgeFilter, depth: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
    scale = _along(limits.scale, depth)
    nearer = (depth - cv2.erode(np.where(depth > 0, depth, f32(np.inf)), NEIGHBOURS)) / scale
    farther = (cv2.dilate(depth, NEIGHBOURS) - depth) / scale
    mean = cv2.blur(amplitude, (3, 3))
    variance = np.maximum(cv2.blur(amplitude * amplitude, (3, 3)) - mean * mean, 0)
    return (
        (nearer >= limits.nearer)
        & (farther >= limits.farther)
        & (np.maximum(nearer, farther) >= limits.either)
        & (variance >= (limits.contrast * mean) ** 2)
    )


def _along(curve: Curve, x: np.ndarray) -> np.ndarray | float:
    xs, ys = np.array(curve).T
    return np.interp(x, xs, ys).astype(f32) if len(curve) > 1 else curve[0][1]


def _picture(counts: np.ndarray) -> np.ndarray:
    """(H, W) uint8: the amplitude, scaled to its highlights and given a display's tone curve."""
    median, highlights = np.quantile(counts[::4, ::4], [0.5, PICTURE_WHITE_QUANTILE]).tolist()
    white = max(highlights, PICTURE_HEADROOM * median, 1)
    levels = np.minimum(np.arange(int(counts.max()) + 1) / white, 1) ** (1 / PICTURE_GAMMA)
    return np.rint(255 * levels).astype(np.uint8).take(counts)
