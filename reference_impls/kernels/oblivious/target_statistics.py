"""Each row's target statistics, as bin numbers. `oblivious/ordered_target_statistics.py` explains them."""

from ..runtime.compiler import Array, U, inlined, kernel
from ..shared.layout import STATISTIC_CELLS

BORDERS = STATISTIC_CELLS - 2
PRIORS = 3  # 0, ½ and 1
_ROUNDING = 1e-9  # A statistic that lies on a border must not be rounded to below it.


@inlined
def _write(totals: Array, prior_weight: float, row: int, out: Array) -> None:
    count = totals[-1]
    if not count > 0:
        prior_weight = 1.0
    scale = BORDERS / (count + prior_weight)
    for target in range(len(totals) - 1):
        for prior in range(PRIORS):
            value = (totals[target] + prior_weight * prior / (PRIORS - 1)) * scale
            out[U(PRIORS * target + prior), U(row)] = min(int(value + _ROUNDING), BORDERS)


@kernel
def bin_statistics(
    categories: Array, order: Array, targets: Array, ordered: bool, prior_weight: float, totals: Array, out: Array
) -> None:
    """Go through the rows in `order`, adding each one's `targets` (weighted, the weight last) to its category's.

    If `ordered`, a row is written before it is added. Every other row is written from the final totals.
    """
    for row in order:
        category_totals = totals[categories[row]]
        if ordered:
            _write(category_totals, prior_weight, row, out)
        for target in range(len(category_totals)):
            category_totals[target] += targets[row, target]
    first_unwritten = len(order) if ordered else 0
    for row in range(first_unwritten, len(categories)):
        _write(totals[categories[row]], prior_weight, row, out)
