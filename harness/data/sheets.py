"""A Sheet is a raw table whose columns are read one at a time, so that only one is ever in memory as text."""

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
    read: Callable[[int], pd.Series]  # It returns the column at a position, as text or already typed.
    place_of: Callable[[int], str] = _data_row  # It names a row as the user would look for it, such as "line 7".
    notes: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()  # The file itself declares these columns categorical.
    default_target: str | None = None
    has_types: bool = False  # If the source has types, a column of text is text by the user's choice.
    weights: Array | None = None  # The file itself gives its rows these weights.
    has_decimal_points: bool = False  # The format prescribes decimal points, whatever the file holds.
    has_semicolons: bool = False  # Semicolons as separators go with decimal commas.
    last_number: int = 0  # This is the number of the line or worksheet row that holds the last row.
    first_gap: str | None = None  # This is the first place between the rows where a row was left out.

    @classmethod
    def of_frame(cls, frame: Any) -> Sheet:
        """`frame` is any value for which `is_frame` holds."""
        if not isinstance(frame, pd.DataFrame):
            table = pa.table(frame)
            return cls.of_arrow(table.schema, table.num_rows, table.column)
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        return cls(
            [str(name) for name in frame.columns],
            len(frame),
            lambda position: frame.iloc[:, position].reset_index(drop=True),
            has_types=True,
        )

    @classmethod
    def of_arrow(cls, schema: pa.Schema, rows: int, read: Callable[[int], pa.ChunkedArray]) -> Sheet:
        """A file that pandas wrote gives the same sheet as its DataFrame would."""
        metadata = schema.pandas_metadata or {}
        described = {column.get("field_name"): column for column in metadata.get("columns", [])}
        names = schema.names
        index = [position for position, name in enumerate(names) if name in metadata.get("index_columns", [])]
        named_index = [position for position in index if not names[position].startswith("__index_level_")]
        positions = named_index + [position for position in range(len(names)) if position not in index]

        def read_series(position: int) -> pd.Series:
            values = as_series(read(positions[position]))
            # Parquet keeps the type of a categorical only if it holds text.
            if described.get(names[positions[position]], {}).get("pandas_type") == "categorical":
                return values.astype("category")
            return values

        return cls([names[position] for position in positions], rows, read_series, has_types=True)

    def as_frame(self) -> pd.DataFrame:
        return pd.DataFrame(dict(enumerate(map(self.read, range(len(self.names)))))).set_axis(self.names, axis=1)


def joined_weights(*sheets: Sheet) -> Array | None:
    """Return the weights of the sheets' rows, one sheet after another. A row without a weight gets 1."""
    if all(sheet.weights is None for sheet in sheets):
        return None
    return np.concatenate([np.ones(sheet.rows) if sheet.weights is None else sheet.weights for sheet in sheets])


def is_frame(value: object) -> bool:
    """Whether it is a table of pandas, of Polars, or of another library that hands its tables to Arrow."""
    return hasattr(value, "__arrow_c_stream__") and hasattr(type(value), "columns")


def as_series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_integer(column.type) and column.null_count:  # As floats, long identifiers would run together.
        values = column.fill_null(0).to_numpy()
        return pd.Series(pd.arrays.IntegerArray(values, column.is_null().to_numpy(), copy=True))
    return column.to_pandas(date_as_object=False)
