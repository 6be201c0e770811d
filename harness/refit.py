"""Fitting one estimator on all of a dataset, for use afterwards."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.data.encoding import Encoded, Encoder, Encodings, TargetCoding, Unsuitable, encode
from harness.data.loading.schema import Schema
from harness.data.loading.sources import Loaded
from harness.data.options import DataOptions
from harness.data.splits import Split
from harness.execution.tuning import Search
from harness.planning.configured_estimator import ConfiguredEstimator, Setup
from harness.plugin_api.early_stopping import EarlyStopping
from harness.plugin_api.specs import Fitted, MetricSpec
from harness.plugin_api.vocabulary import Parameters
from harness.storage.records import Settings
from harness.workers import learning_checks, protocol
from harness.workers.isolation.client import Worker, WorkerCallbacks, WorkerKind
from harness.workers.messages import Limits, ModelFactory


@dataclass(frozen=True)
class Model:
    """A fitted estimator behind the harness's reading and coding of columns. It can be pickled.

    The options of its predictions say how to read a file, such as `separator` or `decimal`.
    """

    estimator: Any
    parameters: Parameters
    classes_: Array  # in the target's own type; empty for regression
    _schema: Schema = field(repr=False)
    _options: DataOptions = field(repr=False)
    _encoder: Encoder = field(repr=False)
    _target: TargetCoding = field(repr=False)

    @property
    def classes(self) -> list[Any]:
        return list(self.classes_.tolist())

    def predict(self, rows: Any, **options: Any) -> Array:
        """Numbers, or the likeliest class."""
        prediction = self._prediction(rows, options)
        return np.asarray(self.classes_[prediction.argmax(axis=1)]) if self.classes else prediction

    def predict_proba(self, rows: Any, **options: Any) -> pd.DataFrame:
        """A column for each class."""
        if not self.classes:
            raise UsageError("The task is regression, which has no probabilities. Call predict.")
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(self._prediction(rows, options), index, self.classes)

    def _prediction(self, rows: Any, options: dict[str, Any]) -> Array:
        stated = DataOptions.checked(self._options.stated() | options)
        stated = stated.model_copy(update={"missing": [*self._options.missing, *stated.missing]})
        X = self._encoder.apply(*self._schema.read(rows, stated))
        classes = len(self._target.trained_classes)
        returned = protocol.predict(self.estimator, X, classes)
        return self._target.restore(protocol.checked(returned, self.estimator, X.shape[0], classes))


def fit_model(
    loaded: Loaded,
    contender: ConfiguredEstimator,
    metric: MetricSpec,
    settings: Settings,
    warn: Callable[[list[str]], None],
) -> Model:
    """`warn` is told if the estimator learned nothing, or did not stop as it should."""
    table = loaded.table
    everything = Split(0, 0, settings.seed, np.ones(table.rows, bool), np.zeros(table.rows, bool))
    try:
        setup = _tuned(loaded, everything, contender, metric, settings) if contender.search_space else contender.setup
        maker, keywords = contender.bundle.load(), setup.parameters.keywords
        encoded = setup.encode(Encodings(table, everything))
        fit_settings = setup.fit_settings(encoded)
        estimator = _fitted(maker, keywords, encoded, fit_settings.stopping)
        warn(learning_checks.warnings_about(estimator, maker.build, fit_settings, encoded.inputs))
        if changes := _changes_for_refit(estimator, maker, setup):
            keywords = {**keywords, **changes}
            encoded = encode(table, everything, setup.handles, False, setup.may_shift_target)
            estimator = _fitted(maker, keywords, encoded)
    except (Unsuitable, protocol.Unable) as reason:
        raise UsageError(f"The estimator can't be fitted on {table.name}: {reason}.") from None
    is_headerless = all(re.fullmatch(r"column \d+", one.column) for one in table.readings.values())
    # A line number for the header belongs to one file, but having none is a habit.
    habits = {"missing": loaded.options.missing} | ({"header": 0} if is_headerless and table.readings else {})
    options = DataOptions.checked(habits)
    return Model(estimator, keywords, table.labels, Schema.of(table), options, encoded.encoder, encoded.target)


def _fitted(maker: ModelFactory, keywords: Parameters, encoded: Encoded, stopping: EarlyStopping | None = None) -> Any:
    estimator, inputs = maker.build(**keywords), encoded.inputs
    estimator.fit(inputs.X, inputs.y, **protocol.extras_for(estimator, inputs, stopping=stopping))
    return estimator


def _changes_for_refit(estimator: Any, maker: ModelFactory, setup: Setup) -> Parameters | None:
    """What makes it grow as many rounds again, at the same rate, with no rows held out. None if it held out none."""
    fitted = Fitted()
    if maker.inspect:
        with suppress(Exception):  # as in a trial, a failure to describe the model does not cost the model
            fitted = maker.inspect(estimator)
    if (schedule := setup.parameters.schedule) is None:
        return fitted.refit_parameters
    rounds = getattr(estimator, "n_estimators_", None)
    if rounds is None or (changes := schedule.keywords(max(int(rounds), 1), None)) is None:
        raise Unsuitable(
            "to fit again on all the rows, it must declare n_estimators and set n_estimators_. "
            "Mend that, or pass early_stopping_rounds=None"
        )
    # A rate that the library chose may depend on the number of rounds.
    in_effect = fitted.parameters or getattr(estimator, "get_params", dict)()
    rate = schedule.translator.native_name("learning_rate")
    if rate in in_effect and setup.parameters.keywords.get(rate) is None:
        changes = {**changes, rate: in_effect[rate]}
    return {**changes, **(fitted.refit_parameters or {})}


def _tuned(
    loaded: Loaded, split: Split, contender: ConfiguredEstimator, metric: MetricSpec, settings: Settings
) -> Setup:
    limits = Limits(settings.timeout_seconds, settings.memory_limit_bytes)
    with Worker(
        {contender.bundle: ""}, WorkerKind(settings.threads, settings.device), limits, WorkerCallbacks()
    ) as worker:
        tuned = Search(loaded.table, split, metric, settings, worker.run).best_of(contender)
    if isinstance(tuned, Failure):
        raise RuntimeError(f"No candidate could be fitted. {tuned.message}\n{tuned.details}")
    return contender.setup_with(tuned.point)
