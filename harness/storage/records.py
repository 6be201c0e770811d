"""The stored form of a run. Any change here that an old folder could not be read with needs a migration."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from harness.core.failures import Status
from harness.core.tasks import Task, TaskName
from harness.plugin_api.specs import Device, Mode

from .machine import Machine

FORMAT_VERSION = 3

Axis = Literal["rows", "features", "threads"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Budget(Record):
    """For the search of one estimator on one split."""

    candidates: int | None = None
    seconds: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:g}s" if self.seconds else str(self.candidates)


class Settings(Record):
    mode: Mode
    seed: int
    threads: int
    timeout_seconds: float
    memory_limit_bytes: int
    budget: Budget | None = None
    device: Device = "cpu"
    in_process: bool = False
    pairs_of_halves: int = 0  # They take the place of folds when bias and variance are measured.


class Origin(Record):
    """A run. A merged folder has one for each run that went into it."""

    name: str
    command: str  # It reproduces the run.
    plugin_files: list[str]
    settings: Settings
    environment: Machine


class SweepPoint(Record):
    dataset: str  # The point is a smaller version of this dataset, or the same on other threads.
    axis: Axis
    value: int


class ColumnProfile(Record):
    name: str
    is_categorical: bool
    missing_share: float
    levels: int | None  # Only a categorical column has levels.
    quantiles: list[float]  # A numeric column has its minimum, its median and its maximum.


class DatasetRecord(Record):
    name: str
    task: TaskName
    rows: int
    features: int
    categorical_features: int
    columns: list[ColumnProfile]  # Only the first few hundred of each kind are kept.
    class_counts: dict[str, int]
    target: ColumnProfile | None  # Only regression has it.
    weighted: bool
    folds: int
    repeats: int
    splitting: str  # It describes the splits in words.
    test_share: float  # It is the number of test rows for each training row.
    metric: str  # This metric ranks the estimators.
    content_hash: str
    splits_hash: str
    source: str | None  # It is written as for `-d`.
    options: dict[str, Any]  # They say how to read the source.
    sweep: SweepPoint | None = None
    notes: list[str]
    warnings: list[str]

    @property
    def posed_task(self) -> Task:
        """The stored field `task` has only its name."""
        return Task.named(self.task, self.class_counts)

    @property
    def splits(self) -> int:
        return self.folds * self.repeats


class EstimatorRecord(Record):
    name: str
    spec: str | None  # It is written as for `-e`, and is None for a value handed over from Python.
    description: str
    is_baseline: bool
    paired_with: str | None  # It names the counterpart or the base, if the run has that too.
    unmatched: bool  # It declares no vocabulary, so the mode's settings did not reach it.
    untuned: bool  # In the tuned mode, it has nothing to search.
    unhonoured: dict[str, str]
    libraries: dict[str, str]
    code: str  # This is a digest of its source files.
    python: str | None = None  # This is the version in the estimator's environment, if it has one.


class MetricRecord(Record):
    name: str
    higher_is_better: bool
    lowest: float | None = None
    highest: float | None = None

    @property
    def limits(self) -> tuple[float, float]:
        lowest = -math.inf if self.lowest is None else self.lowest
        highest = math.inf if self.highest is None else self.highest
        return lowest, highest


class PlannedTrial(Record):
    key: Annotated[str, Field(pattern=r"^[0-9a-f]+$")]  # It is a digest of all that the result depends on.
    dataset: str
    estimator: str
    repeat: int
    fold: int
    threads: int
    origin: int = 0


class RunRecord(Record):
    """`run.json`: the latest plan for a folder."""

    format_version: int = FORMAT_VERSION
    name: str
    origins: list[Origin]
    datasets: list[DatasetRecord]
    estimators: list[EstimatorRecord]
    metrics: list[MetricRecord]
    trials: list[PlannedTrial]

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        is_sound = (
            {trial.dataset for trial in self.trials} <= {dataset.name for dataset in self.datasets}
            and {trial.estimator for trial in self.trials} <= {estimator.name for estimator in self.estimators}
            and {trial.origin for trial in self.trials} <= set(range(len(self.origins)))
            and {dataset.metric for dataset in self.datasets} <= {metric.name for metric in self.metrics}
        )
        if not is_sound:
            raise ValueError("The plan refers to something that it does not describe.")
        return self

    @property
    def is_merged(self) -> bool:
        return len(self.origins) > 1


class Curve(Record):
    rounds: list[int]
    seconds: list[float]
    losses: list[float]
    is_clocked: bool  # Otherwise the fit time was spread evenly over the rounds.


class TrialRecord(Record):
    """One line of `trials.jsonl`. The plan has the names of its dataset and its estimator, under its key."""

    model_config = ConfigDict(extra="forbid")  # A misspelt field would otherwise vanish.

    key: str
    invocation: str  # It is the time at which the command that ran the trial started.
    status: Status
    machine: Machine | None = None  # It is set on a cluster. Otherwise the run's origin has it.
    threads: int | None = None  # It is fewer than planned if other programs held cores, and None before format 3.
    message: str = ""
    details: str = ""
    notes: list[str] = []
    warnings: list[str] = []  # In the verdict, each follows the estimator's name: "stopped at its first round".
    parameters: dict[str, Any] = {}
    effective_parameters: dict[str, Any] = {}
    unhonoured: dict[str, str] = {}
    tuned_parameters: dict[str, Any] = {}
    tuning_seconds: float | None = None
    candidates: int | None = None
    n_train: int | None = None
    n_validation: int | None = None
    n_test: int | None = None
    n_features: int | None = None
    load_seconds: float | None = None
    warm_up_seconds: float | None = None
    fit_seconds: float | None = None
    fit_cpu_seconds: float | None = None
    predict_seconds: float | None = None
    predict_one_seconds: float | None = None
    predict_batch_seconds: float | None = None
    batch_rows: int | None = None
    peak_memory_mib: float | None = None
    peak_gpu_memory_mib: float | None = None
    model_bytes: int | None = None
    rounds: int | None = None
    trees: int | None = None
    leaves: int | None = None
    contended: bool = False
    pace_seconds: float | None = None  # A fixed piece of work took so long, just before and after the fit.
    core_transfer_seconds: float | None = None  # Passing an array between its cores took so long, at those moments.
    scores: dict[str, float | None] = {}
    # It has each metric's scores with one block of the test rows left out after another.
    jackknife: dict[str, list[float | None]] = {}
    reseeded: list[dict[str, float | None]] = []  # These are the scores of the same fit with other seeds.
    importances: dict[str, float] = {}  # Only the largest shares are kept, by the table's columns.
    measures: dict[str, float] = {}
    curve: Curve | None = None
    predictions_checksum: str | None = None  # It is the SHA-256 of the file of predictions.

    def updated(self, **fields: Any) -> Self:
        """Returns a copy with these fields set. Unlike `model_copy`, it checks their names and types."""
        return self.model_validate(vars(self) | fields)


class Discarded(Record):
    """The other kind of line in `trials.jsonl`: the earlier lines under these keys no longer count."""

    discarded: list[str]
