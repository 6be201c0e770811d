"""How the work on a tree is divided among the workers of a cluster. `cluster/` does it, and needs Dask."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["serial", "feature", "data", "voting"]


@dataclass(frozen=True)
class TreeLearner:
    kind: Kind = "serial"
    top_k: int = 20  # the features that each worker votes for
    reduce_scatter: bool = True  # otherwise an all-reduce gives every worker every sum
