"""Estimators that are named by their import path, such as `sklearn.linear_model:LogisticRegression`."""

import importlib
import operator
import sys
from pathlib import Path
from typing import Any

from harness.core.errors import UsageError, describe, unknown

from .specs import EstimatorSpec


def spec_of(path: str) -> EstimatorSpec:
    factory = _import_factory(path)
    if _is_classifier(factory, path):
        return EstimatorSpec(path, classifier=factory)
    return EstimatorSpec(path, regressor=factory)


def _import_factory(path: str) -> Any:
    module_name, _, name = path.partition(":")
    if str(Path.cwd()) not in sys.path:  # `python -m` puts it there, but the console script does not.
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise UsageError(f"Can't import {module_name!r} for {path}. {describe(error)}") from error
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        public_names = [attribute for attribute in dir(module) if not attribute.startswith("_")]
        raise unknown(f"name in {module_name}:", name, public_names) from None


def _is_classifier(factory: Any, path: str) -> bool:
    """A class tells its task by scikit-learn's mixins. A function, such as one that makes a pipeline, is called."""
    from sklearn.base import ClassifierMixin, RegressorMixin

    if isinstance(factory, type) and issubclass(factory, ClassifierMixin | RegressorMixin):
        return issubclass(factory, ClassifierMixin)
    try:
        model = factory if isinstance(factory, type) else factory()
    except Exception as error:
        raise UsageError(f"{path} must be a class, or a function that makes a model. {describe(error)}") from error
    is_classifier = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    can_predict = is_classifier or hasattr(model, "predict")
    if not (hasattr(model, "fit") and can_predict):
        raise UsageError(f"{path} is no classifier or regressor: it needs fit, and predict_proba or predict.")
    return is_classifier
