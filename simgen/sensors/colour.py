"""The camera's picture processing: white balance, demosaicing, detail and the tone curve.

Every filter is symmetric about its pixel, so the picture stays lined up with the labels.
"""

import cv2
import numpy as np
from numba.extending import register_jitable

from simgen.sensors.exposure import Exposure
from simgen.sensors.kernel import kernel
from simgen.sensors.profile import ColourCamera, ColourProcessing

_LEVELS = 4095  # of linear light; the tone curve's steepest part still gets several to a grey level
_PAD = 6  # even, which keeps the mosaic's phase
_NOISE_LIKE = 2.0  # detail of this many standard deviations of noise is half taken for noise

f32 = np.float32

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], f32)
_MIDDLE_GREY = 0.18
_SRGB = ColourProcessing(gamma=2.4, toe=0.055, denoising=0, sharpening=0)


def tone_curve(colour: ColourProcessing) -> np.ndarray:
    """(_LEVELS + 1,) uint8: a power law with a straight toe, the family of sRGB and BT.709."""
    linear = np.linspace(0, 1, _LEVELS + 1)
    knee_value = colour.toe / (colour.gamma - 1)  # where a line from the origin is tangent
    knee = ((knee_value + colour.toe) / (1 + colour.toe)) ** colour.gamma
    power = (1 + colour.toe) * linear ** (1 / colour.gamma) - colour.toe
    return np.rint(255 * np.where(linear < knee, linear * knee_value / knee, power)).astype(
        np.uint8
    )


def ideal_colour(profile: ColourCamera, radiance: np.ndarray, exposure: Exposure) -> np.ndarray:
    """(H, W, 3) uint8 RGB from radiance in cd/m², with exposure and the tone curve alone."""
    imager = profile.imager
    scale = _LEVELS * imager.sensitivity * exposure.time_ms * exposure.gain / imager.full_well
    levels = np.clip(radiance * f32(scale) + f32(0.5), 0, _LEVELS).astype(np.uint16)
    return tone_curve(profile.colour)[levels]


def ideal_grey(radiance: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 with equal channels: luminance, with its mean at middle grey."""
    luminance = np.maximum(radiance @ _LUMINANCE, f32(0))
    level = luminance * (_MIDDLE_GREY * _LEVELS / (luminance.mean() or 1))
    levels = np.minimum(level + f32(0.5), _LEVELS).astype(np.uint16)
    return cv2.cvtColor(tone_curve(_SRGB)[levels], cv2.COLOR_GRAY2RGB)


def develop(profile: ColourCamera, raw: np.ndarray, exposure: Exposure) -> np.ndarray:
    """(H, W, 3) uint8 RGB from an (H, W) uint16 RGGB mosaic."""
    imager, colour = profile.imager, profile.colour
    balance = _LEVELS / (2**imager.bits - 1) / np.array(imager.channel_response)
    mosaic = np.empty(np.add(raw.shape, 2 * _PAD), np.float32)
    padded = cv2.copyMakeBorder(raw, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_REFLECT_101)
    _balance(padded, balance.astype(f32), mosaic)
    green = np.zeros_like(mosaic)
    _interpolate_green(mosaic, green)
    electron = _LEVELS * exposure.gain / imager.full_well
    noise = _NOISE_LIKE**2 * electron, (_NOISE_LIKE * imager.read_noise * electron) ** 2 + 1
    picture = np.empty((*raw.shape, 3), np.uint8)
    _finish(
        mosaic,
        green,
        (f32(noise[0]), f32(noise[1])),
        (f32(colour.denoising), f32(colour.sharpening)),
        tone_curve(colour),
        picture,
    )
    return picture


@kernel
def _balance(raw: np.ndarray, gains: np.ndarray, mosaic: np.ndarray) -> None:
    """Clip after the gains, so that a highlight that fills every channel is white."""
    for y in range(raw.shape[0]):
        even, odd = gains[y & 1], gains[(y & 1) + 1]
        for x in range(raw.shape[1]):
            mosaic[y, x] = min(f32(raw[y, x]) * (odd if x & 1 else even), f32(_LEVELS))


@kernel
def _interpolate_green(mosaic: np.ndarray, green: np.ndarray) -> None:
    """Hamilton and Adams's estimates along the row and the column, favouring the smoother."""
    for y in range(mosaic.shape[0] - 4):
        up2, up, row, down, down2 = (
            mosaic[y], mosaic[y + 1], mosaic[y + 2], mosaic[y + 3], mosaic[y + 4]
        )  # fmt: skip
        out = green[y + 2]
        for x in range(mosaic.shape[1] - 4):
            own, west, east, north, south = (
                row[x + 2],
                row[x + 1],
                row[x + 3],
                up[x + 2],
                down[x + 2],
            )
            bend_x = own - f32(0.5) * (row[x] + row[x + 4])
            bend_y = own - f32(0.5) * (up2[x + 2] + down2[x + 2])
            rough_x = (abs(west - east) + f32(2) * abs(bend_x) + f32(_LEVELS / 100)) ** 2
            rough_y = (abs(north - south) + f32(2) * abs(bend_y) + f32(_LEVELS / 100)) ** 2
            both = (west + east + bend_x) * rough_y + (north + south + bend_y) * rough_x
            out[x + 2] = own if (x ^ y) & 1 else f32(0.5) * both / (rough_x + rough_y)


@kernel
def _finish(
    mosaic: np.ndarray,
    green: np.ndarray,
    noise: tuple[np.float32, np.float32],
    detail: tuple[np.float32, np.float32],
    tone: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Smooth or sharpen green, add smoothed red − green and blue − green, and apply the curve.

    The noise's variance at a level is `noise[0] * level + noise[1]`.
    """
    height, width = picture.shape[:2]
    span = mosaic.shape[1]
    red, blue = np.empty(span, np.float32), np.empty(span, np.float32)
    soft, levels = np.empty(span, np.float32), np.empty((3, width), np.uint16)
    for y in range(height):
        c = y + _PAD
        # Rows of this row's parity hold one of red and blue; the rows between hold the other.
        level, between = (blue, red) if y & 1 else (red, blue)
        m, g = mosaic[c - 2 : c + 3], green[c - 2 : c + 3]
        for x in range(span):
            outer = m[0, x] - g[0, x] + m[4, x] - g[4, x]
            level[x] = f32(0.75) * (m[2, x] - g[2, x]) + f32(0.125) * outer
        for x in range(span):
            between[x] = f32(0.5) * (m[1, x] - g[1, x] + m[3, x] - g[3, x])
            soft[x] = f32(0.5) * g[2, x] + f32(0.25) * (g[1, x] + g[3, x])
        for x in range(width):
            i = x + _PAD
            base = f32(0.5) * soft[i] + f32(0.25) * (soft[i - 1] + soft[i + 1])
            fine = g[2, i] - base
            real = fine * fine / (fine * fine + noise[0] * abs(base) + noise[1])
            value = g[2, i] + fine * (real * detail[1] - (f32(1) - real) * detail[0])
            levels[0, x] = _level(value + _spread(red, i))
            levels[1, x] = _level(value)
            levels[2, x] = _level(value + _spread(blue, i))
        for x in range(width):
            for channel in range(3):
                picture[y, x, channel] = tone[levels[channel, x]]


@register_jitable
def _spread(sparse: np.ndarray, i: int) -> np.float32:
    """The binomial mean round i of a row that is zero at every other place."""
    near, far = sparse[i - 1] + sparse[i + 1], sparse[i - 2] + sparse[i + 2]
    return f32(0.75) * sparse[i] + f32(0.5) * near + f32(0.125) * far


@register_jitable
def _level(value: np.float32) -> np.int32:
    return np.int32(min(max(value, f32(0)), f32(_LEVELS)) + f32(0.5))
