import json
import subprocess
import sys

import pandas as pd
import pytest

from harness import cli

DOCUMENTED_COLUMNS = [
    *("dataset", "estimator", "mode", "repeat", "fold", "status", "message", "n_train", "n_test", "n_features"),
    *("threads", "fit_seconds", "fit_cpu_seconds", "predict_seconds", "peak_memory_mib", "model_bytes"),
    *("log_loss", "roc_auc", "average_precision", "accuracy", "f1", "rmse", "mae", "r2"),
]


def test_a_csv_file_gets_the_shortlist_and_a_rebuildable_report(command, write, workdir):
    write("shop.csv", "size,colour,sold\n" + "".join(f"{i},{'rgb'[i % 3]},{'ny'[i % 3 == 0]}\n" for i in range(300)))
    done = command("run", "-d", "shop.csv", "--target", "sold", "--keep", "colour", "--folds", "1")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Which should I use on my data?" in done.stdout
    folder = workdir / "results/shop"
    results = pd.read_csv(folder / "results.csv").set_index("estimator", drop=False)
    assert set(DOCUMENTED_COLUMNS) <= set(results)
    assert (results["accuracy"].drop("baseline") == 1).all()
    assert (results[["fit_seconds", "predict_seconds", "model_bytes"]] > 0).all().all()
    assert json.loads((folder / "run.json").read_text("utf-8"))["format_version"] == 3
    assert sorted(path.name for path in workdir.iterdir()) == ["results", "shop.csv"]

    written = {name: (folder / name).read_bytes() for name in ("results.csv", "summary.csv", "report.html")}
    for name in written:
        (folder / name).unlink()
    assert command("report", str(folder)).returncode == 0
    assert {name: (folder / name).read_bytes() for name in written} == written


def test_a_failed_trial_exits_1_and_still_reports(command, plugin, workdir):
    done = command("run", "-d", "titanic", "-e", "Bad", "--plugin", str(plugin(Bad="raise KeyError('lost')")))
    assert done.returncode == 1
    assert "KeyError: 'lost'" in done.stdout
    assert (workdir / "results/titanic/report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run quik", "Did you mean 'quick'?"),
        ("run -e xgbost", "Did you mean 'xgboost'?"),
        ("run -d titanik", "Did you mean 'titanic'?"),
        ("run -d gone.csv --target y", "There is no file gone.csv"),
        ("run -d dense[rows=50] --target y", "no named columns"),
        ("run -d dense[row=5]", "Did you mean 'rows'?"),
        ("run -d dense[rows=-5]", "rows must be a whole number"),
        ("run -d dense[rows=1000000000]", "the limit is"),
        ("run -d titanic -e lightgbm[max_dept=5]", "Did you mean 'max_depth'?"),
        ("run -d titanic --metric rmse", "does not apply"),
        ("run -d iris --folds 100", "too few"),
        ("run -d iris --task binary", "two classes"),
        ("run --folds 0", "--folds can't be"),
        ("run --threads 0", "--threads can't be"),
        ("run --timeout -1", "--timeout can't be"),
        ("run --memory-limit lots", "such as 512M"),
        ("run --mode best", "matched"),
        ("run --plugin gone.py", "Can't read the plugin file"),
        ("run shortlist", "no datasets of its own"),
        ("run --budget lots", "such as 60s"),
        ("run --budget 0", "from 1 to"),
        ("run --budget 5 --mode matched", "belongs to --mode tuned"),
        ("run --sweep depth", "rows, features or threads"),
        ("run --sweep threads=0", "1 or more"),
        ("run -d iris --mode tuned -e xgboost[max_depth=[2,deep]]", "must be a number"),
        ("report . --export pdf", "Known: csv"),
        ("compare . .", "not a run's folder"),
        ("run -e sklearn.svm:SVM", "Did you mean"),
        ("run -e no_such_package:Model", "Install the package"),
        ("run -e sklearn.preprocessing:StandardScaler", "no classifier or regressor"),
        ("run --bias-variance --folds 3", "makes its own splits"),
        ("check xgbost", "Did you mean 'xgboost'?"),
        ("study gos", "Did you mean 'goss'?"),
        ("report .", "not a run's folder"),
    ],
)
def test_a_mistake_exits_2_with_a_message_and_writes_nothing(arguments, message, workdir, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["harness", *arguments.split()])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    assert stop.value.code == 2
    assert message in capsys.readouterr().err
    assert list(workdir.iterdir()) == []


@pytest.mark.parametrize(("argument", "expected"), [("--help", "report"), ("list", "ref-xgboost")])
def test_help_and_listing_import_nothing_heavy(argument, expected):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", argument], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert expected in done.stdout
    assert "pluggy" in imported
    assert imported.isdisjoint({"numpy", "pandas", "sklearn", "numba", "xgboost", "lightgbm", "catboost"})
