import json
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.core.spec_strings import parse_as_search
from harness.core.tasks import BINARY
from harness.planning.configured_estimator import configure_estimator
from harness.planning.fingerprints.fingerprinter import Fingerprinter
from harness.plugin_api.registry import Registry
from harness.run_options import RunOptions

pytestmark = pytest.mark.in_process

# The one feature is the row's number, so the model can write down every row that it is shown.
SPY = """
    import json, time
    import harness, numpy as np

    class Constant:
        def __init__(self, guess=0.0, nap=0.0, early_stopping_rounds=None, n_estimators=None):
            self.guess, self.nap = guess, nap
        def fit(self, X, y, validation=None):
            assert self.guess >= 0, "negative"
            time.sleep(self.nap)
            self.seen = {"fit": X[:, 0].tolist(), "stop": validation[0][:, 0].tolist() if validation else []}
        def predict(self, X):
            if len(X) not in (1, 10_000) and not set(X[:, 0]) <= set(self.seen["fit"]):
                print(json.dumps(self.seen | {"scored": X[:, 0].tolist()}), file=open("seen.jsonl", "a"))
            return np.full(len(X), self.guess)

    @harness.hookimpl
    def harness_estimators():
        stops = harness.Vocabulary({"early_stopping_rounds": "early_stopping_rounds"})
        space = {"guess": harness.Range(0.0, 10.0)}
        return [
            harness.EstimatorSpec("constant", regressor=Constant, search_space=space, vocabulary=stops),
            harness.EstimatorSpec("spaceless", regressor=Constant),
            harness.EstimatorSpec("misspelt", regressor=Constant, search_space={"gues": [1, 2]}),
        ]
"""
ROWS = np.arange(100.0)


@pytest.fixture
def tune(run, write):
    """On targets with a median of 1 and a mean of 4."""

    def run_tuned(estimators="constant", vectors=None, **options):
        data = harness.Dataset(ROWS[:, None], np.where(ROWS % 4 == 0, 13.0, 1.0), "regression", **vectors or {})
        return run(
            data=data, estimators=estimators, plugins=write("spy.py", SPY), mode="tuned", **{"folds": 1} | options
        )

    return run_tuned


@pytest.mark.parametrize("vectors", [{}, {"groups": ROWS // 5}, {"times": ROWS}], ids=str)
def test_the_search_sees_no_test_row_and_keeps_its_own_parts_apart(tune, vectors):
    outcome = tune(vectors=vectors, budget=2)
    *searched, final = (json.loads(line) for line in Path("seen.jsonl").read_text().splitlines())
    assert final["scored"] == list(outcome.predictions("constant")["row"])
    assert len(searched) == 2 * 3
    for seen in searched:
        assert all(seen.values())
        assert len({row for rows in (*seen.values(), final["scored"]) for row in rows}) == sum(
            map(len, (*seen.values(), final["scored"]))
        )
        if "groups" in vectors:
            assert {row // 5 for row in seen["fit"]}.isdisjoint(row // 5 for row in seen["scored"])
        if "times" in vectors:
            assert max(seen["fit"]) < min(seen["stop"]) <= max(seen["stop"]) < min(seen["scored"])


@pytest.mark.parametrize(("metric", "best"), [("rmse", 4), ("mae", 1), ("r2", 4)])
def test_a_grid_is_one_estimator_that_chooses_by_the_users_metric(tune, metric, best):
    [row] = tune("constant[guess=[1,4,9]]", metric=metric).results.to_dict("records")
    assert (row["estimator"], row["candidates"]) == ("constant[guess=[1,4,9]]", 3)
    assert json.loads(row["tuned_parameters"]) == {"guess": best}
    assert json.loads(row["parameters"])["guess"] == best


def test_optuna_finds_the_optimum_within_the_budget_and_again_with_the_same_seed(tune):
    first, again = (tune(["constant", "spaceless"], budget=14, fresh=True) for _ in range(2))
    assert first.results["candidates"].tolist()[0] == 14
    assert json.loads(first.results["tuned_parameters"][0])["guess"] == pytest.approx(4, abs=1)
    assert list(first.results["tuned_parameters"]) == list(again.results["tuned_parameters"])
    assert [estimator.untuned for estimator in first.plan.estimators] == [False, True]


def test_a_time_budget_cuts_a_slow_candidate_short_and_stays_out_of_the_fit_time(tune):
    naps = str([0.001 * step for step in range(1, 4)] + [30]).replace(" ", "")
    rows = tune(["constant", f"constant[nap={naps}]"], budget="0.8s", seed=1, in_process=False).results
    assert rows["tuning_seconds"].between(0.8, 5).all()
    assert (rows["fit_seconds"] < 0.4).all()


def test_a_failing_candidate_is_passed_over_and_only_failures_fail_the_trial(tune):
    outcome = tune(["constant[guess=[-1,2]]", "constant[guess=[-1,-2]]"])
    assert list(outcome.results["status"]) == ["ok", "failed"]
    assert "candidates failed" in next(iter(outcome.trials.values())).notes[0]


def test_another_budget_or_metric_searches_again(tune):
    runs = [tune(budget=1), tune(budget=1), tune(budget=2), tune(budget=1, metric="mae")]
    assert len({outcome.results["invocation"][0] for outcome in runs}) == 3


def test_a_misspelt_dimension_is_refused(tune):
    with pytest.raises(harness.UsageError, match=r"search space.*Did you mean 'guess'"):
        tune("misspelt")


REGISTRY = Registry()


def configured(text):
    return configure_estimator(parse_as_search(text), BINARY, RunOptions().settings("tuned"), REGISTRY, Fingerprinter())


@pytest.mark.parametrize("settled", ["learning_rate", "eta"])
def test_what_the_user_settled_is_not_searched(settled):
    assert set(configured("xgboost").search_space) - set(configured(f"xgboost[{settled}=0.1]").search_space) == {
        "learning_rate"
    }


@pytest.mark.parametrize("name", [name for name in REGISTRY.estimators.values if name != "baseline"])
def test_every_built_in_has_a_space_that_it_honours_and_shares_with_its_counterpart(name):
    spec = REGISTRY.estimator(name)
    assert (
        configured(name).search_space == spec.search_space == REGISTRY.estimator(spec.counterpart or name).search_space
    )
