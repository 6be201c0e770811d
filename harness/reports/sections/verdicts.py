"""The verdict, in plain sentences."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from harness.analysis.dataset_results import FAILURES, DatasetResults
from harness.analysis.rankings import Matchup, Rankings
from harness.analysis.results import Results
from harness.analysis.verdicts import MARGIN, Ranking, Verdict, estimators_of, verdict_of
from harness.core.wording import count
from harness.reports import cells, formatting
from harness.reports.document import CodeBlock, Paragraph

from . import versions
from .refit_code import refit_code

_MOST_DATASETS_SPELLED_OUT = 6


def of_run(run: Results) -> list[Paragraph | CodeBlock]:
    """Returns what the page opens with, and the terminal ends with."""
    by_dataset = run.without_sweeps
    if len(by_dataset) == 1:
        return of_dataset(by_dataset[0])
    rankings = run.rankings
    blocks: list[Paragraph | CodeBlock] = []
    if rankings:
        blocks += _overall(rankings)
    if len(by_dataset) <= _MOST_DATASETS_SPELLED_OUT or not rankings:
        blocks += [Paragraph(_short_verdict(results)) for results in by_dataset]
        blocks += [Paragraph(sentence) for results in by_dataset for sentence in versions.sentences(results)]
    blocks += [Paragraph(caveat, "notice") for caveat in _trial_caveats(by_dataset)]
    if warned := [results.dataset.name for results in by_dataset if results.dataset.warnings]:
        blocks.append(Paragraph(f"See the warnings about {formatting.joined(warned)} before you trust this.", "notice"))
    if rankings and (verdict := verdict_of(rankings)):
        # The example is the dataset on which the recommended estimator ranks best.
        example = min(rankings.matchups(verdict.recommended, verdict.recommended), key=_rank_of_first)
        blocks += _refit(example.results, example.first)
    return blocks


def _rank_of_first(matchup: Matchup) -> float:
    rank = float(matchup.results.ranks[matchup.first])
    return math.inf if math.isnan(rank) else rank


def of_dataset(results: DatasetResults) -> list[Paragraph | CodeBlock]:
    warnings = [Paragraph(warning, "notice") for warning in (*_trial_caveats([results]), *results.dataset.warnings)]
    verdict = verdict_of(results)
    if verdict is None:
        return [Paragraph(_short_verdict(results), "bad"), *warnings]
    return [
        Paragraph(" ".join([_best_score(results, verdict), *_significance(results, verdict)]), "lead"),
        Paragraph(_recommendation(results, verdict), "lead"),
        *(Paragraph(sentence) for sentence in versions.sentences(results)),
        *(Paragraph(caveat, "notice") for caveat in _verdict_caveats(results, verdict)),
        *warnings,
        *_refit(results, verdict.recommended),
    ]


def _best_score(results: DatasetResults, verdict: Verdict) -> str:
    if len(results.ranked) > 1:
        winner = _most_accurate(results)
    else:
        winner = f"{results.estimators[verdict.best].name} is the only one ranked"
    score = results.score_of(verdict.best)
    show = partial(formatting.score, like=score.value)
    measured = show(score.value)
    if ends := cells.ends(score, show):
        measured += f" (95% interval {ends})"
    return f"On {results.dataset.name}, {winner}, with {results.dataset.metric} {measured}."


def _most_accurate(ranking: Ranking) -> str:
    ranks = ranking.ranks if isinstance(ranking, DatasetResults) else ranking.mean_rank.value
    best_rank = ranks[ranking.ranked[0]]
    estimators = estimators_of(ranking)
    first, *tied = (estimators[index].name for index in ranking.ranked if ranks[index] == best_rank)
    if tied:
        return f"{first}, level with {formatting.joined(tied)}, is the most accurate"
    return f"{first} is the most accurate"


def _short_verdict(results: DatasetResults) -> str:
    verdict = verdict_of(results)
    if verdict is None:
        return f"On {results.dataset.name}, no estimator has a score on all of its splits, so there is no verdict."
    sentences = [f"On {results.dataset.name}, {_most_accurate(results)}."]
    if verdict.alike:
        sentences.append(f"{count(len(verdict.alike), 'other')} can't be told apart from it.")
    if verdict.recommended != verdict.best:
        sentences.append(f"{results.estimators[verdict.recommended].name} is faster, and within {MARGIN:.0%} of it.")
    return " ".join(sentences)


def _overall(rankings: Rankings) -> Iterator[Paragraph]:
    if verdict := verdict_of(rankings):
        rank = f"a mean rank of {rankings.mean_rank.value[verdict.best]:.1f} among {len(rankings.ranked)}"
        best = f"Over {len(rankings.by_dataset)} datasets, {_most_accurate(rankings)}, with {rank}."
        yield Paragraph(" ".join([best, *_significance(rankings, verdict)]), "lead")
        yield Paragraph(_recommendation(rankings, verdict), "lead")
    for sentence in _without_mean_rank(rankings):
        yield Paragraph(sentence, "quiet")
    failing = dict.fromkeys(name for results in rankings.by_dataset for name in _with_failures(results))
    if failing:
        names = formatting.joined(list(failing))
        yield Paragraph(f"{names} had failures, and came last wherever that happened.", "notice")


def _without_mean_rank(rankings: Rankings) -> Iterator[str]:
    total = len(rankings.by_dataset)
    names_by_count = defaultdict(list)
    for estimator, datasets in zip(rankings.estimators, rankings.dataset_counts, strict=True):
        if datasets < total:
            names_by_count[datasets].append(estimator.name)
    for datasets, names in sorted(names_by_count.items(), reverse=True):
        rating = "it has an Elo rating" if len(names) == 1 else "they have Elo ratings"
        yield f"{formatting.joined(names, 4)} ran on {datasets} of the {total} datasets: {rating}, but no mean rank."


def _with_failures(results: DatasetResults) -> list[str]:
    return [estimator.name for estimator in results.estimators if estimator.count(*FAILURES)]


def _significance(ranking: Ranking, verdict: Verdict) -> list[str]:
    """Says which estimators can't be told apart from the best."""
    if len(ranking.ranked) == 1:
        return []
    if not verdict.alike:
        return ["It is measurably better than each of the others."]
    estimators = estimators_of(ranking)
    alike = formatting.joined([estimators[index].name for index in verdict.alike])
    sentences = [f"{alike} can't be told apart from it."]
    if isinstance(ranking, DatasetResults) and _is_baseline_unbeaten(ranking, verdict):
        sentences.append("So no estimator is shown to beat the baseline.")
    return sentences


def _is_baseline_unbeaten(results: DatasetResults, verdict: Verdict) -> bool:
    baselines = [index for index in (verdict.best, *verdict.alike) if results.estimators[index].is_baseline]
    if not baselines:
        return False
    ranked_above = results.ranked[: results.ranked.index(baselines[0])]
    return not any(results.differ(index, baselines[0]) for index in ranked_above)


def _recommendation(ranking: Ranking, verdict: Verdict) -> str:
    where = "" if isinstance(ranking, DatasetResults) else " on every dataset"
    if verdict.recommended == verdict.best:
        return _recommend_the_best(ranking, verdict.best, where)
    estimators = estimators_of(ranking)
    recommended = estimators[verdict.recommended].name
    best = estimators[verdict.best].name
    loss = ranking.loses_at_most(verdict.recommended, verdict.best)
    time_ratio = ranking.ratio("fit_seconds", verdict.best, verdict.recommended)
    assert time_ratio is not None
    return (
        f"Use {recommended}. With 95% confidence it loses at most {loss:.2%} against {best}{where}, "
        f"within the margin of {MARGIN:.0%}, and {best} takes {cells.ratio_in_words(time_ratio, 'the time to fit')}."
    )


def _recommend_the_best(ranking: Ranking, best: int, where: str) -> str:
    estimators = estimators_of(ranking)
    name = estimators[best].name
    others = [index for index in ranking.ranked if index != best]
    if estimators[best].is_baseline or all(estimators[other].is_baseline for other in others):
        return f"Use {name}."
    if not any(ranking.ratio("fit_seconds", best, other) for other in others):
        return f"Use {name}. Its fit time can't be compared with the others', so speed had no say."
    return f"Use {name}. No faster estimator is shown to lose less than {MARGIN:.0%} against it{where}."


def _trial_caveats(by_dataset: Sequence[DatasetResults]) -> list[str]:
    """Says which estimators are missing from the verdict, and whose scores are not those of properly fitted models."""
    return [*_skipped(by_dataset), *_unscored(by_dataset), *_fit_warnings(by_dataset)]


def _skipped(by_dataset: Sequence[DatasetResults]) -> Iterator[str]:
    names_by_reason = defaultdict(list)
    for results in by_dataset:
        for estimator in results.estimators:
            for trial in estimator.trials:
                if trial and trial.status == "skipped":
                    names_by_reason[trial.message.rstrip(".")].append(estimator.name)
    for reason, names in names_by_reason.items():
        yield f"Skipped {_joined_once(names)}: {reason}."


def _unscored(by_dataset: Sequence[DatasetResults]) -> Iterator[str]:
    names_by_metric = defaultdict(list)
    for results in by_dataset:
        for estimator, losses in zip(results.estimators, results.losses, strict=True):
            if estimator.succeeded and np.isnan(losses).all() and results.ranked:
                names_by_metric[results.dataset.metric].append(estimator.name)
    for metric, names in names_by_metric.items():
        yield f"Not ranked, for lack of a {metric}: {_joined_once(names)}."


def _joined_once(names: Sequence[str]) -> str:
    return formatting.joined(list(dict.fromkeys(names)))


def _fit_warnings(by_dataset: Sequence[DatasetResults]) -> Iterator[str]:
    fits: Counter[str] = Counter()
    warnings: Counter[tuple[str, str]] = Counter()
    for results in by_dataset:
        for estimator in results.estimators:
            fits[estimator.name] += len(estimator.succeeded)
            warnings.update((estimator.name, warning) for trial in estimator.succeeded for warning in trial.warnings)
    for (name, warning), times in warnings.items():
        yield f"In {times} of {count(fits[name], 'fit')}, {name} {warning}."


def _verdict_caveats(results: DatasetResults, verdict: Verdict) -> Iterator[str]:
    if failing := _with_failures(results):
        yield f"{formatting.joined(failing)} had failures, and so can't win."
    if len({results.estimators[index].machine for index in (verdict.best, *verdict.alike)}) > 1:
        yield "These differ in machine or thread count. Times are compared only among like ones."
    if verdict.alike and all(math.isnan(results.p_values[verdict.best, index]) for index in verdict.alike):
        yield "There are too few test rows or splits to tell any two apart."
    elif results.dataset.splits == 1 and len(results.ranked) > 1 and not _was_reseeded(results):
        yield "One split shows only large differences, and gives times no interval. --folds 3 shows more."


def _was_reseeded(results: DatasetResults) -> bool:
    return any(trial.reseeded for estimator in results.estimators for trial in estimator.succeeded)


def _refit(results: DatasetResults, index: int) -> list[Paragraph | CodeBlock]:
    estimator = results.estimators[index]
    return [
        Paragraph(f"To fit {estimator.name} on all of {results.dataset.name}:", "quiet"),
        CodeBlock(refit_code(results.dataset, estimator)),
    ]
