"""The distributed estimators, each on real worker processes."""

import json

import pytest

import harness

SMALL = "n_estimators=5,max_depth=3"


def test_they_match_their_single_machine_kin_and_count_their_traffic(run):
    kin = {"ref-lightgbm-data": "ref-lightgbm", "xgboost-dask": "xgboost", "lightgbm-dask": "lightgbm"}
    specs = [f"{name}[{SMALL}]" for pair in kin.items() for name in pair]
    results = run(data="credit", estimators=specs, mode="matched", folds=1).results
    assert set(results["status"]) == {"ok"}, results["message"].tolist()
    for spread, alone in zip(results[::2].itertuples(), results[1::2].itertuples(), strict=True):
        assert spread.log_loss == pytest.approx(alone.log_loss, rel=0.01)
        assert (spread.trees, spread.leaves) == (alone.trees, alone.leaves)
        assert json.loads(spread.measures)["loopback_bytes"] > 100_000
    ours = json.loads(results["measures"][0])
    assert ours["loopback_bytes"] > ours["setup_bytes"] + ours["training_bytes"] > 100_000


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
