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
_MOST_VALUES = 5_000_000  # in a batch, or in the stages of a curve
_MOST_CALLS, _SECONDS_FOR_CALLS = 25, 0.03
_CURVE_STEPS, _SECONDS_FOR_A_CURVE = 9, 5.0


class RoundClock:
    """All that a curve adds to the timed fit: a reading of the clock at its start, after each round and at its end."""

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
    def __init__(self, model: Any, maker: ModelFactory, inputs: Inputs, clock: RoundClock) -> None:
        self._model, self._maker, self._inputs, self._clock = model, maker, inputs, clock
        self._found, self._fitted = Inspection(), Fitted()

    def findings(self, effort: Detail) -> Inspection:
        self._found.model_bytes = _pickled_size(self._model)  # first, since the other steps may fill its caches
        self._found.has_only_margins = bool(self._inputs.classes) and has_only_margins(self._model)
        steps = {"structure": self._structure}
        if effort >= Detail.TIME_PREDICTIONS:
            steps["prediction cost"] = self._prediction_cost
        if effort >= Detail.PROFILE:
            steps |= {"importances": self._importances, "curve": self._curve}
        for name, step in steps.items():
            try:
                step()
            except Exception as error:  # its accuracy and times still stand
                self._found.problems.append(f"Its {name} could not be taken. {describe(error)}")
        return self._found

    def _structure(self) -> None:
        found, model = self._found, self._model
        found.rounds = _whole(getattr(model, "n_estimators_", None))
        self._fitted = fitted = self._maker.inspect(model) if self._maker.inspect else Fitted()
        found.trees, found.leaves = _whole(fitted.trees), _whole(fitted.leaves)
        found.measures = {str(name): float(value) for name, value in fitted.measures.items()}
        found.effective_parameters = plain_values(fitted.parameters or getattr(model, "get_params", dict)())

    def _prediction_cost(self) -> None:
        X, found = self._inputs.X_test, self._found
        rows, width = X.shape
        found.predict_one_seconds = self._typical_seconds(take_rows(X, [0]))
        values_a_row = (X.nnz / rows if hasattr(X, "nnz") else width) + self._inputs.classes + 1
        found.batch_rows = min(BATCH_ROWS, math.ceil(_MOST_VALUES / values_a_row))
        found.predict_batch_seconds = self._typical_seconds(take_rows(X, np.arange(found.batch_rows) % rows))

    def _typical_seconds(self, X: Any) -> float:
        taken: list[float] = []
        while len(taken) < _MOST_CALLS and sum(taken) < _SECONDS_FOR_CALLS:
            start = time.perf_counter()
            predict(self._model, X, self._inputs.classes)
            taken.append(time.perf_counter() - start)
        return statistics.median_low(taken)

    def _importances(self) -> None:
        own = self._fitted.importances
        if (own := getattr(self._model, "feature_importances_", None) if own is None else own) is not None:
            self._found.importances = np.nan_to_num(np.asarray(own, float).reshape(self._inputs.X.shape[1]))

    def _curve(self) -> None:
        model, inputs = self._model, self._inputs
        staged = getattr(model, "staged_predict_proba" if inputs.classes else "staged_predict", None)
        if not (staged or self._fitted.predict_after):
            return
        size = inputs.X_test.shape[0]
        most = min(BATCH_ROWS, _MOST_VALUES // (2 * _CURVE_STEPS * max(inputs.classes, 1)))
        rows = np.linspace(0, size - 1, min(size, most)).astype(int)
        X = take_rows(inputs.X_test, rows)
        last = self._found.rounds or self._clock.rounds or sum(1 for _ in self._briefly(staged(X) if staged else ()))
        if not last:
            return
        steps = np.append(np.geomspace(1, last, _CURVE_STEPS), np.linspace(1, last, _CURVE_STEPS))
        rounds = np.unique(steps.round().astype(int)).tolist()
        if self._fitted.predict_after:
            stages = self._briefly(self._fitted.predict_after(X, rounds))
        elif staged:
            stages = itertools.compress(self._briefly(staged(X)), (stop + 1 in rounds for stop in range(last)))
        predictions = [
            checked(stage, model, len(rows), inputs.classes) for _, stage in zip(rounds, stages, strict=True)
        ]
        is_clocked = self._clock.rounds >= last
        self._found.stages = StagedPredictions(rows, rounds, self._clock.seconds_for(rounds), is_clocked, predictions)

    def _briefly(self, stages: Iterable[Any]) -> Iterator[Any]:
        """Some models start from their first tree for every stage, which would take far longer than their fit."""
        deadline = time.monotonic() + max(_SECONDS_FOR_A_CURVE, self._clock.seconds)
        for stage in stages:
            if time.monotonic() > deadline:
                raise TimeoutError("predicting after each round took longer than the fit")
            yield stage


def plain_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON can hold them."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        is_plain = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
        return value if is_plain else getattr(value, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(value))

    return {str(name): plain(value) for name, value in parameters.items()}


def _whole(value: object) -> int | None:
    return int(value) if isinstance(value, int | np.integer) else None


class _ByteCounter:
    count = 0

    def write(self, data: Any) -> None:
        self.count += memoryview(data).nbytes


def _pickled_size(model: Any) -> int | None:
    counter = _ByteCounter()
    try:
        cloudpickle.dump(model, counter)
    except Exception:  # its accuracy and times still stand
        return None
    return counter.count
