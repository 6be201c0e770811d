import numpy as np
import pandas as pd
import scipy.sparse
from numba.core import event

from reference_impls import (
    AdaBoostRegressor,
    C45Classifier,
    CARTClassifier,
    CatBoostClassifier,
    ExtraTreesClassifier,
    GBDTClassifier,
    LightGBMRegressor,
    XGBoostClassifier,
    compile_kernels,
)


def test_nothing_is_left_to_compile():
    """Otherwise a benchmark could time the compiler."""
    compile_kernels()
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 9))
    y = random.integers(0, 3, 6000)
    X.flags.writeable = y.flags.writeable = False
    wide_indices = scipy.sparse.csr_array(X)
    wide_indices.indices = wide_indices.indices.astype("i8")
    wide_indices.indptr = wide_indices.indptr.astype("i8")
    frame = pd.DataFrame({"many": pd.Categorical(np.arange(6000) % 700), "x": X[:, 0].astype("f4")})
    options = {"n_estimators": 2, "max_bins": np.int16(300), "subsample": 0.5, "colsample": 0.5, "min_split_gain": 2}
    with event.install_recorder("numba:compile") as compilations:
        for table in (X, np.asfortranarray(X, "f4"), X[:, :1], frame, wide_indices):
            for model, target in [(GBDTClassifier, y), (XGBoostClassifier, y > 0), (LightGBMRegressor, X[:, 0])]:
                model(**options).fit(table, target, y + 1, validation=(table, target)).predict(table[:1])
            for model in (ExtraTreesClassifier(n_estimators=2), C45Classifier(), CARTClassifier(max_bins=np.int8(9))):
                model.set_params(max_depth=np.int8(12)).fit(table, y, y + 1).predict(table[:1])
            AdaBoostRegressor(n_estimators=2, criterion="absolute_error").fit(table, X[:, 0]).predict(table[:1])
            ordered = CatBoostClassifier(n_estimators=2, max_bins=300, boosting_type="Ordered", reg_lambda=1)
            ordered.fit(table, y, y + 1, validation=(table, y)).predict(table[:1])
    assert [entry.data["dispatcher"] for _, entry in compilations.buffer] == []
