"""From rows of text to a Sheet: what is the table, and what only stands around it."""

import array
import datetime
import itertools
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.core.errors import UsageError
from harness.core.wording import count, listing
from harness.data import limits
from harness.data.options import DataOptions
from harness.data.sheets import Sheet

from .headers import Layout, Row, find_layout

type Numbered = tuple[int, Row]

_HEAD_ROWS = 150
_CELLS_PER_BATCH = 200_000
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計", "итого"}
_SHORT, _ABOVE = "short", "above the data"


def as_sheet(numbered: Iterable[Numbered], unit: str, options: DataOptions, files: ExitStack) -> Sheet:
    """`unit` is what the rows' numbers count: the lines of a file, or the rows of a worksheet."""
    odd_rows = defaultdict[str, list[int]](list)
    rows = _not_empty(numbered, odd_rows["empty"])
    head = [(number, [cell.strip() for cell in row]) for number, row in itertools.islice(rows, _HEAD_ROWS)]
    if not head:
        raise UsageError("it is empty.")
    width = statistics.median_high(len(row) for _, row in head)
    limits.check_shape(0, width)
    layout = _layout(head, options)
    header = None if layout.header is None else head[layout.header][1]
    names = _names(header or [], [row for _, row in head[layout.first_data :]], width)
    if len(names) < 2:
        raise UsageError(
            f"it has one column, which begins {head[0][1][0][:60]!r}. If it has more, name the --separator."
        )
    odd_rows[_ABOVE] = [number for at, (number, _) in enumerate(head[: layout.first_data]) if at != layout.header]

    data = _table_rows(itertools.chain(head[layout.first_data :], rows), header, len(names), unit, odd_rows)
    sheet = spool(names, data, unit, files)
    notes = [] if header else ["Found no header, so the columns are numbered from 1; --header N names its place."]
    for reason, numbers in odd_rows.items():
        where = f"({unit}{'s' * (len(numbers) > 1)} {listing(numbers, 3)})"
        if numbers and reason == _SHORT:
            notes.append(
                f"Took the cells that are lacking at the end of {count(len(numbers), 'row')} as missing {where}."
            )
        elif numbers:
            notes.append(f"Left out {count(len(numbers), 'row')}: {reason} {where}.")
    gaps = [number for reason, own in odd_rows.items() if reason not in (_SHORT, _ABOVE) for number in own]
    first_gap = min(
        (number for number in gaps if head[layout.header or 0][0] < number < sheet.last_number), default=None
    )
    return replace(sheet, notes=notes, first_gap=f"{unit} {first_gap:,}" if first_gap else None)


def _names(header: Row, body: list[Row], width: int) -> list[str]:
    ends_in_values = any("".join(row[width - 1 :]) for row in body)
    if len(header) == width - 1 and ends_in_values and len({row[0] for row in body}) == len(body):
        header = ["", *header]  # R writes no name over its row names
    while len(header) > width and not header[-1]:
        header = header[:-1]
    return [name or f"column {at + 1}" for at, name in enumerate(header + [""] * (width - len(header)))]


def _layout(head: list[Numbered], options: DataOptions) -> Layout:
    if options.header is None:
        return find_layout([row for _, row in head], options.target)
    if options.header == 0:
        return Layout(None, 0)
    numbers = [number for number, _ in head]
    if options.header not in numbers:
        raise UsageError(f"--header {options.header} names an empty row.")
    return Layout(numbers.index(options.header), numbers.index(options.header) + 1)


def _not_empty(numbered: Iterable[Numbered], empty: list[int]) -> Iterator[Numbered]:
    for number, row in numbered:
        if (row and row[0].strip()) or "".join(row).strip():
            yield number, row
        elif len(row) > 1:  # a blank line is no row
            empty.append(number)


def _table_rows(
    numbered: Iterable[Numbered], header: Row | None, width: int, unit: str, odd_rows: dict[str, list[int]]
) -> Iterator[Numbered]:
    """Rows of the table's width. One that says "total" is a sum only at the end, and if none said so before."""
    totals, ordinary, previous = list[Numbered](), set[str](), ""
    for number, row in numbered:
        first = row[0].strip()
        if len(row) != width:
            if len(row) == 1 and width > 2:
                odd_rows["one cell only"].append(number)
                continue
            if "".join(row[width:]).strip():
                raise UsageError(
                    f"{unit} {number:,} has {len(row)} cells, but the table has {width} columns. Put quotes around "
                    "text that holds the separator, or set --separator or --header if they were misread."
                )
            odd_rows[_SHORT] += [number] * (len(row) < width)
            row = (row + [""] * width)[:width]
        if (
            header
            and first.lstrip("\ufeff") == header[0]
            and [cell.strip() for cell in row[1 : len(header)]] == header[1:]
        ):
            odd_rows["the header again"].append(number)
        elif first.endswith(" Total") and first == f"{previous} Total":  # as Excel writes them
            odd_rows["subtotals"].append(number)
        elif first.rstrip(":").lower() in _TOTALS and first not in ordinary and len(totals) < 3:
            totals.append((number, row))
        else:
            if totals:
                yield from totals
                ordinary.update(held[0].strip() for _, held in totals)
                totals.clear()
            previous = first
            yield number, row
    odd_rows["totals"] += [number for number, _ in totals]


def spool(names: list[str], numbered: Iterator[tuple[int, Sequence[str | None]]], unit: str, files: ExitStack) -> Sheet:
    """Keep the text in a temporary file, in batches that hold one column after another."""
    path, width, numbers = files.enter_context(tempfile.NamedTemporaryFile()).name, len(names), array.array("q")  # noqa: SIM115
    with pa.ipc.new_file(path, pa.schema({"cells": pa.large_string()})) as writer:
        while True:
            cells: list[str | None] = []
            for number, row in itertools.islice(numbered, max(_CELLS_PER_BATCH // width, 64)):
                numbers.append(number)
                cells += row
            if not cells:
                break
            limits.check_shape(len(numbers), width)
            by_column = np.arange(len(cells)).reshape(-1, width).T.ravel()
            writer.write(pa.record_batch([pa.array(cells, pa.large_string()).take(by_column)], ["cells"]))

    def read(position: int) -> pd.Series:
        with pa.memory_map(path) as mapped:
            reader = pa.ipc.open_file(mapped)
            batches = (reader.get_batch(index).column(0) for index in range(reader.num_record_batches))
            parts = [cells.slice(position * len(cells) // width, len(cells) // width) for cells in batches]
            return pd.Series(pa.concat_arrays([pa.array([], pa.large_string()), *parts]), dtype="str")

    return Sheet(
        names, len(numbers), read, lambda row: f"{unit} {numbers[row]:,}", last_number=numbers[-1] if numbers else 0
    )


def as_text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return "" if cell is None else repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
