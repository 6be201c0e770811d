"""What the adapters have in common."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import harness

Validation = tuple[Any, ...] | None  # X and y, and their weights if there are any


class Adapter(ABC):
    """Gives a library's scikit-learn class the harness's protocol. `parameters` are the library's own."""

    model: Any
    n_estimators_: int

    def __init__(self, classifies: bool, /, **parameters: Any) -> None:
        self.classifies, self.parameters = classifies, parameters

    @abstractmethod
    def fit(self, X: Any, y: Any, sample_weight: Any = None, validation: Validation = None) -> Self: ...

    def predict_proba(self, X: Any) -> Any:
        return self._predict(self.model.predict_proba, X)

    def predict(self, X: Any) -> Any:
        return self._predict(self.model.predict, X)

    def _predict(self, method: Any, X: Any) -> Any:
        return method(X)

    @classmethod
    def spec(cls, name: str, **declarations: Any) -> harness.EstimatorSpec:
        return harness.EstimatorSpec(name, partial(cls, True), partial(cls, False), **declarations)


def weights_of(validation: Validation) -> Any:
    return validation[2] if validation and len(validation) > 2 else None


def same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}
