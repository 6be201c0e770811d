"""Several runs as one folder. Each trial keeps the run that it came from, and so its machine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.core.digests import digest_of
from harness.core.errors import UsageError
from harness.storage import default_folders
from harness.storage.records import (
    DatasetRecord,
    EstimatorRecord,
    MetricRecord,
    Origin,
    PlannedTrial,
    RunRecord,
    TrialRecord,
)
from harness.storage.store import Store, safe_name

from .results import Results


@dataclass(frozen=True)
class _Source:
    """A run to merge, and the names that its datasets and estimators get in the merged folder."""

    run: Results
    tag: str
    dataset_names: Mapping[str, str]
    estimator_names: Mapping[str, str]


@dataclass(frozen=True)
class _TrialGroup:
    """One estimator's trials on one dataset."""

    run: Results
    dataset: str
    trials: list[tuple[str, PlannedTrial]]  # Each has its key in that run, and its form in the merged plan.

    @property
    def is_finished(self) -> bool:
        return all(key in self.run.trials for key, _ in self.trials)

    @cached_property
    def _timings(self) -> list[tuple[str, float]]:
        records = [self.run.trials[key] for key, _ in self.trials if key in self.run.trials]
        return [(record.invocation, record.fit_seconds) for record in records if record.fit_seconds]

    @property
    def is_timed(self) -> bool:
        return bool(self._timings)

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """It is the same in two runs only if they hold copies, as when both were merged from a third."""
        return self.dataset, *self._timings


def merge(runs: Sequence[Results], out: Path | None) -> Path:
    """Returns the merged folder, which by default is beside the first run."""
    tags = tags_of([run.folder for run in runs])
    datasets, dataset_names = _merged_datasets(runs, tags)
    estimator_names = _estimator_names(runs, tags, dataset_names)
    sources = [_Source(*fields) for fields in zip(runs, tags, dataset_names, estimator_names, strict=True)]
    groups = _merged_groups(sources)
    trials = [trial for group in groups for _, trial in group.trials]
    plan = RunRecord(
        name=" + ".join(tags),
        origins=[origin for source in sources for origin in _named_origins(source)],
        datasets=datasets,
        estimators=_merged_estimators(sources, kept={trial.estimator for trial in trials}),
        metrics=_merged_metrics(runs),
        trials=trials,
    )
    folder = out
    if folder is None:
        folder = default_folders.for_run(_parent_of(runs[0].folder) / safe_name("+".join(tags)), plan)
    if any(folder.resolve() == run.folder.resolve() for run in runs):
        raise UsageError(f"{folder} is one of the runs to merge. Choose another --out.")
    _copy_trials(groups, plan, Store(folder))
    return folder


def tags_of(folders: Sequence[Path]) -> list[str]:
    """Returns the shortest ends of the folders' paths that tell them apart."""
    paths = [folder.resolve().parts for folder in folders]
    length = 1
    while len({path[-length:] for path in paths}) < len(set(paths)):
        length += 1
    return ["/".join(path[-length:]) for path in paths]


def _parent_of(folder: Path) -> Path:
    if folder.name in ("", ".."):
        return folder.resolve().parent
    return folder.parent


def _named_origins(source: _Source) -> list[Origin]:
    plan = source.run.plan
    if plan.is_merged:
        return plan.origins
    return [origin.model_copy(update={"name": source.tag}) for origin in plan.origins]


def _merged_groups(sources: Sequence[_Source]) -> list[_TrialGroup]:
    """The first run that finished an estimator on a dataset supplies its trials, and copies are taken only once."""
    groups: dict[tuple[str, str], _TrialGroup] = {}
    first_origin = 0
    for source in sources:
        taken = {group.fingerprint for group in groups.values() if group.is_finished and group.is_timed}
        for names, group in _groups_of(source, first_origin).items():
            is_supplied = names in groups and groups[names].is_finished
            if not is_supplied and group.fingerprint not in taken:
                groups[names] = group
        first_origin += len(source.run.plan.origins)
    return list(groups.values())


def _groups_of(source: _Source, first_origin: int) -> dict[tuple[str, str], _TrialGroup]:
    """Returns a run's trials by the merged names of their dataset and their estimator."""
    groups: dict[tuple[str, str], _TrialGroup] = {}
    for trial in source.run.plan.trials:
        dataset = source.dataset_names[trial.dataset]
        estimator = source.estimator_names[trial.estimator]
        changes = {
            "key": digest_of(trial.key, dataset, estimator),
            "dataset": dataset,
            "estimator": estimator,
            "origin": first_origin + trial.origin,
        }
        group = groups.setdefault((dataset, estimator), _TrialGroup(source.run, dataset, []))
        group.trials.append((trial.key, trial.model_copy(update=changes)))
    return groups


def _copy_trials(groups: Sequence[_TrialGroup], plan: RunRecord, store: Store) -> None:
    """What an earlier merge left in the folder counts only while the runs still hold the same."""
    originals = {}
    for group in groups:
        for original_key, planned in group.trials:
            originals[planned.key] = group.run, group.run.trials.get(original_key)
    held = store.read_trials()
    intact = store.finished(originals)
    stale = {key for key, (_, trial) in originals.items() if key in held and not _is_copy(held[key], trial)}
    with store.recording(plan, discard=sorted(stale)) as save:
        for key, (run, trial) in originals.items():
            if trial is None:
                continue
            is_current = key in held and key not in stale
            if is_current and key in intact:
                continue
            predictions = Store(run.folder).read_predictions(trial)
            if not is_current or predictions is not None:
                save(trial.model_copy(update={"key": key}), predictions)


def _is_copy(copy: TrialRecord, original: TrialRecord | None) -> bool:
    if original is None:
        return False
    rewritten = {"key", "predictions_checksum"}
    return copy.model_dump_json(exclude=rewritten) == original.model_dump_json(exclude=rewritten)


def _merged_datasets(runs: Sequence[Results], tags: Sequence[str]) -> tuple[list[DatasetRecord], list[dict[str, str]]]:
    """Returns the merged datasets, and for each run the merged name of each of its datasets.

    Scores can be paired only on the same rows in the same splits, so only such datasets become one.
    """
    merged: dict[object, DatasetRecord] = {}
    names_by_run = []
    for run, tag in zip(runs, tags, strict=True):
        names: dict[str, str] = {}
        for dataset in run.plan.datasets:
            sweep = dataset.sweep
            if sweep:
                sweep = sweep.model_copy(update={"dataset": names[sweep.dataset]})
            identity: object = (dataset.content_hash, dataset.splits_hash, dataset.metric, sweep)
            if identity in merged and merged[identity].name in names.values():
                identity = (identity, dataset.name)  # This run has one table under two names.
            if identity not in merged:
                is_name_taken = any(other.name == dataset.name for other in merged.values())
                name = f"{dataset.name} @ {tag}" if is_name_taken else dataset.name
                merged[identity] = dataset.model_copy(update={"name": name, "sweep": sweep})
            names[dataset.name] = merged[identity].name
        names_by_run.append(names)
    return list(merged.values()), names_by_run


def _estimator_names(
    runs: Sequence[Results], tags: Sequence[str], dataset_names: Sequence[Mapping[str, str]]
) -> list[dict[str, str]]:
    """A name stays as it is only if it means the same in every run that has it. Otherwise it gets the run's tag."""
    ambiguous = _ambiguous_estimators(runs, dataset_names)
    modes_differ = len({origin.settings.mode for run in runs for origin in run.plan.origins}) > 1
    names_by_run = []
    for run, tag in zip(runs, tags, strict=True):
        names = {}
        for estimator in run.plan.estimators:
            needs_tag = modes_differ or estimator.name in ambiguous
            names[estimator.name] = f"{estimator.name} @ {tag}" if needs_tag else estimator.name
        names_by_run.append(names)
    return names_by_run


def _ambiguous_estimators(runs: Sequence[Results], dataset_names: Sequence[Mapping[str, str]]) -> set[str]:
    """Returns the names that stand for several definitions, or for different trials on one split."""
    definitions = defaultdict(set)
    keys_by_split = defaultdict(set)
    for run, datasets in zip(runs, dataset_names, strict=True):
        estimators = {estimator.name: estimator for estimator in run.plan.estimators}
        for trial in run.plan.trials:
            estimator = estimators[trial.estimator]
            settings = run.plan.origins[trial.origin].settings
            definition = estimator.code, digest_of(estimator.libraries), settings.mode, settings.budget
            definitions[estimator.name].add(definition)
            keys_by_split[estimator.name, datasets[trial.dataset], trial.repeat, trial.fold].add(trial.key)
    redefined = {name for name, distinct in definitions.items() if len(distinct) > 1}
    run_differently = {name for (name, *_), keys in keys_by_split.items() if len(keys) > 1}
    return redefined | run_differently


def _merged_estimators(sources: Sequence[_Source], kept: set[str]) -> list[EstimatorRecord]:
    estimators: dict[str, EstimatorRecord] = {}
    for source in sources:
        for estimator in source.run.plan.estimators:
            name = source.estimator_names[estimator.name]
            if name in kept and name not in estimators:
                paired_with = source.estimator_names.get(estimator.paired_with or "")
                estimators[name] = estimator.model_copy(update={"name": name, "paired_with": paired_with})
    return list(estimators.values())


def _merged_metrics(runs: Sequence[Results]) -> list[MetricRecord]:
    metrics: dict[str, MetricRecord] = {}
    for run in runs:
        for metric in run.plan.metrics:
            first = metrics.setdefault(metric.name, metric)
            if first.higher_is_better != metric.higher_is_better:
                raise UsageError(
                    f"The runs disagree on whether a higher {metric.name} is better, so they can't be merged."
                )
    return list(metrics.values())
