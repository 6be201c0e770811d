"""The table and the figure of a run with `--bias-variance`."""

from harness.analysis.bias_variance import PARTS
from harness.analysis.dataset_results import DatasetResults
from harness.analysis.results import Results
from harness.reports import cells
from harness.reports.document import Axis, Figure, ReportTable, Series

_TITLES = {"error": "Error", "bias": "Bias² + noise", "variance": "Variance"}


def of_dataset(results: Results, contest: DatasetResults) -> tuple[ReportTable, Figure] | None:
    found = {
        contest.entrants[place].name: [own.interval(part) for part in PARTS]
        for place in contest.ranked
        if (own := results.decomposition(contest, place))
    }
    if not found:
        return None
    like = min(error.value for error, _, _ in found.values())
    rows = [[cells.name(name), *(cells.score(part, like) for part in parts)] for name, parts in found.items()]
    error = contest.dataset.posed_task.squared_error
    note = f"The {error} of models fitted on half of the training rows. The noise is the same for every estimator."
    series = [
        Series(
            [bias.value], [variance.value], name, x_ends=[(bias.low, bias.high)], y_ends=[(variance.low, variance.high)]
        )
        for name, (_, bias, variance) in found.items()
    ]
    figure = Figure("Bias and variance", Axis("bias² + noise"), Axis("variance"), series)
    return ReportTable("Bias and variance", ["Estimator", *_TITLES.values()], rows, note), figure
