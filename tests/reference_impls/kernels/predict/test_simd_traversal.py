import numpy as np
import pandas as pd
import pytest

from reference_impls import CatBoostClassifier, LightGBMRegressor, RandomForestClassifier, XGBoostClassifier
from reference_impls.model import predictor

MODELS = [
    XGBoostClassifier(n_estimators=3),
    LightGBMRegressor(n_estimators=3, max_leaves=100, min_samples_leaf=2),
    CatBoostClassifier(n_estimators=3, max_depth=9),
    RandomForestClassifier(n_estimators=3, max_depth=4, random_state=0),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_vector_tests_find_the_leaves_that_stepping_does(model, dtype):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 5))
    X[:, 3] = random.integers(0, 64, 3000)
    X[:, 4] = random.integers(0, 2, 3000)
    y = (X[:, 0] > 0) * 4 + (X[:, 1] > X[:, 2]) * 2 + (X[:, 3] % 3 == X[:, 4]) + 2 * (random.random(3000) < 0.3)
    X[random.random(X.shape) < 0.1] = np.nan
    trees = model.fit(pd.DataFrame(X).astype({3: "category", 4: "category"}), y.astype(int)).ensemble_
    assert trees.predictor.trees["vector_tests"].all()

    # Values on a threshold, and on either side of it, tell whether it was rounded the right way.
    rows = X[:1001].astype(dtype)
    is_number = np.isin(trees.nodes["feature"], [0, 1, 2])
    for row, node in zip(rows, random.choice(trees.nodes[is_number], 900), strict=False):
        nearest = dtype(node["threshold"])
        row[node["feature"]] = np.nextafter(nearest, random.choice(np.array([-np.inf, nearest, np.inf], dtype)))
    stepping = trees.predictor._replace(trees=trees.predictor.trees.copy())
    stepping.trees["vector_tests"] = 0
    swept, stepped = (
        predictor.run_predictor(variant, rows, np.zeros((len(trees.initial_scores), len(rows))), 1)
        for variant in (trees.predictor, stepping)
    )
    assert np.array_equal(swept, stepped)


def test_a_symmetric_tree_takes_one_vector_test_for_each_level():
    X = np.random.default_rng(0).normal(size=(2000, 8))
    trees = CatBoostClassifier(n_estimators=5).fit(X, X.sum(axis=1) > 0).ensemble_.predictor.trees
    assert trees["vector_tests"].tolist() == [6] * 5
