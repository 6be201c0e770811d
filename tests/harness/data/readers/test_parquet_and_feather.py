import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from harness import UsageError
from harness.data import limits
from harness.data.readers.parquet_and_feather import open_parquet

ROWS = 4000
LABELS = np.arange(ROWS) % 2


def parquet(table, **options):
    pyarrow.parquet.write_table(table, content := io.BytesIO(), **options)
    return content.getvalue()


def test_columns_of_one_name_keep_their_own_values(load):
    table = load(parquet(pa.table([[1.5, 2.5], [7.5, 3.5], [0, 1]], names=["x", "x", "y"])))
    assert table.numbers.tolist() == [[1.5, 7.5], [2.5, 3.5]]


def test_a_far_date_from_spark_does_not_wrap_around():
    dates = [datetime.datetime(1970, 1, 2), datetime.datetime(9999, 12, 31)]
    content = parquet(pa.table({"until": dates, "y": [0, 1]}), use_deprecated_int96_timestamps=True)
    assert list(open_parquet(io.BytesIO(content), len(content)).read(0)) == dates


def test_a_frame_and_its_parquet_file_give_one_table(load):
    frame = pd.DataFrame(
        {
            "shop": ["a", "b", "a", "b"],
            "zip": pd.Categorical([30, 10, None, 10]),
            "customer": pd.array([2**60, 2**60 + 1, None, 2**60], "Int64"),
            "y": [0, 1, 1, 0],
        }
    ).set_index("shop")
    from_file, from_frame = (load(source, target="last", group="customer") for source in (frame.to_parquet(), frame))
    assert (from_file.columns, list(from_file.is_categorical)) == (["shop", "zip"], [True, True])
    assert list(from_file.groups) == [0, 1, 2, 0]
    assert from_file.content_hash == from_frame.content_hash


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("x" * 1000, {}),
        ("x" * 1000, {"use_dictionary": False, "column_encoding": {"x": "DELTA_BYTE_ARRAY"}}),
        ("x" * 1000, {"use_dictionary": False}),
        (["x" * 1000], {}),
    ],
    ids=["dictionary", "deltas", "compression", "lists"],
)
def test_parquet_that_expands_past_the_limit_is_refused(load, monkeypatch, cell, options):
    monkeypatch.setattr(limits, "EXPANSION_ALWAYS_ALLOWED", 1 << 20)
    content = parquet(pa.table({"x": [cell] * ROWS, "y": LABELS}), compression="zstd", **options)
    with pytest.raises(UsageError, match="expands more than the limit"):
        load(content)


def test_runs_of_numbers_and_feather_have_the_same_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALWAYS_ALLOWED", 1 << 20)
    table = pa.table({"x": np.zeros(200_000), "y": np.zeros(200_000)})
    pyarrow.feather.write_feather(table, feather := io.BytesIO(), compression="zstd")
    views = pl.select(x=pl.repeat("x" * 100_000, 1000), y=0).write_ipc(None)
    for content in (parquet(table), feather.getvalue(), views.getvalue()):
        with pytest.raises(UsageError, match="expands more than the limit"):
            load(content)
