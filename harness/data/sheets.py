"""A table whose columns are read one at a time, so that only one is ever in memory as text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.core.arrays import Array


def _data_row(row: int) -> str:
    return f"row {row + 1:,}"


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    rows: int
    read: Callable[[int], pd.Series]  # text, or already typed
    place_of: Callable[[int], str] = _data_row  # as the user would look for that row
    notes: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()  # as the file itself declares
    default_target: str | None = None
    has_types: bool = False  # so that a column of text is text by the user's choice
    weights: Array | None = None  # of its rows, as the file itself gives them
    has_decimal_points: bool = False  # by its format, whatever it holds
    has_semicolons: bool = False  # which go with decimal commas
    last_number: int = 0  # of the line or row that holds its last row
    first_gap: str | None = None  # the first place between its rows where one was left out

    @classmethod
    def of_frame(cls, frame: Any) -> Sheet:
        """`frame` is anything that `is_frame`."""
        if not isinstance(frame, pd.DataFrame):
            table = pa.table(frame)
            return cls.of_arrow(table.schema, table.num_rows, table.column)
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        return cls(
            [str(name) for name in frame.columns],
            len(frame),
            lambda at: frame.iloc[:, at].reset_index(drop=True),
            has_types=True,
        )

    @classmethod
    def of_arrow(cls, schema: pa.Schema, rows: int, read: Callable[[int], pa.ChunkedArray]) -> Sheet:
        """What pandas wrote gives the same sheet as its DataFrame would."""
        about = schema.pandas_metadata or {}
        described = {column.get("field_name"): column for column in about.get("columns", [])}
        names = schema.names
        index = [at for at, name in enumerate(names) if name in about.get("index_columns", [])]
        named_index = [at for at in index if not names[at].startswith("__index_level_")]
        places = named_index + [at for at in range(len(names)) if at not in index]

        def read_series(position: int) -> pd.Series:
            values = as_series(read(places[position]))
            # Parquet keeps the type of a categorical only if it holds text.
            if described.get(names[places[position]], {}).get("pandas_type") == "categorical":
                return values.astype("category")
            return values

        return cls([names[at] for at in places], rows, read_series, has_types=True)

    def as_frame(self) -> pd.DataFrame:
        return pd.DataFrame(dict(enumerate(map(self.read, range(len(self.names)))))).set_axis(self.names, axis=1)


def joined_weights(*sheets: Sheet) -> Array | None:
    """Of their rows one after another. A row without a weight has 1."""
    if all(sheet.weights is None for sheet in sheets):
        return None
    return np.concatenate([np.ones(sheet.rows) if sheet.weights is None else sheet.weights for sheet in sheets])


def is_frame(value: object) -> bool:
    """Of pandas, of Polars, or of another library that hands its tables to Arrow."""
    return hasattr(value, "__arrow_c_stream__") and hasattr(type(value), "columns")


def as_series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_integer(column.type) and column.null_count:  # As floats, long identifiers would run together.
        values = column.fill_null(0).to_numpy()
        return pd.Series(pd.arrays.IntegerArray(values, column.is_null().to_numpy(), copy=True))
    return column.to_pandas(date_as_object=False)
