"""The table and the figure of a run with `--bias-variance`."""

from collections.abc import Mapping

from harness.analysis.bias_variance import Decomposition
from harness.core.tasks import Task
from harness.reports import cells
from harness.reports.document import ChartAxis, Figure, ReportTable, Series

_TITLE = "Bias and variance"
_COLUMN_OF_PART = {"error": "Error", "bias": "Bias² + noise", "variance": "Variance"}


def table(decompositions: Mapping[str, Decomposition], task: Task) -> ReportTable:
    least_error = min(decomposition.interval("error").value for decomposition in decompositions.values())
    rows = []
    for name, decomposition in decompositions.items():
        parts = [cells.score(decomposition.interval(part), like=least_error) for part in _COLUMN_OF_PART]
        rows.append([cells.name(name), *parts])
    note = (
        f"The {task.squared_error} of models fitted on half of the training rows. "
        "The noise is the same for every estimator."
    )
    return ReportTable(_TITLE, ["Estimator", *_COLUMN_OF_PART.values()], rows, note)


def figure(decompositions: Mapping[str, Decomposition]) -> Figure:
    points = []
    for name, decomposition in decompositions.items():
        bias = decomposition.interval("bias")
        variance = decomposition.interval("variance")
        x_ends = [(bias.low, bias.high)]
        y_ends = [(variance.low, variance.high)]
        points.append(Series([bias.value], [variance.value], name, x_ends=x_ends, y_ends=y_ends))
    return Figure(_TITLE, ChartAxis("bias² + noise"), ChartAxis("variance"), points)
