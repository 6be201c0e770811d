"""What the main process and the workers tell each other."""

import os
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

from ..plugin_files import PluginFile

Factory = Callable[..., Any]
Status = Literal["ok", "failed", "timeout", "out_of_memory", "skipped"]


@dataclass(frozen=True)
class Bundle:
    """An estimator's code, in a form that another process can load without importing the user's `__main__`."""

    files: tuple[PluginFile, ...]
    pickled: bytes  # of (factory, preload)

    def load(self) -> Factory:
        for file in self.files:
            file.load()
        callables: tuple[Factory, Callable[[], object] | None] = pickle.loads(self.pickled)
        factory, preload = callables
        if preload is not None:
            preload()
        return factory


@dataclass(frozen=True)
class Loaded:
    seconds: float
    can_fork: bool  # False if loading left threads running


@dataclass(frozen=True)
class Inputs:
    """All that an estimator gets to see. The test labels are not among it."""

    X: Any
    y: Any
    validation: tuple[Any, ...] | None  # X and y, and their weights if there are any
    X_test: Any
    classes: int  # 0 for regression
    weights: Any = None


@dataclass(frozen=True)
class Job:
    bundle: Bundle
    pickled_keywords: bytes  # for the fit and for the warm-up; they may need the bundle loaded first
    inputs: Inputs
    threads: int


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_bytes: int


@dataclass(frozen=True)
class Failure:
    status: Status
    message: str
    details: str = ""


@dataclass(frozen=True)
class Costs:
    warm_up_seconds: float
    fit_seconds: float
    fit_cpu_seconds: float
    predict_seconds: float
    peak_memory_mib: float
    model_bytes: int | None
    rounds: int | None
    contended: bool


@dataclass(frozen=True)
class Success:
    prediction: Any
    costs: Costs


class Mailbox:
    """A nameless file that the processes share. Unlike a pipe, a reader's death leaves nothing half read."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def create(cls) -> Self:
        if hasattr(os, "memfd_create"):  # never written to disk in the middle of a timing
            return cls(os.memfd_create("harness"))
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)
        os.lseek(self.descriptor, 0, os.SEEK_SET)

    def put(self, value: object) -> None:
        self.clear()
        with open(self.descriptor, "wb", closefd=False) as file:
            pickle.dump(value, file, protocol=pickle.HIGHEST_PROTOCOL)

    def take(self) -> Any:
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(0)
            value = pickle.load(file)
        self.clear()
        return value

    def last_text(self, limit: int = 4000) -> str:
        size = os.fstat(self.descriptor).st_size
        return os.pread(self.descriptor, limit, max(size - limit, 0)).decode(errors="replace")
