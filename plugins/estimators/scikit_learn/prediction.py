"""How to predict with scikit-learn at its fastest, through its public settings alone."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from ..adapter import as_matrix, is_frame


def predict_unchecked(method: Callable[[Any], Any], X: Any) -> Any:
    """Skips the search for infinities, which the harness has clipped, and passes a DataFrame as an array."""
    import sklearn

    with sklearn.config_context(assume_finite=True):
        if not is_frame(X):
            return method(X)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return method(as_matrix(X, "float64"))


def openmp_threads_for(X: Any) -> Any:
    """A context in which one row gets one thread. HistGradientBoosting would wake them all for every tree."""
    return _openmp().limit(limits=1 if X.shape[0] == 1 else None)


@functools.cache
def _openmp() -> Any:
    """Finding the loaded runtimes takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
