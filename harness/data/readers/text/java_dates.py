"""This module parses dates by a pattern of Java's SimpleDateFormat, which is how ARFF declares them."""

import re

import pandas as pd

from harness.core.errors import UsageError
from harness.data.inference.dates import LAST_YEAR_OF_TWO_DIGITS

_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# A key is a run of one letter where the run's length matters, and otherwise just that letter.
_OF_DAYS = {"yy": "%y", "YY": "%y", "y": "%Y", "Y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_OF_CLOCKS = {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z"}
_DIRECTIVES = _OF_DAYS | _OF_CLOCKS | {"EEEE": "%A", "E": "%a", "%": "%%"}


def parse(cells: pd.Series, pattern: str) -> pd.Series:
    """Dates with a zone come in UTC, and times without a day as durations. A cell that doesn't fit becomes NaT."""
    strptime_format = _PART.sub(_directive, pattern)
    timestamps = pd.to_datetime(cells, format=strptime_format, errors="coerce", utc=True).dt.as_unit("us")
    if "%z" not in strptime_format and "%Z" not in strptime_format:
        timestamps = timestamps.dt.tz_localize(None)
    if not any(directive in strptime_format for directive in _OF_DAYS.values()):
        return timestamps - timestamps.dt.normalize()
    if "%y" in strptime_format:
        return timestamps.mask(timestamps.dt.year > LAST_YEAR_OF_TWO_DIGITS, timestamps - pd.DateOffset(years=100))
    return timestamps


def _directive(part: re.Match[str]) -> str:
    if part[1] is not None:  # Quotes hold plain text, and two together stand for one.
        return part[1].replace("%", "%%") or "'"
    directive = _DIRECTIVES.get(part[0]) or _DIRECTIVES.get(part[0][0])
    if directive is None:
        raise UsageError(f"its date format {part.string!r} has {part[0]!r}, which is not read. Declare it a string.")
    return directive
