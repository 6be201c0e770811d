"""The verdict, in plain sentences."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from harness.analysis.dataset_results import FAILURES, DatasetResults
from harness.analysis.rankings import Rankings
from harness.analysis.results import Results
from harness.analysis.verdicts import MARGIN, Verdict, estimators_of, verdict_of
from harness.core.wording import count
from harness.reports import cells, formatting
from harness.reports.document import Code, Text

from . import versions
from .refit_code import refit_code

_MOST_DATASETS_SPELLED_OUT = 6


def of_run(results: Results) -> list[Text | Code]:
    """What the page opens with, and the terminal ends with."""
    contests, standings = results.own_contests, results.standings
    if len(contests) == 1:
        return of_dataset(contests[0])
    blocks: list[Text | Code] = list(_overall(standings)) if standings else []
    if len(contests) <= _MOST_DATASETS_SPELLED_OUT or not standings:
        blocks += [Text(_in_brief(contest)) for contest in contests]
        blocks += [Text(sentence) for contest in contests for sentence in versions.sentences(contest)]
    blocks += [Text(caveat, "notice") for caveat in _about_trials(contests)]
    if warned := [contest.dataset.name for contest in contests if contest.dataset.warnings]:
        blocks.append(Text(f"See the warnings about {formatting.joined(warned)} before you trust this.", "notice"))
    if standings and (verdict := verdict_of(standings)):
        meetings = standings.meetings(verdict.recommended, verdict.recommended)
        contest, (place, _) = min(meetings, key=lambda one: np.nan_to_num(one[0].ranks[one[1][0]], nan=np.inf))
        blocks += _refit(contest, place)
    return blocks


def of_dataset(contest: DatasetResults) -> list[Text | Code]:
    warnings = [Text(warning, "notice") for warning in (*_about_trials([contest]), *contest.dataset.warnings)]
    if (verdict := verdict_of(contest)) is None:
        return [Text(_in_brief(contest), "bad"), *warnings]
    dataset, best = contest.dataset, contest.entrants[verdict.best]
    score = contest.score_of(verdict.best)
    standing = _first_place(contest) if len(contest.ranked) > 1 else f"{best.name} is the only one ranked"
    ends = cells.ends(score, lambda value: formatting.score(value, score.value))
    measured = formatting.score(score.value, score.value) + f" (95% interval {ends})" * bool(ends)
    sentences = [f"On {dataset.name}, {standing}, with {dataset.metric} {measured}."]
    sentences += _alike(contest, verdict)
    return [
        Text(" ".join(sentences), "lead"),
        Text(_recommendation(contest, verdict), "lead"),
        *(Text(sentence) for sentence in versions.sentences(contest)),
        *(Text(caveat, "notice") for caveat in _caveats(contest, verdict)),
        *warnings,
        *_refit(contest, verdict.recommended),
    ]


def _first_place(field: DatasetResults | Rankings) -> str:
    ranks = field.ranks if isinstance(field, DatasetResults) else field.mean_rank.value
    first, *equals = (estimators_of(field)[at].name for at in field.ranked if ranks[at] == ranks[field.ranked[0]])
    return f"{first}{f', level with {formatting.joined(equals)},' if equals else ''} is the most accurate"


def _in_brief(contest: DatasetResults) -> str:
    if (verdict := verdict_of(contest)) is None:
        return f"On {contest.dataset.name}, no estimator has a score on all of its splits, so there is no verdict."
    sentences = [f"On {contest.dataset.name}, {_first_place(contest)}."]
    if verdict.alike:
        sentences.append(f"{count(len(verdict.alike), 'other')} can't be told apart from it.")
    if verdict.recommended != verdict.best:
        sentences.append(f"{contest.entrants[verdict.recommended].name} is faster, and within {MARGIN:.0%} of it.")
    return " ".join(sentences)


def _overall(standings: Rankings) -> Iterator[Text]:
    datasets = len(standings.contests)
    if verdict := verdict_of(standings):
        rank = f"a mean rank of {standings.mean_rank.value[verdict.best]:.1f} among {len(standings.ranked)}"
        best = f"Over {datasets} datasets, {_first_place(standings)}, with {rank}."
        yield Text(" ".join([best, *_alike(standings, verdict)]), "lead")
        yield Text(_recommendation(standings, verdict), "lead")
    for own in sorted({own for own in standings.datasets if own < datasets}, reverse=True):
        names = [one.name for one, ran in zip(standings.estimators, standings.datasets, strict=True) if ran == own]
        rating = "it has an Elo rating" if len(names) == 1 else "they have Elo ratings"
        yield Text(
            f"{formatting.joined(names, 4)} ran on {own} of the {datasets} datasets: {rating}, but no mean rank.",
            "quiet",
        )
    failing = {one.name: None for contest in standings.contests for one in contest.entrants if one.count(*FAILURES)}
    if failing:
        yield Text(f"{formatting.joined(list(failing))} had failures, and came last wherever that happened.", "notice")


def _alike(field: DatasetResults | Rankings, verdict: Verdict) -> list[str]:
    estimators = estimators_of(field)
    if len(field.ranked) == 1:
        return []
    if not verdict.alike:
        return ["It is measurably better than each of the others."]
    sentences = [
        f"{formatting.joined([estimators[place].name for place in verdict.alike])} can't be told apart from it."
    ]
    for baseline in [place for place in (verdict.best, *verdict.alike) if estimators[place].is_baseline][:1]:
        above = field.ranked[: field.ranked.index(baseline)]
        if isinstance(field, DatasetResults) and not any(field.differ(place, baseline) for place in above):
            sentences.append("So no estimator is shown to beat the baseline.")
    return sentences


def _recommendation(field: DatasetResults | Rankings, verdict: Verdict) -> str:
    estimators, place = estimators_of(field), verdict.recommended
    name, best = estimators[place].name, estimators[verdict.best].name
    where = "" if isinstance(field, DatasetResults) else " on every dataset"
    if place == verdict.best:
        if sum(not estimators[one].is_baseline for one in field.ranked) < 2 or estimators[place].is_baseline:
            return f"Use {name}."
        if not any(field.ratio("fit_seconds", place, other) for other in field.ranked if other != place):
            return f"Use {name}. Its fit time can't be compared with the others', so speed had no say."
        return f"Use {name}. No faster estimator is shown to lose less than {MARGIN:.0%} against it{where}."
    ratio = field.ratio("fit_seconds", verdict.best, place)
    assert ratio is not None
    time = f"{formatting.times(ratio.value)} the time to fit"
    if ends := cells.ends(ratio, formatting.times):
        time += f" ({ends})"
    return (
        f"Use {name}. With 95% confidence it loses at most {field.loses_at_most(place, verdict.best):.2%} "
        f"against {best}{where}, within the margin of {MARGIN:.0%}, and {best} takes {time}."
    )


def _about_trials(contests: Sequence[DatasetResults]) -> Iterator[str]:
    """Who is missing from the verdict, and whose score is not that of a properly fitted model."""
    skipped: dict[str, dict[str, None]] = {}
    unscored: dict[str, dict[str, None]] = {}
    warned: Counter[tuple[str, str]] = Counter()
    fits: Counter[str] = Counter()
    for contest in contests:
        for entrant, losses in zip(contest.entrants, contest.losses, strict=True):
            for trial in entrant.trials:
                if trial and trial.status == "skipped":
                    skipped.setdefault(trial.message.rstrip("."), {})[entrant.name] = None
            if entrant.succeeded and np.isnan(losses).all() and contest.ranked:
                unscored.setdefault(contest.dataset.metric, {})[entrant.name] = None
            fits[entrant.name] += len(entrant.succeeded)
            warned.update((entrant.name, warning) for trial in entrant.succeeded for warning in trial.warnings)
    for reason, names in skipped.items():
        yield f"Skipped {formatting.joined(list(names))}: {reason}."
    for metric, names in unscored.items():
        yield f"Not ranked, for lack of a {metric}: {formatting.joined(list(names))}."
    for (name, warning), times in warned.items():
        yield f"In {times} of {count(fits[name], 'fit')}, {name} {warning}."


def _caveats(contest: DatasetResults, verdict: Verdict) -> Iterator[str]:
    if failed := [entrant.name for entrant in contest.entrants if entrant.count(*FAILURES)]:
        yield f"{formatting.joined(failed)} had failures, and so can't win."
    if len({contest.entrants[place].machine for place in (verdict.best, *verdict.alike)}) > 1:
        yield "These differ in machine or thread count. Times are compared only among like ones."
    if verdict.alike and all(math.isnan(contest.p_values[verdict.best, place]) for place in verdict.alike):
        yield "There are too few test rows or splits to tell any two apart."
    elif contest.dataset.splits == 1 and len(contest.ranked) > 1 and not _was_reseeded(contest):
        yield "One split shows only large differences, and gives times no interval. --folds 3 shows more."


def _was_reseeded(contest: DatasetResults) -> bool:
    return any(trial.reseeded for entrant in contest.entrants for trial in entrant.succeeded)


def _refit(contest: DatasetResults, place: int) -> list[Text | Code]:
    entrant = contest.entrants[place]
    lead = Text(f"To fit {entrant.name} on all of {contest.dataset.name}:", "quiet")
    return [lead, Code(refit_code(contest.dataset, entrant))]
