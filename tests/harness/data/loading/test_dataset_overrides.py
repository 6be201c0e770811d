"""A Dataset from Python, with the options that change its columns and its splits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from harness import Dataset, UsageError
from harness.data.loading.schema import Schema
from harness.data.loading.sources import DatasetEntry, load_all
from harness.data.options import DataOptions
from harness.data.splits import make_splits
from harness.plugin_api.registry import Registry

_random = np.random.default_rng(0)
X = pd.DataFrame({"target": _random.normal(size=30), "b": _random.normal(size=30), "g": np.arange(30) % 6})
Y = _random.normal(size=30)


def sides(table):
    [split] = make_splits(table, 1, 1, seed=0)
    return list(np.flatnonzero(split.is_training)), list(np.flatnonzero(split.is_test))


@pytest.mark.parametrize(("drop", "columns"), [("g", ["target", "b"]), ("target", ["b", "g"])])
def test_a_feature_may_be_called_target(load, drop, columns):
    table = load(Dataset(X, Y), drop=drop)
    assert (table.columns, table.numbers.tolist(), list(table.y)) == (columns, X[columns].to_numpy().tolist(), list(Y))


def test_an_option_about_columns_changes_nothing_else(load):
    table = load(Dataset(X.set_index("g"), Y, warnings=["Made up."]), drop="b")
    assert (table.columns, table.warnings) == (["target"], ["Made up."])
    assert list(load(Dataset(X.set_index("g"), Y), group="g").groups) == list(X["g"])


@pytest.mark.parametrize("option", ["group", "time"])
def test_a_given_test_set_stays_whole(load, option):
    table = load(Dataset(X[:23], Y[:23]), test=Dataset(X[23:].iloc[:, ::-1], Y[23:]), **{option: "g"})
    assert sides(table) == (list(range(23)), list(range(23, 30)))
    assert list(table.numbers[:, 0]) == list(X["target"])


def test_a_split_may_name_its_training_rows(load):
    y = np.where(np.arange(30) == 0, np.nan, Y)
    table = load(Dataset(X, y, splits=[[(np.arange(11), np.arange(21, 26))]]))
    assert sides(table) == (list(range(10)), list(range(20, 25)))
    with pytest.raises(UsageError, match="trains on rows that it also tests"):
        load(Dataset(X, Y, splits=[[(np.arange(11), np.arange(10, 20))]]))


def test_datasets_are_one_only_if_their_splits_are():
    folds = [[0, 1], [0, 1], [2, 3], ([5, 6], [0, 1])]
    entries = [DatasetEntry(Dataset(X, Y, splits=[[fold]]), {}) for fold in folds]
    assert len(load_all(entries, {}, {}, Registry(), seed=0)) == 3


def test_polars_serves_wherever_pandas_does(load):
    frame = X.assign(g=X["g"].map("shop {}".format))
    table = load(Dataset(pl.from_pandas(frame), pl.Series(Y)))
    assert (table.columns, table.content_hash) == (list(X), load(Dataset(frame, Y)).content_hash)
    numbers, codes = Schema.of(table).read(pl.from_pandas(frame), DataOptions())
    assert (numbers.tolist(), codes.tolist()) == (table.numbers.tolist(), table.codes.tolist())
