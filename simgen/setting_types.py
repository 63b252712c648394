"""The kinds of value that the keys of a scene file take."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from simgen.errors import unknown_name

MAX_COUNT = 100_000


def one_of(kind: str, choices: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(unknown_name(kind, name, choices))
        return name

    return AfterValidator(check)


def _some(value: Any) -> Any:
    if value in ([], ()):
        raise ValueError("give at least one")
    return [value] if isinstance(value, str | Path | dict) else value


def _any_number(value: Any) -> Any:
    return _some(value) if value not in (None, [], ()) else ()


def _no_yes_or_no(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


Listed = BeforeValidator(_some)
"""Lets one item stand for a list of one, and refuses a list of none."""
ListedOrNone = BeforeValidator(_any_number)
Unique = AfterValidator(lambda items: tuple(dict.fromkeys(items)))
Integer = Annotated[int, BeforeValidator(_no_yes_or_no)]
Number = Annotated[float, BeforeValidator(_no_yes_or_no)]
Count = Annotated[Integer, Field(ge=1, le=MAX_COUNT)]
Share = Annotated[float, Field(ge=0, le=1)]
"""From 0 to 1; false and true stand for those."""
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
NameOrPath = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)]


class Range(NamedTuple):
    """A number, or `[low, high]`, from which each scene draws its own."""

    low: int | float
    high: int | float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def draw(self, rng: np.random.Generator) -> float:
        return float(rng.uniform(self.low, self.high))

    def draw_ratio(self, rng: np.random.Generator) -> float:
        """For positive amounts: each doubling is as likely as any other."""
        return float(self.low * (self.high / self.low) ** rng.random())

    def draw_count(self, rng: np.random.Generator) -> int:
        return int(rng.integers(int(self.low), int(self.high), endpoint=True))


def within(least: float, most: float, whole: bool = False) -> BeforeValidator:
    """Reads a `Range` whose ends lie between these bounds."""

    def read(value: Any) -> tuple[float, float]:
        ends = value if isinstance(value, list | tuple) else (value, value)
        numbers = [_as_number(end) for end in ends]
        if len(numbers) != 2 or not all(map(math.isfinite, numbers)):
            raise ValueError(f"expected a number or [low, high], not {value!r:.60}")
        low, high = numbers
        if low > high:
            raise ValueError(f"give the low end first, as in [{high:g}, {low:g}]")
        if low < least or high > most:
            raise ValueError(f"it must lie between {least:g} and {most:g}, not at {value!r}")
        if whole and not (low.is_integer() and high.is_integer()):
            raise ValueError(f"expected whole numbers, not {value!r}")
        return (int(low), int(high)) if whole else (low, high)

    return BeforeValidator(read)


def _as_number(value: Any) -> float:
    try:
        return float(_no_yes_or_no(value))
    except (TypeError, ValueError, OverflowError):
        return math.nan
