"""scikit-learn's decision tree, and its forests, bagging and AdaBoost."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import harness

from .adapter import same_names
from .embedding import BeforeLinearModel

_TREE, _EMBEDDING = "DecisionTree", "RandomTreesEmbedding"
_WRAPPERS = ("Bagging", "AdaBoost")


def _class(algorithm: str, classifies: bool) -> Any:
    from sklearn import ensemble, tree

    suffix = "" if algorithm == _EMBEDDING else "Classifier" if classifies else "Regressor"
    return getattr(tree if algorithm == _TREE else ensemble, algorithm + suffix)


def _build(algorithm: str, classifies: bool, /, **parameters: Any) -> Any:
    kind = _class(algorithm, classifies)
    if algorithm in _WRAPPERS:  # what they don't take themselves is for their trees
        for_trees = {name: parameters.pop(name) for name in set(parameters) - set(inspect.signature(kind).parameters)}
        depth = {"max_depth": 1 if classifies else 3} if algorithm == "AdaBoost" else {}
        parameters["estimator"] = _class(_TREE, classifies)(**depth | for_trees)
    return BeforeLinearModel(kind(**parameters), classifies) if algorithm == _EMBEDDING else kind(**parameters)


def _preload() -> None:
    import sklearn.ensemble  # noqa: F401


def _keywords(algorithm: str) -> dict[str, str]:
    owners = [algorithm, *[_TREE] * (algorithm in _WRAPPERS)]
    kinds = [_class(owner, classifies) for owner in owners for classifies in (True, False)]
    return same_names(*({name for kind in kinds for name in inspect.signature(kind).parameters} - {"estimator"}))


def _shares_as_floats(*names: str, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """To scikit-learn the integer 1 is one row or one feature, where the vocabulary means all of them."""
    return {name: 1.0 if name in names and value == 1 else value for name, value in settings.items()}


def _sampling_without_bootstrap(by_default: bool, settings: Mapping[str, Any]) -> dict[str, str]:
    is_idle = "max_samples" in settings and not settings.get("bootstrap", by_default)
    return {"max_samples": "it needs bootstrap=True"} if is_idle else {}


def _spec(
    name: str, algorithm: str, family: str, names: Mapping[str, str | harness.Fixed], **declarations: Any
) -> harness.EstimatorSpec:
    shared: dict[str, str | harness.Fixed] = {
        **same_names("max_depth", "min_samples_leaf", "random_state"),
        "max_leaves": "max_leaf_nodes",
        "max_bins": harness.Fixed(None),
        "n_jobs": harness.Fixed(1),
    }
    return harness.EstimatorSpec(
        name,
        partial(_build, algorithm, True),
        partial(_build, algorithm, False),
        description=f"scikit-learn's {algorithm}" + ", before a linear model" * (algorithm == _EMBEDDING),
        handles=harness.Handles(missing=algorithm != "AdaBoost", sparse=True),
        vocabulary=harness.Vocabulary({**shared, **names}, family, partial(_keywords, algorithm), **declarations),
        preload=_preload,
    )


def _forest(name: str, algorithm: str, bootstraps: bool) -> harness.EstimatorSpec:
    return _spec(
        name,
        algorithm,
        "forest",
        {**same_names("n_estimators", "n_jobs"), "subsample": "max_samples", "colsample": harness.Fixed(1)},
        matched={"max_features": "sqrt"},
        ineffective=partial(_sampling_without_bootstrap, bootstraps),
        complete=lambda settings: _shares_as_floats("max_samples", settings=settings),
    )


@harness.hookimpl
def harness_estimators() -> list[harness.EstimatorSpec]:
    return [
        _spec("sklearn-cart", _TREE, "tree", {}),
        _forest("sklearn-rf", "RandomForest", bootstraps=True),
        _forest("sklearn-extra-trees", "ExtraTrees", bootstraps=False),
        _spec(
            "sklearn-bagging",
            "Bagging",
            "forest",
            {**same_names("n_estimators", "n_jobs"), "subsample": "max_samples", "colsample": "max_features"},
            complete=lambda settings: _shares_as_floats("max_samples", "max_features", settings=settings),
        ),
        _spec("sklearn-adaboost", "AdaBoost", "adaboost", same_names("n_estimators", "learning_rate")),
        _spec("sklearn-tree-embedding", _EMBEDDING, "embedding", same_names("n_estimators", "n_jobs")),
    ]
