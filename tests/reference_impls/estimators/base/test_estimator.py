import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import reference_impls
from reference_impls import (
    BaggingClassifier,
    BaggingRegressor,
    CatBoostClassifier,
    RandomTreesEmbedding,
    XGBoostClassifier,
    XGBoostRegressor,
)

CLASSES = [kind for name in reference_impls.__all__ if hasattr(kind := getattr(reference_impls, name), "fit")]


def expected_failures(estimator):
    if getattr(estimator, "bootstrap", False) or isinstance(estimator, RandomTreesEmbedding):
        reason = "a random draw for a row of weight 3 is not three draws"
    elif isinstance(estimator, XGBoostClassifier | CatBoostClassifier):
        reason = "a float32 gradient times 3 is not three such gradients, which decides this 15-row table's tied splits"
    else:
        return {}
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


def small(cls):
    quick = {"n_estimators": 10, "learning_rate": 0.3}
    return cls(**{name: value for name, value in quick.items() if name in cls().get_params()})


@parametrize_with_checks(
    [
        *map(small, CLASSES),
        BaggingClassifier(estimator=LogisticRegression(), n_estimators=2),
        BaggingRegressor(estimator=Ridge(), n_estimators=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "parameters",
    [{"max_depth": 0}, {"max_bins": 1}, {"subsample": 0}, {"learning_rate": np.nan}, {"reg_lambda": -1}, {"n_jobs": 0}],
    ids=str,
)
def test_a_bad_parameter_is_named(levels, parameters):
    X, _, y = levels
    with pytest.raises(ValueError, match=next(iter(parameters))):
        XGBoostRegressor(**parameters).fit(X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cls", [cls for cls in CLASSES if cls.__name__.endswith("Classifier")])
def test_infinities_are_values_like_any_other(cls):
    X = np.resize([-np.inf, np.inf, 0], (300, 1))
    assert small(cls).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1


def test_targets_too_small_for_float32_are_refused(levels):
    with pytest.raises(ValueError, match="Scale them up"):
        XGBoostRegressor().fit(levels[0], levels[2].astype(float) * 1e-200)


def test_early_stopping_asks_for_validation_rows(levels):
    X, _, y = levels
    with pytest.raises(ValueError, match="validation="):
        XGBoostRegressor(early_stopping_rounds=5).fit(X, y)


def test_labels_come_back_as_given_and_survive_pickling(levels):
    X, _, signal = levels
    y = np.array(["low", "mid", "high"])[np.digitize(signal, [0, 1.5])]
    model = pickle.loads(pickle.dumps(XGBoostClassifier().fit(X, y)))
    assert (model.predict(X) == y).mean() > 0.99


def test_fits_in_several_threads_do_not_disturb_each_other():
    X = np.random.default_rng(0).normal(size=(20_000, 10))

    def predictions(_):
        return XGBoostRegressor(n_estimators=10, n_jobs=2).fit(X, X[:, 0] * X[:, 1]).predict(X).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(predictions, range(4))) == {predictions(0)}


def test_a_grid_search_over_a_pipeline_gives_the_same_in_worker_processes(levels):
    X, _, y = levels
    pipeline = make_pipeline(StandardScaler(), XGBoostRegressor(n_estimators=10, n_jobs=2))
    here, elsewhere = (
        GridSearchCV(pipeline, {"xgboostregressor__max_depth": [1, 3]}, cv=2, n_jobs=jobs, error_score="raise").fit(
            X, y
        )
        for jobs in (1, 2)
    )
    assert list(here.cv_results_["mean_test_score"]) == list(elsewhere.cv_results_["mean_test_score"])
    assert elsewhere.best_params_ == {"xgboostregressor__max_depth": 3}


@pytest.mark.parametrize("kind", ["XGBoostRegressor", "RandomForestRegressor"])
def test_ctrl_c_stops_a_long_fit(kind):
    program = f"""if True:
        import numpy as np, reference_impls
        reference_impls.compile_kernels()
        X = np.random.rand(50_000, 10)
        print(flush=True)
        reference_impls.{kind}(n_estimators=10**6, n_jobs=2).fit(X, X[:, 0])
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_staged_predictions_are_those_of_shorter_fits(levels):
    X, fresh, signal = levels
    y = np.digitize(signal, [0, 1.5])
    stages = list(XGBoostClassifier(n_estimators=4).fit(X, y).staged_predict_proba(fresh))
    np.testing.assert_array_equal(
        stages, [XGBoostClassifier(n_estimators=n).fit(X, y).predict_proba(fresh) for n in (1, 2, 3, 4)]
    )


def test_importances_add_up_the_splits():
    X = np.array([[1.0, 7], [2, 7], [3, 7], [4, 7]])
    model = XGBoostRegressor(n_estimators=2, max_depth=1, learning_rate=1).fit(X, [2, 3, 6, 8])
    assert model.importances("gain") == pytest.approx([13.5 + 2.296875, 0])
    assert (list(model.importances("splits")), list(model.feature_importances_)) == ([2, 0], [1, 0])
