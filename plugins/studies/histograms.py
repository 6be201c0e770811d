"""Claims about the techniques of XGBoost and LightGBM."""

from collections.abc import Iterator

import harness
from harness import Finding

from .expectations import HIGHER, LOWER, NO_WORSE, about_ratio, specs

_XGBOOSTS = ("ref-xgboost", "xgboost")
_LIGHTGBMS = ("ref-lightgbm", "lightgbm")


def histograms(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {name: specs(name, "tree_method=hist", "tree_method=exact", shared="n_estimators=30") for name in _XGBOOSTS}
    trials = lab.run("dense[rows=100000]", [spec for pair in pairs.values() for spec in pair], folds=3)
    for name, (binned, exact) in pairs.items():
        yield Finding("Loss with histograms over exact splits'", name, trials.score_ratio(binned, exact), **NO_WORSE)
        memory = trials.cost_ratio("peak_memory_mib", exact, binned)
        yield Finding("Peak memory of exact splits over histograms'", name, memory, **about_ratio(8))


def subtraction(lab: harness.Lab) -> Iterator[Finding]:
    on, off = specs("ref-lightgbm", "subtract_histograms=True", "subtract_histograms=False")
    trials = lab.run("dense[rows=150000,features=100]", [on, off], folds=4)
    ratio = trials.cost_ratio("fit_seconds", off, on)
    yield Finding("Fit time without subtraction over that with it", "ref-lightgbm", ratio, **about_ratio(2))


def leaf_wise(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {
        name: specs(name, "max_depth=None", "max_depth=5", shared="max_leaves=32,n_estimators=50")
        for name in _LIGHTGBMS
    }
    every = [spec for pair in pairs.values() for spec in pair]
    quantities = {
        "dense[rows=100000]": ("Loss of leaf-wise over level-wise trees, on 100,000 rows", LOWER),
        "credit": ("Loss without a depth limit over that with one, on 4,454 rows", HIGHER),
    }
    for data, (quantity, expected) in quantities.items():
        trials = lab.run(data, every, folds=5)
        for name, (free, level_wise) in pairs.items():
            yield Finding(quantity, name, trials.score_ratio(free, level_wise), **expected)


def goss(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {name: specs(name, "data_sample_strategy=goss", "data_sample_strategy=bagging") for name in _LIGHTGBMS}
    [unweighted] = specs("ref-lightgbm", "data_sample_strategy=goss,goss_reweigh=False")
    trials = lab.run("dense[rows=300000]", [*(spec for pair in pairs.values() for spec in pair), unweighted], folds=3)
    for name, (sampled, whole) in pairs.items():
        yield Finding("Loss with GOSS over that with all rows", name, trials.score_ratio(sampled, whole), **NO_WORSE)
        ratio = trials.cost_ratio("fit_seconds", whole, sampled)
        yield Finding("Fit time with all rows over GOSS's", name, ratio, at_least=1.2)
    ratio = trials.score_ratio(unweighted, pairs["ref-lightgbm"][0])
    yield Finding("Loss without the weight over that with it", "ref-lightgbm", ratio, **HIGHER)


def bundling(lab: harness.Lab) -> Iterator[Finding]:
    pairs = {name: specs(name, "enable_bundle=True", "enable_bundle=False") for name in _LIGHTGBMS}
    trials = lab.run("sparse[rows=100000]", [spec for pair in pairs.values() for spec in pair], folds=5)
    for name, (bundled, apart) in pairs.items():
        ratio = trials.cost_ratio("fit_seconds", apart, bundled)
        yield Finding("Fit time without bundles over that with them", name, ratio, at_least=1.07)
        yield Finding("Loss with bundles over that without", name, trials.score_ratio(bundled, apart), **NO_WORSE)


def native_categories(lab: harness.Lab) -> Iterator[Finding]:
    handles = harness.Handles(missing=True)
    one_hot = {name: harness.EstimatorSpec(f"{name}, one-hot", base=name, handles=handles) for name in _LIGHTGBMS}
    trials = lab.run("flights", [*_LIGHTGBMS, *one_hot.values()], folds=5)
    for name, coded in one_hot.items():
        ratio = trials.cost_ratio("fit_seconds", coded.name, name)
        yield Finding("Fit time with one-hot columns over native splits'", name, ratio, **HIGHER)
        yield Finding(
            "Loss with native splits over one-hot columns'", name, trials.score_ratio(name, coded.name), **NO_WORSE
        )


@harness.hookimpl
def harness_studies() -> list[harness.Study]:
    return [
        harness.Study(
            "histograms",
            "Histograms cost no accuracy against exact splits, and take an eighth of the memory.",
            histograms,
            "30 trees on a generated table. The memory is that of the whole fit, beyond the table itself.",
        ),
        harness.Study(
            "subtraction",
            "Sibling subtraction doubles the speed of building histograms.",
            subtraction,
            "The whole fit is timed, on a table where histograms are most of it. No official library has the switch.",
        ),
        harness.Study(
            "leaf-wise",
            "At equal leaves, leaf-wise trees reach a lower loss than level-wise, and overfit without a depth limit.",
            leaf_wise,
            "50 trees of 32 leaves, by held-out loss. At depth 5 such a tree is level-wise.",
        ),
        harness.Study(
            "goss",
            "GOSS keeps accuracy with far fewer rows, is 1.2 times as fast or more, and needs its weight.",
            goss,
            "It keeps the 20% of the rows with the largest gradients, and another 10%, weighted by (1 − a) / b.",
        ),
        harness.Study(
            "bundling",
            "Exclusive feature bundling speeds up sparse data, 1.07 times or more, without loss.",
            bundling,
            "On 1,000 generated one-hot columns.",
        ),
        harness.Study(
            "native-categories",
            "Native category splits are faster than one-hot coding, and no less accurate.",
            native_categories,
            "On 100,000 flights. One-hot coding gives a feature 64 columns at most, in a dense matrix.",
        ),
    ]
