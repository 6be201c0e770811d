"""How costs and accuracy follow the size of the job."""

from harness.analysis.scaling import Scaling, exponent
from harness.planning.sweeps import UNITS
from harness.reports import cells
from harness.reports.descriptions import direction
from harness.reports.document import Axis, Figure, ReportTable, Series
from harness.statistics.means import Mean

_COSTS = {"fit_seconds": "fit time, seconds", "peak_memory_mib": "peak memory, MiB"}


def title_of(scaling: Scaling) -> str:
    return f"{scaling.name} by {UNITS[scaling.axis]}s"


def grid(scaling: Scaling) -> ReportTable:
    rows = []
    for name, points in scaling.series().items():
        entrants = {value: contest.entrants[place] for value, contest, place in points}
        times = (
            cells.cost(entrants[value], "fit_seconds") if value in entrants else cells.EMPTY
            for value, _ in scaling.points
        )
        is_one_machine = len({entrant.machine for entrant in entrants.values()}) == 1
        power = cells.number(exponent(list(entrants.items())), "{:.2f}".format) if is_one_machine else cells.EMPTY
        rows.append([cells.name(name), *times, power])
    ideal = "-1 is a perfect speed-up" if scaling.axis == "threads" else "1 is in proportion"
    note = f"The exponent is the power that the time follows between the last two sizes; {ideal}."
    return ReportTable(
        "Fit time", ["Estimator", *(f"{value:,}" for value, _ in scaling.points), "Exponent"], rows, note
    )


def figures(scaling: Scaling) -> list[Figure]:
    x = Axis(f"{UNITS[scaling.axis]}s", log=True, ticks=[value for value, _ in scaling.points])
    series, drawn = scaling.series(), []
    machines = sorted({contest.entrants[place].machine for points in series.values() for _, contest, place in points})
    for machine in machines:
        for cost, title in _COSTS.items():
            lines = []
            for name, points in series.items():
                own = {
                    value: contest.entrants[at]
                    for value, contest, at in points
                    if contest.entrants[at].machine == machine
                }
                means = [Mean.of(entrant.log_costs(cost)).interval().exp() for entrant in own.values()]
                ends = [(mean.low, mean.high) for mean in means]
                lines += [Series(list(own), [mean.value for mean in means], name, "marked line", y_ends=ends)] * bool(
                    own
                )
            heading = title.partition(",")[0].capitalize() + f" [{machine}]" * bool(machine)
            drawn.append(Figure(heading, x, Axis(title, log=True), lines))
    if scaling.axis == "threads":
        return drawn
    scores = {value: contest.score(contest.dataset.metric).value for value, contest in scaling.points}
    lines = [
        Series(
            [value for value, _, _ in points], [scores[value][place] for value, _, place in points], name, "marked line"
        )
        for name, points in series.items()
    ]
    return [*drawn, Figure("Accuracy", x, Axis(direction(scaling.points[-1][1])), lines)]
