"""Building the estimators of a library that names its classes as scikit-learn does. Ours is one."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..adapter import same_names
from .embedding import BeforeLinearModel

EMBEDDING = "RandomTreesEmbedding"
BY_POSITION = ("monotonic_cst", "interaction_cst", "categorical_features")
_LOSSES_OF_THE_ERROR = (
    *("squared_error", "friedman_mse", "absolute_error", "huber", "quantile"),
    *("linear", "square", "exponential"),  # AdaBoost's
)


@dataclass(frozen=True)
class Algorithm:
    find: Callable[[str], Any]  # a class of the library by its name, or None
    name: str
    tree: str | None = None  # the algorithm that it wraps, which gets the parameters that it doesn't take itself

    def build(self, classifies: bool, parameters: Mapping[str, Any]) -> Any:
        kind = self._class(self.name, classifies)
        keywords = dict(parameters)
        if self.tree:
            accepted = inspect.signature(kind).parameters
            for_trees = {name: keywords.pop(name) for name in parameters if name not in accepted}
            keywords["estimator"] = self._class(self.tree, classifies)(**for_trees)
        model = kind(**keywords)
        return BeforeLinearModel(model, classifies) if self.name == EMBEDDING else model

    def keywords(self, *more: str) -> dict[str, str]:
        names: set[str] = set()
        for algorithm in filter(None, (self.name, self.tree)):
            for classifies in (True, False):
                if kind := self._class(algorithm, classifies):
                    names.update(inspect.signature(kind).parameters)
        return same_names(*more, *(names - {"estimator"}))

    def _class(self, name: str, classifies: bool) -> Any:
        if name == EMBEDDING:
            return self.find(name)
        return self.find(name + ("Classifier" if classifies else "Regressor"))


def grower_of(model: Any) -> Any:
    """The part of a built estimator that holds the trees."""
    return model.embedding if isinstance(model, BeforeLinearModel) else model


def parameters_of(model: Any) -> dict[str, Any]:
    """A wrapped tree's parameters are listed one by one, so the tree itself is left out."""
    return {name: value for name, value in grower_of(model).get_params().items() if name != "estimator"}


def is_shift_invariant(settings: Mapping[str, Any]) -> bool:
    """Any custom part that sees the target may depend on where its zero is."""
    has_custom_part = any(settings.get(name) is not None for name in ("objective", "init", "scoring"))
    has_custom_encoder = not isinstance(settings.get("category_encoder"), str | None)
    losses = [settings.get(name, "squared_error") for name in ("loss", "criterion")]
    return all(loss in _LOSSES_OF_THE_ERROR for loss in losses) and not (has_custom_part or has_custom_encoder)


def scikit_learn_class(name: str) -> Any:
    from sklearn import ensemble, tree

    return getattr(ensemble, name, None) or getattr(tree, name)


def preload_scikit_learn() -> None:
    import sklearn.ensemble  # noqa: F401
