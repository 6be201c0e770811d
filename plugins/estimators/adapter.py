"""What the adapters have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import harness

type Validation = tuple[Any, ...] | None  # X and y, and their weights if there are any
type OnRound = Callable[[], object] | None


class Adapter(ABC):
    """Gives a library's scikit-learn class the harness's protocol. `parameters` are the library's own."""

    model: Any
    n_estimators_: int

    def __init__(self, classifies: bool, /, **parameters: Any) -> None:
        self.classifies, self.parameters = classifies, parameters

    @abstractmethod
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: Validation = None, on_round: OnRound = None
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

    @classmethod
    def spec(cls, name: str, **declarations: Any) -> harness.EstimatorSpec:
        return harness.EstimatorSpec(name, partial(cls, True), partial(cls, False), inspect=cls.inspect, **declarations)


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
