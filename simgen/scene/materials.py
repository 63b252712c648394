"""The metals and their finishes. Both engines shade from these numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

GRAZING_COSINE = 1 / 7
"""About 82°, where Schlick's approximation is furthest from a real metal."""


@dataclass(frozen=True)
class Metal:
    source: str
    density: float
    """kg/m³."""
    index: tuple[complex, complex, complex]
    """The measured refractive index n + ik at 650, 550 and 450 nm: red, green and blue."""
    film_index: float = 1.0
    """Of a clear film on the surface, if there is one."""

    def reflectance(self, cosine: float) -> np.ndarray:
        """(3,) the share of unpolarised light that a smooth surface reflects at this incidence."""
        outer = _fresnel(np.array(complex(self.film_index)), cosine)
        refracted = np.sqrt(1 - (1 - cosine**2) / self.film_index**2)
        inner = _fresnel(np.array(self.index) / self.film_index, refracted)
        return outer + (1 - outer) ** 2 * inner / (1 - outer * inner)

    @property
    def grazing_tint(self) -> np.ndarray:
        """(3,) the true reflectance at `GRAZING_COSINE`, as a share of Schlick's estimate."""
        head_on = self.reflectance(1.0)
        schlick = head_on + (1 - head_on) * (1 - GRAZING_COSINE) ** 5
        return np.minimum(self.reflectance(GRAZING_COSINE) / schlick, 1)


def _fresnel(index: np.ndarray, cosine: float) -> np.ndarray:
    root = np.sqrt(index**2 - 1 + cosine**2)
    perpendicular = (cosine - root) / (cosine + root)
    parallel = (index**2 * cosine - root) / (index**2 * cosine + root)
    return (abs(perpendicular) ** 2 + abs(parallel) ** 2) / 2


# The indices are from the tables at refractiveindex.info, under the author named.
METALS = {
    "steel": Metal("iron, Johnson", 7850, (2.91 + 3.09j, 2.95 + 2.93j, 2.58 + 2.77j)),
    "stainless": Metal("austenitic, Karlsson", 7950, (2.44 + 4.18j, 2.04 + 3.67j, 1.68 + 3.12j)),
    "aluminium": Metal("Rakić", 2700, (1.56 + 7.71j, 1.02 + 6.63j, 0.63 + 5.45j)),
    "brass": Metal("70/30, Querry", 8530, (0.44 + 3.69j, 0.53 + 2.77j, 1.09 + 1.83j)),
    "copper": Metal("Johnson", 8940, (0.24 + 3.63j, 1.01 + 2.58j, 1.24 + 2.39j)),
    "zinc": Metal("Werner", 7140, (1.23 + 5.87j, 0.93 + 4.98j, 0.68 + 4.01j)),
    "titanium": Metal("Johnson", 4510, (2.74 + 3.81j, 2.54 + 3.43j, 2.27 + 3.04j)),
    # Blackened steel is magnetite, and is always sealed with oil.
    "black_oxide": Metal(
        "magnetite, Querry", 7850, (2.366 + 0.138j, 2.343 + 0.105j, 2.386 + 0.032j), 1.47
    ),
}


@dataclass(frozen=True)
class Finish:
    """What machining leaves. The roughnesses are estimates, not measurements."""

    description: str
    alpha_along: float
    alpha_across: float
    """GGX roughness along and across the tool marks."""
    face_marks: Literal["straight", "concentric", "arcs"] = "straight"
    """The marks' shape on flat faces. On curved ones they run round the part's axis."""
    marks: float = 0.0
    grain: float = 0.0
    """How strongly the marks, and a directionless grain, show: 0 to 1."""


FINISHES = {
    "polished": Finish("near mirror", 0.035, 0.04, marks=0.15, grain=0.1),
    "ground": Finish("fine straight lay", 0.08, 0.2, marks=0.6, grain=0.2),
    "turned": Finish("lay round the axis", 0.08, 0.25, "concentric", marks=1.0, grain=0.15),
    "milled": Finish("arcs of a face mill", 0.1, 0.21, "arcs", marks=0.8, grain=0.2),
    "blasted": Finish("even satin", 0.3, 0.3, grain=1.0),
}
