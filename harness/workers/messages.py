"""What the main process and the workers tell each other."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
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
    """Each includes those before it."""

    SCORE = 0  # a candidate of a search
    MEASURE = 1  # what the model holds
    PROFILE = 2  # the curve, the importances and the machine's pace
    TIME_PREDICTIONS = 3
    AUDIT = 4  # whether it wrote into its input


@dataclass(frozen=True)
class ModelFactory:
    build: Factory
    inspect: Callable[[Any], Fitted] | None


@dataclass(frozen=True)
class EstimatorCode:
    """An estimator's code, in a form that another process can load without importing the user's `__main__`."""

    files: tuple[PluginFile, ...]
    pickled: bytes  # of (maker, preload)
    interpreter: Interpreter = field(default_factory=Interpreter)

    def load(self) -> ModelFactory:
        load_all(self.files)
        callables: tuple[ModelFactory, Callable[[], object] | None] = pickle.loads(self.pickled)
        maker, preload = callables
        if preload is not None:
            preload()
        return maker


@dataclass(frozen=True)
class Loaded:
    seconds: float
    can_fork: bool  # False if loading left threads running


@dataclass(frozen=True)
class FitSettings:
    keywords: Parameters
    warm_up_keywords: Parameters
    stopping: EarlyStopping | None  # if it is to stop early on a metric other than its own loss
    probe_keywords: Parameters | None  # for a few rounds with little patience, if it is to stop early
    most_rounds: int | None
    is_baseline: bool


@dataclass(frozen=True)
class Job:
    bundle: EstimatorCode
    pickled_settings: bytes  # FitSettings, which may need the bundle loaded first
    inputs: Inputs
    threads: int
    effort: Detail
    warms_up: bool = True
    device: Device = "cpu"


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_bytes: int
    cores: Sequence[int] = ()  # by default, those of the server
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
    warm_up_seconds: float
    fit_seconds: float
    fit_cpu_seconds: float
    predict_seconds: float
    peak_memory_mib: float
    contended: bool
    peak_gpu_memory_mib: float | None = None


@dataclass(frozen=True)
class StagedPredictions:
    """A booster's predictions for some of the test rows, after some of its rounds."""

    rows: Any
    rounds: Sequence[int]
    seconds: Sequence[float]
    is_clocked: bool  # otherwise the fit time is spread evenly over the rounds
    predictions: Sequence[Any]


@dataclass
class Inspection:
    """Filled in step by step, so that a step that fails costs only its own part."""

    model_bytes: int | None = None
    rounds: int | None = None
    trees: int | None = None
    leaves: int | None = None
    effective_parameters: dict[str, Any] = field(default_factory=dict)
    predict_one_seconds: float | None = None
    predict_batch_seconds: float | None = None
    batch_rows: int | None = None
    pace_seconds: float | None = None
    measures: dict[str, float] = field(default_factory=dict)
    has_only_margins: bool = False
    warnings: list[str] = field(default_factory=list)
    changed_inputs: list[str] = field(default_factory=list)
    importances: Any = None
    stages: StagedPredictions | None = None
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Success:
    prediction: Any
    costs: Costs
    findings: Inspection

    def marked_as_contended(self) -> Success:
        return replace(self, costs=replace(self.costs, contended=True))


type RunJob = Callable[[Job, float], Success | Failure]  # The number of seconds may shorten the timeout.
