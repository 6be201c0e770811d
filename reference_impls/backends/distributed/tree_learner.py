"""How the work on a tree is divided among a cluster's workers, and what each way refuses."""

from dataclasses import dataclass
from typing import Literal

from ...boosting.custom_loss import CustomLoss, Objective
from ...boosting.losses import LogLoss, Softmax, SquaredError
from ..protocol import BackendLimits, Refusal


@dataclass(frozen=True)
class TreeLearner:
    kind: Literal["serial", "feature", "data", "voting"] = "serial"
    top_k: int = 20  # how many features each worker votes for
    reduce_scatter: bool = True  # Otherwise an all-reduce gives every worker every sum.

    @property
    def divides_rows(self) -> bool:
        """Whether each worker has only a shard of the rows. A worker that has them all can do what one process can."""
        return self.kind in ("data", "voting")

    @property
    def shard_limits(self) -> BackendLimits:
        """What is refused if the rows are divided."""
        return BackendLimits(
            self._refusal_error,
            refusals=[
                Refusal("tree_method", lambda value: value != "hist"),
                Refusal("max_bins", lambda value: value is None),
                Refusal("category_encoder", lambda value: value is not None, "category_encoder"),
                Refusal("objective", _has_custom_start, "objective with its own `start`"),
            ],
            # The best constant of these losses follows from each shard's mean, or from its classes' weights.
            losses=[SquaredError, LogLoss, Softmax, CustomLoss],
        )

    def _refusal_error(self, refused: str) -> ValueError:
        return ValueError(f"tree_learner={self.kind!r} takes no {refused}, which would need all the rows in one place.")


def _has_custom_start(objective: object) -> bool:
    return isinstance(objective, Objective) and objective.start is not None
