"""The stored form of a run. Any change here that an old folder could not be read with needs a migration."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from .environment import Environment
from .specs import Mode, Task
from .workers.messages import Status

FORMAT_VERSION = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Settings(Record):
    mode: Mode
    seed: int
    threads: int
    timeout_seconds: float
    memory_limit_bytes: int


class DatasetRecord(Record):
    name: str
    task: Task
    rows: int
    features: int
    categorical_features: int
    numeric_names: list[str]  # the first few hundred of each kind
    categorical_names: list[str]
    class_counts: dict[str, int]
    weighted: bool
    folds: int
    repeats: int
    splitting: str  # in words
    metric: str  # the one that ranks
    content_hash: str
    notes: list[str]
    warnings: list[str]


class EstimatorRecord(Record):
    name: str
    description: str
    is_baseline: bool
    unmatched: bool  # it declares no vocabulary, so the mode's settings did not reach it
    unhonoured: dict[str, str]
    libraries: dict[str, str]


class MetricRecord(Record):
    name: str
    higher_is_better: bool


class PlannedTrial(Record):
    key: str  # a digest of everything that the result depends on
    dataset: str
    estimator: str
    repeat: int
    fold: int


class RunRecord(Record):
    """`run.json`: the latest plan for a folder."""

    format_version: int = FORMAT_VERSION
    name: str
    settings: Settings
    environment: Environment
    datasets: list[DatasetRecord]
    estimators: list[EstimatorRecord]
    metrics: list[MetricRecord]
    trials: list[PlannedTrial]


class TrialRecord(Record):
    """One line of `trials.jsonl`. Its names are in the plan, under its key."""

    key: str
    invocation: str  # when the command that ran it started
    status: Status
    message: str = ""
    details: str = ""
    notes: list[str] = []
    parameters: dict[str, Any] = {}
    n_train: int | None = None
    n_validation: int | None = None
    n_test: int | None = None
    n_features: int | None = None
    load_seconds: float | None = None
    warm_up_seconds: float | None = None
    fit_seconds: float | None = None
    fit_cpu_seconds: float | None = None
    predict_seconds: float | None = None
    peak_memory_mib: float | None = None
    model_bytes: int | None = None
    rounds: int | None = None
    contended: bool = False
    scores: dict[str, float | None] = {}
