"""Loading a node's rows as items, and reading a feature's bins for them."""

from ..runtime.compiler import Array, Record, U, inlined, reordered, routine, signed
from ..shared.fixed_point import rounded, step_for
from ..shared.layout import BYTE, SORTED, SPARSE
from ..shared.partition import first_above, sparse_bin
from .layout import ImpurityTable, NodeItems

# Looking a feature up in one row's list costs as much as passing this many of the feature's own entries.
_LOOKUP_COST = 12
_MAX_ROWS_FOR_ROW_ORDER = 2048


@reordered
def total(values: Array) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@inlined
def _load_classes(class_stops: Array, rows: Array, items: NodeItems) -> int:
    runs = 0
    start = 0
    while start < len(rows):
        run = items.runs[runs]
        run.label = first_above(class_stops, 0, len(class_stops), rows[start])
        run.stop = first_above(rows, start, len(rows), class_stops[run.label] - 1)
        run.value = 0.0
        run.weight = total(items.weights[start : run.stop])
        runs += 1
        start = run.stop
    if runs > 1:
        counted = items.runs[runs - 2]
        counted.value = counted.weight
        first = items.runs[runs - 3].stop if runs > 2 else 0
        stop = counted.stop
        for i in range(len(rows)):
            items.values[i] = items.weights[i] * ((first <= i) & (i < stop))
    return runs


@inlined
def _load_targets(targets: Array, rows: Array, items: NodeItems) -> tuple[float, float]:
    values = items.values[: len(rows)]
    weights = items.weights[: len(rows)]
    run = items.runs[0]
    lowest = highest = targets[rows[0]]
    for i in range(len(rows)):
        values[i] = targets[rows[i]]
        lowest = min(lowest, values[i])
        highest = max(highest, values[i])
    run.stop = len(rows)
    run.weight = total(weights)
    step = step_for(run.weight * (highest - lowest))
    for i in range(len(rows)):
        values[i] = rounded((values[i] - lowest) * weights[i], step)
    run.value = total(values)
    return lowest, highest


@inlined
def load(table: ImpurityTable, rows: Array, items: NodeItems, places: Array) -> tuple[int, float, float]:
    """Load the node's targets, once `items.weights` is filled.

    Return the number of runs, the lowest target, and the targets' range.
    """
    if len(table.entry_starts):
        for i in range(len(rows)):
            places[rows[i]] = i
    if len(table.class_stops):
        runs = _load_classes(table.class_stops, rows, items)
        return runs, 0.0, runs - 1.0
    lowest, highest = _load_targets(table.targets, rows, items)
    return 1, lowest, highest - lowest


@inlined
def _place(row: int, rows: Array, places: Array) -> int:
    """Return the row's position in the node, or the node's size if the row is not in it."""
    place = min(places[row], len(rows) - 1)
    return int(place if rows[U(place)] == row else len(rows))


@routine
def _read_sparse(table: ImpurityTable, feature: Record, rows: Array, places: Array, bins: Array) -> None:
    start = table.entry_starts[feature.source]
    stop = table.entry_starts[feature.source + 1]
    if stop - start > _LOOKUP_COST * len(rows):
        for i in range(len(rows)):
            bins[i] = sparse_bin(table.data, feature, rows[i])
        return
    for i in range(len(rows)):
        bins[i] = feature.default_bin
    for entry in range(start, stop):
        bins[U(_place(table.entry_rows[U(entry)], rows, places))] = table.entry_bins[U(entry)]


@inlined
def read_bins(table: ImpurityTable, feature: Record, rows: Array, places: Array, bins: Array) -> None:
    """Write each row's bin of the feature to `bins`, which needs one spare element."""
    if feature.kind == SORTED:
        ranks = table.data.ranks[feature.column]
        for i in range(len(rows)):
            bins[i] = ranks[rows[i]]
    elif feature.kind == BYTE and len(rows) > _MAX_ROWS_FOR_ROW_ORDER:
        column = table.data.by_column[feature.column]
        for i in range(len(rows)):
            bins[i] = column[rows[i]]
    elif feature.kind == BYTE:
        position = U(feature.column)
        for i in range(len(rows)):
            bins[i] = table.data.by_row[rows[i], position]
    else:
        _read_sparse(table, feature, rows, places, bins)


@inlined
def is_rare(table: ImpurityTable, feature: Record, rows: int) -> bool:
    """Return whether a sparse feature has fewer entries in the whole table than the node has rows."""
    if feature.kind != SPARSE:
        return False
    return bool(table.entry_starts[feature.source + 1] - table.entry_starts[feature.source] < rows)


@inlined
def put(items: NodeItems, at: int, code: int, value: float, weight: float, extra_rows: int) -> None:
    items.bins[at] = code
    items.values[at] = value
    items.weights[at] = weight
    items.extra_rows[at] = extra_rows


@routine
def condense(
    table: ImpurityTable, feature: Record, rows: Array, places: Array, node: NodeItems, runs: int, out: NodeItems
) -> int:
    """Make an item for each row with an entry for a sparse feature, and one for the rest of each run.

    Return how many.
    """
    entry = table.entry_starts[feature.source]
    last_entry = table.entry_starts[feature.source + 1]
    count = start = 0
    for index in range(runs):
        run = node.runs[index]
        value = run.value
        weight = run.weight
        others = run.stop - start
        last_row = rows[run.stop - 1]
        while entry < last_entry and table.entry_rows[U(entry)] <= last_row:
            place = U(_place(table.entry_rows[U(entry)], rows, places))
            if place < len(rows):
                put(out, count, table.entry_bins[U(entry)], node.values[place], node.weights[place], 0)
                value -= node.values[place]
                weight -= node.weights[place]
                others -= 1
                count += 1
            entry += 1
        if others:
            put(out, count, feature.default_bin, value, weight, others - 1)
            count += 1
        out.runs[index] = run
        out.runs[index].stop = count
        start = run.stop
    return count


@inlined
def bin_range(bins: Array) -> tuple[int, int]:
    lowest = highest = bins[0]
    for i in range(len(bins)):
        lowest = min(lowest, bins[i])
        highest = max(highest, bins[i])
    return signed(lowest), signed(highest)
