"""How costs and accuracy follow the size of the job."""

from harness.analysis.scaling import Scaling, exponent
from harness.planning.sweeps import UNITS
from harness.reports import cells
from harness.reports.costs import FIT_TIME, MEMORY, Cost
from harness.reports.descriptions import metric_and_direction
from harness.reports.document import ChartAxis, Figure, ReportTable, Series
from harness.reports.formatting import with_machine
from harness.statistics.means import Mean


def title_of(scaling: Scaling) -> str:
    return f"{scaling.name} by {UNITS[scaling.axis]}s"


def fit_times(scaling: Scaling) -> ReportTable:
    rows = []
    for name, by_size in scaling.series().items():
        row = [cells.name(name)]
        for size in scaling.points:
            row.append(cells.cost(by_size[size], FIT_TIME.field) if size in by_size else cells.EMPTY)
        is_one_machine = len({estimator.machine for estimator in by_size.values()}) == 1
        row.append(cells.number(exponent(by_size), "{:.2f}".format) if is_one_machine else cells.EMPTY)
        rows.append(row)
    ideal = "-1 is a perfect speed-up" if scaling.axis == "threads" else "1 is in proportion"
    note = f"The exponent is the power that the time follows between the last two sizes; {ideal}."
    columns = ["Estimator", *(f"{size:,}" for size in scaling.points), "Exponent"]
    return ReportTable("Fit time", columns, rows, note)


def figures(scaling: Scaling) -> list[Figure]:
    x = ChartAxis(f"{UNITS[scaling.axis]}s", log=True, ticks=list(scaling.points))
    machines = {estimator.machine for by_size in scaling.series().values() for estimator in by_size.values()}
    drawn = [_cost_figure(scaling, x, cost, machine) for machine in sorted(machines) for cost in (FIT_TIME, MEMORY)]
    if scaling.axis != "threads":
        drawn.append(_accuracy_figure(scaling, x))
    return drawn


def _cost_figure(scaling: Scaling, x: ChartAxis, cost: Cost, machine: str) -> Figure:
    """Each point is a geometric mean over the splits."""
    lines = []
    for name, by_size in scaling.series().items():
        sizes = [size for size, estimator in by_size.items() if estimator.machine == machine]
        if sizes:
            means = [Mean.of(by_size[size].log_costs(cost.field)).interval().exp() for size in sizes]
            ends = [(mean.low, mean.high) for mean in means]
            lines.append(Series(sizes, [mean.value for mean in means], name, "marked line", y_ends=ends))
    return Figure(with_machine(cost.name.capitalize(), machine), x, ChartAxis(cost.axis_title, log=True), lines)


def _accuracy_figure(scaling: Scaling, x: ChartAxis) -> Figure:
    lines = []
    for name, by_size in scaling.series().items():
        scores = []
        for size in by_size:
            results = scaling.points[size]
            scores.append(results.score(results.dataset.metric).value[results.index_of(name)])
        lines.append(Series(list(by_size), scores, name, "marked line"))
    largest = scaling.points[max(scaling.points)]
    return Figure("Accuracy", x, ChartAxis(metric_and_direction(largest)), lines)
