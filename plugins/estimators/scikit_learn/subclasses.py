"""scikit-learn's trees and ensembles of them, with only the call that predicts overridden.

They are subclasses, not adapters, so that the estimator from `harness.fit` is still an instance of the library's class.
This module imports scikit-learn, so the plugin imports it late.
"""

from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
from scipy.sparse import issparse
from sklearn import ensemble, tree

from .prediction import predict_unchecked

# A call on joblib's pool takes 11 ms at least, because it polls for results. One thread takes about this many steps
# down the trees in that time, counted as the rows times the trees' depths.
_STEPS_THAT_A_POOL_COSTS = 2_000_000


def _predict_tree(model: Any, method: Callable[..., Any], X: Any, check_input: bool) -> Any:
    """A tree needs no check of its input if that is float32 of the right width, with no categories to code."""
    if not check_input:
        return method(X, check_input=False)
    has_categories = getattr(model, "is_categorical_", None) is not None
    is_matrix = isinstance(X, np.ndarray) or (issparse(X) and X.format == "csr" and X.indices.dtype == np.int32)
    if is_matrix and not has_categories and X.shape[1:] == (getattr(model, "n_features_in_", 0),):
        return method(X.astype(np.float32, copy=False), check_input=False)
    return predict_unchecked(method, X)


def _predict_ensemble(model: Any, method: Callable[..., Any], X: Any) -> Any:
    """Uses a pool only where it saves more than it costs. It is of threads, where bagging would start processes."""
    steps = np.shape(X)[0] * sum(member.tree_.max_depth for member in model.estimators_)
    saved_steps = steps * (1 - 1 / joblib.effective_n_jobs(model.n_jobs))
    with joblib.parallel_config(backend="threading" if saved_steps > _STEPS_THAT_A_POOL_COSTS else "sequential"):
        return predict_unchecked(method, X)


class DecisionTreeClassifier(tree.DecisionTreeClassifier):
    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        return _predict_tree(self, super().predict_proba, X, check_input)


class DecisionTreeRegressor(tree.DecisionTreeRegressor):
    def predict(self, X: Any, check_input: bool = True) -> Any:
        return _predict_tree(self, super().predict, X, check_input)


class RandomForestClassifier(ensemble.RandomForestClassifier):
    def predict_proba(self, X: Any) -> Any:
        return _predict_ensemble(self, super().predict_proba, X)


class RandomForestRegressor(ensemble.RandomForestRegressor):
    def predict(self, X: Any) -> Any:
        return _predict_ensemble(self, super().predict, X)


class ExtraTreesClassifier(ensemble.ExtraTreesClassifier):
    def predict_proba(self, X: Any) -> Any:
        return _predict_ensemble(self, super().predict_proba, X)


class ExtraTreesRegressor(ensemble.ExtraTreesRegressor):
    def predict(self, X: Any) -> Any:
        return _predict_ensemble(self, super().predict, X)


class BaggingClassifier(ensemble.BaggingClassifier):
    def predict_proba(self, X: Any) -> Any:
        return _predict_ensemble(self, super().predict_proba, X)


class BaggingRegressor(ensemble.BaggingRegressor):
    def predict(self, X: Any) -> Any:
        return _predict_ensemble(self, super().predict, X)


class AdaBoostClassifier(ensemble.AdaBoostClassifier):
    def predict_proba(self, X: Any) -> Any:
        return predict_unchecked(super().predict_proba, X)


class AdaBoostRegressor(ensemble.AdaBoostRegressor):
    def predict(self, X: Any) -> Any:
        return predict_unchecked(super().predict, X)


class RandomTreesEmbedding(ensemble.RandomTreesEmbedding):
    def transform(self, X: Any) -> Any:
        return _predict_ensemble(self, super().transform, X)
