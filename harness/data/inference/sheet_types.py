"""Giving a sheet's columns their types. What one column proves about the file settles the doubts of another."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

import pandas as pd

from harness.core.errors import UsageError
from harness.data.options import DataOptions
from harness.data.sheets import Sheet
from harness.data.table import Reading

from .column_type import Column
from .typed import AmbiguousDecimal, Decimal, Typed


def typed_columns(
    sheet: Sheet,
    places: Iterable[int],
    categorical: Container[int | None],
    options: DataOptions,
    habits: Mapping[int, Reading],
) -> tuple[dict[int, Typed], dict[int, str]]:
    """The columns that can be read, and a question about each of the others.

    `habits` tell how a column was read before. They decide its type, and what the sheet itself leaves open.
    """

    def typed(at: int, cells: pd.Series, decimal: Decimal | None = None) -> Typed:
        habit = habits.get(at)
        order = options.dates or (habit and habit.date_order)
        column = Column(sheet.names[at], cells, sheet.place_of, habit.kind if habit else None)
        return column.typed(options.model_copy(update={"dates": order}), at in categorical, decimal)

    columns, questions = {}, {}
    for at in places:
        cells = sheet.read(at)
        try:
            columns[at] = typed(at, cells)
        except UsageError as question:
            questions[at] = str(question)
    proven = {column.decimal for column in columns.values()} - {None}
    has_other_habits = any(
        {column.decimal, habits[at].decimal} == {"point", "comma"} for at, column in columns.items() if at in habits
    )
    for at, doubt in [(at, column.doubt) for at, column in columns.items() if column.doubt]:
        decimal, is_suspect = options.decimal, doubt.is_suspect or sheet.has_semicolons
        if decimal is None and at in habits and not has_other_habits:
            is_settled_by_format = sheet.has_decimal_points and not habits[at].overrules_format
            decimal = None if is_settled_by_format else habits[at].decimal
        if decimal is None and (proven == {"point"} or sheet.has_decimal_points or not (proven or is_suspect)):
            decimal = "point"
        elif decimal is None and proven == {"comma"} and doubt.mark == "comma":
            decimal = "comma"
        if decimal is None:
            questions[at] = _about_the_mark(sheet.names[at], doubt)
            del columns[at]
        elif decimal != doubt.mark:
            columns[at] = replace(typed(at, sheet.read(at), decimal), doubt=replace(doubt, mark=decimal))
    return columns, dict(sorted(questions.items()))


def _about_the_mark(name: str, doubt: AmbiguousDecimal) -> str:
    digits = re.sub(r"[^\d.,]", "", doubt.example)
    small, large = digits.replace(",", "."), re.sub(r"\D", "", digits)
    other = "point" if doubt.mark == "comma" else "comma"
    return (
        f"column {name!r} has numbers such as {doubt.example!r}, which may mean {small} or {large}. "
        f"Pass --decimal {doubt.mark} for the first, or --decimal {other} for the second."
    )
