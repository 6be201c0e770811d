"""What bagged models share as estimators, and bagging over any estimator."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.metrics import r2_score
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter, validate_data

from ..core.input_forms import plain_table
from ..core.inputs import Examples
from ..core.thread_pool import ThreadPool, count_threads
from ..impurity.bootstrap import Bag, Bags
from ..kernels.runtime.compiler import Array
from ..model.trees import Ensemble, Tree
from .base.estimator import BaseTreeModel, ProbabilityClassifier, Regressor, estimator, generator
from .cart import CARTBased, CARTClassifier, CARTRegressor, with_class_weights

Voting = Literal["soft", "hard"]


def as_votes(shares: Array) -> Array:
    """In each row, 1 for the likeliest class and 0 for the others."""
    return np.asarray(np.arange(shares.shape[1]) == shares.argmax(axis=1)[:, np.newaxis], float)


@estimator
class Bagged(BaseTreeModel):
    n_estimators: int = 100
    bootstrap: bool = True
    subsample: float = 1.0
    colsample: float = 1.0
    oob_score: bool = False
    random_state: Any = 0

    def _bags(self, training: Examples) -> Bags:
        if self.oob_score and not self.bootstrap and self.subsample == 1:
            raise ValueError("oob_score needs rows that a member does not see: set bootstrap=True, or lower subsample.")
        seeds = generator(self.random_state).integers(2**62, size=self.n_estimators)
        rows, features = training.matrix.shape
        return Bags(seeds, rows, features, training.weights, self.bootstrap, self.subsample, self.colsample)

    def _bag_trees(self, template: CARTBased, training: Examples) -> Self:
        weighted = with_class_weights(
            training, getattr(template, "class_weight", None), getattr(self, "classes_", None)
        )
        bags = self._bags(weighted)
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            grower = template._cart_grower(weighted, self.categories_, pool)

            def fit_tree(bag: Bag) -> Tree:
                tree = grower.grow(bag.weights, bag.features, bag.seed)
                return dataclasses.replace(tree, values=self._votes(tree.values))

            trees = grower.join(bags.fit(fit_tree, pool))
        if self.oob_score:
            scores = bags.out_of_bag(
                lambda index, rows: grower.join([trees.tree(index)]).raw_scores(training.matrix[rows], self.n_jobs),
                len(trees.initial_scores),
            )
            self._keep_out_of_bag(scores, training)
        self.ensemble_ = trees.ready()
        return self

    def _votes(self, predictions: Array) -> Array:
        return as_votes(predictions) if getattr(self, "voting", "soft") == "hard" else predictions

    def _keep_out_of_bag(self, scores: Array, training: Examples) -> None:
        weights = ~np.isnan(scores[0]) * (1.0 if training.weights is None else training.weights)
        if not weights.any():
            raise ValueError("No row was left out of any bag, so there is no out-of-bag score. Raise n_estimators.")
        if is_classifier(self):
            self.oob_decision_function_ = scores.T
            self.oob_score_ = float(np.average(scores.argmax(axis=0) == training.y, weights=weights))
        else:
            self.oob_prediction_ = scores[0]
            self.oob_score_ = float(r2_score(training.y, np.nan_to_num(scores[0]), sample_weight=weights))

    def _tree_weights(self) -> Array:
        return np.ones(self._trees().rounds)

    def _raw_scores(self, X: Any) -> Array:
        return super()._raw_scores(X) / self._trees().rounds


@dataclass(frozen=True)
class _Member:
    model: Any
    features: Array | None


def _part(X: Any, rows: Array | None, features: Array | None) -> Any:
    X = X if rows is None else _safe_indexing(X, rows)
    return X if features is None else _safe_indexing(X, features, axis=1)


@estimator
class _Bagging(Bagged):
    """Our own CART trees share one binned table. Any other estimator is cloned, and gets `X` as it was given."""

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
            model, targets = _seeded(template, bag.seed), training.y[rows]
            if is_classifier(self):
                model = DummyClassifier() if np.ptp(targets) == 0 else model  # most refuse a single class
                targets = self.classes_[targets]  # its own settings may name the labels
            weights = {"sample_weight": bag.weights[rows]} if takes_weights else {}
            return _Member(model.fit(_part(training.matrix, rows, bag.features), targets, **weights), bag.features)

        with ThreadPool(count_threads(self.n_jobs)) as pool:
            members = list(bags.fit(fit_member, pool))
        if self.oob_score:
            outputs = len(self.classes_) if is_classifier(self) else 1
            scores = bags.out_of_bag(lambda index, rows: self._ask(members[index], training.matrix, rows), outputs)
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

    def _ask(self, member: _Member, X: Any, rows: Array | None) -> Array:
        model, X = member.model, _part(X, rows, member.features)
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
        return np.asarray(sum(self._ask(member, X, None) for member in members) / len(self.estimators_))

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
    """A clone with its own seed. The members already keep the threads busy."""
    own = {name: seed for name in template.get_params() if name.rpartition("__")[2] == "random_state"}
    if isinstance(template, BaseTreeModel):
        own["n_jobs"] = 1
    return clone(template).set_params(**own)


@estimator
class BaggingClassifier(_Bagging, ProbabilityClassifier):
    """The mean of the members' probabilities, or with `voting="hard"` the shares of their votes."""

    voting: Voting = "soft"


@estimator
class BaggingRegressor(_Bagging, Regressor):
    """The mean of the members' predictions."""
