"""The Python that fits one of a run's estimators again, on all the rows."""

from typing import Any

from harness.analysis.dataset_results import EstimatorResults
from harness.core.spec_strings import label_without_env, parse_as_search
from harness.reports.python_calls import python_call
from harness.storage.records import DatasetRecord, Origin


def refit_code(dataset: DatasetRecord, estimator: EstimatorResults) -> str:
    spec = estimator.record.spec
    lines = ["import harness", ""]

    # A value that was handed over from Python has no name that the code could use.
    unnamed = []
    if spec is None:
        unnamed.append("your EstimatorSpec")
    if dataset.source is None:
        unnamed.append("your data")
    if unnamed:
        lines.append(f"# Put {' and '.join(unnamed)} in place of the dots.")

    if spec and estimator.record.python:
        lines.append(f"# Run this in an environment like env={parse_as_search(spec).env!r}.")
        spec = label_without_env(spec)
    lines.append(python_call("model = harness.fit", [spec or ...], _keywords(dataset, estimator.origin)))
    lines.append(f"# model.{dataset.posed_task.predict_method}(rows) takes new rows with the same columns.")
    return "\n".join(lines)


def _keywords(dataset: DatasetRecord, origin: Origin) -> dict[str, Any]:
    settings = origin.settings
    keywords = {"data": dataset.source or ..., **dataset.options, "mode": settings.mode}
    if settings.budget:
        keywords["budget"] = settings.budget.candidates or str(settings.budget)
    if settings.seed:
        keywords["seed"] = settings.seed
    if origin.plugin_files:
        keywords["plugins"] = origin.plugin_files
    return keywords
