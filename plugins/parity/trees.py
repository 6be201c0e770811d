"""Single trees, AdaBoost and forests against scikit-learn's, and ID3 and C4.5 against Quinlan's example.

Two features tie wherever they divide a node alike, which is common in small nodes; so leaves are kept large.
Forests draw other random numbers than scikit-learn's, and are compared by their means over several seeds.
"""

import functools
from collections.abc import Callable
from typing import Any

import harness

from .tables import Feature, class_suffix, make_rows

_SEEDS = 10
_STANDARD_ERRORS = 4
_FORESTS = {"ref-rf": "RandomForest", "ref-extra-trees": "ExtraTrees"}

# Outlook, temperature, humidity, wind, and whether to play (Quinlan, 1986, table 1), by their initials.
_SATURDAYS = "shhwN shhsN ohhwP rmhwP rcnwP rcnsN ocnsP smhwN scnwP rmnwP smnsP omhsP ohnwP rmhsN"


def _data(task: str) -> tuple[Any, Any, Any, Any]:
    import numpy as np

    random = np.random.default_rng(0)
    X = random.normal(size=(1600, 5)).astype(np.float32)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + random.normal(size=len(X)) / 2
    y = signal if task == "regression" else np.digitize(signal, [0.0] if task == "binary" else [-0.7, 0.7])
    return X[:600], y[:600], X[600:], y[600:]


def _difference(ours: Any, theirs: Any) -> float:
    import numpy as np

    return float(np.abs(ours - theirs).max()) if np.shape(ours) == np.shape(theirs) else np.inf


def _carts(task: str, **settings: Any) -> tuple[Any, Any]:
    from sklearn import tree

    import reference_impls

    settings = {"min_weight_fraction_leaf": 0.041} | settings
    ours = getattr(reference_impls, f"CART{class_suffix(task)}")(**settings)
    return ours, getattr(tree, f"DecisionTree{class_suffix(task)}")(**settings, random_state=0)


def _adaboosts(task: str) -> tuple[Any, Any]:
    from sklearn import ensemble

    import reference_impls

    limits = {"max_depth": 2, "min_weight_fraction_leaf": 0.041}
    ours = getattr(reference_impls, f"AdaBoost{class_suffix(task)}")(**limits, random_state=0)
    return ours, getattr(ensemble, f"AdaBoost{class_suffix(task)}")(_carts(task, **limits)[1], random_state=0)


def _weights(rows: int) -> Any:
    """Uneven weights keep two different divisions from having the same class counts."""
    import numpy as np

    return np.random.default_rng(1).uniform(0.5, 1.5, rows)


def _predictions(make_pair: Callable[[str], tuple[Any, Any]], task: str) -> harness.Agreement:
    X, y, fresh, _ = _data(task)
    models = [model.fit(X, y, sample_weight=_weights(len(y))) for model in make_pair(task)]
    ours, theirs = [model.predict if task == "regression" else model.predict_proba for model in models]
    return harness.Agreement(_difference(ours(X), theirs(X)), _difference(ours(fresh), theirs(fresh)))


def _cart_with(task: str, *features: Feature) -> harness.Agreement:
    rows = make_rows(task, features)
    ours, theirs = _carts(task)
    theirs.set_params(categorical_features="from_dtype")
    models = [model.fit(rows.X, rows.y, sample_weight=rows.weights) for model in (ours, theirs)]
    our_method, their_method = [model.predict if task == "regression" else model.predict_proba for model in models]
    training, fresh = (_difference(our_method(X), their_method(X)) for X in (rows.X, rows.fresh))
    return harness.Agreement(training, fresh)


def _pruning_path(task: str) -> harness.Agreement:
    """Compare the pruning paths, and on fresh rows the trees that are pruned to the middle of theirs."""
    X, y, _, _ = _data(task)
    ours, theirs = (model.cost_complexity_pruning_path(X, y, _weights(len(y))) for model in _carts(task))
    # scikit-learn may split a pure node on rounding errors, and prune that again at a strength of about 0.
    paths = [
        _difference(ours[name][ours.ccp_alphas > 1e-12], theirs[name][theirs.ccp_alphas > 1e-12])
        for name in ("ccp_alphas", "impurities")
    ]
    middle = float(theirs.ccp_alphas[len(theirs.ccp_alphas) // 2 :][:2].mean())
    return harness.Agreement(max(paths), _predictions(functools.partial(_carts, ccp_alpha=middle), task).fresh)


def _play_tennis(algorithm: str, attribute: str, published: float) -> harness.Agreement:
    import pandas as pd

    import reference_impls

    days = pd.DataFrame([list(day) for day in _SATURDAYS.split()])
    play = days.pop(4)
    model = getattr(reference_impls, f"{algorithm}Classifier")().fit(days, play)
    is_published_tree = model.ensemble_.leaf_count == 5 and (model.predict(days) == play).all()
    difference = abs(getattr(model, attribute)[0] - published) if is_published_tree else float("inf")
    return harness.Agreement(difference, None, "Quinlan's figures have three decimals.", tolerance=5e-4)


@functools.cache
def _over_seeds(algorithm: str, task: str) -> dict[str, Any]:
    """Return each quantity for our forest and for scikit-learn's, by seed."""
    import numpy as np
    from sklearn import ensemble

    import reference_impls

    X, y, fresh, fresh_y = _data(task)
    settings = {"n_estimators": 30, "max_features": 2, "bootstrap": True, "oob_score": True, "n_jobs": 1}
    kinds = [getattr(library, algorithm + class_suffix(task)) for library in (reference_impls, ensemble)]
    fitted = [[kind(**settings, random_state=seed).fit(X, y) for seed in range(_SEEDS)] for kind in kinds]
    readings: dict[str, Callable[[Any], Any]] = {
        "held-out score": lambda model: [model.score(fresh, fresh_y)],
        "out-of-bag score": lambda model: [model.oob_score_],
        "importances": lambda model: model.feature_importances_,
    }
    return {name: np.array([[read(model) for model in models] for models in fitted]) for name, read in readings.items()}


def _within_noise(algorithm: str, task: str, quantity: str) -> harness.Agreement:
    """The noise is scikit-learn's alone, so that an erratic forest of ours would not widen its own limit."""
    ours, theirs = _over_seeds(algorithm, task)[quantity]
    difference = _difference(ours.mean(axis=0), theirs.mean(axis=0))
    tolerance = _STANDARD_ERRORS * float(2 * theirs.var(axis=0, ddof=1).mean() / _SEEDS) ** 0.5
    note = f"A forest's limit is {_STANDARD_ERRORS} standard errors of the difference in means over {_SEEDS} seeds."
    training, fresh = (None, difference) if quantity == "held-out score" else (difference, None)
    return harness.Agreement(training, fresh, note, tolerance)


@harness.hookimpl
def harness_comparisons() -> list[harness.Comparison]:
    partial = functools.partial
    criteria = [
        *((criterion, task) for criterion in ("gini", "entropy") for task in ("binary", "multiclass")),
        *((criterion, "regression") for criterion in ("squared_error", "absolute_error")),
    ]
    checks: dict[str, Callable[[], harness.Agreement]] = {}
    for criterion, task in criteria:
        checks[f"ref-cart, {criterion}, {task}"] = partial(_predictions, partial(_carts, criterion=criterion), task)
    for task in ("regression", "binary"):  # scikit-learn divides categories for two classes at most
        checks[f"ref-cart, categories, weights, {task}"] = partial(_cart_with, task, "categories", "weights")
    for task in ("regression", "binary", "multiclass"):
        checks[f"ref-cart, missing values, weights, {task}"] = partial(_cart_with, task, "missing values", "weights")
    for task in ("regression", "binary", "multiclass"):
        checks[f"ref-cart, pruning path, {task}"] = partial(_pruning_path, task)
    for task in ("regression", "binary", "multiclass"):
        checks[f"ref-adaboost, {task}"] = partial(_predictions, _adaboosts, task)
    checks["ref-id3, outlook's gain of 0.247"] = partial(_play_tennis, "ID3", "root_gains_", 0.247)
    checks["ref-c45, outlook's gain ratio of 0.156"] = partial(_play_tennis, "C45", "root_gain_ratios_", 0.156)
    for name, algorithm in _FORESTS.items():
        for task in ("regression", "multiclass"):
            for quantity in ("held-out score", "out-of-bag score", "importances"):
                checks[f"{name}, {quantity}, {task}"] = partial(_within_noise, algorithm, task, quantity)
    return [harness.Comparison(name, check) for name, check in checks.items()]
