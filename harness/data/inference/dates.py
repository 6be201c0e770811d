"""This module decides whether a column of text holds dates, times of day or durations, and parses them."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.data.table import DateOrder

from . import durations
from .typed_column import MOSTLY, PROBED_CELLS, TextColumn, TypedColumn, matches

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
    r" ?(?:GMT|UTC)([-+])": r" \1",  # The parser would turn the sign of GMT+1 around.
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
_FEW_LEVELS = 20
_LEAST_SHARE_OF_PROBE = 0.1
LAST_YEAR_OF_TWO_DIGITS = 2039


def begins_with_a_month(text: TextColumn) -> bool:
    """Whether the first cells are months such as 01.2024, which would pass as numbers too."""
    return all(re.match(_MONTH_AND_YEAR, cell) for cell in text.cells[:PROBED_CELLS].drop_null()[:20].to_pylist())


def as_dates(text: TextColumn, order: DateOrder | None) -> TypedColumn | None:
    """Read dates, times of day or durations, or return None. Each distinct cell is parsed once."""
    if not text.expected and not _may_be_dates(text):
        return None
    codes, levels = pd.factorize(pd.Series(text.cells, dtype="str"))
    cells = _respelled(pd.Series(levels))

    def in_rows(flags: pd.Series) -> Array:
        """Turn a flag for each distinct cell into a flag for each row."""
        return np.asarray(np.append(flags, False)[codes])

    kinds = {None: _SHAPES, "dates": ["dates"], "durations": ["times", "durations"]}[text.expected]
    fitting = {kind: cells.str.fullmatch(_SHAPES[kind]) for kind in kinds}
    kind = max(fitting, key=lambda kind: fitting[kind].sum())
    fits = fitting[kind]
    if not text.expected:
        covers_most_rows = in_rows(fits).sum() > MOSTLY * np.sum(codes >= 0)
        if not _is_convincing(cells, kind, fits, covers_most_rows):
            return None

    questions = []
    if not fits.all():
        questions.append(str(text.stray_error(kind, in_rows(~fits))))
    if kind == "dates":
        try:
            order = _date_order(text, cells[fits], order)
        except UsageError as question:
            questions.append(str(question))
    if questions:
        raise UsageError(" Also, ".join(questions))
    if kind == "dates":
        values = _in_its_zone(_parse_dates(cells, order or "day-first"), cells, text, in_rows)
    elif kind == "times":
        values = _parse_clocks(cells)
    else:
        values = durations.parse(cells)
    if values.hasnans:
        raise text.stray_error(kind, in_rows(values.isna()))
    return TypedColumn(pd.Series(values.array.take(codes, allow_fill=True)), date_order=order)


def _is_convincing(cells: pd.Series, kind: str, fits: pd.Series, covers_most_rows: bool) -> bool:
    """Whether the distinct cells are of this kind, although only those in `fits` have its shape."""
    is_mostly = covers_most_rows and (fits.all() or not _are_ordinal_labels(cells, kind))
    has_remarks = fits.sum() > _FEW_LEVELS and fits.mean() > 0.5
    if not (is_mostly or has_remarks):
        return False
    return kind != "durations" or not durations.are_plain_quantities(cells)


def _may_be_dates(text: TextColumn) -> bool:
    """Judge by a sample from all over the column, which spares most columns a closer look."""
    present = text.cells.drop_null()
    probe = present.take(np.arange(0, len(present), len(present) // PROBED_CELLS + 1)).unique()
    cells = pd.Series(probe.filter(matches(probe, rf"\p{{Nd}}[^\p{{Nd}},]|^{_MONTH}.?.?\d")), dtype="str")
    return bool(
        len(cells) and _respelled(cells).str.fullmatch("|".join(_SHAPES.values())).mean() > _LEAST_SHARE_OF_PROBE
    )


def _are_ordinal_labels(cells: pd.Series, kind: str) -> bool:
    """A few lengths in words, such as `2 weeks`, are labels if they stand beside one such as `longer`."""
    return kind == "durations" and len(cells) <= _FEW_LEVELS and not cells.str.contains(":").any()


def _respelled(cells: pd.Series) -> pd.Series:
    """Rewrite the cells in the forms that the parser knows. Cells that are dates already are spared the work."""
    is_date = cells.str.fullmatch(_DATE)
    if is_date.all():
        return cells
    others = cells[~is_date]
    if not others.str.isascii().all():
        others = others.str.normalize("NFKC")
    respellings = _RESPELLINGS
    if others.str.contains(_MONTH).any():
        respellings = _RESPELLINGS | _RESPELLINGS_OF_MONTHS
    for written, meant in respellings.items():
        others = others.str.replace(written, meant, regex=True)
    return cells.where(is_date, others)


def _in_its_zone(
    timestamps: pd.Series, cells: pd.Series, text: TextColumn, in_rows: Callable[[pd.Series], Array]
) -> pd.Series:
    """`timestamps` are in UTC, and lose that zone if their cells name none."""
    has_zone = cells.str.contains(rf"[T ,]{_CLOCK}{_ZONE}$")
    if not has_zone.any():
        return timestamps.dt.tz_localize(None)
    if (lacks_zone := ~has_zone & cells.str.contains(rf"[T ,]{_CLOCK}$")).any():
        raise text.stray_error("dates", in_rows(lacks_zone), "It has no time zone, though other cells have.")
    return timestamps


def _date_order(text: TextColumn, cells: pd.Series, stated: DateOrder | None) -> DateOrder | None:
    """Return the order of day, month and year. If no cell depends on it, that is `stated`, which may be None."""
    days = cells[cells.str.match(f"(?:{_ANY_ORDER})")].str.replace(r"[T ,].*", "", regex=True).drop_duplicates()
    if days.empty:
        return stated
    first, second, third = days.str.extract(r"(\d+)\D(\d+)\D(\d+)").astype(int).to_numpy().T
    # Dates with points nearly always begin with the day.
    suggests_month_first = second.max() > 12 or ("." not in days.iloc[0] and (first != second).any())
    # Most dates with two-digit years could begin with the year, but a table has fewer years than days.
    suggests_year_first = first.max() > 31 or len(set(first)) < len(set(third))
    ends_in_month_and_day = second.max() <= 12 and 1 <= third.min() <= third.max() <= 31
    orders: list[DateOrder] = []
    if first.max() <= 31 and second.max() <= 12:
        orders.append("day-first")
    if first.max() <= 12 and (stated == "month-first" or suggests_month_first):
        orders.append("month-first")
    if ends_in_month_and_day and (stated == "year-first" or suggests_year_first):
        orders.append("year-first")
    if not orders:
        raise UsageError(f"column {text.name!r} has dates in no one order of day and month. Mend it, or --drop it.")
    if len(orders) > 1 and stated not in orders:
        raise UsageError(
            f"column {text.name!r} has dates such as {days.iloc[np.argmax(first != second)]!r}, which can be read in "
            f"more than one order. Say which with {' or '.join(f'--dates {order}' for order in orders)}."
        )
    return stated if stated in orders else orders[0]


def _parse_dates(cells: pd.Series, order: DateOrder) -> pd.Series:
    """A day that does not exist becomes NaT."""
    begins_with_year = cells.str.match(r"\d{4}")
    timestamps = pd.to_datetime(cells.where(begins_with_year), format="ISO8601", utc=True, errors="coerce")
    timestamps = timestamps.dt.as_unit("us")
    others = cells[timestamps.isna()]
    if len(others):
        days = others.str.replace(rf"[T ,]+{_CLOCK}.*", "", regex=True)
        year_first = _parse_any_format(days[begins_with_year[days.index]], "year-first")
        parsed = _parse_any_format(days, order).mask(begins_with_year, year_first)
        is_last_century = ~days.str.contains(r"\d{4}") & (parsed.dt.year > LAST_YEAR_OF_TWO_DIGITS)
        parsed = parsed.mask(is_last_century, parsed - pd.DateOffset(years=100))
        timestamps[others.index] = parsed + _parse_clocks(others.str.replace(rf"^(?:{_DAY})[T ,]*", "", regex=True))
    return timestamps


def _parse_clocks(cells: pd.Series) -> pd.Series:
    """Return each time of day as the time since midnight."""
    with_colons = cells.str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
    return _parse_any_format("2000-01-01 " + with_colons, "year-first") - pd.Timestamp("2000-01-01", tz="UTC")


def _parse_any_format(cells: pd.Series, order: DateOrder) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    first = {"dayfirst": order == "day-first", "yearfirst": order == "year-first"}
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(distinct, format="mixed", utc=True, errors="coerce", **first).as_unit("us")
    return pd.Series(parsed[codes], cells.index)
