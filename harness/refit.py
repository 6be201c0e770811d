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
from harness.core.tasks import Task
from harness.data.encoding import Encoder, Encodings, TargetCoding, Unsuitable, encode
from harness.data.loading.schema import Schema
from harness.data.loading.sources import LoadedDataset
from harness.data.options import DataOptions
from harness.data.splits import Split
from harness.data.table import Table
from harness.execution.split_fitting import SplitFitter
from harness.execution.tuning import ParameterSearch
from harness.planning.configured_estimator import ConfiguredEstimator, FitSetup
from harness.plugin_api.specs import Fitted, MetricSpec
from harness.plugin_api.vocabulary import Parameters
from harness.storage.records import Settings
from harness.workers import learning_checks, protocol
from harness.workers.inspection import effective_parameters
from harness.workers.isolation.client import Worker, WorkerCallbacks, WorkerKind
from harness.workers.messages import JobLimits, LearningWarning, ModelFactory


@dataclass(frozen=True)
class Model:
    """A fitted estimator behind the harness's reading and coding of columns. It can be pickled.

    The options of its predictions say how to read a file, such as `separator` or `decimal`.
    """

    estimator: Any
    parameters: Parameters
    classes_: Array  # They have the target's own type. Regression has none.
    _schema: Schema = field(repr=False)
    _options: DataOptions = field(repr=False)
    _encoder: Encoder = field(repr=False)
    _target: TargetCoding = field(repr=False)
    _task: Task = field(repr=False)

    @property
    def classes(self) -> list[Any]:
        return list(self.classes_.tolist())

    def predict(self, rows: Any, **options: Any) -> Array:
        """Returns a number, or the likeliest class, for each row."""
        prediction = self._prediction(rows, options)
        if self._task.is_classification:
            return np.asarray(self.classes_[prediction.argmax(axis=1)])
        return prediction

    def predict_proba(self, rows: Any, **options: Any) -> pd.DataFrame:
        """Returns a column of probabilities for each class."""
        if not self._task.is_classification:
            raise UsageError("The task is regression, which has no probabilities. Call predict.")
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return pd.DataFrame(self._prediction(rows, options), index, self.classes)

    def _prediction(self, rows: Any, options: dict[str, Any]) -> Array:
        stated = DataOptions.checked(self._options.stated() | options)
        stated = stated.model_copy(update={"missing": [*self._options.missing, *stated.missing]})
        X = self._encoder.apply(*self._schema.read(rows, stated))
        return self._target.restore(protocol.predict_checked(self.estimator, X, self._task))


def fit_model(
    loaded: LoadedDataset,
    configured: ConfiguredEstimator,
    metric: MetricSpec,
    settings: Settings,
    warn: Callable[[list[LearningWarning]], None],
) -> Model:
    """`warn` is told if the estimator learned nothing, or did not stop as it should."""
    table = loaded.table
    all_rows = Split(0, 0, settings.seed, np.ones(table.rows, bool), np.zeros(table.rows, bool))
    try:
        setup = _tuned(table, all_rows, configured, metric, settings) if configured.search_space else configured.setup
        factory = configured.code.load()
        keywords = setup.parameters.keywords
        encoded = setup.encode(Encodings(table, all_rows))
        fit_settings = setup.fit_settings(encoded)
        estimator = protocol.fit(factory.build(**keywords), encoded.inputs, stopping=fit_settings.stopping)
        warn(learning_checks.warnings_about(estimator, factory.build, fit_settings, encoded.inputs))
        if changes := _changes_for_refit(estimator, factory, setup):
            keywords = {**keywords, **changes}
            encoded = encode(table, all_rows, setup.handles, False, setup.may_shift_target)
            estimator = protocol.fit(factory.build(**keywords), encoded.inputs)
    except (Unsuitable, protocol.UnsupportedTrial) as reason:
        raise UsageError(f"The estimator can't be fitted on {table.name}: {reason}.") from None
    return Model(
        estimator,
        keywords,
        table.labels,
        Schema.of(table),
        _options_for_new_rows(loaded),
        encoded.encoder,
        encoded.target,
        encoded.inputs.task,
    )


def _options_for_new_rows(loaded: LoadedDataset) -> DataOptions:
    """Returns those options of the training file that are likely to hold for later files too."""
    options: dict[str, Any] = {"missing": loaded.options.missing}
    columns = [column_format.column for column_format in loaded.table.column_formats.values()]
    # The header's line number may differ from file to file. But if this file had no header, neither will the others.
    if columns and all(re.fullmatch(r"column \d+", column) for column in columns):
        options["header"] = 0
    return DataOptions.checked(options)


def _changes_for_refit(estimator: Any, factory: ModelFactory, setup: FitSetup) -> Parameters | None:
    """Returns the keywords that grow as many rounds again, at the same rate, with no rows held out.

    It returns None if the estimator held out no rows.
    """
    fitted = Fitted()
    if factory.inspect:
        with suppress(Exception):  # As in a trial, a failure to describe the model does not cost the model.
            fitted = factory.inspect(estimator)
    if (schedule := setup.parameters.schedule) is None:
        return fitted.refit_parameters
    rounds = getattr(estimator, "n_estimators_", None)
    changes = None if rounds is None else schedule.keywords(max(int(rounds), 1), patience=None)
    if changes is None:
        raise Unsuitable(
            "to fit again on all the rows, it must declare n_estimators and set n_estimators_. "
            "Mend that, or pass early_stopping_rounds=None"
        )
    # A rate that the library chose may depend on the number of rounds.
    in_effect = effective_parameters(estimator, fitted)
    rate = schedule.translator.native_name("learning_rate")
    if rate in in_effect and setup.parameters.keywords.get(rate) is None:
        changes = {**changes, rate: in_effect[rate]}
    return {**changes, **(fitted.refit_parameters or {})}


def _tuned(
    table: Table, split: Split, configured: ConfiguredEstimator, metric: MetricSpec, settings: Settings
) -> FitSetup:
    kind = WorkerKind(settings.threads, settings.device)
    limits = JobLimits(settings.timeout_seconds, settings.memory_limit_bytes)
    with Worker({configured.code: ""}, kind, limits, WorkerCallbacks()) as worker:
        fitter = SplitFitter(configured.code, worker.run, settings.threads, settings.device)
        best = ParameterSearch(table, split, metric, settings.budget, fitter).best_of(configured)
    if isinstance(best, Failure):
        raise RuntimeError(f"No candidate could be fitted. {best.message}\n{best.details}")
    return configured.setup_with(best.point)
