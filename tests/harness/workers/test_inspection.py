import json

import numpy as np
import pytest

from harness.analysis import learning_curves

pytestmark = pytest.mark.in_process

# Ten rounds after a long start. Its loss falls with every round, and its stages are slow to give.
BOOSTER = """
    import time
    import harness, numpy as np

    class Clocked:
        n_estimators_ = 10
        def fit(self, X, y, on_round=None):
            time.sleep(0.1)
            for _ in range(10):
                time.sleep(0.01)
                on_round and on_round()
        def predict(self, X):
            return X[:, 0]
        def staged_predict(self, X):
            time.sleep(0.3)
            return (X[:, 0] + max(6 - stop, 0) for stop in range(1, 11))

    class Unclocked(Clocked):
        def fit(self, X, y):
            super().fit(X, y)

    class Fussy(Unclocked):
        def predict(self, X):
            assert len(X) > 1, "too few"
            return X[:, 0]

    @harness.hookimpl
    def harness_estimators():
        return [harness.EstimatorSpec(kind.__name__, regressor=kind) for kind in (Clocked, Unclocked, Fussy)]

    @harness.hookimpl
    def harness_datasets():
        x = np.arange(50.0)
        return [harness.DatasetSpec("line", lambda: harness.Dataset(x[:, None], x - 1, "regression"))]
"""


@pytest.mark.alone
def test_a_curve_follows_the_clock_and_is_taken_outside_the_fit(run, write):
    outcome = run(data="line", estimators=["Clocked", "Unclocked", "Fussy"], plugins=write("b.py", BOOSTER), folds=1)
    clocked, unclocked, fussy = outcome.trials.values()
    assert clocked.fit_seconds < 0.3 + 0.2
    assert clocked.curve.losses == [1 + max(6 - stop, 0) for stop in clocked.curve.rounds]
    assert clocked.curve.seconds[-1] == pytest.approx(clocked.fit_seconds, rel=0.02)
    assert (clocked.curve.is_clocked, unclocked.curve.is_clocked) == (True, False)
    assert clocked.curve.seconds[0] >= 0.11
    assert unclocked.curve.seconds[0] == pytest.approx(unclocked.fit_seconds / 10, rel=0.02)

    curve = learning_curves.learning_curves_of(outcome.by_dataset[0])[0]
    assert curve.rounds_to(1.01) == 6
    assert 0.159 < outcome.summary["seconds_to_quality"][0] < clocked.fit_seconds - 0.04
    assert (fussy.status, fussy.predict_one_seconds) == ("ok", None)
    assert "too few" in fussy.notes[0]


@pytest.mark.alone
def test_prediction_is_timed_for_one_row_and_for_a_batch(run, plugin):
    file = plugin(Slow="self.answer = lambda rows: time.sleep(0.002 + rows / 200_000) or np.full((rows, 2), 0.5)")
    [row] = run(estimators="Slow", plugins=file, folds=1).results.to_dict("records")
    assert 0.002 <= row["predict_one_seconds"] < 0.05 <= row["predict_batch_seconds"]
    assert row["batch_rows"] == 10_000


def test_each_split_has_a_seed_of_its_own(run):
    results = run(estimators=["sklearn-cart", "xgboost[seed=5,n_estimators=1]"], seed=7).results
    assert [json.loads(parameters)["random_state"] for parameters in results["parameters"]] == [7, 5, 10_007, 10_005]


@pytest.mark.parametrize("folds", [1, 3])
def test_copies_with_other_seeds_are_alike_and_a_real_gap_is_found(run, folds):
    copies = f"sklearn-cart[max_depth=4,min_samples_leaf=30,max_features=3,random_state={list(range(10))}]"
    outcome = run(data="dense[rows=6000,features=6]", estimators=[copies, "baseline"], folds=folds)
    differences = outcome.by_dataset[0].differences
    assert np.mean(differences.p_value[np.triu_indices(10, 1)] < 0.05) <= 0.1
    assert not outcome.summary.set_index("estimator").loc["baseline", "like_best"]
