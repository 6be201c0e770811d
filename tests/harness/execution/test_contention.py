"""Runs beside other programs. The load is made up in most tests, and real in the last."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.core.failures import Failure
from harness.execution import contention, scheduling
from harness.workers.in_process import InProcess
from harness.workers.isolation.client import Worker
from harness.workers.measuring.cpu_load import CpuLoad, usable_cores
from harness.workers.messages import Contended

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="one core leaves no threads to give up")
CORES = usable_cores()
ESTIMATORS = ["baseline", "sklearn-cart[max_depth=2]"]


class Neighbours:
    """Stands in for the workers and for the load. `free` maps the number of jobs so far to the cores left from then."""

    def __init__(self, monkeypatch):
        self.free = {0: CORES}
        self.jobs = 0
        self.disturbed = set()
        self.too_slow = set()
        self._here = InProcess()
        monkeypatch.setattr(contention, "_PATIENCE_SECONDS", 0)
        monkeypatch.setattr(contention, "sample_load", self._load)
        monkeypatch.setattr(scheduling, "sample_load", self._load)
        monkeypatch.setattr(Worker, "start", lambda worker: self._start(worker))
        monkeypatch.setattr(Worker, "_run", lambda _, *job, **options: self._run(*job, **options))

    def _load(self):
        free = self.free[max(start for start in self.free if start <= self.jobs)]
        return CpuLoad(seconds=1, capacity=CORES, free=free, busy=CORES - free)

    def _start(self, worker):
        worker.loads = {code: self._here.load(code) for code in worker._codes}

    def _run(self, job, seconds, stops_if_contended):
        is_contended = self._load().contended_with(job.threads) or self.jobs in self.disturbed
        is_too_slow = self.jobs in self.too_slow
        self.jobs += 1
        if is_too_slow:
            return Failure("timeout", "Stopped")
        return Contended() if is_contended and stops_if_contended else self._here.run(job)


@pytest.fixture
def neighbours(monkeypatch):
    return Neighbours(monkeypatch)


def test_a_core_that_is_busy_from_the_start_is_left_alone(run, neighbours, capsys):
    neighbours.free = {0: 1}
    outcome = run(data="iris", estimators=["baseline", "sklearn-rf[n_estimators=2]"], quiet=False)
    assert set(outcome.results["threads"]) == {1}
    assert '"n_jobs":1' in outcome.results["parameters"][1]
    assert not outcome.results["contended"].any()
    assert "(converged mode, 1 thread)" in capsys.readouterr().out


def test_a_split_is_begun_again_with_fewer_threads_and_only_like_times_are_compared(run, neighbours):
    neighbours.free = {0: CORES, 3: 1}
    outcome = run(data="iris", estimators=ESTIMATORS, folds=3)
    assert list(outcome.results["threads"]) == [CORES] * 2 + [1] * 4
    assert set(outcome.summary["threads"]) == {1}
    on_one = outcome.results.query("threads == 1 and estimator == 'baseline'")["fit_seconds"]
    assert outcome.summary.set_index("estimator")["fit_seconds"]["baseline"] == on_one.median()


def test_a_brief_disturbance_costs_one_more_try_and_no_thread(run, neighbours):
    neighbours.disturbed = {1}
    results = run(data="iris", estimators=ESTIMATORS).results
    assert (neighbours.jobs, set(results["threads"]), results["contended"].any()) == (5, {CORES}, False)


@pytest.mark.parametrize("high_sample", [0, 1])
def test_one_high_sample_of_the_load_costs_no_thread(run, neighbours, monkeypatch, high_sample):
    """The first is taken before the dataset, and the second as the worker finishes loading."""
    samples = itertools.count()

    def sample_load():
        free = 1 if next(samples) == high_sample else CORES
        return CpuLoad(seconds=1, capacity=CORES, free=free, busy=CORES - free)

    monkeypatch.setattr(contention, "_PATIENCE_SECONDS", 60)
    monkeypatch.setattr(contention, "sample_load", sample_load)
    assert set(run(data="iris").results["threads"]) == {CORES}


def test_the_threads_come_back_with_the_next_dataset(run, neighbours):
    neighbours.free = {0: 1, 1: CORES}
    assert list(run(data=["iris", "wine"]).results["threads"]) == [1, 1, CORES, CORES]


def test_named_threads_stay_and_their_contended_times_are_taken_again_once_it_is_quiet(run, neighbours):
    call = {"data": "iris", "estimators": ["sklearn-cart", "sklearn-cart[max_depth=2]"], "threads": CORES}
    neighbours.free = {0: 1}
    busy = run(**call)
    assert busy.results["contended"].all()
    assert busy.summary["score"].notna().all()
    assert busy.summary[["fit_seconds", "fit_time_ratio"]].isna().all(axis=None)
    assert "speed had no say" in Path("out/report.html").read_text("utf-8")

    run(**call)
    assert neighbours.jobs == 4
    neighbours.free = {0: CORES}
    assert run(**call).summary["fit_time_ratio"].notna().all()


def test_what_was_contended_is_timed_again_at_the_end_of_the_run(run, neighbours):
    neighbours.free = {0: 0, 1: CORES}
    results = run(data="iris", threads=1).results
    assert (neighbours.jobs, results["contended"].any()) == (3, False)


def test_a_timeout_while_timing_again_does_not_cost_the_scores(run, neighbours):
    neighbours.free = {0: 0, 1: CORES}
    neighbours.too_slow = {2}
    results = run(data="iris", threads=1).results
    assert neighbours.jobs == 3
    assert results[["status", "contended"]].values.tolist() == [["ok", True], ["ok", False]]


@pytest.mark.parametrize(("before", "after"), [(CORES, 1), (1, CORES)])
def test_a_run_resumes_under_another_load_and_host_name(run, neighbours, monkeypatch, before, after):
    neighbours.free = {0: before, 2: after}
    run(data="iris", out=None)
    monkeypatch.setattr("platform.node", lambda: "another-container")
    outcome = run(data="iris", out=None, repeats=1)
    assert (neighbours.jobs, outcome.folder.name) == (2, "iris")


def test_times_on_fewer_threads_do_not_serve_a_command_that_names_them(run, neighbours):
    neighbours.free = {0: 1, 2: CORES}
    run(data="iris")
    assert set(run(data="iris", threads=CORES).results["threads"]) == {CORES}


def test_a_contended_time_is_in_no_ratio_front_or_comparison(stored, capsys):
    losses = {"data": {"exact": [0.3, 0.31, 0.32, 0.3], "slow": [0.4, 0.41, 0.42, 0.4]}}

    def fields(_, name, fold):
        is_hit = name == "slow" and fold < 3
        return {"fit_seconds": 179 if is_hit else 2 if name == "slow" else 1, "contended": is_hit}

    stored(losses, "quiet", lambda _, name, __: {"fit_seconds": 2 if name == "slow" else 1})
    summary = stored(losses, "busy", fields).summary
    np.testing.assert_allclose(summary[["fit_seconds", "fit_time_ratio"]], [[1, 1], [2, 2]])
    changes = harness.compare("quiet", "busy")
    assert changes.ok
    assert "The time of slow on data could not be judged: other programs" in capsys.readouterr().out

    stored(losses, "all", lambda _, name, __: {"fit_seconds": 0.1, "contended": True} if name == "slow" else {})
    harness.report("all", quiet=True)
    page = Path("all/report.html").read_text("utf-8")
    assert "On the front: exact." in page
    assert "100 ms*" in page


@pytest.mark.alone
def test_a_real_neighbour_stops_a_long_fit_which_then_runs_on_fewer_threads(run, plugin, real_load):
    body = """
        if os.environ["OMP_NUM_THREADS"] != "1":
            pathlib.Path("begun").touch()
            time.sleep(60)
    """
    spin = "import os, time\nwhile not os.path.exists('begun'): time.sleep(0.05)\nwhile True: pass"
    programs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(os.process_cpu_count())]
    try:
        results = run(estimators="Long", plugins=plugin(Long=body), folds=1, timeout=20).results
    finally:
        for program in programs:
            program.kill()
            program.wait()
    assert Path("begun").exists()
    assert results[["status", "threads"]].values.tolist() == [["ok", 1]]
