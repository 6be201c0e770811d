"""How the workers of one fit talk to each other: over Dask's own connections, to the ports that they listen on."""

import asyncio
import contextlib
import pickle
import queue
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import distributed
import numpy as np

from ...kernels.runtime.compiler import Array

_HANDLER = "reference_impls-peer"
_POLL_SECONDS = 0.5
_INBOXES: dict[tuple[str, int, int], queue.SimpleQueue[Any]] = {}  # The key is fit, receiver and sender.


class PeerLost(ConnectionError):
    """The fit can't go on without the rows of a worker that has stopped."""

    def __str__(self) -> str:
        return f"Lost the worker {self.args[0]} during the fit, so no model was made. Fit again on those that are left."


@dataclass(frozen=True)
class WorkerGroup:
    """The workers of one fit, by rank."""

    name: str
    addresses: Sequence[str]
    identities: Sequence[str]  # A restarted worker may keep its address, but not its identity.


def listen(dask_worker: Any) -> str:
    """Let a worker receive messages, and return its identity."""
    dask_worker.handlers[_HANDLER] = _receive
    return str(dask_worker.id)


async def _receive(comm: Any, inbox: Sequence[Any]) -> Any:
    messages = _INBOXES.setdefault((inbox[0], inbox[1], inbox[2]), queue.SimpleQueue())
    comm.allow_offload = False  # Bytes need no decoding, so a further thread would only delay them.
    with contextlib.suppress(OSError):
        while True:
            messages.put(await comm.read())
    messages.put(None)


class Peers:
    """A running task's collective operations. All the workers must make the same calls, in the same order."""

    def __init__(self, group: WorkerGroup, rank: int) -> None:
        self.rank = rank
        self.size = len(group.addresses)
        self._group = group
        self.bytes_sent = self.exchanges = 0
        self._worker = distributed.get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]
        self._others = [other for other in range(self.size) if other != rank]
        self._comms: dict[int, Any] = {}
        self._turn = asyncio.Lock()  # The lock keeps the messages in order.
        if self._worker.id != group.identities[rank]:
            raise PeerLost(group.addresses[rank])

    def __enter__(self) -> Self:
        # Without this, each of two fits could hold the only thread of a worker that the other fit waits for.
        distributed.secede()
        self._inboxes = {
            other: _INBOXES.setdefault((self._group.name, self.rank, other), queue.SimpleQueue())
            for other in self._others
        }
        self._on_loop(self._connect()).result()
        return self

    def __exit__(self, *_: object) -> None:
        self._on_loop(self._close())
        for other in self._others:
            del _INBOXES[self._group.name, self.rank, other]

    def all_to_all[Value](self, parts: Sequence[Value]) -> list[Value]:
        """Send each worker its part, and return the parts that they had for this one."""
        received = list(parts)
        for step in range(1, self.size):
            received[self.rank - step] = self._shift(parts[(self.rank + step) % self.size], step)
        return received

    def all_gather[Value](self, value: Value) -> list[Value]:
        """Return every worker's value, by rank. Each step doubles what a worker has (Bruck et al., 1997)."""
        values = [value]  # This worker's value comes first, then those of the following ranks.
        while len(values) < self.size:
            values += self._shift(values[: self.size - len(values)], -len(values))
        return values[-self.rank :] + values[: -self.rank]

    def gather_records(self, records: Array) -> Array:
        """Return every worker's records, a row for each.

        They travel as bytes, since a pickled dtype is longer than most such arrays.
        """
        joined = bytearray().join(self.all_gather(records.tobytes()))
        return np.frombuffer(joined, records.dtype).reshape(self.size, *records.shape)

    def reduce_scatter(self, parts: Sequence[Array]) -> Array:
        """Return the sum of the parts that all the workers have for this one."""
        sums = [*parts[self.rank :], *parts[: self.rank]]
        while len(sums) > 1:  # Each step hands on half of the partial sums.
            kept = (len(sums) + 1) // 2
            received = self._shift(sums[kept:], kept)
            sums = [*map(np.add, sums, received, strict=False), *sums[len(received) : kept]]
        return sums[0]

    def _shift[Value](self, value: Value, distance: int) -> Value:
        """Send to the worker that many ranks on, and receive from the one as many before."""
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self.bytes_sent += len(pickled)
        self.exchanges += 1
        self._stop_if_cancelled()
        self._on_loop(self._send(pickled, (self.rank + distance) % self.size))
        return cast(Value, self._take((self.rank - distance) % self.size))

    def _take(self, sender: int) -> Any:
        while True:
            with contextlib.suppress(queue.Empty):
                if (pickled := self._inboxes[sender].get(timeout=_POLL_SECONDS)) is None:
                    raise PeerLost(self._group.addresses[sender])
                return pickle.loads(pickled)
            self._stop_if_cancelled()

    def _stop_if_cancelled(self) -> None:
        if self._task.state == "cancelled" or self._worker.status.name.startswith("clos"):
            raise PeerLost(self._group.addresses[self.rank])

    def _on_loop(self, coroutine: Coroutine[Any, Any, None]) -> Any:
        return asyncio.run_coroutine_threadsafe(coroutine, self._worker.loop.asyncio_loop)

    async def _connect(self) -> None:
        for other in self._others:
            try:
                comm = await distributed.comm.connect(self._group.addresses[other], **self._worker.connection_args)
                await comm.write({"op": _HANDLER, "reply": False, "inbox": (self._group.name, other, self.rank)})
            except OSError as error:
                raise PeerLost(self._group.addresses[other]) from error
            self._comms[other] = comm
            comm.allow_offload = False

    async def _send(self, pickled: bytes, receiver: int) -> None:
        async with self._turn:
            with contextlib.suppress(OSError):  # A worker that waits for the lost one will report it.
                await self._comms[receiver].write(pickled)

    async def _close(self) -> None:
        async with self._turn:
            await asyncio.gather(*(comm.close() for comm in self._comms.values()), return_exceptions=True)
