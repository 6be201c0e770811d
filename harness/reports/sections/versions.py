"""Naming the versions of an estimator that ran in several environments, and saying how they compare."""

from collections.abc import Iterator

from harness.analysis.comparing.pairs import Pair, pairs_within
from harness.analysis.dataset_results import DatasetResults, EstimatorResults
from harness.core.spec_strings import label_without_env
from harness.reports import cells, formatting


def version_of(estimator: EstimatorResults, results: DatasetResults) -> str:
    """Returns what sets the estimator apart from its other environments or the harness's, such as "xgboost 3.2.0"."""
    name = label_without_env(estimator.name)
    namesakes = [other for other in results.estimators if label_without_env(other.name) == name and other.succeeded]
    has_environments = any(namesake.record.python for namesake in namesakes)
    if not estimator.succeeded or not has_environments:
        return ""
    versions = _versions(estimator)
    other_versions = [_versions(namesake) for namesake in namesakes if namesake is not estimator]
    if not other_versions:
        # An estimator in one environment shows its library's version, and Python's if the harness has another.
        library = name.partition("[")[0]
        other_versions = [versions | {"Python": estimator.origin.environment.python, library: ""}]
    return ", ".join(
        f"{library} {version}"
        for library, version in versions.items()
        if any(other.get(library) != version for other in other_versions)
    )


def sentences(results: DatasetResults) -> Iterator[str]:
    """Yields a sentence for each later version, which compares it with the first."""
    for pair in pairs_within([results]):
        if len(pair.both.ranked) == 2:
            yield _sentence(pair, results)


def _sentence(pair: Pair, results: DatasetResults) -> str:
    old = _with_version(pair.old, results)
    new = _with_version(pair.new, results)
    metric = results.dataset.metric
    old_score, new_score = pair.both.score(metric).value
    scores = f"{formatting.score(new_score, like=old_score)} against {formatting.score(old_score, like=old_score)}"
    if not pair.both.differ(0, 1):
        accuracy = "can't be told apart from"
    elif pair.both.ranked[0] == 1:
        accuracy = "is more accurate than"
    else:
        accuracy = "is less accurate than"
    sentence = f"On {results.dataset.name}, {new} {accuracy} {old}, with {metric} {scores}"
    if ratio := pair.both.ratio("fit_seconds", 1, 0):
        sentence += f", and takes {cells.ratio_in_words(ratio, 'the time to fit')}"
    return f"{sentence}."


def _with_version(estimator: EstimatorResults, results: DatasetResults) -> str:
    version = version_of(estimator, results)
    return f"{estimator.name} ({version})" if version else estimator.name


def _versions(estimator: EstimatorResults) -> dict[str, str]:
    return estimator.record.libraries | {"Python": estimator.record.python or estimator.origin.environment.python}
