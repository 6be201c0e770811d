"""This module applies the user's options to a ready Dataset: one from a plugin, from LibSVM or from Python."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse

from harness.core.errors import UsageError
from harness.core.wording import listing
from harness.data import column_names
from harness.data.options import ROW_ORDER, DataOptions
from harness.data.readers.text.libsvm import QUERY
from harness.data.sheets import Sheet, as_series, is_frame
from harness.data.table import UserDataset, first_column_of, matrix_names
from harness.plugin_api.specs import Dataset

from .missing_targets import target_name, without_marks
from .sheet_to_dataset import as_dataset


def in_pandas(dataset: Dataset) -> Dataset:
    """Convert the frames and series of other libraries, such as Polars, to those of pandas."""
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


def override_frame(dataset: Dataset, options: DataOptions) -> Dataset:
    """Give a DataFrame's columns the roles that the options name. Everything else stays as it was."""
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
    overridden = as_dataset(sheet, options, keeps_all=True)
    inherited = {field: value for field, value in vars(dataset).items() if getattr(overridden, field) is None}
    inherited["task"] = dataset.task if overridden.y.name == name else None
    inherited["warnings"] = [*dataset.warnings, *overridden.warnings]
    return dataclasses.replace(overridden, **inherited)


def _names_the_index(frame: pd.DataFrame, options: DataOptions) -> bool:
    """A Dataset's index is no column, unless an option asks for it."""
    asked = [options.target, options.weight, options.group, options.time, *options.keep, *options.categorical]
    wanted = {column_names.plain_name(name) for name in [*asked, *options.drop] if name is not None}
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return any(column_names.plain_name(str(name)) in wanted for name in levels)


def override_matrix(dataset: Dataset, options: DataOptions) -> Dataset:
    """A column that is dropped, or that gives groups or times, becomes zeros. So the others keep their places."""
    dataset = without_marks(dataset, options.missing)
    is_sparse = scipy.sparse.issparse(dataset.X)
    X: Any = scipy.sparse.csc_array(dataset.X, copy=True) if is_sparse else np.array(dataset.X)
    if X.ndim != 2:
        raise UsageError("X must be a table with rows and columns.")
    columns = matrix_names(X.shape[1], first_column_of(dataset))

    def take_out(position: int) -> pd.Series:
        cells = X[:, [position]].toarray()[:, 0] if is_sparse else X[:, position]
        values = pd.Series(cells, name=columns[position], copy=True)
        if is_sparse:
            X.data[X.indptr[position] : X.indptr[position + 1]] = 0
        else:
            X[:, position] = 0
        return values

    kept = {name for name in options.keep if name == target_name(dataset)}
    kept |= {columns[position] for position in column_names.find_all("keep", sorted(set(options.keep) - kept), columns)}
    groups = dataset.groups
    if options.group is not None and not (options.group == QUERY and groups is not None):
        groups = take_out(column_names.find("group", options.group, columns))
    times = dataset.times
    if options.time == ROW_ORDER:
        times = np.arange(X.shape[0])
    elif options.time is not None:
        times = take_out(column_names.find("time", options.time, columns))
    notes = list(dataset.notes)
    unused = [take_out(position) for position in sorted(column_names.find_all("drop", options.drop, columns))]
    if unused:
        notes.append(f"Left out {listing(column.name for column in unused)}: as asked.")
    if is_sparse:
        X.eliminate_zeros()
    return dataclasses.replace(
        UserDataset(**vars(dataset)), X=X, groups=groups, times=times, notes=notes, unused=unused, kept=frozenset(kept)
    )
