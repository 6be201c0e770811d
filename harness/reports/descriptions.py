"""The wording that the terminal and the page have in common."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from harness.analysis.dataset_results import DatasetResults, machines_of
from harness.analysis.results import Results
from harness.core.wording import count, listing
from harness.planning.modes import QUESTIONS
from harness.storage.records import DatasetRecord, Origin, RunRecord, Settings

_CLASSES_NAMED = 6
READING_SCORES = "Scores: mean ± its 95% interval. Times and memory: medians. ≈ can't be told apart from the best."
_FLAGS = {
    "mixed_invocations": "† This ratio mixes invocations, or kinds of processor. --fresh times fits side by side.",
    "unmatched": "An unmatched estimator declares no vocabulary, so it ran with its own settings.",
}
_IN_PROCESS = "These trials shared the main process and had no warm-up, so their time and memory are not to be trusted."
_UNTUNED = "An untuned estimator has nothing to search, so it ran as in the converged mode."
_SKIPS_LISTED = 20  # for one reason; more are only counted


@dataclass(frozen=True)
class Setback:
    """Trials of one estimator on one dataset that failed, or were skipped, in the same way."""

    dataset: str
    estimator: str
    status: str
    message: str
    details: str
    trials: int

    def __str__(self) -> str:
        return f"{self.estimator} on {self.dataset}, {self.trials} × {self.status}: {self.message}"


def headline(results: Results) -> str:
    plan = results.plan
    questions = [_question(origin.settings, _threads_used(results, origin)) for origin in plan.origins]
    if len(set(questions)) == 1:
        return questions[0]
    return " ".join(f"{origin.name}: {question}." for origin, question in zip(plan.origins, questions, strict=True))


def _threads_used(results: Results, origin: Origin) -> str:
    entrants = [entrant for contest in results.own_contests for entrant in contest.entrants]
    *fewer, most = sorted({one.threads for one in entrants if one.origin is origin} or {origin.settings.threads})
    return " or ".join([*map(str, fewer), count(most, "thread")])


def _question(settings: Settings, threads: str) -> str:
    budget = settings.budget
    search = (
        "" if not budget else f"{budget.seconds:g} s" if budget.seconds else count(budget.candidates or 0, "candidate")
    )
    details = [f"{settings.mode} mode", search and f"{search} for each search", threads]
    return f"{QUESTIONS[settings.mode]} ({', '.join(filter(None, details))})"


def direction(contest: DatasetResults) -> str:
    return f"{contest.dataset.metric} ({'higher' if contest.higher_is_better else 'lower'} is better)"


def describe_dataset(dataset: DatasetRecord) -> str:
    task: str = dataset.task
    shares = {label: f"{rows / dataset.rows:.1%} {label!r}" for label, rows in dataset.class_counts.items()}
    if task == "binary":
        task += f" ({list(shares.values())[1]}, the positive class)"
    elif task == "multiclass":
        task = f"{len(shares)} classes ({listing(shares.values(), _CLASSES_NAMED)})"
    rows = f"{dataset.rows:,} {'weighted ' * dataset.weighted}rows"
    return f"{task}, {rows} × {count(dataset.features, 'feature')}, {dataset.splitting}"


def describe_columns(dataset: DatasetRecord, most: int) -> Iterator[str]:
    totals = {"numeric": dataset.features - dataset.categorical_features, "categorical": dataset.categorical_features}
    for kind, total in totals.items():
        names = [column.name for column in dataset.columns if column.is_categorical == (kind == "categorical")][:most]
        if total:
            yield f"{total:,} {kind}: {', '.join(names)}{', ...' * (total > len(names))}"


def trial_notes(contest: DatasetResults) -> list[str]:
    """On how the splits were prepared, and on what befell each estimator."""
    return list(dict.fromkeys(note for one in contest.entrants for own in one.trials if own for note in own.notes))


def footnotes(results: Results) -> list[str]:
    plan, summary = results.plan, results.summary
    is_crowded = any(trial.threads > plan.origins[trial.origin].environment.cores for trial in plan.trials)
    notes = [
        *(note for column, note in _FLAGS.items() if summary[column].any()),
        *[_UNTUNED] * any(estimator.untuned for estimator in plan.estimators),
        *[_IN_PROCESS] * any(origin.settings.in_process for origin in plan.origins),
        *["Some fits had more threads than the machine has cores."] * is_crowded,
        *[f"Not run yet: {count(results.not_run, 'trial')}. Repeat the command to go on."] * bool(results.not_run),
    ]
    cards = dict.fromkeys(origin.environment.gpu for origin in plan.origins if origin.environment.gpu)
    on_cards = [f"Fitted on a GPU ({card}). Memory is the host's, unless it says GPU." for card in cards]
    return [*_machines(plan), *_cluster(results), *on_cards, *_contention(results), *notes]


def _contention(results: Results) -> Iterator[str]:
    datasets: dict[int, list[str]] = {}
    for contest in results.own_contests:
        for threads in {one.threads for one in contest.entrants if one.threads < one.origin.settings.threads}:
            datasets.setdefault(threads, []).append(contest.dataset.name)
    for threads, names in datasets.items():
        used = count(threads, "thread")
        yield f"Other programs held cores, so every estimator was timed with {used} on {listing(names)}."
    entrants = [entrant for contest in results.contests for entrant in contest.entrants]
    if contended := sum(trial.contended for entrant in entrants for trial in entrant.succeeded):
        yield (
            f"Other programs took CPU time from {count(contended, 'trial')}. The scores count, but those times "
            "are in no ratio, chart or verdict, and are shown with a * only for lack of others. "
            "Repeat the command to time them again."
        )


def _cluster(results: Results) -> Iterator[str]:
    own = (trial.machine for one in results.plan.trials if (trial := results.trials.get(one.key)) and trial.machine)
    trials = Counter((machine.machine_id[:8], machine.processor) for machine in own)
    machines = [f"{name} ({processor}, {count(number, 'trial')})" for (name, processor), number in trials.items()]
    if len(machines) > 1:
        yield f"The times come from {len(machines)} machines of a cluster: {listing(machines, 3)}."


def _machines(plan: RunRecord) -> Iterator[str]:
    origins = {letter: origin for letter, origin in zip(machines_of(plan), plan.origins, strict=True) if letter}
    if origins:
        yield "The costs come from different machines or thread counts. Each has a letter, and no ratio mixes two."
    for letter, origin in origins.items():
        machine, threads = origin.environment, count(origin.settings.threads, "thread")
        yield f"[{letter}] {machine.gpu or machine.processor}, {threads}, machine {machine.machine_id[:8]}"


def setbacks(results: Results) -> list[Setback]:
    groups: dict[tuple[str, str, str, str], list[str]] = {}
    for planned in results.plan.trials:
        if (trial := results.trials.get(planned.key)) and trial.status != "ok":
            groups.setdefault((planned.dataset, planned.estimator, trial.status, trial.message), []).append(
                trial.details
            )
    found = [Setback(*key, details=details[0], trials=len(details)) for key, details in groups.items()]
    for reason in dict.fromkeys(one.message for one in found if one.status == "skipped"):
        alike = [one for one in found if (one.status, one.message) == ("skipped", reason)]
        if len(alike) > _SKIPS_LISTED:
            datasets = count(len({one.dataset for one in alike}), "dataset")
            estimators = count(len({one.estimator for one in alike}), "estimator")
            found = [one for one in found if (one.status, one.message) != ("skipped", reason)]
            found.append(Setback(datasets, estimators, "skipped", reason, "", sum(one.trials for one in alike)))
    return found
