"""From stored trials to the two tables that every report is drawn from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from .records import RunRecord, TrialRecord

_NAMES = ["dataset", "estimator", "mode", "repeat", "fold", "status", "message"]
_SIZES = ["n_train", "n_validation", "n_test", "n_features", "threads"]
_COSTS = ["fit_seconds", "fit_cpu_seconds", "predict_seconds", "peak_memory_mib", "model_bytes", "rounds"]
_CONTEXT = ["load_seconds", "warm_up_seconds", "contended", "invocation", "parameters", "unhonoured"]
FAILURES = ("failed", "timeout", "out_of_memory")


@dataclass(frozen=True)
class Results:
    """`results` has a row for each trial, and `summary` one for each estimator on each dataset."""

    folder: Path
    results: pd.DataFrame
    summary: pd.DataFrame
    plan: RunRecord = field(repr=False)
    trials: Mapping[str, TrialRecord] = field(repr=False)

    @property
    def ok(self) -> bool:
        """No trial failed, timed out or ran out of memory."""
        return not self.results["status"].isin(FAILURES).any()

    @property
    def not_run(self) -> int:
        return len(self.plan.trials) - len(self.results)


def analyse(folder: Path, plan: RunRecord, stored: Mapping[str, TrialRecord]) -> Results:
    trials = {planned.key: stored[planned.key] for planned in plan.trials if planned.key in stored}
    results = _results(plan, trials)
    return Results(folder, results, _summary(plan, results), plan, trials)


def _results(plan: RunRecord, trials: Mapping[str, TrialRecord]) -> pd.DataFrame:
    unhonoured = {estimator.name: ", ".join(estimator.unhonoured) for estimator in plan.estimators}
    rows = [
        {
            **vars(planned),
            **vars(trial),
            **trial.scores,
            "mode": plan.settings.mode,
            "threads": plan.settings.threads,
            "parameters": json.dumps(trial.parameters, ensure_ascii=False),
            "unhonoured": unhonoured[planned.estimator],
        }
        for planned in plan.trials
        if (trial := trials.get(planned.key))
    ]
    metrics = [metric.name for metric in plan.metrics]
    frame = pd.DataFrame(rows, columns=[*_NAMES, *_SIZES, *_COSTS, *metrics, *_CONTEXT])
    floats = dict.fromkeys([*_COSTS, *metrics, "load_seconds", "warm_up_seconds"], "float64")
    return frame.astype(floats | dict.fromkeys([*_SIZES, "model_bytes", "rounds"], "Int64") | {"contended": bool})


def _summary(plan: RunRecord, results: pd.DataFrame) -> pd.DataFrame:
    """Scores are means over the splits. Costs are medians, which one disturbed trial does not move."""
    keys, metrics = ["dataset", "estimator"], [metric.name for metric in plan.metrics]
    datasets = {dataset.name: dataset for dataset in plan.datasets}
    estimators = {estimator.name: estimator for estimator in plan.estimators}
    succeeded = results[results["status"] == "ok"].astype(dict.fromkeys(_COSTS, float))
    groups = succeeded.groupby(keys)
    scored = [pd.notna(row[datasets[row["dataset"]].metric]) for row in results.to_dict("records")]
    outcomes = {
        "ok": results["status"] == "ok",
        "failed": results["status"].isin(FAILURES),
        "skipped": results["status"] == "skipped",
        "scored": pd.Series(scored, results.index, bool),
        "contended": results["contended"],
    }
    index = pd.MultiIndex.from_product([list(datasets), list(estimators)], names=keys)
    counts = results[keys].assign(**outcomes).groupby(keys).sum().reindex(index, fill_value=0)
    spreads = groups[metrics].std().add_suffix("_std")
    summary = counts.join([groups[_COSTS].median(), groups[metrics].mean(), spreads]).reset_index()
    summary["mode"] = plan.settings.mode
    summary["metric"] = [datasets[name].metric for name in summary["dataset"]]
    summary["trials"] = [datasets[name].folds * datasets[name].repeats for name in summary["dataset"]]
    summary["unmatched"] = [estimators[name].unmatched for name in summary["estimator"]]

    invocations = groups["invocation"].agg(frozenset).to_dict()
    ranked = pd.concat([_rank(plan, part, invocations) for _, part in summary.groupby("dataset", sort=False)])
    first = [*keys, "mode", "rank", "metric", "score", "score_std", "trials", "ok", "failed", "skipped", "scored"]
    flags = ["fit_time_ratio", "mixed_invocations", "contended", "unmatched"]
    return ranked[[*first, *_COSTS, *flags, *metrics, *spreads.columns]].reset_index(drop=True)


def _rank(plan: RunRecord, part: pd.DataFrame, invocations: Mapping[tuple[str, str], frozenset[str]]) -> pd.DataFrame:
    """One dataset's rows, best first. A mean over some of the splits is not comparable, so it gets no rank."""
    metric = next(metric for metric in plan.metrics if metric.name == part["metric"].iloc[0])
    part = part.assign(score=part[metric.name], score_std=part[f"{metric.name}_std"])
    complete = (part["ok"] > 0) & (part["ok"] + part["skipped"] == part["trials"])
    comparable = complete & (part["scored"] == part["scored"].where(complete).max())
    part["rank"] = part["score"].where(comparable).rank(method="min", ascending=not metric.higher_is_better)

    baselines = [estimator.name for estimator in plan.estimators if estimator.is_baseline]
    times = part["fit_seconds"].where(complete & ~part["estimator"].isin(baselines))
    part["fit_time_ratio"] = times / times.min()
    own = [invocations.get(key, frozenset()) for key in zip(part["dataset"], part["estimator"], strict=True)]
    fastest = own[int(np.nanargmin(times))] if times.notna().any() else frozenset()
    part["mixed_invocations"] = np.array([len(ran | fastest) > 1 for ran in own]) & (part["fit_time_ratio"] > 1)
    return part.astype({"rank": "Int64"}).sort_values("rank", kind="stable")
