"""XGBoost (Chen and Guestrin, 2016).

Each round takes a Newton step: a tree is grown to minimise the second-order expansion of the loss, plus γ for
each leaf and an L1 and L2 penalty on the leaf values. See `kernels/boosted/splits/objective.py` for that
objective, `sparsity_aware_scan.py` beside it for missing values, and `boosting/tree_methods.py` for the exact greedy,
approximate and histogram methods.
"""

from typing import Literal

from ..backends.distributed.tree_learner import TreeLearner
from ..backends.protocol import BoostingBackend
from ..backends.selection import select_backend
from ..binning.bin_edges import BinMapper
from ..binning.efb import ExclusiveFeatureBundling
from ..boosting.learners import TreePerOutput
from ..boosting.loop import Recipe
from ..boosting.losses import Loss, SoftmaxHessian, cross_entropy
from ..boosting.sampling.row_samplers import UniformRows
from ..boosting.steps import NewtonStep
from ..boosting.tree_methods import Approximate, Exact, Histograms, TreeMethod
from ..core.util import limit
from .base.booster import BoostedClassifier, BoostedRegressor, Booster
from .base.estimator import estimator


@estimator
class _XGBoost(Booster):
    learning_rate: float = 0.3
    max_depth: int | None = 6
    max_bins: int | None = 255
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    min_child_weight: float = 1.0
    tree_method: Literal["hist", "approx", "exact"] = "hist"
    grow_policy: Literal["depthwise", "lossguide"] = "depthwise"
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    max_cat_to_onehot: int | None = None
    max_cat_threshold: int = 64
    skip_zeros: bool = True
    device: Literal["cpu", "cuda"] = "cpu"
    tree_learner: Literal["serial", "data"] = "serial"

    def _backend(self) -> BoostingBackend:
        return select_backend(self.device, TreeLearner(self.tree_learner))

    def _recipe(self) -> Recipe:
        bin_mapper = BinMapper(limit(self.max_bins))
        exact = self.tree_method == "exact"
        methods: dict[str, TreeMethod] = {
            "exact": Exact(midpoint_goes_left=False, skip_zeros=self.skip_zeros),
            "approx": Approximate(Histograms(bin_mapper, None, self.skip_zeros)),
            "hist": Histograms(bin_mapper, ExclusiveFeatureBundling() if self.skip_zeros else None, self.skip_zeros),
        }
        params = self._shared_params()._replace(
            leaf_wise=self.grow_policy == "lossguide",
            prune=exact,  # A weak split may open the way to a strong one.
            missing_left=exact,
            reg_lambda=self.reg_lambda,
            reg_alpha=self.reg_alpha,
            min_child_weight=self.min_child_weight,
            level_fraction=self.colsample_bylevel,
            node_fraction=self.colsample_bynode,
            max_cat_to_onehot=limit(self.max_cat_to_onehot),
            max_cat_threshold=limit(self.max_cat_threshold),
        )
        return Recipe(
            self._loss(),
            TreePerOutput(NewtonStep(), methods[self.tree_method], params),
            UniformRows(self.subsample),
        )


@estimator
class XGBoostClassifier(_XGBoost, BoostedClassifier):
    """XGBoost for two classes (log-loss) or more (softmax, one tree for each class in a round)."""

    softmax_hessian: SoftmaxHessian = "error"

    def _choose_loss(self) -> Loss:
        return cross_entropy(len(self.classes_), self.softmax_hessian)


@estimator
class XGBoostRegressor(_XGBoost, BoostedRegressor):
    """XGBoost for squared error."""
