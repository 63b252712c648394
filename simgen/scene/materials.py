"""The metals and their finishes. Both engines shade from these numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

RGB_NM = (650.0, 550.0, 450.0)
_MEASURED_NM = (450, 550, 650, 850)
PAINT_ALBEDO = 0.5
GRAZING_COSINE = 1 / 7
"""About 82°, where Schlick's approximation is furthest from a real metal."""


@dataclass(frozen=True)
class Metal:
    source: str
    density: float
    """kg/m³."""
    index: tuple[complex, complex, complex, complex]
    """The measured refractive index n + ik at 450, 550, 650 and 850 nm."""
    film_index: float = 1.0
    """Of a clear film on the surface, if there is one."""

    def reflectance(self, cosine: float, wavelengths_nm: Sequence[float] = RGB_NM) -> np.ndarray:
        """The share of unpolarised light that a smooth surface reflects at this incidence."""
        index = np.asarray(np.interp(wavelengths_nm, _MEASURED_NM, self.index))
        outer = _fresnel(np.array(complex(self.film_index)), cosine)
        refracted = np.sqrt(1 - (1 - cosine**2) / self.film_index**2)
        inner = _fresnel(index / self.film_index, refracted)
        return outer + (1 - outer) ** 2 * inner / (1 - outer * inner)

    def grazing_tint(self, wavelengths_nm: Sequence[float] = RGB_NM) -> np.ndarray:
        """The true reflectance at `GRAZING_COSINE`, as a share of Schlick's estimate."""
        head_on = self.reflectance(1.0, wavelengths_nm)
        schlick = head_on + (1 - head_on) * (1 - GRAZING_COSINE) ** 5
        return np.minimum(self.reflectance(GRAZING_COSINE, wavelengths_nm) / schlick, 1)


def _fresnel(index: np.ndarray, cosine: float) -> np.ndarray:
    root = np.sqrt(index**2 - 1 + cosine**2)
    perpendicular = (cosine - root) / (cosine + root)
    parallel = (index**2 * cosine - root) / (index**2 * cosine + root)
    return (abs(perpendicular) ** 2 + abs(parallel) ** 2) / 2


# The indices are from the tables at refractiveindex.info, under the author named.
METALS = {
    "steel": Metal("iron, Johnson", 7850, (2.58+2.77j, 2.95+2.93j, 2.91+3.09j, 2.95+3.46j)),
    "stainless": Metal("Karlsson", 7950, (1.68+3.12j, 2.04+3.67j, 2.44+4.18j, 3.25+4.91j)),
    "aluminium": Metal("Rakić", 2700, (0.63+5.45j, 1.02+6.63j, 1.56+7.71j, 2.59+8.17j)),
    "brass": Metal("70/30, Querry", 8530, (1.09+1.83j, 0.53+2.77j, 0.44+3.69j, 0.49+5.27j)),
    "copper": Metal("Johnson", 8940, (1.24+2.39j, 1.01+2.58j, 0.24+3.63j, 0.28+5.42j)),
    "zinc": Metal("Werner", 7140, (0.68+4.01j, 0.93+4.98j, 1.23+5.87j, 1.94+7.53j)),
    "titanium": Metal("Johnson", 4510, (2.27+3.04j, 2.54+3.43j, 2.74+3.81j, 3.24+3.99j)),
    # Blackened steel is magnetite, and is always sealed with oil.
    "black_oxide": Metal(
        "magnetite, Querry", 7850, (2.39+0.03j, 2.34+0.11j, 2.37+0.14j, 2.24+0.16j), film_index=1.47
    ),
}  # fmt: skip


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
    matte: bool = False
    """A coat that hides the metal, and scatters `PAINT_ALBEDO` of any light evenly."""


FINISHES = {
    "polished": Finish("near mirror", 0.035, 0.04, marks=0.15, grain=0.1),
    "ground": Finish("fine straight lay", 0.08, 0.2, marks=0.6, grain=0.2),
    "turned": Finish("lay round the axis", 0.08, 0.25, "concentric", marks=1.0, grain=0.15),
    "milled": Finish("arcs of a face mill", 0.1, 0.21, "arcs", marks=0.8, grain=0.2),
    "blasted": Finish("even satin", 0.3, 0.3, grain=1.0),
    "painted": Finish("matte light grey paint", 0.3, 0.3, grain=1.0, matte=True),
    "textured": Finish("matte, in the colours of its own file", 0.3, 0.3, matte=True),
}
