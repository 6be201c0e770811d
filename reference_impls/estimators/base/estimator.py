"""The scikit-learn face that all the models share: checking input, and showing, scoring and saving trees."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, dataclass_transform

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ...core.input_forms import check_names, column_names, plain_table, plain_targets
from ...core.inputs import Categories, Examples, Matrix
from ...kernels.runtime.compiler import Array
from ...model import export
from ...model.trees import Ensemble
from . import serialization
from .constraints import constraints_of


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator[Class: type[Any]](cls: Class) -> Class:
    """Write the constructor that scikit-learn asks for, from the class's annotated defaults."""
    dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)
    cls._parameter_constraints = {field.name: constraints_of(field) for field in dataclasses.fields(cls)}
    return cls


def generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


@estimator
class BaseTreeModel(BaseEstimator, ABC):
    """The base of every estimator. Fitting sets `ensemble_`."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]]
    _weight_type: ClassVar[type] = np.float64

    n_jobs: int | None = None

    @abstractmethod
    def _targets(self, y: Array, training: bool) -> Array: ...

    def importances(self, by: Literal["gain", "splits"] = "gain") -> Array:
        """Return, for each feature, the total gain of its splits or their number."""
        return self._trees().importances(by)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the gain."""
        gains = self._trees().importances("gain", self._tree_weights())
        return np.asarray(gains / (gains.sum() or 1))

    def tree_as_text(self, index: int = 0) -> str:
        return export.as_text(self._labelled_tree(index))

    def tree_as_graphviz(self, index: int = 0) -> str:
        """Return the source of a diagram, in the DOT language."""
        return export.as_graphviz(self._labelled_tree(index))

    def save(self, path: str | Path) -> None:
        """Write the model to a file that `reference_impls.load` reads without running any code from it."""
        self._trees()
        serialization.save(self, Path(path))

    def _trees(self) -> Ensemble:
        if "ensemble_" not in vars(self):
            check_is_fitted(self)
        trees: Ensemble = vars(self)["ensemble_"]
        return trees

    def _tree_weights(self) -> Array | None:
        """Return how much each tree counts for importance. With None, each counts as much as it gains."""
        return None

    def _leaf_classes(self) -> Array | None:
        """Return the classes, if a leaf's values are votes for them."""
        return None

    def _labelled_tree(self, index: int) -> export.LabelledTree:
        trees = self._trees()
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(self.n_features_in_)])
        derived = [f"{table.name} of {' × '.join(names[i] for i in table.features)}" for table in trees.category_tables]
        return export.LabelledTree(trees.tree(index), [*names, *derived], self.categories_, self._leaf_classes())

    def _start_fit(self, y: Any) -> None:
        self._validate_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _training_examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        self._start_fit(y)
        return self._learn_table(X, y, sample_weight)

    def _learn_table(self, X: Any, y: Any, sample_weight: Any = None) -> Examples:
        return self._examples(self._learn_columns(X), y, sample_weight, training=True)

    def _learn_columns(self, X: Any) -> Matrix:
        """Learn the training table's names and categories, and encode it."""
        X = plain_table(X)
        self.categories_ = Categories.learn(X)
        return self._matrix(X, training=True)

    def _examples(self, matrix: Matrix, y: Any, sample_weight: Any = None, *, training: bool) -> Examples:
        y = self._checked_targets(y)
        check_consistent_length(matrix, y)
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(plain_table(sample_weight), y, dtype=np.float64, ensure_non_negative=True)
            if training:
                weights = self._scaled_weights(weights)
            weights = np.array(_check_sample_weight(weights, y, dtype=self._weight_type))
        return Examples(matrix, self._targets(y, training), weights)

    def _scaled_weights(self, weights: Array) -> Array:
        """Rescale the training weights. Most models depend only on their ratios, and leave them as they are."""
        return weights

    @staticmethod
    def _checked_targets(y: Any) -> Array:
        y = check_array(plain_targets(y), ensure_2d=False, dtype=None, input_name="y")
        return np.asarray(column_or_1d(y, warn=True))

    def _matrix(self, X: Any, training: bool, like: Matrix | None = None) -> Matrix:
        # A DataFrame's names are checked first, since they explain a misplaced column best.
        X = plain_table(X)
        named = hasattr(X, "columns")
        if named and (training or not self._has_the_same_names(X)):
            self._validate_names(X, training)
        matrix = self.categories_.encode(X)
        if not named and (training or matrix.shape[1] != self.n_features_in_ or hasattr(self, "feature_names_in_")):
            validate_data(self, matrix, reset=training, skip_check_array=True)
        if like is not None and scipy.sparse.issparse(like) != scipy.sparse.issparse(matrix):
            return scipy.sparse.csr_array(matrix) if scipy.sparse.issparse(like) else matrix.toarray()
        return matrix

    def _validate_names(self, frame: Any, training: bool) -> None:
        """Learn or check the column names.

        `feature_names_in_` is only for text, so other names go in `column_names_`.
        """
        validate_data(self, frame, reset=training, skip_check_array=True)
        names = vars(self).get("feature_names_in_", vars(self).get("column_names_"))
        if names is not None:
            check_names(list(names), column_names(frame))
        elif training:
            self.column_names_ = column_names(frame)

    def _has_the_same_names(self, frame: Any) -> bool:
        """Compare the names quickly.

        scikit-learn's check takes longer than predicting a row, so it only explains a difference.
        """
        if not isinstance(frame, pd.DataFrame):
            return False
        given = frame.columns.tolist()
        if (names := vars(self).get("feature_names_in_")) is not None:
            return bool(given == names.tolist())
        return all(type(name) is int for name in given) and list(map(str, given)) == vars(self).get("column_names_")

    def _raw_scores(self, X: Any) -> Array:
        return self._trees().raw_scores(self._matrix(X, training=False), self.n_jobs)

    def _staged_scores(self, X: Any) -> Iterator[Array]:
        return self._trees().staged_scores(self._matrix(X, training=False), self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return "ensemble_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, BaseTreeModel):
    def _targets(self, y: Array, training: bool) -> Array:
        if training:
            self.classes_ = np.unique(y)
            check_classification_targets(self.classes_[:20] if y.dtype.kind != "f" else y)
            if len(self.classes_) < 2:
                raise ValueError(f"y holds only one class, {self.classes_.tolist()[0]!r}; at least two are needed.")
        else:
            unknown = y[~np.isin(y, self.classes_)].tolist()
            if unknown:
                raise ValueError(f"The validation labels include {unknown[0]!r}, which training does not.")
        return np.searchsorted(self.classes_, y).astype(self._label_type())

    def _label_type(self) -> type:
        return np.int32

    def predict(self, X: Any) -> Array:
        return self._labels(self._raw_scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, on labels in any form that `fit` takes."""
        return float(super().score(X, plain_targets(y), sample_weight))

    def _labels(self, scores: Array) -> Array:
        if len(scores) > 2:
            return np.asarray(self.classes_[scores.argmax(0)])
        first_class_score = scores[0] if len(scores) == 2 else 0
        is_second_class = scores[-1] > first_class_score
        return np.asarray(self.classes_[is_second_class.view(np.int8)])


class ProbabilityClassifier(Classifier):
    """A classifier whose raw scores are already probabilities: the classes' shares of the rows or of the votes."""

    def predict_proba(self, X: Any) -> Array:
        return self._raw_scores(X).T

    def _leaf_classes(self) -> Array:
        return np.asarray(self.classes_)


class Regressor(RegressorMixin, BaseTreeModel):
    def _targets(self, y: Array, training: bool) -> Array:
        return np.asarray(check_array(y, ensure_2d=False, dtype=np.float64, copy=True, input_name="y"))

    def predict(self, X: Any) -> Array:
        return np.asarray(self._raw_scores(X)[0])
