"""Naming the versions of an estimator that ran in several environments, and saying how they compare."""

from collections.abc import Iterator

from harness.analysis.comparing.pairs import Pair, pairs_within
from harness.analysis.dataset_results import DatasetResults, EstimatorResults
from harness.core.spec_strings import label_without_env
from harness.reports import cells, formatting


def version_of(entrant: EstimatorResults, contest: DatasetResults) -> str:
    """Such as "xgboost 3.2.0": what sets it apart from its other environments, or from the harness's own."""
    name = label_without_env(entrant.name)
    siblings = [other for other in contest.entrants if label_without_env(other.name) == name and other.succeeded]
    if not entrant.succeeded or not any(sibling.estimator.python for sibling in siblings):
        return ""
    versions = _versions(entrant)
    others = [_versions(sibling) for sibling in siblings if sibling is not entrant]
    if not others:
        own_library = name.partition("[")[0]
        others = [versions | {"Python": entrant.origin.environment.python, own_library: ""}]
    return ", ".join(
        f"{library} {version}"
        for library, version in versions.items()
        if any(other.get(library) != version for other in others)
    )


def sentences(contest: DatasetResults) -> Iterator[str]:
    """One for each later version, against the first."""
    for pair in pairs_within([contest]):
        if len(pair.both.ranked) == 2:
            yield _sentence(pair, contest)


def _sentence(pair: Pair, contest: DatasetResults) -> str:
    old, new = (_with_version(entrant, contest) for entrant in pair.both.entrants)
    old_score, new_score = pair.both.score(contest.dataset.metric).value
    shown = [formatting.score(score, like=old_score) for score in (new_score, old_score)]
    scores = f"{contest.dataset.metric} {shown[0]} against {shown[1]}"
    if not pair.both.differ(0, 1):
        accuracy = "can't be told apart from"
    elif pair.both.ranked[0] == 1:
        accuracy = "is more accurate than"
    else:
        accuracy = "is less accurate than"
    sentence = f"On {contest.dataset.name}, {new} {accuracy} {old}, with {scores}"
    if ratio := pair.both.ratio("fit_seconds", 1, 0):
        sentence += f", and takes {formatting.times(ratio.value)} the time to fit"
        if ends := cells.ends(ratio, formatting.times):
            sentence += f" ({ends})"
    return f"{sentence}."


def _with_version(entrant: EstimatorResults, contest: DatasetResults) -> str:
    version = version_of(entrant, contest)
    return f"{entrant.name} ({version})" if version else entrant.name


def _versions(entrant: EstimatorResults) -> dict[str, str]:
    return entrant.estimator.libraries | {"Python": entrant.estimator.python or entrant.origin.environment.python}
