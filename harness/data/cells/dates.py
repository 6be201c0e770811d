"""Dates, times of day and durations: reading them, and turning dates into features that trees can use."""

import re
import warnings
from typing import Literal

import numpy as np
import pandas as pd

from ...errors import UsageError
from .typed import MOSTLY, PROBED_CELLS, Text, Typed

Order = Literal["day-first", "month-first", "year-first"]

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ANY_ORDER = r"\d{1,2}[-/]\d{1,2}[-/](?:\d{4}|\d\d)|\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d"
_DAY = "|".join(
    [
        r"\d{4}(?:[-/.]\d{1,2}[-/.]\d{1,2}|-(?:0[1-9]|1[0-2]))",
        _ANY_ORDER,
        rf"(?:\d{{1,2}}[- ])?{_MONTH}[- ]\d{{4}}|\d{{1,2}}[- ]{_MONTH}[- ]\d\d|{_MONTH} \d{{1,2}},? \d{{4}}",
    ]
)
_CLOCK = r"(?:[01]?\d|2[0-3])(?::[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|\.[0-5]\d\.[0-5]\d)(?: ?[AaPp][Mm])?"
_DATE = rf"(?:{_DAY})(?:[T ,]+{_CLOCK} ?(?:Z|UTC|GMT|[-+]\d\d?(?::?\d\d)?)?)?"
_DURATION = r"(?:-?\d+ days? \+?)?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_MONTH_AND_YEAR = r"^(0[1-9]|1[0-2])[-/.]((?:19|20)\d\d)$"
_RESPELLINGS = {
    r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ": "",
    r" ?(?:GMT|UTC)([-+])": r" \1",  # the parser would turn the sign of GMT+1 around
    r"^(\d{4})年(\d+)月(\d+)日": r"\1-\2-\3",
    _MONTH_AND_YEAR: r"\2-\1",
    **{rf"^(\d{{4}})[- ]?Q{quarter + 1}$": rf"\1-{3 * quarter + 1:02}" for quarter in range(4)},
}
LAST_YEAR_OF_TWO_DIGITS = 2039
_SECONDS_IN_A_DAY = 86_400


def begins_with_a_month(text: Text) -> bool:
    """01.2024 would pass as a number too."""
    return all(re.match(_MONTH_AND_YEAR, cell) for cell in text.cells[:PROBED_CELLS].drop_null()[:20].to_pylist())


def as_dates(text: Text, order: Order | None) -> Typed | None:
    """Each distinct cell is parsed once."""
    probe = pd.Series(text.cells.drop_null()[:PROBED_CELLS], dtype="str")
    if not probe.str.contains(r"\d[-/.:年Q ]").any():
        return None
    shapes = {"times": _CLOCK, "durations": _DURATION, "dates": _DATE}
    shares = {kind: _respelled(probe).str.fullmatch(shape).mean() for kind, shape in shapes.items()}
    if not (kinds := [kind for kind in shapes if shares[kind] > MOSTLY]):
        return None
    codes, levels = pd.factorize(pd.Series(text.cells, dtype="str"))
    cells = _respelled(pd.Series(levels))
    kind = max(kinds, key=lambda kind: cells.str.fullmatch(shapes[kind]).sum())
    is_stray = ~cells.str.fullmatch(shapes[kind])
    if not is_stray.any():
        if kind == "dates":
            order = _order(text, cells, order)
            values = _dates(cells, order or "day-first")
        else:
            values = _clocks(cells) if kind == "times" else _durations(cells)
        is_stray = values.isna()
    if is_stray.any():
        raise text.stray(kind, np.append(is_stray, False)[codes])
    return Typed(pd.Series(values.array.take(codes, allow_fill=True)), date_order=order)


def _respelled(cells: pd.Series) -> pd.Series:
    for written, meant in _RESPELLINGS.items():
        cells = cells.str.replace(written, meant, regex=True)
    return cells


def _order(text: Text, cells: pd.Series, said: Order | None) -> Order | None:
    """None if no cell leaves the order open."""
    days = cells[cells.str.match(f"(?:{_ANY_ORDER})")].str.replace(r"[T ,].*", "", regex=True).drop_duplicates()
    if days.empty:
        return said
    first, second, third = days.str.extract(r"(\d+)\D(\d+)\D(\d+)").astype(int).to_numpy().T
    may_begin_with_years = second.max() <= 12 and 1 <= third.min() <= third.max() <= 31
    possible: dict[Order, bool] = {
        "day-first": first.max() <= 31 and second.max() <= 12,
        "month-first": first.max() <= 12 and "." not in days.iloc[0] and (first != second).any(),
        # Most dates of two-digit years could be read so, but a table has fewer years than days.
        "year-first": may_begin_with_years
        and (said == "year-first" or first.max() > 31 or len(set(first)) < len(set(third))),
    }
    orders = [order for order, is_possible in possible.items() if is_possible]
    if not orders:
        raise UsageError(f"column {text.name!r} has dates in no one order of day and month. Mend it, or --drop it.")
    if len(orders) > 1 and said not in orders:
        raise UsageError(
            f"column {text.name!r} has dates such as {days.iloc[np.argmax(first != second)]!r}, which can be read in "
            f"more than one order. Say which with {' or '.join(f'--dates {order}' for order in orders)}."
        )
    return said if said in orders else orders[0]


def _dates(cells: pd.Series, order: Order) -> pd.Series:
    """NaT for a day that does not exist."""
    begins_with_year = cells.str.match(r"\d{4}")
    moments = pd.to_datetime(cells.where(begins_with_year), format="ISO8601", utc=True, errors="coerce").dt.as_unit(
        "us"
    )
    if len(others := cells[moments.isna()]):
        days = others.str.replace(rf"[T ,]+{_CLOCK}.*", "", regex=True)
        parsed = _parse(days, order).mask(begins_with_year, _parse(days[begins_with_year[days.index]], "year-first"))
        is_last_century = ~days.str.contains(r"\d{4}") & (parsed.dt.year > LAST_YEAR_OF_TWO_DIGITS)
        parsed = parsed.mask(is_last_century, parsed - pd.DateOffset(years=100))
        moments[others.index] = parsed + _clocks(others.str.replace(rf"^(?:{_DAY})[T ,]*", "", regex=True))
    return moments.dt.tz_localize(None)


def _clocks(cells: pd.Series) -> pd.Series:
    """The time since midnight."""
    with_colons = cells.str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
    return _parse("2000-01-01 " + with_colons, "year-first") - pd.Timestamp("2000-01-01", tz="UTC")


def _durations(cells: pd.Series) -> pd.Series:
    return pd.to_timedelta(cells.str.replace(r"^([^:]*:\d\d)$", r"\1:00", regex=True), errors="coerce")


def _parse(cells: pd.Series, order: Order) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    first = {"dayfirst": order == "day-first", "yearfirst": order == "year-first"}
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(distinct, format="mixed", utc=True, errors="coerce", **first).as_unit("us")
    return pd.Series(parsed[codes], cells.index)


def as_seconds(times: pd.Series) -> pd.Series:
    """A duration's length, or the time since 1970."""
    return (times - pd.Timestamp(0, tz=times.dt.tz) if times.dtype.kind == "M" else times).dt.total_seconds()


def as_days(moments: pd.Series) -> pd.Series:
    return as_seconds(moments) / _SECONDS_IN_A_DAY


def parts_of(moments: pd.Series) -> dict[str, pd.Series]:
    calendar = {"month": moments.dt.month, "day": moments.dt.day, "weekday": moments.dt.day_of_week}
    return {"days": as_days(moments), **calendar, "hour": moments.dt.hour + moments.dt.minute / 60}


def features_of(moments: pd.Series, with_trend: bool) -> dict[str, pd.Series]:
    """Those that vary. A tree can't carry a trend into the future, so splits by time do without it."""
    parts = {name: part for name, part in parts_of(moments).items() if with_trend or name != "days"}
    return {name: part for name, part in parts.items() if part.min() < part.max() or (name == "days" and part.hasnans)}
