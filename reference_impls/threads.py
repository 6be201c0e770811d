"""The threads of one fit or prediction.

They are ordinary Python threads that run kernels without the GIL. Numba's own `parallel=True` is not used: its
OpenMP layer kills forked children, and its other layer aborts when two threads call it at once.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import numpy as np
from joblib import cpu_count

from .kernels import board


def count_threads(n_jobs: int | None) -> int:
    """None and −1 mean every core that this process may use, −2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(int(cpu_count()) + 1 + (n_jobs or -1), 1)


class Team:
    """The calling thread and `size − 1` helpers, which start when first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.board = np.zeros(board.SEATS + board.SEAT_SIZE * size, np.int64)
        self._helpers = ThreadPoolExecutor(size, thread_name_prefix="reference_impls")
        self._seated: dict[int, Future[None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.board[board.LEADER] = board.DISMISSING
        self._helpers.shutdown(cancel_futures=True)

    def share[Result](self, function: Callable[[int, int], Result], count: int, min_share: int) -> list[Result]:
        """Call `function(start, stop)` on equal shares of `range(count)`, none smaller than `min_share`."""
        if (shares := min(self.size, count // min_share)) < 2:
            return [function(0, count)]
        self._dismiss()
        bounds = [(count * share // shares, count * (share + 1) // shares) for share in range(shares)]
        pending = [self._helpers.submit(function, *pair) for pair in bounds[1:]]
        return [function(*bounds[0]), *(future.result() for future in pending)]

    def each[Result](self, function: Callable[[int], Result], count: int) -> Iterator[Result]:
        """The results for every index, in order. The caller only collects them, so one more helper works."""
        return (self._helpers.map if min(self.size, count) > 1 else map)(function, range(count))

    def lead[Result](self, members: int, leading: Callable[..., Result], *arguments: object) -> Result:
        """Call a kernel that posts jobs on the board, with that many threads in all to do them."""
        if self.board[board.MEMBERS] != members:
            self._dismiss()
            self.board[board.MEMBERS] = members
        self.board[board.LEADER] = board.LEADING
        try:
            for member in range(1, members):
                if not self.board[seat := board.SEATS + board.SEAT_SIZE * member + board.TAKEN]:
                    self.board[seat] = 1
                    self._seated[member] = self._helpers.submit(board.assist, self.board, member)
            return leading(*arguments)
        finally:
            self.board[board.LEADER] = board.IN_PYTHON

    def _dismiss(self) -> None:
        self.board[board.LEADER] = board.DISMISSING
        while self._seated:
            self._seated.popitem()[1].result()
