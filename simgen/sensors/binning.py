"""How an imager's figures change when its pixels are summed."""

from typing import Self

from simgen.settings_file import Section

_CHARGES = ("sensitivity", "ambient_sensitivity", "full_well")
_NOISES = ("read_noise", "dark_pattern")  # independent from pixel to pixel: their variances add
_CONTRASTS = ("speckle", "gain_pattern")  # likewise, but as shares of the charge


class Binnable(Section):
    def binned(self, pixels: float) -> Self:
        """The imager whose every pixel is the sum of this many of ours."""
        charges = {key: value * pixels for key, value in self if key in _CHARGES}
        noises = {key: value * pixels**0.5 for key, value in self if key in _NOISES}
        contrasts = {key: value / pixels**0.5 for key, value in self if key in _CONTRASTS}
        return self.model_copy(update=charges | noises | contrasts)
