"""The GPU of a run: finding it, waiting for it and watching its memory.

NVML does this without starting CUDA, which no process that forks afterwards may have done.
"""

import contextlib
import ctypes
import functools
import os
import threading
from dataclasses import dataclass
from typing import Any, Self

from harness.core.errors import UsageError

_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str


def find() -> Gpu:
    """Returns the first GPU that CUDA would show."""
    import pynvml

    try:
        handle = _handle()
        return Gpu(pynvml.nvmlDeviceGetName(handle), pynvml.nvmlDeviceGetUUID(handle))
    except pynvml.NVMLError as error:
        chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
        among = "" if chosen is None else f" in CUDA_VISIBLE_DEVICES={chosen!r}"
        raise UsageError(f"--device cuda needs an NVIDIA GPU, and no GPU was found{among} ({error}).") from error


def _handle() -> Any:
    import pynvml

    pynvml.nvmlInit()
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    return pynvml.nvmlDeviceGetHandleByIndex(int(first)) if first.isdigit() else pynvml.nvmlDeviceGetHandleByUUID(first)


def wait() -> None:
    """Waits until all the work that this thread has queued on the GPU is done."""
    if driver := _driver():
        driver.cuCtxSynchronize()


@functools.cache
def _driver() -> ctypes.CDLL | None:
    with contextlib.suppress(OSError):
        return ctypes.CDLL("libcuda.so.1")
    return None


class MemoryWatch:
    """How far the GPU's used memory rises, the library's CUDA context included. NVML keeps no high-water mark."""

    def __init__(self) -> None:
        self._handle = _handle()
        self._has_ended = threading.Event()
        self._before = self._used()
        self._peak = self._before
        self._thread = threading.Thread(target=self._watch, daemon=True)
        _driver()  # The driver is loaded now, so that no timing includes that.

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self._thread.join()
        self._peak = max(self._peak, self._used())

    @property
    def peak_mib(self) -> float:
        return (self._peak - self._before) / 2**20

    def _watch(self) -> None:
        while not self._has_ended.wait(_POLL_SECONDS):
            self._peak = max(self._peak, self._used())

    def _used(self) -> int:
        import pynvml

        return int(pynvml.nvmlDeviceGetMemoryInfo(self._handle).used)
