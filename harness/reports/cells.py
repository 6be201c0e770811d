"""Measurements as the cells of a table."""

import math
import statistics
from collections.abc import Callable
from functools import partial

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
    """The cell has as many decimals as suit the score `like`."""
    show = partial(formatting.score, like=like)
    margin = interval.high - interval.value
    is_symmetric = math.isclose(margin, interval.value - interval.low, rel_tol=1e-3)
    detail = f"± {show(margin)}" if is_symmetric else ends(interval, show)
    return Cell(show(interval.value), interval.value, detail, interval)


def ranged(interval: Interval | None, show: Callable[[float], str], suffix: str = "") -> Cell:
    if interval is None or math.isnan(interval.value):
        return EMPTY
    return Cell(show(interval.value) + suffix, interval.value, ends(interval, show), interval)


def ratio(interval: Interval | None, were_timed_apart: bool = False, machine: str = "") -> Cell:
    """A dagger refers to the footnote about times that were not taken side by side."""
    dagger = "†" if were_timed_apart else ""
    return ranged(interval, formatting.times, formatting.with_machine(dagger, machine))


def ends(interval: Interval, show: Callable[[float], str]) -> str:
    if math.isnan(interval.low) or interval.low == interval.high:
        return ""
    return f"{show(interval.low)} to {show(interval.high)}"


def ratio_in_words(interval: Interval, of_what: str) -> str:
    """Returns, for example, "2.0× the time to fit (1.80× to 2.2×)"."""
    words = f"{formatting.times(interval.value)} {of_what}"
    if interval_ends := ends(interval, formatting.times):
        words += f" ({interval_ends})"
    return words


def show_cost(field: str) -> Callable[[float], str]:
    """The name of a trial's field ends in its unit."""
    return formatting.mebibytes if field.endswith("_mib") else formatting.seconds


def cost(estimator: EstimatorResults, field: str, value: float | None = None) -> Cell:
    """Shows `value`, or else the field's median. The machine's letter follows it, if there are several machines."""
    show = show_cost(field)
    if value is None:
        value = estimator.median(field)
    if not math.isnan(value):
        return Cell(formatting.with_machine(show(value), estimator.machine), value, machine=estimator.machine)
    # A contended time is shown only where there is no other, and it has no value to be sorted or exported.
    contended = [seconds for trial in estimator.succeeded if (seconds := getattr(trial, field)) is not None]
    if not contended:
        return EMPTY
    starred = f"{show(statistics.median(contended))}*"
    return Cell(formatting.with_machine(starred, estimator.machine), is_contended=True)
