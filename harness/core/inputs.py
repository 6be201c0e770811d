"""What the data layer hands to an estimator."""

from dataclasses import dataclass
from typing import Any

from .tasks import Task


@dataclass(frozen=True)
class Inputs:
    """All that an estimator gets to see. The test labels are not among it."""

    X: Any
    y: Any
    validation: tuple[Any, ...] | None  # It holds X and y, and their weights if there are any.
    X_test: Any
    task: Task  # It has only the classes that occur among the training rows.
    weights: Any = None
