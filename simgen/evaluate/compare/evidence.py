"""How far a camera's model can be trusted, read from the targets that `simgen validate` checks."""

from collections import defaultdict
from typing import Any, get_args

from simgen.config import CameraConfig
from simgen.evaluate.targets import STAND_INS, TARGETS, Role
from simgen.sensors.profile import CameraProfile, bundled_profiles, load_profile

_STANDINGS: dict[Role, str] = {
    "check": "checked on flat targets",
    "fitted": "tuned to published noise, which nothing else checks",
    "given": "built on published settings, but its noise is an estimate",
}


def evidence(entry: CameraConfig, profile: CameraProfile) -> dict[str, Any]:
    """Only a bundled profile has any, whatever name another gives itself."""
    bundled = entry.camera in bundled_profiles()
    targets = TARGETS.get(entry.camera, ()) if bundled else ()
    found: dict[str, Any] = {
        role: [
            {"scene": t.scene, "quantity": t.quantity, "source": t.source}
            for t in targets
            if t.role == role
        ]
        for role in get_args(Role)
    }
    standing = next(
        (text for role, text in _STANDINGS.items() if found[role]),
        "not validated: "
        + ("no trusted figure was found" if bundled else "it is a user's own profile"),
    )
    if entry.camera in STAND_INS:
        standing += f", by figures for {STAND_INS[entry.camera]}"
    if targets and profile.intrinsics != load_profile(entry.camera).intrinsics:
        standing += " (at its full resolution, not at this one)"
    return {"standing": standing, **found}


def in_words(targets: list[dict[str, str]]) -> str:
    """Such as `plane-fit RMS (Nguyen 2012)`, each once."""
    sources: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for target in targets:
        sources[target["quantity"]][target["source"]] = None
    return "; ".join(f"{quantity} ({' / '.join(names)})" for quantity, names in sources.items())
