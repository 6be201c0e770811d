"""Distributed fits on two workers of one thread each, through the harness."""

import json
import time

import harness
from reference_impls.backends.distributed.peers import Peers
from reference_impls.backends.distributed.placement import run_together

ESTIMATORS = ["ref-xgboost-data", "xgboost-dask", "lightgbm-dask", "ref-xgboost"]
ESTIMATORS += [f"ref-lightgbm-{learner}" for learner in ("data", "feature", "voting[top_k=5]")]


def test_two_workers(benchmark, figures, tmp_path):
    options = {"data": "dense[rows=2500000]", "estimators": ESTIMATORS, "mode": "matched", "threads": 2, "folds": 3}
    outcome = benchmark.pedantic(harness.run, kwargs=options | {"out": tmp_path, "quiet": True}, rounds=1)
    for name, trials in outcome.results.groupby("estimator", sort=False):
        counts = {key: f"{value:,.0f}" for key, value in json.loads(trials["measures"].iloc[0]).items()}
        remark = f"log_loss {trials['log_loss'].mean():.5f}, {trials['peak_memory_mib'].median():.0f} MiB, {counts}"
        figures.append(("fit 1.67M-x-28 on two workers", name, trials["fit_seconds"].median(), remark))
    assert outcome.ok


def test_one_small_exchange(benchmark, figures):
    def seconds_for_each(group, rank):
        with Peers(group, rank) as peers:
            peers.all_gather(None)
            start = time.perf_counter()
            for _ in range(2000):
                peers.all_gather(bytes(100))
            return (time.perf_counter() - start) / 2000

    with harness.local_cluster(2) as client, client.as_current():
        arguments = client, seconds_for_each, dict.fromkeys(client.nthreads(), ())
        seconds = max(benchmark.pedantic(run_together, arguments, rounds=3))
    figures.append(("cluster", "1,000 exchanges", 1000 * seconds, "of 100 bytes, between two workers"))
    assert seconds > 0
