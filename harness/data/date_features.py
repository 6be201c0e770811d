"""This module turns dates and durations into numbers that trees can split on."""

import pandas as pd

_SECONDS_IN_A_DAY = 86_400


def as_seconds(times: pd.Series) -> pd.Series:
    """Return a duration's length, or a date's time since 1970."""
    times = times.dt.as_unit("us")  # Nanoseconds reach only from 1677 to 2262.
    if times.dtype.kind == "M":
        times = times - pd.Timestamp("1970-01-01", tz=None if times.dt.tz is None else "UTC")
    return times.dt.total_seconds()


def has_zone(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.DatetimeTZDtype)


def as_days(dates: pd.Series) -> pd.Series:
    return as_seconds(dates) / _SECONDS_IN_A_DAY


def parts_of(dates: pd.Series) -> dict[str, pd.Series]:
    calendar = {"month": dates.dt.month, "day": dates.dt.day, "weekday": dates.dt.day_of_week}
    return {"days": as_days(dates), **calendar, "hour": dates.dt.hour + dates.dt.minute / 60}


def features_of(dates: pd.Series, with_trend: bool) -> dict[str, pd.Series]:
    """Return the parts that vary. A tree can't extrapolate a trend, so splits by time do without "days"."""
    parts = {name: part for name, part in parts_of(dates).items() if with_trend or name != "days"}
    return {name: part for name, part in parts.items() if part.min() < part.max() or (name == "days" and part.hasnans)}
