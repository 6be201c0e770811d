"""The rows on which boosters are compared.

The numbers have 32 positive whole levels, so that binning loses nothing and LightGBM's special bin for zero
plays no part.
"""

from dataclasses import dataclass
from typing import Any, Literal

type Feature = Literal["categories", "missing values", "weights"]

_CLASS_EDGES = {"binary": [0.5], "multiclass": [0.0, 1.5]}
_LEVELS = 12
_MISSING_SHARE = 0.15


@dataclass(frozen=True)
class Rows:
    X: Any
    y: Any
    weights: Any
    fresh: Any  # other rows, whose numbers lie between the levels


def make_rows(task: str, features: tuple[Feature, ...]) -> Rows:
    import numpy as np

    random = np.random.default_rng(0)
    # Each category needs rows enough to be split off by itself.
    count = 3000 if "categories" in features else 600
    X = random.integers(1, 33, (count, 4)).astype(np.float32)
    fresh = random.uniform(1, 32, (count, 4)).astype(np.float32)
    signal = (X[:, 0] - 16) / 8 + np.sin(X[:, 1] / 4) + X[:, 2] * X[:, 3] / 400 + random.normal(size=count)

    if "categories" in features:
        for table in (X, fresh):
            table[:, 3] = random.integers(_LEVELS, size=count)
        signal += random.normal(size=_LEVELS)[X[:, 3].astype(int)]
    if "missing values" in features:
        for table in (X, fresh):
            table[random.random(table.shape) < _MISSING_SHARE] = np.nan
    weights = None
    if "weights" in features:
        weights = random.uniform(0.2, 3, count)
        weights /= weights.mean()  # CatBoost scales λ by the mean weight

    y = signal.astype(np.float32) if task == "regression" else np.digitize(signal, _CLASS_EDGES[task])
    if "categories" in features:
        return Rows(_with_categorical_last(X), y, weights, _with_categorical_last(fresh))
    return Rows(X, y, weights, fresh)


def _with_categorical_last(matrix: Any) -> Any:
    import numpy as np
    import pandas as pd

    codes = np.nan_to_num(matrix[:, -1], nan=-1).astype(int)
    frame = pd.DataFrame(matrix[:, :-1]).add_prefix("x")
    return frame.assign(category=pd.Categorical.from_codes(codes, range(_LEVELS)))


def class_suffix(task: str) -> str:
    """Return how the names of estimator classes end for this task, in every library."""
    return "Regressor" if task == "regression" else "Classifier"
