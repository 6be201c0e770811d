"""Several runs as one folder. Each trial keeps the run that it came from, and so its machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
class _Entry:
    """One estimator's trials on one dataset, under their merged names."""

    run: Results
    trials: list[tuple[str, PlannedTrial]]  # each with its key in that run

    @property
    def is_finished(self) -> bool:
        return all(key in self.run.trials for key, _ in self.trials)

    @property
    def measurements(self) -> tuple[object, ...]:
        """The same in two runs only if they are copies, as when both were merged from a third."""
        records = (self.run.trials.get(key) for key, _ in self.trials)
        return self.trials[0][1].dataset, *(
            (own.invocation, own.fit_seconds) for own in records if own and own.fit_seconds
        )


def merge(runs: Sequence[Results], out: Path | None) -> Path:
    """Returns the merged folder, which by default is beside the first run."""
    tags = tags_of([run.folder for run in runs])
    datasets, dataset_names = _datasets(runs, tags)
    estimators: dict[str, EstimatorRecord] = {}
    entries: dict[tuple[str, str], _Entry] = {}
    origins: list[Origin] = []
    for run, tag, own_datasets, names in zip(
        runs, tags, dataset_names, _estimator_names(runs, tags, dataset_names), strict=True
    ):
        for one in run.plan.estimators:
            renamed = {"name": names[one.name], "paired_with": names.get(one.paired_with or "")}
            estimators.setdefault(names[one.name], one.model_copy(update=renamed))
        earlier = {entry.measurements for entry in entries.values() if entry.is_finished and entry.measurements[1:]}
        for subject, entry in _entries(run, own_datasets, names, len(origins)).items():
            if entry.measurements not in earlier and not (subject in entries and entries[subject].is_finished):
                entries[subject] = entry
        origins += [own if run.plan.is_merged else own.model_copy(update={"name": tag}) for own in run.plan.origins]

    plan = RunRecord(
        name=" + ".join(tags),
        origins=origins,
        datasets=datasets,
        estimators=[estimators[name] for name in estimators if any(name == own for _, own in entries)],
        metrics=_metrics(runs),
        trials=[trial for entry in entries.values() for _, trial in entry.trials],
    )
    first = runs[0].folder
    beside = first.resolve().parent if first.name in ("", "..") else first.parent
    folder = out or default_folders.for_run(beside / safe_name("+".join(tags)), plan)
    if any(folder.resolve() == run.folder.resolve() for run in runs):
        raise UsageError(f"{folder} is one of the runs to merge. Choose another --out.")
    _copy_trials(list(entries.values()), plan, Store(folder))
    return folder


def _copy_trials(entries: Sequence[_Entry], plan: RunRecord, store: Store) -> None:
    """What an earlier merge left in the folder counts only while the runs still hold the same."""
    sources = {trial.key: (entry.run, entry.run.trials.get(key)) for entry in entries for key, trial in entry.trials}
    held = store.read_trials()
    intact = store.finished(sources)
    stale = {key for key, (_, trial) in sources.items() if key in held and not _is_copy(held[key], trial)}
    with store.recording(plan, discard=sorted(stale)) as save:
        for key, (run, trial) in sources.items():
            if trial is None:
                continue
            is_current = key in held and key not in stale
            if is_current and key in intact:
                continue
            answers = Store(run.folder).read_predictions(trial)
            if not is_current or answers is not None:
                save(trial.model_copy(update={"key": key}), answers)


def _is_copy(copy: TrialRecord, trial: TrialRecord | None) -> bool:
    own = {"key", "predictions_checksum"}
    return trial is not None and copy.model_dump_json(exclude=own) == trial.model_dump_json(exclude=own)


def _entries(
    run: Results, datasets: Mapping[str, str], estimators: Mapping[str, str], first_origin: int
) -> dict[tuple[str, str], _Entry]:
    entries: dict[tuple[str, str], _Entry] = {}
    for trial in run.plan.trials:
        dataset, estimator = subject = datasets[trial.dataset], estimators[trial.estimator]
        moved = {"key": digest_of(trial.key, *subject), "dataset": dataset, "estimator": estimator}
        own = trial.model_copy(update={**moved, "origin": first_origin + trial.origin})
        entries.setdefault(subject, _Entry(run, [])).trials.append((trial.key, own))
    return entries


def tags_of(folders: Sequence[Path]) -> list[str]:
    """The shortest ends of their paths that tell them apart."""
    paths = [folder.resolve().parts for folder in folders]
    length = next(length for length in range(1, max(map(len, paths)) + 1) if _are_distinct(paths, length))
    return ["/".join(path[-length:]) for path in paths]


def _are_distinct(paths: Sequence[tuple[str, ...]], length: int) -> bool:
    return len({path[-length:] for path in paths}) == len(set(paths))


def _datasets(runs: Sequence[Results], tags: Sequence[str]) -> tuple[list[DatasetRecord], list[dict[str, str]]]:
    """Scores can be paired only on the same rows in the same splits. Also each run's names for the merged ones."""
    merged: dict[object, DatasetRecord] = {}
    names: list[dict[str, str]] = []
    for run, tag in zip(runs, tags, strict=True):
        own: dict[str, str] = {}
        for dataset in run.plan.datasets:
            sweep = dataset.sweep and dataset.sweep.model_copy(update={"dataset": own[dataset.sweep.dataset]})
            identity: object = (dataset.content_hash, dataset.splits_hash, dataset.metric, sweep)
            if identity in merged and merged[identity].name in own.values():  # one table under two names in this run
                identity = (identity, dataset.name)
            is_taken = any(other.name == dataset.name for other in merged.values())
            renamed = {"name": f"{dataset.name} @ {tag}" if is_taken else dataset.name, "sweep": sweep}
            own[dataset.name] = merged.setdefault(identity, dataset.model_copy(update=renamed)).name
        names.append(own)
    return list(merged.values()), names


def _estimator_names(
    runs: Sequence[Results], tags: Sequence[str], dataset_names: Sequence[dict[str, str]]
) -> list[dict[str, str]]:
    """A name stays as it is only if it means the same in every run that has it."""
    meanings: dict[tuple[str, ...], set[object]] = {}
    for run, datasets in zip(runs, dataset_names, strict=True):
        estimators = {estimator.name: estimator for estimator in run.plan.estimators}
        for trial in run.plan.trials:
            own, settings = estimators[trial.estimator], run.plan.origins[trial.origin].settings
            meaning = own.code, digest_of(own.libraries), settings.mode, settings.budget
            meanings.setdefault((own.name,), set()).add(meaning)
            split = own.name, datasets[trial.dataset], str(trial.repeat), str(trial.fold)
            meanings.setdefault(split, set()).add(trial.key)
    unlike = {subject[0] for subject, own in meanings.items() if len(own) > 1}
    modes_differ = len({origin.settings.mode for run in runs for origin in run.plan.origins}) > 1
    return [
        {
            one.name: f"{one.name} @ {tag}" if modes_differ or one.name in unlike else one.name
            for one in run.plan.estimators
        }
        for run, tag in zip(runs, tags, strict=True)
    ]


def _metrics(runs: Sequence[Results]) -> list[MetricRecord]:
    metrics: dict[str, MetricRecord] = {}
    for metric in (metric for run in runs for metric in run.plan.metrics):
        if metrics.setdefault(metric.name, metric).higher_is_better != metric.higher_is_better:
            raise UsageError(f"The runs disagree on whether a higher {metric.name} is better, so they can't be merged.")
    return list(metrics.values())
