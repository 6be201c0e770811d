"""The target of a user's own data, in whatever form: it is read alike, and asked about if it has marks for missing."""

import dataclasses
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.core.errors import OpenQuestions
from harness.core.wording import count, listing
from harness.data.checks import identifiers
from harness.data.inference import missing
from harness.data.inference.sheet_types import typed_columns
from harness.data.inference.typed import missing_option
from harness.data.options import DataOptions
from harness.data.sheets import Sheet
from harness.data.table import UserDataset, label_of
from harness.data.value_types import plain_column, plain_dataset
from harness.plugin_api.specs import Dataset

from .column_roles import as_target


def target_name(dataset: Dataset) -> str:
    return str(getattr(dataset.y, "name", None) or "target")


def without_marks(dataset: Dataset, marks: Sequence[str]) -> Dataset:
    """For a matrix, which has no text to take `--missing` from."""
    dataset = plain_dataset(dataset)
    if np.ndim(dataset.X) != 2 or np.ndim(dataset.y) != 1:
        return dataset
    X = missing.matrix_without_marks(dataset.X, marks)
    return dataclasses.replace(dataset, X=X, y=missing.without_marks(dataset.y, marks))


def with_target_checked(dataset: Dataset, options: DataOptions) -> Dataset:
    if np.ndim(dataset.y) != 1:  # The table's builder refuses that.
        return dataset
    own = dataset if isinstance(dataset, UserDataset) else UserDataset(**vars(dataset))
    name = target_name(own)
    if own.labels is None:
        own = _with_target_read(own, name, options)
    if name in own.kept or not (marks := identifiers.marks_in_target(own.y)):
        return own

    labels = [label_of(mark) for mark in marks]
    y = missing.without_marks(own.y, labels)
    question = (
        f"the target {name!r} has {listing(map(repr, labels))} in {count(own.y.count() - y.count(), 'row')}, "
        f"which may mean missing. Pass {' '.join(map(missing_option, labels))} to leave those rows out, "
        f"or --keep {shlex.quote(name)} if the target is right as it is."
    )
    # The search for leaks goes on without those rows, so that its questions come in the same message.
    return dataclasses.replace(own, y=y, questions=[*own.questions, question])


def _with_target_read(dataset: UserDataset, name: str, options: DataOptions) -> UserDataset:
    """As a DataFrame's would be, except that a target of text alone names classes, even if they are numerals."""
    given = plain_column(dataset.y)
    is_text = pd.api.types.infer_dtype(given) == "string"
    cells = (given.astype("category") if is_text else given).reset_index(drop=True)
    columns, questions = typed_columns(Sheet([name], len(cells), lambda _: cells), [0], (), options, habits={})
    if questions:
        raise OpenQuestions(list(questions.values()))
    y = as_target(name, columns[0].values)
    return dataclasses.replace(dataset, y=y, labels=given, notes=[*dataset.notes, *columns[0].notes])
