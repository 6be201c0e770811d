from pathlib import Path

import pytest

import harness_plugins
from harness.data.loading.sources import DatasetEntry, load_all
from harness.plugin_api.registry import Registry


def load(text):
    return load_all([DatasetEntry(text, {})], {}, {}, Registry(), seed=0)[0].table


@pytest.mark.parametrize(
    ("name", "task", "rows", "features"),
    [
        ("telco-churn", "binary", 7043, 19),
        ("titanic", "binary", 1309, 3),
        ("credit", "binary", 4454, 13),
        ("flights", "binary", 100_000, 9),
        ("hpc-jobs", "multiclass", 4331, 7),
        ("ames-housing", "regression", 2930, 73),
        ("diamonds", "regression", 53_940, 9),
        ("breast-cancer", "binary", 569, 30),
        ("digits", "multiclass", 1797, 64),
        ("dense[rows=300,features=2]", "binary", 300, 2),
        ("wide[rows=40,task=regression]", "regression", 40, 500),
        ("sparse[rows=300,features=130]", "binary", 300, 130),
        ("categorical[rows=300,task=multiclass]", "multiclass", 300, 10),
    ],
)
def test_shapes(name, task, rows, features):
    table = load(name)
    assert (table.task.name, table.rows, len(table.columns)) == (task, rows, features)


def test_flights_holds_nothing_known_only_after_departure():
    assert {"dep_time", "dep_delay", "arr_time", "arr_delay", "air_time"}.isdisjoint(load("flights").columns)


@pytest.mark.parametrize("name", ["dense", "wide", "sparse", "categorical"])
def test_generators_follow_their_seed(name):
    first, again, other = (load(f"{name}[rows=200,seed={seed}]").content_hash for seed in (1, 1, 2))
    assert first == again != other


def test_the_bundled_tables_are_small_and_credited():
    folder = Path(harness_plugins.__file__).parent / "datasets/tables"
    tables, credits = list(folder.glob("*.parquet")), (folder / "README.md").read_text("utf-8")
    assert sum(table.stat().st_size for table in tables) < 5_000_000
    assert [f"`{table.stem}`" in credits for table in tables] == [True] * 7
