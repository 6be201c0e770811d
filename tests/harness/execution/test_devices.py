"""`--device cuda`. A stand-in for NVML makes a card appear, which the official libraries then can't find."""

import sys

import pytest

import harness

# Its used memory is a file, so that a trial can raise it.
NVML = """
    import pathlib, types
    class NVMLError(Exception): pass
    def nvmlInit(): pass
    def nvmlDeviceGetHandleByIndex(index): return index
    def nvmlDeviceGetHandleByUUID(uuid): return uuid
    def nvmlDeviceGetName(handle): return "Card <1>"
    def nvmlDeviceGetUUID(handle): return "GPU-absent"
    USED = pathlib.Path(__file__).with_name("used")
    def nvmlDeviceGetMemoryInfo(handle): return types.SimpleNamespace(used=int(USED.read_text() or 0))
"""
SPECS = """
    import os, sys, time, harness, pynvml, reference_impls
    from sklearn.dummy import DummyClassifier

    def take(mib):
        pynvml.USED.write_text(str((7 + mib) * 2**20))

    class Spike(DummyClassifier):
        def __init__(self, where="cpu"):
            self.where = where
            super().__init__()

        def fit(self, X, y):
            assert (self.where, os.environ["CUDA_VISIBLE_DEVICES"]) == ("card", "GPU-absent")
            take(64), time.sleep(0.5), take(0)
            return super().fit(X, y)

    def ours(**parameters):
        take(1)  # which the simulator would not
        harness.workers.inspection.BATCH_ROWS = 10  # The simulator takes a millisecond for each.
        sys.setswitchinterval(1e-4)  # It polls its threads without a pause, which keeps the GIL from them.
        return reference_impls.XGBoostClassifier(**parameters)

    @harness.hookimpl
    def harness_estimators():
        return [
            harness.EstimatorSpec("spike", Spike, cuda={"where": "card"}),
            harness.EstimatorSpec("pretender", DummyClassifier, cuda={"strategy": "prior"}),
            harness.EstimatorSpec("ours", ours, base="ref-xgboost"),
        ]
"""


@pytest.fixture
def card(write, monkeypatch):
    write("nvml/used", str(7 * 2**20))
    monkeypatch.syspath_prepend(write("nvml/pynvml.py", NVML).parent)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")
    sys.modules.pop("pynvml", None)
    yield write("on_card.py", SPECS)
    sys.modules.pop("pynvml", None)


def test_without_a_gpu_the_command_says_so(command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = command("run", "--device", "cuda")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no GPU was found" in done.stderr


def test_nothing_runs_on_the_cpu_under_the_label(card, run):
    reasons = {
        "xgboost": "could not use the GPU",
        "xgboost[tree_method=exact]": "no exact method",
        "lightgbm": "not enabled in this build",
        "catboost": "CUDA",
        "sklearn-rf": "no GPU mode",
        "ref-gbdt": "no GPU mode",
        "ref-xgboost[tree_method=approx]": "does not support tree_method='approx'",
        "pretender": "took no memory on the GPU",
    }
    results = run(estimators=list(reasons), plugins=card, device="cuda", folds=1, mode="matched").results
    assert set(results["status"]) == {"skipped"}, results["message"].tolist()
    for message, reason in zip(results["message"], reasons.values(), strict=True):
        assert reason in message


def test_the_cards_name_and_its_peak_are_recorded(card, run):
    outcome = run(estimators="spike", plugins=card, device="cuda", folds=1)
    assert outcome.results[["status", "gpu", "peak_gpu_memory_mib"]].values.tolist() == [["ok", "Card <1>", 64]]
    page = (outcome.folder / "report.html").read_text("utf-8")
    assert "Card &lt;1&gt;" in page
    assert "GPU memory" in page


def test_our_own_passes_through_and_scores_as_on_the_cpu(card, run):
    options = {"estimators": "ours[n_estimators=1,max_depth=2,max_bins=8]", "max_rows": 100, "mode": "matched"}
    on_card, on_cpu = (run(**options, plugins=card, folds=1, device=own).results for own in ("cuda", "cpu"))
    assert '"device":"cuda"' in on_card["effective_parameters"][0]
    assert '"device":"cpu"' in on_cpu["effective_parameters"][0]
    assert on_card["log_loss"][0] == pytest.approx(on_cpu["log_loss"][0])


@pytest.mark.parametrize(
    ("spec", "device"),
    [
        ("ref-xgboost[device=cuda]", "cpu"),
        ("xgboost[device=cuda]", "cpu"),
        ("lightgbm[device=gpu]", "cpu"),
        ("catboost[task_type=GPU]", "cpu"),
        ("xgboost[device=cpu]", "cuda"),
    ],
)
def test_only_the_option_chooses_the_device(card, run, spec, device):
    with pytest.raises(harness.UsageError, match="--device chooses"):
        run(estimators=spec, device=device)
