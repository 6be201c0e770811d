"""A metric becomes columns of the CSV files, so its name must not take the place of another column."""

from collections.abc import Collection

from harness.core.errors import UsageError
from harness.storage.records import PlannedTrial, TrialRecord

_SUFFIXES = ("", "_std", "_low", "_high")
_OTHER_COLUMNS = {
    *PlannedTrial.model_fields,
    *TrialRecord.model_fields,
    *("mode", "gpu", "predictions", "rank", "metric", "like_best", "recommended", "p_value"),
    *("trials", "ok", "failed", "skipped", "scored", "seconds_to_quality", "mixed_invocations", "unmatched"),
    *(f"score{suffix}" for suffix in _SUFFIXES),
    *("fit_time_ratio", "fit_time_ratio_low", "fit_time_ratio_high"),
    *("#", "Estimator", "p vs best", "Fit", "vs fastest", "Predict", "Memory", "GPU memory", "Machine"),
}


def check_metric_names(names: Collection[str]) -> None:
    taken = set(_OTHER_COLUMNS)
    for name in names:
        columns = {name + suffix for suffix in _SUFFIXES}
        if clashes := columns & taken:
            raise UsageError(f"A metric can't be named {name!r}: the results have a column {min(clashes)} already.")
        taken |= columns
