"""Gradient boosted decision trees (Friedman, 2001).

Each round fits a least-squares tree to the gradients, with no use of hessians and no penalty. A line search then
gives each leaf the value that lowers the loss most.
"""

from typing import Literal

from ..binning.bin_edges import BinMapper
from ..boosting.learners import TreePerOutput
from ..boosting.loop import Recipe
from ..boosting.losses import AbsoluteError, HuberError, Loss, SquaredError
from ..boosting.sampling.row_samplers import UniformRows
from ..boosting.steps import LineSearchStep
from ..boosting.tree_methods import Exact, Histograms
from ..core.util import limit
from .base.booster import BoostedClassifier, BoostedRegressor, Booster
from .base.estimator import estimator


@estimator
class _GBDT(Booster):
    max_depth: int | None = 3
    max_bins: int | None = None
    min_samples_leaf: int = 1
    colsample_bynode: float = 1.0

    def _recipe(self) -> Recipe:
        binned = Histograms(BinMapper(limit(self.max_bins), halfway=True))
        method = Exact(midpoint_goes_left=True) if self.max_bins is None else binned
        params = self._shared_params()._replace(
            leaf_wise=True, min_samples_leaf=self.min_samples_leaf, node_fraction=self.colsample_bynode
        )
        learner = TreePerOutput(LineSearchStep(self.learning_rate), method, params)
        return Recipe(self._loss(), learner, UniformRows(self.subsample))


@estimator
class GBDTClassifier(_GBDT, BoostedClassifier):
    """Friedman's L2_TreeBoost for two classes, and LK_TreeBoost for more."""


@estimator
class GBDTRegressor(_GBDT, BoostedRegressor):
    """Friedman's LS_Boost, LAD_TreeBoost and M_TreeBoost."""

    loss: Literal["squared_error", "absolute_error", "huber"] = "squared_error"
    alpha: float = 0.9

    def _choose_loss(self) -> Loss:
        if self.objective is not None and self.loss != "squared_error":
            raise ValueError(f"An objective replaces the loss, so loss can't be {self.loss!r} too.")
        losses = {"squared_error": SquaredError(), "absolute_error": AbsoluteError(), "huber": HuberError(self.alpha)}
        return losses[self.loss]
