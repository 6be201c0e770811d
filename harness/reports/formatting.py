"""Numbers and names as a person reads them."""

import math
from collections.abc import Sequence

MISSING = "–"


def printable(text: str) -> str:
    """Spells out control characters, which in a user's name for something could drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def seconds(value: float) -> str:
    return _in_best_unit(value * 1e6, 1000, ("µs", "ms", "s"))


def size(byte_count: float) -> str:
    return _in_best_unit(byte_count / 1024, 1024, ("KiB", "MiB", "GiB"))


def mebibytes(value: float) -> str:
    return size(value * 2**20)


def _in_best_unit(value: float, step: int, units: Sequence[str]) -> str:
    """`value` is in the first of the units, and each unit is `step` times the one before it."""
    if math.isnan(value):
        return MISSING
    unit = 0
    while value >= 999.5 and unit < len(units) - 1:
        value /= step
        unit += 1
    return f"{_rounded(value, two_decimals_below=9.995)} {units[unit]}"


def _rounded(value: float, two_decimals_below: float) -> str:
    if value < two_decimals_below:
        return f"{value:,.2f}"
    if value < 99.95:
        return f"{value:,.1f}"
    return f"{value:,.0f}"


def score(value: float, like: float) -> str:
    """Writes the value with as many decimals as give `like` about four significant digits."""
    if math.isnan(value):
        return MISSING
    magnitude = abs(value if math.isnan(like) else like)
    if magnitude == 0 or 0.01 <= magnitude < 1:
        return f"{value:,.4f}"
    if not 1e-4 <= magnitude < 1e9:
        return f"{value:.3e}"
    decimals = max(3 - math.floor(math.log10(magnitude)), 0)
    return f"{value:,.{decimals}f}"


def times(ratio: float) -> str:
    if math.isnan(ratio):
        return MISSING
    return f"{_rounded(ratio, two_decimals_below=1.995)}×"


def whole(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.0f}"


def p_value(value: float) -> str:
    if math.isnan(value):
        return MISSING
    if value < 0.001:
        return "< 0.001"
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def with_machine(text: str, letter: str) -> str:
    """Machines have letters only where a folder has times from several."""
    return f"{text} [{letter}]" if letter else text


def shortened(name: str, most: int = 34) -> str:
    """Cuts out the middle of a long name, since the names in a parameter grid differ at their end."""
    name = printable(name)
    if len(name) <= most:
        return name
    half = most // 2
    return f"{name[: half - 1]}…{name[-half:]}"


def joined(names: Sequence[str], most: int = 12) -> str:
    """Returns "a, b and c", and only counts the names beyond `most`."""
    shown = list(names[:most])
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    *leading, last = shown
    return f"{', '.join(leading)} and {last}" if leading else last
