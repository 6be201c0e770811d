"""Numbers and names as a person reads them."""

import math
from collections.abc import Sequence

MISSING = "–"


def printable(text: str) -> str:
    """Spell out control characters, which in a user's name for something could drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _scaled(value: float, step: int, units: Sequence[str]) -> str:
    if math.isnan(value):
        return MISSING
    for unit in units[:-1]:
        if value < 999.5:
            return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {unit}"
        value /= step
    return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {units[-1]}"


def seconds(value: float) -> str:
    return _scaled(value * 1000, 1000, ("ms", "s"))


def size(byte_count: float) -> str:
    return _scaled(byte_count / 1024, 1024, ("KiB", "MiB", "GiB"))


def score(value: float, like: float) -> str:
    """With as many decimals as give `like` about four significant digits."""
    like = abs(value if math.isnan(like) else like)
    if math.isnan(value):
        return MISSING
    if not 1e-4 <= like < 1e9 and like != 0:
        return f"{value:.3e}"
    return f"{value:,.{4 if 0.01 <= like < 1 or like == 0 else max(3 - math.floor(math.log10(like)), 0)}f}"
