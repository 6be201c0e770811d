"""What the gradient boosters share as estimators: fitting a recipe, and predicting through its loss."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import scipy.sparse

from ...backends.cuda import backend
from ...backends.distributed.tree_learner import TreeLearner
from ...boosting.custom_gain import ALWAYS_NAN, SplitGain, compile_gain, compile_probe
from ...boosting.custom_loss import CustomLoss, Derivatives, Objective
from ...boosting.learners import TreePerOutput
from ...boosting.loop import Recipe, Schedule, StoppingRule, boost
from ...boosting.losses import Loss, SquaredError, cross_entropy
from ...boosting.sampling.row_samplers import CustomSampler, RowSampler, SamplingFunction, UniformRows
from ...core.inputs import Examples
from ...core.sample_weights import weight_of_one_row
from ...core.thread_pool import ThreadPool, count_threads
from ...kernels.runtime.compiler import Array
from ...kernels.shared.layout import TreeParams
from ...oblivious.category_encoders import CategoryEncoder, StatisticsEncoder, WithEncodedCategories
from .constraints import limit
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

    def _tree_learner(self) -> TreeLearner:
        return TreeLearner()

    def _shared_params(self) -> TreeParams:
        depth, leaves = limit(self.max_depth), limit(self.max_leaves)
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
        """`validation` is `(X, y)` or `(X, y, sample_weight)`: rows to measure after each round, before `on_round`."""
        if validation is not None and not (isinstance(validation, tuple | list) and len(validation) in (2, 3)):
            raise ValueError("validation must be (X, y) or (X, y, sample_weight).")
        if validation is None and (stopping or self.early_stopping_rounds is not None):
            raise ValueError("early_stopping_rounds needs held-out rows: call fit(X, y, validation=(X2, y2)).")
        self._start_fit(y)
        if self._is_for_card:
            backend.check_options(self.get_params())
        if self._tree_learner().kind != "serial":
            self._fit_on_cluster((X, y, sample_weight), validation, on_round, stopping)
            return self
        training, recipe = self._learn_table(X, y, sample_weight), self._recipe()
        if self._is_for_card:
            from ...backends.cuda.recipes import on_device

            backend.check_rows(training, self.categories_, getattr(self, "one_hot_max_size", backend.MAX_BINS))
            recipe = on_device(recipe)
        self._boost(recipe, training, self._validation_examples(training, validation), on_round, stopping)
        return self

    @property
    def _is_for_card(self) -> bool:
        return getattr(self, "device", "cpu") == "cuda"

    def _raw_scores(self, X: Any) -> Array:
        """Both devices give the same scores, so a model from a GPU predicts on a machine without one."""
        trees, matrix = self._trees(), self._matrix(X, training=False)
        if not (self._is_for_card and backend.has_gpu()) or scipy.sparse.issparse(matrix) or trees.category_tables:
            return trees.raw_scores(matrix, self.n_jobs)
        from ...backends.cuda.prediction import raw_scores

        return raw_scores(trees, matrix)

    def _fit_on_cluster(
        self,
        training: tuple[Any, ...],
        validation: tuple[Any, ...] | None,
        on_round: object,
        stopping: StoppingRule | None,
    ) -> None:
        if on_round:
            raise ValueError("The rounds of a fit on a cluster run on its workers, so it takes no on_round.")
        try:
            from ...backends.distributed import fitting
        except ModuleNotFoundError as error:
            raise ImportError("This tree_learner needs Dask: install gbdt-harness with its extra [cluster].") from error
        self.__dict__.update(fitting.fit(self, training, validation, stopping))

    def _validation_examples(self, training: Examples, validation: tuple[Any, ...] | None) -> Examples | None:
        if validation is None:
            return None
        matrix = self._matrix(validation[0], training=False, like=training.matrix)
        return self._examples(matrix, *validation[1:], training=False)

    def _boost(
        self,
        recipe: Recipe,
        training: Examples,
        held_out: Examples | None,
        on_round: Callable[[], object] | None = None,
        stopping: StoppingRule | None = None,
    ) -> None:
        random = generator(self.random_state)
        schedule = Schedule(self.n_estimators, self.early_stopping_rounds, self.colsample, random, on_round, stopping)
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            boosted = boost(self._with_custom_parts(recipe), schedule, training, held_out, self.categories_, pool)
            if not boosted.ensemble.depths.any():
                self._check_gain(recipe, training, pool)
        self.ensemble_, self.validation_losses_ = boosted.ensemble, boosted.validation_losses

    def _check_gain(self, recipe: Recipe, training: Examples, pool: ThreadPool) -> None:
        """For a model without a split. A gain may find none worth making, but one that is always NaN is a mistake."""
        if self.split_gain is None:
            return
        assert isinstance(recipe.learner, TreePerOutput)
        params = recipe.learner.params._replace(
            max_depth=1, min_split_gain=0, custom_gain=compile_probe(self.split_gain)
        )
        probing = self._with_custom_parts(replace(recipe, learner=replace(recipe.learner, params=params)))
        schedule = Schedule(1, None, 1.0, generator(self.random_state))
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


class BoostedClassifier(Classifier, Booster):
    def _choose_loss(self) -> Loss:
        return cross_entropy(len(self.classes_), "friedman")

    def _label_type(self) -> type:
        return np.int8 if len(self.classes_) == 2 else np.int32

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second class, or a raw score for each class if there are more than two."""
        scores = self._raw_scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Array:
        scores = self._raw_scores(X)
        return self._loss().predictions(scores)

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """The probabilities after each round."""
        stages = self._staged_scores(X)
        return map(self._loss().predictions, stages)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return map(self._labels, self._staged_scores(X))

    def _labels(self, scores: Array) -> Array:
        return super()._labels(self._loss().predictions(scores).T if isinstance(self.objective, Objective) else scores)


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
        """The predictions after each round."""
        return map(self._loss().predictions, self._staged_scores(X))
