"""Applying the user's options to a Dataset that came ready: from a plugin, from LibSVM or from Python."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from ..errors import UsageError
from ..specs import Dataset
from ..wording import listing
from . import names
from .files.sheets import Sheet
from .options import ROW_ORDER, DataOptions
from .own_tables import as_dataset
from .own_targets import target_name, without_marks
from .table import OwnDataset, matrix_names


def recast(dataset: Dataset, options: DataOptions) -> Dataset:
    """Give the columns other roles. What the user leaves alone stays as it was."""
    name = str(getattr(dataset.y, "name", None) or "target")
    frame = dataset.X.assign(**{name: pd.Series(dataset.y).array})
    sheet = dataclasses.replace(Sheet.of_frame(frame), notes=list(dataset.notes), default_target=name)
    own = as_dataset(sheet, options, keeps_all=True)
    kept = {name: value for name, value in vars(dataset).items() if getattr(own, name) is None}
    kept["task"] = dataset.task if own.y.name == name else None
    return dataclasses.replace(own, **kept)


def recast_matrix(dataset: Dataset, options: DataOptions) -> Dataset:
    """A column that is dropped, or that gives groups or times, becomes zeros. So the others keep their places."""
    dataset = without_marks(dataset, options.missing)
    is_sparse = scipy.sparse.issparse(dataset.X)
    X: Any = scipy.sparse.csc_array(dataset.X, copy=True) if is_sparse else np.array(dataset.X)
    if X.ndim != 2:
        raise UsageError("X must be a table with rows and columns.")
    columns = matrix_names(X.shape[1])

    def taken(at: int) -> pd.Series:
        values = pd.Series(X[:, [at]].toarray()[:, 0] if is_sparse else X[:, at], name=columns[at], copy=True)
        if is_sparse:
            X.data[X.indptr[at] : X.indptr[at + 1]] = 0
        else:
            X[:, at] = 0
        return values

    kept = {name for name in options.keep if name == target_name(dataset)}
    kept |= {columns[at] for at in names.find_all("keep", sorted(set(options.keep) - kept), columns)}
    changes: dict[str, Any] = {"kept": frozenset(kept)}
    if options.group is not None:
        changes["groups"] = taken(names.find("group", options.group, columns))
    if options.time == ROW_ORDER:
        changes["times"] = np.arange(X.shape[0])
    elif options.time is not None:
        changes["times"] = taken(names.find("time", options.time, columns))
    if unused := [taken(at) for at in sorted(names.find_all("drop", options.drop, columns))]:
        changes["notes"] = [*dataset.notes, f"Left out {listing(column.name for column in unused)}: as asked."]
    if is_sparse:
        X.eliminate_zeros()
    changes.update(X=X, unused=unused)
    return OwnDataset(**vars(dataset) | changes)


def with_test(training: Dataset, test: Dataset) -> Dataset:
    X, vectors = _stacked(training.X, test.X), dict[str, Any]()
    for field in ("y", "weights", "groups", "times"):
        own = [pd.Series(values) for dataset in (training, test) if (values := getattr(dataset, field)) is not None]
        vectors[field] = pd.concat(own, ignore_index=True) if own else None
    return dataclasses.replace(training, X=X, **vectors, splits=[[np.arange(len(training.y), X.shape[0])]])


def _stacked(above: Any, below: Any) -> Any:
    if scipy.sparse.issparse(above) and scipy.sparse.issparse(below):
        width = max(above.shape[1], below.shape[1])  # a LibSVM file is only as wide as its highest feature
        parts = [scipy.sparse.csr_array(part, copy=True) for part in (above, below)]
        for part in parts:
            part.resize(part.shape[0], width)
        return scipy.sparse.vstack(parts)
    layouts = [(np.shape(part)[1:], list(getattr(part, "columns", []))) for part in (above, below)]
    if layouts[0] != layouts[1]:
        raise UsageError("the test set must have the same columns as the training set.")
    return pd.concat([above, below], ignore_index=True) if hasattr(above, "columns") else np.vstack([above, below])
