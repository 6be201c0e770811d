"""scikit-learn's decision tree, and its forests, bagging and AdaBoost."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import harness

from .. import search_spaces
from ..adapter import same_names
from .conventions import (
    BY_POSITION,
    EMBEDDING,
    Algorithm,
    grower_of,
    is_shift_invariant,
    parameters_of,
    preload_scikit_learn,
    scikit_learn_class,
)

_TREE = "DecisionTree"
_TAKE_CATEGORIES = (_TREE, "RandomForest", "ExtraTrees")
_SEARCH_SPACES = {
    _TREE: search_spaces.CART,
    "RandomForest": search_spaces.FOREST,
    "ExtraTrees": search_spaces.FOREST,
    "Bagging": search_spaces.BAGGING,
    "AdaBoost": search_spaces.ADABOOST,
    EMBEDDING: search_spaces.EMBEDDING,
}


def _find(algorithm: str, name: str) -> Any:
    """The estimator itself is a subclass that predicts faster. The trees inside an ensemble are scikit-learn's."""
    from . import subclasses

    return getattr(subclasses, name) if name.startswith(algorithm) else scikit_learn_class(name)


def _build(algorithm: Algorithm, classifies: bool, /, **parameters: Any) -> Any:
    if algorithm.name == "AdaBoost":
        parameters.setdefault("max_depth", 1 if classifies else 3)
    if algorithm.name in _TAKE_CATEGORIES:
        parameters.setdefault("categorical_features", "from_dtype")
        # A forest codes the categories itself, and then warns that its own matrix has no names.
        warnings.filterwarnings("ignore", "X does not have valid feature names, but (RandomForest|ExtraTrees)")
    return algorithm.build(classifies, parameters)


def handles_of(algorithm: str, settings: Mapping[str, Any]) -> harness.Handles:
    """A search for the best split takes up to 255 levels and two classes. Random splits take any."""
    plain = harness.Handles(missing=algorithm != "AdaBoost", sparse=True, sparse_missing=False)
    is_switched_off = settings.get("categorical_features", "from_dtype") is None
    if algorithm not in _TAKE_CATEGORIES or is_switched_off or settings.get("criterion") == "absolute_error":
        return plain
    if algorithm == "ExtraTrees" or settings.get("splitter") == "random":
        return replace(plain, categories=True)
    # If the user asks for categories in a multiclass task, they are passed on, and scikit-learn gives its error.
    is_asked = "categorical_features" in settings
    return replace(plain, categories=True, max_categories=255, multiclass_categories=is_asked)


def _inspect(model: Any) -> harness.Fitted:
    trees = getattr(grower_of(model), "estimators_", [model])
    return harness.Fitted(parameters_of(model), len(trees), sum(tree.tree_.n_leaves for tree in trees))


def _shares_as_floats(*names: str, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """To scikit-learn the integer 1 is one row or one feature, where the vocabulary means all of them."""
    return {name: 1.0 if name in names and value == 1 else value for name, value in settings.items()}


def _ineffective(algorithm: str, settings: Mapping[str, Any]) -> dict[str, str]:
    reasons = {}
    is_forest = algorithm in ("RandomForest", "ExtraTrees")
    if is_forest and "max_samples" in settings and not settings.get("bootstrap", algorithm == "RandomForest"):
        reasons["max_samples"] = "it needs bootstrap=True"
    if settings.get("categorical_features") is not None and not handles_of(algorithm, settings).categories:
        reasons["categorical_features"] = "with these settings it takes categories only as one-hot columns"
    draws_features = settings.get("bootstrap_features") or settings.get("max_features", 1) != 1
    if algorithm == "Bagging" and draws_features and settings.get("monotonic_cst") is not None:
        reasons["monotonic_cst"] = "each tree gets other columns, so the positions would not hold"
    return reasons


def _spec(
    name: str, algorithm: str, family: str, names: Mapping[str, str | harness.Fixed], **declarations: Any
) -> harness.EstimatorSpec:
    shared: dict[str, str | harness.Fixed] = {
        **same_names("max_depth", "min_samples_leaf", "random_state"),
        "max_leaves": "max_leaf_nodes",
        "max_bins": harness.Fixed(None),
        "n_jobs": harness.Fixed(1),
    }
    made = Algorithm(partial(_find, algorithm), algorithm, _TREE if algorithm in ("Bagging", "AdaBoost") else None)
    description = f"scikit-learn's {algorithm}"
    if algorithm == EMBEDDING:
        description += ", before a linear model"
    return harness.EstimatorSpec(
        name,
        partial(_build, made, True),
        partial(_build, made, False),
        description=description,
        handles=partial(handles_of, algorithm),
        vocabulary=harness.Vocabulary(
            {**shared, **names},
            family,
            made.keywords,
            ineffective=partial(_ineffective, algorithm),
            by_position=BY_POSITION,
            is_shift_invariant=is_shift_invariant,
            **declarations,
        ),
        preload=preload_scikit_learn,
        search_space=_SEARCH_SPACES[algorithm],
        inspect=_inspect,
    )


def _forest(name: str, algorithm: str) -> harness.EstimatorSpec:
    return _spec(
        name,
        algorithm,
        "forest",
        {**same_names("n_estimators", "n_jobs"), "subsample": "max_samples", "colsample": harness.Fixed(1)},
        matched={"max_features": "sqrt"},
        complete=lambda settings: _shares_as_floats("max_samples", settings=settings),
    )


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    return [
        _spec("sklearn-cart", _TREE, "tree", {}),
        _forest("sklearn-rf", "RandomForest"),
        _forest("sklearn-extra-trees", "ExtraTrees"),
        _spec(
            "sklearn-bagging",
            "Bagging",
            "forest",
            {**same_names("n_estimators", "n_jobs"), "subsample": "max_samples", "colsample": "max_features"},
            complete=lambda settings: _shares_as_floats("max_samples", "max_features", settings=settings),
        ),
        _spec("sklearn-adaboost", "AdaBoost", "adaboost", same_names("n_estimators", "learning_rate")),
        _spec("sklearn-tree-embedding", EMBEDDING, "embedding", same_names("n_estimators", "n_jobs")),
    ]
