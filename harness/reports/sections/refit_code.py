"""The Python that fits one of a run's estimators again, on all the rows."""

from harness.analysis.dataset_results import EstimatorResults
from harness.core.spec_strings import label_without_env, parse_as_search
from harness.reports.python_calls import python_call
from harness.storage.records import DatasetRecord


def refit_code(dataset: DatasetRecord, entrant: EstimatorResults) -> str:
    settings, spec = entrant.origin.settings, entrant.estimator.spec
    env_comment = []
    if spec and entrant.estimator.python:
        env_comment = [f"# Run this in an environment like env={parse_as_search(spec).env!r}."]
        spec = label_without_env(spec)
    options = {"data": dataset.source or ..., **dataset.options, "mode": settings.mode}
    extras = {
        "budget": settings.budget and (settings.budget.candidates or str(settings.budget)),
        "seed": settings.seed,
        "plugins": entrant.origin.plugin_files,
    }
    options |= {name: value for name, value in extras.items() if value}
    missing = ["your EstimatorSpec"] * (spec is None) + ["your data"] * (dataset.source is None)
    method = dataset.posed_task.predict_method
    return "\n".join(
        [
            "import harness",
            "",
            *([f"# Put {' and '.join(missing)} in place of the dots."] if missing else []),
            *env_comment,
            python_call("model = harness.fit", [spec or ...], options),
            f"# model.{method}(rows) takes new rows with the same columns.",
        ]
    )
