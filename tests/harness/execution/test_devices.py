"""`--device cuda`. A stand-in for NVML makes a GPU appear, which the official libraries then can't find."""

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
    def nvmlDeviceGetName(handle): return "GPU <1>"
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
            assert (self.where, os.environ["CUDA_VISIBLE_DEVICES"]) == ("gpu", "GPU-absent")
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
            harness.EstimatorSpec("spike", Spike, cuda={"where": "gpu"}),
            harness.EstimatorSpec("pretender", DummyClassifier, cuda={"strategy": "prior"}),
            harness.EstimatorSpec("ours", ours, base="ref-xgboost"),
        ]
"""


@pytest.fixture
def gpu_plugin(write, monkeypatch):
    write("nvml/used", str(7 * 2**20))
    monkeypatch.syspath_prepend(write("nvml/pynvml.py", NVML).parent)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")
    sys.modules.pop("pynvml", None)
    yield write("on_gpu.py", SPECS)
    sys.modules.pop("pynvml", None)


def test_without_a_gpu_the_command_says_so(command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = command("run", "--device", "cuda")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no GPU was found" in done.stderr


def test_nothing_runs_on_the_cpu_under_the_label(gpu_plugin, run):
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
    results = run(estimators=list(reasons), plugins=gpu_plugin, device="cuda", folds=1, mode="matched").results
    assert set(results["status"]) == {"skipped"}, results["message"].tolist()
    for message, reason in zip(results["message"], reasons.values(), strict=True):
        assert reason in message


def test_the_gpus_name_and_its_peak_are_recorded(gpu_plugin, run):
    outcome = run(estimators="spike", plugins=gpu_plugin, device="cuda", folds=1)
    assert outcome.results[["status", "gpu", "peak_gpu_memory_mib"]].values.tolist() == [["ok", "GPU <1>", 64]]
    page = (outcome.folder / "report.html").read_text("utf-8")
    assert "GPU &lt;1&gt;" in page
    assert "GPU memory" in page


def test_the_in_house_booster_scores_on_the_gpu_as_on_the_cpu(gpu_plugin, run):
    options = {"estimators": "ours[n_estimators=1,max_depth=2,max_bins=8]", "max_rows": 100, "mode": "matched"}
    on_gpu, on_cpu = (run(**options, plugins=gpu_plugin, folds=1, device=device).results for device in ("cuda", "cpu"))
    assert '"device":"cuda"' in on_gpu["effective_parameters"][0]
    assert '"device":"cpu"' in on_cpu["effective_parameters"][0]
    assert on_gpu["log_loss"][0] == pytest.approx(on_cpu["log_loss"][0])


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
def test_only_the_option_chooses_the_device(gpu_plugin, run, spec, device):
    with pytest.raises(harness.UsageError, match="--device chooses"):
        run(estimators=spec, device=device)
