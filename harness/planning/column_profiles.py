"""A table's columns in a few numbers each, for the report."""

import numpy as np

from harness.core.arrays import Array
from harness.data.table import Table
from harness.storage.records import ColumnProfile

MOST_COLUMNS = 200  # of each kind
_MOST_ROWS = 20_000  # for a median


def profile_columns(table: Table) -> list[ColumnProfile]:
    numeric, categorical = (
        np.flatnonzero(flags)[:MOST_COLUMNS] for flags in (~table.is_categorical, table.is_categorical)
    )
    numbers = table.numbers[:, :MOST_COLUMNS]
    numbers = numbers.tocsc() if table.is_sparse else numbers
    profiles = {}
    for position, at in enumerate(numeric):
        values = numbers[:, position].toarray().ravel() if table.is_sparse else numbers[:, position]
        profiles[at] = profile_numbers(table.columns[at], values)
    for position, at in enumerate(categorical):
        profiles[at] = ColumnProfile(
            name=table.columns[at],
            is_categorical=True,
            missing_share=float(np.mean(table.codes[:, position] == 0)),
            levels=len(table.levels[position]),
            quantiles=[],
        )
    return [profiles[at] for at in sorted(profiles)]


def profile_numbers(name: str, values: Array) -> ColumnProfile:
    values = np.ascontiguousarray(values)
    finite = values[np.isfinite(values)]
    sample = finite[:: len(finite) // _MOST_ROWS + 1]
    quantiles = [finite.min(), np.quantile(sample, 0.5, method="lower"), finite.max()] if len(finite) else []
    return ColumnProfile(
        name=name,
        is_categorical=False,
        missing_share=float(np.isnan(values).mean()),
        levels=None,
        quantiles=[float(value) for value in quantiles],
    )
