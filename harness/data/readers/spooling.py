"""This module keeps a table's text in a temporary file, from which one column at a time can be read."""

import array
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.data import limits
from harness.data.sheets import Sheet

_CELLS_PER_BATCH = 200_000
_FEWEST_ROWS_PER_BATCH = 64


def spool(names: list[str], numbered: Iterator[tuple[int, Sequence[str | None]]], unit: str, files: ExitStack) -> Sheet:
    """Write the rows in batches, each of which holds one column after another. `unit` is what their numbers count."""
    path = files.enter_context(tempfile.NamedTemporaryFile()).name  # noqa: SIM115
    width = len(names)
    rows_per_batch = max(_CELLS_PER_BATCH // width, _FEWEST_ROWS_PER_BATCH)
    numbers = array.array("q")
    with pa.ipc.new_file(path, pa.schema({"cells": pa.large_string()})) as writer:
        while True:
            cells: list[str | None] = []
            for number, row in itertools.islice(numbered, rows_per_batch):
                numbers.append(number)
                cells += row
            if not cells:
                break
            limits.check_shape(len(numbers), width)
            by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
            writer.write(pa.record_batch([pa.array(cells, pa.large_string()).take(by_column)], ["cells"]))

    def read(position: int) -> pd.Series:
        with pa.memory_map(path) as mapped:
            reader = pa.ipc.open_file(mapped)
            batches = (reader.get_batch(index).column(0) for index in range(reader.num_record_batches))
            parts = [cells.slice(position * len(cells) // width, len(cells) // width) for cells in batches]
            return pd.Series(pa.concat_arrays([pa.array([], pa.large_string()), *parts]), dtype="str")

    def place_of(row: int) -> str:
        return f"{unit} {numbers[row]:,}"

    return Sheet(names, len(numbers), read, place_of, last_number=numbers[-1] if numbers else 0)
