"""Measurements as the cells of a table."""

import math
import statistics
from collections.abc import Callable

from harness.analysis.dataset_results import EstimatorResults
from harness.statistics.means import Interval

from . import formatting
from .document import Cell

EMPTY = Cell(formatting.MISSING)


def name(estimator: str, remark: str = "") -> Cell:
    return Cell(estimator, detail=remark, estimator=estimator)


def number(value: float, show: Callable[[float], str] = formatting.whole) -> Cell:
    return EMPTY if math.isnan(value) else Cell(show(value), value)


def score(interval: Interval, like: float) -> Cell:
    """`like` decides the number of decimals."""
    margin = interval.high - interval.value
    is_even = math.isclose(margin, interval.value - interval.low, rel_tol=1e-3)
    detail = (
        f"± {formatting.score(margin, like)}"
        if is_even
        else ends(interval, lambda value: formatting.score(value, like))
    )
    return Cell(formatting.score(interval.value, like), interval.value, detail, interval)


def ranged(interval: Interval | None, show: Callable[[float], str], mark: str = "") -> Cell:
    if interval is None or math.isnan(interval.value):
        return EMPTY
    return Cell(show(interval.value) + mark, interval.value, ends(interval, show), interval)


def ends(interval: Interval, show: Callable[[float], str]) -> str:
    return (
        ""
        if math.isnan(interval.low) or interval.low == interval.high
        else f"{show(interval.low)} to {show(interval.high)}"
    )


def show_cost(cost: str) -> Callable[[float], str]:
    return (lambda mib: formatting.size(mib * 2**20)) if cost.endswith("_mib") else formatting.seconds


def cost(entrant: EstimatorResults, which: str, value: float | None = None) -> Cell:
    """By default its median. It bears the letter of its machine, where there are several."""
    marks = f" [{entrant.machine}]" if entrant.machine else ""
    if value is None:
        value = entrant.median(which)
    if not math.isnan(value):
        return Cell(show_cost(which)(value) + marks, value, machine=entrant.machine)
    # A contended time is shown only where there is no other, and it has no value to be sorted or exported.
    contended = [seconds for trial in entrant.succeeded if (seconds := getattr(trial, which)) is not None]
    if not contended:
        return EMPTY
    return Cell(f"{show_cost(which)(statistics.median(contended))}*{marks}", is_contended=True)
