"""Dates in a pattern of Java's SimpleDateFormat, which is how ARFF declares them."""

import re

import pandas as pd

from harness.core.errors import UsageError
from harness.data.inference.dates import LAST_YEAR_OF_TWO_DIGITS

_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# By a run of one letter where its length matters, and otherwise by that letter.
_OF_DAYS = {"yy": "%y", "YY": "%y", "y": "%Y", "Y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_OF_CLOCKS = {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z"}
_DIRECTIVES = _OF_DAYS | _OF_CLOCKS | {"EEEE": "%A", "E": "%a", "%": "%%"}


def parse(cells: pd.Series, pattern: str) -> pd.Series:
    """Those with a zone are in UTC, and those without a day are the time since midnight. NaT where none fits."""
    form = _PART.sub(_directive, pattern)
    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.as_unit("us")
    if "%z" not in form and "%Z" not in form:
        moments = moments.dt.tz_localize(None)
    if not any(directive in form for directive in _OF_DAYS.values()):
        return moments - moments.dt.normalize()
    if "%y" in form:
        return moments.mask(moments.dt.year > LAST_YEAR_OF_TWO_DIGITS, moments - pd.DateOffset(years=100))
    return moments


def _directive(part: re.Match[str]) -> str:
    if part[1] is not None:  # Quotes hold plain text, and two together stand for one.
        return part[1].replace("%", "%%") or "'"
    directive = _DIRECTIVES.get(part[0]) or _DIRECTIVES.get(part[0][0])
    if directive is None:
        raise UsageError(f"its date format {part.string!r} has {part[0]!r}, which is not read. Declare it a string.")
    return directive
