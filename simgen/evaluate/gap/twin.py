"""Plans of the twin. They are made from poses, intrinsics and planes, and see no real image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from simgen.assets.load import model_from_mesh
from simgen.assets.model import Model
from simgen.config import Config
from simgen.errors import SimgenError
from simgen.evaluate.gap.clips import Clip
from simgen.evaluate.gap.plane import Plane, support_plane
from simgen.frame import Video
from simgen.geometry import Intrinsics, invert, rigid, transform
from simgen.motion.trajectory import Trajectory
from simgen.plan import ScenePlan
from simgen.scene.placed import PlacedPart
from simgen.scene.scene import Scene
from simgen.scene.setting import Setting
from simgen.seeds import stream
from simgen.sensors.profile import CameraProfile, ColourCamera
from simgen.takes import RigCamera, Take

_METAL, _FINISH = "aluminium", "milled"
_SAME_PLACE = 1e-5  # m; frames whose objects agree to this share a scene
_COARSER = 0.75  # images whose focal length is below this share of the sensor's are a smaller mode
_CLEAR_FLOOR = 1.2  # m from the table's middle, in any room
_FARTHEST_ORIGIN = 3  # times the camera's height, where it looks along a bare plane


@dataclass(frozen=True, eq=False)
class Still:
    """Frames of a clip between which only the camera moves: one scene, with one take."""

    first: int
    plane: Plane
    """In the first frame."""
    plan: ScenePlan

    @property
    def take(self) -> Take:
        return self.plan.takes[0]


def adapted(profile: CameraProfile, k: Intrinsics) -> CameraProfile:
    """The camera with a capture's intrinsics. A separate depth sensor keeps its own."""
    own = profile.intrinsics
    smaller = k.width <= own.width and k.height <= own.height
    if not isinstance(profile, ColourCamera):
        if not smaller:
            raise SimgenError(
                f"the capture is {k.width}×{k.height} pixels, and the {profile.name} has only "
                f"{own.width}×{own.height}. Give the --camera that recorded it."
            )
        profile = profile.at_resolution(k.width, k.height)
        assert profile.sensor
        sensor = profile.sensor.model_copy(update={"intrinsics": k})
        return profile.model_copy(update={"intrinsics": k, "sensor": sensor})
    if smaller and (not profile.sensor or k.fx < _COARSER * profile.sensor.intrinsics.fx):
        profile = profile.at_resolution(k.width, k.height)
    same_size = (profile.intrinsics.width, profile.intrinsics.height) == (k.width, k.height)
    return profile.model_copy(
        update={"intrinsics": k} | ({} if same_size else {"imager_size": None})
    )


def material(model: Model, config: Config) -> tuple[str, str]:
    """Its metal and finish. As in a render, only `materials` overrides a model's own colours."""
    metals = config.metal or (model.metal or _METAL,)
    bare = config.finish or (model.finish or _FINISH,)
    finishes = ("textured",) if model.texture else bare
    for pattern, entry in config.materials.items():
        if fnmatchcase(model.name.lower(), pattern.lower()):
            metals, finishes = entry.metal or metals, entry.finish or bare
    if finishes[0] == "textured" and not model.texture:
        raise SimgenError(f"{model.name} has no texture. Choose another finish, such as painted.")
    return metals[0], finishes[0]


class Twin:
    """A capture's planes, fitted once, and the plans that stand on them."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self.clips = clips
        self._planes = [{i: support_plane(clip, i) for i in _still_starts(clip)} for clip in clips]
        self._lenses = list(dict.fromkeys(clip.intrinsics for clip in clips))

    def stills(self, number: int, profile: CameraProfile, config: Config) -> list[Still]:
        """Of one clip. BOP has one dataset for each set of intrinsics, so each has its name."""
        clip = self.clips[number]
        lens = self._lenses.index(clip.intrinsics)
        camera = f"{profile.name[:56]}_{lens + 1}" if lens else profile.name
        return _plan_stills(clip, self._planes[number], number, camera, profile, config)


def _still_starts(clip: Clip) -> list[int]:
    """The frames that start a scene, since their objects stand otherwise than in the last one's."""
    starts = [0]
    for index in range(1, len(clip.frames)):
        before, now = _poses(clip, starts[-1]), _poses(clip, index)
        shifts = (
            abs(transform(now[0] @ invert(before[0]) @ old - new, hull)).max()
            for old, new, hull in zip(before, now, _hulls(clip), strict=True)
        )
        # One object alone does not tell whether it or the camera has moved.
        if (len(now) < 2 and not _stands_still(clip, starts[-1], index)) or (
            max(shifts) > _SAME_PLACE
        ):
            starts.append(index)
    return starts


def _stands_still(clip: Clip, *indices: int) -> bool:
    cameras = [clip.frames[index].T_world_camera for index in indices]
    if not clip.objects(0) or any(camera is None for camera in cameras):
        return False
    one, other = (camera @ _poses(clip, i)[0] for camera, i in zip(cameras, indices, strict=True))
    return bool(abs(transform(one - other, _hulls(clip)[0])).max() <= _SAME_PLACE)


def _plan_stills(
    clip: Clip,
    planes: dict[int, Plane],
    number: int,
    camera: str,
    profile: CameraProfile,
    config: Config,
) -> list[Still]:
    """`planes` are by `_still_starts`. The twin's video has this `number` and `camera` name."""
    setting, rig = (
        Setting(config.table, config.room, config.seed),
        adapted(profile, clip.intrinsics),
    )
    name, rng = f"{number:06d}_twin", stream(config.seed, "exposure", number)
    exposure_ms = config.exposure_ms.draw_ratio(rng) if config.exposure_ms else None
    bias, stills = config.exposure_bias.draw(rng), []
    # The table turns with the first object, so that its texture stands still under it.
    axis = int(abs(planes[0].up @ _poses(clip, 0)[0][:3, :3]).argmin()) if clip.objects(0) else 0
    for first, stop in zip(planes, [*list(planes)[1:], len(clip.frames)], strict=True):
        T_world_first = _world(clip, first, planes[first], axis)
        parts = _parts(clip, first, T_world_first, config)
        cameras = [T_world_first] + [
            parts[0].T_world_object @ invert(_poses(clip, i)[0]) for i in range(first + 1, stop)
        ]
        room = setting.room(_reach(cameras), "twin")
        scene = Scene(parts or (_speck(),), setting.table("twin"), room)
        times = np.arange(first, stop) / rig.frame_rate
        path = Trajectory("twin", 0, times, np.array(cameras), np.zeros((len(times), 6)))
        # Its name seeds the noise, which must differ from one still to the next.
        video = Video(
            number, name, "twin", parts, f"from_{first}", camera, rig.intrinsics,
            None, None, None, len(times),
        )  # fmt: skip
        take = Take(video, path, RigCamera(rig, (0, 0, 0)))
        plan = ScenePlan(number, "twin", scene, scene.outline, (take,), exposure_ms, bias)
        stills.append(Still(first, planes[first], plan))
    return stills


def whole_video(clip: Clip, stills: Sequence[Still]) -> Video:
    return replace(stills[0].take.video, trajectory="capture", frame_count=len(clip.frames))


def _poses(clip: Clip, index: int) -> list[np.ndarray]:
    """`T_camera_object`, without the skew that rounding leaves in a file."""
    poses = [each.T_camera_object for each in clip.objects(index)]
    if any(abs(np.linalg.det(T[:3, :3]) - 1) > 0.05 for T in poses):
        raise SimgenError(
            f"a pose of {clip.frames[index].colour_file} is not a rigid motion. "
            "Run `simgen check` on the capture."
        )
    return [rigid(Rotation.from_matrix(T[:3, :3]).as_matrix(), T[:3, 3]) for T in poses]


def _hulls(clip: Clip) -> list[np.ndarray]:
    return [clip.models[each.obj_id].hull for each in clip.objects(0)]


def _world(clip: Clip, index: int, plane: Plane, axis: int) -> np.ndarray:
    """`T_world_camera`, with the plane as z = 0 and the origin under the objects."""
    poses, up = _poses(clip, index), plane.up
    if poses:
        middle, along = np.mean([T[:3, 3] for T in poses], axis=0), poses[0][:3, axis]
    else:
        ahead = 1 / max(plane.p[2], np.linalg.norm(plane.p) / _FARTHEST_ORIGIN)
        middle, along = np.array([0, 0, ahead]), np.eye(3)[abs(up[:2]).argmin()]
    y = np.cross(up, along)
    y /= np.linalg.norm(y)
    origin = middle - plane.heights(middle) * up
    return invert(rigid(np.column_stack([np.cross(y, up), y, up]), origin))


def _parts(
    clip: Clip, index: int, T_world_camera: np.ndarray, config: Config
) -> tuple[PlacedPart, ...]:
    models = [(each.obj_id, clip.models[each.obj_id]) for each in clip.objects(index)]
    return tuple(
        PlacedPart(obj_id, model, T_world_camera @ pose, *material(model, config))
        for (obj_id, model), pose in zip(models, _poses(clip, index), strict=True)
    )


def _speck() -> PlacedPart:
    """The tracers need a part. This one lies inside the table, where no ray goes."""
    model = model_from_mesh("speck", trimesh.creation.box((0.002,) * 3))
    return PlacedPart(0, model, rigid(translation=(0, 0, -0.01)), _METAL, "painted")


def _reach(cameras: Sequence[np.ndarray]) -> float:
    """The distance for which a room has space for these cameras; whole metres, so few differ."""
    places = np.array(cameras)[:, :3, 3]
    across, high = abs(places[:, :2]).max(), places[:, 2].max()
    return 0 if max(across, high) < _CLEAR_FLOOR else math.ceil(max(2**0.5 * across, high))
