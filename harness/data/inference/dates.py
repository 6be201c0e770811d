"""Dates and times of day: reading them, and turning dates into features that trees can use."""

import re
import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError

from . import durations
from .typed import MOSTLY, PROBED_CELLS, Text, Typed, matches

Order = Literal["day-first", "month-first", "year-first"]

_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_ANY_ORDER = r"\d{1,2}[-/]\d{1,2}[-/](?:\d{4}|\d\d)|\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d"
_DAY = "|".join(
    [
        r"\d{4}(?:[-/.]\d{1,2}[-/.]\d{1,2}|-(?:0[1-9]|1[0-2]))",
        _ANY_ORDER,
        rf"\d{{1,2}} {_MONTH} (?:\d{{4}}|\d\d)",
    ]
)
_CLOCK = r"(?:[01]?\d|2[0-3])(?::[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|\.[0-5]\d\.[0-5]\d)(?: ?[AaPp][Mm])?"
_ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d?(?::?\d\d)?)"
_DATE = rf"(?:{_DAY})(?:[T ,]+{_CLOCK}(?:{_ZONE})?)?"
_SHAPES = {"times": _CLOCK, "durations": durations.SHAPE, "dates": _DATE}
_MONTH_AND_YEAR = r"^(0[1-9]|1[0-2])[-/.]((?:19|20)\d\d)$"
_RESPELLINGS = {
    r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ": "",
    r" ?(?:GMT|UTC)([-+])": r" \1",  # the parser would turn the sign of GMT+1 around
    r"^(\d{4})年(\d+)月(\d+)日": r"\1-\2-\3",
    _MONTH_AND_YEAR: r"\2-\1",
    r"^(\d+h) ?([0-5]\d)$": r"\1 \2m",
    r"^Q([1-4])[-/ ]?(\d{4})$": r"\2Q\1",
    **{rf"^(\d{{4}})[- ]?Q{quarter + 1}$": rf"\1-{3 * quarter + 1:02}" for quarter in range(4)},
}
# Every date that names its month becomes one such as `15 Mar 2018`.
_RESPELLINGS_OF_MONTHS = {
    r"\b(\d\d?)(?:st|nd|rd|th)\b(?: of\b)?": r"\1",
    rf"^({_MONTH}),?[-/ ]?(\d{{4}})$": r"1 \1 \2",
    rf"^({_MONTH})(?:-| ?')(\d\d)$": r"1 \1 \2",
    rf"^(\d{{4}})[-/ ]?({_MONTH})$": r"1 \2 \1",
    rf"^(\d{{4}})[-/ ]({_MONTH})[-/ ](\d\d?)\b": r"\3 \2 \1",
    rf"^({_MONTH})[-/ ](\d\d?),?[-/ ](\d{{4}}|\d\d\b)": r"\2 \1 \3",
    rf"^(\d\d?)\.?[-/ ]?({_MONTH}),?[-/ ]?(\d{{4}}|\d\d)(?:[:T ,]+|$)": r"\1 \2 \3 ",
    " $": "",
}
_FEW_LEVELS, _SOME = 20, 0.1
LAST_YEAR_OF_TWO_DIGITS = 2039
_SECONDS_IN_A_DAY = 86_400


def begins_with_a_month(text: Text) -> bool:
    """01.2024 would pass as a number too."""
    return all(re.match(_MONTH_AND_YEAR, cell) for cell in text.cells[:PROBED_CELLS].drop_null()[:20].to_pylist())


def as_dates(text: Text, order: Order | None) -> Typed | None:
    """Dates, times of day or durations. Each distinct cell is parsed once."""
    if not text.expected and not _may_be_dates(text):
        return None
    codes, levels = pd.factorize(pd.Series(text.cells, dtype="str"))
    cells = _respelled(pd.Series(levels))

    def in_rows(flags: pd.Series) -> Array:
        return np.asarray(np.append(flags, False)[codes])

    kinds = {None: _SHAPES, "dates": ["dates"], "durations": ["times", "durations"]}[text.expected]
    fitting = {kind: cells.str.fullmatch(_SHAPES[kind]) for kind in kinds}
    kind = max(fitting, key=lambda kind: fitting[kind].sum())
    fits = fitting[kind]
    if not text.expected:
        is_mostly = in_rows(fits).sum() > MOSTLY * np.sum(codes >= 0) and (fits.all() or not _are_bands(cells, kind))
        has_remarks = fits.sum() > _FEW_LEVELS and fits.mean() > 0.5
        if not (is_mostly or has_remarks) or (kind == "durations" and durations.are_plain_quantities(cells)):
            return None

    questions = []
    if kind == "dates":
        try:
            order = _order(text, cells[fits], order)
        except UsageError as question:
            questions.append(str(question))
    if not fits.all():
        questions.insert(0, str(text.stray(kind, in_rows(~fits))))
    if questions:
        raise UsageError(" Also, ".join(questions))
    if kind == "dates":
        values = _in_its_zone(_dates(cells, order or "day-first"), cells, text, in_rows)
    else:
        values = _clocks(cells) if kind == "times" else durations.parse(cells)
    if values.hasnans:
        raise text.stray(kind, in_rows(values.isna()))
    return Typed(pd.Series(values.array.take(codes, allow_fill=True)), date_order=order)


def _may_be_dates(text: Text) -> bool:
    """By a sample from all over the column, which spares most columns a closer look."""
    present = text.cells.drop_null()
    probe = present.take(np.arange(0, len(present), len(present) // PROBED_CELLS + 1)).unique()
    cells = pd.Series(probe.filter(matches(probe, rf"\p{{Nd}}[^\p{{Nd}},]|^{_MONTH}.?.?\d")), dtype="str")
    return bool(len(cells) and _respelled(cells).str.fullmatch("|".join(_SHAPES.values())).mean() > _SOME)


def _are_bands(cells: pd.Series, kind: str) -> bool:
    """A few lengths in words, such as `2 weeks`, are labels if they stand beside one such as `longer`."""
    return kind == "durations" and len(cells) <= _FEW_LEVELS and not cells.str.contains(":").any()


def _respelled(cells: pd.Series) -> pd.Series:
    """Those that are dates as they stand are spared the work."""
    is_date = cells.str.fullmatch(_DATE)
    if is_date.all():
        return cells
    others = cells[~is_date]
    if not others.str.isascii().all():
        others = others.str.normalize("NFKC")
    respellings = _RESPELLINGS | (_RESPELLINGS_OF_MONTHS if others.str.contains(_MONTH).any() else {})
    for written, meant in respellings.items():
        others = others.str.replace(written, meant, regex=True)
    return cells.where(is_date, others)


def _in_its_zone(moments: pd.Series, cells: pd.Series, text: Text, in_rows: Callable[[pd.Series], Array]) -> pd.Series:
    """`moments` count in UTC, and lose that zone if their cells name none."""
    has_zone = cells.str.contains(rf"[T ,]{_CLOCK}{_ZONE}$")
    if not has_zone.any():
        return moments.dt.tz_localize(None)
    if (lacks_zone := ~has_zone & cells.str.contains(rf"[T ,]{_CLOCK}$")).any():
        raise text.stray("dates", in_rows(lacks_zone), "It has no time zone, though other cells have.")
    return moments


def _order(text: Text, cells: pd.Series, said: Order | None) -> Order | None:
    """None if no cell leaves the order open."""
    days = cells[cells.str.match(f"(?:{_ANY_ORDER})")].str.replace(r"[T ,].*", "", regex=True).drop_duplicates()
    if days.empty:
        return said
    first, second, third = days.str.extract(r"(\d+)\D(\d+)\D(\d+)").astype(int).to_numpy().T
    may_begin_with_years = second.max() <= 12 and 1 <= third.min() <= third.max() <= 31
    possible: dict[Order, bool] = {
        "day-first": first.max() <= 31 and second.max() <= 12,
        # Dates with points nearly always begin with the day.
        "month-first": first.max() <= 12
        and (said == "month-first" or second.max() > 12 or ("." not in days.iloc[0] and (first != second).any())),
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
    return moments


def _clocks(cells: pd.Series) -> pd.Series:
    """The time since midnight."""
    with_colons = cells.str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
    return _parse("2000-01-01 " + with_colons, "year-first") - pd.Timestamp("2000-01-01", tz="UTC")


def _parse(cells: pd.Series, order: Order) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    first = {"dayfirst": order == "day-first", "yearfirst": order == "year-first"}
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(distinct, format="mixed", utc=True, errors="coerce", **first).as_unit("us")
    return pd.Series(parsed[codes], cells.index)


def as_seconds(times: pd.Series) -> pd.Series:
    """A duration's length, or the time since 1970."""
    times = times.dt.as_unit("us")  # Nanoseconds reach only from 1677 to 2262.
    if times.dtype.kind == "M":
        times = times - pd.Timestamp("1970-01-01", tz=None if times.dt.tz is None else "UTC")
    return times.dt.total_seconds()


def has_zone(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.DatetimeTZDtype)


def as_days(moments: pd.Series) -> pd.Series:
    return as_seconds(moments) / _SECONDS_IN_A_DAY


def parts_of(moments: pd.Series) -> dict[str, pd.Series]:
    calendar = {"month": moments.dt.month, "day": moments.dt.day, "weekday": moments.dt.day_of_week}
    return {"days": as_days(moments), **calendar, "hour": moments.dt.hour + moments.dt.minute / 60}


def features_of(moments: pd.Series, with_trend: bool) -> dict[str, pd.Series]:
    """Those that vary. A tree can't carry a trend into the future, so splits by time do without it."""
    parts = {name: part for name, part in parts_of(moments).items() if with_trend or name != "days"}
    return {name: part for name, part in parts.items() if part.min() < part.max() or (name == "days" and part.hasnans)}
