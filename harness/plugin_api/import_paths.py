"""Estimators that are named by their import path, such as `sklearn.linear_model:LogisticRegression`."""

import importlib
import operator
import sys
from pathlib import Path

from harness.core.errors import UsageError, describe, unknown

from .specs import EstimatorSpec


def spec_of(path: str) -> EstimatorSpec:
    """A class tells its task by scikit-learn's mixins. A function, such as one that makes a pipeline, is called."""
    from sklearn.base import ClassifierMixin, RegressorMixin

    module_name, _, name = path.partition(":")
    if str(Path.cwd()) not in sys.path:  # as `python -m` has it, and the console script does not
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise UsageError(f"Can't import {module_name!r} for {path}. {describe(error)}") from error
    try:
        factory = operator.attrgetter(name)(module)
    except AttributeError:
        raise unknown(f"name in {module_name}:", name, (own for own in dir(module) if own[0] != "_")) from None

    if isinstance(factory, type) and issubclass(factory, ClassifierMixin | RegressorMixin):
        classifies = issubclass(factory, ClassifierMixin)
    else:
        try:
            model = factory if isinstance(factory, type) else factory()
        except Exception as error:
            raise UsageError(f"{path} must be a class, or a function that makes a model. {describe(error)}") from error
        classifies = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
        if not (hasattr(model, "fit") and (classifies or hasattr(model, "predict"))):
            raise UsageError(f"{path} is no classifier or regressor: it needs fit, and predict_proba or predict.")
    return EstimatorSpec(path, factory if classifies else None, None if classifies else factory)
