"""This module infers the task that a target poses, and codes the target as numbers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError, unknown
from harness.core.tasks import BINARY, MULTICLASS, REGRESSION, TASK_NAMES, Task, TaskName
from harness.data.inference.levels import value_of
from harness.data.limits import MAX_CLASSES
from harness.data.table import holds_numbers, label_of, sorted_codes

_MAX_INFERRED_CLASSES = 20  # A target of whole numbers with more values than this is taken as a quantity.


@dataclass(frozen=True)
class CodedTarget:
    task: Task
    y: Array  # It holds float64 values, or positions in the task's classes.
    labels: Array = field(default_factory=lambda: np.empty(0))  # These are the classes in the target's original type.


def code_target(
    values: pd.Series, given: pd.Series, task: TaskName | None, positive: str | None, notes: list[str]
) -> CodedTarget:
    """`given` is the target as the user has it, from which `values` were read."""
    if task is not None and task not in TASK_NAMES:
        raise UsageError(f"the task must be one of {', '.join(TASK_NAMES)}, not {task!r}.")
    distinct = values.nunique() if holds_numbers(values) else len(sorted_codes(values.drop_duplicates())[1])
    if distinct < 2:
        problem = f"is {label_of(values.iloc[0])} in every row" if distinct else "has no values"
        raise UsageError(f"the target {problem}, so there is nothing to learn.")
    if positive is not None:
        if task not in (None, BINARY.name):
            raise UsageError(f"--positive makes the task binary, but it is {task}.")
        return _one_versus_rest(_classification_target(values, given, distinct), positive)

    if not Task.named(task or _infer_task(values, distinct, notes)).is_classification:
        return _regression_target(values)
    target = _classification_target(values, given, distinct)
    if task == BINARY.name and distinct > 2:
        raise UsageError(f"a binary task needs two classes, but the target has {distinct:,}. Name one with --positive.")
    return target


def _regression_target(values: pd.Series) -> CodedTarget:
    numbers = values if holds_numbers(values) else pd.to_numeric(values.astype(object), errors="coerce")
    y = numbers.to_numpy(np.float64, na_value=np.nan)
    is_finite = np.isfinite(y)
    if not is_finite.all():
        example = label_of(values[~is_finite].iloc[0])
        raise UsageError(f"regression needs finite numbers, but the target holds {example!r}.")
    return CodedTarget(REGRESSION, y)


def _classification_target(values: pd.Series, given: pd.Series, distinct: int) -> CodedTarget:
    if distinct > MAX_CLASSES or (distinct > _MAX_INFERRED_CLASSES and distinct > len(values) / 2):
        raise UsageError(
            f"the target has {distinct:,} classes in {len(values):,} rows, such as {label_of(values.iloc[0])!r}. "
            f"Classification takes {MAX_CLASSES:,} at most, with several rows each; regression needs plain numbers."
        )
    codes, levels = sorted_codes(values)
    classes = [label_of(level) for level in levels]
    classification = BINARY if distinct == 2 else MULTICLASS
    return CodedTarget(classification.with_classes(classes), codes.astype(np.int64), _labels(given, codes))


def _labels(given: pd.Series, codes: Array) -> Array:
    """Return the commonest spelling of each class in the target as it was given."""
    spellings, distinct = pd.factorize(given)
    class_of_each = np.empty(len(distinct), np.int64)
    class_of_each[spellings] = codes
    commonest = pd.Series(np.bincount(spellings)).groupby(class_of_each).idxmax().to_numpy()
    return np.asarray(pd.Series(np.asarray(distinct)[commonest]).infer_objects())


def _infer_task(values: pd.Series, distinct: int, notes: list[str]) -> TaskName:
    """Whole numbers are classes if they are few. Where either task is plausible, a note says which was taken."""
    if distinct == 2:
        return BINARY.name
    if not holds_numbers(values):
        return MULTICLASS.name
    if not (values.astype(float) % 1 == 0).all():
        return REGRESSION.name

    def note(taken: Task, other: Task) -> str:
        return f"Took the target's {distinct} whole numbers as {taken.name}; --task {other.name} overrules that."

    if distinct <= min(_MAX_INFERRED_CLASSES, len(values) / 2):
        notes.append(note(MULTICLASS, REGRESSION))
        return MULTICLASS.name
    if distinct <= min(MAX_CLASSES, len(values) / 5):
        notes.append(note(REGRESSION, MULTICLASS))
    return REGRESSION.name


def _one_versus_rest(target: CodedTarget, positive: str) -> CodedTarget:
    classes = target.task.classes
    matches = [code for code, name in enumerate(classes) if name == positive]
    if not matches:
        matches = [code for code, name in enumerate(classes) if value_of(name) == value_of(positive)]
    if not matches:
        raise unknown("class for --positive:", positive, classes)
    code = matches[0]
    if len(classes) == 2:
        negative = classes[1 - code]
        labels = target.labels[[1 - code, code]]
    else:
        negative = f"not {classes[code]}"
        labels = np.array([negative, target.labels.tolist()[code]], object)
    return CodedTarget(BINARY.with_classes([negative, classes[code]]), (target.y == code).astype(np.int64), labels)
