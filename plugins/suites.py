"""The built-in suites."""

from typing import Any

import harness

_ONE_OF_EACH_TASK = ("telco-churn", "hpc-jobs", "ames-housing")
FAST_BOOSTERS = ("ref-xgboost", "xgboost", "ref-lightgbm", "lightgbm", "ref-catboost", "catboost", "sklearn-hgb")
_FORESTS = ("ref-rf", "sklearn-rf", "ref-extra-trees", "sklearn-extra-trees")
_BOOSTERS_AND_FORESTS = (*FAST_BOOSTERS, "ref-gbdt", "sklearn-gbdt", *_FORESTS, "baseline")
_OTHERS = [
    f"{library}-{name}" for name in ("cart", "bagging", "adaboost", "tree-embedding") for library in ("ref", "sklearn")
]


def _from_openml(name: str, datasets: list[str], description: str, mode: Any = "converged") -> harness.Suite:
    return harness.Suite(
        name, datasets, (*FAST_BOOSTERS, "baseline"), mode=mode, description=f"{description}; from OpenML"
    )


@harness.hookimpl
def harness_suites() -> list[harness.Suite]:
    return [
        harness.Suite(
            "quick",
            _ONE_OF_EACH_TASK,
            _BOOSTERS_AND_FORESTS,
            folds=3,
            description="The default: the boosters and forests on a small real table of each task, doing the same work",
        ),
        harness.Suite(
            "bundled",
            (*_ONE_OF_EACH_TASK, "credit", "titanic", "diamonds", "flights"),
            (*_BOOSTERS_AND_FORESTS, *_OTHERS, "ref-id3", "ref-c45"),
            folds=5,
            description="Every single-machine estimator on all seven real tables, in five folds",
        ),
        harness.Suite(
            "shortlist",
            (),
            (*FAST_BOOSTERS, "baseline"),
            mode="converged",
            # Beyond these sizes they would take several times as long as all the others together.
            max_rows={"ref-catboost": 20_000, "catboost": 20_000, "sklearn-hgb": 200_000},
            description="The default with -d: the histogram boosters, each run until it stops improving",
        ),
        _from_openml("tabarena", ["openml-suite:457"], "The 51 tasks of TabArena v0.1 (Erickson and others, 2025)"),
        _from_openml(
            "grinsztajn",
            [f"openml-suite:{number}" for number in (337, 334, 336, 335)],
            "The four suites of Grinsztajn, Oyallon and Varoquaux (2022)",
        ),
        _from_openml(
            "gbdt-papers",
            [f"openml:{number}" for number in (42769, 1596, 1169, 1590, 4135)],
            "Tables from the boosting papers: Higgs, covertype, airlines, Adult and Amazon",
            mode="matched",
        ),
    ]
