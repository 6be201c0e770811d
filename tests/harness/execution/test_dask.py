"""`--scheduler`, against `dask scheduler` and `dask worker` as users start them."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from itertools import combinations

import distributed
import pandas as pd
import psutil
import pytest

import harness
from harness.storage.machine import current
from harness.workers.measuring.cpu_load import usable_cores

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Each fit leaves a line: when it began and ended, its cores, and the Dask worker above it.
LOGGING = """
    import json, psutil
    def log(X, seconds):
        if len(X) > 300:
            worker, start = psutil.Process().parent().ppid(), time.time()
            pathlib.Path({folder!r}, f"began-{{worker}}-{{os.getpid()}}").touch()
            time.sleep(seconds)
            with open({folder!r} + "/fits", "a") as file:
                print(json.dumps([start, time.time(), sorted(os.sched_getaffinity(0)), worker]), file=file)
"""


def until(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class DaskBackend:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        self.address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def _start(self, *arguments, **variables):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | variables, stderr=subprocess.DEVNULL)

    def add_workers(self, count, **variables):
        wanted = len(self.client.nthreads()) + count
        for _ in range(count):
            self.workers.append(self._start("worker", self.address, "--nthreads=1", "--no-nanny", **variables))
        self.client.wait_for_workers(wanted, 90)

    def close(self):
        self.client.close(timeout=1)
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = DaskBackend(tmp_path_factory.mktemp("cluster"))
    started.add_workers(2)
    yield started
    started.close()


@pytest.fixture
def private_cluster(tmp_path_factory):
    started = DaskBackend(tmp_path_factory.mktemp("cluster"))
    yield started
    started.close()


@pytest.fixture
def slow(plugin, workdir):
    return lambda seconds: plugin(LOGGING.format(folder=str(workdir)), Slow=f"log(X, {seconds})")


def fits(workdir):
    return [json.loads(line) for line in (workdir / "fits").read_text().splitlines()]


def start_run(address, file, folds):
    arguments = ["-d", "titanic", "-e", "Slow", "--plugin", file, "--folds", str(folds), "--threads", "1"]
    command = [sys.executable, "-m", "harness", "run", *arguments, "--out", "out", "--scheduler", address]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def test_accuracy_equals_a_local_runs_and_each_worker_gets_a_dataset_once(cluster, run):
    options = {"data": ["titanic", "diabetes"], "threads": 1, "mode": "tuned", "budget": 2, "folds": 3}
    options["estimators"] = ["ref-xgboost[n_estimators=5]", "lightgbm[n_estimators=5]", "sklearn.svm:SVC"]
    columns = ["dataset", "estimator", "fold", "status", "log_loss", "rmse", "tuned_parameters"]
    spread = run(**options, scheduler=cluster.address, out="spread").results
    pd.testing.assert_frame_equal(spread[columns], run(**options, in_process=True).results[columns])
    assert set(spread["machine"]) == {current().machine_id}
    events = cluster.client.get_events("all")
    assert 2 <= sum(event.get("action") == "scatter" for _, event in events) <= 2 * 2
    until(lambda: not any(cluster.client.has_what().values()))


@pytest.mark.alone
@pytest.mark.parametrize("threads", [1, None])
def test_trials_at_once_have_cores_of_their_own(cluster, run, slow, workdir, threads):
    """A second client has its turn too."""
    other = start_run(cluster.address, slow(0.5), folds=5)
    until(lambda: list(workdir.glob("began-*")))
    assert run(estimators="Slow", plugins=slow(0.5), folds=4, threads=threads, scheduler=cluster.address, out="b").ok
    assert other.communicate()[1] == ""
    together = [
        (first, second)
        for first, second in combinations(fits(workdir), 2)
        if first[0] < second[1] and second[0] < first[1]
    ]
    assert all(set(first[2]).isdisjoint(second[2]) for first, second in together)
    assert together or usable_cores() == 1


def test_a_plugin_file_travels_and_its_trials_are_isolated(cluster, run, plugin):
    bodies = {"Crash": "ctypes.string_at(0)", "Hang": "time.sleep(99)", "Greedy": "np.ones(10**8)", "Fine": "pass"}
    file = plugin("pathlib.Path(__file__).unlink(missing_ok=True)", **bodies)
    limits = {"timeout": 2, "memory_limit": "200M", "folds": 1, "threads": 1}
    results = run(estimators=list(bodies), plugins=file, scheduler=cluster.address, **limits).results
    assert list(results["status"]) == ["failed", "timeout", "out_of_memory", "ok"]


def test_a_killed_client_frees_the_workers_and_resumes(cluster, slow, workdir):
    client = start_run(cluster.address, file := slow(1), folds=6)
    saved = workdir / "out/trials.jsonl"
    until(lambda: saved.exists() and saved.stat().st_size)
    client.kill()
    client.communicate()
    before = saved.read_text()
    until(lambda: not any(cluster.client.processing().values()) and not any(cluster.client.has_what().values()))
    assert start_run(cluster.address, file, folds=6).communicate()[1] == ""
    assert saved.read_text().startswith(before)
    assert len(saved.read_text().splitlines()) == 6 > len(before.splitlines())


def test_a_killed_workers_trial_is_redone_by_one_that_joins_later(private_cluster, slow, workdir):
    private_cluster.add_workers(1)
    client = start_run(private_cluster.address, slow(1), folds=3)
    until(lambda: len(list(workdir.glob("began-*"))) == 2)
    [_, victim] = sorted(workdir.glob("began-*"), key=lambda path: path.stat().st_mtime)
    private_cluster.workers[0].send_signal(signal.SIGKILL)
    until(lambda: not private_cluster.client.nthreads() and not psutil.pid_exists(int(victim.name.split("-")[2])))
    private_cluster.add_workers(1)
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert list(pd.read_csv(workdir / "out/results.csv")["fold"]) == [0, 1, 2]
    assert len((workdir / "out/trials.jsonl").read_text().splitlines()) == 3
    assert [fit[3] for fit in fits(workdir)] == [private_cluster.workers[index].pid for index in (0, 1, 1)]


def test_a_lost_scheduler_ends_the_run_with_its_trials_saved(private_cluster, slow, workdir):
    private_cluster.add_workers(1)
    client = start_run(private_cluster.address, slow(1), folds=9)
    until(lambda: len(list(workdir.glob("began-*"))) == 2)
    private_cluster.scheduler.kill()
    message = client.communicate(timeout=90)[1]
    assert (client.returncode, message.partition(" at ")[0]) == (2, "Error: Lost the scheduler"), message
    assert set(pd.read_csv(workdir / "out/results.csv")["status"]) == {"ok"}


def test_other_versions_are_caught_before_the_first_trial(private_cluster, run, write, workdir, monkeypatch):
    write("theirs/lightgbm-0.1.dist-info/METADATA", "Name: lightgbm\nVersion: 0.1")
    write("ours/only_here.py", "from sklearn.dummy import DummyClassifier\nclass Model(DummyClassifier): pass")
    monkeypatch.syspath_prepend(workdir / "ours")
    private_cluster.add_workers(1, PYTHONPATH=str(workdir / "theirs"))
    with pytest.raises(harness.UsageError, match=r"lightgbm is 0\.1, not 4.*module only_here is missing"):
        run(estimators=["lightgbm", "only_here:Model"], scheduler=private_cluster.address)
    assert not (workdir / "out").exists()


def test_an_unreachable_scheduler(command):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = command("run", "-d", "titanic", "--scheduler", "tcp://{}:{}".format(*unheard.getsockname()))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Can't reach a Dask scheduler" in done.stderr


def test_a_local_cluster_from_a_script_without_a_main_guard(write):
    script = """
        import harness, numpy as np, psutil
        print("started")
        class Mean:
            def fit(self, X, y): self.mean = y.mean()
            def predict(self, X): return np.full(len(X), self.mean)
        spec = harness.EstimatorSpec("mean", regressor=Mean)
        results = harness.run(data="diabetes", estimators=[spec, "baseline"], scheduler="local", quiet=True)
        print(results.ok, results.summary["rmse"].round(6).nunique(), psutil.Process().children())
    """
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nTrue 1 []\n", "")


def test_times_from_different_processors_are_marked(stored):
    def machine(_, name, fold):
        return {"machine": current().model_copy(update={"processor": name, "machine_id": name * 8})}

    results = stored({"data": {"a": [0.5, 0.6], "b": [0.5, 0.7]}}, fields=machine)
    assert results.summary["mixed_invocations"].any()
    assert list(results.results["machine"]) == ["a" * 8] * 2 + ["b" * 8] * 2
