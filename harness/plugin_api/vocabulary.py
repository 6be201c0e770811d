"""One set of parameter names for all estimators, and how each library says the same."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.core.errors import unknown

type Parameters = Mapping[str, Any]

FAMILIES = ("booster", "forest", "tree", "adaboost", "embedding")
NAMES = (
    "n_estimators",
    "learning_rate",
    "max_depth",
    "max_leaves",
    "max_bins",
    "reg_lambda",
    "reg_alpha",
    "min_child_weight",
    "min_samples_leaf",
    "min_split_gain",
    "subsample",
    "colsample",
    "early_stopping_rounds",
    "n_jobs",
    "random_state",
)


@dataclass(frozen=True)
class Native:
    """A library's name for a parameter whose values it also writes differently."""

    name: str
    unlimited: Any = None  # The library takes this value in place of None.
    offset: int = 0

    def convert(self, value: Any) -> Any:
        if value is None:
            return self.unlimited
        return value + self.offset if self.offset else value


@dataclass(frozen=True)
class Fixed:
    """The library has no such parameter, and always behaves as if it had this value."""

    value: Any


@dataclass(frozen=True)
class Vocabulary:
    """How the shared parameter names translate for one estimator. Those left out of `names` it lacks."""

    names: Mapping[str, str | Native | Fixed] = field(default_factory=dict)
    family: str | None = "booster"  # It decides which settings a mode gives the estimator.
    # It maps each of the library's names to the spelling in `names`. The default is the factory's keywords.
    native_names: Callable[[], Mapping[str, str]] | None = None
    # The `matched` mode needs these native settings beyond the shared ones.
    matched: Parameters = field(default_factory=dict)
    # It returns the native settings that would have no effect beside the others, each with the reason.
    ineffective: Callable[[Parameters], Mapping[str, str]] | None = None
    # It is called last, and adds the native settings that others depend on, or raises UsageError.
    complete: Callable[[Parameters], Parameters] | None = None
    # These native settings name columns by their position.
    by_position: Collection[str] = ()
    # It says whether these native settings give a loss of the residual alone. Only then may the target be shifted.
    is_shift_invariant: Callable[[Parameters], bool] | None = None

    def __post_init__(self) -> None:
        if self.family not in (*FAMILIES, None):
            raise unknown("family of a Vocabulary:", self.family, FAMILIES)
        for name in self.names:
            if name not in NAMES:
                raise unknown("shared parameter in a Vocabulary:", name, NAMES)
