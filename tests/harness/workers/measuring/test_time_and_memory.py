"""Estimators of known cost."""

import subprocess
import sys

import pytest

from harness.workers.measuring.cpu_load import usable_cores

pytestmark = pytest.mark.alone


def test_a_sleep_reads_as_wall_time_in_its_own_phase(run, plugin):
    body = "time.sleep(0.3); self.answer = lambda rows: time.sleep(0.1) or np.full((rows, 2), 0.5)"
    results = run(estimators="Sleeps", plugins=plugin("time.sleep(0.5)", Sleeps=body), folds=3).results
    assert results["fit_seconds"].min() >= 0.3
    assert results["predict_seconds"].min() >= 0.1
    # A busy machine can only add, so the quickest fold shows what the harness itself adds.
    assert results["fit_seconds"].min() == pytest.approx(0.3, rel=0.05)
    assert results["predict_seconds"].min() == pytest.approx(0.1, rel=0.05)
    assert results["fit_cpu_seconds"].max() < 0.05
    assert results["load_seconds"].min() >= 0.5
    assert results["warm_up_seconds"].min() >= 0.4


def test_a_brief_300_mib_reads_within_5_percent_on_every_fold(run, plugin):
    file = plugin(
        OneBlock="block = np.ones(300 * 2**17); time.sleep(0.003); del block",
        # The survivor pins the heap, so the allocator keeps what the warm-up freed.
        SmallBlocks="blocks = [np.ones(2**13) for _ in range(4800)]; np.pinned = np.ones(2**13); del blocks",
        Nothing="pass",
    )
    results = run(estimators=["OneBlock", "SmallBlocks", "Nothing"], plugins=file, folds=4).results
    memory = results.groupby("estimator")["peak_memory_mib"].agg(list)
    assert memory["OneBlock"] + memory["SmallBlocks"] == pytest.approx([300] * 8, rel=0.05)
    assert max(memory["Nothing"]) < 1


def test_model_size_is_that_of_its_pickle(run, plugin):
    file = plugin(Large="self.kept = np.ones(125_000)", Unpicklable="self.kept = (x for x in y)")
    outcome = run(estimators=["Large", "Unpicklable"], plugins=file, folds=1)
    assert outcome.ok
    assert outcome.results["model_bytes"][0] == pytest.approx(1_000_000, rel=0.001)
    assert list(outcome.results["model_bytes"].isna()) == [False, True]


def test_every_thread_pool_gets_the_thread_count(run, plugin):
    check = "assert {pool['num_threads'] for pool in threadpoolctl.threadpool_info()} == {1}"
    assert run(
        estimators="Counts", plugins=plugin("import threadpoolctl, sklearn.ensemble", Counts=check), threads=1
    ).ok


def test_busy_neighbours_are_flagged(run, plugin, real_load):
    call = {"estimators": "Sleeps", "plugins": plugin(Sleeps="time.sleep(0.4)"), "folds": 1, "threads": 1}
    neighbours = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(usable_cores())]
    try:
        assert run(**call).results["contended"].all()
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()
