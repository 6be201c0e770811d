"""LightGBM (Ke et al., 2017).

This is Newton boosting on histograms, as in XGBoost, with four further ideas. Trees grow leaf-wise. Rows are sampled by
their gradients (GOSS, `boosting/sampling/goss.py`). Exclusive features are bundled (EFB, `binning/efb.py`). Categories
are divided many against many, with regularisers against rare ones (`kernels/boosted/splits/categories.py`).
"""

from typing import Literal

from ..backends.distributed.tree_learner import TreeLearner
from ..backends.protocol import BoostingBackend
from ..backends.selection import select_backend
from ..binning.bin_edges import BinMapper
from ..binning.efb import ExclusiveFeatureBundling
from ..boosting.learners import TreePerOutput
from ..boosting.loop import Recipe
from ..boosting.sampling.goss import GOSS
from ..boosting.sampling.row_samplers import RowSampler, UniformRows
from ..boosting.steps import NewtonStep
from ..boosting.tree_methods import Histograms
from ..core.util import limit
from .base.booster import BoostedClassifier, BoostedRegressor, Booster
from .base.estimator import estimator


@estimator
class _LightGBM(Booster):
    max_leaves: int | None = 31
    max_bins: int | None = 255
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    min_child_weight: float = 1e-3
    min_samples_leaf: int = 20
    colsample_bynode: float = 1.0
    grow_policy: Literal["depthwise", "lossguide"] = "lossguide"
    subsample_freq: int = 1
    data_sample_strategy: Literal["bagging", "goss"] = "bagging"
    top_rate: float = 0.2
    other_rate: float = 0.1
    goss_reweigh: bool = True
    bin_strategy: Literal["quantile", "uniform"] = "quantile"
    enable_bundle: bool = True
    bundle_order: Literal["count", "degree"] = "count"
    max_conflict_rate: float = 0.0
    skip_zeros: bool = True
    subtract_histograms: bool = True
    max_cat_to_onehot: int = 4
    max_cat_threshold: int = 32
    cat_smooth: float = 10.0
    cat_l2: float = 10.0
    min_data_per_group: int = 100
    device: Literal["cpu", "cuda"] = "cpu"
    tree_learner: Literal["serial", "feature", "data", "voting"] = "serial"
    top_k: int = 20
    reduce_scatter: bool = True

    def _backend(self) -> BoostingBackend:
        return select_backend(self.device, TreeLearner(self.tree_learner, self.top_k, self.reduce_scatter))

    def _recipe(self) -> Recipe:
        bin_mapper = BinMapper(limit(self.max_bins), self.bin_strategy, halfway=True)
        bundling = ExclusiveFeatureBundling(
            self.bundle_order, self.max_conflict_rate, only_where_faster=self.skip_zeros
        )
        method = Histograms(bin_mapper, bundling if self.enable_bundle else None, self.skip_zeros)
        params = self._shared_params()._replace(
            leaf_wise=self.grow_policy == "lossguide",
            subtract=self.subtract_histograms,
            missing_left=True,
            reg_lambda=self.reg_lambda,
            reg_alpha=self.reg_alpha,
            min_child_weight=self.min_child_weight,
            min_samples_leaf=self.min_samples_leaf,
            node_fraction=self.colsample_bynode,
            smooth_categories=True,
            max_cat_to_onehot=limit(self.max_cat_to_onehot),
            max_cat_threshold=limit(self.max_cat_threshold),
            cat_smooth=self.cat_smooth,
            cat_l2=self.cat_l2,
            min_data_per_group=limit(self.min_data_per_group),
        )
        return Recipe(self._loss(), TreePerOutput(NewtonStep(), method, params), self._row_sampler())

    def _row_sampler(self) -> RowSampler:
        if self.data_sample_strategy == "bagging":
            return UniformRows(self.subsample, self.subsample_freq)
        if self.subsample < 1:
            raise ValueError("GOSS does its own sampling: set top_rate and other_rate, and leave subsample at 1.")
        return GOSS(self.top_rate, self.other_rate, self.goss_reweigh)


@estimator
class LightGBMClassifier(_LightGBM, BoostedClassifier):
    """LightGBM for two classes (log-loss) or more (softmax, one tree for each class in a round)."""


@estimator
class LightGBMRegressor(_LightGBM, BoostedRegressor):
    """LightGBM for squared error."""
