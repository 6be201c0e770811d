import re

from harness.plugin_api.registry import Registry

COMPARISONS = list(Registry().comparisons.values)


def mismatches(printed):
    return re.findall(r"^(\S.*?)  .*MISMATCH", printed, re.MULTILINE)


def test_every_in_house_model_agrees_with_its_counterpart(command):
    done = command("verify")
    assert done.returncode == 0, done.stdout
    assert COMPARISONS
    assert f"{len(COMPARISONS)} of {len(COMPARISONS)} agree." in done.stdout


def test_each_planted_fault_fails_the_comparisons_that_it_touches(command, write, monkeypatch):
    faults = """
        import harness
        from reference_impls import XGBoostClassifier, XGBoostRegressor
        from reference_impls.boosting import losses

        XGBoostClassifier.__init__.__kwdefaults__["softmax_hessian"] = "doubled"
        XGBoostRegressor.__init__.__kwdefaults__["max_cat_to_onehot"] = 4
        honest = losses.LogLoss.initial_scores
        losses.LogLoss.initial_scores = lambda *arguments: honest(*arguments) + 1e-3

        @harness.hookimpl
        def harness_comparisons(): return [harness.Comparison("undefined", lambda: harness.Agreement(0, float("nan")))]
    """
    monkeypatch.setenv("COLUMNS", "200")
    done = command("verify", "--plugin", str(write("faults.py", faults)))
    failed = mismatches(done.stdout)
    assert done.returncode == 1
    boosters = ("ref-xgboost", "ref-lightgbm", "ref-catboost", "ref-gbdt")
    for task, touched in {"binary": boosters, "multiclass": "ref-xgboost"}.items():
        expected = [name for name in COMPARISONS if name.startswith(touched) and name.endswith(task)]
        assert expected
        assert [name for name in failed if name.endswith(task)] == expected
    assert [name for name in failed if not name.endswith(("binary", "multiclass"))] == [
        "ref-xgboost, default parameters",
        "ref-xgboost, hist, categories, regression",
        "ref-xgboost, hist, categories, missing values, weights, regression",
        "undefined",
    ]
