"""Whether the comparisons can be trusted: what a curve costs a fit, and how often luck is called a difference."""

import statistics
import time

import numpy as np
import pytest
from sklearn.datasets import make_classification

import harness
from harness.planning.parameters import resolve
from harness.plugin_api.registry import Registry
from harness.workers.inspection import RoundClock

BOOSTERS = ["xgboost", "lightgbm", "catboost", "sklearn-hgb", "sklearn-gbdt", "ref-xgboost"]
SEEDS = 8
NOISY = [
    "ref-xgboost[n_estimators=30,max_depth=4,colsample=0.3]",
    "ref-lightgbm[n_estimators=30,subsample=0.5,colsample=0.6]",
    "ref-extra-trees[n_estimators=3,max_depth=10]",
]
TABLES = [
    "titanic",
    "telco-churn",
    "hpc-jobs",
    "ames-housing",
    "diamonds",
    "flights",
    "dense[rows=50001]",
    "wide[rows=60000,features=100]",
    "dense[rows=500000,features=10]",
    "a given test set",
]


@pytest.mark.parametrize("name", BOOSTERS)
def test_clocking_the_rounds(name, benchmark, figures):
    """On a small table, where a round is shortest and the clock weighs most."""
    random, spec = np.random.default_rng(0), Registry().estimator(name)
    X = random.normal(size=(2000, 10)).astype(np.float32)
    y = (X[:, 0] + random.normal(size=2000) > 0).astype(int)
    keywords = resolve(spec, spec.classifier, {}, "matched", threads=1, seed=0).keywords

    def seconds(on_round):
        start = time.perf_counter()
        spec.classifier(**keywords).fit(X, y, on_round=on_round)
        return time.perf_counter() - start

    pairs = []
    benchmark.group = "clocking the rounds"
    benchmark.pedantic(lambda: pairs.append((seconds(None), seconds(RoundClock().tick))), rounds=15, warmup_rounds=1)
    ratio = statistics.median(clocked / plain for plain, clocked in pairs[1:])
    figures.append((benchmark.group, name, min(pairs)[0], f"clocked {ratio:.3f}× as long"))


def with_a_test_set():
    X, y = make_classification(120_000, 30, n_informative=12, flip_y=0.1, random_state=0)
    return harness.Dataset(X, y, splits=[[np.arange(60_000, 120_000)]])


@pytest.mark.parametrize("data", TABLES)
def test_copies_with_other_seeds(run, benchmark, figures, data):
    """The share of pairs that are called different on the default splits, before and after the adjustment."""
    source = with_a_test_set() if data == "a given test set" else data
    seeds = list(range(SEEDS))

    def p_values():
        for noisy in NOISY:
            copies = noisy.replace("]", f",random_state={seeds}]")
            [results] = run(
                data=source, estimators=copies, folds=None, mode="matched", threads=1, in_process=True
            ).by_dataset
            yield [matrix[np.triu_indices(SEEDS, 1)] for matrix in (results.differences.p_value, results.p_values)]

    benchmark.group = "seeds called different"
    before, after = np.mean(np.array(benchmark.pedantic(lambda: list(p_values()), rounds=1)) < 0.05, axis=(0, 2))
    figures.append((benchmark.group, data, benchmark.stats["min"], f"{after:.1%}, and {before:.1%} unadjusted"))
    assert after <= 0.05
