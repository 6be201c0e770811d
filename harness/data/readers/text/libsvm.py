"""This module reads LibSVM: a label, perhaps a query, and numbered features, which may count from 0 or from 1."""

import re
from dataclasses import dataclass
from typing import IO, Any, Self

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.data import limits
from harness.data.options import DataOptions
from harness.data.table import Table, UserDataset, matrix_names

QUERY = "qid"

_NUMBER = r"[-+]?([\d.]+(e[-+]?\d+)?|nan|inf)"
_LINE = re.compile(rf"{_NUMBER}(\s+qid:\S+)?(\s+\d+:{_NUMBER})*\s*(#.*)?", re.IGNORECASE)
_LABEL_AND_QUERY = re.compile(rb"\s*[^\s#]+(?:\s+qid:([^\s#]+))?")
_RAREST_SHARE = 1e-4
_DECISIVE_LOG_ODDS = 10  # One feature that training never had is not enough.


def is_libsvm(lines: list[str]) -> bool:
    return ":" in "".join(lines) and all(_LINE.fullmatch(line.strip()) for line in lines)


def open_libsvm(file: IO[bytes], options: DataOptions) -> UserDataset:
    """`file` is in UTF-8."""
    from sklearn.datasets import load_svmlight_file

    file.seek(0)
    try:
        X, y = load_svmlight_file(file, zero_based=True)
    except OverflowError as error:
        raise UsageError(f"a feature's number is past the limit of {limits.MAX_SPARSE_COLUMNS:,}.") from error
    if X.shape[1] > limits.MAX_SPARSE_COLUMNS:
        raise UsageError(f"it numbers {X.shape[1]:,} features; the limit is {limits.MAX_SPARSE_COLUMNS:,}.")
    first = 1 if X.indices.all() else 0
    notes = ["Read as LibSVM: the label is the target, and absent entries are zeros."]
    queries = None
    if not options.shuffle or options.group == QUERY:
        queries = _queries(file)
    if queries is not None and options.group in (None, QUERY):
        notes.append(f"Took {QUERY} for the groups, so that each query stays whole; --shuffle ignores it.")
    return UserDataset(X[:, first:], y, notes=notes, groups=queries, first_column=first)


def _queries(file: IO[bytes]) -> pd.Series | None:
    """Return each row's query, or None unless there are several. scikit-learn reads them in quadratic time."""
    file.seek(0)
    rows = filter(None, map(_LABEL_AND_QUERY.match, file))
    queries = pd.Series([row[1] and row[1].decode() for row in rows], dtype="str", name=QUERY)
    return queries if queries.nunique() > 1 else None


@dataclass(frozen=True)
class FeatureNumbering:
    """It records how the training rows number their features, so that another file can be aligned with them."""

    first: int
    shares: Array  # Each feature is nonzero in this share of the rows.

    @classmethod
    def of(cls, matrix: Any, first: int) -> Self:
        return cls(first, _nonzero_counts(matrix) / matrix.shape[0])

    @classmethod
    def of_table(cls, table: Table) -> Self:
        return cls.of(table.numbers, first=1 if table.columns[:1] == matrix_names(1, first=1) else 0)

    def first_in(self, other: UserDataset) -> int:
        """Return the number that the other file gives to training's first feature.

        Where only one of the two has a feature 0, either they count differently or that feature is rare. The way in
        which the features' frequencies match decides.
        """
        other_first = other.first_column
        if other_first is None or other_first == self.first:
            return self.first
        counts = np.pad(_nonzero_counts(other.X), (other_first, 0))
        rows = other.X.shape[0]
        log_odds = self._log_likelihood(counts, rows, other_first) - self._log_likelihood(counts, rows, self.first)
        return other_first if log_odds > _DECISIVE_LOG_ODDS else self.first

    def _log_likelihood(self, counts: Array, rows: int, first: int) -> float:
        width = max(len(counts), len(self.shares) + 1)
        counts = np.pad(counts, (0, width - len(counts)))
        shares = np.pad(self.shares, (first, width - first - len(self.shares))).clip(_RAREST_SHARE, 1 - _RAREST_SHARE)
        return float(counts @ np.log(shares) + (rows - counts) @ np.log1p(-shares))

    def aligned(self, other: UserDataset) -> Any:
        """Return the other file's matrix in training's columns. No model can use a feature that training lacks."""
        assert other.first_column is not None
        entries = scipy.sparse.coo_array(other.X)
        columns = entries.col + other.first_column - self.first_in(other)
        is_known = (columns >= 0) & (columns < len(self.shares))
        coordinates = entries.row[is_known], columns[is_known]
        return scipy.sparse.csr_matrix((entries.data[is_known], coordinates), (entries.shape[0], len(self.shares)))


def _nonzero_counts(matrix: Any) -> Array:
    return np.asarray((matrix != 0).sum(axis=0)).ravel()
