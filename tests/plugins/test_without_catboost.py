"""On a Python that CatBoost has no build for, it is skipped with the reason, and everything else runs."""

import re
import sys

import pytest

import harness
from harness.plugin_api.registry import Registry
from harness.reports.terminal.listing import print_listing
from harness.reports.terminal.screen import Screen
from harness.tools.printing.comparisons import print_results
from harness.tools.verify import verify
from harness_plugins.estimators import catboost as plugin

REASON = """CatBoost has no build for Python 3.14; run it with -e 'catboost[env="python==3.13 catboost"]'"""


@pytest.fixture(autouse=True)
def without_catboost(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    monkeypatch.setattr(plugin, "NEWEST_PYTHON", (3, 13))


def test_it_and_its_variants_are_skipped_in_a_run(run):
    variant = harness.EstimatorSpec("stumps", base="catboost", params={"depth": 1})
    outcome = run(estimators=["catboost[border_count=32]", variant, "baseline"], folds=1)
    assert outcome.ok
    assert list(outcome.results["status"]) == ["skipped", "skipped", "ok"]
    assert list(outcome.results["message"][:2]) == [REASON] * 2
    assert "CatBoost has no build" in (outcome.folder / "report.html").read_text("utf-8")


def test_fitting_or_checking_it_is_refused():
    with pytest.raises(harness.UsageError, match=re.escape(REASON)):
        harness.fit("catboost", data="titanic")
    with pytest.raises(harness.UsageError, match=re.escape(REASON)):
        harness.check("catboost")


def test_where_it_has_a_build_the_remedy_is_to_install_it(monkeypatch):
    monkeypatch.setattr(plugin, "NEWEST_PYTHON", sys.version_info[:2])
    assert "pip install catboost" in plugin.why_unavailable()


def test_the_listing_and_verify_say_so(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "200")
    registry = Registry()
    print_listing(registry, "estimators")
    assert f"The official CatBoost (skipped here: {REASON})" in " ".join(capsys.readouterr().out.split())

    for name in [name for name in registry.comparisons.values if not name.startswith(("ref-catboost", "ref-id3"))]:
        registry.comparisons.forget(name)
    print_results(Screen(), verify(registry))
    printed = capsys.readouterr().out
    assert REASON in printed
    assert "1 of 1 agree; 9 more skipped." in printed


def test_a_study_goes_on_with_our_own(workdir):
    outcome = harness.study("target-statistics", quiet=True)
    assert list(outcome.claims["verdict"]) == ["holds"]
    assert "CatBoost has no build" in next(workdir.rglob("studies/report.html")).read_text("utf-8")
