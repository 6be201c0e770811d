"""Claims about forests, bagging and boosting at large."""

import math
from collections.abc import Iterator
from typing import Any

import harness
from harness import Finding

from . import tables
from .expectations import HIGHER, about_ratio, about_score, specs

_MAKERS = ("ref", "sklearn")


def bias_and_variance(lab: harness.Lab) -> Iterator[Finding]:
    kinds = ("cart[max_depth=3]", "cart", "bagging[n_estimators=30]", "gbdt[max_depth=3]")
    names = {maker: [f"{maker}-{kind}" for kind in kinds] for maker in _MAKERS}
    trials = lab.run("diamonds", [*names["ref"], *names["sklearn"]], max_rows=6000, bias_variance=True)
    for shallow, full, bagged, boosted in names.values():
        changes = {
            "Variance of bagged full trees less one tree's": ("variance", bagged, full, -1),
            "Bias² of boosted shallow trees less one tree's": ("bias", boosted, shallow, -1),
            "Bias² of a full tree less a shallow one's": ("bias", full, shallow, -1),
            "Variance of a full tree less a shallow one's": ("variance", full, shallow, 1),
        }
        for quantity, (part, one, other, sign) in changes.items():
            side = {"at_least" if sign > 0 else "at_most": 0.0}
            yield Finding(quantity, one.partition("[")[0], trials.change_in(part, one, other), **side)


def _out_of_bag(model: Any) -> harness.Fitted:
    judged = model.oob_decision_function_.sum(axis=1) > 0
    return harness.Fitted(measures={"oob_score": model.oob_score_, "oob_share": judged.mean()})


def out_of_bag(lab: harness.Lab) -> Iterator[Finding]:
    forests = {
        (f"{maker}-rf", trees): harness.EstimatorSpec(
            f"{maker}-rf of {trees}",
            base=f"{maker}-rf",
            params={"n_estimators": trees, "oob_score": True},
            inspect=_out_of_bag,
        )
        for maker in _MAKERS
        for trees in (1, 100)
    }
    trials = lab.run("dense[rows=20000,features=12]", list(forests.values()), folds=5)
    for (subject, trees), forest in forests.items():
        if trees == 1:
            share = trials.mean(trials.values(forest.name, "oob_share"))
            yield Finding("Share of rows out of one bag", subject, share, **about_score(1 / math.e))
        else:
            gap = trials.mean(trials.values(forest.name, "oob_score") - trials.values(forest.name, "accuracy"))
            yield Finding("Out-of-bag accuracy less held-out accuracy", subject, gap, **about_score(0))


def forest_agreement(lab: harness.Lab) -> Iterator[Finding]:
    official = "sklearn-rf[max_depth=3]"
    others = [*specs("ref-rf", "max_features=None", shared="max_depth=3"), "sklearn-bagging[max_depth=3]"]
    trials = lab.run(tables.named(tables.small_seen_twice), [official, *others], repeats=10)
    theirs = trials.predictions(official)
    for other in others:
        shares = (trials.predictions(other)["prediction"] == theirs["prediction"]).groupby(theirs["repeat"]).mean()
        agreement = trials.mean(shares, independent=True)  # Only the seeds differ.
        yield Finding("Agreement with sklearn-rf", other.partition("[")[0], agreement, **about_score(0.975))


def published_scores(lab: harness.Lab) -> Iterator[Finding]:
    settings = "max_depth=4,learning_rate=0.2,n_estimators=1000,early_stopping_rounds=10"
    boosters = {f"{maker}-gbdt": f"{maker}-gbdt[{settings}]" for maker in _MAKERS}
    trials = lab.run(tables.named(tables.fifty_features), list(boosters.values()), folds=1)
    for subject, booster in boosters.items():
        yield Finding("Test AUC of GBDT", subject, trials.score(booster, "roc_auc"), **about_score(0.965))

    forests = {f"{maker}-rf": f"{maker}-rf[max_depth=[3,7,11]]" for maker in _MAKERS}
    trials = lab.run("titanic", list(forests.values()), mode="tuned", metric="accuracy", folds=5)
    for subject, forest in forests.items():
        yield Finding("Accuracy of a tuned forest on Titanic", subject, trials.score(forest), **about_score(0.78))


def telco_churn(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {"ref-xgboost": "ref-gbdt", "xgboost": "sklearn-gbdt"}
    named = {name: f"{name}[max_depth=3]" for pair in pairs.items() for name in pair}
    trials = lab.run("telco-churn", list(named.values()), folds=5, repeats=2)
    for subject, booster in named.items():
        yield Finding("Accuracy", subject, trials.score(booster, "accuracy"), **about_score(0.79))
    for xgboost, gbdt in pairs.items():
        ratio = trials.cost_ratio("fit_seconds", named[gbdt], named[xgboost])
        yield Finding("Fit time of GBDT over XGBoost's", xgboost, ratio, **about_ratio(3.6))


def label_noise(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {"ref-xgboost": "ref-rf", "xgboost": "sklearn-rf"}
    names = [*pairs, *pairs.values()]
    truth = tables.clean_labels().y
    clean, noisy = (
        lab.run(tables.named(table), names, folds=5) for table in (tables.clean_labels, tables.noisy_labels)
    )

    def lead_of_forest(trials: harness.Trials, booster: str) -> Any:
        """Return the forest's lead on each split, in accuracy against the clean labels."""
        predictions = [trials.predictions(name) for name in (pairs[booster], booster)]
        forest, boosted = (
            (one["prediction"].astype(int) == truth[one["row"]]).groupby(one["fold"]).mean() for one in predictions
        )
        return forest - boosted

    for booster in pairs:
        extra = noisy.mean(lead_of_forest(noisy, booster) - lead_of_forest(clean, booster))
        yield Finding("Accuracy that noise costs a booster, less what it costs a forest", booster, extra, at_least=0)


def linear_svm(lab: harness.Lab) -> Iterator[Finding]:
    svm = "sklearn.svm:LinearSVC"
    boosters = ["ref-lightgbm", "lightgbm"]
    trials = lab.run(tables.named(tables.bags_of_words), [svm, *boosters], mode="converged", metric="roc_auc", folds=1)
    for booster in boosters:
        yield Finding("AUC of a linear SVM over a booster's", booster, trials.score_ratio(svm, booster), **HIGHER)


@harness.hookimpl
def harness_studies() -> list[harness.Study]:
    return [
        harness.Study(
            "bias-variance",
            "Bagging lowers variance and boosting lowers bias. A more complex model trades bias for variance.",
            bias_and_variance,
            "On 6,000 diamonds. A shallow tree has depth 3. Each change is a share of the second one's error.",
        ),
        harness.Study(
            "out-of-bag",
            "About 1/e of the rows are out of bag, and the out-of-bag score estimates the held-out score.",
            out_of_bag,
            "Forests of one tree and of 100, on a generated table.",
        ),
        harness.Study(
            "forest-agreement",
            "A forest that samples no features agrees with scikit-learn's on about 97.5% of its training rows.",
            forest_agreement,
            "100 trees of depth 3 on 200 generated rows with 8 features, 4 of them informative; ten seeds.",
        ),
        harness.Study(
            "published-scores",
            "GBDT reaches an AUC of about 0.965 on a generated table; a tuned forest, about 0.78 accuracy on Titanic.",
            published_scores,
            "make_classification(10000, 50, n_informative=20, random_state=1), with depth 4, rate 0.2 and early "
            "stopping. The forest sees class, age and sex, and its depth is tuned.",
        ),
        harness.Study(
            "telco-churn",
            "On Telco churn, XGBoost and GBDT both reach about 0.79 accuracy, and XGBoost is about 3.6 times as fast.",
            telco_churn,
            "100 trees of depth 3 at rate 0.1. scikit-learn's GBDT has one thread.",
        ),
        harness.Study(
            "label-noise",
            "Boosting is more sensitive to label noise than a forest is.",
            label_noise,
            f"{tables.NOISY_SHARE:.0%} of a generated table's labels are flipped. Both are scored on the true labels.",
        ),
        harness.Study(
            "linear-svm",
            "GBDT trails a linear SVM on high-dimensional sparse data.",
            linear_svm,
            "On generated bags of words. Their words are independent within a topic, which suits a linear model.",
        ),
    ]
