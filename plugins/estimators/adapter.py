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
    """Gives a library's scikit-learn class the harness's protocol. `parameters` are the library's own."""

    model: Any
    n_estimators_: int

    def __init__(self, classifies: bool, /, **parameters: Any) -> None:
        self.classifies, self.parameters = classifies, parameters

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

    def predict_proba(self, X: Any) -> Any:
        return self._predict(self.model.predict_proba, X)

    def predict(self, X: Any) -> Any:
        return self._predict(self.model.predict, X)

    def _predict(self, method: Any, X: Any) -> Any:
        return method(X)

    def _from_booster(self, prediction: Any) -> Any:
        """Of two classes, a library's own interface gives only the second's probability."""
        import numpy as np

        return np.column_stack([1 - prediction, prediction]) if self.classifies and prediction.ndim == 1 else prediction

    def _task(self, y: Any) -> str:
        if not self.classifies:
            return "regression"
        return "multiclass" if y.max() > 1 else "binary"

    @classmethod
    def spec(cls, name: str, **declarations: Any) -> harness.EstimatorSpec:
        return harness.EstimatorSpec(name, partial(cls, True), partial(cls, False), inspect=cls.inspect, **declarations)


@dataclass(frozen=True)
class NativeMetric:
    """A library's own metric that orders rounds as one of the harness's does."""

    name: str
    sign: int = 1  # -1 if it runs the other way, as the error does for accuracy


type NativeMetrics = Mapping[tuple[str, str], NativeMetric]  # by the task and the harness's name


def native_metric(known: NativeMetrics, task: str, stopping: harness.EarlyStopping) -> NativeMetric | None:
    return known.get((task, stopping.metric.name)) if stopping.metric else None


def probabilities_of(margins: Any) -> Any:
    """From the second class's log-odds, or from a column of raw scores for each class."""
    from scipy.special import expit, softmax

    return expit(margins) if margins.ndim == 1 else softmax(margins, axis=1)


def ranking_refusal(library: str, objective: Any) -> harness.UsageError:
    return harness.UsageError(
        f"{library} can't honour the objective {objective!r}: it ranks the rows of each query, and the harness has "
        "no queries to give it. Choose an objective for classification or regression."
    )


@contextmanager
def unsupported(kind: type[Exception], pattern: str) -> Iterator[None]:
    """A library's way of saying that it can't use the GPU, as the harness's way, which skips the trial."""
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
