"""The small tables that the checks fit on."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.tasks import Task
from harness.plugin_api.specs import Dataset

ROWS = 600

type InputKind = Literal["categories", "missing", "sparse"]  # Each is a field of Handles.


def numeric(task: Task, rows: int = ROWS, features: int = 6) -> Dataset:
    """Three features decide the target, with some noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    signal = 2 * X[:, 0] + X[:, 1] + X[:, 1] * X[:, 2] / 2 + random.normal(size=rows) / 3
    return _dataset(X, signal, task)


def decided_by(kind: InputKind, task: Task) -> Dataset:
    """The target follows a feature that is categorical, that is missing at times, or that is in a sparse matrix."""
    random = np.random.default_rng(0)
    level = random.integers(0, 4, ROWS)
    noise = random.normal(size=ROWS)
    tables = {
        "categories": pd.DataFrame({"x": np.array(["a", "b", "c", None], object)[level], "noise": noise}),
        "missing": np.column_stack([np.array([0, 1, 2, np.nan])[level], noise]),
        "sparse": scipy.sparse.csr_matrix(np.column_stack([level, noise * (noise > 1)])),
    }
    return _dataset(tables[kind], level + random.normal(size=ROWS) / 10, task)


def contradictory(task: Task, favoured_half: int | None = None) -> Dataset:
    """Each row has a twin with the opposite target. Weights can favour the even rows (0) or the odd ones (1)."""
    X = np.random.default_rng(0).normal(size=(ROWS // 2, 2)).repeat(2, axis=0)
    half = np.arange(ROWS) % 2
    signal = np.where(half == 0, X[:, 0], 1 - X[:, 0])
    weights = None if favoured_half is None else np.where(half == favoured_half, 1, 0.01)
    return _dataset(X, signal, task, weights)


def _dataset(X: Any, signal: Array, task: Task, weights: Array | None = None) -> Dataset:
    y = signal
    if task.is_classification:
        quantiles = [1 / 3, 2 / 3] if task.is_multiclass else [0.5]
        y = np.digitize(signal, np.quantile(signal, quantiles))
    return Dataset(X, y, task.name, weights=weights)
