"""The suite `speed`: each in-house algorithm beside the official ones of its kind, on every shape of data."""

import harness

from .suites import FAST_BOOSTERS

# A fifth of each table is held out, so these fit 5,000, 100,000, 1M and 10M rows.
_SMALL = "dense[rows=6250]"
_MEDIUM = "dense[rows=125000]"
_LARGE = "dense[rows=1250000]"
_HUGE = "dense[rows=12500000]"
_ONE_HOT = "dense[rows=100000,features=10,one_hot=44,task=multiclass,classes=7]"  # Covertype is laid out like this.
_SPARSE = "sparse"
_VERY_SPARSE = "sparse[rows=125000,features=10000,levels=200]"
_REAL_TABLES = ("flights", "diamonds", "telco-churn", "ames-housing", "credit", "hpc-jobs")
_SHAPES = (
    _SMALL,
    _MEDIUM,
    _LARGE,
    _HUGE,
    "wide[rows=62500]",
    _ONE_HOT,
    _SPARSE,
    _VERY_SPARSE,
    "categorical[rows=125000,levels=10]",
    "categorical[rows=62500]",
    "dense[rows=125000,missing=0.3]",
    "dense[rows=125000,task=multiclass,classes=7]",
    "dense[rows=25000,features=16,task=multiclass,classes=26]",
    "dense[rows=125000,task=regression]",
    *_REAL_TABLES,
)


def _pair(name: str, parameters: str = "", official_prefix: str = "sklearn-") -> tuple[str, str]:
    """Returns an in-house estimator and its official counterpart, with the same parameters."""
    return f"ref-{name}{parameters}", f"{official_prefix}{name}{parameters}"


_LEAF_WISE = "[max_depth=None,max_leaves=255,min_samples_leaf=20]"
_FEW = (_SMALL, _MEDIUM, _ONE_HOT, "diamonds")
# Slower methods have fewer trees, and run on fewer shapes.
_METHODS = {
    tuple(name + _LEAF_WISE for name in ("ref-lightgbm", "lightgbm", "sklearn-hgb")): (*_FEW, _LARGE),
    _pair("xgboost", "[tree_method=exact,n_estimators=20]", official_prefix=""): (_SMALL, _MEDIUM, _ONE_HOT, _SPARSE),
    _pair("xgboost", "[tree_method=approx,n_estimators=20]", official_prefix=""): (_SMALL, _MEDIUM, _ONE_HOT, _SPARSE),
    # From 200 rounds on, CatBoost combines categorical features.
    _pair("catboost", "[n_estimators=300]", official_prefix=""): ("flights", "credit"),
    _pair("catboost", "[boosting_type=Ordered]", official_prefix=""): ("flights", "credit"),
    _pair("gbdt", "[n_estimators=5]"): (_SMALL, _MEDIUM, "diamonds"),
    _pair("rf", "[n_estimators=20]"): (*_FEW, _SPARSE),
    _pair("extra-trees", "[n_estimators=20]"): (*_FEW, _SPARSE),
    _pair("cart"): _FEW,
    _pair("bagging", "[n_estimators=6]"): (_SMALL, _MEDIUM, "diamonds"),
    _pair("adaboost", "[n_estimators=10]"): (_SMALL, _MEDIUM, "diamonds"),
    _pair("tree-embedding", "[n_estimators=20]"): (_SMALL, _MEDIUM, "diamonds"),
}


@harness.hookimpl
def harness_suites() -> list[harness.Suite]:
    only_on = {name: shapes for names, shapes in _METHODS.items() for name in names}
    dense = [shape for shape in _SHAPES if not shape.startswith("sparse")]  # HistGradientBoosting takes no other.
    return [
        harness.Suite(
            "speed",
            _SHAPES,
            (*FAST_BOOSTERS, *only_on),
            folds=1,
            only_on=only_on | {"sklearn-hgb": dense},
            description="Each in-house algorithm and its peers on 20 shapes of data, up to 10M rows",
        )
    ]
