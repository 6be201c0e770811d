"""What is learned from a model once its fit and its prediction have been timed."""

import itertools
import math
import re
import statistics
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import cloudpickle
import numpy as np

from harness.core.errors import describe
from harness.core.inputs import Inputs
from harness.plugin_api.specs import Fitted

from .messages import Detail, Inspection, ModelFactory, StagedPredictions
from .protocol import checked, has_only_margins, predict, take_rows

BATCH_ROWS = 10_000
_MAX_VALUES = 5_000_000  # A batch, or all the staged predictions of a curve, may hold so many values.
_MAX_CALLS = 25
_SECONDS_FOR_CALLS = 0.03
_CURVE_STEPS = 9
_SECONDS_FOR_A_CURVE = 5.0


class RoundClock:
    """Reads the clock at a fit's start, after each round and at its end. A curve adds nothing else to the fit."""

    def __init__(self) -> None:
        self._readings: list[float] = []

    def tick(self) -> None:
        self._readings.append(time.perf_counter())

    @property
    def rounds(self) -> int:
        return len(self._readings) - 2

    @property
    def seconds(self) -> float:
        return self._readings[-1] - self._readings[0]

    def seconds_for(self, rounds: Sequence[int]) -> list[float]:
        """How long fits that stop after these rounds would take, with the work that follows the last round."""
        if self.rounds < rounds[-1]:
            return [self.seconds * stop / rounds[-1] for stop in rounds]
        return [self.seconds - (self._readings[-2] - self._readings[stop]) for stop in rounds]


class Inspector:
    def __init__(self, model: Any, factory: ModelFactory, inputs: Inputs, clock: RoundClock) -> None:
        self._model = model
        self._factory = factory
        self._inputs = inputs
        self._task = inputs.task
        self._clock = clock
        self._inspection = Inspection(has_only_margins(model, inputs.task))
        self._description = self._inspection.description
        self._fitted = Fitted()

    def inspect(self, detail: Detail) -> Inspection:
        # The size comes first, since the other steps may fill the model's caches.
        self._description.model_bytes = _pickled_size(self._model)
        steps = {"structure": self._read_structure}
        if detail >= Detail.TIME_PREDICTIONS:
            steps["prediction cost"] = self._time_predictions
        if detail >= Detail.PROFILE:
            steps["importances"] = self._read_importances
            steps["curve"] = self._predict_in_stages
        for name, step in steps.items():
            try:
                step()
            except Exception as error:  # The trial's scores and times still stand.
                self._inspection.problems.append(f"Its {name} could not be taken. {describe(error)}")
        return self._inspection

    def _read_structure(self) -> None:
        description = self._description
        description.rounds = _int_or_none(getattr(self._model, "n_estimators_", None))
        if self._factory.inspect:
            self._fitted = self._factory.inspect(self._model)
        description.trees = _int_or_none(self._fitted.trees)
        description.leaves = _int_or_none(self._fitted.leaves)
        description.measures = {str(name): float(value) for name, value in self._fitted.measures.items()}
        description.effective_parameters = plain_values(effective_parameters(self._model, self._fitted))

    def _time_predictions(self) -> None:
        X = self._inputs.X_test
        rows, columns = X.shape
        self._description.predict_one_seconds = self._median_seconds(take_rows(X, [0]))
        inputs_per_row = X.nnz / rows if hasattr(X, "nnz") else columns
        values_per_row = inputs_per_row + len(self._task.classes) + 1
        batch_rows = min(BATCH_ROWS, math.ceil(_MAX_VALUES / values_per_row))
        self._description.batch_rows = batch_rows
        self._description.predict_batch_seconds = self._median_seconds(take_rows(X, np.arange(batch_rows) % rows))

    def _median_seconds(self, X: Any) -> float:
        timings: list[float] = []
        while len(timings) < _MAX_CALLS and sum(timings) < _SECONDS_FOR_CALLS:
            start = time.perf_counter()
            predict(self._model, X, self._task)
            timings.append(time.perf_counter() - start)
        return statistics.median_low(timings)

    def _read_importances(self) -> None:
        importances = self._fitted.importances
        if importances is None:
            importances = getattr(self._model, "feature_importances_", None)
        if importances is not None:
            columns = self._inputs.X.shape[1]
            self._inspection.importances = np.nan_to_num(np.asarray(importances, float).reshape(columns))

    def _predict_in_stages(self) -> None:
        staged_predict: Any = getattr(self._model, f"staged_{self._task.predict_method}", None)
        if not (staged_predict or self._fitted.predict_after):
            return
        rows = self._rows_for_curve()
        X = take_rows(self._inputs.X_test, rows)
        last_round = self._description.rounds or self._clock.rounds
        if not last_round and staged_predict:
            last_round = sum(1 for _ in self._within_deadline(staged_predict(X)))
        if not last_round:
            return
        rounds = _rounds_for_curve(last_round)
        if self._fitted.predict_after:
            stages = self._within_deadline(self._fitted.predict_after(X, rounds))
        else:
            is_wanted = (number in rounds for number in range(1, last_round + 1))
            stages = itertools.compress(self._within_deadline(staged_predict(X)), is_wanted)
        predictions = [
            checked(stage, self._model, len(rows), self._task) for _, stage in zip(rounds, stages, strict=True)
        ]
        is_clocked = self._clock.rounds >= last_round
        seconds = self._clock.seconds_for(rounds)
        self._inspection.staged_predictions = StagedPredictions(rows, rounds, seconds, is_clocked, predictions)

    def _rows_for_curve(self) -> Any:
        test_rows = self._inputs.X_test.shape[0]
        outputs = max(len(self._task.classes), 1)
        rows = min(test_rows, BATCH_ROWS, _MAX_VALUES // (2 * _CURVE_STEPS * outputs))
        return np.linspace(0, test_rows - 1, rows).astype(int)

    def _within_deadline(self, stages: Iterable[Any]) -> Iterator[Any]:
        """Some models start from their first tree for every stage, which would take far longer than their fit."""
        deadline = time.monotonic() + max(_SECONDS_FOR_A_CURVE, self._clock.seconds)
        for stage in stages:
            if time.monotonic() > deadline:
                raise TimeoutError("predicting after each round took longer than the fit")
            yield stage


def _rounds_for_curve(last_round: int) -> list[int]:
    """Returns rounds that are spread evenly on a logarithmic axis, together with as many on a linear one."""
    steps = np.append(np.geomspace(1, last_round, _CURVE_STEPS), np.linspace(1, last_round, _CURVE_STEPS))
    return list(np.unique(steps.round().astype(int)).tolist())


def effective_parameters(model: Any, fitted: Fitted) -> Mapping[str, Any]:
    """Returns the parameters that the adapter reports, or else those of scikit-learn's `get_params`."""
    if fitted.parameters:
        return fitted.parameters
    return model.get_params() if hasattr(model, "get_params") else {}


def plain_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the parameters in a form that JSON can hold."""
    return {str(name): _plain(value) for name, value in parameters.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if name := getattr(value, "__qualname__", None):
        return name
    return re.sub(r" at 0x\w+", "", repr(value))


def _int_or_none(value: object) -> int | None:
    return int(value) if isinstance(value, int | np.integer) else None


class _ByteCounter:
    count = 0

    def write(self, data: Any) -> None:
        self.count += memoryview(data).nbytes


def _pickled_size(model: Any) -> int | None:
    counter = _ByteCounter()
    try:
        cloudpickle.dump(model, counter)
    except Exception:  # The trial's scores and times still stand.
        return None
    return counter.count
