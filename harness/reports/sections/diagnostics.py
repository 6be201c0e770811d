"""A closer look at one dataset: its columns, what the leading estimators rely on, and where they err."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from harness.analysis import diagnostics
from harness.analysis.dataset_results import DatasetResults, EstimatorResults
from harness.analysis.results import Results
from harness.analysis.verdicts import verdict_of
from harness.core.arrays import Array
from harness.core.tasks import Task
from harness.reports import cells, formatting
from harness.reports.document import (
    Block,
    Cell,
    ChartAxis,
    Figure,
    Paragraph,
    ReportTable,
    Section,
    Series,
    SeriesMode,
    side_by_side,
)
from harness.scoring import Predictions
from harness.storage.records import ColumnProfile, DatasetRecord

from . import charts

_ESTIMATORS_SHOWN = 3
_FEATURES_DRAWN = 15
_RESIDUALS_DRAWN = 1500
_RESIDUAL_BINS = 40
_MOST_CLASSES_IN_A_MATRIX = 26
_DIAGONAL = Series([0, 1], [0, 1], mode="dashes")


def of_dataset(run: Results, results: DatasetResults) -> list[Block]:
    leaders = _leaders(results)
    blocks = side_by_side([charts.spread(results)], has_legend=False)
    blocks += side_by_side([_importances(leaders)])

    out_of_fold = {}
    for estimator in leaders:
        # The first repeat predicts each row once.
        if by_split := run.saved_predictions(estimator, splits=results.dataset.folds):
            out_of_fold[estimator.name] = diagnostics.pooled(list(by_split.values()))
    if not out_of_fold:
        return blocks
    blocks.append(Paragraph("From the out-of-fold predictions of the verdict's estimators and the next best.", "quiet"))
    task = results.dataset.posed_task
    if task.is_classification:
        blocks += side_by_side([_roc(out_of_fold, task), _calibration(out_of_fold, task)])
        blocks += _confusion_matrices(out_of_fold, task)
    else:
        blocks += side_by_side([_residual_plot(out_of_fold), _residual_histogram(out_of_fold)])
    return blocks


def column_profiles(dataset: DatasetRecord) -> Section:
    profiles = list(dataset.columns)
    if dataset.target:
        profiles.insert(0, dataset.target)
    note = ""
    if len(dataset.columns) < dataset.features:
        note = f"The first {len(dataset.columns):,} of {dataset.features:,}."
    columns = ["Column", "Kind", "Missing", "Levels", "Least", "Median", "Greatest"]
    table = ReportTable("Columns", columns, [_profile_row(profile) for profile in profiles], note)
    return Section("Columns", [table], is_folded=True)


def _profile_row(profile: ColumnProfile) -> list[Cell]:
    quantiles = profile.quantiles or [np.nan, np.nan, np.nan]
    return [
        Cell(profile.name),
        Cell("categories" if profile.is_categorical else "numbers"),
        cells.number(profile.missing_share, "{:.1%}".format),
        cells.number(np.nan if profile.levels is None else profile.levels),
        *(cells.number(value, "{:,.6g}".format) for value in quantiles),
    ]


def _leaders(results: DatasetResults) -> list[EstimatorResults]:
    """Returns the estimators that the verdict names, and then the next best."""
    verdict = verdict_of(results)
    if verdict is None:
        return []
    eligible = results.ranked_without_baselines
    by_priority = dict.fromkeys([verdict.best, verdict.recommended, *eligible])
    return [results.estimators[index] for index in by_priority if index in eligible][:_ESTIMATORS_SHOWN]


def _importances(estimators: Sequence[EstimatorResults]) -> Figure:
    """The first estimator gets bars and chooses the order of the features. The others get marks."""
    by_estimator = {}
    for estimator in estimators:
        if shares := diagnostics.importances(estimator):
            by_estimator[estimator.name] = shares
    all_features = dict.fromkeys(feature for shares in by_estimator.values() for feature in shares)
    features = list(all_features)[:_FEATURES_DRAWN]
    series: list[Series] = []
    for name, shares in by_estimator.items():
        values = [shares.get(feature, 0) for feature in features]
        series.append(Series(values, range(len(features)), name, "marks" if series else "bars"))
    note = "Each model's own measure, mostly the gain of its splits, which favours features with many values."
    return Figure("Feature importance", ChartAxis("share"), ChartAxis(labels=features), series, note)


def _roc(out_of_fold: Mapping[str, Predictions], task: Task) -> Figure:
    note = "Each class against the rest, pooled." if task.is_multiclass else f"For {task.classes[1]!r}."
    series = _against_the_diagonal(out_of_fold, diagnostics.roc, "line")
    return Figure("ROC", ChartAxis("false positive rate"), ChartAxis("true positive rate"), series, note)


def _calibration(out_of_fold: Mapping[str, Predictions], task: Task) -> Figure:
    label = "the likeliest class" if task.is_multiclass else repr(task.classes[1])
    note = f"Of {label}, in bins of equal size."
    series = _against_the_diagonal(out_of_fold, diagnostics.calibration, "marked line")
    return Figure("Calibration", ChartAxis("predicted probability"), ChartAxis("observed share"), series, note)


def _against_the_diagonal(
    out_of_fold: Mapping[str, Predictions], curve: Callable[[Predictions], tuple[Array, Array]], mode: SeriesMode
) -> list[Series]:
    series = [_DIAGONAL]
    for name, predictions in out_of_fold.items():
        x, y = curve(predictions)
        series.append(Series(x.tolist(), y.tolist(), name, mode))
    return series


def _confusion_matrices(out_of_fold: Mapping[str, Predictions], task: Task) -> list[Block]:
    """Only the first is unfolded."""
    sections: list[Block] = []
    for name, predictions in out_of_fold.items():
        table = _confusion_table(diagnostics.confusion(predictions), task.classes)
        sections.append(Section(f"Confusion matrix of {name}", [table], is_folded=bool(sections), subject=name))
    return sections


def _confusion_table(matrix: Array, classes: Sequence[str]) -> ReportTable:
    """With many classes, the table has only each one's precision and recall."""
    predicted_classes = classes if len(classes) <= _MOST_CLASSES_IN_A_MATRIX else []
    precision, recall = diagnostics.precision_and_recall(matrix)
    rows = []
    for index, label in enumerate(classes):
        total = matrix[index].sum() or 1
        row = [Cell(label)]
        for size in matrix[index, : len(predicted_classes)]:
            row.append(Cell(formatting.whole(size), size, shade=size / total))
        row.append(cells.number(precision[index], "{:.1%}".format))
        row.append(cells.number(recall[index], "{:.1%}".format))
        rows.append(row)
    columns = ["True \\ predicted", *predicted_classes, "Precision", "Recall"]
    note = "Each row is taken as its likeliest class. Weighted rows count by their weight."
    return ReportTable("Confusion matrix", columns, rows, note, "matrix")


def _residual_plot(out_of_fold: Mapping[str, Predictions]) -> Figure:
    """The plot shows a sample of the best estimator's residuals."""
    best = next(iter(out_of_fold))
    sample = diagnostics.sample(out_of_fold[best], _RESIDUALS_DRAWN)
    zero = Series([sample.prediction.min(), sample.prediction.max()], [0, 0], mode="dashes")
    dots = Series(sample.prediction.tolist(), (sample.truth - sample.prediction).tolist(), best, "dots")
    note = f"Of {len(sample.truth):,} rows."
    return Figure("Residuals", ChartAxis("predicted"), ChartAxis("true less predicted"), [zero, dots], note)


def _residual_histogram(out_of_fold: Mapping[str, Predictions]) -> Figure:
    """The bins span the middle 99% of the best estimator's residuals."""
    by_estimator = {name: predictions.truth - predictions.prediction for name, predictions in out_of_fold.items()}
    low, high = np.quantile(next(iter(by_estimator.values())), [0.005, 0.995])
    edges = np.linspace(low, high, _RESIDUAL_BINS + 1)
    middles = ((edges[1:] + edges[:-1]) / 2).tolist()
    series = []
    for name, residuals in by_estimator.items():
        counts, _ = np.histogram(residuals, edges)
        series.append(Series(middles, (counts / len(residuals)).tolist(), name, "line"))
    return Figure("Spread of the residuals", ChartAxis("true less predicted"), ChartAxis("share of rows"), series)
