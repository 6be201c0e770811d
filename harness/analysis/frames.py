"""The findings as DataFrames, which are also the CSV files."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from harness.statistics.means import Interval, Mean
from harness.storage.records import RunRecord, TrialRecord
from harness.storage.store import predictions_file

from . import learning_curves
from .bias_variance import PARTS, Decomposition
from .dataset_results import FAILURES, DatasetResults
from .rankings import Rankings
from .verdicts import verdict_of

_NAMES = ["dataset", "estimator", "mode", "repeat", "fold", "status", "message"]
_SIZES = ["n_train", "n_validation", "n_test", "n_features", "threads"]
_COUNTS = ["model_bytes", "rounds", "trees", "leaves", "batch_rows", "candidates"]
_COSTS = [
    *(
        "fit_seconds",
        "fit_cpu_seconds",
        "predict_seconds",
        "peak_memory_mib",
        "peak_gpu_memory_mib",
        "model_bytes",
        "rounds",
        "trees",
        "leaves",
    ),
    *("predict_one_seconds", "predict_batch_seconds", "batch_rows", "tuning_seconds", "candidates"),
]
_SETTINGS = ["parameters", "tuned_parameters", "effective_parameters", "measures"]
_CONTEXT = ["load_seconds", "warm_up_seconds", "contended", "invocation", "machine", "gpu", "predictions", "unhonoured"]


def results_frame(plan: RunRecord, trials: Mapping[str, TrialRecord]) -> pd.DataFrame:
    rows = [
        {
            **vars(planned),
            **vars(trial),
            **trial.scores,
            "threads": trial.threads or planned.threads,
            **{name: to_json(getattr(trial, name)).decode() for name in _SETTINGS},
            "mode": plan.origins[planned.origin].settings.mode,
            "machine": (trial.machine or plan.origins[planned.origin].environment).machine_id,
            "gpu": plan.origins[planned.origin].environment.gpu,
            "predictions": predictions_file(trial.key) if trial.status == "ok" else "",
            "unhonoured": ", ".join(trial.unhonoured),
        }
        for planned in plan.trials
        if (trial := trials.get(planned.key))
    ]
    metrics = [metric.name for metric in plan.metrics]
    frame = pd.DataFrame(rows, columns=[*_NAMES, *_SIZES, *_COSTS, *metrics, *_CONTEXT, *_SETTINGS])
    floats = dict.fromkeys([*_COSTS, *metrics, "load_seconds", "warm_up_seconds"], "float64")
    return frame.astype(floats | dict.fromkeys([*_SIZES, *_COUNTS], "Int64") | {"contended": bool})


def summary_frame(plan: RunRecord, contests: Sequence[DatasetResults]) -> pd.DataFrame:
    """Scores are means over the splits. Costs are medians, which one disturbed trial does not move."""
    metrics = [metric.name for metric in plan.metrics]
    rows = [row for contest in contests for row in _summary_rows(contest, metrics)]
    return pd.DataFrame(rows).astype({"rank": "Int64", "like_best": "boolean"})


def _summary_rows(contest: DatasetResults, metrics: Sequence[str]) -> Iterator[dict[str, Any]]:
    dataset, verdict, courses = contest.dataset, verdict_of(contest), learning_curves.learning_curves_of(contest)
    to_quality = {course.entrant.name: course.reaches(learning_curves.target_of(courses))[0] for course in courses}
    columns: dict[str, Any] = {}
    for metric in metrics:
        score, plain = (
            contest.score(metric),
            Mean.of(np.array([entrant.scores(metric) for entrant in contest.entrants])),
        )
        with np.errstate(invalid="ignore"):
            low, high = np.clip(
                [score.value - score.margin, score.value + score.margin], *contest.metrics[metric].limits
            )
            parts = {"": score.value, "_std": plain.error * np.sqrt(plain.freedom + 1), "_low": low, "_high": high}
        columns |= {metric + suffix: values for suffix, values in parts.items()}
    for place in contest.order:
        entrant, fastest = contest.entrants[place], contest.fastest_beside(place)
        is_ranked = verdict is not None and place in contest.ranked
        yield {
            "dataset": dataset.name,
            "estimator": entrant.name,
            "mode": entrant.origin.settings.mode,
            "rank": contest.ranks[place],
            "metric": dataset.metric,
            **{f"score{suffix}": columns[dataset.metric + suffix][place] for suffix in ("", "_std", "_low", "_high")},
            "like_best": place in (verdict.best, *verdict.alike) if verdict and is_ranked else None,
            "recommended": verdict is not None and place == verdict.recommended,
            "p_value": contest.p_values[verdict.best, place] if verdict else np.nan,
            "trials": len(entrant.trials),
            "ok": entrant.count("ok"),
            "failed": entrant.count(*FAILURES),
            "skipped": entrant.count("skipped"),
            "scored": int(np.sum(~np.isnan(contest.losses[place]))),
            **{cost: entrant.median(cost) for cost in _COSTS},
            "seconds_to_quality": to_quality.get(entrant.name, np.nan),
            **_ends("fit_time_ratio", None if fastest is None else contest.ratio("fit_seconds", place, fastest)),
            "mixed_invocations": fastest is not None and contest.were_timed_apart(place, fastest),
            "contended": sum(trial.contended for trial in entrant.succeeded),
            "unmatched": entrant.estimator.unmatched,
            "threads": entrant.threads,
            "machine": entrant.origin.environment.machine_id,
            **{name: values[place] for name, values in columns.items()},
        }


def comparisons_frame(contests: Sequence[DatasetResults]) -> pd.DataFrame:
    """Every two ranked estimators on each dataset, the better one first."""
    rows = []
    for contest in contests:
        names, differences = [entrant.name for entrant in contest.entrants], contest.differences
        value, margin = differences.value, differences.margin
        for pair in itertools.combinations(contest.ranked, 2):
            ends = value[pair], value[pair] - margin[pair], value[pair] + margin[pair]
            about = contest.dataset.name, contest.dataset.metric, names[pair[0]], names[pair[1]]
            rows.append((*about, *ends, contest.p_values[pair], contest.differ(*pair)))
    about_pair = ["dataset", "metric", "better", "worse"]
    return pd.DataFrame(rows, columns=[*about_pair, *_ends("difference", None), "p_value", "significant"])


def standings_frame(standings: Rankings | None) -> pd.DataFrame:
    columns = ["estimator", "datasets", *_ends("mean_rank", None), *_ends("win_rate", None), *_ends("elo", None)]
    rows = (
        [
            {
                "estimator": standings.estimators[place].name,
                "datasets": standings.datasets[place],
                **_ends("mean_rank", standings.mean_rank.interval(place).within(1, len(standings.ranked))),
                **_ends("win_rate", standings.win_rate.interval(place).within(0, 1)),
                **_ends("elo", Interval(*(part[place] for part in standings.elo))),
            }
            for place in standings.order
        ]
        if standings
        else []
    )
    return pd.DataFrame(rows, columns=columns)


def bias_variance_frame(found: Sequence[tuple[DatasetResults, int, Decomposition]]) -> pd.DataFrame:
    rows = [
        {"dataset": contest.dataset.name, "estimator": contest.entrants[place].name}
        | {name: value for part in PARTS for name, value in _ends(part, own.interval(part)).items()}
        for contest, place, own in found
    ]
    return pd.DataFrame(rows)


def _ends(name: str, interval: Interval | None) -> dict[str, float]:
    values = (interval.value, interval.low, interval.high) if interval else (np.nan,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
