"""Compile the kernels that only distributed fits use, by one small fit on a single worker."""

import numpy as np

import harness
from reference_impls import XGBoostRegressor

if __name__ == "__main__":
    X = np.arange(20, dtype=np.float32).reshape(10, 2)
    with harness.local_cluster(workers=1) as client, client.as_current():
        XGBoostRegressor(n_estimators=1, tree_learner="data").fit(X, X[:, 0])
