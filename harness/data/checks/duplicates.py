"""This module finds rows that occur more than once. A model that has seen a test row's duplicate scores too well."""

import dataclasses
import itertools

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data.table import Table

_ROWS_PER_BLOCK = 65_536
_WORTH_MENTIONING = 0.05
_NEARLY_ALL = 0.95
_FEWEST_DISTINCT_ROWS = 20
_COLUMN_BLOCKS = 8
_TIMES_CHANCE = 3  # Columns depend on each other, so the estimate of chance is on the low side.
_COMMON_CASE = 0.1  # A row that makes up this share of a table will be as common among new rows.


def with_duplicates_marked(table: Table, refuses_seen_test_set: bool) -> Table:
    """Splits keep the marked duplicates on one side. In a given test set they can only be pointed out."""
    if (copies := find_duplicates(table)) is None:
        return table
    if not table.given_tests:
        repeated = count(table.rows - int(copies.max()) - 1, "repeated row")
        table.notes.append(f"Kept each of {repeated} on the same side as the row that it repeats.")
    elif len(table.given_tests[0]) == 1:
        is_test = table.given_tests[0][0]
        is_seen = np.isin(copies[is_test], copies[~is_test])
        if refuses_seen_test_set and is_seen.mean() > _NEARLY_ALL:
            raise UsageError("the test rows are also training rows. Take them out of the training set.")
        if is_seen.mean() > _WORTH_MENTIONING:
            table.warnings.append(f"The test set has {count(int(is_seen.sum()), 'row')} that training has too.")
    return dataclasses.replace(table, copies=copies)


def find_duplicates(table: Table) -> Array | None:
    """Number the rows from 0, with one number for duplicates. Return None if chance explains those that exist."""
    width = len(table.columns)
    target_hashes = _cell_hashes(table.y, width)
    copies, distinct = pd.factorize(_row_hashes(table, np.arange(table.rows), 0, width) + target_hashes)
    if not _FEWEST_DISTINCT_ROWS <= len(distinct) < table.rows:
        return None

    _, originals, sizes = np.unique(copies, return_index=True, return_counts=True)
    is_common = sizes > _COMMON_CASE * table.rows
    edges = np.unique(np.linspace(0, width, _COLUMN_BLOCKS + 1).astype(int))
    blocks = [_row_hashes(table, originals, start, stop) for start, stop in itertools.pairwise(edges)]
    share_by_chance = 1 - np.exp(-_duplicates_by_chance([*blocks, target_hashes[originals]]))
    if np.mean((sizes > 1) & ~is_common) <= _TIMES_CHANCE * share_by_chance:
        return None
    keys = np.where(is_common[copies], -1 - np.arange(table.rows), copies)  # Each common row gets a key to itself.
    return np.asarray(pd.factorize(keys)[0])


def _duplicates_by_chance(blocks: list[Array]) -> float:
    """Estimate how many duplicates a row has by chance, from the hashes of the distinct rows' blocks of columns.

    Where chance makes duplicates, it also makes near misses: rows that agree everywhere but in one block. Those, times
    the odds of agreeing in that block, estimate the duplicates, however the other columns depend on each other.
    """
    whole = np.sum(blocks, axis=0)
    middle = len(blocks) // 2
    halves = [np.sum(blocks[:middle], axis=0), np.sum(blocks[middle:], axis=0)]
    estimates = [0.0]
    for block in blocks + halves:
        agreement = _share_of_equal_pairs(block)
        if agreement < 1:
            near_misses = _share_of_equal_pairs(whole - block) * len(whole)
            estimates.append(near_misses * agreement / (1 - agreement))
    return max(estimates)


def _share_of_equal_pairs(hashes: Array) -> float:
    sizes = np.bincount(pd.factorize(hashes)[0])
    return float(sizes @ (sizes - 1) / (len(hashes) * (len(hashes) - 1)))


def _row_hashes(table: Table, rows: Array, start: int, stop: int) -> Array:
    """Hash these rows over a range of columns, of which the numeric come first. The hashes of two ranges add up."""
    hashes = np.empty(len(rows), np.uint64)
    numeric = table.numbers.shape[1]
    positions = np.arange(start, stop)
    for first in range(0, len(rows), _ROWS_PER_BLOCK):
        block = slice(first, first + _ROWS_PER_BLOCK)
        numbers = table.numbers[rows[block], start:stop]
        if table.is_sparse:
            stored = _cell_hashes(numbers.data, numbers.indices + start) * (numbers.data != 0)
            running = np.concatenate([np.zeros(1, np.uint64), stored.cumsum()])
            hashes[block] = np.diff(running[numbers.indptr])
        else:
            codes = table.codes[rows[block], max(start - numeric, 0) : max(stop - numeric, 0)]
            hashes[block] = _cell_hashes(np.column_stack([numbers, codes]), positions).sum(axis=1)
    return hashes


def _cell_hashes(values: Array, columns: Array | int) -> Array:
    """Hash each value together with its column. NaN and zero have several bit patterns, which count as one."""
    bits = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0).view(np.uint64)
    salts = pd.util.hash_array(np.atleast_1d(columns).astype(np.uint64) + np.uint64(1))
    return np.asarray(pd.util.hash_array((bits + salts).ravel()).reshape(bits.shape))
