"""What the gradient boosters share as estimators: fitting a recipe, and predicting through its loss."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import clone

from ...backends.cpu import CPUBackend
from ...backends.protocol import BoostingBackend, FitRequest, RawData, Trainable
from ...boosting.custom_gain import ALWAYS_NAN, SplitGain, compile_gain, compile_probe
from ...boosting.custom_loss import CustomLoss, Derivatives, Objective
from ...boosting.learners import TreePerOutput
from ...boosting.loop import BoostingSchedule, Recipe, StoppingRule, boost
from ...boosting.losses import Loss, SquaredError, cross_entropy
from ...boosting.sampling.row_samplers import CustomSampler, RowSampler, SamplingFunction, UniformRows
from ...core.inputs import Categories, Examples, Matrix
from ...core.sample_weights import weight_of_one_row
from ...core.thread_pool import ThreadPool, count_threads
from ...core.util import limit
from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import TreeParams
from ...oblivious.category_encoders import CategoryEncoder, StatisticsEncoder, WithEncodedCategories
from .estimator import BaseTreeModel, Classifier, Regressor, estimator, generator

_SMALLEST_SPAN = 1e-30


@estimator
class Booster(BaseTreeModel):
    """An algorithm supplies `_recipe`; the classifier and regressor below supply the usual loss.

    The last four parameters each replace a part of the recipe.
    """

    _weight_type: ClassVar[type] = np.float32

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = None
    max_leaves: int | None = None
    min_split_gain: float = 0.0
    subsample: float = 1.0
    colsample: float = 1.0
    early_stopping_rounds: int | None = None
    random_state: Any = 0
    objective: Objective | Derivatives | None = None
    row_sampler: RowSampler | SamplingFunction | None = None
    category_encoder: CategoryEncoder | Literal["ordered", "smoothed", "greedy"] | None = None
    split_gain: SplitGain | None = None

    @abstractmethod
    def _recipe(self) -> Recipe: ...

    @abstractmethod
    def _choose_loss(self) -> Loss: ...

    def _backend(self) -> BoostingBackend:
        return CPUBackend()

    def _shared_params(self) -> TreeParams:
        depth = limit(self.max_depth)
        leaves = limit(self.max_leaves)
        custom_gain = compile_gain(self.split_gain) if self.split_gain else 0
        return TreeParams(
            self.learning_rate, depth, leaves, min_split_gain=self.min_split_gain, custom_gain=custom_gain
        )

    def _loss(self) -> Loss:
        if self.objective is None:
            return self._choose_loss()
        objective = self.objective if isinstance(self.objective, Objective) else Objective(self.objective)
        return CustomLoss(objective, self._choose_loss())

    def _scaled_weights(self, weights: Array) -> Array:
        return np.asarray(weights / weight_of_one_row(weights.sum(), int(np.count_nonzero(weights))))

    def _with_custom_parts(self, recipe: Recipe) -> Recipe:
        if (sampler := self.row_sampler) is not None:
            if isinstance(sampler, type):
                raise ValueError(f"row_sampler must be a function or a sampler, such as GOSS(0.2, 0.1), not {sampler}.")
            if not (isinstance(recipe.row_sampler, UniformRows) and recipe.row_sampler.fraction == 1):
                raise ValueError("A row_sampler does all the sampling, so subsample must be 1, and GOSS off.")
            recipe = replace(recipe, row_sampler=sampler if isinstance(sampler, RowSampler) else CustomSampler(sampler))
        if (encoder := self.category_encoder) is not None:
            encoder = StatisticsEncoder(encoder) if isinstance(encoder, str) else encoder
            recipe = replace(recipe, learner=WithEncodedCategories(encoder, recipe.learner))
        return recipe

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: tuple[Any, ...] | None = None,
        on_round: Callable[[], object] | None = None,
        stopping: StoppingRule | None = None,
    ) -> Self:
        """Fit the model.

        `validation` is `(X, y)` or `(X, y, sample_weight)`: rows to measure after each round, before `on_round` is
        called.
        """
        if validation is not None and not (isinstance(validation, tuple | list) and len(validation) in (2, 3)):
            raise ValueError("validation must be (X, y) or (X, y, sample_weight).")
        if validation is None and (stopping or self.early_stopping_rounds is not None):
            raise ValueError("early_stopping_rounds needs held-out rows: call fit(X, y, validation=(X2, y2)).")
        self._start_fit(y)
        self._backend().fit(_TrainableBooster(self), FitRequest((X, y, sample_weight), validation, on_round, stopping))
        return self

    def _raw_scores(self, X: Any) -> Array:
        trees = self._trees()
        return self._backend().raw_scores(trees, self._matrix(X, training=False), self.n_jobs)

    def _boost(self, recipe: Recipe, training: Examples, validation: Examples | None, request: FitRequest) -> None:
        random = generator(self.random_state)
        schedule = BoostingSchedule(
            self.n_estimators, self.early_stopping_rounds, self.colsample, random, request.on_round, request.stopping
        )
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            boosted = boost(self._with_custom_parts(recipe), schedule, training, validation, self.categories_, pool)
            if not boosted.ensemble.depths.any():
                self._check_gain(recipe, training, pool)
        self.ensemble_ = boosted.ensemble
        self.validation_losses_ = boosted.validation_losses

    def _check_gain(self, recipe: Recipe, training: Examples, pool: ThreadPool) -> None:
        """Explain a model without a split.

        A custom gain may find no split worth making, but one that is always NaN is a mistake.
        """
        if self.split_gain is None:
            return
        assert isinstance(recipe.learner, TreePerOutput)
        params = recipe.learner.params._replace(
            max_depth=1, min_split_gain=0, custom_gain=compile_probe(self.split_gain)
        )
        probing = self._with_custom_parts(replace(recipe, learner=replace(recipe.learner, params=params)))
        schedule = BoostingSchedule(1, None, 1.0, generator(self.random_state))
        stumps = boost(probing, schedule, training, None, self.categories_, pool).ensemble
        if stumps.nodes["gain"].max() == ALWAYS_NAN:
            raise ValueError(
                "The split_gain is NaN for every split, so no tree could grow. Look for 0 / 0, or for a root or a "
                "logarithm of a gradient, which may be negative."
            )

    @property
    def n_estimators_(self) -> int:
        """The rounds that the model holds."""
        return self._trees().rounds


@dataclass(frozen=True)
class _TrainableBooster:
    """A booster as the `Trainable` that backends see. This keeps a fit's steps out of the estimator's interface."""

    booster: Booster

    @property
    def parameters(self) -> Mapping[str, Any]:
        return dict(self.booster.get_params(deep=False))

    @property
    def is_classifier(self) -> bool:
        return isinstance(self.booster, Classifier)

    @property
    def categories(self) -> Categories:
        return self.booster.categories_

    def learn_table(self, data: RawData) -> Examples:
        return self.booster._learn_table(*data)

    def learn_columns(self, X: Any, categories: Categories) -> Matrix:
        self.booster.categories_ = categories
        return self.booster._matrix(X, training=True)

    def learn_targets(self, y: Array) -> None:
        self.booster._targets(y, training=True)

    def checked_targets(self, y: Any) -> Array:
        return self.booster._checked_targets(y)

    def encode(self, X: Any, like: Matrix) -> Matrix:
        return self.booster._matrix(X, training=False, like=like)

    def examples(self, matrix: Matrix, y: Any, weights: Any = None) -> Examples:
        return self.booster._examples(matrix, y, weights, training=False)

    def recipe(self) -> Recipe:
        return self.booster._recipe()

    def boost(self, recipe: Recipe, training: Examples, validation: Examples | None, request: FitRequest) -> None:
        self.booster._boost(recipe, training, validation, request)

    def replica(self) -> Trainable:
        copy = clone(self.booster)
        if copy.random_state is None:
            copy.random_state = np.random.randint(2**31)
        return _TrainableBooster(copy)

    def default_to_threads(self, threads: int) -> None:
        self.booster.n_jobs = self.booster.n_jobs or threads

    def fitted_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self.booster).items() if name.endswith("_")}

    def adopt(self, fitted_attributes: Mapping[str, Any]) -> None:
        self.booster.__dict__.update(fitted_attributes)


class BoostedClassifier(Classifier, Booster):
    def _choose_loss(self) -> Loss:
        return cross_entropy(len(self.classes_), "friedman")

    def _label_type(self) -> type:
        return np.int8 if len(self.classes_) == 2 else np.int32

    def decision_function(self, X: Any) -> Array:
        """Return the log-odds of the second class, or a raw score for each class if there are more than two."""
        scores = self._raw_scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Array:
        scores = self._raw_scores(X)
        return self._loss().predictions(scores)

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Yield the probabilities after each round."""
        stages = self._staged_scores(X)
        return map(self._loss().predictions, stages)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return map(self._labels, self._staged_scores(X))

    def _labels(self, scores: Array) -> Array:
        if isinstance(self.objective, Objective):
            scores = self._loss().predictions(scores).T
        return super()._labels(scores)


class BoostedRegressor(Regressor, Booster):
    def _choose_loss(self) -> Loss:
        return SquaredError()

    def _targets(self, y: Array, training: bool) -> Array:
        y = super()._targets(y, training)
        if training and 0 < np.ptp(y) < _SMALLEST_SPAN:
            raise ValueError(f"The targets span only {np.ptp(y):g}, too little for float32 gradients. Scale them up.")
        return y

    def predict(self, X: Any) -> Array:
        return self._loss().predictions(self._raw_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield the predictions after each round."""
        return map(self._loss().predictions, self._staged_scores(X))
