"""What the harness itself costs."""

import time

import numpy as np
import pytest

from harness.scoring import Predictions


@pytest.mark.parametrize("arguments", ["--help", "list"])
def test_start_up(command, benchmark, figures, arguments):
    benchmark.group = "start-up"
    assert benchmark.pedantic(command, (arguments,), rounds=10).returncode == 0
    figures.append((benchmark.group, arguments, benchmark.stats["median"], "median"))


@pytest.mark.parametrize("data", ["titanic", "telco-churn", "ames-housing"])
def test_cost_of_a_trial(run, benchmark, figures, data):
    """The time that 200 further trials of `baseline` take, each with a split of its own to encode."""

    def seconds_for(repeats):
        start = time.perf_counter()
        assert run(data=data, folds=5, repeats=repeats, fresh=True).ok
        return time.perf_counter() - start

    benchmark.group = "cost of a trial"
    benchmark.pedantic(seconds_for, (41,), rounds=3, warmup_rounds=1)
    each = (benchmark.stats["min"] - min(seconds_for(1) for _ in range(3))) / 200
    benchmark.extra_info["seconds_a_trial"] = each
    figures.append((benchmark.group, data, each, ""))


def test_the_default_suite(command, benchmark, figures):
    benchmark.group = "default suite"
    assert command("run", "-d", "titanic", "-e", "ref-xgboost").returncode == 0  # compiles, if need be
    assert benchmark.pedantic(command, ("run", "--fresh"), rounds=1).returncode == 0
    figures.append((benchmark.group, "run", benchmark.stats["min"], ""))
    start = time.perf_counter()
    assert command("run").returncode == 0
    figures.append((benchmark.group, "run again", time.perf_counter() - start, "every trial saved"))


def test_a_report_of_10000_trials(stored, command, benchmark, figures):
    """50 datasets of 5,000 rows × 20 estimators × 10 folds, with all that a booster's trial records."""
    random, names = np.random.default_rng(0), [f"model-{number}" for number in range(20)]
    metrics = ("log_loss", "roc_auc", "average_precision", "accuracy", "f1")
    losses = {
        f"data-{at}": {name: list(random.normal(0.3 + place / 300, 0.01, 10)) for place, name in enumerate(names)}
        for at in range(50)
    }

    def fields(dataset, name, fold):
        seconds, rounds = random.lognormal(names.index(name) % 7 / 2, 0.1), np.geomspace(1, 500, 17).astype(int)
        curve = {"rounds": np.unique(rounds).tolist(), "is_clocked": True}
        curve |= {"seconds": [seconds * stop / 500 for stop in curve["rounds"]]}
        curve |= {"losses": [random.normal(0.3 + 0.4 / stop, 0.003) for stop in curve["rounds"]]}
        profile = {"curve": curve, "importances": {f"feature {at}": random.random() for at in range(50)}}
        profile["jackknife"] = {metric: random.normal(0.3, 0.003, 10).tolist() for metric in metrics if fold < 2}
        effective = {f"parameter_{at}": at / 7 for at in range(100)}
        scores = dict.fromkeys(metrics, losses[dataset][name][fold])
        return {
            "fit_seconds": seconds,
            "scores": scores,
            "effective_parameters": effective,
            **(profile if fold < 5 else {}),
        }

    def answers(*_):
        shares = random.dirichlet([1, 1], 500)
        return Predictions(np.arange(500), (random.random(500) < shares[:, 1]).astype(int), shares, None)

    stored(losses, fields=fields, answers=answers)
    benchmark.group = "report"
    assert benchmark.pedantic(command, ("report", "out"), rounds=3).returncode == 0
    figures.append((benchmark.group, "10,000 trials", benchmark.stats["median"], "median, start-up included"))
