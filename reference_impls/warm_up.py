"""Compiling ahead of need."""

import functools

import numpy as np
import pandas as pd
import scipy.sparse

from .cart import CARTClassifier
from .catboost import CatBoostRegressor
from .kernels import board
from .lightgbm import LightGBMRegressor
from .quinlan import C45Classifier
from .threads import Team
from .unseen_values import rows_with_unseen_values
from .xgboost import XGBoostClassifier, XGBoostRegressor


@functools.cache
def compile_kernels() -> None:
    """Compile every kernel, or load it from the cache, so that no later fit or prediction waits for that.

    It starts no thread, so the process can still fork afterwards.
    """
    board.assist(Team(1).board, 0)
    labels = np.arange(12) % 3
    for dtype in (np.float32, np.float64):
        dense = labels.reshape(-1, 1).astype(dtype)
        rows_with_unseen_values(dense, [0], [dense[0]], Team(1))
        for X in (dense, scipy.sparse.csr_array(dense)):
            XGBoostRegressor(n_estimators=1, n_jobs=1).fit(X, labels).predict(X)
    for y in (labels, labels > 0):
        XGBoostClassifier(n_estimators=1, n_jobs=1).fit(dense, y)
    one_hot = scipy.sparse.csr_array(np.eye(3)[labels])
    LightGBMRegressor(n_estimators=1, n_jobs=1, skip_zeros=False).fit(one_hot, labels)
    frame = pd.DataFrame({"number": labels, "category": pd.Categorical(labels)})
    CatBoostRegressor(n_estimators=1, n_jobs=1).fit(frame, labels)
    for tree in (CARTClassifier, C45Classifier):
        tree(n_jobs=1).fit(frame, labels)
