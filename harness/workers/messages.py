"""What the main process and the workers tell each other."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any

from harness.core.failures import Failure
from harness.core.inputs import Inputs
from harness.plugin_api.early_stopping import EarlyStopping
from harness.plugin_api.plugin_files import PluginFile, load_all
from harness.plugin_api.specs import Device, Fitted
from harness.plugin_api.vocabulary import Parameters

from .launching import Interpreter

type Factory = Callable[..., Any]


class Detail(IntEnum):
    """How much a job measures. Each level includes those before it."""

    SCORE = 0  # The predictions alone are wanted, as for a candidate of a search.
    MEASURE = 1  # It adds the model's size and structure.
    PROFILE = 2  # It adds the learning curve and the importances.
    TIME_PREDICTIONS = 3  # It adds the time to predict one row and a batch.
    AUDIT = 4  # It adds whether the estimator wrote into its input.


class LearningWarning(StrEnum):
    """A sign that a fit went wrong without failing. In a report, the text follows the estimator's name."""

    LEARNED_NOTHING = "learned nothing, and gave every row the same prediction"
    STOPPED_AT_ONCE = "stopped at its first round"
    IGNORED_STOPPING = "ignored early stopping"
    IGNORED_METRIC = "stopped early on its own loss and not on the metric, as its fit takes no keyword stopping"


@dataclass(frozen=True)
class ModelFactory:
    build: Factory
    inspect: Callable[[Any], Fitted] | None


@dataclass(frozen=True)
class EstimatorCode:
    """An estimator's code, in a form that another process can load without importing the user's `__main__`."""

    files: tuple[PluginFile, ...]
    pickled: bytes  # It holds the ModelFactory and the function that preloads.
    interpreter: Interpreter = field(default_factory=Interpreter)

    def load(self) -> ModelFactory:
        load_all(self.files)
        callables: tuple[ModelFactory, Callable[[], object] | None] = pickle.loads(self.pickled)
        factory, preload = callables
        if preload is not None:
            preload()
        return factory


@dataclass(frozen=True)
class CodeLoaded:
    seconds: float
    can_fork: bool  # It is False if loading left threads running.


@dataclass(frozen=True)
class FitSettings:
    keywords: Parameters
    warm_up_keywords: Parameters
    stopping: EarlyStopping | None  # It is set if early stopping watches a metric other than the model's loss.
    probe_keywords: Parameters | None  # They give a few rounds with little patience, to test early stopping.
    max_rounds: int | None
    is_baseline: bool


@dataclass(frozen=True)
class Job:
    code: EstimatorCode
    pickled_settings: bytes  # These are FitSettings, which can be unpickled only once the code is loaded.
    inputs: Inputs
    threads: int
    detail: Detail
    warms_up: bool = True
    device: Device = "cpu"


@dataclass(frozen=True)
class JobLimits:
    seconds: float
    memory_bytes: int
    cores: Sequence[int] = ()  # By default the job keeps the server's cores.
    threads: int = 1
    stops_if_contended: bool = False


@dataclass(frozen=True)
class Finished:
    """The job's outcome is in its mailbox."""

    contended: bool


@dataclass(frozen=True)
class Contended:
    """The job was stopped, because other programs took its cores."""


@dataclass(frozen=True)
class Costs:
    """What a trial's record stores about time and memory, under the same names."""

    warm_up_seconds: float
    fit_seconds: float
    fit_cpu_seconds: float
    predict_seconds: float
    peak_memory_mib: float
    contended: bool
    peak_gpu_memory_mib: float | None = None
    pace_seconds: float | None = None
    core_transfer_seconds: float | None = None


@dataclass(frozen=True)
class StagedPredictions:
    """A booster's predictions for some of the test rows, after some of its rounds."""

    rows: Any
    rounds: Sequence[int]
    seconds: Sequence[float]
    is_clocked: bool  # Otherwise the fit time is spread evenly over the rounds.
    predictions: Sequence[Any]


@dataclass
class ModelDescription:
    """What a trial's record stores about a fitted model, under the same names."""

    model_bytes: int | None = None
    rounds: int | None = None
    trees: int | None = None
    leaves: int | None = None
    effective_parameters: dict[str, Any] = field(default_factory=dict)
    predict_one_seconds: float | None = None
    predict_batch_seconds: float | None = None
    batch_rows: int | None = None
    measures: dict[str, float] = field(default_factory=dict)
    warnings: list[LearningWarning] = field(default_factory=list)


@dataclass
class Inspection:
    """It is filled in step by step, so that a step that fails costs only its own part."""

    has_only_margins: bool
    description: ModelDescription = field(default_factory=ModelDescription)
    changed_inputs: list[str] = field(default_factory=list)
    importances: Any = None
    staged_predictions: StagedPredictions | None = None
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Success:
    prediction: Any
    costs: Costs
    inspection: Inspection

    def marked_as_contended(self) -> Success:
        return replace(self, costs=replace(self.costs, contended=True))


type RunJob = Callable[[Job, float], Success | Failure]  # The number of seconds may shorten the timeout.
