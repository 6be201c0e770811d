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
    pairs_of_halves: int = 0  # for bias and variance, in place of folds


class Origin(Record):
    """A run. A merged folder has one for each run that went into it."""

    name: str
    command: str  # that reproduces it
    plugin_files: list[str]
    settings: Settings
    environment: Machine


class SweepPoint(Record):
    dataset: str  # of which this is a smaller version, or the same on other threads
    axis: Axis
    value: int


class ColumnProfile(Record):
    name: str
    is_categorical: bool
    missing_share: float
    levels: int | None  # of a categorical one
    quantiles: list[float]  # of a numeric one: the least, the median and the greatest


class DatasetRecord(Record):
    name: str
    task: TaskName
    rows: int
    features: int
    categorical_features: int
    columns: list[ColumnProfile]  # the first few hundred of each kind
    class_counts: dict[str, int]
    target: ColumnProfile | None  # for regression
    weighted: bool
    folds: int
    repeats: int
    splitting: str  # in words
    test_share: float  # test rows for each training row
    metric: str  # the one that ranks
    content_hash: str
    splits_hash: str
    source: str | None  # as `-d` would name it
    options: dict[str, Any]  # those that say how to read it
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
    spec: str | None  # as `-e` would name it; None for a value handed over from Python
    description: str
    is_baseline: bool
    paired_with: str | None  # its counterpart or its base, if the run has that too
    unmatched: bool  # it declares no vocabulary, so the mode's settings did not reach it
    untuned: bool  # in the tuned mode, it has nothing to search
    unhonoured: dict[str, str]
    libraries: dict[str, str]
    code: str  # a digest of its source files
    python: str | None = None  # the version in its own environment, if it has one


class MetricRecord(Record):
    name: str
    higher_is_better: bool
    lowest: float | None = None
    highest: float | None = None

    @property
    def limits(self) -> tuple[float, float]:
        return -math.inf if self.lowest is None else self.lowest, math.inf if self.highest is None else self.highest


class PlannedTrial(Record):
    key: Annotated[str, Field(pattern=r"^[0-9a-f]+$")]  # a digest of everything that the result depends on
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
    is_clocked: bool  # otherwise the fit time was spread evenly over the rounds


class TrialRecord(Record):
    """One line of `trials.jsonl`. Its names are in the plan, under its key."""

    key: str
    invocation: str  # when the command that ran it started
    status: Status
    machine: Machine | None = None  # on a cluster; otherwise it is the run's own
    threads: int | None = None  # It is fewer than planned if other programs held cores, and None before format 3.
    message: str = ""
    details: str = ""
    notes: list[str] = []
    warnings: list[str] = []  # for the verdict, each to follow the estimator's name: "stopped after one round"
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
    pace_seconds: float | None = None  # for a fixed piece of work, just before and after the fit
    scores: dict[str, float | None] = {}
    # Each score again, without one block of the test rows after another.
    jackknife: dict[str, list[float | None]] = {}
    reseeded: list[dict[str, float | None]] = []  # the scores of the same fit with other seeds
    importances: dict[str, float] = {}  # the largest shares, by the table's own columns
    measures: dict[str, float] = {}
    curve: Curve | None = None
    predictions_checksum: str | None = None  # the SHA-256 of its file


class Discarded(Record):
    """The other kind of line in `trials.jsonl`: the earlier lines under these keys no longer count."""

    discarded: list[str]
