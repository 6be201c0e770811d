"""What `compare` is asked to judge, and how large a change it lets pass."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self, get_args

from harness.core.errors import UsageError, unknown

Aspect = Literal["accuracy", "time", "memory"]
ASPECTS: tuple[Aspect, ...] = get_args(Aspect)
DEFAULT_COST_TOLERANCE = 0.10


@dataclass(frozen=True)
class Tolerances:
    aspects: tuple[Aspect, ...] = ASPECTS
    cost: float = DEFAULT_COST_TOLERANCE  # a share of the old time or memory
    loss: float = 0.0  # a share of the old loss

    @classmethod
    def parse(cls, only: Collection[str], tolerance: str | float | None) -> Self:
        """A share that suits times would be far too much for a loss, so it holds for the loss only when alone."""
        names = [name.strip() for given in only for name in given.split(",")]
        for name in names:
            if name not in ASPECTS:
                raise unknown("value of --only:", name, ASPECTS)
        aspects = tuple(aspect for aspect in ASPECTS if aspect in names or not names)
        if tolerance is None:
            return cls(aspects)
        if aspects == ("accuracy",):
            return cls(aspects, loss=_share(tolerance))
        return cls(aspects, cost=_share(tolerance))


def _share(given: str | float) -> float:
    match = re.fullmatch(r"(\d*\.?\d+) *(%?)", str(given).strip())
    if match and match[2]:
        return float(match[1]) / 100
    if match and float(match[1]) < 1:
        return float(match[1])
    raise UsageError(f"--tolerance is a percentage such as 10%, or a share below 1, not {given!r}.")
