"""This module appends a --test set to the training rows, and checks that the two fit together."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import count, listing
from harness.data import column_names
from harness.data.inference.levels import level_codes
from harness.data.options import DataOptions
from harness.data.readers.text.libsvm import FeatureNumbering
from harness.data.sheets import Sheet, joined_weights
from harness.data.table import ColumnFormat, Table, UserDataset, first_column_of, sorted_codes
from harness.data.value_types import plain_column
from harness.plugin_api.specs import Dataset

_FEW_LEVELS = 50


def joined_sheets(training: Sheet, test: Sheet, dropped: set[int]) -> Sheet:
    """Return one sheet with the rows of both, so that a column gets the same type in both parts."""
    test_positions = _positions_in_test(training, test, dropped)

    def read(position: int) -> pd.Series:
        above = plain_column(training.read(position))
        below = plain_column(test.read(test_positions[position]))
        both = pd.concat([above, below], ignore_index=True)
        return both.astype("category") if above.dtype == "category" else both

    def place_of(row: int) -> str:
        if row < training.rows:
            return training.place_of(row)
        return f"{test.place_of(row - training.rows)} of the test set"

    return dataclasses.replace(
        training,
        rows=training.rows + test.rows,
        read=read,
        place_of=place_of,
        notes=[*training.notes, *(f"In the test set: {note}" for note in test.notes)],
        weights=joined_weights(training, test),
    )


def _positions_in_test(training: Sheet, test: Sheet, dropped: set[int]) -> dict[int, int]:
    """Map each column's position in the training sheet to its position in the test sheet."""
    if test.names == training.names:
        return {position: position for position in range(len(training.names))}
    known = set(map(column_names.plain_name, test.names))
    positions = {}
    for position, name in enumerate(training.names):
        if column_names.plain_name(name) in known:
            positions[position] = column_names.find("test", name, test.names)
        elif position not in dropped:
            raise UsageError(f"the test set has no column {name!r}. It needs the same header, the target included.")
    return positions


def with_training_levels(
    values: pd.Series, cells: pd.Series, training_rows: int, column_format: ColumnFormat, options: DataOptions
) -> pd.Series:
    """The test set's cells are matched to the levels of training, as a model would match them."""
    codes, levels = sorted_codes(values)
    trained = np.setdiff1d(codes[:training_rows], [-1])
    matched = level_codes(plain_column(cells[training_rows:]), levels[trained], column_format, options.missing)
    is_known = matched <= len(trained)
    codes[training_rows:][is_known] = np.append(-1, trained)[matched[is_known]]
    return pd.Series(pd.Categorical.from_codes(codes, levels))


def joined_datasets(training: Dataset, test: Dataset) -> Dataset:
    """Return one Dataset with the rows of both, and a split that tests the rows of `test`."""
    notes = list(training.notes)
    below = test.X
    is_matrix = scipy.sparse.issparse(training.X) or isinstance(training.X, np.ndarray)
    if is_matrix and isinstance(test, UserDataset) and test.first_column is not None:
        numbering = FeatureNumbering.of(training.X, first_column_of(training))
        below = numbering.aligned(test)
        if (first := numbering.first_in(test)) != numbering.first:
            notes.append(f"The test set numbers its features from {first}, and training from {numbering.first}.")
    if np.size(test.y) != np.shape(below)[0]:
        raise UsageError("the test set's y must hold one value for each row of its X.")
    if training.times is not None and test.times is None:
        raise UsageError("the training set has times, so the test set needs them too.")

    def joined(field: str, default: Any = None) -> pd.Series | None:
        first = getattr(training, field)
        second = getattr(test, field)
        if first is None and (second is None or default is None):
            return None
        if first is None:
            first = [default] * len(training.y)
        if second is None:
            second = [default] * len(test.y)
        return pd.concat([pd.Series(first), pd.Series(second)], ignore_index=True)

    X = _stacked(training.X, below)
    return dataclasses.replace(
        training,
        X=X,
        y=joined("y"),
        weights=joined("weights", default=1.0),
        groups=joined("groups"),
        times=joined("times"),
        notes=notes,
        splits=[[np.arange(len(training.y), X.shape[0])]],
    )


def _stacked(above: Any, below: Any) -> Any:
    if scipy.sparse.issparse(above) and scipy.sparse.issparse(below):
        width = max(above.shape[1], below.shape[1])  # A matrix read from LibSVM ends at its highest feature.
        parts = [scipy.sparse.csr_array(part, copy=True) for part in (above, below)]
        for part in parts:
            part.resize(part.shape[0], width)
        return scipy.sparse.vstack(parts)
    layouts = [(np.shape(part)[1:], Counter(getattr(part, "columns", []))) for part in (above, below)]
    if layouts[0] != layouts[1]:
        raise UsageError("the test set must have the same columns as the training set.")
    if hasattr(above, "columns"):
        return pd.concat([above, below], ignore_index=True)
    if scipy.sparse.issparse(above):
        return scipy.sparse.vstack([above, scipy.sparse.csr_array(below)])
    return np.vstack([above, below.toarray() if scipy.sparse.issparse(below) else below])


def check_test_set(table: Table, is_test: Array) -> None:
    """Raise UsageError if the test set can't be scored, and add a warning to the table for each lesser mismatch."""
    if is_test.all() or not is_test.any():
        raise UsageError(f"the {'training' if is_test.all() else 'test'} set has no row with a target.")
    if table.task.is_classification:
        _check_classes(table, is_test)
    for name, codes in zip(np.array(table.columns)[table.is_categorical], table.codes.T, strict=True):
        known = np.unique(codes[~is_test])
        if len(known) <= _FEW_LEVELS:
            unseen = 1 - np.isin(codes[is_test], known).mean()
            if unseen > 0.5:
                table.warnings.append(f"In {unseen:.0%} of the test set, {name} has a value that training lacks.")
    if table.groups is not None:
        shared = len(np.intersect1d(table.groups[is_test], table.groups[~is_test]))
        if shared:
            table.warnings.append(f"The test set shares {count(shared, 'group')} with training.")
    if table.times is not None and table.times[is_test].min() < table.times[~is_test].max():
        table.warnings.append("Some of the test set is earlier than some of the training rows.")


def _check_classes(table: Table, is_test: Array) -> None:
    new_classes = np.setdiff1d(table.y[is_test], table.y[~is_test])
    if not len(new_classes):
        return
    labels = listing(repr(table.task.classes[code]) for code in new_classes)
    if np.isin(table.y[is_test], new_classes).mean() > 0.2:
        raise UsageError(f"the test set has classes that training lacks: {labels}. Spell the labels alike in both.")
    table.warnings.append(f"The test set has classes that training lacks: {labels}.")
