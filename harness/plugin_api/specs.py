"""The values that plugins register."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, get_args

from harness.core.errors import UsageError, unknown
from harness.core.tasks import TASK_NAMES, Task, TaskName

from .vocabulary import Parameters, Vocabulary

if TYPE_CHECKING:
    from harness.statistics.means import Interval

Mode = Literal["matched", "converged", "defaults", "tuned"]
Device = Literal["cpu", "cuda"]


@dataclass(frozen=True)
class Handles:
    """The kinds of input that an estimator takes as they are. The harness converts the others."""

    categories: bool = False  # Otherwise they are one-hot coded.
    missing: bool = False  # Otherwise the training mean is imputed.
    sparse: bool = False  # Otherwise the matrix is made dense.
    missing_categories: bool = False  # An unseen level then comes as missing, not as one more level.
    max_categories: int | None = None  # The rarest levels are pooled to stay within it.
    multiclass_categories: bool = True  # Otherwise they are one-hot coded in a multiclass task.
    sparse_missing: bool = True  # Otherwise a sparse matrix with missing values is made dense.

    def for_task(self, task: Task) -> Handles:
        if task.is_multiclass and not self.multiclass_categories:
            return Handles(missing=self.missing, sparse=self.sparse, sparse_missing=self.sparse_missing)
        return self


@dataclass(frozen=True)
class Range:
    """Values for tuning to draw from, both ends included. They are whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise UsageError(f"{self} must rise from low to high, and on a log scale from above 0.")


type SearchSpace = Mapping[str, Range | Sequence[Any]]


@dataclass(frozen=True)
class Fitted:
    """What a fitted model holds. For a field left out, the harness tries scikit-learn's conventions."""

    parameters: Mapping[str, Any] | None = None  # These are in effect, the library's choices included.
    trees: int | None = None
    leaves: int | None = None  # It counts the leaves of all the trees together.
    importances: Any = None  # It has a number for each column, on any scale.
    # It gets rows and rising numbers of rounds, and yields the predictions after each of those numbers.
    predict_after: Callable[[Any, Sequence[int]], Iterable[Any]] | None = None
    measures: Mapping[str, float] = field(default_factory=dict)  # A study may read these further numbers.
    # After early stopping, these native settings make a fit on all the rows grow the same kind of model.
    refit_parameters: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class EstimatorSpec:
    """An estimator to benchmark.

    `classifier` and `regressor` take keyword parameters and return an object with `fit(X, y)`, and
    `predict_proba(X)` or `predict(X)`. With `base`, whatever is left out here comes from that estimator.
    """

    name: str
    classifier: Callable[..., Any] | None = None
    regressor: Callable[..., Any] | None = None
    _: KW_ONLY
    description: str = ""
    base: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    handles: Handles | Callable[[Parameters], Handles] | None = None  # A function gets the native settings.
    vocabulary: Vocabulary | None = None
    # It imports or compiles, once a run and outside the timing. If it has the keyword `functions`, it gets the
    # parameters that are callable.
    preload: Callable[..., object] | None = None
    unavailable: str | None = None  # It says why the estimator is skipped in this installation, and the remedy.
    tasks: Sequence[TaskName] | None = None  # The estimator is skipped on other tasks. None allows all.
    search_space: SearchSpace | None = None  # The `tuned` mode searches it.
    inspect: Callable[[Any], Fitted] | None = None  # It gets the fitted model, outside the timing.
    counterpart: str | None = None  # It names the estimator that is reimplemented. The report pairs the two.
    cuda: Mapping[str, Any] | None = None  # `--device cuda` adds these keywords, and skips an estimator without any.
    is_baseline: bool | None = None  # A baseline is a floor for accuracy, and no reference for times.

    def handles_with(self, settings: Parameters) -> Handles:
        if self.handles is None:
            return Handles()
        return self.handles(settings) if callable(self.handles) else self.handles


@dataclass(frozen=True)
class Dataset:
    """`X` is a DataFrame, an array or a SciPy sparse matrix. Without `task`, it is inferred from `y`."""

    X: Any
    y: Any
    task: TaskName | None = None
    notes: Sequence[str] = ()  # They are shown before the run and in the report.
    warnings: Sequence[str] = ()  # They are shown like notes, but stand out.
    weights: Any = None  # Weights, groups and times have a value for each row.
    groups: Any = None
    times: Any = None
    # Each fold of each repeat has the positions of its test rows, or a pair of training and test positions.
    splits: Sequence[Sequence[Any]] | None = None
    name: str | None = None  # It is shown beside the SPEC that loaded the dataset.


@dataclass(frozen=True)
class DatasetSpec:
    """`load` gets the parameters of `-d 'name[key=value]'` as keywords. It may return a list of further SPECs."""

    name: str
    load: Callable[..., Dataset | list[str]]
    description: str = ""


@dataclass(frozen=True)
class MetricSpec:
    """`score(y, prediction)` gets labels 0..K−1 with a column of probabilities for each, or two vectors.

    On weighted data it also gets `sample_weight`. A metric without that keyword is not computed there.
    """

    name: str
    score: Callable[..., float]
    _: KW_ONLY
    tasks: Sequence[TaskName] = TASK_NAMES
    higher_is_better: bool = False
    lowest: float | None = None  # Confidence intervals are clipped to `lowest` and `highest`.
    highest: float | None = None
    # It is False if only the rows' ranking or their likeliest classes count. Margins then serve as well.
    needs_probabilities: bool = True
    description: str = ""

    def __post_init__(self) -> None:
        for task in [self.tasks] if isinstance(self.tasks, str) else self.tasks:
            if task not in TASK_NAMES:
                raise unknown(f"task of the metric {self.name}:", task, TASK_NAMES)


@dataclass(frozen=True)
class Suite:
    """Datasets and estimators, written as on the command line, with the settings to run them under."""

    name: str
    datasets: Sequence[str]
    estimators: Sequence[str]
    _: KW_ONLY
    mode: Mode = "matched"
    folds: int | None = None
    repeats: int = 1
    max_rows: Mapping[str, int] = field(default_factory=dict)  # An estimator is skipped on larger data.
    only_on: Mapping[str, Sequence[str]] = field(default_factory=dict)  # An estimator is skipped on other datasets.
    description: str = ""

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise unknown(f"mode of the suite {self.name}:", self.mode, get_args(Mode))


@dataclass(frozen=True)
class Finding:
    """A measurement, and the range in which the claim expects it. Findings of one quantity share a figure."""

    quantity: str
    subject: str
    interval: Interval
    _: KW_ONLY
    at_least: float = -math.inf
    at_most: float = math.inf

    def __post_init__(self) -> None:
        if not self.at_least <= self.at_most or (self.at_least, self.at_most) == (-math.inf, math.inf):
            raise UsageError(f"The finding {self.quantity!r} needs a range that it could miss: at_least or at_most.")


@dataclass(frozen=True)
class Study:
    """`conduct` runs trials in the `harness.Lab` that it is given, and yields its findings."""

    name: str
    claim: str
    conduct: Callable[[Any], Iterable[Finding]]
    description: str = ""  # It says how the claim is tested.


@dataclass(frozen=True)
class Agreement:
    """The largest difference between two models, on the rows they were fitted on and on others; None if not taken."""

    training: float | None
    fresh: float | None
    note: str = ""
    tolerance: float = 1e-5


@dataclass(frozen=True)
class Comparison:
    """For `verify`: fits an implementation and its counterpart under settings that should make them agree."""

    name: str
    compare: Callable[[], Agreement]
    _: KW_ONLY
    unavailable: str | None = None  # It says why the comparison is skipped in this installation.
