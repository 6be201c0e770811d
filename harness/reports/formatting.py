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
    return _scaled(value * 1e6, 1000, ("µs", "ms", "s"))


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


def times(ratio: float) -> str:
    return MISSING if math.isnan(ratio) else f"{ratio:,.{2 if ratio < 1.995 else 1 if ratio < 99.95 else 0}f}×"


def whole(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.0f}"


def p_value(value: float) -> str:
    return MISSING if math.isnan(value) else "< 0.001" if value < 0.001 else f"{value:.{3 if value < 0.1 else 2}f}"


def shortened(name: str, most: int = 34) -> str:
    """Both ends stay, since names in a grid differ at their end."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def joined(names: Sequence[str], most: int = 12) -> str:
    shown = [*names[:most], *([f"{len(names) - most} more"] if len(names) > most else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
