"""Refusing a parameter that names columns by position, where the estimator's positions are not the user's."""

from collections.abc import Collection, Mapping

from harness.core.errors import UsageError
from harness.core.wording import listing
from harness.data.table import Table
from harness.plugin_api.specs import Handles
from harness.plugin_api.vocabulary import Parameters


def check_positions(
    estimator: str, keywords: Parameters, by_position: Collection[str], handles: Handles, table: Table
) -> None:
    for name in by_position:
        value = keywords.get(name)
        if not _names_columns(value):
            continue
        if reason := _why_positions_move(table, handles):
            raise UsageError(f"{estimator} can't honour {name} on {table.name}: it goes by position, and {reason}.")
        if isinstance(value, Mapping) and any(isinstance(key, str) for key in value):
            raise UsageError(f"{estimator} can't honour {name}={value!r}: give the columns by position, not by name.")


def _names_columns(value: object) -> bool:
    """A plain word, such as `pairwise` or `from_dtype`, holds for whichever columns there are."""
    return value is not None and not (isinstance(value, str) and value.isidentifier())


def _why_positions_move(table: Table, handles: Handles) -> str | None:
    formats = table.column_formats.values()
    if dates := dict.fromkeys(column_format.column for column_format in formats if column_format.part):
        return f"the dates in {listing(dates)} become other features. Make numbers of them, or --drop them"
    if table.left_out:
        return f"{listing(table.left_out)} became no feature. Say which columns count, with --drop or --keep"
    if table.is_categorical.any() and not handles.categories:
        names = [name for name, flag in zip(table.columns, table.is_categorical, strict=True) if flag]
        return f"it gets a column for each level of {listing(names)}. Code those as numbers, or --drop them"
    return None
