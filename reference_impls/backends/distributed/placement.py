"""Getting rows to the workers, without their passing through this process, and seeing the workers' tasks through."""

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

_POLL_SECONDS, _SECONDS_FOR_A_CAUSE = 1, 2


def current_client() -> Any:
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("This tree_learner needs a Dask cluster: make a distributed.Client before fitting.") from None
    if not client.nthreads():
        raise ValueError(f"The Dask scheduler at {client.scheduler.address} has no workers.")
    return client


def parts_of(client: Any, columns: Sequence[Any]) -> list[Any]:
    """Futures of `Part`s, from X, y and any weights. Rows that are in memory are dealt out evenly."""
    X, *others = columns = [column for column in columns if column is not None]
    if not any(map(dask.is_dask_collection, columns)):
        columns = [own if hasattr(own, "shape") else np.asarray(own) for own in columns]
        if len(lengths := {own.shape[0] for own in columns}) > 1:
            raise ValueError(f"X, y and the weights must have as many rows as each other, not {sorted(lengths)}.")
        workers = list(client.nthreads())
        bounds = np.linspace(0, columns[0].shape[0], len(workers) + 1).astype(int)
        columns = [own.tocsr() if hasattr(own, "tocsr") else own for own in columns]
        parts = [tuple(getattr(own, "iloc", own)[a:b] for own in columns) for a, b in pairwise(bounds)]
        return [client.scatter([part], [worker], hash=False)[0] for part, worker in zip(parts, workers, strict=True)]
    if not all(map(dask.is_dask_collection, columns)):
        raise ValueError("X, y and the weights must all be Dask collections, or none of them.")
    if hasattr(X, "chunks") and X.ndim == 2:
        X = X.rechunk({1: -1})
        is_known = not np.isnan(X.shape[0])
        others = [own.rechunk({0: X.chunks[0]}) if is_known and own.shape[:1] == X.shape[:1] else own for own in others]
    blocks = [np.ravel(np.array(own.to_delayed(), object)) for own in (X, *others)]
    if len({len(own) for own in blocks}) > 1:
        counts = " and ".join(str(len(own)) for own in blocks)
        raise ValueError(f"X, y and the weights must be partitioned alike, but they have {counts} partitions.")
    return list(client.compute([dask.delayed(part) for part in zip(*blocks, strict=True)]))


def deal(client: Any, parts: list[Any], workers: Sequence[str]) -> dict[str, list[Any]]:
    """Each part stays where it is, unless that worker has more than its share."""
    holders, shards = client.who_has(parts), {worker: list[Any]() for worker in workers}
    share, spare, strays = len(parts) // len(workers), len(parts) % len(workers), []
    for part in parts:
        keeper = min(shards.keys() & holders.get(part.key, ()), key=lambda one: len(shards[one]), default=None)
        if keeper is None or len(shards[keeper]) >= share + (spare > 0):
            strays.append(part)
        else:
            shards[keeper].append(part)
            spare -= len(shards[keeper]) > share
    for part in strays:
        min(shards.values(), key=len).append(part)
    return shards


def without_empty(client: Any, parts: list[Any]) -> list[Any]:
    sizes = client.gather(client.map(_count_rows, parts))
    return [part for part, size in zip(parts, sizes, strict=True) if size]


def _count_rows(part: Part) -> int:
    if len(lengths := {own.shape[0] for own in part}) > 1:
        raise ValueError(
            f"X, y and the weights must be partitioned alike, but one partition has {sorted(lengths)} rows."
        )
    return int(part[0].shape[0])


def run_together(client: Any, function: Callable[..., Any], arguments: dict[str, tuple[Any, ...]]) -> list[Any]:
    """Call `function(crew, rank, *arguments)` on each of the workers. If one fails or is lost, all stop."""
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
        # The others lose the worker that fails, and may be quicker to say so than it is to say why.
        _wait(futures, _SECONDS_FOR_A_CAUSE)
        errors = [future.exception() for future in futures if future.status == "error"]
        raise min(errors, key=lambda error: isinstance(error, PeerLost))
    if any(future.cancelled() for future in futures):
        raise ConnectionError(
            "The fit was cancelled: the scheduler was lost, or a worker with the only copy of a part."
        )
    if lost := set(addresses) - client.nthreads().keys():
        raise PeerLost(min(lost))
