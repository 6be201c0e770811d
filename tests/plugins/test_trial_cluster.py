"""The distributed estimators, each on real worker processes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import harness
from harness_plugins.estimators import trial_cluster

SMALL = "n_estimators=5,max_depth=3"


def test_they_match_their_single_machine_versions_and_count_their_traffic(run):
    pairs = {"ref-lightgbm-data": "ref-lightgbm", "xgboost-dask": "xgboost", "lightgbm-dask": "lightgbm"}
    specs = [f"{name}[{SMALL}]" for pair in pairs.items() for name in pair]
    results = run(data="credit", estimators=specs, mode="matched", folds=1).results
    assert set(results["status"]) == {"ok"}, results["message"].tolist()
    for distributed, alone in zip(results[::2].itertuples(), results[1::2].itertuples(), strict=True):
        assert distributed.log_loss == pytest.approx(alone.log_loss, rel=0.01)
        assert (distributed.trees, distributed.leaves) == (alone.trees, alone.leaves)
        assert json.loads(distributed.measures)["loopback_bytes"] > 100_000
    ours = json.loads(results["measures"][0])
    assert ours["loopback_bytes"] > ours["setup_bytes"] + ours["training_bytes"] > 100_000


@pytest.fixture
def one_worker(monkeypatch):
    """A trial's cluster lasts as long as its process, so a fit in the tests' process gets one that ends."""
    with harness.local_cluster(1) as client:
        monkeypatch.setattr(trial_cluster, "_client", lambda workers, threads: client)
        yield


@pytest.mark.usefixtures("one_worker")
@pytest.mark.filterwarnings("ignore:Parameter n_jobs will be ignored")
def test_the_official_ones_predict_as_their_scikit_learn_classes():
    rows = pd.DataFrame({"f0": np.arange(200.0) * 7 % 200, "f1": pd.Categorical(np.arange(200) % 4)})
    y = (rows["f0"] > 80) ^ (rows["f1"] == 1)
    for name in ("xgboost-dask", "lightgbm-dask"):
        model = harness.fit(f"{name}[{SMALL},workers=1]", harness.Dataset(rows, y), mode="matched", threads=1)
        adapter = pickle.loads(pickle.dumps(model)).estimator
        expected = adapter.model.predict_proba(rows)
        assert np.ptp(expected[:, 1]) > 0.1
        np.testing.assert_allclose(adapter.predict_proba(rows), expected, rtol=1e-6)


def test_memory_and_cpu_time_are_summed_over_the_workers(run, plugin):
    start = """
        import contextlib, functools
        stack = contextlib.ExitStack()
        client = functools.cache(lambda: stack.enter_context(harness.local_cluster(2)))
        def spend():
            np.ones(100 * 2**17)
            start = time.process_time()
            while time.process_time() < start + 0.3: pass
    """
    [trial] = run(estimators="Own", plugins=plugin(start, Own="client().run(spend)"), folds=1).results.itertuples()
    assert trial.status == "ok", trial.message
    assert 195 < trial.peak_memory_mib < 230
    assert trial.fit_cpu_seconds > 0.55


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ref-lightgbm[workers=2]", "only a tree_learner other than serial"),
        ("xgboost-dask[workers=0]", "workers must be a whole number"),
        ("lightgbm-dask[early_stopping_rounds=5]", "can't honour early_stopping_rounds"),
    ],
)
def test_mistakes_are_refused_before_any_trial(run, spec, message):
    with pytest.raises(harness.UsageError, match=message):
        run(estimators=spec)
