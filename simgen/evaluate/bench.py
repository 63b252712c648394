"""A camera in front of flat targets, seen through the same tracer, engine and sensor as a scene.

The wall is a table, 10 m square, under an even sky.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from simgen.assets.load import model_from_mesh
from simgen.evaluate import noise
from simgen.geometry import Intrinsics, rigid
from simgen.render.active import ActiveLight
from simgen.render.fast.engine import FastEngine
from simgen.render.source import ActiveImage
from simgen.scene.noise import tiling_noise, to_bytes
from simgen.scene.placed import PlacedPart
from simgen.scene.room import FLOOR, Box, Room
from simgen.scene.scene import Scene
from simgen.scene.table import GRAIN_TILE, Picture, Table
from simgen.seeds import stream
from simgen.sensors.camera import capture
from simgen.sensors.profile import CameraProfile
from simgen.srgb import srgb_from_linear

ILLUMINANCE_LUX = 500.0
FRAMES = 4
MIN_FILL = 0.5
"""With less of a window filled, the camera counts as not seeing the wall."""

_SEED = 0
_WINDOW = 0.15  # the tangent of half the angle that is measured
_DEPTH_BAND = 0.07  # of the distance; keeps a slanted wall's far and near ends out of the window
_GROSS_ERROR = 0.1  # of the distance
_PLATE_HEIGHT = 0.5
_PLATE_SIZE = (0.2, 0.4, 0.001)
_PLATE_TURN = 0.1  # so that its edge does not follow a column of pixels
_OCTAVE_CONTRAST = 0.048  # fitted, so that the D405 has its published 0.08 px at 0.3 m
_DOWN = np.diag([1.0, -1, -1])


@cache
def _textured_wall() -> Table:
    """As contrasty at every scale, like the "good texture" for which passive stereo is specified.

    The belt's own weave fades with distance.
    """
    octaves = [(_OCTAVE_CONTRAST, size, size) for size in (0.7, 1.4, 2.8, 5.6, 11.2)]
    albedo = _TABLE.albedo * (1 + tiling_noise(stream(_SEED, "wall"), 1024, *octaves))
    grey = to_bytes(srgb_from_linear(albedo))
    return replace(_TABLE, cover=Picture(np.dstack([grey] * 3), GRAIN_TILE))


_WHITE_WALL = Table(10, 10, 0.8, _SEED)  # the published studies use white boards and walls
_TABLE = Table(10, 10, 0.2, _SEED)


@dataclass(frozen=True)
class WallNoise:
    """What the middle of a wall looks like. Where the camera does not see it, figures are NaN."""

    distance_m: float
    angle_deg: float
    fill: float
    plane_fit_rms_mm: float
    temporal_deviation_mm: float
    bias_mm: float
    absolute_error_mm: float
    """The mean size of the error, which holds both bias and noise."""


class Bench:
    """Distances are along the optical axis. Angles are in degrees, as the sources give them."""

    def __init__(self, profile: CameraProfile) -> None:
        self.profile = profile
        self._k = (profile.sensor or profile).intrinsics
        self._scene = _flat_scene(_WHITE_WALL if profile.sensor else _textured_wall())
        self._noise = cache(self._measure_noise)

    def wall(self, distance: float, angle_deg: float = 0) -> WallNoise:
        """The sensor's own depth, rounded to its unit, of a wall turned about the vertical."""
        return self._noise(self._scene, distance, angle_deg)

    def table(self, distance: float) -> WallNoise:
        """The same of the dark belt that scenes are set on, face-on."""
        return self._noise(_flat_scene(_TABLE), distance, 0)

    def depth_step(self, distance: float) -> float:
        """The gap between neighbouring depths, in metres, before they are rounded to the unit."""
        T_world_sensor = _facing(distance, yaw_deg=20)
        exact = _exact_depth(self._k, T_world_sensor)
        frames = self._sense(self._scene, T_world_sensor, count=1)
        near = abs(frames[0] / distance - 1) < 0.02
        return noise.level_spacing(frames, _window(self._k, exact, distance) & near)

    def nearest_distance(self) -> float:
        """Where an approaching wall stops being measured rightly, to 1%; NaN if none is found."""
        seen, lost = 2 * self.profile.limits[0], self.profile.limits[0] / 2
        if not self._sees(seen) or self._sees(lost):
            return math.nan
        while seen / lost > 1.01:
            middle = math.sqrt(seen * lost)
            seen, lost = (middle, lost) if self._sees(middle) else (seen, middle)
        return seen

    def wrap_distance(self, distance: float) -> float:
        """How much too near, along its ray, a wall at this distance reads."""
        exact = _exact_depth(self._k, _facing(distance))
        frames = self._sense(self._scene, _facing(distance), FRAMES)
        stretch = np.linalg.norm(self._k.rays(), axis=2)
        wrong = noise.errors(frames * stretch, _window(self._k, exact, distance), exact * stretch)
        return -float(np.median(wrong)) if wrong.size else math.nan

    def lateral_noise(self, distance: float) -> float:
        """The scatter, in metres, of the left edge of a painted plate in front of the wall."""
        T_world_sensor = rigid(_DOWN, (-_PLATE_SIZE[0] / 2, 0, _PLATE_HEIGHT + distance))
        frames = self._sense(_plate_scene(), T_world_sensor, FRAMES)
        rows = abs(self._k.rays()[:, 0, 1]) * distance < 0.4 * _PLATE_SIZE[1]
        on_plate = (frames > 0) & (frames < distance + _PLATE_HEIGHT / 2)
        return noise.edge_scatter_px(on_plate[:, rows]) * distance / self._k.fx

    def table_roughness(self, distance: float, pitch_deg: float, registered: bool) -> float:
        """Metres, in depth that is rounded to the unit: as it is written, or the sensor's own."""
        scene, T_world_image = _flat_scene(_TABLE), _facing(distance, pitch_deg=pitch_deg)
        if registered and self.profile.sensor:
            T_world_sensor = T_world_image @ self.profile.T_camera_sensor
            k, frames = self.profile.intrinsics, self._written(scene, T_world_sensor)
        else:
            k, frames = self._k, self._rounded(self._sense(scene, T_world_image, count=1))
        exact = _exact_depth(k, T_world_image)
        # One island of false matches would outweigh all the rest, so those count as holes.
        on_table = abs(frames / exact - 1) < _GROSS_ERROR
        return noise.roughness(frames * on_table, _window(k, exact, distance))

    def _measure_noise(self, scene: Scene, distance: float, angle_deg: float) -> WallNoise:
        T_world_sensor = _facing(distance, yaw_deg=angle_deg)
        exact = _exact_depth(self._k, T_world_sensor)
        window = _window(self._k, exact, distance)
        frames = self._rounded(self._sense(scene, T_world_sensor, FRAMES))
        errors = noise.errors(frames, window, exact)
        fill = errors.size / max(FRAMES * int(window.sum()), 1)
        if fill < MIN_FILL:
            return WallNoise(distance, angle_deg, fill, *[math.nan] * 4)
        spreads = noise.plane_fit_rms(frames, window), noise.temporal_deviation(frames, window)
        figures = (*spreads, errors.mean(), abs(errors).mean())
        return WallNoise(distance, angle_deg, fill, *(1000 * float(f) for f in figures))

    def _sees(self, distance: float) -> bool:
        frame = self._sense(self._scene, _facing(distance), count=1)[0]
        middle = frame[_window(self._k, np.full(frame.shape, distance), distance)]
        return bool(np.mean(abs(middle / distance - 1) < _GROSS_ERROR) >= MIN_FILL)

    def _sense(self, scene: Scene, T_world_sensor: np.ndarray, count: int) -> np.ndarray:
        """(count, H, W) frames of the sensor's own depth. The light is traced once."""
        profile, rng = self.profile, stream(_SEED, "bench")
        if sensor := profile.sensor:
            images = self._trace(scene, T_world_sensor)
            return np.array(
                [sensor.measure(images, ILLUMINANCE_LUX, rng, _SEED).depth for _ in range(count)]
            )
        eyes = [T_world_sensor @ T_sensor_eye for T_sensor_eye in profile.eyes]
        radiance = _engine(scene).render(self._k, eyes, _SEED)
        return np.array([capture(profile, radiance, rng, _SEED).depth for _ in range(count)])

    def _written(self, scene: Scene, T_world_sensor: np.ndarray) -> np.ndarray:
        """(1, H, W) as in a dataset. A sensor's depth does not depend on the colour, left grey."""
        k = self.profile.intrinsics
        grey = [np.ones((k.height, k.width, 3), np.float32) for _ in self.profile.eyes]
        images, rng = self._trace(scene, T_world_sensor), stream(_SEED, "bench")
        shot = capture(
            self.profile, grey, rng, _SEED, active=images, illuminance_lux=ILLUMINANCE_LUX
        )
        return shot.depth[None]

    def _trace(self, scene: Scene, T_world_sensor: np.ndarray) -> list[ActiveImage]:
        assert self.profile.sensor
        views = self.profile.sensor.views(_SEED)
        return [_tracer(scene).trace(view, T_world_sensor, _SEED) for view in views]

    def _rounded(self, frames: np.ndarray) -> np.ndarray:
        return np.rint(frames / self.profile.depth_unit) * self.profile.depth_unit


def _facing(distance: float, yaw_deg: float = 0, pitch_deg: float = 0) -> np.ndarray:
    """`T_world_sensor`, with the wall receding to the right and to the top of the image."""
    rotation = _DOWN @ Rotation.from_euler("yx", [yaw_deg, pitch_deg], degrees=True).as_matrix()
    return rigid(rotation, -distance * rotation[:, 2])


def _exact_depth(k: Intrinsics, T_world_sensor: np.ndarray) -> np.ndarray:
    """(H, W) z of the plane of the wall, and very far above its horizon."""
    return T_world_sensor[2, 3] / np.maximum(-k.rays() @ T_world_sensor[2, :3], 1e-9)


def _window(k: Intrinsics, exact: np.ndarray, distance: float) -> np.ndarray:
    central = (abs(k.rays()[..., :2]) < _WINDOW).all(axis=2)
    return central & (abs(exact / distance - 1) < _DEPTH_BAND)


def _scene(table: Table, size: tuple[float, ...], T_world_object: np.ndarray) -> Scene:
    model = model_from_mesh("target", trimesh.creation.box(size))
    part = PlacedPart(1, model, T_world_object, "aluminium", "painted")
    floor = Box((-5, -5, FLOOR - 0.1), (5, 5, FLOOR), (0.2,) * 3)
    return Scene((part,), table, Room((floor,), ILLUMINANCE_LUX))


@cache
def _flat_scene(table: Table) -> Scene:
    """A scene needs a part, so a speck lies in the far corner."""
    return _scene(table, (0.001,) * 3, rigid(translation=(-4.9, -4.9, 0.0005)))


@cache
def _plate_scene() -> Scene:
    turn = Rotation.from_euler("z", _PLATE_TURN).as_matrix()
    return _scene(_WHITE_WALL, _PLATE_SIZE, rigid(turn, (0, 0, _PLATE_HEIGHT)))


@cache
def _tracer(scene: Scene) -> ActiveLight:
    return ActiveLight(scene)


@cache
def _engine(scene: Scene) -> FastEngine:
    engine = FastEngine()
    engine.load(scene, np.full((64, 128, 3), ILLUMINANCE_LUX / np.pi, np.float32), _SEED)
    return engine
