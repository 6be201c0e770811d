"""Claims about the techniques of CatBoost."""

from collections.abc import Iterator
from dataclasses import replace

import harness
from harness import Finding

from ..estimators.catboost import why_unavailable
from . import tables
from .expectations import HIGHER, LOWER, NO_WORSE, specs

# Ordinary trees to set against the symmetric ones. Ours have no switch, so they meet our XGBoost.
_ORDINARY = {"ref-catboost": "ref-xgboost", "catboost": "catboost[grow_policy=Depthwise]"}


def _catboosts() -> list[str]:
    return ["ref-catboost"] if why_unavailable() else ["ref-catboost", "catboost"]


def _with(spec: str, settings: str) -> str:
    return f"{spec[:-1]},{settings}]" if spec.endswith("]") else f"{spec}[{settings}]"


def target_statistics(lab: harness.Lab) -> Iterator[Finding]:
    brief = "n_estimators=50,max_depth=4"
    greedy, ordered = specs("ref-catboost", "target_statistics=greedy", "target_statistics=ordered", shared=brief)
    with_ordered = {name: ordered if name == "ref-catboost" else _with(name, brief) for name in _catboosts()}
    trials = lab.run(tables.named(tables.meaningless_categories), [greedy, *with_ordered.values(), "baseline"], folds=3)
    ratio = trials.score_ratio(greedy, "baseline")
    yield Finding(
        "Loss with greedy statistics over the baseline's", "ref-catboost", ratio, at_least=NO_WORSE["at_most"]
    )
    for name, spec in with_ordered.items():
        yield Finding(
            "Loss with ordered statistics over the baseline's", name, trials.score_ratio(spec, "baseline"), **NO_WORSE
        )


def ordered_boosting(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {
        name: specs(name, "boosting_type=Ordered", "boosting_type=Plain", shared="n_estimators=150")
        for name in _catboosts()
    }
    trials = lab.run("credit", [spec for pair in pairs.values() for spec in pair], folds=5)
    for name, (ordered, plain) in pairs.items():
        yield Finding("Loss of ordered over plain boosting", name, trials.score_ratio(ordered, plain), **LOWER)
        yield Finding(
            "Fit time of ordered over plain boosting", name, trials.cost_ratio("fit_seconds", ordered, plain), **HIGHER
        )


def combinations(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {
        name: specs(name, "max_ctr_complexity=4", "max_ctr_complexity=1", shared="n_estimators=300")
        for name in _catboosts()
    }
    for data, label in (("categorical[rows=30000,features=4]", "generated categories"), ("flights", "30,000 flights")):
        trials = lab.run(data, [spec for pair in pairs.values() for spec in pair], folds=3, max_rows=30_000)
        for name, (combined, single) in pairs.items():
            ratio = trials.score_ratio(combined, single)
            yield Finding(f"Loss with combinations over that without, on {label}", name, ratio, **LOWER)


def symmetric_prediction(lab: harness.Lab) -> Iterator[Finding]:
    shapes = {name: _ORDINARY[name] for name in _catboosts()}
    trials = lab.run("dense[rows=100000]", [*shapes, *shapes.values()], folds=4)
    for symmetric, ordinary in shapes.items():
        ratio = trials.cost_ratio("predict_seconds", ordinary, symmetric)
        yield Finding("Predict time of ordinary over symmetric trees", symmetric, ratio, **HIGHER)


def overfitting(lab: harness.Lab) -> Iterator[Finding]:
    long = "n_estimators=300"
    sampled = {name: specs(name, "colsample=0.5", "colsample=1.0", shared=long) for name in ("ref-xgboost", "xgboost")}
    shaped = {name: [_with(name, long), _with(_ORDINARY[name], long)] for name in _catboosts()}
    trials = lab.run("credit", [spec for pair in (*sampled.values(), *shaped.values()) for spec in pair], folds=5)
    for quantity, pairs in (("with half the columns over all", sampled), ("of symmetric over ordinary trees", shaped)):
        for name, pair in pairs.items():
            yield Finding(f"Loss {quantity}", name, trials.score_ratio(*pair), **LOWER)


@harness.hookimpl
def harness_studies() -> list[harness.Study]:
    studies = [
        harness.Study(
            "target-statistics",
            "Greedy target statistics leak the label; ordered statistics don't.",
            target_statistics,
            "The labels are random, so a model does worse than the baseline only as far as it is misled.",
        ),
        harness.Study(
            "ordered-boosting",
            "Ordered boosting reduces prediction shift, and costs time.",
            ordered_boosting,
            "The shift is judged by what it does to the held-out loss, on a small table, where it is largest.",
        ),
        harness.Study(
            "combinations",
            "Feature combinations help on high-cardinality data.",
            combinations,
            "300 trees at rate 0.1. Two of the generated features interact. The claim was made of Amazon's employee "
            "access data, which needs a network: openml:4135.",
        ),
        harness.Study(
            "symmetric-prediction",
            "Symmetric trees predict faster.",
            symmetric_prediction,
            "100 trees of depth 6. CatBoost meets its own depthwise trees, and ours meets ref-xgboost.",
        ),
        harness.Study(
            "overfitting",
            "Column sampling and symmetric trees reduce overfitting.",
            overfitting,
            "By held-out loss after 300 rounds on a small table, well past the best round. Our symmetric trees meet "
            "ref-xgboost, which also treats categories differently.",
        ),
    ]
    if (reason := why_unavailable()) is None:
        return studies
    note = f"The official catboost is skipped: {reason}."
    return [replace(study, description=f"{study.description} {note}") for study in studies]
