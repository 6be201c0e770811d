"""Compiling ahead of need."""

import functools

import numpy as np
import pandas as pd
import scipy.sparse

from .binning.unseen_values import rows_with_unseen_values
from .core.thread_pool import ThreadPool
from .estimators.cart import CARTClassifier
from .estimators.catboost import CatBoostRegressor
from .estimators.id3_c45 import C45Classifier
from .estimators.lightgbm import LightGBMRegressor
from .estimators.xgboost import XGBoostClassifier, XGBoostRegressor
from .kernels.runtime import task_queue


@functools.cache
def compile_kernels() -> None:
    """Compile every kernel, or load it from the cache, so that no later fit or prediction waits for that.

    It starts no thread, so the process can still fork afterwards.
    """
    task_queue.worker_loop(ThreadPool(1).queue, 0)
    labels = np.arange(12) % 3
    for dtype in (np.float32, np.float64):
        dense = labels.reshape(-1, 1).astype(dtype)
        rows_with_unseen_values(dense, [0], [dense[0]], ThreadPool(1))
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
