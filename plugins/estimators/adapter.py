"""What the adapters have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import harness

type Validation = tuple[Any, ...] | None  # X and y, and their weights if there are any
type OnRound = Callable[[], object] | None
type Stopping = harness.EarlyStopping | None


class Adapter(ABC):
    """Gives a library's scikit-learn class the harness's protocol. `parameters` have the library's names.

    `model` is the fitted instance of that class. Predictions go through the library's fastest usual interface, with
    any conversion inside the call, and equal those of `model`.
    """

    model: Any
    n_estimators_: int

    def __init__(self, classifies: bool, /, **parameters: Any) -> None:
        self.classifies = classifies
        self.parameters = parameters

    @abstractmethod
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: Validation = None,
        on_round: OnRound = None,
        stopping: Stopping = None,
    ) -> Self: ...

    @abstractmethod
    def inspect(self) -> harness.Fitted: ...

    @abstractmethod
    def _predict(self, X: Any) -> Any:
        """A column of probabilities for each class, or a regressor's values."""

    def predict_proba(self, X: Any) -> Any:
        if not self.classifies:
            raise AttributeError("A regressor has no probabilities. Call predict.")
        return self._predict(X)

    def predict(self, X: Any) -> Any:
        prediction = self._predict(X)
        return prediction.argmax(axis=1) if self.classifies else prediction

    def _with_both_classes(self, prediction: Any) -> Any:
        """Of two classes, a booster gives only the second's probability."""
        import numpy as np

        if self.classifies and prediction.ndim == 1:
            return np.array([1 - prediction, prediction]).T
        return prediction

    def _task(self, y: Any) -> str:
        if not self.classifies:
            return "regression"
        return "multiclass" if y.max() > 1 else "binary"

    @classmethod
    def spec(cls, name: str, **declarations: Any) -> harness.EstimatorSpec:
        return harness.EstimatorSpec(name, partial(cls, True), partial(cls, False), inspect=cls.inspect, **declarations)


@dataclass(frozen=True)
class NativeMetric:
    """A library's metric that ranks the rounds in the same order as one of the harness's metrics."""

    name: str
    sign: int = 1  # -1 if it runs the other way, as the error does for accuracy


type NativeMetrics = Mapping[tuple[str, str], NativeMetric]  # by the task and the harness's name


def native_metric(known: NativeMetrics, task: str, stopping: harness.EarlyStopping) -> NativeMetric | None:
    return known.get((task, stopping.metric.name)) if stopping.metric else None


def is_frame(X: Any) -> bool:
    """`dtypes` would tell as well, but pandas builds a Series for it, which takes as long as predicting a row."""
    return hasattr(X, "iloc")


def as_matrix(X: Any, dtype: str) -> Any:
    """A DataFrame as an array, which the libraries read far faster. The harness's categories are their own codes."""
    return X.to_numpy(dtype) if is_frame(X) else X


def probabilities_of(margins: Any) -> Any:
    """`margins` are the second class's log-odds, or a column of raw scores for each class."""
    from scipy.special import expit, softmax

    return expit(margins) if margins.ndim == 1 else softmax(margins, axis=1)


def ranking_refusal(library: str, objective: Any) -> harness.UsageError:
    return harness.UsageError(
        f"{library} can't honour the objective {objective!r}: it ranks the rows of each query, and the harness has "
        "no queries to give it. Choose an objective for classification or regression."
    )


@contextmanager
def unsupported(kind: type[Exception], pattern: str) -> Iterator[None]:
    """Turns a library's error about the GPU into NotImplementedError, on which the harness skips the trial."""
    try:
        yield
    except kind as error:
        if re.search(pattern, str(error)):
            raise NotImplementedError(" ".join(str(error).split())) from error
        raise


def weights_of(validation: Validation) -> Any:
    return validation[2] if validation and len(validation) > 2 else None


def typed(text: str) -> Any:
    """A setting that a library reports as text, with float32's noise rounded away."""
    try:
        return int(text) if text.lstrip("-").isdigit() else float(f"{float(text):.7g}")
    except ValueError:
        return text


def same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}
