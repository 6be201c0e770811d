"""Turning datasets, estimators and settings into the list of trials. Nothing is fitted or written here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np

from . import environment
from .data.options import DataOptions
from .data.sources import Loaded
from .data.splits import Split, default_folds, describe_splits, make_splits
from .data.table import Table
from .errors import UsageError, describe
from .fingerprints import Code, Fingerprinter, digest_of
from .parameters import Resolved, resolve
from .records import (
    DatasetRecord,
    EstimatorRecord,
    MetricRecord,
    PlannedTrial,
    RunRecord,
    Settings,
    TrialRecord,
)
from .registry import Plugin, Registry
from .requests import Request
from .scoring import takes_weights
from .specs import EstimatorSpec, Handles, MetricSpec
from .wording import listing
from .workers.messages import Bundle

MAX_TRIALS = 100_000
_NAMES_KEPT = 200
_RESERVED_NAMES = {*PlannedTrial.model_fields, *TrialRecord.model_fields, "mode", "threads", "rank", "metric"}


@dataclass(frozen=True)
class Contender:
    """An estimator with its parameters, ready for one kind of task."""

    bundle: Bundle
    parameters: Resolved
    pickled_keywords: bytes
    handles: Handles
    code: Code


@dataclass(frozen=True)
class Trial:
    key: str
    table: Table
    split: Split
    estimator: str
    contender: Contender | str  # or the reason for skipping it


@dataclass(frozen=True)
class Plan:
    record: RunRecord
    trials: list[Trial]
    metrics: list[MetricSpec]


@dataclass(frozen=True)
class Selection:
    name: str
    datasets: Sequence[Loaded]
    estimators: Sequence[Request]
    max_rows: Mapping[str, int]


def make_plan(selection: Selection, settings: Settings, registry: Registry) -> Plan:
    options = {one.table: one.options for one in selection.datasets}
    tables, machine, fingerprinter = list(options), environment.current(), Fingerprinter()
    requests = {request.label: request for request in selection.estimators}
    folds = {table: options[table].folds or default_folds(table) for table in tables}
    if (count := sum(folds[table] * options[table].repeats for table in tables) * len(requests)) > MAX_TRIALS:
        raise UsageError(f"This would be {count:,} trials; the limit for one run is {MAX_TRIALS:,}.")
    metrics = list(registry.metrics.values.values())
    if clashes := _RESERVED_NAMES.intersection(registry.metrics.values):
        raise UsageError(f"A metric can't be named {min(clashes)!r}: the results have such a column already.")
    datasets = [_describe(table, folds[table], options[table], registry) for table in tables]

    kinds = {table.task == "regression" for table in tables}
    contenders = {
        (label, regression): _contender(request, regression, settings, registry, fingerprinter)
        for label, request in requests.items()
        for regression in kinds
    }
    scoring = fingerprinter.of(metrics, _modules(registry.metrics.origins.values()))
    shared = digest_of(
        machine, scoring.digest_in_this_process(), _protocol_digest(), settings.mode, settings.threads, settings.seed
    )

    # Estimators take turns within each split, so that a drift in the machine's speed touches all alike.
    trials = []
    for table in tables:
        for split in make_splits(table, folds[table], options[table].repeats, settings.seed):
            place = digest_of(shared, table.name, table.content_hash, split.repeat, split.fold, split.digest)
            for label in requests:
                contender = contenders[label, table.task == "regression"]
                if table.rows > (limit := selection.max_rows.get(label, table.rows)):
                    contender = f"the suite leaves it out above {limit:,} rows; name it with -e to run it"
                key = digest_of(place, label, contender if isinstance(contender, str) else contender.code.digest)
                trials.append(Trial(key, table, split, label, contender))

    record = RunRecord(
        name=selection.name,
        settings=settings,
        environment=machine,
        datasets=datasets,
        estimators=[
            _summarise(label, registry.estimator(request.name), [contenders[label, kind] for kind in kinds], settings)
            for label, request in requests.items()
        ],
        metrics=[MetricRecord(name=metric.name, higher_is_better=metric.higher_is_better) for metric in metrics],
        trials=[
            PlannedTrial(
                key=t.key,
                dataset=t.table.name,
                estimator=t.estimator,
                repeat=t.split.repeat,
                fold=t.split.fold,
            )
            for t in trials
        ],
    )
    return Plan(record, trials, metrics)


def _modules(plugins: Iterable[Plugin | None]) -> list[str]:
    return [plugin.module for plugin in plugins if plugin]


def _protocol_digest() -> str:
    """The harness's own code for preparing, measuring and scoring a trial."""
    here = Path(__file__).parent
    files = sorted(
        [
            *(here / "data" / name for name in ("encoding.py", "ranges.py", "splits.py")),
            *here.glob("workers/*.py"),
            here / "scoring.py",
        ]
    )
    return digest_of([file.read_text("utf-8") for file in files])


def _contender(
    request: Request, regression: bool, settings: Settings, registry: Registry, fingerprinter: Fingerprinter
) -> Contender | str:
    spec = registry.estimator(request.name)
    factory = spec.regressor if regression else spec.classifier
    if factory is None:
        return f"it has no {'regressor' if regression else 'classifier'}"
    if not callable(factory):
        raise UsageError(f"{spec.name} must be given a class or a function that makes a model, not a model.")
    parameters = resolve(spec, factory, request.params, settings.mode, settings.threads, settings.seed)
    plugins = [registry.estimators.origins[ancestor.name] for ancestor in registry.lineage(spec.name)]
    # A value handed to `harness.run` may come from any of the plugin files.
    origins = registry.plugins if None in plugins else plugins
    files = [plugin.file for plugin in origins if plugin and plugin.file and not plugin.problem]
    handles = spec.handles_with(parameters.keywords)
    try:
        bundle = Bundle(tuple(dict.fromkeys(files)), cloudpickle.dumps((factory, spec.preload)))
        keywords = cloudpickle.dumps((parameters.keywords, parameters.warm_up_keywords))
        inputs = (
            factory,
            spec.preload,
            sorted(parameters.keywords.items()),
            parameters.stops_early,
            repr(handles),
        )
        code = fingerprinter.of(inputs, _modules(plugins))
    except Exception as error:
        raise UsageError(f"{spec.name} can't be sent to a worker. {describe(error)}") from error
    return Contender(bundle, parameters, keywords, handles, code)


def _summarise(
    label: str, spec: EstimatorSpec, contenders: list[Contender | str], settings: Settings
) -> EstimatorRecord:
    present = [contender for contender in contenders if isinstance(contender, Contender)]
    return EstimatorRecord(
        name=label,
        description=spec.description,
        is_baseline=spec.is_baseline,
        unmatched=spec.vocabulary is None and settings.mode != "defaults",
        unhonoured={key: reason for one in present for key, reason in one.parameters.unhonoured.items()},
        libraries={key: version for one in present for key, version in one.code.libraries.items()},
    )


def _ranking_metric(table: Table, chosen: str | None, registry: Registry) -> str:
    name = chosen or ("rmse" if table.task == "regression" else "log_loss")
    if table.task not in registry.metrics[name].tasks:
        raise UsageError(f"The metric {name} does not apply to {table.name}, whose task is {table.task}.")
    if table.weights is not None and not takes_weights(registry.metrics[name]):
        raise UsageError(f"The metric {name} takes no sample_weight, so it can't rank weighted rows.")
    return name


def _describe(table: Table, folds: int, options: DataOptions, registry: Registry) -> DatasetRecord:
    counts = dict(zip(table.classes, np.bincount(table.y).tolist(), strict=True)) if table.classes else {}
    warnings, names = list(table.warnings), np.array(table.columns, object)
    if rare := [label for label, count in counts.items() if count < folds]:
        warnings.append(f"Some test folds lack these classes, which have fewer rows than folds: {listing(rare)}.")
    return DatasetRecord(
        name=table.name,
        task=table.task,
        rows=table.rows,
        features=len(table.columns),
        categorical_features=int(table.is_categorical.sum()),
        numeric_names=list(names[~table.is_categorical][:_NAMES_KEPT]),
        categorical_names=list(names[table.is_categorical][:_NAMES_KEPT]),
        class_counts=counts,
        folds=folds,
        repeats=options.repeats,
        splitting=describe_splits(table, folds, options.repeats),
        weighted=table.weights is not None,
        metric=_ranking_metric(table, options.metric, registry),
        content_hash=table.content_hash,
        notes=table.notes,
        warnings=warnings,
    )
