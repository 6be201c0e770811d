"""One trial, as its own process does it: warm up, fit, predict, and then look at the model."""

import dataclasses
import math
import time
import traceback
from collections.abc import Callable
from enum import IntEnum

import cloudpickle
import numpy as np

from harness.core.errors import describe
from harness.core.failures import Failure
from harness.core.inputs import Inputs

from . import learning_checks
from .inspection import Inspector, RoundClock
from .measuring import gpu
from .measuring.calibration import Calibration
from .measuring.time_and_memory import Meter
from .messages import Costs, Detail, Factory, FitSettings, Inspection, Job, ModelFactory, Success
from .protocol import BadPrediction, UnsupportedTrial, checked, fit, fit_keywords, has_only_margins, predict, take_rows

_WARM_UP_ROWS = 200


class Phase(IntEnum):
    LOADING = 0
    WARMING_UP = 1
    FITTING = 2
    PREDICTING = 3
    MEASURING_THE_MODEL = 4

    @property
    def activity(self) -> str:
        """The words for a message, such as "while warming up"."""
        return f"while {self.name.lower().replace('_', ' ')}"


def perform(job: Job, factory: ModelFactory, enter: Callable[[Phase], None]) -> Success:
    """`enter` is told of each phase as it begins."""
    if job.device == "cpu":
        return _perform(job, factory, enter, lambda: None)
    try:
        with gpu.MemoryWatch() as watch:
            success = _perform(job, factory, enter, gpu.wait)
    except NotImplementedError as error:
        raise UnsupportedTrial(str(error) or "it has no GPU mode") from error
    if not watch.peak_mib:
        raise UnsupportedTrial("it took no memory on the GPU, so it must have run on the CPU")
    return dataclasses.replace(success, costs=dataclasses.replace(success.costs, peak_gpu_memory_mib=watch.peak_mib))


def _perform(
    job: Job, factory: ModelFactory, enter: Callable[[Phase], None], wait_for_device: Callable[[], None]
) -> Success:
    inputs = job.inputs
    settings: FitSettings = cloudpickle.loads(job.pickled_settings)

    enter(Phase.WARMING_UP)
    calibration = Calibration.take(job.threads) if job.detail > Detail.SCORE else None
    warm_up_seconds = _timed_warm_up(job, factory.build, settings)
    contents_before = _contents(inputs) if job.detail >= Detail.AUDIT else None

    enter(Phase.FITTING)
    clock = RoundClock()
    keywords = fit_keywords(factory.build(**settings.keywords), inputs, clock.tick, settings.stopping)
    wait_for_device()
    meter = Meter(job.threads)
    clock.tick()
    model = factory.build(**settings.keywords)
    model.fit(inputs.X, inputs.y, **keywords)
    wait_for_device()
    clock.tick()
    measurement = meter.read()

    enter(Phase.PREDICTING)
    start = time.perf_counter()
    returned = predict(model, inputs.X_test, inputs.task)
    wait_for_device()
    predict_seconds = time.perf_counter() - start
    prediction = checked(returned, model, inputs.X_test.shape[0], inputs.task)

    enter(Phase.MEASURING_THE_MODEL)
    costs = Costs(
        warm_up_seconds=warm_up_seconds,
        fit_seconds=measurement.seconds,
        fit_cpu_seconds=measurement.cpu_seconds,
        predict_seconds=predict_seconds,
        peak_memory_mib=measurement.peak_growth_bytes / 2**20,
        contended=measurement.contended,
    )
    if calibration is None:  # Only its score is wanted.
        return Success(prediction, costs, Inspection(has_only_margins(model, inputs.task)))
    inspection = Inspector(model, factory, inputs, clock).inspect(job.detail)
    # The calibration moves this thread from core to core, so it waits until the predictions have been timed.
    calibration = calibration.averaged_with(Calibration.take(job.threads))
    costs = dataclasses.replace(costs, **vars(calibration))
    try:
        inspection.description.warnings = learning_checks.warnings_about(
            model, factory.build, settings, inputs, prediction
        )
    except Exception as error:  # The trial's scores and times still stand.
        inspection.problems.append(f"Whether it learned and stopped as it should is unknown. {describe(error)}")
    if contents_before is not None:
        contents = _contents(inputs)
        inspection.changed_inputs = [name for name in contents if contents[name] != contents_before[name]]
    return Success(prediction, costs, inspection)


def failure_of(error: BaseException, phase: Phase) -> Failure:
    """Describes the exception that is being handled."""
    if isinstance(error, UnsupportedTrial):
        return Failure("skipped", str(error))
    if isinstance(error, BadPrediction):
        return Failure("failed", str(error))
    return Failure(
        "out_of_memory" if isinstance(error, MemoryError) else "failed",
        f"{describe(error)} ({phase.activity})",
        traceback.format_exc(),
        is_value_error=type(error) is ValueError,
    )


def _contents(inputs: Inputs) -> dict[str, bytes]:
    """Returns the bytes of each input, under the name that a message gives it."""
    contents = {}
    for name, values in {"the X of fit": inputs.X, "y": inputs.y, "the X of its prediction": inputs.X_test}.items():
        dense = values.toarray() if hasattr(values, "toarray") else values
        contents[name] = np.asarray(dense, float).tobytes()
    return contents


def _timed_warm_up(job: Job, build: Factory, settings: FitSettings) -> float:
    start = time.perf_counter()
    if job.warms_up:
        try:
            sample = _warm_up_sample(job.inputs)
            model = fit(build(**settings.warm_up_keywords), sample, RoundClock().tick, settings.stopping)
            predict(model, sample.X, sample.task)
        except Exception as error:  # The sample may be too small for the estimator, so the real fit decides.
            if job.device == "cuda" and isinstance(error, NotImplementedError):
                raise  # On a second try, CatBoost no longer says why it can't use the GPU.
    return time.perf_counter() - start


def _warm_up_sample(inputs: Inputs) -> Inputs:
    """Returns copies of a few training rows, with every class among them."""
    step = math.ceil(len(inputs.y) / _WARM_UP_ROWS)
    rows = np.arange(0, len(inputs.y), step)
    if inputs.task.is_classification:
        _, first_row_of_each_class = np.unique(inputs.y, return_index=True)
        rows = np.union1d(rows, first_row_of_each_class)
    X = take_rows(inputs.X, rows)
    y = inputs.y[rows]
    weights = None if inputs.weights is None else inputs.weights[rows]
    validation = None if inputs.validation is None else (X, y, weights)[: len(inputs.validation)]
    return Inputs(X, y, validation, X, inputs.task, weights)
