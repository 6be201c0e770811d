"""Applying the user's options to a Dataset that came ready: from a plugin, from LibSVM or from Python."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse

from harness.core.errors import UsageError
from harness.core.wording import listing
from harness.data import column_names
from harness.data.options import ROW_ORDER, DataOptions
from harness.data.readers.text.libsvm import QUERY, Numbering
from harness.data.sheets import Sheet, as_series, is_frame
from harness.data.table import UserDataset, matrix_names
from harness.plugin_api.specs import Dataset

from .column_roles import as_dataset
from .target_column import target_name, without_marks


def in_pandas(dataset: Dataset) -> Dataset:
    """With the frames and series of other libraries, such as Polars, as those of pandas."""
    changes = {}
    for field in ("X", "y", "weights", "groups", "times"):
        values = getattr(dataset, field)
        if isinstance(values, pd.DataFrame | pd.Series) or not hasattr(values, "__arrow_c_stream__"):
            continue
        if is_frame(values):
            changes[field] = Sheet.of_frame(values).as_frame()
        else:
            changes[field] = as_series(pa.chunked_array(values)).rename(getattr(values, "name", None))
    return dataclasses.replace(dataset, **changes)


def recast(dataset: Dataset, options: DataOptions) -> Dataset:
    """Give the columns other roles. What the user leaves alone stays as it was."""
    if np.ndim(dataset.y) != 1 or len(dataset.y) != len(dataset.X):
        raise UsageError(f"y must hold one value for each of the {len(dataset.X):,} rows of X.")
    frame = dataset.X.reset_index(drop=not _names_the_index(dataset.X, options))
    y = pd.Series(dataset.y).reset_index(drop=True)
    name = target_name(dataset)
    is_in_frame = options.target == name and name in frame and y.equals(frame[name])
    if not is_in_frame:
        taken = {column_names.plain_name(str(column)) for column in frame.columns}
        while column_names.plain_name(name) in taken:
            name += " (y)"
        frame[name] = y
    sheet = dataclasses.replace(Sheet.of_frame(frame), notes=list(dataset.notes), default_target=name)
    own = as_dataset(sheet, options, keeps_all=True)
    kept = {name: value for name, value in vars(dataset).items() if getattr(own, name) is None}
    kept["task"] = dataset.task if own.y.name == name else None
    kept["warnings"] = [*dataset.warnings, *own.warnings]
    return dataclasses.replace(own, **kept)


def _names_the_index(frame: pd.DataFrame, options: DataOptions) -> bool:
    """A Dataset's index is no column, unless an option asks for it."""
    asked = [options.target, options.weight, options.group, options.time, *options.keep, *options.categorical]
    wanted = {column_names.plain_name(name) for name in [*asked, *options.drop] if name is not None}
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return any(column_names.plain_name(str(name)) in wanted for name in levels)


def recast_matrix(dataset: Dataset, options: DataOptions) -> Dataset:
    """A column that is dropped, or that gives groups or times, becomes zeros. So the others keep their places."""
    dataset = without_marks(dataset, options.missing)
    is_sparse = scipy.sparse.issparse(dataset.X)
    X: Any = scipy.sparse.csc_array(dataset.X, copy=True) if is_sparse else np.array(dataset.X)
    if X.ndim != 2:
        raise UsageError("X must be a table with rows and columns.")
    columns = matrix_names(X.shape[1], _first_column(dataset) or 0)

    def taken(at: int) -> pd.Series:
        values = pd.Series(X[:, [at]].toarray()[:, 0] if is_sparse else X[:, at], name=columns[at], copy=True)
        if is_sparse:
            X.data[X.indptr[at] : X.indptr[at + 1]] = 0
        else:
            X[:, at] = 0
        return values

    kept = {name for name in options.keep if name == target_name(dataset)}
    kept |= {columns[at] for at in column_names.find_all("keep", sorted(set(options.keep) - kept), columns)}
    changes: dict[str, Any] = {"kept": frozenset(kept)}
    if options.group is not None and not (options.group == QUERY and dataset.groups is not None):
        changes["groups"] = taken(column_names.find("group", options.group, columns))
    if options.time == ROW_ORDER:
        changes["times"] = np.arange(X.shape[0])
    elif options.time is not None:
        changes["times"] = taken(column_names.find("time", options.time, columns))
    if unused := [taken(at) for at in sorted(column_names.find_all("drop", options.drop, columns))]:
        changes["notes"] = [*dataset.notes, f"Left out {listing(column.name for column in unused)}: as asked."]
    if is_sparse:
        X.eliminate_zeros()
    changes.update(X=X, unused=unused)
    return UserDataset(**vars(dataset) | changes)


def _first_column(dataset: Dataset) -> int | None:
    return dataset.first_column if isinstance(dataset, UserDataset) else None


def with_test(training: Dataset, test: Dataset) -> Dataset:
    notes, below = list(training.notes), test.X
    is_matrix = scipy.sparse.issparse(training.X) or isinstance(training.X, np.ndarray)
    if is_matrix and isinstance(test, UserDataset) and test.first_column is not None:
        numbering = Numbering.of(training.X, _first_column(training) or 0)
        below = numbering.aligned(test)
        if (first := numbering.first_in(test)) != numbering.first:
            notes.append(f"The test set numbers its features from {first}, and training from {numbering.first}.")
    if np.size(test.y) != np.shape(below)[0]:
        raise UsageError("the test set's y must hold one value for each row of its X.")
    if training.times is not None and test.times is None:
        raise UsageError("the training set has times, so the test set needs them too.")

    def joined(field: str, default: Any = None) -> pd.Series | None:
        parts = [getattr(training, field), getattr(test, field)]
        if parts[0] is None and (parts[1] is None or default is None):
            return None
        sizes = [len(training.y), len(test.y)]
        filled = [[default] * size if part is None else part for part, size in zip(parts, sizes, strict=True)]
        return pd.concat(map(pd.Series, filled), ignore_index=True)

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
