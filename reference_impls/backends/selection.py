"""Choosing a backend from a booster's parameters."""

from typing import Literal

from .cpu import CPUBackend
from .cuda.backend import CUDABackend
from .distributed.backend import DistributedBackend
from .distributed.tree_learner import TreeLearner
from .protocol import BoostingBackend


def select_backend(device: Literal["cpu", "cuda"], tree_learner: TreeLearner | None = None) -> BoostingBackend:
    if device == "cuda":
        return CUDABackend()
    if tree_learner is None or tree_learner.kind == "serial":
        return CPUBackend()
    return DistributedBackend(tree_learner)
