"""One trial, as its own process does it: warm up, fit, predict, and then look at the model."""

import dataclasses
import time
import traceback
from collections.abc import Callable

import cloudpickle
import numpy as np

from harness.core.errors import describe
from harness.core.failures import Failure
from harness.core.inputs import Inputs

from . import learning_checks
from .inspection import Inspector, RoundClock
from .measuring import gpu
from .measuring.time_and_memory import Meter, pace_seconds
from .messages import Costs, Detail, Factory, FitSettings, Inspection, Job, ModelFactory, Success
from .protocol import BadPrediction, Unable, checked, extras_for, has_only_margins, predict, take_rows

PHASES = ("loading", "warming up", "fitting", "predicting", "measuring the model")
LOADING, WARMING_UP, FITTING, PREDICTING, INSPECTING = range(len(PHASES))

_WARM_UP_ROWS = 200


def perform(job: Job, maker: ModelFactory, enter: Callable[[int], None]) -> Success:
    """`enter` is told of each phase as it begins."""
    if job.device == "cpu":
        return _perform(job, maker, enter, lambda: None)
    try:
        with gpu.MemoryWatch() as watch:
            success = _perform(job, maker, enter, gpu.wait)
    except NotImplementedError as error:
        raise Unable(str(error) or "it has no GPU mode") from error
    if not watch.peak_mib:
        raise Unable("it took no memory on the GPU, so it must have run on the CPU")
    return dataclasses.replace(success, costs=dataclasses.replace(success.costs, peak_gpu_memory_mib=watch.peak_mib))


def _perform(
    job: Job, maker: ModelFactory, enter: Callable[[int], None], wait_for_device: Callable[[], None]
) -> Success:
    inputs, clock = job.inputs, RoundClock()
    settings: FitSettings = cloudpickle.loads(job.pickled_settings)
    enter(WARMING_UP)
    pace_before = pace_seconds() if job.effort >= Detail.PROFILE else None
    start = time.perf_counter()
    if job.warms_up:
        try:
            _warm_up(maker.build, settings, inputs)
        except Exception as error:  # a few rows may be too few, so the real fit decides
            if job.device == "cuda" and isinstance(error, NotImplementedError):
                raise  # on a second try, CatBoost no longer says why
    warm_up_seconds = time.perf_counter() - start

    before = _contents(inputs) if job.effort >= Detail.AUDIT else {}
    enter(FITTING)
    extras = extras_for(maker.build(**settings.keywords), inputs, clock.tick, settings.stopping)
    wait_for_device()
    meter = Meter(job.threads)
    clock.tick()
    model = maker.build(**settings.keywords)
    model.fit(inputs.X, inputs.y, **extras)
    wait_for_device()
    clock.tick()
    fit = meter.read()

    enter(PREDICTING)
    start = time.perf_counter()
    returned = predict(model, inputs.X_test, inputs.classes)
    wait_for_device()
    predict_seconds = time.perf_counter() - start
    prediction = checked(returned, model, inputs.X_test.shape[0], inputs.classes)
    costs = Costs(
        warm_up_seconds, fit.seconds, fit.cpu_seconds, predict_seconds, fit.peak_growth_bytes / 2**20, fit.contended
    )

    enter(INSPECTING)
    if job.effort == Detail.SCORE:
        return Success(prediction, costs, Inspection(has_only_margins=bool(inputs.classes) and has_only_margins(model)))
    pace = pace_before and (pace_before + pace_seconds()) / 2
    findings = Inspector(model, maker, inputs, clock).findings(job.effort)
    try:
        findings.warnings = learning_checks.warnings_about(model, maker.build, settings, inputs, prediction)
    except Exception as error:  # its accuracy and times still stand
        findings.problems.append(f"Whether it learned and stopped as it should is unknown. {describe(error)}")
    changed = [name for name, own in _contents(inputs).items() if own != before[name]] if before else []
    return Success(prediction, costs, dataclasses.replace(findings, pace_seconds=pace, changed_inputs=changed))


def failure_of(error: BaseException, phase: int) -> Failure:
    """For the exception that is being handled."""
    if isinstance(error, Unable | BadPrediction):
        return Failure("skipped" if isinstance(error, Unable) else "failed", str(error))
    message = f"{describe(error)} (while {PHASES[phase]})"
    return Failure("out_of_memory" if isinstance(error, MemoryError) else "failed", message, traceback.format_exc())


def _contents(inputs: Inputs) -> dict[str, bytes]:
    parts = {"the X of fit": inputs.X, "y": inputs.y, "the X of its prediction": inputs.X_test}
    return {
        name: np.asarray(own.toarray() if hasattr(own, "toarray") else own, float).tobytes()
        for name, own in parts.items()
    }


def _warm_up(build: Factory, settings: FitSettings, inputs: Inputs) -> None:
    """On copies of a few training rows, with every class among them."""
    rows = np.arange(0, len(inputs.y), -(-len(inputs.y) // _WARM_UP_ROWS))
    if inputs.classes:
        rows = np.union1d(rows, np.unique(inputs.y, return_index=True)[1])
    X, y, weights = take_rows(inputs.X, rows), inputs.y[rows], None if inputs.weights is None else inputs.weights[rows]
    sample = Inputs(X, y, inputs.validation and (X, y, weights)[: len(inputs.validation)], X, inputs.task, weights)
    model = build(**settings.warm_up_keywords)
    model.fit(X, y, **extras_for(model, sample, RoundClock().tick, settings.stopping))
    predict(model, X, inputs.classes)
