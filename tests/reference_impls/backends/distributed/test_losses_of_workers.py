import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest

from reference_impls import LightGBMRegressor, XGBoostRegressor

X = da.random.default_rng(0).normal(size=(2000, 4), chunks=(500, 4))
Y = X[:, 0] * X[:, 1]


def running_tasks(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.state.all_running_tasks)).values())


def test_a_killed_worker_is_an_error_and_the_next_fit_works(spare_client):
    victim = min(spare_client.run(os.getpid).values())
    calls = []

    def dies_in_the_third_round(y, scores):
        calls.append(1)
        if len(calls) > 3 and os.getpid() == victim:
            os.kill(victim, signal.SIGKILL)
        return scores - y, 1.0

    model = XGBoostRegressor(tree_learner="data", objective=dies_in_the_third_round, n_estimators=10)
    with pytest.raises(ConnectionError, match="Lost the worker"):
        model.fit(X, Y)
    assert not hasattr(model, "ensemble_")
    spare_client.wait_for_workers(2)
    expected = XGBoostRegressor(n_estimators=10).fit(X.compute(), Y.compute()).predict(X.compute())
    np.testing.assert_allclose(model.set_params(objective=None).fit(X, Y).predict(X.compute()), expected)


def test_an_interrupted_fit_leaves_no_worker_busy(client, monkeypatch):
    def interrupt_once_running(*_):
        if running_tasks(client) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("reference_impls.backends.distributed.placement._raise_any_failure", interrupt_once_running)
    with pytest.raises(KeyboardInterrupt):
        LightGBMRegressor(tree_learner="data", n_estimators=10**6).fit(X, Y)
    deadline = time.monotonic() + 60
    while running_tasks(client):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_fits_at_once_do_not_wait_for_each_others_workers(client):
    def fit(learner):
        with client.as_current():
            return LightGBMRegressor(tree_learner=learner, n_estimators=3).fit(X, Y).predict(np.eye(4))

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(fit, ["data", "feature", "voting"])
    np.testing.assert_allclose(others, [first, first])
