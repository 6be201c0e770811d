import pytest

from harness.core.spec_strings import parse
from harness.plugin_api.registry import Registry

pytestmark = pytest.mark.in_process

REGISTRY = Registry()
SUITE = REGISTRY.suites["speed"]


def test_its_limits_name_what_it_runs_as_the_report_will():
    assert [request.label for text in (*SUITE.estimators, *SUITE.datasets) for request in parse(text)] == [
        *SUITE.estimators,
        *SUITE.datasets,
    ]
    assert {dataset for datasets in SUITE.only_on.values() for dataset in datasets} <= set(SUITE.datasets)


def test_it_has_every_in_house_algorithm_that_has_a_counterpart():
    specs = REGISTRY.estimators.values.items()
    paired = {name for name, spec in specs if spec.counterpart and "cluster" not in spec.description}
    assert paired <= {text.partition("[")[0] for text in SUITE.estimators}


def test_an_estimator_is_skipped_on_the_other_datasets_unless_it_is_named(run, write):
    plugin = write(
        "narrow.py",
        """
        import harness

        @harness.hookimpl
        def harness_suites():
            return [harness.Suite("narrow", ["iris", "wine"], ["baseline"], only_on={"baseline": ["wine"]})]
        """,
    )
    for estimators, statuses in (((), ["skipped", "ok"]), ("baseline", ["ok", "ok"])):
        results = run(suite="narrow", data=(), estimators=estimators, plugins=plugin, folds=1).results
        assert results["status"].tolist() == statuses


def test_many_trials_skipped_for_one_reason_take_one_line(run, capsys):
    run(suite="speed", data="dense[rows=60]", estimators=(), folds=1, quiet=False)
    [line] = [line for line in capsys.readouterr().out.splitlines() if "× skipped" in line]
    assert line.startswith(f"{len(SUITE.only_on)} estimators on 1 dataset, {len(SUITE.only_on)} × skipped")
