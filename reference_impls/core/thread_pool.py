"""The threads of one fit or prediction.

They are ordinary Python threads that run kernels without the GIL. Numba's own `parallel=True` is not used: its
OpenMP layer kills forked children, and its other layer aborts when two threads call it at once.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import numpy as np
from joblib import cpu_count

from ..kernels.runtime import task_queue


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs`. None and −1 mean every core that this process may use, −2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(int(cpu_count()) + 1 + (n_jobs or -1), 1)


class ThreadPool:
    """The calling thread and `size − 1` workers, which start when first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.queue = np.zeros(task_queue.WORKER_SLOTS + task_queue.WORKER_SLOT_SIZE * size, np.int64)
        self._executor = ThreadPoolExecutor(size, thread_name_prefix="reference_impls")
        self._running: dict[int, Future[None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.queue[task_queue.CALLER_STATE] = task_queue.STOPPING
        self._executor.shutdown(cancel_futures=True)

    def parallel_for[Result](self, function: Callable[[int, int], Result], count: int, min_chunk: int) -> list[Result]:
        """Call `function(start, stop)` on equal chunks of `range(count)`, none smaller than `min_chunk`."""
        chunks = min(self.size, count // min_chunk)
        if chunks < 2:
            return [function(0, count)]
        self._stop_workers()
        bounds = [(count * chunk // chunks, count * (chunk + 1) // chunks) for chunk in range(chunks)]
        pending = [self._executor.submit(function, *pair) for pair in bounds[1:]]
        return [function(*bounds[0]), *(future.result() for future in pending)]

    def map[Result](self, function: Callable[[int], Result], count: int) -> Iterator[Result]:
        """Yield `function(index)` for each index, in order. The caller only collects, so one more worker starts."""
        if min(self.size, count) > 1:
            return self._executor.map(function, range(count))
        return map(function, range(count))

    def run_kernel[Result](self, threads: int, kernel: Callable[..., Result], *arguments: object) -> Result:
        """Call a kernel that posts jobs on the task queue, with `threads` threads in all to do them."""
        if self.queue[task_queue.THREAD_COUNT] != threads:
            self._stop_workers()
            self.queue[task_queue.THREAD_COUNT] = threads
        self.queue[task_queue.CALLER_STATE] = task_queue.IN_KERNEL
        try:
            for thread in range(1, threads):
                is_running = task_queue.WORKER_SLOTS + task_queue.WORKER_SLOT_SIZE * thread + task_queue.IS_RUNNING
                if not self.queue[is_running]:
                    self.queue[is_running] = 1
                    self._running[thread] = self._executor.submit(task_queue.worker_loop, self.queue, thread)
            return kernel(*arguments)
        finally:
            self.queue[task_queue.CALLER_STATE] = task_queue.IN_PYTHON

    def _stop_workers(self) -> None:
        self.queue[task_queue.CALLER_STATE] = task_queue.STOPPING
        while self._running:
            self._running.popitem()[1].result()
