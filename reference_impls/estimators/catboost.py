"""CatBoost (Prokhorenkova et al., 2018). Its parts are in `oblivious/`.

Trees are oblivious, which the library calls symmetric: all the nodes of a level share one split. Categories become
ordered target statistics, alone and in greedy combinations. Those statistics, and in ordered boosting the gradients
too, are computed for each row from the rows before it in a permutation. That keeps a row's label from leaking into its
features or its gradient.
"""

from typing import Literal

from ..backends.protocol import BoostingBackend
from ..backends.selection import select_backend
from ..binning.bin_edges import BinMapper
from ..boosting.loop import Recipe
from ..boosting.sampling.row_samplers import UniformRows
from ..core.util import limit
from ..oblivious.learner import ObliviousTrees
from ..oblivious.ordered_target_statistics import StatisticKind
from ..oblivious.split_search import ObliviousParams
from .base.booster import BoostedClassifier, BoostedRegressor, Booster
from .base.estimator import estimator

MAX_DEPTH = 16


@estimator
class _CatBoost(Booster):
    n_estimators: int = 1000
    learning_rate: float = 0.03
    max_depth: int | None = 6
    max_bins: int | None = 255
    reg_lambda: float = 3.0
    boosting_type: Literal["Plain", "Ordered"] = "Plain"
    target_statistics: StatisticKind = "ordered"
    permutation_count: int = 4
    max_ctr_complexity: int | None = None
    one_hot_max_size: int = 2
    model_size_reg: float = 0.5
    score_function: Literal["Cosine", "L2"] = "Cosine"
    random_strength: float = 1.0
    leaf_estimation_iterations: int = 1
    device: Literal["cpu", "cuda"] = "cpu"
    boost_from_average: bool = True

    @property
    def effective_ctr_complexity(self) -> int:
        """Like CatBoost, a short run leaves combinations out unless they are asked for."""
        return self.max_ctr_complexity or (1 if self.n_estimators < 200 else 4)

    def _backend(self) -> BoostingBackend:
        return select_backend(self.device)

    def _recipe(self) -> Recipe:
        depth = min(limit(self.max_depth), limit(self.max_leaves).bit_length() - 1)
        if depth > MAX_DEPTH:
            raise ValueError(f"A symmetric tree has 2**max_depth leaves, so max_depth can be {MAX_DEPTH} at most.")
        if self.min_split_gain:
            raise ValueError("A symmetric tree splits every leaf of a level, so min_split_gain must be 0.")
        if self.split_gain is not None:
            raise ValueError("Symmetric trees score a whole level at once, so they take no split_gain. Use XGBoost's.")
        if self.objective is not None and len(getattr(self, "classes_", ())) > 2:
            raise ValueError("Multiclass symmetric trees need softmax's whole hessian, so they take no objective.")
        max_combined = self.effective_ctr_complexity
        learner = ObliviousTrees(
            bin_mapper=BinMapper(limit(self.max_bins), halfway=True),
            search=ObliviousParams(
                depth, float(self.reg_lambda), self.score_function == "Cosine", max_combined, self.model_size_reg
            ),
            learning_rate=self.learning_rate,
            leaf_steps=self.leaf_estimation_iterations,
            random_strength=self.random_strength,
            statistics=self.target_statistics,
            one_hot_max_size=self.one_hot_max_size,
            permutations=self.permutation_count,
            ordered_boosting=self.boosting_type == "Ordered",
        )
        return Recipe(self._loss(), learner, UniformRows(self.subsample), self.boost_from_average)


@estimator
class CatBoostClassifier(_CatBoost, BoostedClassifier):
    """CatBoost for two classes (log-loss) or more (softmax, with a value for each class in every leaf)."""


@estimator
class CatBoostRegressor(_CatBoost, BoostedRegressor):
    """CatBoost for squared error."""
