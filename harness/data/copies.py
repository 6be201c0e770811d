"""Rows that occur more than once. A model that has seen a test row's copy scores too well."""

import dataclasses

import numpy as np
import pandas as pd

from ..errors import UsageError
from ..wording import count
from .table import Array, Table

_ROWS_PER_BLOCK = 65_536
_WORTH_MENTIONING, _NEARLY_ALL = 0.05, 0.95


def with_copies_apart(table: Table) -> Table:
    """Under shuffled folds, copies become a group. In a given test set, they are pointed out."""
    if table.is_sparse or table.groups is not None or table.times is not None:
        return table
    originals, distinct = pd.factorize(_hashes(table))
    copies = table.rows - len(distinct)
    if copies == 0 or not _differs_by_nature(table, np.unique(originals, return_index=True)[1]):
        return table
    if table.given_tests:
        is_test = table.given_tests[0][0]
        seen = np.isin(originals[is_test], originals[~is_test])
        if seen.mean() > _NEARLY_ALL:
            raise UsageError("the test rows are also training rows. Take them out of the training set.")
        if seen.mean() > _WORTH_MENTIONING:
            table.warnings.append(f"The test set has {count(int(seen.sum()), 'row')} that training has too.")
    elif copies > _WORTH_MENTIONING * table.rows:
        table.notes.append(f"Kept each of {count(copies, 'repeated row')} on the same side as the row that it repeats.")
        return dataclasses.replace(table, groups=originals)
    return table


def _hashes(table: Table) -> Array:
    hashes = np.empty(table.rows, np.uint64)
    for start in range(0, table.rows, _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        bits = np.column_stack([table.numbers[rows], table.codes[rows], table.y[rows].astype(float)]).view(np.uint64)
        mixed = pd.util.hash_array(bits.ravel()).reshape(bits.shape)
        hashes[rows] = mixed @ (2 * np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) + 1)
    return hashes


def _differs_by_nature(table: Table, rows: Array) -> bool:
    """Where every column has few values, rows are alike by chance, and new rows will be too."""
    sample = table.numbers[rows[:: len(rows) // 2000 + 1]]
    return len(sample) >= 20 and any(len(np.unique(column)) > len(sample) / 2 for column in sample.T)
