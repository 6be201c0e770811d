"""The values that each parameter may take. A name has the same meaning and range in every algorithm."""

from dataclasses import Field
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from sklearn.utils._param_validation import HasMethods, Interval, RealNotInt, StrOptions

from ...boosting.custom_loss import Objective
from ...kernels.shared.layout import UNLIMITED


def _whole_from(lowest: int) -> Interval:
    return Interval(Integral, lowest, None, closed="left")


_NOT_NEGATIVE = [Interval(Real, 0, None, closed="left")]
_SHARE = [Interval(Real, 0, 1, closed="right")]

_CONSTRAINTS: dict[str, list[Any]] = {
    "n_estimators": [_whole_from(1)],
    "learning_rate": [Interval(Real, 0, None, closed="neither")],
    "max_depth": [_whole_from(1), None],
    "max_leaves": [_whole_from(2), None],
    "max_bins": [_whole_from(2), None],
    "min_samples_leaf": [Interval(Integral, 1, UNLIMITED, closed="both")],
    "early_stopping_rounds": [_whole_from(1), None],
    "n_jobs": [_whole_from(1), Interval(Integral, None, -1, closed="right"), None],
    "random_state": ["random_state"],
    **dict.fromkeys(("reg_lambda", "reg_alpha", "min_child_weight", "min_split_gain"), _NOT_NEGATIVE),
    **dict.fromkeys(("cat_smooth", "cat_l2", "model_size_reg", "random_strength"), _NOT_NEGATIVE),
    **dict.fromkeys(("subsample", "colsample", "colsample_bylevel", "colsample_bynode", "other_rate", "alpha"), _SHARE),
    **{name: [Interval(Real, 0, 1, closed="left")] for name in ("top_rate", "max_conflict_rate")},
    "max_cat_to_onehot": [_whole_from(1), None],
    **{name: [_whole_from(1)] for name in ("max_cat_threshold", "min_data_per_group", "subsample_freq")},
    **{name: [_whole_from(1)] for name in ("top_k", "permutation_count", "leaf_estimation_iterations")},
    "max_ctr_complexity": [_whole_from(1), None],
    "one_hot_max_size": [Interval(Integral, 0, 2, closed="both")],
    "min_samples_split": [_whole_from(2)],
    "min_weight_fraction_leaf": [Interval(Real, 0, 0.5, closed="both")],
    **dict.fromkeys(("min_impurity_decrease", "ccp_alpha"), _NOT_NEGATIVE),
    "max_features": [_whole_from(1), Interval(RealNotInt, 0, 1, closed="right"), StrOptions({"sqrt", "log2"}), None],
    "class_weight": [dict, StrOptions({"balanced"}), None],
    "confidence": [Interval(Real, 0, 0.5, closed="right"), None],
    "objective": [callable, Objective, None],
    "row_sampler": [callable, HasMethods(["row_weights"]), None],
    "category_encoder": [callable, StrOptions({"ordered", "smoothed", "greedy"}), None],
    "split_gain": [callable, None],
    "estimator": [HasMethods(["fit", "predict", "get_params"]), None],
}


def constraints_of(parameter: Field[Any]) -> list[Any]:
    if get_origin(parameter.type) is Literal:
        return [StrOptions(set(get_args(parameter.type)))]
    if parameter.type is bool:
        return ["boolean"]
    return _CONSTRAINTS[parameter.name]
