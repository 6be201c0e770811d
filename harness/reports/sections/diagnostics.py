"""A closer look at one dataset: its columns, what the leading estimators rely on, and where they err."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.analysis import diagnostics
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.results import Results
from harness.analysis.verdicts import verdict_of
from harness.core.arrays import Array
from harness.reports import cells, formatting
from harness.reports.document import (
    Axis,
    Block,
    Cell,
    Figure,
    ReportTable,
    Section,
    Series,
    Text,
    section,
    side_by_side,
)
from harness.scoring import Predictions
from harness.storage.records import ColumnProfile, DatasetRecord

from . import charts

_FEATURED, _FEATURES_DRAWN, _RESIDUALS_DRAWN, _RESIDUAL_BINS, _MOST_CLASSES = 3, 15, 1500, 40, 26
_DIAGONAL = Series([0, 1], [0, 1], mode="dashes")


def of_dataset(results: Results, contest: DatasetResults) -> list[Block]:
    featured, answers = _featured(contest), {}
    for place in featured:  # one repeat has each row once
        if parts := list(results.answers(contest, place, contest.dataset.folds).values()):
            answers[contest.entrants[place].name] = diagnostics.pooled(parts)
    blocks = side_by_side([charts.spread(contest)], has_legend=False) + side_by_side([_importances(contest, featured)])
    if answers:
        blocks.append(Text("From the out-of-fold predictions of the verdict's estimators and the next best.", "quiet"))
        classes = list(contest.dataset.class_counts)
        blocks += _classification(answers, classes) if classes else side_by_side(_residuals(answers))
    return blocks


def profile(dataset: DatasetRecord) -> list[Block]:
    columns = [*filter(None, [dataset.target]), *dataset.columns]
    note = f"The first {len(dataset.columns):,} of {dataset.features:,}." * (len(dataset.columns) < dataset.features)
    titles = ["Column", "Kind", "Missing", "Levels", "Least", "Median", "Greatest"]
    return section("Columns", [ReportTable("Columns", titles, [_column(one) for one in columns], note)], is_folded=True)


def _column(column: ColumnProfile) -> list[Cell]:
    return [
        Cell(column.name),
        Cell("categories" if column.is_categorical else "numbers"),
        cells.number(column.missing_share, "{:.1%}".format),
        cells.number(np.nan if column.levels is None else column.levels),
        *(cells.number(value, "{:,.6g}".format) for value in column.quantiles or [np.nan] * 3),
    ]


def _featured(contest: DatasetResults) -> list[int]:
    verdict = verdict_of(contest)
    named = [verdict.best, verdict.recommended] if verdict else []
    return [place for place in dict.fromkeys([*named, *contest.rivals]) if place in contest.rivals][:_FEATURED]


def _importances(contest: DatasetResults, featured: list[int]) -> Figure:
    shares = {
        contest.entrants[at].name: own for at in featured if (own := diagnostics.importances(contest.entrants[at]))
    }
    features = list(dict.fromkeys(feature for own in shares.values() for feature in own))[:_FEATURES_DRAWN]
    series = [
        Series([own.get(feature, 0) for feature in features], range(len(features)), name, "marks" if at else "bars")
        for at, (name, own) in enumerate(shares.items())
    ]
    note = "Each model's own measure, mostly the gain of its splits, which favours features with many values."
    return Figure("Feature importance", Axis("share"), Axis(labels=features), series, note)


def _classification(answers: Mapping[str, Predictions], classes: list[str]) -> list[Block]:
    def lines(curve: Any, mode: Any) -> list[Series]:
        points = {name: curve(own) for name, own in answers.items()}
        return [_DIAGONAL, *(Series(x.tolist(), y.tolist(), name, mode) for name, (x, y) in points.items())]

    is_binary = len(classes) == 2
    roc = Figure(
        "ROC",
        Axis("false positive rate"),
        Axis("true positive rate"),
        lines(diagnostics.roc, "line"),
        f"For {classes[1]!r}." if is_binary else "Each class against the rest, pooled.",
    )
    calibration = Figure(
        "Calibration",
        Axis("predicted probability"),
        Axis("observed share"),
        lines(diagnostics.calibration, "marked line"),
        f"Of {repr(classes[1]) if is_binary else 'the likeliest class'}, in bins of equal size.",
    )
    matrices = [
        Section(
            f"Confusion matrix of {name}",
            [_confusion(diagnostics.confusion(own), classes)],
            is_folded=at > 0,
            subject=name,
        )
        for at, (name, own) in enumerate(answers.items())
    ]
    return [*side_by_side([roc, calibration]), *matrices]


def _confusion(matrix: Array, classes: list[str]) -> ReportTable:
    """With many classes, only each one's precision and recall."""
    shown = classes if len(classes) <= _MOST_CLASSES else []
    precision, recall = diagnostics.precision_and_recall(matrix)
    rows = [
        [
            Cell(label),
            *(
                Cell(formatting.whole(size), size, shade=size / (matrix[at].sum() or 1))
                for size in matrix[at, : len(shown)]
            ),
            *(cells.number(rates[at], "{:.1%}".format) for rates in (precision, recall)),
        ]
        for at, label in enumerate(classes)
    ]
    note = "Each row is taken as its likeliest class. Weighted rows count by their weight."
    return ReportTable("Confusion matrix", ["True \\ predicted", *shown, "Precision", "Recall"], rows, note, "matrix")


def _residuals(answers: Mapping[str, Predictions]) -> list[Figure]:
    residuals = {name: own.truth - own.prediction for name, own in answers.items()}
    best, some = next((name, diagnostics.sample(own, _RESIDUALS_DRAWN)) for name, own in answers.items())
    zero = Series([some.prediction.min(), some.prediction.max()], [0, 0], mode="dashes")
    dots = Series(some.prediction.tolist(), (some.truth - some.prediction).tolist(), best, "dots")
    low, high = np.quantile(residuals[best], [0.005, 0.995])
    edges = np.linspace(low, high, _RESIDUAL_BINS + 1)
    middles = ((edges[1:] + edges[:-1]) / 2).tolist()
    shares = [
        Series(middles, (np.histogram(own, edges)[0] / len(own)).tolist(), name, "line")
        for name, own in residuals.items()
    ]
    return [
        Figure(
            "Residuals", Axis("predicted"), Axis("true less predicted"), [zero, dots], f"Of {len(some.truth):,} rows."
        ),
        Figure("Spread of the residuals", Axis("true less predicted"), Axis("share of rows"), shares),
    ]
