"""Whether times hold beside a busy program, and how often `compare` is right."""

import contextlib
import itertools
import subprocess
import sys
import time
import venv
from pathlib import Path

import numpy as np
import pytest

import harness

pytestmark = pytest.mark.usefixtures("real_load")

# XGBoost, which then computes for a share of its fit time again if a file in its environment or the folder says so.
PLANTED = """
    import pathlib, sys, time
    import harness
    from harness_plugins.estimators.xgboost import XGBoost

    class Planted(XGBoost):
        def fit(self, X, y, sample_weight=None, validation=None, on_round=None, stopping=None):
            is_slow = pathlib.Path("slow").exists() or pathlib.Path(sys.prefix, "slow").exists()
            start = time.perf_counter()
            super().fit(X, y, sample_weight, validation, on_round, stopping)
            end = start + (time.perf_counter() - start) * (1.2 if is_slow else 1)
            while time.perf_counter() < end:
                pass
            return self

    @harness.hookimpl
    def harness_estimators():
        return [Planted.spec("planted", base="xgboost")]
"""


@contextlib.contextmanager
def busy_core(after_seconds=0.0):
    loop = f"import time\ntime.sleep({after_seconds})\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", loop]) as program:
        try:
            yield
        finally:
            program.kill()


def default_run(command, out, *options):
    start = time.perf_counter()
    assert command("run", "--out", out, *options).returncode == 0
    return time.perf_counter() - start, harness.report(out, quiet=True)


def printed_ratios(results):
    """Each estimator's fit time against the fastest one's and against its counterpart's, with the thread count."""
    partners = {estimator.name: estimator.paired_with for estimator in results.plan.estimators}
    summary = results.summary.query("estimator != 'baseline'").set_index(["dataset", "estimator"])
    ratios = {}
    for (dataset, name), row in summary.iterrows():
        ratios[dataset, name, "the fastest", row["threads"]] = row["fit_time_ratio"]
        if partner := partners[name]:
            against_partner = row["fit_time_ratio"] / summary.loc[(dataset, partner), "fit_time_ratio"]
            ratios[dataset, name, partner, row["threads"]] = against_partner
    return ratios


def test_the_default_run_beside_a_busy_core(command, benchmark, figures):
    benchmark.group = "the default run beside a busy core"
    assert command("run", "-d", "titanic", "-e", "ref-xgboost").returncode == 0  # This compiles, if need be.
    quiet_seconds, quiet = benchmark.pedantic(default_run, (command, "quiet"), rounds=1)
    threads = quiet.plan.origins[0].settings.threads
    fewer_seconds, with_fewer = default_run(command, "fewer", "--threads", str(threads - 1))
    figures.append((benchmark.group, "quiet", quiet_seconds, f"threads: {quiet.results['threads'].unique()}"))
    figures.append((benchmark.group, "quiet, one thread fewer", fewer_seconds, ""))
    expected = printed_ratios(quiet) | printed_ratios(with_fewer)

    worst = []
    for name, delay in (("from the start", 0), ("from halfway", quiet_seconds / 2)):
        with busy_core(delay):
            seconds, busy = default_run(command, name)
        ratios = printed_ratios(busy)
        error = np.exp(np.max([abs(np.log(ratio / expected[key])) for key, ratio in ratios.items()]))
        remark = f"{seconds / quiet_seconds:.2f}× the quiet time; {len(ratios)} ratios within {error:.2f}×"
        figures.append((benchmark.group, name, seconds, remark))
        worst.append((seconds / quiet_seconds, error))
    assert (np.array(worst) <= [2.5, 1.5]).all()


class TwoRuns:
    """The old code and the new in runs of their own, beside two other estimators."""

    threads = None

    def __init__(self, plugin):
        self._plugin = plugin
        self._numbers = itertools.count()
        self._old = None

    def compare(self, is_slow):
        old = self._old or self._run(is_slow=False)
        new = self._run(is_slow)
        self._old = None if is_slow else new
        return harness.compare(old, new, quiet=True)

    def _run(self, is_slow):
        if is_slow:
            Path("slow").touch()
        estimators = ["planted", "lightgbm", "ref-xgboost"]
        out = str(next(self._numbers))
        results = harness.run(estimators=estimators, plugins=self._plugin, threads=self.threads, out=out, quiet=True)
        Path("slow").unlink(missing_ok=True)
        return results.folder


class TwoRunsOnOneThread(TwoRuns):
    threads = 1


class OneRun:
    """The old code and the new in two environments of one run, as in the manual's recipe."""

    def __init__(self, plugin):
        self._plugin = plugin
        self._numbers = itertools.count()
        packages = next(path for path in sys.path if path.endswith("site-packages"))
        for name in ("base", "same", "slower"):
            venv.create(name, symlinks=True)
            next(Path(name).glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(packages)
        Path("slower/slow").touch()

    def compare(self, is_slow):
        estimators = f"planted[env=['./base','./{'slower' if is_slow else 'same'}']]"
        out = str(next(self._numbers))
        harness.run(estimators=estimators, plugins=self._plugin, threads=1, out=out, quiet=True)
        return harness.compare(out, quiet=True)


@pytest.mark.parametrize("case", ["identical, quiet", "identical, busy", "20% slower, quiet"])
@pytest.mark.parametrize("design", [OneRun, TwoRunsOnOneThread, TwoRuns])
def test_how_often_compare_is_right(write, workdir, monkeypatch, benchmark, figures, design, case):
    monkeypatch.setenv("XDG_CACHE_HOME", str(workdir / "cache"))
    check = design(write("planted.py", PLANTED))
    is_slow = "slower" in case
    tries = 10 if is_slow else 20

    benchmark.group = "how often compare is right"
    with busy_core() if "busy" in case else contextlib.nullcontext():
        outcomes = benchmark.pedantic(lambda: [check.compare(is_slow) for _ in range(tries)], rounds=1)
    failed = sum(not changes.ok for changes in outcomes)
    unjudged = sum(bool(changes.not_judged) for changes in outcomes)
    remark = f"failed {failed} of {tries}; {unjudged} left something unjudged"
    figures.append((benchmark.group, f"{design.__name__}: {case}", benchmark.stats["min"] / tries, remark))
    if not is_slow:
        assert failed <= 1
    elif design is TwoRuns:  # Where the host moves the cores about, two runs may have no split at a like speed.
        assert sum(changes.ok and not changes.not_judged for changes in outcomes) <= 1
    else:
        assert failed >= 9
