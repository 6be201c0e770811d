import re

import pytest

import harness
from harness import UsageError
from harness.planning.metric_names import check_metric_names
from harness.plugin_api.registry import Registry

HOOK = "import harness\n@harness.hookimpl\ndef {}(): return {}\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "\nimport no_such_package",
            "No module named 'no_such_package'. Install the package that provides it, or mend the import (line 2)",
        ),
        ("def (", "SyntaxError"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("x = 1", "no hook"),
        (HOOK.format("harness_suites", "[]") + "def harness_metrics(): pass", "harness_metrics is not marked"),
        (HOOK.format("harness_estimator", "[]"), "Did you mean 'harness_estimators'?"),
        (HOOK.format("harness_estimators", "[dict]"), "list of harness.EstimatorSpec"),
        (
            HOOK.format("harness_estimators", "[harness.EstimatorSpec('xgboost')]"),
            "already registered by plugin xgboost",
        ),
        ("import harness; harness.Vocabulary(family='boosting')", "Did you mean 'booster'? (line 1)"),
        ("import harness; harness.Vocabulary({'random_stat': 'seed'})", "Did you mean 'random_state'?"),
        ("import harness; harness.MetricSpec('mine', max, tasks=['classification'])", "task of the metric mine"),
        ("import harness; harness.Suite('mine', [], [], mode='default')", "Did you mean 'defaults'?"),
    ],
)
def test_a_plugin_file_that_does_not_load_is_a_mistake_in_the_call(write, source, message):
    with pytest.raises(UsageError, match=rf"broken\.py did not load.*{re.escape(message)}"):
        Registry([write("broken.py", source)])


def test_installed_plugins_load_through_their_entry_points(write, workdir, monkeypatch):
    write("site/theirs.py", HOOK.format("harness_estimators", "[harness.EstimatorSpec('theirs', dict)]"))
    write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    write("site/theirs-1.dist-info/entry_points.txt", "[harness]\ntheirs = theirs\ngone = not_there\n")
    monkeypatch.syspath_prepend(workdir / "site")
    registry = Registry()
    assert registry.estimators["theirs"].classifier is dict
    assert [problem.split(".")[0] for problem in registry.problems] == ["Plugin gone did not load"]


def test_a_variant_inherits_all_but_its_own_parameters(write):
    specs = """[
        harness.EstimatorSpec("a", base="xgboost", params={"max_depth": 3, "subsample": 0.5}),
        harness.EstimatorSpec("b", base="a", params={"max_depth": 4}),
        harness.EstimatorSpec("loop", base="loop"),
        harness.EstimatorSpec("orphan", base="xgbost"),
    ]"""
    registry = Registry([write("variants.py", HOOK.format("harness_estimators", specs))])
    variant, base = registry.estimator("b"), registry.estimator("xgboost")
    assert (variant.name, variant.params) == ("b", {"max_depth": 4, "subsample": 0.5})
    assert (variant.classifier, variant.vocabulary, variant.handles) == (base.classifier, base.vocabulary, base.handles)
    with pytest.raises(UsageError, match="its own base"):
        registry.estimator("loop")
    with pytest.raises(UsageError, match=r"base of orphan.*Did you mean"):
        registry.estimator("orphan")


def test_an_empty_or_false_field_of_a_variant_overrides_its_base():
    registry = Registry()
    variant = harness.EstimatorSpec("fixed", base="xgboost", search_space={}, cuda={})
    registry.estimators.add([variant, harness.EstimatorSpec("rival", base="baseline", is_baseline=False)], None)
    assert (registry.estimator("fixed").search_space, registry.estimator("fixed").cuda) == ({}, {})
    assert registry.estimator("fixed").description == registry.estimator("xgboost").description
    assert not registry.estimator("rival").is_baseline


def test_no_metric_can_take_the_place_of_a_column(stored):
    outcome = stored({"data": {"x": [0.3, 0.4]}})
    metrics = [metric.name for metric in outcome.plan.metrics]
    check_metric_names([*metrics, "brier"])
    for column in [*outcome.results, *outcome.summary]:
        with pytest.raises(UsageError, match="can't be named"):
            check_metric_names([*metrics, column])
