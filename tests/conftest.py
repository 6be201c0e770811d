import gc
import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

import harness
from harness.core.digests import digest_of
from harness.storage.machine import current as current_environment
from harness.storage.records import RunRecord, TrialRecord
from harness.storage.store import Store
from harness.workers.measuring.cpu_load import ASSUME_IDLE
from harness_plugins.metrics import harness_metrics

# Numba reads this on import. With 0, the tests of the GPU path run on a real GPU.
os.environ.setdefault("NUMBA_ENABLE_CUDASIM", "1")
# Tests run side by side, and most are not about timing. Those that are take `real_load`.
os.environ[ASSUME_IDLE] = "1"
# The processes that tests start treat a deprecation as pytest does.
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::PendingDeprecationWarning,error::FutureWarning"

gc.set_threshold(50_000)  # as the command does

SUCCESS = {"status": "ok", "n_train": 800, "n_test": 200, "peak_memory_mib": 50}
SUCCESS |= {"fit_seconds": 1, "fit_cpu_seconds": 1, "predict_seconds": 0.1, "pace_seconds": 1e-4}
DATASET = {"task": "binary", "rows": 1000, "features": 2, "categorical_features": 0, "columns": [], "target": None}
DATASET |= {"class_counts": {"no": 500, "yes": 500}, "weighted": False, "repeats": 1, "splitting": "folds"}
DATASET |= {"test_share": 0.25, "metric": "log_loss", "source": None, "options": {}, "notes": [], "warnings": []}
ESTIMATOR = {"description": "", "paired_with": None, "unmatched": False, "untuned": False}
ESTIMATOR |= {"unhonoured": {}, "libraries": {}, "code": ""}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def real_load(monkeypatch):
    monkeypatch.delenv(ASSUME_IDLE)


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(workdir):
    def write_file(name, text):
        path = workdir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), "utf-8")
        return path

    return write_file


@pytest.fixture
def run(workdir, request, monkeypatch):
    """`harness.run`, quiet and small unless told otherwise."""
    marks = {mark.name for mark in request.node.iter_markers()}
    is_in_process = "in_process" in marks and "alone" not in marks  # Times and memory need a real worker.

    if is_in_process:
        monkeypatch.setattr("harness.workers.inspection._MAX_CALLS", 1)

    def run_quietly(**arguments):
        small = {"data": "titanic", "estimators": "baseline", "folds": 2, "out": "out", "quiet": True}
        if is_in_process:
            small |= {"in_process": True, "threads": 1}
        return harness.run(**small | arguments)

    return run_quietly


@pytest.fixture
def command(workdir):
    def run_command(*arguments):
        return subprocess.run([sys.executable, "-m", "harness", *arguments], capture_output=True, text=True)

    return run_command


@pytest.fixture
def plugin(write):
    """Writes a plugin file with one classifier for each `name=body of its fit`."""

    def write_plugin(preamble="", **bodies):
        lines = [
            "import ctypes, os, pathlib, signal, subprocess, sys, time",
            "import harness, numpy as np",
            textwrap.dedent(preamble),
            "class Even:",
            "    answer = staticmethod(lambda rows: np.full((rows, 2), 0.5))",
            "    def predict_proba(self, X): return self.answer(len(X))",
        ]
        for name, body in bodies.items():
            lines += [f"class {name}(Even):", "    def fit(self, X, y):"]
            lines += [textwrap.indent(textwrap.dedent(body), " " * 8)]
        specs = ", ".join(f"harness.EstimatorSpec({name!r}, {name})" for name in bodies)
        lines += ["@harness.hookimpl", f"def harness_estimators(): return [{specs}]"]
        return write("plugin.py", "\n".join(lines))

    return write_plugin


@pytest.fixture
def stored(workdir):
    """Writes a run of made-up trials, and reads it back.

    `losses[dataset][estimator]` has a number or a status for each fold. `fields(dataset, estimator, fold)` adds to a
    trial, and `answers` likewise gives its predictions.
    """

    def store(losses, folder="out", fields=lambda *_: {}, answers=lambda *_: None, seed=0, **machine):
        names = list(dict.fromkeys(name for own in losses.values() for name in own))
        settings = {"mode": "matched", "seed": seed, "threads": 1, "timeout_seconds": 1, "memory_limit_bytes": 2**30}
        origin = {"name": folder, "command": "", "plugin_files": [], "settings": settings}
        origin["environment"] = current_environment().model_copy(update=machine)
        planned, trials = [], []
        for dataset, own in losses.items():
            for name, fold, loss in [(one, *split) for one in own for split in enumerate(own[one])]:
                key = digest_of(dataset, name, fold, seed, machine)
                planned.append(
                    {"key": key, "dataset": dataset, "estimator": name, "repeat": 0, "fold": fold, "threads": 1}
                )
                trial = {"status": loss} if isinstance(loss, str) else {**SUCCESS, "scores": {"log_loss": loss}}
                trial |= {"key": key, "invocation": folder, **fields(dataset, name, fold)}
                trials.append((TrialRecord(**trial), answers(dataset, name, fold)))
        plan = RunRecord(
            name=folder,
            origins=[origin],
            datasets=[
                {
                    **DATASET,
                    "name": name,
                    "content_hash": name,
                    "splits_hash": str(seed),
                    "folds": len(next(iter(own.values()))),
                }
                for name, own in losses.items()
            ],
            estimators=[{**ESTIMATOR, "name": name, "spec": name, "is_baseline": name == "baseline"} for name in names],
            metrics=[{"name": one.name, "higher_is_better": one.higher_is_better} for one in harness_metrics()],
            trials=planned,
        )
        with Store(workdir / folder).recording(plan) as save:
            for trial in trials:
                save(*trial)
        return harness.Results.read(folder)

    return store
