"""The wording that the terminal and the page have in common."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from harness.analysis.dataset_results import DatasetResults, machines_of
from harness.analysis.results import Results
from harness.core.wording import count, listing
from harness.planning.modes import QUESTIONS
from harness.storage.records import DatasetRecord, Origin, RunRecord, Settings

_CLASSES_NAMED = 6
READING_SCORES = "Scores: mean ± its 95% interval. Times and memory: medians. ≈ can't be told apart from the best."
_TIMED_APART = "† This ratio mixes invocations, or kinds of processor. --fresh times fits side by side."
_UNMATCHED = "An unmatched estimator declares no vocabulary, so it ran with its own settings."
_IN_PROCESS = "These trials shared the main process and had no warm-up, so their time and memory are not to be trusted."
_UNTUNED = "An untuned estimator has nothing to search, so it ran as in the converged mode."
_SKIPS_LISTED = 20  # More skips for one reason are only counted.


@dataclass(frozen=True)
class UnsuccessfulTrials:
    """Trials of one estimator on one dataset that failed, or were skipped, in the same way."""

    dataset: str
    estimator: str
    status: str
    message: str
    details: str
    trials: int

    @property
    def were_skipped(self) -> bool:
        return self.status == "skipped"

    def __str__(self) -> str:
        return f"{self.estimator} on {self.dataset}, {self.trials} × {self.status}: {self.message}"


def headline(run: Results) -> str:
    """Returns the question that the run answers. A merged folder may answer one for each of its runs."""
    origins = run.plan.origins
    questions = [_question(origin.settings, _threads_used(run, origin)) for origin in origins]
    if len(set(questions)) == 1:
        return questions[0]
    return " ".join(f"{origin.name}: {question}." for origin, question in zip(origins, questions, strict=True))


def _threads_used(run: Results, origin: Origin) -> str:
    estimators = [estimator for results in run.without_sweeps for estimator in results.estimators]
    used = {estimator.threads for estimator in estimators if estimator.origin is origin}
    if not used:
        used = {origin.settings.threads}
    *fewer, most = sorted(used)
    return " or ".join([*map(str, fewer), count(most, "thread")])


def _question(settings: Settings, threads: str) -> str:
    details = [f"{settings.mode} mode"]
    if budget := settings.budget:
        limit = f"{budget.seconds:g} s" if budget.seconds else count(budget.candidates or 0, "candidate")
        details.append(f"{limit} for each search")
    details.append(threads)
    return f"{QUESTIONS[settings.mode]} ({', '.join(details)})"


def metric_and_direction(results: DatasetResults) -> str:
    direction = "higher" if results.higher_is_better else "lower"
    return f"{results.dataset.metric} ({direction} is better)"


def describe_dataset(dataset: DatasetRecord) -> str:
    rows = "weighted rows" if dataset.weighted else "rows"
    shape = f"{dataset.rows:,} {rows} × {count(dataset.features, 'feature')}"
    return f"{_describe_task(dataset)}, {shape}, {dataset.splitting}"


def _describe_task(dataset: DatasetRecord) -> str:
    task = dataset.posed_task
    if not task.is_classification:
        return task.name
    shares = [f"{rows / dataset.rows:.1%} {label!r}" for label, rows in dataset.class_counts.items()]
    if task.is_multiclass:
        return f"{len(shares)} classes ({listing(shares, _CLASSES_NAMED)})"
    return f"{task.name} ({shares[1]}, the positive class)"


def describe_columns(dataset: DatasetRecord, most: int) -> Iterator[str]:
    """Yields a line for the numeric columns and a line for the categorical ones. Each names at most `most`."""
    numeric = [column.name for column in dataset.columns if not column.is_categorical]
    categorical = [column.name for column in dataset.columns if column.is_categorical]
    if numeric_features := dataset.features - dataset.categorical_features:
        yield _describe_kind("numeric", numeric_features, numeric[:most])
    if dataset.categorical_features:
        yield _describe_kind("categorical", dataset.categorical_features, categorical[:most])


def _describe_kind(kind: str, total: int, names: list[str]) -> str:
    line = f"{total:,} {kind}: {', '.join(names)}"
    return f"{line}, ..." if total > len(names) else line


def trial_notes(results: DatasetResults) -> list[str]:
    """Returns the trials' distinct notes, on how the splits were prepared and what happened to each estimator."""
    trials = [trial for estimator in results.estimators for trial in estimator.trials if trial]
    return list(dict.fromkeys(note for trial in trials for note in trial.notes))


def footnotes(run: Results) -> list[str]:
    plan = run.plan
    notes = [*_machine_notes(plan), *_cluster_notes(run), *_gpu_notes(plan), *timing_notes(run)]
    if run.summary["unmatched"].any():
        notes.append(_UNMATCHED)
    if any(estimator.untuned for estimator in plan.estimators):
        notes.append(_UNTUNED)
    if any(origin.settings.in_process for origin in plan.origins):
        notes.append(_IN_PROCESS)
    if any(trial.threads > plan.origins[trial.origin].environment.cores for trial in plan.trials):
        notes.append("Some fits had more threads than the machine has cores.")
    if run.not_run:
        notes.append(f"Not run yet: {count(run.not_run, 'trial')}. Repeat the command to go on.")
    return notes


def timing_notes(run: Results) -> Iterator[str]:
    """Yields the footnotes about times that were disturbed, or not taken side by side."""
    yield from _contention_notes(run)
    if run.summary["mixed_invocations"].any():
        yield _TIMED_APART


def _machine_notes(plan: RunRecord) -> Iterator[str]:
    origins = {letter: origin for letter, origin in zip(machines_of(plan), plan.origins, strict=True) if letter}
    if origins:
        yield "The costs come from different machines or thread counts. Each has a letter, and no ratio mixes two."
    for letter, origin in origins.items():
        machine = origin.environment
        threads = count(origin.settings.threads, "thread")
        yield f"[{letter}] {machine.gpu or machine.processor}, {threads}, machine {machine.machine_id[:8]}"


def _cluster_notes(run: Results) -> Iterator[str]:
    trials_by_machine: Counter[tuple[str, str]] = Counter()
    for planned in run.plan.trials:
        trial = run.trials.get(planned.key)
        if trial and trial.machine:
            trials_by_machine[trial.machine.machine_id[:8], trial.machine.processor] += 1
    machines = [
        f"{name} ({processor}, {count(trials, 'trial')})" for (name, processor), trials in trials_by_machine.items()
    ]
    if len(machines) > 1:
        yield f"The times come from {len(machines)} machines of a cluster: {listing(machines, 3)}."


def _gpu_notes(plan: RunRecord) -> Iterator[str]:
    for gpu in dict.fromkeys(origin.environment.gpu for origin in plan.origins):
        if gpu:
            yield f"Fitted on a GPU ({gpu}). Memory is the host's, unless it says GPU."


def _contention_notes(run: Results) -> Iterator[str]:
    datasets_by_threads = defaultdict(list)
    for results in run.without_sweeps:
        reduced = {
            estimator.threads
            for estimator in results.estimators
            if estimator.threads < estimator.origin.settings.threads
        }
        for threads in reduced:
            datasets_by_threads[threads].append(results.dataset.name)
    for threads, datasets in datasets_by_threads.items():
        used = count(threads, "thread")
        yield f"Other programs held cores, so every estimator was timed with {used} on {listing(datasets)}."

    estimators = [estimator for results in run.by_dataset for estimator in results.estimators]
    if contended := sum(trial.contended for estimator in estimators for trial in estimator.succeeded):
        yield (
            f"Other programs took CPU time from {count(contended, 'trial')}. The scores count, but those times "
            "are in no ratio, chart or verdict, and are shown with a * only for lack of others. "
            "Repeat the command to time them again."
        )


def unsuccessful_trials(run: Results) -> list[UnsuccessfulTrials]:
    details_by_kind = defaultdict(list)
    for planned in run.plan.trials:
        trial = run.trials.get(planned.key)
        if trial and trial.status != "ok":
            details_by_kind[planned.dataset, planned.estimator, trial.status, trial.message].append(trial.details)
    groups = [
        UnsuccessfulTrials(*kind, details=details[0], trials=len(details)) for kind, details in details_by_kind.items()
    ]
    return _with_common_skips_counted(groups)


def _with_common_skips_counted(groups: list[UnsuccessfulTrials]) -> list[UnsuccessfulTrials]:
    """Replaces the many groups that were skipped for one reason by a count of them, which goes last."""
    skips_by_reason = defaultdict(list)
    for group in groups:
        if group.were_skipped:
            skips_by_reason[group.message].append(group)
    common = {reason: skips for reason, skips in skips_by_reason.items() if len(skips) > _SKIPS_LISTED}
    listed = [group for group in groups if not (group.were_skipped and group.message in common)]
    for reason, skips in common.items():
        datasets = count(len({group.dataset for group in skips}), "dataset")
        estimators = count(len({group.estimator for group in skips}), "estimator")
        trials = sum(group.trials for group in skips)
        listed.append(UnsuccessfulTrials(datasets, estimators, "skipped", reason, details="", trials=trials))
    return listed
