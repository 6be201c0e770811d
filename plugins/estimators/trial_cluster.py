"""The Dask cluster that a distributed estimator is measured on. Ours and the official ones get the same."""

import atexit
import contextlib
import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Self

import harness

WORKERS = "workers"  # The plugins take this keyword themselves, and pass it to no library.
_DEFAULT_WORKERS = 2


def check_cluster(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    harness.require_dask()
    if not (isinstance(workers := settings.get(WORKERS, _DEFAULT_WORKERS), int) and 1 <= workers <= 256):
        raise harness.UsageError(f"{WORKERS} must be a whole number from 1 to 256, not {workers!r}.")
    return settings


def on_cluster(vocabulary: harness.Vocabulary) -> harness.Vocabulary:
    return dataclasses.replace(
        vocabulary,
        native_names=functools.partial(_with_workers, vocabulary.native_names or dict),
        complete=lambda settings: check_cluster((vocabulary.complete or dict)(settings)),
    )


def _with_workers(native_names: Callable[[], Mapping[str, str]]) -> dict[str, str]:
    return {**native_names(), WORKERS: WORKERS}


@dataclasses.dataclass
class TrialCluster:
    """The workers divide the trial's threads. They start when the estimator is built, which is outside the timing."""

    workers: int
    all_threads: int
    loopback_bytes: int = 0

    @classmethod
    def taken_from(cls, parameters: dict[str, Any]) -> Self:
        cluster = cls(parameters.pop(WORKERS, _DEFAULT_WORKERS), parameters.get("n_jobs") or 1)
        _client(cluster.workers, cluster.all_threads)
        return cluster

    @property
    def threads(self) -> int:
        return max(self.all_threads // self.workers, 1)

    @contextlib.contextmanager
    def holding(self, *tables: tuple[Any, ...] | None) -> Iterator[list[Any]]:
        """Yields the client, and each table's columns as Dask collections, with an equal share on each worker."""
        client = _client(self.workers, self.all_threads)
        with client.as_current():
            scattered = [table and tuple(_scatter(client, column) for column in table) for table in tables]
            before = _loopback_bytes()
            yield [client, *scattered]
            self.loopback_bytes = _loopback_bytes() - before

    def with_traffic(self, fitted: harness.Fitted, **counts: int) -> harness.Fitted:
        return dataclasses.replace(fitted, measures={"loopback_bytes": self.loopback_bytes, **counts})


@functools.cache
def _client(workers: int, all_threads: int) -> Any:
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    with _on_cores(all_threads) if workers > all_threads else contextlib.nullcontext():
        return stack.enter_context(harness.local_cluster(workers, TrialCluster(workers, all_threads).threads))


@contextlib.contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Processes started in this context share `count` cores, so that more workers get no more of the machine."""
    if sys.platform != "linux":
        raise harness.UsageError("More workers than --threads can share its cores only on Linux.")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _scatter(client: Any, values: Any) -> Any:
    import dask.array
    import dask.dataframe

    if values is None:
        return None
    workers = sorted(client.nthreads())
    rows = getattr(values, "iloc", values)
    bounds = pairwise(values.shape[0] * at // len(workers) for at in range(len(workers) + 1))
    parts = [rows[start:stop] for start, stop in bounds]
    futures = [
        client.scatter([part], [worker], direct=True, hash=False)[0]
        for part, worker in zip(parts, workers, strict=True)
    ]
    if hasattr(values, "iloc"):
        return dask.dataframe.from_delayed(futures, meta=rows[:0], verify_meta=False)
    blocks = [
        dask.array.from_delayed(future, part.shape, meta=rows[:0]) for future, part in zip(futures, parts, strict=True)
    ]
    return dask.array.concatenate(blocks)


def _loopback_bytes() -> int:
    """The system's count needs no help from a library, but includes whatever else runs on the machine."""
    import psutil

    interfaces = psutil.net_io_counters(pernic=True)
    return sum(counters.bytes_sent for name, counters in interfaces.items() if name in ("lo", "lo0"))
