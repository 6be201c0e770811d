import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.plugin_api.registry import Registry
from harness.tools.scaffold import write_package
from harness.workers.in_process import InProcess
from harness.workers.measuring.cpu_load import usable_cores

# The others start a cluster for each of their many trials. tests/plugins/test_trial_cluster.py has them.
IN_ONE_PROCESS = [name for name, spec in Registry().estimators.values.items() if "cluster" not in spec.description]

FAULTY = """
    import threading, time
    import harness, numpy as np
    from sklearn.naive_bayes import GaussianNB

    class Sound:
        def __init__(self, max_depth=3): pass
        def fit(self, X, y): self.model = GaussianNB().fit(X, y)
        def predict_proba(self, X): return self.model.predict_proba(X)

    class OneColumn(Sound):
        def predict_proba(self, X): return self.model.predict_proba(X)[:, 1]
    class Swapped(Sound):
        def predict_proba(self, X): return self.model.predict_proba(X)[:, ::-1]
    class Scribbles(Sound):
        def fit(self, X, y): X += 0.001; super().fit(X, y)
    class Unseeded(Sound):
        def fit(self, X, y): super().fit(X + np.random.default_rng().normal(size=X.shape) / 9, y)
    class Heedless(Sound):
        def fit(self, X, y, sample_weight=None): super().fit(X, y)
    class Greedy(Sound):
        def fit(self, X, y):
            super().fit(X, y)
            arrays = [np.random.default_rng(0).random(10**6)] * 4 if X.shape[1] == 20 else []
            work = [threading.Thread(target=np.sort, args=(values, -1, "stable")) for values in arrays]
            for thread in work: thread.start()
            for thread in work: thread.join()

    @harness.hookimpl
    def harness_estimators():
        plain = (Sound, OneColumn, Swapped, Scribbles, Unseeded, Heedless, Greedy)
        return [
            *(harness.EstimatorSpec(kind.__name__, kind) for kind in plain),
            harness.EstimatorSpec("Boasts", Sound, handles=harness.Handles(missing=True, sparse=True)),
            harness.EstimatorSpec("Deaf", Sound, vocabulary=harness.Vocabulary({"max_depth": "max_depth"})),
            harness.EstimatorSpec("Misspelt", Sound, search_space={"max_dpeth": [1, 2]}),
        ]
"""


def test_each_fault_fails_its_own_check_and_says_what_to_change(write):
    expected = {
        ("OneColumn", "binary output"): "must return two columns",
        ("OneColumn", "multiclass output"): "a column for each of the labels",
        ("Swapped", "binary output"): "follow the labels",
        ("Swapped", "multiclass output"): "follow the labels",
        ("Scribbles", "input left unchanged"): "Make a copy",
        ("Unseeded", "seeding"): "Take the keyword random_state",
        ("Heedless", "sample weights"): "Use sample_weight",
        ("Boasts", "handles missing"): "drop missing=True",
        ("Boasts", "handles sparse"): "drop sparse=True",
        ("Deaf", "max_depth has an effect"): "harness.Fixed",
        ("Misspelt", "max_dpeth has an effect"): "Mend the name in its search space",
    }
    names = ["Sound", *dict.fromkeys(name for name, _ in expected)]
    messages = {
        (result.estimator, result.check): result.message
        for result in harness.check(*names, plugins=write("p.py", FAULTY)).failures
    }
    assert set(messages) == set(expected)
    assert [key for key, advice in expected.items() if advice not in messages[key]] == []


@pytest.mark.alone
@pytest.mark.skipif(usable_cores() < 2, reason="one core can't show a second thread")
def test_a_second_thread_fails_the_command(write, command):
    done = command("check", "Greedy", "--plugin", str(write("p.py", FAULTY)))
    assert done.returncode == 1
    assert "Take the keyword n_jobs" in done.stdout


@pytest.mark.parametrize("is_ours", [True, False])
def test_every_built_in_estimator_passes(is_ours, monkeypatch):
    @contextlib.contextmanager
    def in_this_process(*_):
        """Forking for each of 700 fits would double the time. The tests of faulty plugins use the real worker."""
        yield InProcess()

    monkeypatch.setattr("harness.tools.conformance.suite.Worker", in_this_process)
    conformance = harness.check(*(name for name in IN_ONE_PROCESS if name.startswith("ref-") == is_ours))
    assert conformance.ok, conformance
    assert sum(result.status == "ok" for result in conformance.outcomes) > 150


def test_a_new_plugin_installs_and_passes_its_own_test(command, workdir, monkeypatch):
    assert command("new-plugin", "my-booster").returncode == 0
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", "./my-booster"], check=True)
    monkeypatch.setenv("PYTHONPATH", str(workdir / "site"))
    assert "my-booster" in command("list", "estimators").stdout
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="my-booster").returncode == 0
    for name, message in (("my-booster", "exists already"), ("xgboost", "is named xgboost"), ("9 lives", "can't name")):
        with pytest.raises(harness.UsageError, match=message):
            write_package(Path(name), Registry())
