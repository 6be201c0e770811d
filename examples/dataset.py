"""Two spirals, and a suite that runs them at two sizes.

python -m harness run spirals --plugin examples/dataset.py
"""

import numpy as np

import harness


def spiral(rows=2000):
    angle = np.linspace(0.5, 12, rows)
    side = np.arange(rows) % 2
    X = np.column_stack([np.cos(angle), np.sin(angle)]) * (angle * (2 * side - 1))[:, None]
    return harness.Dataset(X, side, task="binary")


@harness.hookimpl
def harness_datasets():
    return [harness.DatasetSpec("spiral", spiral)]


@harness.hookimpl
def harness_suites():
    return [harness.Suite("spirals", ["spiral[rows=[200,2000]]"], ["ref-xgboost", "baseline"], folds=3)]
