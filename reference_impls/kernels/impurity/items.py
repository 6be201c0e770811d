"""Loading a node's rows as items, and reading a feature's bins for them."""

from ..compiler import Array, Record, U, inlined, reordered, routine, signed
from ..fixed_point import rounded, step_for
from ..layout import BYTE, LISTED, SORTED
from ..partition import first_above, listed_bin
from .layout import Items, Table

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
def _load_classes(class_stops: Array, rows: Array, items: Items) -> int:
    runs, start = 0, 0
    while start < len(rows):
        run = items.runs[runs]
        run.label = first_above(class_stops, 0, len(class_stops), rows[start])
        run.stop = first_above(rows, start, len(rows), class_stops[run.label] - 1)
        run.value, run.weight = 0.0, total(items.weights[start : run.stop])
        runs, start = runs + 1, run.stop
    if runs > 1:
        counted = items.runs[runs - 2]
        counted.value, first, stop = counted.weight, items.runs[runs - 3].stop if runs > 2 else 0, counted.stop
        for i in range(len(rows)):
            items.values[i] = items.weights[i] * ((first <= i) & (i < stop))
    return runs


@inlined
def _load_targets(targets: Array, rows: Array, items: Items) -> tuple[float, float]:
    values, weights, run = items.values[: len(rows)], items.weights[: len(rows)], items.runs[0]
    lowest = highest = targets[rows[0]]
    for i in range(len(rows)):
        values[i] = targets[rows[i]]
        lowest, highest = min(lowest, values[i]), max(highest, values[i])
    run.stop, run.weight = len(rows), total(weights)
    step = step_for(run.weight * (highest - lowest))
    for i in range(len(rows)):
        values[i] = rounded((values[i] - lowest) * weights[i], step)
    run.value = total(values)
    return lowest, highest


@inlined
def load(table: Table, rows: Array, items: Items, places: Array) -> tuple[int, float, float]:
    """`items.weights` must be in place. Returns the number of runs, the lowest target, and how far they spread."""
    for i in range(len(rows) if len(table.entry_starts) else 0):
        places[rows[i]] = i
    if len(table.class_stops):
        runs = _load_classes(table.class_stops, rows, items)
        return runs, 0.0, runs - 1.0
    lowest, highest = _load_targets(table.targets, rows, items)
    return 1, lowest, highest - lowest


@inlined
def _place(row: int, rows: Array, places: Array) -> int:
    """Where the row is in the node, or the node's size."""
    place = min(places[row], len(rows) - 1)
    return int(place if rows[U(place)] == row else len(rows))


@routine
def _read_listed(table: Table, feature: Record, rows: Array, places: Array, bins: Array) -> None:
    start, stop = table.entry_starts[feature.source], table.entry_starts[feature.source + 1]
    if stop - start > _LOOKUP_COST * len(rows):
        for i in range(len(rows)):
            bins[i] = listed_bin(table.data, feature, rows[i])
        return
    for i in range(len(rows)):
        bins[i] = feature.implied_bin
    for entry in range(start, stop):
        bins[U(_place(table.entry_rows[U(entry)], rows, places))] = table.entry_bins[U(entry)]


@inlined
def read_bins(table: Table, feature: Record, rows: Array, places: Array, bins: Array) -> None:
    """`bins` needs one spare element."""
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
        _read_listed(table, feature, rows, places, bins)


@inlined
def is_rare(table: Table, feature: Record, rows: int) -> bool:
    """Whether a feature has fewer entries in the whole table than the node has rows."""
    if feature.kind != LISTED:
        return False
    return bool(table.entry_starts[feature.source + 1] - table.entry_starts[feature.source] < rows)


@inlined
def put(items: Items, at: int, code: int, value: float, weight: float, extra_rows: int) -> None:
    items.bins[at], items.values[at], items.weights[at], items.extra_rows[at] = code, value, weight, extra_rows


@routine
def condense(table: Table, feature: Record, rows: Array, places: Array, node: Items, runs: int, out: Items) -> int:
    """An item for each row that mentions a sparse feature, and one for the rest of each run. Returns how many."""
    entry, last_entry = table.entry_starts[feature.source], table.entry_starts[feature.source + 1]
    count = start = 0
    for index in range(runs):
        run = node.runs[index]
        value, weight, others, last_row = run.value, run.weight, run.stop - start, rows[run.stop - 1]
        while entry < last_entry and table.entry_rows[U(entry)] <= last_row:
            place = U(_place(table.entry_rows[U(entry)], rows, places))
            if place < len(rows):
                put(out, count, table.entry_bins[U(entry)], node.values[place], node.weights[place], 0)
                value, weight, others, count = (
                    value - node.values[place],
                    weight - node.weights[place],
                    others - 1,
                    count + 1,
                )
            entry += 1
        if others:
            put(out, count, feature.implied_bin, value, weight, others - 1)
            count += 1
        out.runs[index] = run
        out.runs[index].stop, start = count, run.stop
    return count


@inlined
def bin_range(bins: Array) -> tuple[int, int]:
    lowest = highest = bins[0]
    for i in range(len(bins)):
        lowest, highest = min(lowest, bins[i]), max(highest, bins[i])
    return signed(lowest), signed(highest)
