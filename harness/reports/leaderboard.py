"""The wording and the rows that the terminal and the HTML report have in common."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..analysis import Results
from ..modes import QUESTIONS
from ..records import DatasetRecord, RunRecord
from ..wording import count, listing
from . import text

_CLASSES_NAMED = 6
_MARKS = {
    "*": "Other programs took CPU time during some of these fits. Time them again with --fresh on a quiet machine.",
    "†": "This ratio compares fits from different invocations. --fresh times them all again, side by side.",
}


@dataclass(frozen=True)
class Row:
    rank: str
    estimator: str
    remark: str
    score: str
    spread: str
    other_scores: dict[str, str]
    fit: str
    ratio: str
    predict: str
    memory: str
    model: str
    rounds: str


@dataclass(frozen=True)
class Board:
    dataset: DatasetRecord
    direction: str
    other_metrics: list[str]
    rows: list[Row]
    notes: list[str]  # on how the splits were prepared
    summary: pd.DataFrame


@dataclass(frozen=True)
class Setback:
    """Trials of one estimator on one dataset that failed, or were skipped, in the same way."""

    dataset: str
    estimator: str
    status: str
    message: str
    details: str
    trials: int


def headline(plan: RunRecord) -> str:
    settings = plan.settings
    return f"{QUESTIONS[settings.mode]} ({settings.mode} mode, {count(settings.threads, 'thread')})"


def describe_dataset(dataset: DatasetRecord) -> str:
    task: str = dataset.task
    shares = {label: f"{rows / dataset.rows:.1%} {label!r}" for label, rows in dataset.class_counts.items()}
    if task == "binary":
        task += f" ({list(shares.values())[1]}, the positive class)"
    elif task == "multiclass":
        task = f"{len(shares)} classes ({listing(shares.values(), _CLASSES_NAMED)})"
    rows = f"{dataset.rows:,} {'weighted ' * dataset.weighted}rows"
    return f"{task}, {rows} × {count(dataset.features, 'feature')}, {dataset.splitting}"


def describe_columns(dataset: DatasetRecord, most: int) -> Iterator[str]:
    numeric = dataset.features - dataset.categorical_features
    kinds = [
        ("numeric", numeric, dataset.numeric_names),
        ("categorical", dataset.categorical_features, dataset.categorical_names),
    ]
    for kind, total, names in kinds:
        if total:
            yield f"{total:,} {kind}: {', '.join(names[:most])}{', ...' * (total > len(names[:most]))}"


def boards(results: Results) -> list[Board]:
    notes: dict[str, dict[str, None]] = {dataset.name: {} for dataset in results.plan.datasets}
    for planned in results.plan.trials:
        if trial := results.trials.get(planned.key):
            notes[planned.dataset] |= dict.fromkeys(trial.notes)
    higher = {metric.name: metric.higher_is_better for metric in results.plan.metrics}
    made = []
    for dataset in results.plan.datasets:
        summary = results.summary[results.summary["dataset"] == dataset.name]
        others = [name for name in higher if name != dataset.metric and summary[name].notna().any()]
        lines = summary.to_dict("records")
        rows = [_row(line, others, lines[0]) for line in lines]
        direction = "higher is better" if higher[dataset.metric] else "lower is better"
        made.append(Board(dataset, direction, others, rows, list(notes[dataset.name]), summary))
    return made


def _row(line: dict[str, Any], other_metrics: list[str], best: dict[str, Any]) -> Row:
    """A column takes its number of decimals from the `best` line."""
    waiting = line["trials"] - line["ok"] - line["failed"] - line["skipped"]
    counts = {"failed": line["failed"], "skipped": line["skipped"], "not run": waiting}
    counts["without a score"] = line["ok"] - line["scored"]
    remarks = [f"{number} of {line['trials']} {what}" for what, number in counts.items() if number]
    ratio = line["fit_time_ratio"]
    return Row(
        rank=text.MISSING if pd.isna(line["rank"]) else str(line["rank"]),
        estimator=line["estimator"],
        remark=", ".join(["unmatched"] * line["unmatched"] + remarks),
        score=text.score(line["score"], best["score"]),
        spread="" if math.isnan(line["score_std"]) else f"± {text.score(line['score_std'], best['score'])}",
        other_scores={name: text.score(line[name], best[name]) for name in other_metrics},
        fit=text.seconds(line["fit_seconds"]) + "*" * bool(line["contended"]),
        ratio=text.MISSING if math.isnan(ratio) else f"{ratio:,.1f}×" + "†" * line["mixed_invocations"],
        predict=text.seconds(line["predict_seconds"]),
        memory=text.size(line["peak_memory_mib"] * 2**20),
        model=text.size(line["model_bytes"]),
        rounds=text.MISSING if math.isnan(line["rounds"]) else f"{line['rounds']:,.0f}",
    )


def footnotes(results: Results) -> list[str]:
    summary = results.summary
    used = {"*": summary["contended"].any(), "†": summary["mixed_invocations"].any()}
    notes = [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if used[mark]]
    if summary["unmatched"].any():
        notes.append("An unmatched estimator declares no vocabulary, so it ran with its own settings.")
    if results.plan.settings.threads > results.plan.environment.cores:
        notes.append(f"There were more threads than the {count(results.plan.environment.cores, 'core')}.")
    if results.not_run:
        notes.append(f"Not run yet: {count(results.not_run, 'trial')}. Repeat the command to go on.")
    return notes


def setbacks(results: Results) -> list[Setback]:
    groups: dict[tuple[str, str, str, str], list[str]] = {}
    for planned in results.plan.trials:
        if (trial := results.trials.get(planned.key)) and trial.status != "ok":
            groups.setdefault((planned.dataset, planned.estimator, trial.status, trial.message), []).append(
                trial.details
            )
    return [Setback(*key, details=details[0], trials=len(details)) for key, details in groups.items()]
