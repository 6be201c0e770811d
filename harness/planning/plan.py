"""Turning datasets, estimators and settings into the list of trials. Nothing is fitted here."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness import scoring
from harness.core.digests import digest_of
from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.core.spec_strings import ParsedSpec
from harness.core.tasks import Task
from harness.core.wording import listing
from harness.data.loading.sources import Loaded
from harness.data.options import DataOptions
from harness.data.splits import (
    FEWEST_SPLITS_TO_SHOW_LUCK,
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
from .fingerprints import Code, Fingerprinter
from .metric_names import check_metric_names
from .protocol_digest import protocol_digest
from .sweeps import DatasetVariant, Sweep
from .virtual_envs.preparing import Environments

MAX_TRIALS = 100_000
PROFILED_SPLITS = 5  # curves and importances gain little from more
_ABOUT_SPLITS = {"test", "folds", "repeats", "max_rows"}


@dataclass(frozen=True)
class Trial:
    key: str
    stage: DatasetVariant
    split: Split
    index: int  # among the stage's splits
    estimator: str
    contender: ConfiguredEstimator | Failure  # or the reason why it can't run
    metric: MetricSpec  # the one that ranks and tunes

    @property
    def effort(self) -> Detail:
        if self.stage.point or self.index >= PROFILED_SPLITS:
            return Detail.MEASURE
        return Detail.PROFILE if self.index else Detail.TIME_PREDICTIONS

    @property
    def other_seeds(self) -> int:
        """How often to fit again where the data itself allows too few splits, as a given test set does."""
        splits = max(len(self.stage.splits), default_folds(self.table))
        return FEWEST_SPLITS_TO_SHOW_LUCK - 1 if splits < FEWEST_SPLITS_TO_SHOW_LUCK and not self.stage.point else 0

    @property
    def table(self) -> Table:
        return self.stage.table


@dataclass(frozen=True)
class Plan:
    record: RunRecord
    trials: list[Trial]
    metrics: list[MetricSpec]
    scorers: Code  # behind the metrics
    plugin_files: list[PluginFile]


@dataclass(frozen=True)
class Selection:
    datasets: Sequence[Loaded]
    estimators: Sequence[ParsedSpec]
    suite: Suite | None  # whose limits apply
    sweeps: Sequence[Sweep] = ()

    def exclusion(self, estimator: str, dataset: str, rows: int) -> Failure | None:
        if self.suite is None:
            return None
        if rows > (limit := self.suite.max_rows.get(estimator, rows)):
            return Failure("skipped", f"the suite leaves it out above {limit:,} rows; name it with -e to run it")
        if dataset not in self.suite.only_on.get(estimator, [dataset]):
            return Failure("skipped", "the suite runs it on other datasets only; name it with -e to run it")
        return None


def make_plan(selection: Selection, origin: Origin, registry: Registry, environments: Environments | None) -> Plan:
    settings, fingerprinter = origin.settings, Fingerprinter()
    requests = {request.label: request for request in selection.estimators}
    _refuse_too_many(sum(math.prod(_layout(one, settings)) for one in selection.datasets) * len(requests))
    metrics = list(registry.metrics.values.values())
    check_metric_names(registry.metrics.values)
    stages = [(one, stage) for one in selection.datasets for stage in _stages(one, selection.sweeps, origin)]
    _refuse_too_many(sum(len(stage.splits) for _, stage in stages) * len(requests))
    datasets = [_describe(stage, loaded, settings, registry) for loaded, stage in stages]
    kinds = [(one.task, stage.threads, one.metric) for (_, stage), one in zip(stages, datasets, strict=True)]

    contenders = {
        label: {
            (task, threads, metric): configure_estimator(
                request,
                Task.named(task),
                settings.model_copy(update={"threads": threads}),
                registry,
                fingerprinter,
                registry.metrics[metric],
                environments,
            )
            for task, threads, metric in sorted(set(kinds))
        }
        for label, request in requests.items()
    }
    scorers = fingerprinter.of(metrics, [plugin.module for plugin in registry.metrics.origins.values() if plugin])
    shared = digest_of(
        origin.environment.digest_without_host_name(),
        scorers.digest_in_this_process(),
        protocol_digest(),
        settings.mode,
        settings.seed,
        settings.in_process,
    )

    # Estimators take turns within each split, so that a drift in the machine's speed touches all alike.
    trials = []
    for (loaded, stage), dataset, kind in zip(stages, datasets, kinds, strict=True):
        table, search = stage.table, settings.budget and (settings.budget, dataset.metric)
        common = digest_of(
            shared, table.name, table.content_hash, table.columns, table.source_hash, stage.threads, search
        )
        entered = {
            label: selection.exclusion(label, loaded.table.name, table.rows) or contenders[label][kind]
            for label in requests
        }
        for label, contender in entered.items():
            if isinstance(contender, ConfiguredEstimator):
                contender.check_positions(requests[label].name, table)
        for index, split in enumerate(stage.splits):
            place = digest_of(common, split.repeat, split.fold, split.digest, index)
            for label, contender in entered.items():
                key = digest_of(
                    place, label, contender.message if isinstance(contender, Failure) else contender.code.digest
                )
                trials.append(Trial(key, stage, split, index, label, contender, registry.metrics[dataset.metric]))

    record = RunRecord(
        name=origin.name,
        origins=[origin],
        datasets=datasets,
        estimators=[
            _summarise(request, list(contenders[label].values()), requests, settings.mode, registry)
            for label, request in requests.items()
        ],
        metrics=[MetricRecord.model_validate(metric, from_attributes=True) for metric in metrics],
        trials=[
            PlannedTrial(
                key=trial.key,
                dataset=trial.table.name,
                estimator=trial.estimator,
                repeat=trial.split.repeat,
                fold=trial.split.fold,
                threads=trial.stage.threads,
            )
            for trial in trials
        ],
    )
    return Plan(record, trials, metrics, scorers, [one.file for one in registry.plugins if one.file])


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


def _layout(loaded: Loaded, settings: Settings) -> tuple[int, int]:
    """The folds and the repeats."""
    options = loaded.options
    if settings.pairs_of_halves:
        return 2, settings.pairs_of_halves
    return options.folds or default_folds(loaded.table), options.repeats


def _stages(loaded: Loaded, wanted: Sequence[Sweep], origin: Origin) -> list[DatasetVariant]:
    (folds, repeats), seed = _layout(loaded, origin.settings), origin.settings.seed
    if origin.settings.pairs_of_halves:
        splits = list(paired_halves(loaded.table, next(make_splits(loaded.table, 1, 1, seed)), repeats))
    else:
        splits = list(make_splits(loaded.table, folds, repeats, seed))
    whole = DatasetVariant(loaded.table, splits, origin.settings.threads)
    points = [stage for sweep in wanted for stage in sweeps.variants_of(sweep, whole, seed)]
    return [whole, *{stage.table.name: stage for stage in points}.values()]


def _summarise(
    request: ParsedSpec,
    contenders: list[ConfiguredEstimator | Failure],
    others: Mapping[str, ParsedSpec],
    mode: Mode,
    registry: Registry,
) -> EstimatorRecord:
    spec = registry.estimator(request.name)
    present = [contender for contender in contenders if isinstance(contender, ConfiguredEstimator)]
    return EstimatorRecord(
        name=request.label,
        spec=request.label if registry.estimators.origins[request.name] else None,
        description=spec.description,
        is_baseline=bool(spec.is_baseline),
        paired_with=_partner(request, others, registry),
        unmatched=spec.vocabulary is None and mode != "defaults",
        untuned=mode == "tuned" and not spec.is_baseline and not any(one.search_space for one in present),
        unhonoured={key: reason for one in present for key, reason in one.setup.parameters.unhonoured.items()},
        libraries={key: version for one in present for key, version in one.code.libraries.items()},
        code=digest_of(sorted({one.code.source_digest for one in present})),
        python=next((one.python for one in present), None),
    )


def _partner(request: ParsedSpec, others: Mapping[str, ParsedSpec], registry: Registry) -> str | None:
    """The same estimator in the harness's own environment or else in the first one named; or its counterpart."""
    versions = [label for label, other in others.items() if other.without_env() == request.without_env()]
    reference = min(versions, key=lambda label: others[label].env is not None)
    if reference != request.label:
        return reference
    declared = registry.estimators[request.name]
    partner = dataclasses.replace(request, name=declared.counterpart or declared.base or "").label
    return partner if partner in others and partner != request.label else None


def _describe(stage: DatasetVariant, loaded: Loaded, settings: Settings, registry: Registry) -> DatasetRecord:
    table, options, (folds, repeats) = stage.table, loaded.options, _layout(loaded, settings)
    splitting = describe_splits(table, folds, repeats)
    test_share = float(np.mean([split.is_test.sum() / split.is_training.sum() for split in stage.splits]))
    if settings.pairs_of_halves:  # all share one test set, whose luck no number of splits averages out
        splitting, test_share = f"{describe_splits(table, 1, 1)}, trained on {repeats} pairs of halves", 1.0
    counts = (
        dict(zip(table.task.classes, np.bincount(table.y).tolist(), strict=True))
        if table.task.is_classification
        else {}
    )
    warnings = list(table.warnings)
    if rare := [label for label, count in counts.items() if count < folds]:
        warnings.append(f"Some test folds lack these classes, which have fewer rows than folds: {listing(rare)}.")
    return DatasetRecord(
        name=table.name,
        task=table.task.name,
        rows=table.rows,
        features=len(table.columns),
        categorical_features=int(table.is_categorical.sum()),
        columns=[] if stage.point else profile_columns(table),
        class_counts=counts,
        target=None if table.task.is_classification else profile_numbers("the target", table.y),
        folds=folds,
        repeats=repeats,
        splitting=splitting,
        test_share=test_share,
        weighted=table.weights is not None,
        metric=ranking_metric(table, options, registry).name,
        content_hash=table.content_hash,
        splits_hash=digest_of([split.digest for split in stage.splits]),
        source=loaded.source,
        options=options.model_dump(exclude_defaults=True, exclude=_ABOUT_SPLITS),
        sweep=stage.point,
        notes=table.notes,
        warnings=warnings,
    )
