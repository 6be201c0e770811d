import math

import numpy as np
import pytest

import harness

ACCURACY = harness.MetricSpec("accuracy", max, higher_is_better=True)

PLUGIN = """
    import harness, numpy as np

    class Heedless:
        def __init__(self, n_estimators=30, early_stopping_rounds=None):
            self.n_estimators_, self.patience = n_estimators, early_stopping_rounds
        def fit(self, X, y, validation=None):
            self.slope = np.polyfit(X[:, 0], y, 1)[0]
        def predict(self, X):
            return X[:, 0] * self.slope * (1 - 0.9**self.n_estimators_)

    class Heedful(Heedless):
        def fit(self, X, y, validation=None):
            super().fit(X, y)
            rounds, losses = self.n_estimators_, []
            for self.n_estimators_ in range(1, rounds + 1):
                losses.append(np.mean((self.predict(validation[0]) - validation[1]) ** 2))
            self.n_estimators_ = int(np.argmin(losses)) + 1

    def shrunk(y, predicted):
        return abs(predicted.std() / y.std() - 0.4)

    @harness.hookimpl
    def harness_metrics():
        return [harness.MetricSpec("shrunk", shrunk)]

    @harness.hookimpl
    def harness_estimators():
        names = harness.Vocabulary({name: name for name in ("n_estimators", "early_stopping_rounds")}, family=None)
        return [
            harness.EstimatorSpec(kind.__name__, regressor=kind, vocabulary=names, params={"early_stopping_rounds": 3})
            for kind in (Heedless, Heedful)
        ]
"""


def stop(scores, losses):
    """The rounds that were fitted, and those that are kept."""
    stopping = harness.EarlyStopping(3, ACCURACY)
    fitted = next(rounds for rounds, pair in enumerate(zip(scores, losses, strict=True), 1) if stopping.is_done(*pair))
    return fitted, stopping.best_rounds


@pytest.mark.parametrize(
    ("scores", "losses", "expected"),
    [
        ([1, 1, 1, 1, 1, 1, 1, 1], [9, 8, 7, 6, 5, 6, 7, 8], (8, 5)),
        ([1, 0, 0, 0, 2, 1, 1, 1], [9, 8, 7, 6, 5, 6, 7, 8], (8, 5)),
        ([1, 2, 3, 4, 5, 4, 4, 4], [1, 2, 3, 4, 5, 6, 7, 8], (8, 5)),
        ([1, 3, 2, 2, 2, 2, 2, 2], [9, 8, 7, 6, 7, 8, 9, 9], (7, 2)),
        ([math.nan] * 8, [9, 8, 7, 8, 9, 9, 9, 9], (6, 3)),
    ],
)
def test_a_fit_goes_on_while_the_metric_or_the_loss_improves(scores, losses, expected):
    assert stop(scores, losses) == expected


@pytest.fixture
def line():
    X = np.random.default_rng(0).normal(size=(200, 1))
    return harness.Dataset(X, X[:, 0] * 1e-6)


def test_a_plugins_metric_stops_a_booster_in_the_targets_own_units(run, write, line):
    """At a rate of 0.1, five rounds take the predictions 41% of the way."""
    names = ["lightgbm[learning_rate=0.1,n_estimators=20,min_samples_leaf=1]", "Heedful"]
    asked = {"data": line, "estimators": names, "plugins": write("p.py", PLUGIN), "folds": 1, "in_process": True}
    by_loss, by_metric = (list(run(**asked, metric=name).trials.values()) for name in ("rmse", "shrunk"))
    assert (by_loss[0].rounds, by_metric[0].rounds) == (20, 5)
    assert (by_loss[1].warnings, by_metric[0].warnings) == ([], [])
    assert by_metric[1].warnings[0].startswith("stopped early on its own loss and not on the metric")


def test_a_model_that_stopped_at_once_learned_nothing_or_ignored_early_stopping_is_named(run, write, line):
    expected = {
        "sklearn-gbdt[learning_rate=1,max_depth=30,n_estimators=1]": [],
        "lightgbm[learning_rate=2.5,early_stopping_rounds=2]": ["stopped at its first round"],
        "sklearn-cart[min_samples_leaf=150]": ["learned nothing, and gave every row the same prediction"],
        "Heedless[n_estimators=30]": ["ignored early stopping"],
        "Heedful[n_estimators=30]": [],
        "baseline": [],
    }
    outcome = run(data=line, estimators=list(expected), plugins=write("p.py", PLUGIN), folds=1, in_process=True)
    assert dict(zip(expected, (trial.warnings for trial in outcome.trials.values()), strict=True)) == expected
