import inspect

import numpy as np
import pandas as pd
import pytest

import harness
from harness import cli
from harness.run_options import RunOptions

pytestmark = pytest.mark.in_process

SHOP = "shop,size,sold\n" + "".join(f"{i % 12},{i % 7},{'ny'[i % 3 == 0]}\n" for i in range(120))


def test_a_suite_file_sets_options_for_all_datasets_and_for_each(write, command, workdir):
    write("study/shop.csv", SHOP)
    write("study/later.csv", SHOP)
    suite = """
        estimators = ["baseline"]
        mode = "defaults"
        seed = 3
        memory-limit = "2G"
        target = "sold"
        folds = 2

        [[data]]
        source = "shop.csv"
        group = "shop"
        folds = 3
        metric = "roc_auc"

        [[data]]
        source = "shop.csv"
        name = "shop, later"
        test = "later.csv"

        [[data]]
        source = "titanic"
        max_rows = 50
    """
    done = command("run", str(write("study/shops.toml", suite)), "--seed", "4")
    assert (done.returncode, done.stderr) == (0, "")
    plan = harness.report(workdir / "results/shops", quiet=True).plan
    settings = plan.origins[0].settings
    assert (settings.mode, settings.seed, settings.memory_limit_bytes) == ("defaults", 4, 2 << 30)
    assert [(dataset.name, dataset.rows, dataset.metric, dataset.splitting) for dataset in plan.datasets] == [
        ("shop", 120, "roc_auc", "3 folds that keep 12 groups whole"),
        ("shop, later", 240, "log_loss", "a given test set of 120 rows"),
        ("titanic", 50, "log_loss", "2 folds"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fold = 3", r"key in s\.toml: 'fold'. Did you mean 'folds'"),
        ("folds = 0", r"s\.toml: folds can't be 0"),
        ('mode = "fast"', r"s\.toml: mode can't be 'fast'.*'matched'"),
        ("estimators = [3]", "estimators can't hold 3"),
        ('data = ["iris", {source = "wine", targt = "y"}]', r"data\[2\]: 'targt'. Did you mean 'target'"),
        ('[[data]]\nsource = "iris"\nmax_rows = "many"', r"data\[1\]\.max_rows can't be 'many'"),
        ('[[data]]\ntarget = "y"', r"data\[1\]\.source is missing"),
        ("folds = ", "line 1"),
    ],
)
def test_a_mistake_in_a_suite_file_names_its_key(write, text, message):
    write("s.toml", text + "\n")
    with pytest.raises(harness.UsageError, match=message):
        harness.run("s.toml", quiet=True)


def test_every_option_of_the_command_line_is_a_key():

    assert set(inspect.signature(cli.run).parameters) == set(RunOptions.model_fields)


def test_how_a_file_was_read_is_said_before_fitting_and_in_the_report(write, command, workdir):
    write("t.csv", "id;<b>;paid;y\n" + "".join(f"{i};{i % 5},5;{i % 2};{'ab'[i % 2]}\n" for i in range(60)))
    done = command("run", "-d", "t.csv", "--target", "Y", "--keep", "paid", "-e", "baseline", "--folds", "2")
    report = (workdir / "results/t/report.html").read_text("utf-8")
    for fact in ("60 rows × 2 features", "50.0%", "2 numeric", "Left out id: a row counter"):
        assert fact in done.stdout.partition("1 estimator")[0]
        assert fact in report
    assert "numeric: &lt;b&gt;, paid" in report


@pytest.mark.parametrize("mode", ["matched", "converged"])
def test_weights_reach_every_fit_and_every_score(run, mode):
    """The heavy rows follow x, and the many light ones say the opposite."""
    x, heavy = np.arange(600) % 2, np.arange(600) // 2 % 3 == 0
    frame = pd.DataFrame({"x": x, "w": np.where(heavy, 18, 1), "y": np.where(heavy, x, 1 - x)})
    names = [
        "xgboost",
        "lightgbm",
        "catboost",
        "sklearn-hgb",
        "sklearn-gbdt",
        "ref-xgboost",
        "ref-rf",
        "ref-tree-embedding",
    ]
    estimators = [f"{name}[n_estimators=30]" for name in names]
    results = run(data=frame, target="y", weight="w", estimators=estimators, mode=mode, folds=1).results
    assert list(results["accuracy"]) == pytest.approx([0.9] * len(names), abs=0.04)
    assert results["rounds"].min() > 10


def test_an_estimator_that_would_ignore_weights_is_skipped(run, plugin):
    data = harness.Dataset(np.ones((40, 1)), np.arange(40) % 2, weights=np.arange(40) + 1)
    results = run(data=data, plugins=plugin(Plain="pass"), estimators="Plain").results
    assert set(zip(results["status"], results["message"], strict=True)) == {
        ("skipped", "its fit takes no sample_weight")
    }
