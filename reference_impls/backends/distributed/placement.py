"""Getting rows to the workers without passing them through this process, and running a task on every worker."""

import contextlib
import uuid
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import dask
import distributed
import numpy as np

from .peers import PeerLost, WorkerGroup, listen

type Part = tuple[Any, ...]  # some rows of X and y, and of the weights if there are any

_POLL_SECONDS = 1
_SECONDS_FOR_A_CAUSE = 2


def current_client() -> Any:
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("This tree_learner needs a Dask cluster: make a distributed.Client before fitting.") from None
    if not client.nthreads():
        raise ValueError(f"The Dask scheduler at {client.scheduler.address} has no workers.")
    return client


def _parts_of(client: Any, columns: Sequence[Any]) -> list[Any]:
    columns = [column for column in columns if column is not None]
    if not any(map(dask.is_dask_collection, columns)):
        return _scatter_evenly(client, columns)
    if not all(map(dask.is_dask_collection, columns)):
        raise ValueError("X, y and the weights must all be Dask collections, or none of them.")
    X, *others = columns
    if hasattr(X, "chunks") and X.ndim == 2:
        X = X.rechunk({1: -1})
        has_known_length = not np.isnan(X.shape[0])
        for position, column in enumerate(others):
            if has_known_length and column.shape[:1] == X.shape[:1]:
                others[position] = column.rechunk({0: X.chunks[0]})
    blocks = [np.ravel(np.array(column.to_delayed(), object)) for column in (X, *others)]
    counts = [len(partitions) for partitions in blocks]
    if len(set(counts)) > 1:
        listed = " and ".join(map(str, counts))
        raise ValueError(f"X, y and the weights must be partitioned alike, but they have {listed} partitions.")
    return list(client.compute([dask.delayed(part) for part in zip(*blocks, strict=True)]))


def _scatter_evenly(client: Any, columns: Sequence[Any]) -> list[Any]:
    """Send each worker an equal part of rows that are in this process's memory."""
    columns = [column if hasattr(column, "shape") else np.asarray(column) for column in columns]
    lengths = {column.shape[0] for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"X, y and the weights must have as many rows as each other, not {sorted(lengths)}.")
    workers = list(client.nthreads())
    bounds = np.linspace(0, columns[0].shape[0], len(workers) + 1).astype(int)
    columns = [column.tocsr() if hasattr(column, "tocsr") else column for column in columns]
    by_position = [getattr(column, "iloc", column) for column in columns]
    parts = [tuple(column[start:stop] for column in by_position) for start, stop in pairwise(bounds)]
    return [client.scatter([part], [worker], hash=False)[0] for part, worker in zip(parts, workers, strict=True)]


def assign_parts(client: Any, parts: list[Any], workers: Sequence[str]) -> dict[str, list[Any]]:
    """Divide the parts evenly among the workers. A part stays where it is, unless that worker has its share."""
    shards = {worker: list[Any]() for worker in workers}
    if not parts:
        return shards
    holders = client.who_has(parts)
    share, remainder = divmod(len(parts), len(workers))
    to_move = []
    for part in parts:
        candidates = shards.keys() & holders.get(part.key, ())
        holder = min(candidates, key=lambda worker: len(shards[worker]), default=None)
        capacity = share + 1 if remainder > 0 else share
        if holder is None or len(shards[holder]) >= capacity:
            to_move.append(part)
            continue
        shards[holder].append(part)
        if len(shards[holder]) > share:
            remainder -= 1
    for part in to_move:
        min(shards.values(), key=len).append(part)
    return shards


def nonempty_parts(client: Any, columns: Sequence[Any]) -> list[Any]:
    """Return futures of the `Part`s that have rows, from X, y and any weights."""
    parts = _parts_of(client, columns)
    sizes = client.gather(client.map(_count_rows, parts))
    return [part for part, size in zip(parts, sizes, strict=True) if size]


def _count_rows(part: Part) -> int:
    if len(lengths := {column.shape[0] for column in part}) > 1:
        raise ValueError(
            f"X, y and the weights must be partitioned alike, but one partition has {sorted(lengths)} rows."
        )
    return int(part[0].shape[0])


def run_together(client: Any, function: Callable[..., Any], arguments: dict[str, tuple[Any, ...]]) -> list[Any]:
    """Call `function(group, rank, *arguments)` on each of the workers. If one fails or is lost, all stop."""
    addresses = list(arguments)
    identities = client.run(listen, workers=addresses, on_error="return")
    for address, identity in identities.items():
        if isinstance(identity, BaseException):
            raise PeerLost(address) from identity
    group = WorkerGroup(uuid.uuid4().hex, addresses, [identities[address] for address in addresses])
    futures = [
        client.submit(function, group, rank, *arguments[address], workers=[address], key=f"boost-{group.name}-{rank}")
        for rank, address in enumerate(addresses)
    ]
    try:
        while not all(future.status == "finished" for future in futures):
            _wait(futures, _POLL_SECONDS)
            _raise_any_failure(client, futures, addresses)
        return [future.result(timeout=30) for future in futures]
    except TimeoutError:
        _raise_any_failure(client, futures, addresses)
        raise
    finally:
        with contextlib.suppress(OSError):
            client.cancel(futures)


def _wait(futures: list[Any], seconds: float) -> None:
    with contextlib.suppress(TimeoutError, distributed.CancelledError):
        distributed.wait(futures, seconds)


def _raise_any_failure(client: Any, futures: list[Any], addresses: list[str]) -> None:
    if any(future.status == "error" for future in futures):
        # The other workers lose the one that fails, and may report that before it reports the cause.
        _wait(futures, _SECONDS_FOR_A_CAUSE)
        errors = [future.exception() for future in futures if future.status == "error"]
        raise min(errors, key=lambda error: isinstance(error, PeerLost))
    if any(future.cancelled() for future in futures):
        raise ConnectionError(
            "The fit was cancelled: the scheduler was lost, or a worker with the only copy of a part."
        )
    if lost := set(addresses) - client.nthreads().keys():
        raise PeerLost(min(lost))
