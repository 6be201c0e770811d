"""This module reads the target of a user's data, in whatever form, and asks about values that may mean missing."""

import dataclasses
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.core.errors import OpenQuestions
from harness.core.wording import count, listing
from harness.data.checks import identifiers
from harness.data.inference import missing
from harness.data.inference.sheet_inference import infer_types
from harness.data.inference.typed_column import missing_option
from harness.data.options import DataOptions
from harness.data.sheets import Sheet
from harness.data.table import UserDataset, label_of
from harness.data.value_types import plain_column, plain_dataset
from harness.plugin_api.specs import Dataset

from .sheet_to_dataset import as_target


def target_name(dataset: Dataset) -> str:
    return str(getattr(dataset.y, "name", None) or "target")


def without_marks(dataset: Dataset, marks: Sequence[str]) -> Dataset:
    """Apply `--missing` to a matrix and its target, which have no text in which the marks could be found."""
    dataset = plain_dataset(dataset)
    if np.ndim(dataset.X) != 2 or np.ndim(dataset.y) != 1:
        return dataset
    X = missing.matrix_without_marks(dataset.X, marks)
    return dataclasses.replace(dataset, X=X, y=missing.without_marks(dataset.y, marks))


def with_target_checked(dataset: Dataset, options: DataOptions) -> Dataset:
    if np.ndim(dataset.y) != 1:  # The table's builder refuses that.
        return dataset
    user_data = dataset if isinstance(dataset, UserDataset) else UserDataset(**vars(dataset))
    name = target_name(user_data)
    if user_data.labels is None:
        user_data = _with_target_read(user_data, name, options)
    if name in user_data.kept:
        return user_data
    marks = identifiers.marks_in_target(user_data.y)
    if not marks:
        return user_data

    labels = [label_of(mark) for mark in marks]
    y = missing.without_marks(user_data.y, labels)
    question = (
        f"the target {name!r} has {listing(map(repr, labels))} in {count(user_data.y.count() - y.count(), 'row')}, "
        f"which may mean missing. Pass {' '.join(map(missing_option, labels))} to leave those rows out, "
        f"or --keep {shlex.quote(name)} if the target is right as it is."
    )
    # The search for leaks goes on without those rows, so that its questions come in the same message.
    return dataclasses.replace(user_data, y=y, questions=[*user_data.questions, question])


def _with_target_read(dataset: UserDataset, name: str, options: DataOptions) -> UserDataset:
    """Read it as a DataFrame's column, except that a target of text names classes, even if they are numerals."""
    given = plain_column(dataset.y)
    is_text = pd.api.types.infer_dtype(given) == "string"
    cells = (given.astype("category") if is_text else given).reset_index(drop=True)
    inferred = infer_types(Sheet([name], len(cells), lambda _: cells), [0], options)
    if inferred.questions:
        raise OpenQuestions(list(inferred.questions.values()))
    target = inferred.columns[0]
    y = as_target(name, target.values)
    return dataclasses.replace(dataset, y=y, labels=given, notes=[*dataset.notes, *target.notes])
