"""The kinds of problem that a target can pose, and all that the harness does differently for each."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

TaskName = Literal["binary", "multiclass", "regression"]  # Users and plugins know a task by this name.
TASK_NAMES: tuple[TaskName, ...] = get_args(TaskName)


@dataclass(frozen=True)
class Task:
    name: TaskName
    loss: str  # It is the metric that ranks by default, and that learning curves follow.
    squared_error: str  # This is the name of the error that divides into bias and variance.
    estimator_role: Literal["classifier", "regressor"]
    is_stratified: bool  # Folds, samples and held-out rows then keep the shares of the target's values.
    classes: tuple[str, ...] = ()

    @staticmethod
    def named(name: TaskName, classes: Iterable[str] = ()) -> Task:
        return _TASKS[name].with_classes(classes)

    def with_classes(self, classes: Iterable[str]) -> Task:
        return replace(self, classes=tuple(classes))

    @property
    def is_classification(self) -> bool:
        return self.estimator_role == "classifier"

    @property
    def is_multiclass(self) -> bool:
        return self.name == "multiclass"

    @property
    def predict_method(self) -> str:
        return "predict_proba" if self.is_classification else "predict"

    @property
    def trees_per_round(self) -> int:
        return len(self.classes) if self.is_multiclass else 1

    def is_among(self, names: Collection[str]) -> bool:
        """Whether a metric or an estimator that declares these tasks suits this one."""
        return self.name in names


BINARY = Task("binary", loss="log_loss", squared_error="Brier score", estimator_role="classifier", is_stratified=True)
MULTICLASS = replace(BINARY, name="multiclass")
REGRESSION = Task(
    "regression", loss="rmse", squared_error="mean squared error", estimator_role="regressor", is_stratified=False
)
_TASKS = {task.name: task for task in (BINARY, MULTICLASS, REGRESSION)}
