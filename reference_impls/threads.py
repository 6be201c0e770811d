"""The threads of one fit or prediction.

They are ordinary Python threads that run kernels without the GIL. Numba's own `parallel=True` is not used: its
OpenMP layer kills forked children, and its other layer aborts when two threads call it at once.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from joblib import cpu_count

Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """None and −1 mean every core that this process may use, −2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(int(cpu_count()) + 1 + (n_jobs or -1), 1)


class Team:
    """The calling thread and `size − 1` helpers, which start when first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._helpers = ThreadPoolExecutor(size, thread_name_prefix="reference_impls")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._helpers.shutdown(cancel_futures=True)

    def share(self, function: Callable[[int, int], Result], count: int, min_share: int) -> list[Result]:
        """Call `function(start, stop)` on equal shares of `range(count)`, none smaller than `min_share`."""
        shares = max(min(self.size, count // min_share), 1)
        bounds = [(count * share // shares, count * (share + 1) // shares) for share in range(shares)]
        pending = [self._helpers.submit(function, *pair) for pair in bounds[1:]]
        return [function(*bounds[0]), *(future.result() for future in pending)]

    def each(self, function: Callable[[int], Result], count: int) -> Iterator[Result]:
        """The results for every index, in order. The caller only collects them, so one more helper works."""
        return (self._helpers.map if min(self.size, count) > 1 else map)(function, range(count))

    def lead(
        self, leading: Callable[[], Result], helping: Callable[[int], None], members: int, dismiss: Callable[[], None]
    ) -> Result:
        """Call `leading` here, while helpers run `helping(1)` and up until `dismiss` ends them."""
        pending = []
        try:
            pending += [self._helpers.submit(helping, member) for member in range(1, members)]
            return leading()
        finally:
            dismiss()
            for future in pending:
                if not future.cancel():
                    future.result()
