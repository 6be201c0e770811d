"""This module infers the types of a sheet's columns. One column's decimal mark may settle another's ambiguity."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from harness.core.errors import UsageError
from harness.data.options import DataOptions
from harness.data.sheets import Sheet
from harness.data.table import ColumnFormat, DecimalMark

from .column_inference import RawColumn
from .typed_column import AmbiguousDecimal, TypedColumn, proven_decimal_marks


@dataclass(frozen=True)
class InferredTypes:
    """The columns that could be read, and a question about each of the others. Both are keyed by position."""

    columns: dict[int, TypedColumn]
    questions: dict[int, str]


def infer_types(
    sheet: Sheet,
    positions: Iterable[int],
    options: DataOptions,
    categorical: Container[int | None] = (),
    training_formats: Mapping[int, ColumnFormat] | None = None,
) -> InferredTypes:
    """Give the columns at `positions` their types. Those in `categorical` become categories, whatever they hold.

    `training_formats` are for rows to predict. They decide a column's type, and whatever the sheet leaves open.
    """
    formats = training_formats or {}

    def infer(position: int, cells: pd.Series, decimal: DecimalMark | None = None) -> TypedColumn:
        expected = None
        date_order = options.dates
        if position in formats:
            expected = formats[position].kind
            date_order = date_order or formats[position].date_order
        column = RawColumn(sheet.names[position], cells, sheet.place_of, expected)
        return column.infer_type(options.model_copy(update={"dates": date_order}), position in categorical, decimal)

    columns = {}
    questions = {}
    for position in positions:
        cells = sheet.read(position)
        try:
            columns[position] = infer(position, cells)
        except UsageError as question:
            questions[position] = str(question)

    proven = proven_decimal_marks(columns.values())
    trusted_formats = {} if _contradicts_training(columns, formats) else formats
    for position, column in list(columns.items()):
        ambiguity = column.ambiguity
        if ambiguity is None:
            continue
        decimal = options.decimal or _settle(ambiguity, sheet, proven, trusted_formats.get(position))
        if decimal is None:
            questions[position] = _question_about(sheet.names[position], ambiguity)
            del columns[position]
        elif decimal != ambiguity.mark:
            reread = infer(position, sheet.read(position), decimal)
            columns[position] = replace(reread, ambiguity=replace(ambiguity, mark=decimal))
    return InferredTypes(columns, dict(sorted(questions.items())))


def _contradicts_training(columns: Mapping[int, TypedColumn], formats: Mapping[int, ColumnFormat]) -> bool:
    """Whether some column proves another decimal mark than it had in training."""
    return any(
        {column.decimal, formats[position].decimal} == {"point", "comma"}
        for position, column in columns.items()
        if position in formats
    )


def _settle(
    ambiguity: AmbiguousDecimal, sheet: Sheet, proven: set[DecimalMark], trained: ColumnFormat | None
) -> DecimalMark | None:
    """Return the decimal mark that training, the format or the other columns show. With None, the user is asked."""
    if trained is not None and trained.decimal is not None:
        is_settled_by_format = sheet.has_decimal_points and not trained.overrules_format
        if not is_settled_by_format:
            return trained.decimal
    if proven == {"point"} or sheet.has_decimal_points:
        return "point"
    if not (proven or ambiguity.may_be_thousands or sheet.has_semicolons):
        return "point"
    if proven == {"comma"} and ambiguity.mark == "comma":
        return "comma"
    return None


def _question_about(name: str, ambiguity: AmbiguousDecimal) -> str:
    digits = re.sub(r"[^\d.,]", "", ambiguity.example)
    as_fraction = digits.replace(",", ".")
    as_thousands = re.sub(r"\D", "", digits)
    other = "point" if ambiguity.mark == "comma" else "comma"
    return (
        f"column {name!r} has numbers such as {ambiguity.example!r}, which may mean {as_fraction} or {as_thousands}. "
        f"Pass --decimal {ambiguity.mark} for the first, or --decimal {other} for the second."
    )
