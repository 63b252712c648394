"""What simgen's `bop` format holds beside a frame: counts, COCO files, targets and meshes."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from simgen.assets.bop_models import MODELS_INFO
from simgen.evaluate.check import training
from simgen.evaluate.check.findings import Scope
from simgen.evaluate.check.model_files import require
from simgen.evaluate.check.seen import Seen, called
from simgen.formats.bop import TARGET_VISIBILITY
from simgen.formats.readers.files import names_in, read_json, reading
from simgen.formats.readers.meshes import bop_models
from simgen.formats.readers.stored import StoredDataset, StoredVideo


def check_dataset(dataset: StoredDataset, scope: Scope) -> None:
    by_camera: dict[Path, list[StoredVideo]] = defaultdict(list)
    for video in dataset.videos:
        by_camera[video.folder.parent.parent].append(video)
    first = min(by_camera)
    with scope.guard():
        for mesh in bop_models(first / "models_eval").values():
            with scope.guard():
                mesh()
    for root, videos in by_camera.items():
        for kind in ("models", "models_eval"):
            for name in sorted({MODELS_INFO, *names_in(first / kind)}):
                with scope.guard():
                    _require_twin(root / kind / name, first / kind / name)
        with scope.guard():
            _check_targets(root, videos, scope)


def _require_twin(path: Path, twin: Path) -> None:
    """Every camera has the same models."""
    require(path)
    with reading(path):
        if twin.exists() and not path.samefile(twin) and path.read_bytes() != twin.read_bytes():
            raise ValueError(f"it differs from {twin}")


def _check_targets(root: Path, videos: list[StoredVideo], scope: Scope) -> None:
    to_locate, to_detect = root / "test_targets_bop19.json", root / "test_targets_bop24.json"
    counts: dict[tuple[int | None, int], dict[int, int]] = defaultdict(dict)
    with reading(to_locate):
        for entry in read_json(to_locate):
            counts[entry["scene_id"], entry["im_id"]][entry["obj_id"]] = entry["inst_count"]
    with reading(to_detect):
        images = {(entry["scene_id"], entry["im_id"]) for entry in read_json(to_detect)}
    for video in videos:
        with scope.guard():
            for frame in video.frames:
                place = scope.at(video=video.name, frame=frame.number)
                shown = [o for o in frame.objects if (o.visibility or 0) >= TARGET_VISIBILITY]
                if counts[video.scene_id, frame.number] != dict(Counter(o.obj_id for o in shown)):
                    place.fault("file", f"{to_locate} does not list the frame's visible objects.")
                if (video.scene_id, frame.number) not in images:
                    place.fault("file", f"{to_detect} lacks the frame.")


class VideoFiles:
    def __init__(self, video: StoredVideo, scope: Scope) -> None:
        self._info_path = video.folder / "scene_gt_info.json"
        self._camera_path = video.folder.parent.parent / "camera.json"
        self._info, self._camera = read_json(self._info_path), read_json(self._camera_path)
        self._coco = None
        with scope.guard():
            self._coco = training.CocoFile(video.folder / "scene_gt_coco.json")

    def check(self, seen: Seen) -> None:
        frame, scope = seen.frame, seen.scope
        with scope.guard(), reading(self._camera_path):
            step_mm = 1000 * ((frame.depth_file and frame.depth_file.step) or 0)
            if not np.isclose(step_mm, self._camera["depth_scale"]):
                scope.fault("depth", f"its depth_scale, {step_mm:g}, differs from camera.json's.")
            lens = ("fx", "fy", "cx", "cy")
            if not np.allclose(
                *np.transpose([(getattr(frame.intrinsics, k), self._camera[k]) for k in lens])
            ):
                scope.fault("pose", "its cam_K differs from camera.json.")
        with scope.guard(), reading(self._info_path):
            for each, info in zip(frame.objects, self._info[str(frame.number)], strict=True):
                share = info["px_count_visib"] / max(info["px_count_all"], 1)
                if abs(share - info["visib_fract"]) > 1e-6:
                    scope.fault("mask", f"visib_fract of {called(each)} differs from its counts.")
                if (whole := seen.whole.get(each)) and seen.depth is not None:
                    valid = np.count_nonzero(seen.depth[whole.window][whole.pixels])
                    if valid != info["px_count_valid"]:
                        scope.fault(
                            "depth",
                            f"{valid:,} pixels in the whole mask of {called(each)} have depth, "
                            f"and its label says {info['px_count_valid']:,}.",
                        )
        if self._coco:
            self._coco.check(f"rgb/{frame.number:06d}.png", scope, seen)
