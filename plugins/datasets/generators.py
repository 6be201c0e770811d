"""Seeded synthetic tables of any size.

Each draws features, computes from them a signal with additive and interacting parts, and adds noise.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import harness

MAX_VALUES = 2 * 10**9
_INFORMATIVE = 20  # at most this many features carry the signal


def dense(
    *,
    rows: int = 100_000,
    features: int = 28,
    missing: float = 0.0,
    one_hot: int = 0,
    task: str = "binary",
    classes: int = 5,
    seed: int = 0,
) -> harness.Dataset:
    import numpy as np

    random = _start(rows, features, seed)
    if not (isinstance(missing, int | float) and 0 <= missing < 1):
        raise harness.UsageError(f"missing is the share of missing cells, from 0 to below 1, not {missing!r}.")
    _require("one_hot", one_hot, 0)
    _check_size(rows, features + one_hot)
    X = random.standard_normal((rows, features), np.float32)
    if one_hot:  # The first `one_hot` columns code one category.
        codes, _ = _categories(rows, 1, one_hot, random)
        X = np.hstack([codes == np.arange(one_hot), X])

    def signal() -> Any:
        used = X[:, one_hot:][:, :_INFORMATIVE]
        a, b, c, d = (used[:, column] for column in random.integers(used.shape[1], size=4))
        weights = random.normal(size=used.shape[1])
        total = np.einsum("ij,j->i", used, weights / np.linalg.norm(weights)) + 0.7 * a * b + np.sin(2 * c) + (d > 0.5)
        return total + np.einsum("ij,j->i", X[:, :one_hot], random.normal(size=one_hot)) if one_hot else total

    dataset = _with_target(X, signal, task, classes, random)
    if missing:
        X[random.random(X.shape, np.float32) < missing] = np.nan
    return dataset


def categorical(
    *,
    rows: int = 50_000,
    features: int = 10,
    levels: int = 1000,
    task: str = "binary",
    classes: int = 5,
    seed: int = 0,
) -> harness.Dataset:
    import pandas as pd

    random = _start(rows, features, seed)
    codes, signal = _categories(rows, features, levels, random)
    X = pd.DataFrame(
        {f"c{column}": pd.Categorical.from_codes(codes[:, column], range(levels)) for column in range(features)}
    )
    return _with_target(X, signal, task, classes, random)


def sparse(
    *,
    rows: int = 50_000,
    features: int = 1000,
    levels: int = 50,
    task: str = "binary",
    classes: int = 5,
    seed: int = 0,
) -> harness.Dataset:
    """`features` one-hot columns, in groups of `levels` that each code one category."""
    import numpy as np
    import scipy.sparse

    _require("features", features, 1)
    _require("levels", levels, 1)
    groups = -(-features // levels)
    random = _start(rows, groups, seed)
    codes, signal = _categories(rows, groups, min(levels, features), random)
    columns = np.minimum(codes + levels * np.arange(groups), features - 1).ravel()
    ones = np.ones(len(columns), np.float32)
    X = scipy.sparse.csr_matrix((ones, columns, groups * np.arange(rows + 1)), (rows, features))
    return _with_target(X, signal, task, classes, random)


def _require(name: str, value: object, lowest: int) -> None:
    if not isinstance(value, int) or not lowest <= value <= MAX_VALUES:
        raise harness.UsageError(f"{name} must be a whole number from {lowest} to {MAX_VALUES:,}, not {value!r}.")


def _check_size(rows: int, values_a_row: int) -> None:
    if rows * values_a_row > MAX_VALUES:
        raise harness.UsageError(f"That is {rows * values_a_row:,} values; the limit is {MAX_VALUES:,}.")


def _start(rows: int, values_a_row: int, seed: int) -> Any:
    """Checks the parameters that every generator has, and returns its source of random numbers."""
    import numpy as np

    _require("rows", rows, 1)
    _require("features", values_a_row, 1)
    _require("seed", seed, 0)
    _check_size(rows, values_a_row)
    return np.random.default_rng(seed)


def _categories(rows: int, features: int, levels: int, random: Any) -> tuple[Any, Callable[[], Any]]:
    """Codes whose frequencies fall off as real ones do, and a function that draws a signal from them."""
    import numpy as np

    _require("levels", levels, 1)
    frequencies = 1 / np.arange(1, levels + 1)
    codes = random.permutation(levels)[random.choice(levels, (rows, features), p=frequencies / frequencies.sum())]

    def signal() -> Any:
        effects = [random.normal(size=levels)[column] for column in codes.T[:_INFORMATIVE]]
        return sum(effects) / len(effects) ** 0.5 + 0.7 * effects[0] * effects[-1]

    return codes, signal


def _with_target(X: Any, signal: Callable[[], Any], task: Any, classes: int, random: Any) -> harness.Dataset:
    import numpy as np

    rows = X.shape[0]
    if task == "regression":
        return harness.Dataset(X, signal() + random.normal(scale=0.5, size=rows), task)
    _require("classes", classes, 2)
    if classes > 1000:
        raise harness.UsageError(f"classes can be 1,000 at most, not {classes:,}.")
    # Adding Gumbel noise and keeping the largest draws a class from the softmax of the signals.
    y = np.zeros(rows, int)
    largest = np.full(rows, -np.inf)
    for label in range(classes if task == "multiclass" else 2):
        logits = signal()
        utility = 1.5 * (logits - logits.mean()) + random.gumbel(size=rows)
        y[utility > largest] = label
        largest = np.maximum(utility, largest)
    return harness.Dataset(X, y, task)


@harness.hookimpl
def harness_datasets() -> list[harness.DatasetSpec]:
    return [
        harness.DatasetSpec("dense", dense, "Generated numbers: dense[rows=100000,features=28,missing=0,one_hot=0]"),
        harness.DatasetSpec(
            "wide",
            partial(dense, rows=50_000, features=500),
            "Generated numbers: wide[rows=50000,features=500]",
        ),
        harness.DatasetSpec("sparse", sparse, "Generated one-hot columns: sparse[rows=50000,features=1000,levels=50]"),
        harness.DatasetSpec(
            "categorical",
            categorical,
            "Generated categories: categorical[rows=50000,features=10,levels=1000]",
        ),
    ]
