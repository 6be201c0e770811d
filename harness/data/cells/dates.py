"""Dates and times of day: reading them, and turning them into features that trees can use."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd

Order = Literal["day-first", "month-first"]

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_EITHER_ORDER = r"\d{1,2}[-/]\d{1,2}[-/](?:\d{4}|\d\d)|\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d"
_DAY = "|".join(
    [
        r"\d{4}(?:[-/.]\d{1,2}[-/.]\d{1,2}|年\d{1,2}月\d{1,2}日|-(?:0[1-9]|1[0-2]))",
        _EITHER_ORDER,
        rf"(?:\d{{1,2}}[- ])?{_MONTH}[- ](?:\d{{4}})|\d{{1,2}}[- ]{_MONTH}[- ]\d\d|{_MONTH} \d{{1,2}},? \d{{4}}",
    ]
)
_CLOCK = r"(?:[01]?\d|2[0-3])(?::[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|\.[0-5]\d\.[0-5]\d)(?: ?[AaPp][Mm])?"
_DATE = rf"(?:{_DAY})(?:[T ,]+{_CLOCK} ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_SECONDS_IN_A_DAY = 86_400


def look_like_dates(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_DATE)


def look_like_clocks(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_CLOCK)


def possible_orders(cells: pd.Series) -> tuple[list[Order], str]:
    """In which orders the dates make sense, and one that they would read differently."""
    doubtful = cells[cells.str.match(f"(?:{_EITHER_ORDER})")]
    days = doubtful.str.replace(r"[T ,].*", "", regex=True).drop_duplicates()
    if days.empty:
        return ["day-first"], ""
    first, second = days.str.extract(r"(\d+)\D(\d+)").astype(int).to_numpy().T
    orders: list[Order] = ["day-first"] if second.max() <= 12 else []
    if first.max() <= 12 and "." not in days.iloc[0] and (first != second).any():  # dots always put the day first
        orders.append("month-first")
    return orders, str(days.iloc[np.argmax(first != second)])


def read_dates(cells: pd.Series, order: Order) -> pd.Series:
    """NaT for a day that does not exist. Each distinct day and each distinct time is parsed once."""
    moments = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if len(others := cells[moments.isna()]):
        days = (
            others.str.replace(rf"[T ,]+{_CLOCK}.*", "", regex=True)
            .str.replace("[年月]", "-", regex=True)
            .str.rstrip("日")
        )
        clocks = others.str.replace(rf"^(?:{_DAY})[T ,]*", "", regex=True)
        year_first = days.str.match(r"\d{4}")
        parsed = _parse(days, dayfirst=order == "day-first").mask(year_first, _parse(days[year_first], dayfirst=False))
        moments[others.index] = parsed + read_clocks(clocks)
    return moments.dt.tz_localize(None)


def read_clocks(cells: pd.Series) -> pd.Series:
    """The time since midnight."""
    with_colons = cells.str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
    return _parse("2000-01-01 " + with_colons, dayfirst=False) - pd.Timestamp("2000-01-01", tz="UTC")


def _parse(cells: pd.Series, dayfirst: bool) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(distinct, format="mixed", dayfirst=dayfirst, utc=True, errors="coerce").as_unit("us")
    return pd.Series(parsed[codes], cells.index)


def as_days(moments: pd.Series) -> pd.Series:
    """Since 1970."""
    return (moments - pd.Timestamp(0, tz=moments.dt.tz)).dt.total_seconds() / _SECONDS_IN_A_DAY


def features_of(moments: pd.Series, with_trend: bool) -> dict[str, pd.Series]:
    """Those that vary. A tree can't carry a trend into the future, so splits by time do without it."""
    parts = {"days": as_days(moments)} if with_trend else {}
    parts |= {"month": moments.dt.month, "day": moments.dt.day, "weekday": moments.dt.day_of_week}
    parts["hour"] = moments.dt.hour + moments.dt.minute / 60
    return {name: part for name, part in parts.items() if part.min() < part.max() or (name == "days" and part.hasnans)}
