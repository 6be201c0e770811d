"""The manual's Python examples run."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import harness
from harness import cli

pytestmark = pytest.mark.in_process
DOCS = Path(__file__).parent.parent / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["getting-started.md", "running.md", "algorithms.md", "clusters.md"])
def test_scripts(page, workdir, capsys):
    for example in examples(page):
        exec(example, {})
    assert capsys.readouterr().out


def commands(text):
    """Its runs are made brief."""
    listed = [shlex.split(line)[3:] for line in re.findall(r"^python -m harness .*", text, re.MULTILINE)]
    brief = ["--folds", "2", "--max-rows", "300", "--in-process"]
    return [[*own, *brief] if own[0] == "run" else own for own in listed]


@pytest.fixture
def harness_main(monkeypatch):
    def exit_status(arguments):
        monkeypatch.setattr(sys, "argv", ["harness", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code

    return exit_status


def test_getting_started(workdir, harness_main):
    assert [harness_main(own) for own in commands((DOCS / "getting-started.md").read_text("utf-8"))] == [0] * 4
    assert Path("results/credit/report.html").exists()


def test_plugins(run, write):
    files = [write(f"example{index}.py", example) for index, example in enumerate(examples("plugins.md"))]
    estimators = ["my-tree[max_depth=3]", "stumps", "my-gbdt"]
    results = run(data=["titanic", "diabetes"], estimators=estimators, plugins=files, folds=1).results
    assert list(results["status"]) == ["ok", "ok", "skipped", "ok", "ok", "ok"]


def test_the_tutorial_ends_in_a_report_that_pairs_the_variant(write, harness_main, capsys):
    plugin, poisson = examples("variants.md")
    write("hard.py", plugin)
    assert [harness_main(own) for own in commands((DOCS / "variants.md").read_text("utf-8"))] == [0, 0]
    pairs = Path("results/credit/report.html").read_text("utf-8").partition('id="pairs"')[2].partition("</table>")[0]
    assert re.findall(r"</span>([\w-]+)", pairs) == ["hard-rows", "ref-lightgbm", "ref-lightgbm", "lightgbm"]
    exec(poisson, {})


def test_the_study(write):
    assert list(harness.study("depth", plugins=write("s.py", examples("studies.md")[0])).claims["verdict"]) == ["holds"]


def test_the_examples_run_together_and_each_variant_differs_from_its_base(run):
    variants = ["focal", "mvs", "wary", "frequencies", "hybrid"]
    estimators, files = [*variants, "ref-lightgbm", "ref-xgboost"], sorted((DOCS.parent / "examples").glob("*.py"))
    results = run(data=["credit", "spiral"], estimators=estimators, plugins=files, mode="matched", folds=1).results
    assert (results["roc_auc"] > 0.75).all()
    assert results["brier"][: len(estimators)].is_unique


def test_the_focal_example_passes_the_checks_of_its_one_task():
    conformance = harness.check("focal", plugins=DOCS.parent / "examples/focal_loss.py")
    assert conformance.ok, conformance
    assert [one.check for one in conformance.outcomes if "output" in one.check] == ["binary output"]


def test_the_focal_example_has_the_derivatives_of_its_loss():
    y, scores = np.array([0, 0, 1, 1]), np.array([-2.0, 1.5, -0.7, 0.4])
    own = [expit((2 * y - 1) * (scores + step)) for step in (-1e-4, 0, 1e-4)]
    below, at, above = (-((1 - p) ** 2) * np.log(p) for p in own)
    expected = (above - below) / 2e-4, (above - 2 * at + below) / 1e-8
    np.testing.assert_allclose(
        runpy.run_path(str(DOCS.parent / "examples/focal_loss.py"))["focal"](y, scores), expected, rtol=1e-4
    )


@pytest.mark.parametrize("name", ["quick", "speed"])
def test_a_published_run_rebuilds_its_report_and_its_results(name, workdir):
    published = DOCS.parent / "results/published" / name
    shutil.copytree(published, name, ignore=shutil.ignore_patterns("predictions", "*.html", "*.csv"))
    assert harness.report(name, quiet=True).ok
    assert Path(name, "report.html").exists()
    rebuilt, kept = (pd.read_csv(Path(own, "results.csv"))["fit_seconds"] for own in (name, published))
    assert rebuilt.equals(kept)


def test_the_figures_are_those_of_the_published_run():
    script = runpy.run_path(str(DOCS.parent / "scripts/speed_tables.py"))
    tables = script["tables"](script["read"](DOCS.parent / "results/published/speed"))
    assert [table in (DOCS / "performance.md").read_text("utf-8") for table in tables] == [True] * 4
