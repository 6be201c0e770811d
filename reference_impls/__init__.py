"""In-house tree ensembles with scikit-learn's interface, written in Python and compiled by Numba."""

from pathlib import Path
from typing import Any

from .boosting.custom_gain import compile_gain
from .boosting.custom_loss import Objective
from .boosting.sampling.goss import GOSS
from .estimators.adaboost.r2 import AdaBoostRegressor
from .estimators.adaboost.samme import AdaBoostClassifier
from .estimators.bagging import BaggingClassifier, BaggingRegressor
from .estimators.base import serialization
from .estimators.cart import CARTClassifier, CARTRegressor
from .estimators.catboost import CatBoostClassifier, CatBoostRegressor
from .estimators.forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomTreesEmbedding,
)
from .estimators.gbdt import GBDTClassifier, GBDTRegressor
from .estimators.id3_c45 import C45Classifier, ID3Classifier
from .estimators.lightgbm import LightGBMClassifier, LightGBMRegressor
from .estimators.xgboost import XGBoostClassifier, XGBoostRegressor
from .kernels.boosted.splits.objective import Sums
from .oblivious.category_encoders import CategoricalColumn
from .warm_up import compile_kernels

__all__ = [
    "GOSS",
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "CatBoostClassifier",
    "CatBoostRegressor",
    "CategoricalColumn",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GBDTClassifier",
    "GBDTRegressor",
    "ID3Classifier",
    "LightGBMClassifier",
    "LightGBMRegressor",
    "Objective",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomTreesEmbedding",
    "Sums",
    "XGBoostClassifier",
    "XGBoostRegressor",
    "compile_gain",
    "compile_kernels",
    "load",
]


def load(path: str | Path) -> Any:
    """Read a model that its `save` method wrote."""
    public = {name: globals()[name] for name in __all__}
    return serialization.load(Path(path), {name: value for name, value in public.items() if hasattr(value, "save")})
