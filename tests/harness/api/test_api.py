import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

import harness


def test_scores_equal_a_cross_validation_done_by_hand(run):
    spec = harness.EstimatorSpec("bayes", GaussianNB)
    outcome = run(data="wine", estimators=spec, folds=3, repeats=2, seed=5)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=5)
    expected = -cross_val_score(GaussianNB(), *load_wine(return_X_y=True), cv=folds, scoring="neg_log_loss")
    np.testing.assert_allclose(outcome.results["log_loss"], expected)
    assert outcome.summary.loc[0, "score"] == pytest.approx(expected.mean())
    assert outcome.summary.loc[0, "unmatched"]


def test_a_script_without_a_main_guard_runs_once_and_resumes(write, workdir):
    script = write(
        "script.py",
        """
        import sys, harness, numpy as np
        print("top")
        GUESS = float(sys.argv[1])
        class Constant:
            def fit(self, X, y): pass
            def predict(self, X): return np.full(len(X), GUESS)
        spec = harness.EstimatorSpec("constant", regressor=Constant)
        row = harness.run(data="diabetes", estimators=[spec], folds=1, quiet=True).results.iloc[0]
        print(row["status"], row["invocation"], row["rmse"])
        """,
    )
    first, again, changed = (
        subprocess.check_output([sys.executable, script, guess], text=True).split() for guess in ("150", "150", "0")
    )
    assert first[:2] == ["top", "ok"]
    assert again == first
    assert float(changed[3]) > 2 * float(first[3])
    assert (workdir / "results/diabetes/report.html").exists()


def test_one_plugin_file_supplies_a_dataset_a_metric_an_estimator_and_a_suite(write, run):
    file = write(
        "mine.py",
        """
        import harness, numpy as np
        class Zero:
            def fit(self, X, y): pass
            def predict(self, X): return np.zeros(len(X))
        def ramp(top=1.0):
            return harness.Dataset(np.ones((30, 1)), np.linspace(0, top, 30))
        @harness.hookimpl
        def harness_estimators(): return [harness.EstimatorSpec("zero", regressor=Zero)]
        @harness.hookimpl
        def harness_datasets(): return [harness.DatasetSpec("ramp", ramp)]
        @harness.hookimpl
        def harness_metrics():
            worst = lambda y, p: abs(y - p).max()
            return [harness.MetricSpec("worst", worst, tasks=["regression"], higher_is_better=True)]
        @harness.hookimpl
        def harness_suites(): return [harness.Suite("mine", ["ramp[top=7.5]"], ["baseline"])]
        """,
    )
    outcome = run(suite="mine", data=(), estimators=(), plugins=file, metric="worst")
    assert list(outcome.summary["estimator"]) == ["zero", "baseline"]
    assert outcome.results["worst"].max() == 7.5


def test_an_estimator_without_the_task_is_skipped_not_failed(run, plugin):
    outcome = run(data="diabetes", estimators="Only", plugins=plugin(Only="pass"))
    assert outcome.ok
    assert set(zip(outcome.results["status"], outcome.results["message"], strict=True)) == {
        ("skipped", "it has no regressor")
    }


def test_a_suite_leaves_a_slow_estimator_off_large_data_unless_it_is_named(run, write):
    suite = "harness.Suite('s', ['titanic', 'iris'], ['baseline'], max_rows={'baseline': 1000})"
    file = write("s.py", f"import harness\n@harness.hookimpl\ndef harness_suites(): return [{suite}]")
    call = {"suite": "s", "data": (), "plugins": file, "folds": 1}
    assert list(run(estimators=(), **call).results["status"]) == ["skipped", "ok"]
    assert list(run(**call).results["status"]) == ["ok", "ok"]


def test_a_class_missing_from_training_gets_probability_zero(run):
    frame = pd.DataFrame({"x": np.arange(31.0), "y": ["a"] * 10 + ["b"] * 10 + ["rare"] + ["z"] * 10})
    results = run(data=frame, target="y", keep="x", estimators="xgboost", mode="matched").results
    assert set(results["status"]) == {"ok"}
    assert results["accuracy"].min() > 0.7
    assert results["log_loss"].max() > 36 / 16


def test_estimators_take_turns_within_each_split(run, plugin):
    results = run(estimators=["A", "B"], plugins=plugin(A="pass", B="pass")).results
    assert list(zip(results["fold"], results["estimator"], strict=True)) == [(0, "A"), (0, "B"), (1, "A"), (1, "B")]


def test_an_estimator_that_failed_on_a_fold_gets_no_rank(run, plugin):
    summary = run(estimators=["Half", "baseline"], plugins=plugin(Half="assert len(X) % 2")).summary
    assert summary.set_index("estimator")["rank"].isna().to_dict() == {"baseline": False, "Half": True}


def test_a_mean_over_fewer_folds_gets_no_rank(run, plugin):
    metric = """
        def odd(y, p): return float("nan") if p[0, 0] == 0.5 and len(y) % 2 else 1.0
        @harness.hookimpl
        def harness_metrics(): return [harness.MetricSpec("odd", odd)]
    """
    summary = run(estimators=["Half", "baseline"], plugins=plugin(metric, Half="pass"), metric="odd").summary
    assert summary[["estimator", "scored"]].to_numpy().tolist() == [["baseline", 2], ["Half", 1]]
    assert list(summary["rank"].isna()) == [False, True]


def test_an_infinite_score_is_none_and_an_interval_keeps_to_its_metrics_range(run, plugin):
    metric = "@harness.hookimpl\ndef harness_metrics(): return [harness.MetricSpec('endless', lambda y, p: np.inf)]"
    summary = run(data="iris", estimators="sklearn-cart", plugins=plugin(metric), metric="endless", max_rows=40).summary
    assert summary[["rank", "score"]].isna().all(axis=None)
    assert summary["accuracy_high"][0] <= 1
    assert summary["log_loss"][0] > summary["log_loss_low"][0] == 0


def test_an_estimators_own_processes_can_import_its_plugin_file(plugin, command):
    file = plugin(
        "import joblib\ndef one(): return 1", Pool="assert joblib.Parallel(2)([joblib.delayed(one)()]) == [1]"
    )
    assert command("run", "-d", "titanic", "-e", "Pool", "--folds", "1", "--plugin", str(file)).returncode == 0


def test_any_scikit_learn_estimator_runs_by_its_import_path(run, write):
    write(
        "my_models.py",
        "from sklearn import pipeline, svm\ndef make(C=1.0): return pipeline.make_pipeline(svm.LinearSVC(C=C))",
    )
    outcome = run(
        data=["iris", "diabetes"],
        estimators=["sklearn.naive_bayes:GaussianNB", "my_models:make[C=2]", "sklearn.svm:SVR"],
    )
    summary = outcome.summary.set_index(["dataset", "estimator"])
    assert list(summary["ok"]) == [2, 2, 0, 2, 0, 0]
    assert summary["accuracy"].min() > 0.9
    assert any("margins" in note for trial in outcome.trials.values() for note in trial.notes)


def test_margins_get_no_score_and_no_tuning_by_a_metric_of_probabilities(run):
    call = {"data": "iris", "folds": 1, "in_process": True}
    results = run(**call, estimators="sklearn.linear_model:RidgeClassifier").results
    assert results["log_loss"].isna().all()
    assert results[["roc_auc", "accuracy"]].min(axis=None) > 0.7
    tuned = run(**call, estimators="sklearn.linear_model:RidgeClassifier[alpha=[1,2]]", mode="tuned").results
    assert list(tuned["status"]) == ["skipped"]


def test_a_metric_that_raises_fails_a_trial_only_if_it_ranks(run, plugin):
    metric = "@harness.hookimpl\ndef harness_metrics(): return [harness.MetricSpec('mine', lambda y, p: 1 / 0)]"
    call = {"data": "iris", "folds": 1, "in_process": True, "plugins": plugin(metric)}
    [trial] = run(**call).trials.values()
    assert (trial.status, "mine" in trial.scores) == ("ok", False)
    assert None not in trial.jackknife["log_loss"]
    assert "The metric mine raised ZeroDivisionError" in trial.notes[-1]
    assert list(run(**call, metric="mine", out="ranked").results["status"]) == ["failed"]


def test_in_process_trials_run_here_on_copies_and_are_not_reused_by_isolated_ones(run, plugin):
    body = f"assert os.getpid() == {os.getpid()} and X.any(); X *= 0"
    call = {"estimators": ["A", "B", "Bad"], "plugins": plugin(A=body, B=body, Bad="1 / 0"), "folds": 1}
    assert list(run(**call, in_process=True).results["status"]) == ["ok", "ok", "failed"]
    assert set(run(**call).results["status"]) == {"failed"}


def test_a_debugger_stops_inside_a_trial(plugin):
    call = [
        "run",
        "-d",
        "titanic",
        "-e",
        "Stops",
        "--folds",
        "1",
        "--in-process",
        "--plugin",
        plugin(Stops="breakpoint(); pass"),
    ]
    printed = subprocess.check_output([sys.executable, "-m", "harness", *call], input="p X.shape\nc\n", text=True)
    assert "(Pdb) (1047, 6)" in printed
