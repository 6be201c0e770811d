"""The findings as DataFrames, which are also the CSV files."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic_core import to_json

from harness.core.arrays import Array
from harness.statistics.means import Interval, Mean
from harness.storage.records import PlannedTrial, RunRecord, TrialRecord
from harness.storage.store import predictions_file

from . import learning_curves
from .bias_variance import PARTS, Decomposition
from .dataset_results import FAILURES, DatasetResults
from .rankings import Rankings
from .verdicts import verdict_of

type FieldGroup = Literal["status", "size", "cost", "context", "setting", "omitted"]

# Every field of TrialRecord has its group of columns here. Within a group, the columns come in this order.
TRIAL_FIELDS: dict[FieldGroup, tuple[str, ...]] = {
    "status": ("status", "message"),
    "size": ("n_train", "n_validation", "n_test", "n_features", "threads"),
    "cost": (
        "fit_seconds",
        "fit_cpu_seconds",
        "predict_seconds",
        "peak_memory_mib",
        "peak_gpu_memory_mib",
        "model_bytes",
        "rounds",
        "trees",
        "leaves",
        "predict_one_seconds",
        "predict_batch_seconds",
        "batch_rows",
        "tuning_seconds",
        "candidates",
    ),
    "context": ("load_seconds", "warm_up_seconds", "contended", "invocation", "machine"),
    "setting": ("unhonoured", "parameters", "tuned_parameters", "effective_parameters", "measures"),
    "omitted": (
        "key",
        "details",
        "notes",
        "warnings",
        "pace_seconds",
        "core_transfer_seconds",
        "scores",  # Each metric gets a column instead.
        "jackknife",
        "reseeded",
        "importances",
        "curve",
        "predictions_checksum",
    ),
}
_DTYPES: dict[Any, str] = {int | None: "Int64", float | None: "float64", bool: "bool"}
_SCORE_SUFFIXES = ("", "_std", "_low", "_high")


def results_frame(plan: RunRecord, trials: Mapping[str, TrialRecord]) -> pd.DataFrame:
    metrics = [metric.name for metric in plan.metrics]
    columns = [
        *("dataset", "estimator", "mode", "repeat", "fold"),
        *TRIAL_FIELDS["status"],
        *TRIAL_FIELDS["size"],
        *TRIAL_FIELDS["cost"],
        *metrics,
        *TRIAL_FIELDS["context"],
        *("gpu", "predictions"),
        *TRIAL_FIELDS["setting"],
    ]
    dtypes = dict.fromkeys(metrics, "float64")
    for name, field in TrialRecord.model_fields.items():
        if name in columns and field.annotation in _DTYPES:
            dtypes[name] = _DTYPES[field.annotation]
    rows = [_results_row(plan, planned, trials[planned.key]) for planned in plan.trials if planned.key in trials]
    return pd.DataFrame(rows, columns=columns).astype(dtypes)


def _results_row(plan: RunRecord, planned: PlannedTrial, trial: TrialRecord) -> dict[str, Any]:
    origin = plan.origins[planned.origin]
    return {
        **vars(planned),
        **vars(trial),
        **trial.scores,
        **{name: to_json(getattr(trial, name)).decode() for name in TRIAL_FIELDS["setting"]},
        "unhonoured": ", ".join(trial.unhonoured),
        "threads": trial.threads or planned.threads,
        "mode": origin.settings.mode,
        "machine": (trial.machine or origin.environment).machine_id,
        "gpu": origin.environment.gpu,
        "predictions": predictions_file(trial.key) if trial.status == "ok" else "",
    }


def summary_frame(plan: RunRecord, by_dataset: Sequence[DatasetResults]) -> pd.DataFrame:
    """Scores are means over the splits. Costs are medians, which one disturbed trial does not move."""
    metrics = [metric.name for metric in plan.metrics]
    rows = [row for results in by_dataset for row in _summary_rows(results, metrics)]
    return pd.DataFrame(rows).astype({"rank": "Int64", "like_best": "boolean"})


def _summary_rows(results: DatasetResults, metrics: Sequence[str]) -> Iterator[dict[str, Any]]:
    dataset = results.dataset
    verdict = verdict_of(results)
    seconds_to_quality = _seconds_to_quality(results)
    score_columns: dict[str, Array] = {}
    for metric in metrics:
        score_columns |= _score_columns(results, metric)

    for index in results.order:
        estimator = results.estimators[index]
        like_best = None
        if verdict and results.are_ranked(index):
            like_best = index in (verdict.best, *verdict.alike)
        fastest = results.fastest_beside(index)
        fit_time_ratio = None if fastest is None else results.ratio("fit_seconds", index, fastest)
        yield {
            "dataset": dataset.name,
            "estimator": estimator.name,
            "mode": estimator.origin.settings.mode,
            "rank": results.ranks[index],
            "metric": dataset.metric,
            **{f"score{suffix}": score_columns[dataset.metric + suffix][index] for suffix in _SCORE_SUFFIXES},
            "like_best": like_best,
            "recommended": verdict is not None and index == verdict.recommended,
            "p_value": results.p_values[verdict.best, index] if verdict else np.nan,
            "trials": len(estimator.trials),
            "ok": estimator.count("ok"),
            "failed": estimator.count(*FAILURES),
            "skipped": estimator.count("skipped"),
            "scored": int(results.scored_splits[index]),
            **{cost: estimator.median(cost) for cost in TRIAL_FIELDS["cost"]},
            "seconds_to_quality": seconds_to_quality.get(estimator.name, np.nan),
            **_interval_columns("fit_time_ratio", fit_time_ratio),
            "mixed_invocations": fastest is not None and results.were_timed_apart(index, fastest),
            "contended": sum(trial.contended for trial in estimator.succeeded),
            "unmatched": estimator.record.unmatched,
            "threads": estimator.threads,
            "machine": estimator.origin.environment.machine_id,
            **{name: values[index] for name, values in score_columns.items()},
        }


def _score_columns(results: DatasetResults, metric: str) -> dict[str, Array]:
    """Returns each estimator's mean score, its standard deviation over the splits, and the ends of its interval."""
    score = results.score(metric)
    uncorrected = Mean.of(results.scores(metric))
    with np.errstate(invalid="ignore"):
        deviation = uncorrected.standard_error * np.sqrt(uncorrected.degrees_of_freedom + 1)
        low, high = np.clip([score.value - score.margin, score.value + score.margin], *results.metrics[metric].limits)
    names = [metric + suffix for suffix in _SCORE_SUFFIXES]
    return dict(zip(names, (score.value, deviation, low, high), strict=True))


def _seconds_to_quality(results: DatasetResults) -> dict[str, float]:
    curves = learning_curves.learning_curves_of(results)
    if not curves:
        return {}
    target = learning_curves.target_of(curves)
    return {curve.estimator.name: curve.seconds_to(target) for curve in curves}


def comparisons_frame(by_dataset: Sequence[DatasetResults]) -> pd.DataFrame:
    """Every two ranked estimators on each dataset have a row, which names the better one first."""
    rows = []
    for results in by_dataset:
        for better, worse in itertools.combinations(results.ranked, 2):
            difference = results.differences.value[better, worse]
            margin = results.differences.margin[better, worse]
            row = (
                results.dataset.name,
                results.dataset.metric,
                results.estimators[better].name,
                results.estimators[worse].name,
                difference,
                difference - margin,
                difference + margin,
                results.p_values[better, worse],
                results.differ(better, worse),
            )
            rows.append(row)
    columns = ["dataset", "metric", "better", "worse", *_interval_names("difference"), "p_value", "significant"]
    return pd.DataFrame(rows, columns=columns)


def rankings_frame(rankings: Rankings | None) -> pd.DataFrame:
    columns = ["estimator", "datasets"]
    for name in ("mean_rank", "win_rate", "elo"):
        columns += _interval_names(name)
    if rankings is None:
        return pd.DataFrame([], columns=columns)
    rows = [
        {
            "estimator": rankings.estimators[index].name,
            "datasets": rankings.dataset_counts[index],
            **_interval_columns("mean_rank", rankings.mean_rank_of(index)),
            **_interval_columns("win_rate", rankings.win_rate_of(index)),
            **_interval_columns("elo", rankings.elo.interval(index)),
        }
        for index in rankings.order
    ]
    return pd.DataFrame(rows, columns=columns)


def bias_variance_frame(by_dataset: Mapping[str, Mapping[str, Decomposition]]) -> pd.DataFrame:
    rows = []
    for dataset, by_estimator in by_dataset.items():
        for estimator, decomposition in by_estimator.items():
            row: dict[str, str | float] = {"dataset": dataset, "estimator": estimator}
            for part in PARTS:
                row |= _interval_columns(part, decomposition.interval(part))
            rows.append(row)
    return pd.DataFrame(rows)


def _interval_names(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def _interval_columns(name: str, interval: Interval | None) -> dict[str, float]:
    if interval is None:
        return dict.fromkeys(_interval_names(name), np.nan)
    return dict(zip(_interval_names(name), (interval.value, interval.low, interval.high), strict=True))
