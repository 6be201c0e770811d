"""The interface between a booster and the place where it is fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..boosting.loop import Recipe, StoppingRule
from ..boosting.losses import Loss
from ..core.inputs import Categories, Examples, Matrix
from ..kernels.runtime.compiler import Array
from ..model.trees import Ensemble

# These are X, y and optionally the weights, in whatever form the user gave them.
type RawData = tuple[Any, ...]


@dataclass(frozen=True)
class FitRequest:
    """The arguments of a booster's `fit`."""

    training: RawData
    validation: RawData | None = None
    on_round: Callable[[], object] | None = None
    stopping: StoppingRule | None = None


class Trainable(Protocol):
    """All that a backend may ask of a model. The methods named `learn_…` store what they find in the model."""

    @property
    def parameters(self) -> Mapping[str, Any]: ...

    @property
    def is_classifier(self) -> bool: ...

    @property
    def categories(self) -> Categories: ...

    def learn_table(self, data: RawData) -> Examples:
        """Learn the columns, the categories and the classes from all the training rows, and encode those rows."""

    def learn_columns(self, X: Any, categories: Categories) -> Matrix:
        """Learn the columns from a shard of the rows, given the categories of all the shards, and encode the shard."""

    def learn_targets(self, y: Array) -> None:
        """Learn the classes, or check the range of the targets, from values that stand for all the shards."""

    def checked_targets(self, y: Any) -> Array: ...

    def encode(self, X: Any, like: Matrix) -> Matrix:
        """Encode further rows, as dense or as sparse as `like` is."""

    def examples(self, matrix: Matrix, y: Any, weights: Any = None) -> Examples:
        """Encode the targets and check the weights of rows that the model learns nothing new from."""

    def recipe(self) -> Recipe:
        """Return the algorithm's parts, once the classes are known. A backend may exchange some for its versions."""

    def boost(self, recipe: Recipe, training: Examples, validation: Examples | None, request: FitRequest) -> None:
        """Run the boosting loop with the request's callbacks, and keep the trees."""

    def replica(self) -> Trainable:
        """Return an unfitted copy that draws the same random numbers in every process."""

    def default_to_threads(self, threads: int) -> None:
        """Use this many threads, unless the user has chosen a number."""

    def fitted_attributes(self) -> dict[str, Any]: ...

    def adopt(self, fitted_attributes: Mapping[str, Any]) -> None:
        """Become the model that a replica has fitted."""


class BoostingBackend(Protocol):
    def fit(self, model: Trainable, request: FitRequest) -> None: ...

    def raw_scores(self, ensemble: Ensemble, matrix: Matrix, n_jobs: int | None) -> Array: ...


@dataclass(frozen=True)
class Refusal:
    """Some values of one parameter, which a backend does not support."""

    parameter: str
    applies: Callable[[Any], object]
    description: str | None = None  # By default, the error names the parameter and its value.


@dataclass(frozen=True)
class BackendLimits:
    """What a backend refuses."""

    error: Callable[[str], Exception]  # It gets a description of what is refused.
    refusals: Sequence[Refusal]
    losses: Sequence[type[Loss]]  # Any other loss is refused, and so is a subclass of these.

    def check_parameters(self, parameters: Mapping[str, Any]) -> None:
        for refusal in self.refusals:
            if refusal.parameter not in parameters:
                continue
            value = parameters[refusal.parameter]
            if refusal.applies(value):
                shown = getattr(value, "__name__", value)
                raise self.error(refusal.description or f"{refusal.parameter}={shown!r}")

    def check_loss(self, loss: Loss) -> None:
        if type(loss) not in self.losses:
            raise self.error(f"loss {type(loss).__name__}")


def validation_examples(model: Trainable, training: Examples, validation: RawData | None) -> Examples | None:
    if validation is None:
        return None
    X, *targets_and_weights = validation
    return model.examples(model.encode(X, like=training.matrix), *targets_and_weights)
