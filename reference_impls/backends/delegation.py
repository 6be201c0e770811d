"""The base of growers whose rows the compiled growth loop can't reach. The loop calls back into Python for each
operation.

So a cluster and a GPU share the CPU's order of growth, planning of subtraction, pruning and fitted trees.
"""

import ctypes
from abc import ABC, abstractmethod

import numpy as np

from ..boosting.grower import TableGrower
from ..kernels.boosted import operations, stepwise
from ..kernels.boosted.growth import grow_tree
from ..kernels.runtime.compiler import Array
from ..kernels.shared.layout import Workspace

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class DelegatingGrower(TableGrower, ABC):
    """Each operation is described in `kernels/boosted/operations.py`. By default it is done on local rows."""

    def weigh(self, work: Workspace, first: int, last: int) -> None:
        self._perform(work, operations.WEIGH, first, last)

    def round(self, work: Workspace, first: int, last: int) -> None:
        self._perform(work, operations.ROUND, first, last)

    @abstractmethod
    def find_splits(self, work: Workspace, first: int, last: int) -> None: ...

    def partition(self, work: Workspace, first: int, last: int) -> None:
        self._perform(work, operations.PARTITION, first, last)

    def add_leaf_values(self, work: Workspace, first: int, last: int) -> None:
        self._perform(work, operations.ADD_LEAF_VALUES, first, last)

    def _perform(self, work: Workspace, operation: int, first: int, last: int) -> None:
        self._pool.run_kernel(self._threads, stepwise.perform, work, operation, first, last)

    def _accept(self, work: Workspace, first: int, splits: Array, left_sets: Array) -> None:
        """Offer one split, with its set of categories, to each node from `first` on."""
        stepwise.accept(work._replace(candidates=splits, candidate_sets=left_sets), first, first + len(splits))

    def _grow(self, work: Workspace, number_leaves: bool) -> tuple[int, int, int]:
        methods = self.weigh, self.round, self.find_splits, self.partition, self.add_leaf_values
        errors: list[BaseException] = []

        def dispatch(operation: int, first: int, last: int) -> None:
            # An exception can't cross the compiled loop, so it is kept. The loop gets no more splits, and soon ends.
            try:
                if not errors:
                    methods[operation](work, first, last)
            except BaseException as error:
                errors.append(error)

        callback = _Callback(dispatch)
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        with np.errstate(over="ignore", invalid="ignore"):  # The loop checks for overflow itself.
            sizes = grow_tree(work._replace(delegate=address), number_leaves)
        if errors:
            raise errors[0]
        return sizes
