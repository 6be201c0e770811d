"""Turning datasets, estimators and settings into the list of trials. Nothing is fitted here."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness import scoring
from harness.core.digests import digest_of
from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.core.spec_strings import ParsedSpec
from harness.core.tasks import Task, TaskName
from harness.core.wording import listing
from harness.data.loading.sources import LoadedDataset
from harness.data.options import DataOptions
from harness.data.splits import (
    FEWEST_SPLITS_FOR_SEED_VARIANCE,
    Split,
    default_folds,
    describe_splits,
    make_splits,
    paired_halves,
)
from harness.data.table import Table
from harness.plugin_api.plugin_files import PluginFile
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import MetricSpec, Mode, Suite
from harness.storage.records import (
    DatasetRecord,
    EstimatorRecord,
    MetricRecord,
    Origin,
    PlannedTrial,
    RunRecord,
    Settings,
)
from harness.workers.messages import Detail

from . import sweeps
from .column_profiles import profile_columns, profile_numbers
from .configured_estimator import ConfiguredEstimator, configure_estimator
from .fingerprints.fingerprinter import CodeFingerprint, Fingerprinter
from .metric_names import check_metric_names
from .protocol_digest import protocol_digest
from .sweeps import DatasetVariant, Sweep
from .virtual_envs.preparing import Environments

MAX_TRIALS = 100_000
PROFILED_SPLITS = 5  # Curves and importances gain little from more.
_SPLITTING_OPTIONS = {"test", "folds", "repeats", "max_rows"}


@dataclass(frozen=True)
class Trial:
    key: str
    variant: DatasetVariant
    split: Split
    index: int  # It is the split's position among the variant's splits.
    estimator: str
    configured: ConfiguredEstimator | Failure  # A Failure says why the estimator can't run.
    metric: MetricSpec  # This metric ranks and tunes.

    @property
    def detail(self) -> Detail:
        if self.variant.point or self.index >= PROFILED_SPLITS:
            return Detail.MEASURE
        return Detail.TIME_PREDICTIONS if self.index == 0 else Detail.PROFILE

    @property
    def other_seeds(self) -> int:
        """How often to fit again where the data itself allows too few splits, as a given test set does."""
        splits = max(len(self.variant.splits), default_folds(self.table))
        if self.variant.point or splits >= FEWEST_SPLITS_FOR_SEED_VARIANCE:
            return 0
        return FEWEST_SPLITS_FOR_SEED_VARIANCE - 1

    @property
    def table(self) -> Table:
        return self.variant.table


@dataclass(frozen=True)
class Plan:
    record: RunRecord
    trials: list[Trial]
    metrics: list[MetricSpec]
    metrics_fingerprint: CodeFingerprint
    plugin_files: list[PluginFile]


@dataclass(frozen=True)
class RunSelection:
    datasets: Sequence[LoadedDataset]
    estimators: Sequence[ParsedSpec]
    suite: Suite | None  # This suite's limits apply.
    sweeps: Sequence[Sweep] = ()

    def exclusion(self, estimator: str, dataset: str, rows: int) -> Failure | None:
        if self.suite is None:
            return None
        if rows > (limit := self.suite.max_rows.get(estimator, rows)):
            return Failure("skipped", f"the suite leaves it out above {limit:,} rows; name it with -e to run it")
        if dataset not in self.suite.only_on.get(estimator, [dataset]):
            return Failure("skipped", "the suite runs it on other datasets only; name it with -e to run it")
        return None


@dataclass(frozen=True, order=True)
class _Conditions:
    """All that an estimator's configuration takes from a dataset variant."""

    task: TaskName
    threads: int
    metric: str


@dataclass(frozen=True)
class _PlannedDataset:
    variant: DatasetVariant
    record: DatasetRecord
    source_name: str  # It is the name of the whole dataset, of which the variant may be a part.

    @property
    def conditions(self) -> _Conditions:
        return _Conditions(self.record.task, self.variant.threads, self.record.metric)


type _Configurations = dict[_Conditions, ConfiguredEstimator | Failure]


def make_plan(selection: RunSelection, origin: Origin, registry: Registry, environments: Environments | None) -> Plan:
    settings = origin.settings
    requests = {request.label: request for request in selection.estimators}
    datasets = _plan_datasets(selection, len(requests), settings, registry)

    fingerprinter = Fingerprinter()
    configurations: dict[str, _Configurations] = {label: {} for label in requests}
    for label, request in requests.items():
        for conditions in sorted({dataset.conditions for dataset in datasets}):
            configurations[label][conditions] = configure_estimator(
                request,
                Task.named(conditions.task),
                settings.model_copy(update={"threads": conditions.threads}),
                registry,
                fingerprinter,
                registry.metrics[conditions.metric],
                environments,
            )

    metrics = list(registry.metrics.values.values())
    metric_modules = [plugin.module for plugin in registry.metrics.origins.values() if plugin]
    metrics_fingerprint = fingerprinter.of(metrics, metric_modules)
    run_digest = _run_digest(origin, metrics_fingerprint)
    trials: list[Trial] = []
    for dataset in datasets:
        table = dataset.variant.table
        estimators = {}
        for label, request in requests.items():
            exclusion = selection.exclusion(label, dataset.source_name, table.rows)
            configured = exclusion or configurations[label][dataset.conditions]
            if isinstance(configured, ConfiguredEstimator):
                configured.check_positions(request.name, table)
            estimators[label] = configured
        dataset_digest = _dataset_digest(run_digest, dataset, settings)
        trials += _trials_of(dataset.variant, dataset_digest, estimators, registry.metrics[dataset.record.metric])

    record = RunRecord(
        name=origin.name,
        origins=[origin],
        datasets=[dataset.record for dataset in datasets],
        estimators=[
            _estimator_record(request, list(configurations[label].values()), requests, settings.mode, registry)
            for label, request in requests.items()
        ],
        metrics=[MetricRecord.model_validate(metric, from_attributes=True) for metric in metrics],
        trials=[_planned_trial(trial) for trial in trials],
    )
    plugin_files = [plugin.file for plugin in registry.plugins if plugin.file]
    return Plan(record, trials, metrics, metrics_fingerprint, plugin_files)


def _plan_datasets(
    selection: RunSelection, estimators: int, settings: Settings, registry: Registry
) -> list[_PlannedDataset]:
    # The limit is checked before the splits are made too, since too many of them would not fit in memory.
    splits = sum(math.prod(_folds_and_repeats(loaded, settings)) for loaded in selection.datasets)
    _refuse_too_many(splits * estimators)
    check_metric_names(registry.metrics.values)
    variants = [
        (loaded, variant) for loaded in selection.datasets for variant in _variants(loaded, selection.sweeps, settings)
    ]
    _refuse_too_many(sum(len(variant.splits) for _, variant in variants) * estimators)
    return [
        _PlannedDataset(variant, _dataset_record(variant, loaded, settings, registry), loaded.table.name)
        for loaded, variant in variants
    ]


def _run_digest(origin: Origin, metrics_fingerprint: CodeFingerprint) -> str:
    """Returns the part of a trial's key that the whole run shares."""
    return digest_of(
        origin.environment.digest_without_host_name(),
        metrics_fingerprint.digest_in_this_process(),
        protocol_digest(),
        origin.settings.mode,
        origin.settings.seed,
        origin.settings.in_process,
    )


def _dataset_digest(run_digest: str, dataset: _PlannedDataset, settings: Settings) -> str:
    """Returns the part of a trial's key that all the trials on a dataset variant share."""
    table = dataset.variant.table
    search = (settings.budget, dataset.record.metric) if settings.budget else None
    return digest_of(
        run_digest, table.name, table.content_hash, table.columns, table.source_hash, dataset.variant.threads, search
    )


def _trials_of(
    variant: DatasetVariant,
    dataset_digest: str,
    estimators: Mapping[str, ConfiguredEstimator | Failure],
    metric: MetricSpec,
) -> Iterator[Trial]:
    """Estimators take turns within each split, so that a drift in the machine's speed touches all alike."""
    for index, split in enumerate(variant.splits):
        split_digest = digest_of(dataset_digest, split.repeat, split.fold, split.digest, index)
        for label, configured in estimators.items():
            identity = configured.message if isinstance(configured, Failure) else configured.fingerprint.digest
            yield Trial(digest_of(split_digest, label, identity), variant, split, index, label, configured, metric)


def _planned_trial(trial: Trial) -> PlannedTrial:
    return PlannedTrial(
        key=trial.key,
        dataset=trial.table.name,
        estimator=trial.estimator,
        repeat=trial.split.repeat,
        fold=trial.split.fold,
        threads=trial.variant.threads,
    )


def ranking_metric(table: Table, options: DataOptions, registry: Registry) -> MetricSpec:
    metric = registry.metrics[options.metric or table.task.loss]
    if not table.task.is_among(metric.tasks):
        raise UsageError(f"The metric {metric.name} does not apply to {table.name}, whose task is {table.task.name}.")
    if not scoring.applies(metric, table):
        raise UsageError(f"The metric {metric.name} takes no sample_weight, so it can't rank weighted rows.")
    return metric


def _refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise UsageError(f"This would be {trials:,} trials; the limit for one run is {MAX_TRIALS:,}.")


def _folds_and_repeats(loaded: LoadedDataset, settings: Settings) -> tuple[int, int]:
    options = loaded.options
    if settings.pairs_of_halves:
        return 2, settings.pairs_of_halves
    return options.folds or default_folds(loaded.table), options.repeats


def _variants(loaded: LoadedDataset, wanted: Sequence[Sweep], settings: Settings) -> list[DatasetVariant]:
    """Returns the whole dataset, and then each point of the sweeps once."""
    folds, repeats = _folds_and_repeats(loaded, settings)
    if settings.pairs_of_halves:
        holdout = next(make_splits(loaded.table, 1, 1, settings.seed))
        splits = list(paired_halves(loaded.table, holdout, repeats))
    else:
        splits = list(make_splits(loaded.table, folds, repeats, settings.seed))
    whole = DatasetVariant(loaded.table, splits, settings.threads)
    points = {}
    for sweep in wanted:
        for variant in sweeps.variants_of(sweep, whole, settings.seed):
            points[variant.table.name] = variant
    return [whole, *points.values()]


def _estimator_record(
    request: ParsedSpec,
    configurations: list[ConfiguredEstimator | Failure],
    others: Mapping[str, ParsedSpec],
    mode: Mode,
    registry: Registry,
) -> EstimatorRecord:
    spec = registry.estimator(request.name)
    runnable = [configured for configured in configurations if isinstance(configured, ConfiguredEstimator)]
    return EstimatorRecord(
        name=request.label,
        spec=request.label if registry.estimators.origins[request.name] else None,
        description=spec.description,
        is_baseline=bool(spec.is_baseline),
        paired_with=_partner(request, others, registry),
        unmatched=spec.vocabulary is None and mode != "defaults",
        untuned=mode == "tuned"
        and not spec.is_baseline
        and not any(configured.search_space for configured in runnable),
        unhonoured={
            key: reason for configured in runnable for key, reason in configured.setup.parameters.unhonoured.items()
        },
        libraries={
            key: version for configured in runnable for key, version in configured.fingerprint.libraries.items()
        },
        code=digest_of(sorted({configured.fingerprint.source_digest for configured in runnable})),
        python=next((configured.python for configured in runnable), None),
    )


def _partner(request: ParsedSpec, others: Mapping[str, ParsedSpec], registry: Registry) -> str | None:
    """Returns the label of the estimator to compare this one with, if the run has it.

    That is the same estimator in the harness's environment, or in the first one named, or else its counterpart or base.
    """
    versions = [label for label, other in others.items() if other.without_env() == request.without_env()]
    reference = min(versions, key=lambda label: others[label].env is not None)
    if reference != request.label:
        return reference
    declared = registry.estimators[request.name]
    partner = dataclasses.replace(request, name=declared.counterpart or declared.base or "").label
    return partner if partner in others and partner != request.label else None


def _dataset_record(
    variant: DatasetVariant, loaded: LoadedDataset, settings: Settings, registry: Registry
) -> DatasetRecord:
    table = variant.table
    options = loaded.options
    folds, repeats = _folds_and_repeats(loaded, settings)
    splitting = describe_splits(table, folds, repeats)
    test_share = float(np.mean([split.is_test.sum() / split.is_training.sum() for split in variant.splits]))
    if settings.pairs_of_halves:
        splitting = f"{describe_splits(table, 1, 1)}, trained on {repeats} pairs of halves"
        test_share = 1.0  # All the halves share one test set, whose sampling error no number of splits averages out.
    counts = {}
    if table.task.is_classification:
        counts = dict(zip(table.task.classes, np.bincount(table.y).tolist(), strict=True))
    warnings = list(table.warnings)
    if rare := [label for label, count in counts.items() if count < folds]:
        warnings.append(f"Some test folds lack these classes, which have fewer rows than folds: {listing(rare)}.")
    return DatasetRecord(
        name=table.name,
        task=table.task.name,
        rows=table.rows,
        features=len(table.columns),
        categorical_features=int(table.is_categorical.sum()),
        columns=[] if variant.point else profile_columns(table),
        class_counts=counts,
        target=None if table.task.is_classification else profile_numbers("the target", table.y),
        folds=folds,
        repeats=repeats,
        splitting=splitting,
        test_share=test_share,
        weighted=table.weights is not None,
        metric=ranking_metric(table, options, registry).name,
        content_hash=table.content_hash,
        splits_hash=digest_of([split.digest for split in variant.splits]),
        source=loaded.source,
        options=options.model_dump(exclude_defaults=True, exclude=_SPLITTING_OPTIONS),
        sweep=variant.point,
        notes=table.notes,
        warnings=warnings,
    )
