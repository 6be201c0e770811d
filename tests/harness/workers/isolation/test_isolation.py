import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import harness

LEAVE_CHILDREN = """
for detached in (False, True):
    child = subprocess.Popen(["sleep", "600"], start_new_session=detached)
    with open("pids", "a") as file:
        print(os.getpid(), os.getppid(), child.pid, file=file)
"""

MISHAPS = {
    "Raises": ("raise RuntimeError('boom')", "failed", "RuntimeError: boom"),
    "Segfaults": ("ctypes.string_at(0)", "failed", "SIGSEGV"),
    "Exits": ("os._exit(0)", "failed", "exited with status 0"),
    "Quits": ("sys.exit(4)", "failed", "SystemExit: 4"),
    "Hangs": ("signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)", "timeout", "Stopped after 2 s"),
    "Hoards": ("kept = [np.ones(2**22) for _ in range(60)]; time.sleep(600)", "out_of_memory", "limit of 200 MiB"),
    "Spikes": ("np.ones(215 * 2**17)", "out_of_memory", "limit of 200 MiB"),
    "HoardsInChild": (
        "subprocess.run([sys.executable, '-c', 'import time; x = b\"1\" * 300 * 2**20; time.sleep(600)'])",
        "out_of_memory",
        "limit of 200 MiB",
    ),
    "AsksTooMuch": ("np.ones(2**55)", "out_of_memory", "MemoryError"),
    "GivesNaN": ("self.answer = lambda rows: np.full((rows, 2), np.nan)", "failed", "NaN"),
    "WrongShape": ("self.answer = lambda rows: np.full((rows - 1, 2), 0.5)", "failed", "shape (261, 2)"),
    "GivesScores": ("self.answer = lambda rows: np.full((rows, 2), 3.0)", "failed", "not probabilities"),
    "KillsTheServer": ("os.kill(os.getppid(), signal.SIGKILL); time.sleep(600)", "failed", "parent process"),
    "Chatters": ("print('x' * 10**6); X[:] = np.nan", "ok", ""),
    "Fine": ("assert np.isfinite(X).all()", "ok", ""),
}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors():
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, Path("pids").read_text().split()) if is_alive(pid)]


@pytest.mark.alone
def test_each_mishap_costs_one_trial_and_says_why(run, plugin):
    file = plugin(**{name: body for name, (body, _, _) in MISHAPS.items()})
    outcome = run(estimators=list(MISHAPS), plugins=file, folds=1, timeout=2, memory_limit="200M")
    results = outcome.results.set_index("estimator")
    assert results["status"].to_dict() == {name: status for name, (_, status, _) in MISHAPS.items()}
    messages = results["message"]
    assert {name: messages[name] for name, (_, _, reason) in MISHAPS.items() if reason not in messages[name]} == {}
    assert all("plugin.py" in trial.details for trial in list(outcome.trials.values())[:2])


def test_children_do_not_outlive_their_trial(run, plugin):
    check = "assert not any(map(psutil.pid_exists, map(int, open('pids').read().split()[2::3])))"
    assert run(
        estimators=["Litters", "Checks"], plugins=plugin("import psutil", Litters=LEAVE_CHILDREN, Checks=check)
    ).ok
    assert survivors() == []


@pytest.mark.alone
def test_the_warm_up_does_not_eat_into_the_timeout(run, plugin):
    assert run(estimators="Slow", plugins=plugin(Slow="time.sleep(1.2)"), folds=1, timeout=2).ok


def test_code_that_crashes_while_loading_costs_only_its_own_trials(run):
    crashes = harness.EstimatorSpec("crashes", dict, preload=os.abort)
    missing = harness.EstimatorSpec("missing", dict, preload=lambda: __import__("not_installed"))
    results = run(estimators=[crashes, "baseline", missing], folds=1).results
    assert list(results["status"]) == ["failed", "ok", "failed"]
    assert "SIGABRT" in results["message"][0]
    assert "not_installed" in results["message"][2]


def test_a_plugin_that_used_openmp_on_import_does_not_hang_its_forks(run, plugin):
    train = "HistGradientBoostingRegressor(max_iter=2).fit(np.random.rand(3000, 9), np.random.rand(3000))"
    file = plugin(f"from sklearn.ensemble import HistGradientBoostingRegressor\n{train}", Eager=train)
    assert run(estimators=["Eager", "sklearn-hgb[n_estimators=2]"], plugins=file, folds=1, threads=2, timeout=60).ok


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9), (signal.SIGTERM, -15)])
def test_stopping_the_command_loses_nothing_and_leaves_nothing(plugin, capsys, stop, status):
    file = plugin(Waits=LEAVE_CHILDREN + "while not os.path.exists('go'): open('waiting', 'w'); time.sleep(0.05)")
    arguments = ["run", "-d", "titanic", "-e", "baseline", "-e", "Waits", "--folds", "2", "--plugin", str(file)]
    with subprocess.Popen([sys.executable, "-m", "harness", *arguments], start_new_session=True) as process:
        try:
            wait_until(Path("waiting").exists)
        finally:
            os.killpg(process.pid, stop)
    assert process.returncode == status
    wait_until(lambda: not survivors(), seconds=10)
    partial = harness.report("results/titanic", quiet=True)
    assert (list(partial.results["status"]), partial.not_run) == (["ok"], 3)

    Path("go").touch()
    assert harness.run(data="titanic", estimators=["baseline", "Waits"], folds=2, plugins=file).ok
    assert "4 trials, 1 of them saved from before" in capsys.readouterr().out
