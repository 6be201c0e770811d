"""A table's columns in a few numbers each, for the report."""

import numpy as np

from harness.core.arrays import Array
from harness.data.table import Table
from harness.storage.records import ColumnProfile

MAX_COLUMNS = 200  # So many numeric columns are profiled, and so many categorical ones.
_MAX_ROWS = 20_000  # A median is taken from a sample of so many rows.


def profile_columns(table: Table) -> list[ColumnProfile]:
    numeric = np.flatnonzero(~table.is_categorical)[:MAX_COLUMNS]
    categorical = np.flatnonzero(table.is_categorical)[:MAX_COLUMNS]
    numbers = table.numbers[:, :MAX_COLUMNS]
    if table.is_sparse:
        numbers = numbers.tocsc()
    profiles = {}
    for position, column in enumerate(numeric):
        values = numbers[:, position].toarray().ravel() if table.is_sparse else numbers[:, position]
        profiles[column] = profile_numbers(table.columns[column], values)
    for position, column in enumerate(categorical):
        profiles[column] = ColumnProfile(
            name=table.columns[column],
            is_categorical=True,
            missing_share=float(np.mean(table.codes[:, position] == 0)),
            levels=len(table.levels[position]),
            quantiles=[],
        )
    return [profiles[column] for column in sorted(profiles)]


def profile_numbers(name: str, values: Array) -> ColumnProfile:
    values = np.ascontiguousarray(values)
    finite = values[np.isfinite(values)]
    sample = finite[:: len(finite) // _MAX_ROWS + 1]
    quantiles = [finite.min(), np.quantile(sample, 0.5, method="lower"), finite.max()] if len(finite) else []
    return ColumnProfile(
        name=name,
        is_categorical=False,
        missing_share=float(np.isnan(values).mean()),
        levels=None,
        quantiles=[float(value) for value in quantiles],
    )
