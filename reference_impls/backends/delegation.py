"""Growers whose rows are out of the compiled loop's reach. That loop calls back for each operation."""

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
    """Each operation is described in `kernels/operations.py`. By default it is done on the rows that are here."""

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
        """One for each node from `first` on."""
        stepwise.accept(work._replace(candidates=splits, candidate_sets=left_sets), first, first + len(splits))

    def _grow(self, work: Workspace, number_leaves: bool) -> tuple[int, int, int]:
        methods = self.weigh, self.round, self.find_splits, self.partition, self.add_leaf_values
        errors: list[BaseException] = []

        def answer(operation: int, first: int, last: int) -> None:
            # An exception can't cross the compiled loop. Offered no more splits, that soon ends by itself.
            try:
                if not errors:
                    methods[operation](work, first, last)
            except BaseException as error:
                errors.append(error)

        callback = _Callback(answer)
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        with np.errstate(over="ignore", invalid="ignore"):  # the loop looks for overflow itself
            sizes = grow_tree(work._replace(delegate=address), number_leaves)
        if errors:
            raise errors[0]
        return sizes
