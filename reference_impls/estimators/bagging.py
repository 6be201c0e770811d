"""Bagging over any estimator (Breiman, 1996)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter, validate_data

from ..core.input_forms import plain_table
from ..core.thread_pool import ThreadPool, count_threads
from ..impurity.bootstrap import Bag
from ..kernels.runtime.compiler import Array
from ..model.trees import Ensemble
from .base.bagged import Bagged, Voting
from .base.estimator import BaseTreeModel, ProbabilityClassifier, Regressor, estimator
from .cart import CARTClassifier, CARTRegressor


@dataclass(frozen=True)
class _Member:
    model: Any
    features: Array | None


def _select(X: Any, rows: Array | None, features: Array | None) -> Any:
    X = X if rows is None else _safe_indexing(X, rows)
    return X if features is None else _safe_indexing(X, features, axis=1)


@estimator
class _Bagging(Bagged):
    """In-house CART trees share one binned table. Any other estimator is cloned, and gets `X` as it was given."""

    estimator: Any = None
    n_estimators: int = 10

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._start_fit(y)
        template = self._template()
        if is_classifier(template) != is_classifier(self):
            raise ValueError(f"{type(self).__name__} can't bag {type(template).__name__}, which has another task.")
        if type(template) in (CARTClassifier, CARTRegressor):
            template._validate_params()
            return self._bag_trees(template, self._training_examples(X, y, sample_weight))

        takes_weights = has_fit_parameter(template, "sample_weight")
        if sample_weight is not None and not takes_weights:
            raise ValueError(f"{type(template).__name__} takes no sample_weight.")
        training = self._examples(self._as_given(X, training=True), y, sample_weight, training=True)
        bags = self._bags(training)

        def fit_member(bag: Bag) -> _Member:
            rows = np.arange(bags.rows).repeat(bag.counts.clip(max=1) if takes_weights else bag.counts)
            model = _seeded(template, bag.seed)
            targets = training.y[rows]
            if is_classifier(self):
                if np.ptp(targets) == 0:  # Most classifiers refuse a single class.
                    model = DummyClassifier()
                targets = self.classes_[targets]  # The member's parameters may name the original labels.
            weights = {"sample_weight": bag.weights[rows]} if takes_weights else {}
            return _Member(model.fit(_select(training.matrix, rows, bag.features), targets, **weights), bag.features)

        with ThreadPool(count_threads(self.n_jobs)) as pool:
            members = list(bags.fit(fit_member, pool))
        if self.oob_score:
            outputs = len(self.classes_) if is_classifier(self) else 1
            scores = bags.out_of_bag(
                lambda index, rows: self._predict_member(members[index], training.matrix, rows), outputs
            )
            self._keep_out_of_bag(scores, training)
        self.estimators_ = [member.model for member in members]
        self.estimators_features_ = [member.features for member in members]
        return self

    def _template(self) -> Any:
        default = CARTClassifier if is_classifier(self) else CARTRegressor
        return default() if self.estimator is None else self.estimator

    def _as_given(self, X: Any, training: bool) -> Any:
        X = plain_table(X)
        if not hasattr(X, "columns"):
            return validate_data(self, X, reset=training, accept_sparse="csr", ensure_all_finite=False)
        self._validate_names(X, training)
        return X

    def _predict_member(self, member: _Member, X: Any, rows: Array | None) -> Array:
        model = member.model
        X = _select(X, rows, member.features)
        if not is_classifier(self):
            return np.asarray(model.predict(X), float).reshape(1, -1)
        shares = np.zeros((X.shape[0], len(self.classes_)))
        if hasattr(model, "predict_proba"):
            shares[:, self.classes_.searchsorted(model.classes_)] = model.predict_proba(X)
        else:
            shares[np.arange(len(shares)), self.classes_.searchsorted(np.ravel(model.predict(X)))] = 1
        return self._votes(shares).T

    def _raw_scores(self, X: Any) -> Array:
        if "estimators_" not in vars(self):
            return super()._raw_scores(X)
        X = self._as_given(X, training=False)
        members = map(_Member, self.estimators_, self.estimators_features_, strict=True)
        return np.asarray(sum(self._predict_member(member, X, None) for member in members) / len(self.estimators_))

    def _trees(self) -> Ensemble:
        if "estimators_" in vars(self):
            raise AttributeError("Only bagged CART trees can do that. Look in estimators_, and save with pickle.")
        return super()._trees()

    def __sklearn_is_fitted__(self) -> bool:
        return "estimators_" in vars(self) or super().__sklearn_is_fitted__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _seeded(template: Any, seed: int) -> Any:
    """Clone the template with this seed.

    An in-house member gets one thread, since the members already fill the pool.
    """
    overrides = {name: seed for name in template.get_params() if name.rpartition("__")[2] == "random_state"}
    if isinstance(template, BaseTreeModel):
        overrides["n_jobs"] = 1
    return clone(template).set_params(**overrides)


@estimator
class BaggingClassifier(_Bagging, ProbabilityClassifier):
    """The mean of the members' probabilities, or with `voting="hard"` the shares of their votes."""

    voting: Voting = "soft"


@estimator
class BaggingRegressor(_Bagging, Regressor):
    """The mean of the members' predictions."""
