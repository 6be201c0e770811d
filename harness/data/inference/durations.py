"""This module parses durations, such as `25:30`, `2 days 00:00:01`, `2h 50m` and `PT2H50M`."""

import pandas as pd

_DAY = 86_400
_YEAR = 365.25 * _DAY
_SECONDS_IN = {
    "(?i:years?|yrs?)": _YEAR,
    "(?i:months?|mos?)": _YEAR / 12,
    "(?i:weeks?|wks?)|w": 7 * _DAY,
    "(?i:days?)|d": _DAY,
    "(?i:hours?|hrs?|h)": 3600,
    "(?i:milliseconds?)|ms": 0.001,
    "(?i:minutes?|mins?|m)": 60,
    "(?i:seconds?|secs?|s)": 1,
}
_NUMBER = r"\d+(?:\.\d+)?"
_UNIT = "|".join(_SECONDS_IN)
_IN_WORDS = rf"-?(?:{_NUMBER} ?(?:{_UNIT})\.?(?:,? (?:and )?)?)+"
_WITH_COLONS = r"(?:-?\d+ days?,? \+?|-)?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_ISO = rf"P(?:\d+D|(?:\d+D)?T(?:{_NUMBER}[HMS])+)"
SHAPE = f"{_WITH_COLONS}|{_IN_WORDS}|{_ISO}"


def are_plain_quantities(cells: pd.Series) -> bool:
    """With one unit throughout, `36 months` is a number. And `5m` may be metres, or `10s` a playing card."""
    in_words = cells[cells.str.fullmatch(_IN_WORDS)]
    if 2 * len(in_words) <= cells.str.fullmatch(SHAPE).sum():
        return False
    has_two_parts_or_a_word = in_words.str.contains(r"[A-Za-z][ ,.]*\d|[A-Za-z]{2}").any()
    if not has_two_parts_or_a_word:
        return True
    units_in_use = sum(_amounts(in_words, unit).notna().any() for unit in _SECONDS_IN)
    return bool(units_in_use == 1)


def parse(cells: pd.Series) -> pd.Series:
    """Every cell must match `SHAPE`."""
    has_colon = cells.str.contains(":")
    clocks = cells.where(has_colon).str.replace(r"^([^:]*:\d\d)$", r"\1:00", regex=True)
    # Python writes minus one hour as `-1 day, 23:00:00`, where pandas needs a plus before the hours.
    lengths = pd.to_timedelta(clocks.str.replace(", ", " +"), errors="coerce").dt.as_unit("us")
    if has_colon.all():
        return lengths
    words = cells[~has_colon]
    seconds = pd.concat([_amounts(words, unit) * size for unit, size in _SECONDS_IN.items()], axis=1).sum(axis=1)
    seconds = seconds.mask(words.str.startswith("-"), -seconds).where(seconds < 10_000 * _YEAR)
    lengths[words.index] = (seconds * 1e6).round().to_numpy().astype("m8[us]")
    return lengths


def _amounts(cells: pd.Series, unit: str) -> pd.Series:
    """Return each cell's number of this unit, or NaN. In the ISO form, a `t` may follow the unit."""
    return cells.str.lower().str.extract(rf"({_NUMBER}) ?(?:{unit})(?![a-su-z])", expand=False).astype(float)
