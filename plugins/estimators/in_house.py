"""The estimators of `reference_impls`. They speak the vocabulary, so they need no adapter."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import harness

from .adapter import same_names
from .embedding import BeforeLinearModel

_BOOSTING = same_names(
    *("n_estimators", "learning_rate", "max_depth", "max_leaves", "min_split_gain", "subsample", "colsample"),
    *("early_stopping_rounds", "n_jobs", "random_state", "max_bins"),
)
_NEWTON = same_names("reg_lambda", "reg_alpha", "min_child_weight")
_TREE = same_names("max_depth", "max_leaves", "max_bins", "min_samples_leaf", "n_jobs", "random_state")
_FOREST = _TREE | same_names("n_estimators", "subsample", "colsample")

_EMBEDDING = "RandomTreesEmbedding"
# A keyword of this plugin. By default, the counterparts of scikit-learn's trees get one-hot columns as those do.
_NATIVE_CATEGORIES = "native_categories"


def _class(algorithm: str, classifies: bool) -> Any:
    import reference_impls

    suffix = "" if algorithm == _EMBEDDING else "Classifier" if classifies else "Regressor"
    return getattr(reference_impls, algorithm + suffix, None)


def _build(algorithm: str, classifies: bool, /, **parameters: Any) -> Any:
    kind = _class(algorithm, classifies)
    parameters.pop(_NATIVE_CATEGORIES, None)
    if algorithm == "Bagging":  # what it doesn't take itself is for its trees
        for_trees = {name: parameters.pop(name) for name in set(parameters) - set(inspect.signature(kind).parameters)}
        parameters["estimator"] = _class("CART", classifies)(**for_trees)
    return BeforeLinearModel(kind(**parameters), classifies) if algorithm == _EMBEDDING else kind(**parameters)


def _preload() -> None:
    import reference_impls

    reference_impls.compile_kernels()


def _keywords(algorithm: str, *more: str) -> dict[str, str]:
    owners = [algorithm, *["CART"] * (algorithm == "Bagging")]
    kinds = filter(None, (_class(owner, classifies) for owner in owners for classifies in (True, False)))
    return same_names(*more, *({name for kind in kinds for name in inspect.signature(kind).parameters} - {"estimator"}))


def _handles(categories_by_default: bool, settings: Mapping[str, Any]) -> harness.Handles:
    categories = bool(settings.get(_NATIVE_CATEGORIES, categories_by_default))
    return harness.Handles(categories=categories, missing=True, sparse=True)


def _spec(
    name: str,
    algorithm: str,
    description: str,
    names: Mapping[str, str | harness.Fixed],
    *,
    categories: bool = False,
    regresses: bool = True,
    **declarations: Any,
) -> harness.EstimatorSpec:
    native_names = partial(_keywords, algorithm, _NATIVE_CATEGORIES)
    return harness.EstimatorSpec(
        name,
        partial(_build, algorithm, True),
        partial(_build, algorithm, False) if regresses else None,
        description=description,
        handles=partial(_handles, categories),
        vocabulary=harness.Vocabulary(names, native_names=native_names, **declarations),
        preload=_preload,
    )


def _bins_of_exact(settings: Mapping[str, Any]) -> dict[str, str]:
    is_idle = settings.get("tree_method") == "exact" and settings.get("max_bins") is not None
    return {"max_bins": "the exact method uses no bins"} if is_idle else {}


def _boosters() -> list[harness.EstimatorSpec]:
    no_penalties = dict.fromkeys(_NEWTON, harness.Fixed(0))
    return [
        _spec(
            "ref-xgboost",
            "XGBoost",
            "Our XGBoost: histogram, approximate or exact splits",
            {**_BOOSTING, **_NEWTON, "min_samples_leaf": harness.Fixed(1)},
            categories=True,
            ineffective=_bins_of_exact,
        ),
        _spec(
            "ref-lightgbm",
            "LightGBM",
            "Our LightGBM: leaf-wise trees, GOSS and feature bundling",
            {**_BOOSTING, **_NEWTON, "min_samples_leaf": "min_samples_leaf"},
            categories=True,
            matched={"min_data_per_group": 1},
        ),
        _spec(
            "ref-catboost",
            "CatBoost",
            "Our CatBoost: symmetric trees, ordered target statistics and ordered boosting",
            {
                **_BOOSTING,
                **no_penalties,
                "reg_lambda": "reg_lambda",
                "min_samples_leaf": harness.Fixed(1),
                "min_split_gain": harness.Fixed(0),
            },
            categories=True,
            matched={"random_strength": 0},
        ),
        _spec(
            "ref-gbdt",
            "GBDT",
            "Our GBDT: first-order trees with exact splits and line-searched leaves",
            {**_BOOSTING, **no_penalties, "min_samples_leaf": "min_samples_leaf"},
            matched={"max_bins": None},
        ),
    ]


def _trees_and_forests() -> list[harness.EstimatorSpec]:
    forest: dict[str, Any] = {"family": "forest", "matched": {"max_features": "sqrt"}}
    multiway: dict[str, Any] = {"family": None, "categories": True, "regresses": False}
    return [
        _spec("ref-cart", "CART", "Our CART: one binary tree", _TREE, family="tree"),
        _spec(
            "ref-id3",
            "ID3",
            "Our ID3: a branch for each value",
            same_names("max_depth", "max_bins", "n_jobs"),
            **multiway,
        ),
        _spec(
            "ref-c45",
            "C45",
            "Our C4.5: gain ratio, fractional rows and pruning",
            same_names("max_depth", "min_child_weight", "n_jobs"),
            **multiway,
        ),
        _spec("ref-rf", "RandomForest", "Our random forest, with exact or binned splits", _FOREST, **forest),
        _spec("ref-extra-trees", "ExtraTrees", "Our extremely randomised trees", _FOREST, **forest),
        _spec("ref-bagging", "Bagging", "Our bagged CART trees", _FOREST, family="forest"),
        _spec(
            "ref-adaboost",
            "AdaBoost",
            "Our AdaBoost: SAMME and AdaBoost.R2",
            _TREE | same_names("n_estimators", "learning_rate"),
            family="adaboost",
        ),
        _spec(
            "ref-tree-embedding",
            _EMBEDDING,
            "Our totally random trees, before a linear model",
            _TREE | same_names("n_estimators"),
            family="embedding",
        ),
    ]


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    return [*_boosters(), *_trees_and_forests()]
