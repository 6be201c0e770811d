"""The task that a target poses, and its values as numbers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError, unknown
from harness.core.tasks import BINARY, MULTICLASS, REGRESSION, TASK_NAMES, Task, TaskName
from harness.data.inference.levels import value_of
from harness.data.limits import MAX_CLASSES
from harness.data.table import holds_numbers, label_of, sorted_codes

_MAX_INFERRED_CLASSES = 20  # a target of whole numbers with more values than this is taken as a quantity


@dataclass(frozen=True)
class Target:
    task: Task
    y: Array  # float64, or positions in `classes`
    labels: Array = field(default_factory=lambda: np.empty(0))  # the classes in the target's own type


def code_target(
    values: pd.Series, given: pd.Series, task: TaskName | None, positive: str | None, notes: list[str]
) -> Target:
    """`given` is the target as the user has it, of which `values` were read."""
    if task is not None and task not in TASK_NAMES:
        raise UsageError(f"the task must be one of {', '.join(TASK_NAMES)}, not {task!r}.")
    distinct = values.nunique() if holds_numbers(values) else len(sorted_codes(values.drop_duplicates())[1])
    if distinct < 2:
        found = f"is {label_of(values.iloc[0])} in every row" if distinct else "has no values"
        raise UsageError(f"the target {found}, so there is nothing to learn.")
    if positive is not None and task in ("regression", "multiclass"):
        raise UsageError(f"--positive makes the task binary, but it is {task}.")
    if positive is None and (task or _infer_task(values, distinct, notes)) == "regression":
        numbers = values if holds_numbers(values) else pd.to_numeric(values.astype(object), errors="coerce")
        y = numbers.to_numpy(np.float64, na_value=np.nan)
        if not (finite := np.isfinite(y)).all():
            raise UsageError(
                f"regression needs finite numbers, but the target holds {label_of(values[~finite].iloc[0])!r}."
            )
        return Target(REGRESSION, y)

    if distinct > MAX_CLASSES or (distinct > _MAX_INFERRED_CLASSES and distinct > len(values) / 2):
        raise UsageError(
            f"the target has {distinct:,} classes in {len(values):,} rows, such as {label_of(values.iloc[0])!r}. "
            f"Classification takes {MAX_CLASSES:,} at most, with several rows each; regression needs plain numbers."
        )
    codes, levels = sorted_codes(values)
    classes = [label_of(level) for level in levels]
    classification = BINARY if distinct == 2 else MULTICLASS
    target = Target(classification.with_classes(classes), codes.astype(np.int64), _labels(given, codes))
    if positive is not None:
        return _against_the_rest(target, positive)
    if task == "binary" and distinct > 2:
        raise UsageError(f"a binary task needs two classes, but the target has {distinct:,}. Name one with --positive.")
    return target


def _labels(given: pd.Series, codes: Array) -> Array:
    """The commonest way in which each class was given."""
    spellings, distinct = pd.factorize(given)
    class_of_each = np.empty(len(distinct), np.int64)
    class_of_each[spellings] = codes
    commonest = pd.Series(np.bincount(spellings)).groupby(class_of_each).idxmax().to_numpy()
    return np.asarray(pd.Series(np.asarray(distinct)[commonest]).infer_objects())


def _infer_task(values: pd.Series, distinct: int, notes: list[str]) -> TaskName:
    if distinct == 2 or not holds_numbers(values):
        return "multiclass"
    whole = bool((values.astype(float) % 1 == 0).all())
    task: TaskName = "multiclass" if whole and distinct <= min(_MAX_INFERRED_CLASSES, len(values) / 2) else "regression"
    if (whole and distinct <= min(MAX_CLASSES, len(values) / 5)) or task == "multiclass":
        other = "regression" if task == "multiclass" else "multiclass"
        notes.append(f"Took the target's {distinct} whole numbers as {task}; --task {other} overrules that.")
    return task


def _against_the_rest(target: Target, positive: str) -> Target:
    named = [code for code, name in enumerate(target.task.classes) if name == positive]
    named = named or [code for code, name in enumerate(target.task.classes) if value_of(name) == value_of(positive)]
    if not named:
        raise unknown("class for --positive:", positive, target.task.classes)
    code = named[0]
    name, y = target.task.classes[code], (target.y == code).astype(np.int64)
    if len(target.task.classes) == 2:
        return Target(BINARY.with_classes([target.task.classes[1 - code], name]), y, target.labels[[1 - code, code]])
    return Target(
        BINARY.with_classes([f"not {name}", name]), y, np.array([f"not {name}", target.labels.tolist()[code]], object)
    )
