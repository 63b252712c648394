"""Signs that the figures measure a mistake in the inputs, and not the gap."""

from collections.abc import Iterator

from simgen.evaluate.gap.clips import Capture
from simgen.evaluate.gap.figures import Figures
from simgen.evaluate.gap.twin import adapted
from simgen.sensors.profile import CameraProfile

_OFF_SHARE = 0.015  # of the distance
_WIDER = 1.15
_RAGGED = 0.25


def cautions(figures: Figures, profile: CameraProfile, capture: Capture) -> Iterator[str]:
    k, z = capture.clips[0].intrinsics, figures["distance"]
    camera = adapted(profile, k)
    near, far = camera.limits
    if not near < z < far:
        yield (
            f"The scene is {z:.2f} m away, and the {profile.name} measures from {near:.2f} to "
            f"{far:.2f} m. Check --camera{'' if capture.posed else ' and --depth-unit'}."
        )
    if k.width / k.fx > _WIDER * profile.intrinsics.width / profile.intrinsics.fx:
        yield f"The capture's view is wider than the {profile.name}'s. Check --camera."
    if lacking := sum(not frame["plane_fitted"] for frame in figures["frames"]):
        yield (
            f"In {lacking:,} of the frames the depth shows no plane that the objects could rest "
            "on. There the twin has a backdrop behind them, so edges and reflections differ."
        )
    if not capture.posed:
        if poor := sum((frame["real"]["holes"] or 0) > _RAGGED for frame in figures["frames"]):
            yield (
                f"In {poor:,} of the frames over {_RAGGED:.0%} of the plane is holes. It may be "
                "glossy, blank or no plane at all, unlike the twin's: look at the page."
            )
        return
    real = figures["objects"]["real"]
    if real["bias_mm"] is None:
        yield "The real depth has no value on any object."
    elif max(abs(real["bias_mm"]), real["mad_mm"]) > 1000 * _OFF_SHARE * z:
        yield (
            f"The real depth is {real['bias_mm']:.0f} ± {real['mad_mm']:.0f} mm from the models. "
            "That suggests wrong poses, meshes or units: run `simgen check` on the capture."
        )


def fit_cautions(fit: Figures) -> Iterator[str]:
    held_out = fit["held_out"]
    if held_out["after"]["distance"] >= held_out["before"]["distance"]:
        yield f"The fit is no closer on the held-out {fit['split_by']}. Keep the given profile."
    if fit["split_by"] == "frames":
        yield (
            "The fit is checked on later frames of the same object or plane, which is a weak "
            "check. A longer capture, or one of several objects, gives a better one."
        )
