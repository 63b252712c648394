"""What comes with simgen, as rows for `simgen list`."""

from simgen.assets.catalogue import entries
from simgen.config import presets
from simgen.errors import SimgenError, unknown_name
from simgen.scene.materials import FINISHES, METALS
from simgen.sensors.profile import bundled_profiles, load_profile

Row = dict[str, str | int]


def _cameras() -> list[Row]:
    return [
        {
            "name": profile.name,
            "technology": profile.technology,
            "size": f"{profile.intrinsics.width}×{profile.intrinsics.height}",
            "rated_m": "{:.3g} to {:.3g}".format(*profile.rated_range),
            "real_m": "{:.3g} to {:.3g}".format(*profile.limits),
            "description": profile.description,
        }
        for profile in map(load_profile, bundled_profiles())
    ]


def _parts() -> list[Row]:
    return [dict(vars(entry)) for entry in entries()]


def _scenes() -> list[Row]:
    return [
        {
            "name": name,
            "description": path.read_text(encoding="utf-8").splitlines()[0].lstrip("# "),
            "file": str(path),
        }
        for name, path in presets().items()
    ]


def _materials() -> list[Row]:
    described = [("metal", name, f"optical constants: {m.source}") for name, m in METALS.items()]
    described += [("finish", name, finish.description) for name, finish in FINISHES.items()]
    return [{"kind": kind, "name": name, "description": text} for kind, name, text in described]


def bundled(kind: str) -> list[Row]:
    """The bundled `cameras`, `parts`, `scenes` or `materials`."""
    kinds = {"cameras": _cameras, "parts": _parts, "scenes": _scenes, "materials": _materials}
    if kind not in kinds:
        raise SimgenError(unknown_name("list", kind, kinds))
    return kinds[kind]()
